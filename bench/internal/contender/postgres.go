package contender

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// postgresEngine is a table of profiles, with no ownership and no fencing.
type postgresEngine struct {
	pool   *pgxpool.Pool
	column string // the type of the data
}

func openPostgres(connections int, column string) func(context.Context, Setup) (engine, error) {
	return func(ctx context.Context, setup Setup) (engine, error) {
		pool, err := pgxpool.New(ctx, fmt.Sprint(setup.URL, "&pool_max_conns=", connections))
		if err != nil {
			return nil, err
		}
		create := `CREATE TABLE IF NOT EXISTS saves (key bytea PRIMARY KEY, data jsonb NOT NULL)`
		if column == "bytea" {
			// Values arrive compressed, and vacuum must keep up with them.
			create = `
				CREATE TABLE IF NOT EXISTS saves (key bytea PRIMARY KEY, data bytea NOT NULL)
					WITH (toast_tuple_target = 4080, autovacuum_vacuum_scale_factor = 0.02);
				ALTER TABLE saves ALTER data SET STORAGE EXTERNAL`
		}
		_, err = pool.Exec(ctx, create)
		return closeAfter(postgresEngine{pool, column}, err)
	}
}

func (e postgresEngine) commit(ctx context.Context, entries []entry) (err error) {
	const replace = ` ON CONFLICT (key) DO UPDATE SET data = excluded.data`
	if len(entries) == 1 {
		_, err = e.pool.Exec(ctx, `INSERT INTO saves VALUES ($1, $2)`+replace, entries[0].key, entries[0].value)
		return err
	}
	keys, values := make([][]byte, len(entries)), make([][]byte, len(entries))
	for i, entry := range entries {
		keys[i], values[i] = entry.key, entry.value
	}
	_, err = e.pool.Exec(ctx, `INSERT INTO saves SELECT unnest($1::bytea[]), unnest($2::`+e.column+`[])`+replace, keys, values)
	return err
}

func (e postgresEngine) read(ctx context.Context, key []byte, use func([]byte) error) error {
	var value []byte
	if err := e.pool.QueryRow(ctx, `SELECT data FROM saves WHERE key = $1`, key).Scan(&value); err != nil {
		return err
	}
	return use(value)
}

func (e postgresEngine) Close() error {
	e.pool.Close()
	return nil
}
