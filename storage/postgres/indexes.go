package postgres

import (
	"cmp"
	"context"
	_ "embed" // for the SQL files
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/storage"
)

var (
	//go:embed indexes.sql
	indexesSQL string
	//go:embed ranks.sql
	ranksSQL string
)

var _ storage.Indexer = (*Store)(nil)

// eachRow runs a query, and calls visit after scanning each row into into. After
// a lost connection it calls begin and starts again. The first release's tables,
// which a reader leaves as they are, give no rows.
func (s *session) eachRow(ctx context.Context, begin func(), visit func(), into []any, sql string, args ...any) error {
	err := s.data.useAgain(ctx, s.timing.call, func(ctx context.Context, conn *pgx.Conn) error {
		begin()
		rows, _ := conn.Query(ctx, sql, args...) // the rows carry its error
		_, err := pgx.ForEachRow(rows, into, func() error {
			visit()
			return nil
		})
		return err
	})
	if err == nil || s.options.ReadOnly && sqlState(err) == undefinedTable {
		return nil
	}
	return failure("reading the indexes", err)
}

func (s *session) changeIndexes(ctx context.Context, limit time.Duration, sql string, args ...any) error {
	err := s.data.useAgain(ctx, limit, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	})
	if err != nil {
		return failure("changing the indexes", err)
	}
	return nil
}

// declared is a row of savepoint_indexes.
type declared struct {
	storage.Index
	id      int32
	builtTo *string
	round   int64
}

func (s *session) declared(ctx context.Context) (all []declared, err error) {
	var x declared
	err = s.eachRow(ctx, func() { all = nil }, func() { all, x = append(all, x), declared{} },
		[]any{&x.id, &x.Name, &x.Type, &x.Version, &x.Whole, &x.builtTo, &x.round},
		`SELECT id, name, type, version, whole, built_to, round FROM savepoint_indexes WHERE namespace = $1 ORDER BY id`, string(s.keys))
	return all, err
}

func find(all []declared, id storage.IndexID) *declared {
	if i := slices.IndexFunc(all, func(x declared) bool { return x.IndexID == id }); i >= 0 {
		return &all[i]
	}
	return nil
}

// Indexes implements storage.Indexer.
func (s *Store) Indexes(ctx context.Context) (indexes []storage.Index, err error) {
	open := s.session.Load()
	if open == nil {
		return nil, errClosed
	}
	all, err := open.declared(ctx)
	for _, x := range all {
		indexes = append(indexes, x.Index)
	}
	return indexes, err
}

// An index that is whole gives at least one row, which has nulls if nothing was found.
const (
	findSQL = `
SELECT coalesce(e.long_account, e.account), e.value
FROM savepoint_indexes x LEFT JOIN LATERAL savepoint_find(x.id, $4, $5, $6, $7, $8, $9) WITH ORDINALITY e ON true
WHERE x.namespace = $1 AND x.name = $2 AND x.type = $3 AND x.whole ORDER BY e.ordinality LIMIT $9 + 1`
	rankSQL = `
SELECT coalesce(e.long_account, e.account), e.value, coalesce(savepoint_above(x.id, e.value, e.account) + 1, 0)
FROM savepoint_indexes x LEFT JOIN LATERAL (SELECT * FROM savepoint_entries WHERE key = $4 AND index = x.id LIMIT 1) e ON true
WHERE x.namespace = $1 AND x.name = $2 AND x.type = $3 AND x.whole`
)

// pastAll is higher than every value.
var pastAll = strings.Repeat("\xff", storage.MaxIndexValue+1)

