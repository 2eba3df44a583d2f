package postgres

import (
	"context"
	"hash/crc32"
	"iter"
	"math"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/internal/errs"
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
	rows    batcher[fetch, row]
	pages   batcher[span, []string]
}

// fetch asks for the first length bytes of a record, if they are at most limit.
type fetch struct {
	key           string
	length, limit int32
}

type row struct {
	found          bool
	version        int64
	size, checksum int32
	data           []byte
}

// newReader returns a reader whose queries end with ctx.
func (s *session) newReader(ctx context.Context, workers *sync.WaitGroup, run runner) *reader {
	r := &reader{keys: s.keys, timing: s.timing, maxSize: s.options.MaxRecordSize, run: run}
	if r.maxSize <= 0 {
		r.maxSize = math.MaxInt32
	}
	r.rows.spawn, r.pages.spawn = workers.Go, workers.Go
	r.rows.query = func(fetches []fetch) ([]row, error) { return r.fetchRows(ctx, r.timing.call, fetches) }
	r.pages.query = func(spans []span) ([][]string, error) { return r.fetchPages(ctx, spans) }
	return r
}

func (r *reader) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	return r.read(ctx, key, math.MaxInt32, int32(min(r.maxSize, math.MaxInt32)))
}

func (r *reader) Peek(ctx context.Context, key storage.Key, n int) (storage.Record, error) {
	return r.read(ctx, key, int32(min(max(n, 0), math.MaxInt32)), math.MaxInt32)
}

func (r *reader) read(ctx context.Context, key storage.Key, length, limit int32) (storage.Record, error) {
	if err := checkKey(key); err != nil {
		return storage.Record{}, err
	}
	got, err := r.fetchRow(ctx, fetch{r.keys.encode(key), length, limit})
	switch {
	case sqlState(err) == dataCorrupted:
		return storage.Record{}, errs.New(errs.Damaged, "%v: %w; restore it from history or a backup", key, err)
	case err != nil:
		return storage.Record{}, failure("reading "+key.String(), err)
	case !got.found:
		return storage.Record{}, errs.New(errs.NotFound, "there is no record %v", key)
	case min(got.size, length) > limit:
		return storage.Record{}, errs.New(errs.InvalidInput, "%v has %d bytes; raise MaxRecordSize from %d to read it", key, got.size, limit)
	case len(got.data) < int(min(got.size, length)), length >= got.size && int32(crc32.Checksum(got.data, castagnoli)) != got.checksum:
		return storage.Record{}, errs.New(errs.Damaged, "%v does not match its checksum; restore it from history or a backup", key)
	}
	return storage.Record{Version: storage.Version(got.version), Data: got.data, Size: int64(got.size)}, nil
}

// fetchRow goes alone where a batch will not do: the record is large, or one in
// the batch is corrupt.
func (r *reader) fetchRow(ctx context.Context, want fetch) (row, error) {
	got, err := r.rows.ask(ctx, fetch{want.key, want.length, min(want.limit, largeRead)})
	size := min(got.size, want.length)
	if large := size > largeRead && size <= want.limit; !large && sqlState(err) != dataCorrupted {
		return got, err
	}
	rows, err := r.fetchRows(ctx, r.timing.transfer(int(size)), []fetch{want})
	return rows[0], err
}

// LIMIT 1 keeps the planner to one index probe for each key. LIMIT 15 is the most
// pieces there are: on a guess of thousands, it would compile each query first.
const fetchSQL = `
SELECT w.i, r.* FROM unnest($1::text[], $2::integer[], $3::integer[]) WITH ORDINALITY w (key, length, most, i),
LATERAL (
	SELECT version, size, checksum,
		CASE WHEN least(size, w.length) > w.most THEN NULL
			WHEN least(size, w.length) <= savepoint_piece(size) THEN substring(data FROM 1 FOR least(octet_length(data), w.length))
			ELSE substring(data || (
				SELECT coalesce(string_agg(data, '' ORDER BY start), '') FROM (
					SELECT start, data FROM savepoint_pieces WHERE key = w.key AND start < w.length ORDER BY start LIMIT 15) pieces
			) FROM 1 FOR least(size, w.length)) END
	FROM savepoint_records WHERE key = w.key LIMIT 1) r`

func (r *reader) fetchRows(ctx context.Context, limit time.Duration, fetches []fetch) ([]row, error) {
	keys, lengths, limits := make([]string, len(fetches)), make([]int32, len(fetches)), make([]int32, len(fetches))
	for i, f := range fetches {
		keys[i], lengths[i], limits[i] = f.key, f.length, f.limit
	}
	found := make([]row, len(fetches))
	return found, r.run(ctx, limit, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, fetchSQL, keys, lengths, limits) // the rows carry its error
		position, next := 0, row{found: true}
		_, err := pgx.ForEachRow(rows, []any{&position, &next.version, &next.size, &next.checksum, &next.data}, func() error {
			found[position-1] = next
			return nil
		})
		return err
	})
}

// List holds no connection while it yields, so its caller can use the store.
func (r *reader) List(ctx context.Context, space storage.Space, name string) iter.Seq2[storage.Key, error] {
	return func(yield func(storage.Key, error) bool) {
		if !knownSpace(space) || !plain(name, 120) {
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
