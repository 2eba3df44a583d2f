package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

var errNoPooler = errors.New("PgBouncer is not installed: on Debian or Ubuntu run `apt-get install pgbouncer`")

const poolerSettings = `[databases]
* = host=%[1]s port=5432 user=postgres
[pgbouncer]
listen_addr =
listen_port = 5432
unix_socket_dir = %[2]s
logfile = %[2]s/log
auth_type = any
pool_mode = transaction
server_round_robin = 1
server_login_retry = 1
`

// Pooled starts PgBouncer in transaction mode for one test, and returns the URL
// of a database through it. It skips or fails as New does.
func Pooled(t testing.TB, databaseURL string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			require(t, errNoPooler)
		}
	}
	config, err := pgconn.ParseConfig(databaseURL)
	require(t, err)
	dir, err := os.MkdirTemp("", "pgpooler")
	require(t, err)
	require(t, os.WriteFile(filepath.Join(dir, "pooler.ini"), fmt.Appendf(nil, poolerSettings, config.Host, dir), 0o644))

	// As for a Server, a shell clears up when the pipe from this process closes.
	const script = `"$1" -q pooler.ini & read -r line; kill -KILL $!; wait; rm -rf "$2"`
	janitor := exec.Command("/bin/sh", "-c", script, "janitor", program, dir)
	janitor.Dir = dir
	janitor.SysProcAttr, err = unprivileged(dir)
	require(t, err)
	lifeline, err := janitor.StdinPipe()
	require(t, err)
	require(t, janitor.Start())
	t.Cleanup(func() {
		if log, err := os.ReadFile(filepath.Join(dir, "log")); err == nil && t.Failed() {
			t.Logf("PgBouncer's log ends:\n%s", log[max(0, len(log)-4000):])
		}
		require(t, errors.Join(lifeline.Close(), janitor.Wait()))
	})

	url := socketURL(dir, config.Database)
	for began := time.Now(); Exec(url, "SELECT") != nil; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			log, _ := os.ReadFile(filepath.Join(dir, "log"))
			t.Fatalf("PgBouncer did not start:\n%s", log)
		}
	}
	return url
}