// Find implements storage.Indexer.
func (s *Store) Find(ctx context.Context, q storage.Query) (found []storage.IndexEntry, err error) {
	open := s.session.Load()
	if open == nil {
		return nil, errClosed
	}
	// The value that follows another is that one with a zero byte.
	low, below := "", pastAll
	if q.From != nil {
		low = string(*q.From)
	}
	if q.To != nil {
		below = string(*q.To) + "\x00"
	}
	var lastValue, lastAccount []byte
	if q.After != nil {
		last := string(q.After.Value)
		if low <= last && last < below {
			lastValue, lastAccount = []byte(last), []byte(storage.AccountOrder(q.After.Account))
		}
		if q.Order == storage.HighestFirst {
			below = min(below, last)
		} else {
			low = max(low, last+"\x00")
		}
	}
	var account, value []byte
	var whole bool
	limit := min(max(q.Limit, 0), 1<<31)
	err = open.eachRow(ctx, func() { found = nil }, func() {
		if whole = true; value != nil && len(found) < limit {
			found = append(found, storage.IndexEntry{Account: string(account), Value: storage.IndexValue(value)})
		}
	}, []any{&account, &value}, findSQL,
		string(open.keys), q.Index.Name, string(q.Index.Type), int32(q.Order), lastValue, lastAccount, []byte(low), []byte(below), limit)
	if err == nil && !whole {
		err = storage.NotWhole(q.Index)
	}
	return found, err
}

// Rank implements storage.Indexer. It counts entries from the nearest milestone.
func (s *Store) Rank(ctx context.Context, index storage.IndexID, key storage.Key) (rank int, entry storage.IndexEntry, err error) {
	open := s.session.Load()
	if open == nil {
		return 0, entry, errClosed
	} else if err := checkKey(key); err != nil {
		return 0, entry, err
	}
	var account, value []byte
	var whole bool
	err = open.eachRow(ctx, func() {}, func() { whole = true }, []any{&account, &value, &rank}, rankSQL,
		string(open.keys), index.Name, string(index.Type), open.keys.encode(key))
	switch {
	case err != nil:
		return 0, entry, err
	case !whole:
		return 0, entry, storage.NotWhole(index)
	case rank == 0:
		return 0, entry, storage.NoEntry(index, key)
	}
	return rank, storage.IndexEntry{Account: string(account), Value: storage.IndexValue(value)}, nil
}

// settledSQL gives the indexes that a server has declared at a version, and that
// no other server has left since.
const settledSQL = `
SELECT x.name, x.type FROM savepoint_indexes x JOIN savepoint_declarers d ON d.index = x.id
WHERE d.server = $1 AND d.version = $2
	AND NOT EXISTS (SELECT FROM savepoint_declarers o WHERE o.index = x.id AND o.server <> $1 AND savepoint_is_gone(o.server))`

// Declare implements storage.Indexer. It only reads, unless there is something to change.
func (s *Store) Declare(ctx context.Context, version int64, indexes ...storage.IndexID) error {
	open, err := s.writer()
	if err != nil {
		return err
	}
	var settled []storage.IndexID
	var row storage.IndexID
	err = open.eachRow(ctx, func() { settled = nil }, func() { settled = append(settled, row) }, []any{&row.Name, &row.Type},
		settledSQL, open.id, version)
	var names, types []string
	for _, id := range indexes {
		if !slices.Contains(settled, id) {
			names, types = append(names, id.Name), append(types, string(id.Type))
		}
	}
	if err != nil || names == nil {
		return err
	}
	return open.changeIndexes(ctx, open.timing.call, `CALL savepoint_declare($1, $2, $3, $4, $5)`, open.id, string(open.keys), names, types, version)
}

// Drop implements storage.Indexer.
func (s *Store) Drop(ctx context.Context, index storage.IndexID) error {
	open, err := s.writer()
	if err != nil {
		return err
	}
	return open.changeIndexes(ctx, time.Hour, `CALL savepoint_drop($1, $2, $3)`, string(open.keys), index.Name, string(index.Type))
}

// Stale implements storage.Indexer. A build goes through the accounts in the
// order of their keys, and the database has how far it has come. Servers call
// this every few seconds, so it also keeps the index's milestones in order.
func (s *Store) Stale(ctx context.Context, index storage.IndexID, version int64, n int) ([]storage.Key, error) {
	open, err := s.writer()
	if err != nil {
		return nil, err
	}
	all, err := open.declared(ctx)
	x := find(all, index)
	if err != nil || x == nil || x.Version != version {
		return nil, err
	}
	if x.Whole {
		// Ranks are right without it, so its failure must not hold up the mending.
		if err := open.changeIndexes(ctx, time.Minute, `CALL savepoint_survey($1)`, x.id); sqlState(err) != "" {
			open.log.Warn("ranks may be slow, since the survey of an index has failed", zap.String("index", x.Name), zap.Error(err))
		}
	}
	var keys []string
	if x.builtTo != nil {
		if keys, err = open.unbuilt(ctx, x, n); err != nil {
			return nil, err
		}
	}
	// Entries that say that they are stale get half the room, and wait for no build.
	var due []string
	var key string
	err = open.eachRow(ctx, func() { due = nil }, func() { due = append(due, key) }, []any{&key},
		`SELECT key FROM savepoint_entries WHERE index = $1 AND (stale OR behind) AND skipped < $2 LIMIT $3`,
		x.id, x.round, max(n/2, n-len(keys)))
	keys = slices.Concat(due, slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(due, key) }))
	return open.keys.decodeAll(keys[:min(n, len(keys))]), err
}

