package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/storage"
)

var _ storage.Directory = (*Store)(nil)

// A server's row does not say which namespace it serves. So one that has nothing
// open is listed for every namespace, and one that has only for its own.
const serversSQL = `
SELECT coalesce(name, ''), id = $1, expires - now(), accounts, worlds
FROM savepoint_servers, LATERAL (
	SELECT count(*) total, count(*) FILTER (WHERE starts_with(key, $2)) accounts, count(*) FILTER (WHERE starts_with(key, $3)) worlds
	FROM savepoint_claims WHERE server = id) open
WHERE accounts + worlds > 0 OR total = 0 AND expires > now()
ORDER BY 1, id`

// Servers implements storage.Directory.
func (s *Store) Servers(ctx context.Context) (servers []storage.Server, err error) {
	open := s.session.Load()
	if open == nil {
		return nil, errClosed
	}
	err = open.data.useAgain(ctx, open.timing.call, func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, serversSQL, open.id, open.keys.prefix(storage.Accounts), open.keys.prefix(storage.Worlds)) // the rows carry its error
		servers, err = pgx.CollectRows(rows, pgx.RowToStructByPos[storage.Server])
		return err
	})
	if err != nil {
		return nil, failure("listing the servers", err)
	}
	return servers, nil
}
