package postgres_test

import (
	"errors"
	"os"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

const releasedDump = "../../testdata/format-1/postgres.sql"

// releasedDatabase returns a database as the first release left it. A server of
// that release, number 7, is running, and owns Ann.
func releasedDatabase(t *testing.T, server *pgtest.Server) string {
	url := server.Database(t)
	dump, err := os.ReadFile(releasedDump)
	must(t, err)
	must(t, pgtest.Exec(url, string(dump)))
	must(t, pgtest.Exec(url, `CALL savepoint_enter(7, '1 hour')`))
	must(t, pgtest.Exec(url, `CALL savepoint_exchange(7, 1, '{}', '{save/accounts/ann/}', '{}')`))
	return url
}

func TestManyServersUpgradeAReleasedDatabaseAtOnceAndRewriteNoRecord(t *testing.T) {
	t.Parallel()
	url := releasedDatabase(t, pgtest.New(t))
	const rows = `SELECT key, xmin::text AS written, pg_relation_filenode(tableoid) FROM savepoint_records`
	must(t, pgtest.Exec(url, `CREATE TABLE before AS `+rows))
	reader := postgres.New(url)
	must(t, errors.Join(reader.Open(t.Context(), storage.Options{ReadOnly: true}), reader.Close(t.Context())))
	must(t, pgtest.Exec(url, `DO $$ BEGIN ASSERT (SELECT version FROM savepoint_schema) = 1; END $$`))

	openMany(t, url)
	must(t, pgtest.Exec(url, `DO $$ BEGIN
		ASSERT (SELECT version FROM savepoint_schema) = 2;
		ASSERT EXISTS (TABLE before) AND NOT EXISTS (TABLE before EXCEPT `+rows+`);
	END $$`))
}

func TestReleasedServerPlaysOnAfterTheUpgradeUntilTheDatabaseRestarts(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	url := releasedDatabase(t, database)
	s := start(t, url)
	// These are that release's calls. The checksum is that of an empty record.
	save := func(turn string) error {
		return pgtest.Exec(url, `CALL savepoint_commit(7, 1, `+turn+`, '{save/accounts/ann/}', '{0}', '{`+turn+`}', '{-1}', '{1}', '{0}', '{0}', '{0}', '', '{}')`)
	}
	renew := func() error { return pgtest.Exec(url, `CALL savepoint_renew(7, '1 hour')`) }
	must(t, errors.Join(renew(), save("5")))
	wantError(t, s.tryClaim(ann), storage.ErrInUse)

	taken := make(chan storage.Record)
	go func() { taken <- s.own(ann) }()
	eventually(t, "the old server to see that Ann is wanted", func() bool {
		return pgtest.Exec(url, `DO $$ BEGIN ASSERT EXISTS (SELECT key FROM savepoint_claims WHERE server = 7 AND heir_until > now()); END $$`) == nil
	})
	must(t, pgtest.Exec(url, `CALL savepoint_exchange(7, 2, '{save/accounts/ann/}', '{save/accounts/bob/}', '{}')`))
	if record := <-taken; record.Version != 5 {
		t.Errorf("Ann came with version %d", record.Version)
	}
	wantError(t, s.tryClaim(bob), storage.ErrInUse)

	must(t, database.Restart())
	if renew() == nil || save("6") == nil {
		t.Error("it can go on, though it would not notice a failover")
	}
}

func TestRunningServerUpgradesARestoredDumpOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	s := start(t, url, shortLease)
	dump, err := os.ReadFile(releasedDump)
	must(t, err)
	must(t, pgtest.Restore(url, dump))
	s.await(storage.Restored, storage.Key{})
	eventually(t, "a lease", func() bool { return s.Leased() == nil })
	s.save(owned(ann, s.own(ann).Version, "gold"))
}

// Tools that feed a warehouse publish all tables, and PostgreSQL then refuses to change rows that it cannot name.
func TestEveryTableCanChangeWhileAllArePublished(t *testing.T) {
	t.Parallel()
	url := releasedDatabase(t, pgtest.New(t))
	must(t, pgtest.Exec(url, `CREATE PUBLICATION warehouse FOR ALL TABLES`))
	s := start(t, url)
	s.save(owned(bob, s.own(bob).Version, "gold"))
	must(t, pgtest.Exec(url, `DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT tablename FROM pg_tables WHERE tablename LIKE 'savepoint%' AND tablename <> 'savepoint_origin' LOOP
			EXECUTE format('DELETE FROM %I WHERE false', name);
		END LOOP;
	END $$`))
}