// unbuilt returns the next accounts that a build has to mend, at least n of them
// if there are so many, and notes how far there are none.
func (s *session) unbuilt(ctx context.Context, x *declared, n int) (keys []string, err error) {
	accounts := s.keys.span(storage.Accounts, "")
	for after := new(cmp.Or(*x.builtTo, accounts.after)); after != nil && len(keys) < n; {
		var lacking []string
		var reached *string
		err := s.eachRow(ctx, func() {}, func() {}, []any{&lacking, &reached},
			`SELECT * FROM savepoint_unbuilt($1, $2, $3, $4, $5)`, x.id, x.Version, *after, accounts.before, max(n, pageSize))
		if keys = append(keys, lacking...); err == nil && len(keys) == 0 {
			err = s.changeIndexes(ctx, s.timing.call, `
UPDATE savepoint_indexes SET built_to = $3, whole = whole OR $3::text IS NULL
WHERE id = $1 AND version = $2 AND built_to <= $4`, x.id, x.Version, reached, *after)
		}
		if err != nil {
			return nil, err
		}
		after = reached
	}
	return keys, nil
}

// Mend implements storage.Indexer.
func (s *Store) Mend(ctx context.Context, mends []storage.Mend) error {
	open, err := s.writer()
	// Few at a time, since their players' saves wait for the transaction.
	for some := range slices.Chunk(mends, 256) {
		var keys []string
		var read []int64
		var skips, carried []bool
		var e entries
		for _, mend := range some {
			if err = errors.Join(err, checkKey(mend.Key)); err != nil {
				return err
			}
			keys, read = append(keys, open.keys.encode(mend.Key)), append(read, int64(mend.Version))
			skips, carried = append(skips, mend.Skip), append(carried, mend.Carried)
			e.add([]byte(mend.Account), mend.Values, nil)
		}
		e.finish()
		err = open.changeIndexes(ctx, open.timing.call, `CALL savepoint_mend($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			keys, read, skips, carried, e.labels, e.versions, e.marks, e.values, e.accounts)
	}
	return err
}

const mendedSQL = `
SELECT key, version, value, coalesce(long_account, account), coalesce((SELECT r.version FROM savepoint_records r WHERE r.key = e.key), 0)
FROM savepoint_entries e WHERE index = $1 AND key > $2 AND mended AND version = $3 ORDER BY key LIMIT $4`

// Mended implements storage.Indexer.
func (s *Store) Mended(ctx context.Context, index storage.IndexID) iter.Seq2[storage.Mend, error] {
	return func(yield func(storage.Mend, error) bool) {
		open := s.session.Load()
		if open == nil {
			yield(storage.Mend{}, errClosed)
			return
		}
		all, err := open.declared(ctx)
		x, key := find(all, index), ""
		for more := x != nil; more && err == nil; {
			var page []storage.Mend
			var version, stored int64
			var value, account []byte
			err = open.eachRow(ctx, func() { page = nil }, func() {
				values := storage.NewIndexValues(version).With(index, storage.IndexValue(value), value != nil)
				page = append(page, storage.Mend{Key: open.keys.decode(key), Version: storage.Version(stored), Account: string(account), Values: values})
			}, []any{&key, &version, &value, &account, &stored}, mendedSQL, x.id, key, x.Version, pageSize)
			for _, mend := range page {
				if !yield(mend, nil) {
					return
				}
			}
			more = len(page) == pageSize
		}
		if err != nil {
			yield(storage.Mend{}, err)
		}
	}
}
