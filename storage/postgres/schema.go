package postgres

import (
	"context"
	_ "embed" // for the SQL files
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// schemaVersion rises with any change to the SQL files.
const schemaVersion = 2

var (
	//go:embed tables.sql
	tablesSQL string
	//go:embed tables2.sql
	tables2SQL string
	//go:embed procedures.sql
	proceduresSQL string
	//go:embed records.sql
	recordsSQL string
	//go:embed claims.sql
	claimsSQL string
	//go:embed leases.sql
	leasesSQL string
)

// installSQL is one message and one transaction, so servers that start together
// take turns at the lock, and none can freeze while holding it.
//
// Servers of version 1 that are running count as having entered this run of the
// database. They cannot enter another, so they never write after a failover.
// The upgrade gives way to their calls before either is taken for a deadlock.
const installSQL = `
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT pg_advisory_xact_lock(x'73617665706f696e'::bigint);
SET LOCAL lock_timeout = '200ms';
CREATE TABLE IF NOT EXISTS savepoint_schema (version integer NOT NULL);
DO $install$ BEGIN
	IF NOT EXISTS (SELECT FROM savepoint_schema) THEN
		%s
		INSERT INTO savepoint_schema VALUES (1);
	END IF;
	IF (SELECT version FROM savepoint_schema) = 1 THEN
		%s
		INSERT INTO savepoint_era VALUES (savepoint_lineage(), now(), '-infinity', savepoint_run(), '-infinity');
		UPDATE savepoint_servers SET run = savepoint_run();
		UPDATE savepoint_schema SET version = 2;
	END IF;
END $install$;
COMMIT`

// prepareSchema checks the version of the tables, and makes or upgrades them.
func (s *session) prepareSchema(ctx context.Context) error {
	version, err := s.storedSchema(ctx)
	missing := sqlState(err) == undefinedTable
	switch {
	case missing && s.options.ReadOnly:
		return errs.New(errs.NotFound, "this PostgreSQL database holds no saves; check its name in the URL")
	case missing || err == nil && version < schemaVersion && !s.options.ReadOnly:
		if err := s.install(ctx); err != nil {
			return failure("making or upgrading the tables, which takes the role that owns them", err)
		}
		version, err = s.storedSchema(ctx)
	}
	if err != nil {
		return failure("opening the store", err)
	}
	if version > schemaVersion {
		return errs.New(errs.NewerVersion, "the PostgreSQL tables are at version %d and this build knows %d; upgrade Savepoint", version, schemaVersion)
	}
	s.beforeUpgrade.Store(version == 1)
	return nil
}

// install goes on trying for a while if others are using the tables.
func (s *session) install(ctx context.Context) error {
	const patience = 30 * time.Second
	install := statement(fmt.Sprintf(installSQL, tablesSQL, tables2SQL+recordsSQL+proceduresSQL+indexesSQL+ranksSQL+claimsSQL+leasesSQL))
	for began := time.Now(); ; {
		err := s.data.use(ctx, s.timing.call, install)
		busy := sqlState(err) == lockNotAvailable || sqlState(err) == deadlockDetected
		if !busy || time.Since(began) > patience || !pause(ctx, s.timing.retry, nil) {
			return err
		}
	}
}

func (s *session) storedSchema(ctx context.Context) (version int, err error) {
	var syncs bool
	err = s.data.use(ctx, s.timing.call+s.network.searchLimit(), func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT version, current_setting('fsync')::boolean FROM savepoint_schema`).Scan(&version, &syncs)
	})
	if err == nil && !syncs {
		s.log.Warn("PostgreSQL runs with fsync off, so a power cut there can lose saves; turn it on")
	}
	return version, err
}
