package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Pair is a primary and its streaming replica, with one database. Its methods
// end the test if they fail.
type Pair struct {
	// URL leads to whichever is the primary, as a hosted database's address does.
	URL string
	// BothHosts names the two servers, the first replica ahead of the first primary.
	BothHosts string

	t                testing.TB
	primary, standby *Server
	front            string // a link to the primary's folder
}

const pairDatabase = "game1"

// NewPair starts two servers for one test. The replica is asynchronous.
func NewPair(t testing.TB, settings ...string) *Pair {
	t.Helper()
	p := &Pair{t: t, primary: New(t, append(settings, "wal_keep_size = 128MB")...)}
	p.primary.Database(t)
	standby, err := prepare(p.primary.settings)
	require(t, err)
	t.Cleanup(func() { require(t, standby.Close()) })
	p.standby, p.front = standby, filepath.Join(p.primary.dir, "front")
	p.URL, p.BothHosts = socketURL(p.front, pairDatabase), socketURL(p.standby.dir+","+p.primary.dir, pairDatabase)
	p.pointFront()
	p.Rebuild()
	return p
}

// Primary returns the server that is the primary now.
func (p *Pair) Primary() *Server { return p.primary }

func (p *Pair) pointFront() {
	p.t.Helper()
	require(p.t, os.Symlink(p.primary.dir, p.front+".next"))
	require(p.t, os.Rename(p.front+".next", p.front))
}

// Rebuild makes the replica anew, which after a Failover is the old primary.
func (p *Pair) Rebuild() {
	p.t.Helper()
	data := filepath.Join(p.standby.dir, "data")
	require(p.t, os.RemoveAll(data))
	require(p.t, p.standby.run("pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf", "-U", "postgres", "-p", "5432", "-h", p.primary.dir))
	require(p.t, p.standby.launch(fmt.Sprintf("primary_conninfo = 'user=postgres port=5432 host=%s'", p.primary.dir)))
	p.await(p.primary, `SELECT count(*) = 1 FROM pg_stat_replication WHERE state = 'streaming'`)
}

// Synchronise has the primary's commits wait for the replica, until a Failover.
func (p *Pair) Synchronise() {
	p.t.Helper()
	p.set(p.primary, "synchronous_standby_names", "*")
	p.await(p.primary, `SELECT count(*) = 1 FROM pg_stat_replication WHERE sync_state = 'sync'`)
	p.catchUp()
}

// Lag lets the replica catch up, and then receive no more.
func (p *Pair) Lag() {
	p.t.Helper()
	p.catchUp()
	p.set(p.standby, "primary_conninfo", "")
	p.await(p.standby, `SELECT count(*) = 0 FROM pg_stat_wal_receiver`)
}

// Mend ends a Lag.
func (p *Pair) Mend() {
	p.t.Helper()
	p.set(p.standby, "primary_conninfo", "user=postgres port=5432 host="+p.primary.dir)
}

// Failover crashes the primary, and promotes the replica.
func (p *Pair) Failover() {
	p.t.Helper()
	require(p.t, p.primary.Stop())
	p.promote()
}

// Switchover promotes the replica with nothing lost. The old primary stays up
// and keeps its connections, but is read-only.
func (p *Pair) Switchover() {
	p.t.Helper()
	p.set(p.primary, "default_transaction_read_only", "on")
	p.await(p.primary, `SELECT current_setting('transaction_read_only')::boolean`)
	p.catchUp()
	p.promote()
}

func (p *Pair) promote() {
	p.t.Helper()
	require(p.t, p.standby.run("pg_ctl", "promote"))
	p.primary, p.standby = p.standby, p.primary
	p.pointFront()
}

func (p *Pair) catchUp() {
	p.t.Helper()
	var position string
	require(p.t, p.primary.ask(`SELECT pg_current_wal_flush_lsn()::text`, &position))
	p.await(p.standby, `SELECT pg_last_wal_replay_lsn() >= '`+position+`'`)
}

func (p *Pair) set(server *Server, setting, value string) {
	p.t.Helper()
	url := socketURL(server.dir, "postgres")
	require(p.t, Exec(url, fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", setting, value)))
	require(p.t, Exec(url, "SELECT pg_reload_conf()"))
}

func (p *Pair) await(server *Server, condition string) {
	p.t.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		var holds bool
		if require(p.t, server.ask(condition, &holds)); holds {
			return
		}
		if time.Since(began) > time.Minute {
			p.t.Fatalf("waited a minute for %s", condition)
		}
	}
}

func (s *Server) ask(query string, answer any) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, socketURL(s.dir, "postgres"))
	if err != nil {
		return err
	}
	return errors.Join(conn.QueryRow(ctx, query).Scan(answer), conn.Close(ctx))
}
