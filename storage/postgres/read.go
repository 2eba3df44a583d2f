package postgres

import (
	"bytes"
	"context"
	"hash/crc32"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	// largeRead is the most that a record sends in a batch. A larger one is
	// fetched alone, with a time limit for its size.
	largeRead = 256 << 10
	pageSize  = 1000
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// runner does work on some connection within a time limit.
type runner func(context.Context, time.Duration, work) error

// reader reads the live tables or a snapshot of them.
type reader struct {
	keys    keyspace
	timing  timing
	maxSize int64
	run     runner
	// beforeUpgrade says that the tables were those of the first release when last seen.
	beforeUpgrade atomic.Bool
	rows          batcher[fetch, row]
	pages         batcher[span, []string]
}

// fetch asks for the first length bytes of a record, if they are at most limit.
type fetch struct {
	key           string
	length, limit int32
}

type row struct {
	found   bool
	version int64
	size    int32 // of the record
	// A record with no log has an empty one.
	base, log stretch
}

// stretch is a base or a log, of which data is the start.
type stretch struct {
	length, checksum int32
	data             []byte
}

// contents returns the first n bytes of the record, or fewer if it has a log, and
// whether they are sound. Only a whole record can be held to its checksums.
func (r *row) contents(n int32) (data []byte, sound bool) {
	base, log := r.base, r.log
	switch {
	case n < r.size && log.length > 0:
		return firstPiece(log.data, int(n))
	case n < r.size:
		return base.data, len(base.data) == int(n)
	case len(base.data) != int(base.length) || int32(crc32.Checksum(base.data, castagnoli)) != base.checksum:
		return nil, false
	case log.length == 0:
		return base.data, true
	}
	return replay(base.data, log.data, uint32(base.checksum), uint32(log.checksum), int(r.size))
}

func (r *row) layout() layout {
	switch {
	case !takesDeltas(r.base.data):
		return layout{}
	case r.log.length == 0:
		return layout{version: storage.Version(r.version), size: r.size, base: r.base.length, sum: uint32(r.base.checksum)}
	}
	return layout{version: storage.Version(r.version), size: r.size, base: r.base.length, log: r.log.length, sum: uint32(r.log.checksum)}
}

// newReader returns a reader whose queries end with ctx.
func (s *session) newReader(ctx context.Context, workers *sync.WaitGroup, run runner) *reader {
	r := &reader{keys: s.keys, timing: s.timing, maxSize: s.options.MaxRecordSize, run: run}
	if r.maxSize <= 0 {
		r.maxSize = math.MaxInt32
	}
	r.beforeUpgrade.Store(s.beforeUpgrade.Load())
	r.rows.spawn, r.pages.spawn = workers.Go, workers.Go
	r.rows.query = func(fetches []fetch) ([]row, error) { return r.fetchRows(ctx, r.timing.call, fetchSQL, fetches) }
	r.pages.query = func(spans []span) ([][]string, error) { return r.fetchPages(ctx, spans) }
	return r
}

func (r *reader) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	record, _, err := r.readWhole(ctx, key)
	return record, err
}

func (r *reader) readWhole(ctx context.Context, key storage.Key) (storage.Record, layout, error) {
	return r.read(ctx, key, math.MaxInt32, int32(min(r.maxSize, math.MaxInt32)))
}

func (r *reader) Peek(ctx context.Context, key storage.Key, n int) (storage.Record, error) {
	record, _, err := r.read(ctx, key, int32(min(max(n, 0), math.MaxInt32)), math.MaxInt32)
	return record, err
}

func (r *reader) read(ctx context.Context, key storage.Key, length, limit int32) (none storage.Record, unknown layout, err error) {
	if err := checkKey(key); err != nil {
		return none, unknown, err
	}
	got, err := r.fetchRow(ctx, fetch{r.keys.encode(key), length, limit})
	switch {
	case sqlState(err) == dataCorrupted:
		return none, unknown, errs.New(errs.Damaged, "%v: %w; restore it from history or a backup", key, err)
	case err != nil:
		return none, unknown, failure("reading "+key.String(), err)
	case !got.found:
		return none, unknown, errs.New(errs.NotFound, "there is no record %v", key)
	case min(got.size, length) > limit:
		return none, unknown, errs.New(errs.InvalidInput, "%v has %d bytes; raise MaxRecordSize from %d to read it", key, got.size, limit)
	}
	data, sound := got.contents(length)
	if !sound {
		return none, unknown, errs.New(errs.Damaged, "%v does not match its checksum; restore it from history or a backup", key)
	}
	return storage.Record{Version: storage.Version(got.version), Data: data, Size: int64(got.size)}, got.layout(), nil
}

// fetchRow goes alone where a batch will not do: the record is large, or one in
// the batch is corrupt.
func (r *reader) fetchRow(ctx context.Context, want fetch) (row, error) {
	got, err := r.rows.ask(ctx, fetch{want.key, want.length, min(want.limit, largeRead)})
	size := min(got.size, want.length)
	if large := size > largeRead && size <= want.limit; !large && sqlState(err) != dataCorrupted {
		return got, err
	}
	rows, err := r.fetchRows(ctx, r.timing.transfer(int(max(size, got.base.length))+int(got.log.length)), fetchLargeSQL, []fetch{want})
	return rows[0], err
}

