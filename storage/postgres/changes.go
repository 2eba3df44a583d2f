package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/storage"
)

var _ storage.Tracker = (*Store)(nil)

const (
	stampsSQL     = `SELECT key, version FROM savepoint_records WHERE key > $1 AND key < $2 ORDER BY key LIMIT $3`
	stampsPerPage = 10_000
)

// Changes implements storage.Tracker. A record's stamp is its version.
func (s *Store) Changes(ctx context.Context, _ func(storage.Key) storage.Stamp, take func(storage.Reader, []storage.Stamped) error) error {
	return s.Snapshot(ctx, func(view storage.Reader) error {
		var records []storage.Stamped
		for _, space := range storage.Spaces() {
			var err error
			if records, err = view.(*reader).appendStamps(ctx, records, space); err != nil {
				return failure("listing "+spaceNames[space], err)
			}
		}
		return take(view, records)
	})
}

func (r *reader) appendStamps(ctx context.Context, records []storage.Stamped, space storage.Space) ([]storage.Stamped, error) {
	for rest := r.keys.span(space, ""); ; {
		before := len(records)
		err := r.run(ctx, r.timing.call, func(ctx context.Context, conn *pgx.Conn) error {
			rows, _ := conn.Query(ctx, stampsSQL, rest.after, rest.before, stampsPerPage) // the rows carry its error
			var version int64
			_, err := pgx.ForEachRow(rows, []any{&rest.after, &version}, func() error {
				records = append(records, storage.Stamped{Key: r.keys.decode(rest.after), Stamp: storage.Stamp(version)})
				return nil
			})
			return err
		})
		if err != nil || len(records)-before < stampsPerPage {
			return records, err
		}
	}
}
