package postgres

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

var _ storage.Copier = (*Store)(nil)

// Copies implements storage.Copier. A record has one copy, whose bytes can be
// had even if they fail their checksum.
func (s *Store) Copies(ctx context.Context, key storage.Key) ([]storage.Copy, error) {
	open := s.session.Load()
	if open == nil {
		return nil, errClosed
	}
	stored, err := open.reader.Read(ctx, key)
	found := storage.Copy{Place: "savepoint_records", Data: stored.Data, Err: err}
	switch {
	case errors.Is(err, errs.NotFound):
		return nil, nil
	case errors.Is(err, errs.Damaged):
		got, err := open.reader.fetchRow(ctx, fetch{key: open.keys.encode(key), length: math.MaxInt32, limit: math.MaxInt32})
		if err != nil && sqlState(err) != dataCorrupted {
			return nil, failure("reading "+key.String(), err)
		}
		found.Data = slices.Concat(got.base.data, got.log.data)
	case err != nil:
		return nil, err
	}
	return []storage.Copy{found}, nil
}

// One index probe for each namespace: "0" is the character after "/".
const namespacesSQL = `
WITH RECURSIVE found (namespace) AS (
	SELECT split_part(min(key), '/', 1) FROM savepoint_records
	UNION ALL
	SELECT (SELECT split_part(min(key), '/', 1) FROM savepoint_records WHERE key >= namespace || '0')
	FROM found WHERE namespace IS NOT NULL)
SELECT namespace FROM found WHERE namespace IS NOT NULL ORDER BY 1`

// Namespaces returns, sorted, the namespaces that have records in a database.
// It writes nothing. A database that has never held saves is ErrNotFound.
func Namespaces(ctx context.Context, url string) (namespaces []string, err error) {
	s := New(url)
	if err := s.Open(ctx, storage.Options{ReadOnly: true}); err != nil {
		return nil, err
	}
	open := s.session.Load()
	if err = open.data.useAgain(ctx, open.timing.call, column(&namespaces, namespacesSQL)); err != nil {
		err = failure("listing namespaces", err)
	}
	return namespaces, errors.Join(err, s.Close(ctx))
}
