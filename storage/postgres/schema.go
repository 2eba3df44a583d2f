package postgres

import (
	"context"
	_ "embed" // for the SQL files
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// schemaVersion rises with any change to the SQL files.
const schemaVersion = 1

var (
	//go:embed tables.sql
	tablesSQL string
	//go:embed procedures.sql
	proceduresSQL string
)

// installSQL is one message and one transaction, so servers that start together
// take turns at the lock, and none can freeze while holding it.
const installSQL = `
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT pg_advisory_xact_lock(x'73617665706f696e'::bigint);
CREATE TABLE IF NOT EXISTS savepoint_schema (version integer NOT NULL);
DO $install$ BEGIN
	IF NOT EXISTS (SELECT FROM savepoint_schema) THEN
		%s
		%s
		INSERT INTO savepoint_schema VALUES (%d);
	END IF;
END $install$;
COMMIT`

// prepareSchema checks the version of the tables, and makes them where there are none.
func (s *session) prepareSchema(ctx context.Context) error {
	version, err := s.storedSchema(ctx)
	if sqlState(err) == undefinedTable {
		if s.options.ReadOnly {
			return errs.New(errs.NotFound, "this PostgreSQL database holds no saves; check its name in the URL")
		}
		install := statement(fmt.Sprintf(installSQL, tablesSQL, proceduresSQL, schemaVersion))
		if err := s.data.use(ctx, s.timing.call, install); err != nil {
			return failure("making the tables", err)
		}
		version, err = s.storedSchema(ctx)
	}
	if err != nil {
		return failure("opening the store", err)
	}
	if version > schemaVersion {
		return errs.New(errs.NewerVersion, "the PostgreSQL tables are at version %d and this build knows %d; upgrade Savepoint", version, schemaVersion)
	}
	return nil
}

func (s *session) storedSchema(ctx context.Context) (version int, err error) {
	var syncs bool
	err = s.data.use(ctx, s.timing.call, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT version, current_setting('fsync')::boolean FROM savepoint_schema`).Scan(&version, &syncs)
	})
	if err == nil && !syncs {
		s.log.Warn("PostgreSQL runs with fsync off, so a power cut there can lose saves; turn it on")
	}
	return version, err
}
