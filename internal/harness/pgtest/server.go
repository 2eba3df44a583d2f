// Package pgtest runs a private PostgreSQL for tests and benchmarks. It listens
// on a socket in a folder of its own, never on TCP, and syncs as in production.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// ErrAbsent says that this machine cannot run a server.
var ErrAbsent = errors.New("PostgreSQL's server is not installed: on Debian or Ubuntu run " +
	"`apt-get install postgresql`; on other Unix systems put its initdb on PATH")

// socketName is what clients look for in a socket folder.
const socketName = ".s.PGSQL.5432"

// Server is a PostgreSQL cluster in a temporary folder.
type Server struct {
	programs, dir string
	runAs         *syscall.SysProcAttr
	janitor       *exec.Cmd
	lifeline      io.Closer
	settings      []string
	databases     atomic.Int64
}

// Start makes a cluster and starts it. Each setting is a line for
// postgresql.conf. The server ends at Close, or with this process.
func Start(settings ...string) (*Server, error) {
	s, err := prepare(settings)
	if err != nil {
		return nil, err
	}
	err = s.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale")
	if err == nil {
		err = s.launch()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// prepare returns a server that has a folder, and no data yet.
func prepare(settings []string) (*Server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pgtest")
	if err != nil {
		return nil, err
	}
	s := &Server{programs: programs, dir: dir, settings: settings}
	if s.runAs, err = unprivileged(dir); err == nil {
		err = s.startJanitor()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

func findPrograms() (string, error) {
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
		if len(debian) == 0 {
			return "", ErrAbsent
		}
		initdb = debian[len(debian)-1]
	}
	initdb, err = filepath.EvalSymlinks(initdb)
	return filepath.Dir(initdb), err
}

// startJanitor leaves a shell waiting on a pipe from this process. The pipe
// closes however the process ends, and the shell then clears up.
func (s *Server) startJanitor() (err error) {
	const script = `read -r line; "$1" stop -D "$2/data" -m immediate; rm -rf "$2"`
	s.janitor = exec.Command("/bin/sh", "-c", script, "janitor", filepath.Join(s.programs, "pg_ctl"), s.dir)
	s.janitor.Dir, s.janitor.SysProcAttr = s.dir, s.runAs
	if s.lifeline, err = s.janitor.StdinPipe(); err != nil {
		return err
	}
	return s.janitor.Start()
}

func (s *Server) launch(more ...string) error {
	lines := slices.Concat([]string{"listen_addresses = ''", "port = 5432", "unix_socket_directories = '" + s.dir + "'"}, s.settings, more)
	// initdb has made this file, so it keeps its owner.
	if err := os.WriteFile(filepath.Join(s.dir, "data", "postgresql.auto.conf"), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	return s.run("pg_ctl", "start", "-l", "log")
}

func (s *Server) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(s.programs, program), append([]string{"-D", "data"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.runAs
	if output, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, output, log)
	}
	return nil
}

// Stop ends the server at once, as a crash does: what it had not written to its
// log is lost.
func (s *Server) Stop() error { return s.run("pg_ctl", "stop", "-m", "immediate") }

// Restart stops the server as Stop does, if it is running, and starts it again.
func (s *Server) Restart() error { return s.run("pg_ctl", "restart", "-m", "immediate", "-l", "log") }

// Close ends the server and removes its files.
func (s *Server) Close() error { return errors.Join(s.lifeline.Close(), s.janitor.Wait()) }

// NewDatabase makes an empty database and returns its URL.
func (s *Server) NewDatabase() (string, error) {
	name := fmt.Sprint("game", s.databases.Add(1))
	return socketURL(s.dir, name), Exec(socketURL(s.dir, "postgres"), "CREATE DATABASE "+name)
}

// Dump returns a database as SQL that Exec can run in an empty one.
func (s *Server) Dump(databaseURL string) ([]byte, error) {
	dump, err := exec.Command(filepath.Join(s.programs, "pg_dump"), "--inserts", "--no-owner", databaseURL).Output()
	return psqlCommands.ReplaceAll(dump, nil), err
}

var psqlCommands = regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`)

// Restore replaces all that a database holds with a Dump, in one transaction,
// whoever is using it.
func Restore(databaseURL string, dump []byte) error {
	const deadlock = "40P01"
	for {
		err := Exec(databaseURL, "DROP SCHEMA public CASCADE; CREATE SCHEMA public;\n"+string(dump))
		if reported, ok := errors.AsType[*pgconn.PgError](err); !ok || reported.Code != deadlock {
			return err
		}
	}
}

// Exec runs SQL on a connection of its own.
func Exec(databaseURL, sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

func socketURL(dir, database string) string {
	return "postgres:///" + database + "?user=postgres&port=5432&sslmode=disable&host=" + url.QueryEscape(dir)
}