const fetchSQL = `SELECT * FROM savepoint_fetch($1, $2, $3, 2147483647)`

// fetchLargeSQL is fetchSQL for one record. A large base follows in slices, as rows with
// a position of 0. As one value, the database would copy it several times before it
// sent the first byte.
const fetchLargeSQL = `
WITH f AS MATERIALIZED (SELECT * FROM savepoint_fetch($1, $2, $3, 65536))
SELECT * FROM f UNION ALL
SELECT 0, 0, 0, 0, 0, substring(r.data FROM cut + 1 FOR least(65536, wanted - cut)), 0, 0, NULL
FROM f, savepoint_records r, least(r.size, CASE WHEN f.log_length = 0 THEN $2[1] END) wanted, generate_series(0, wanted - 1, 65536) cut
WHERE r.key = $1[1] AND f.base IS NULL AND least(f.record_size, $2[1]) <= $3[1] AND (f.log_length = 0 OR $2[1] >= f.record_size)`

// fetchBeforeUpgradeSQL is savepoint_fetch for the tables of the first release, which
// have no logs. A log's length of -1 says that they have been upgraded since.
const fetchBeforeUpgradeSQL = `
SELECT w.i, r.*, (SELECT 1 - least(version, 2) FROM savepoint_schema), 0, NULL::bytea
FROM unnest($1::text[], $2::integer[], $3::integer[]) WITH ORDINALITY w (key, length, most, i),
LATERAL (
	SELECT version, size, size, checksum,
		CASE WHEN least(size, w.length) > w.most THEN NULL
			WHEN least(size, w.length) <= savepoint_piece(size) THEN substring(data FROM 1 FOR least(octet_length(data), w.length))
			ELSE substring(data || (
				SELECT coalesce(string_agg(data, '' ORDER BY start), '') FROM (
					SELECT start, data FROM savepoint_pieces WHERE key = w.key AND start < w.length ORDER BY start LIMIT 15) pieces
			) FROM 1 FOR least(size, w.length)) END
	FROM savepoint_records WHERE key = w.key LIMIT 1) r`

func (r *reader) fetchRows(ctx context.Context, limit time.Duration, wantedSQL string, fetches []fetch) ([]row, error) {
	keys, lengths, limits := make([]string, len(fetches)), make([]int32, len(fetches)), make([]int32, len(fetches))
	for i, f := range fetches {
		keys[i], lengths[i], limits[i] = f.key, f.length, f.limit
	}
	sql, found := wantedSQL, make([]row, len(fetches))
	if r.beforeUpgrade.Load() {
		sql = fetchBeforeUpgradeSQL
	}
	err := r.run(ctx, limit, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, sql, keys, lengths, limits) // the rows carry its error
		position, next := 0, row{found: true}
		base, log := &next.base, &next.log
		var slice pgtype.DriverBytes
		columns := []any{&position, &next.version, &next.size, &base.length, &base.checksum, &slice, &log.length, &log.checksum, &log.data}
		_, err := pgx.ForEachRow(rows, columns, func() error {
			if position > 0 {
				base.data = bytes.Clone(slice)
				found[position-1] = next
				return nil
			}
			large := &found[0].base
			if large.data == nil {
				large.data = make([]byte, 0, min(large.length, lengths[0]))
			}
			large.data = append(large.data, slice...)
			return nil
		})
		return err
	})
	if sql != wantedSQL && slices.ContainsFunc(found, func(got row) bool { return got.log.length < 0 }) {
		r.beforeUpgrade.Store(false)
		return r.fetchRows(ctx, limit, wantedSQL, fetches)
	}
	return found, err
}

// List holds no connection while it yields, so its caller can use the store.
func (r *reader) List(ctx context.Context, space storage.Space, name string) iter.Seq2[storage.Key, error] {
	return func(yield func(storage.Key, error) bool) {
		if !knownSpace(space) || name != "" && !names.IsPlain(name, 120) {
			yield(storage.Key{}, checkKey(storage.Key{Space: space, Name: name}))
			return
		}
		for rest := r.keys.span(space, name); ; {
			page, err := r.pages.ask(ctx, rest)
			if err != nil {
				yield(storage.Key{}, failure("listing "+spaceNames[space], err))
				return
			}
			for _, key := range page {
				if !yield(r.keys.decode(key), nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
			rest.after = page[pageSize-1]
		}
	}
}

const pageSQL = `
SELECT ARRAY(SELECT key FROM savepoint_records WHERE key > w.low AND key < w.high ORDER BY key LIMIT $3)
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY w (low, high, i) ORDER BY i`

func (r *reader) fetchPages(ctx context.Context, spans []span) (pages [][]string, err error) {
	after, before := make([]string, len(spans)), make([]string, len(spans))
	for i, span := range spans {
		after[i], before[i] = span.after, span.before
	}
	err = r.run(ctx, r.timing.call, column(&pages, pageSQL, after, before, pageSize))
	return pages, err
}
