package postgres_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// patched is an owned record that is saved as the runtime saves one.
type patched struct {
	*server
	key     storage.Key
	version storage.Version
	pieces  [][]byte
}

func (s *server) patched(key storage.Key, header string, size int) *patched {
	p := &patched{server: s, key: key, version: s.own(key).Version}
	p.store([][]byte{[]byte(header), []byte(noise(size)), []byte("the end")})
	return p
}

func (p *patched) write(pieces [][]byte) storage.Write {
	return storage.Write{Key: p.key, Base: p.version, Data: pieces, Previous: p.pieces, Owned: true}
}

func (p *patched) store(pieces [][]byte) {
	p.t.Helper()
	p.version, p.pieces = p.save(p.write(pieces)), pieces
}

// next has a new header, and a patch of a size in place of the last.
func (p *patched) next(size int) [][]byte {
	header := fmt.Append(slices.Clip(p.pieces[0][:min(len(p.pieces[0]), 12)]), p.version)
	return [][]byte{header, p.pieces[1], []byte(noise(size)), p.pieces[len(p.pieces)-1]}
}

func (p *patched) wantIn(reader storage.Reader) {
	p.t.Helper()
	want := slices.Concat(p.pieces...)
	got, err := reader.Read(p.t.Context(), p.key)
	if err != nil || got.Version != p.version || !bytes.Equal(got.Data, want) {
		p.t.Fatalf("read %d bytes of %d, %v", len(got.Data), len(want), err)
	}
	for _, n := range []int{0, 5, 1024, len(want)} {
		got, err := reader.Peek(p.t.Context(), p.key, n)
		short := len(got.Data) < min(n, len(p.pieces[0])) || n == len(want) && len(got.Data) < n
		if err != nil || got.Version != p.version || got.Size != int64(len(want)) || short || !bytes.HasPrefix(want[:n], got.Data) {
			p.t.Fatalf("the first %d of %d bytes came as %d of %d, %v", n, len(want), len(got.Data), got.Size, err)
		}
	}
}

func number(t *testing.T, url, sql string) (n int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	must(t, errors.Join(conn.QueryRow(t.Context(), sql).Scan(&n), conn.Close(t.Context())))
	return n
}

const logLength = `SELECT coalesce(sum(length), 0) FROM savepoint_tips JOIN savepoint_records USING (key, version)`

func TestEveryReaderGivesAWholeRecordFromItsLogWhichStaysBounded(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	s, other := start(t, url), start(t, url)
	for _, size := range []int{20_000, 300_000} {
		p, longest := s.patched(ann, "a header", size), 0
		for i, patch := range []int{10, 3000, 700, 3750, 1, 9000, size / 3, size / 3, 5, size / 3, size / 3, 8, size / 3, 100} {
			p.store(p.next(patch))
			p.wantIn(other)
			length := number(t, url, logLength)
			if longest = max(longest, length); length > size+2*patch+100 {
				t.Fatalf("after %d saves, a record of %d has a log of %d", i, size, length)
			}
		}
		if longest < size/2 {
			t.Errorf("a record of %d never had a log of more than %d", size, longest)
		}
		must(t, other.Snapshot(t.Context(), func(view storage.Reader) error {
			before := *p
			p.store(p.next(size / 3))
			before.wantIn(view)
			return nil
		}))
	}
	s.save(storage.Write{Key: ann, Base: storage.AnyVersion, Delete: true, Owned: true})
	wantStoredBytes(t, url, 0)
}

func TestLogOfEveryLengthRoundAPageIsRead(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	p := start(t, url).patched(ann, "a header", 100_000)
	for _, target := range []int{3749, 7500, 7700, 11_251, 15_000, 22_500} {
		// A first try measures what a delta takes besides its patch.
		before := number(t, url, logLength)
		p.store([][]byte{p.pieces[0], p.pieces[1], []byte("x")})
		length := number(t, url, logLength)
		p.store([][]byte{p.pieces[0], p.pieces[1], []byte(noise(target - length - (length - before)))})
		if length = number(t, url, logLength); length != target {
			t.Fatalf("the log has %d bytes, and the test needs %d", length, target)
		}
		p.wantIn(p)
	}
}

func TestNextOwnerGoesOnWithTheLogAndARefusedDeltaChangesNothing(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	p := start(t, url).patched(ann, "a header", 20_000)
	p.store(p.next(3000))
	must(t, p.Release(t.Context(), ann))
	p.server = start(t, url)
	loaded, header := p.own(ann).Data, len(p.pieces[0])
	p.pieces = [][]byte{loaded[:header], loaded[header : header+20_000], loaded[header+20_000:]}
	p.store(p.next(2000))
	if length := number(t, url, logLength); length < 5000 || length > 5200 {
		t.Errorf("the log has %d bytes", length)
	}
	wantError(t, p.try(commitOf(p.write(p.next(4000)), put(bob, 1, ""))), storage.ErrConflict)
	p.wantIn(p)
}

func TestDeltaIsRefusedIfTheSameVersionIsStoredInAnotherWay(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	p := start(t, url).patched(ann, "a header", 20_000)
	p.store(p.next(100))
	must(t, pgtest.Exec(url, `DELETE FROM savepoint_tips`))
	wantError(t, p.try(commitOf(p.write(p.next(100)))), storage.ErrConflict)
	p.store(p.next(100))
	p.wantIn(p)
}

func TestDamageToALogIsReported(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	s := start(t, url)
	for _, harm := range []string{
		`DELETE FROM savepoint_deltas WHERE page = 1`,
		`UPDATE savepoint_deltas SET data = set_byte(data, 2000, 255 - get_byte(data, 2000))`,
		`UPDATE savepoint_tips SET size = size + 1`,
	} {
		p := s.patched(ann, "a header", 30_000)
		p.store(p.next(9000))
		must(t, pgtest.Exec(url, harm))
		_, err := s.Read(t.Context(), ann)
		wantError(t, err, storage.ErrDamaged)
		s.save(storage.Write{Key: ann, Base: p.version, Delete: true, Owned: true})
	}
}

func TestBaseThatTheFirstReleaseCanReadGetsNoLog(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	p := start(t, url).patched(ann, record.Magic+"\x01\x00\x00\x00", 20_000)
	p.own(ann)
	p.store([][]byte{[]byte(record.Magic + "\x02\x00\x00\x00"), p.pieces[1]})
	if length := number(t, url, logLength); length != 0 {
		t.Errorf("a log of %d bytes, which that release would miss", length)
	}
}

func TestReaderThatOpenedBeforeTheUpgradeSeesLogs(t *testing.T) {
	t.Parallel()
	url := releasedDatabase(t, pgtest.New(t))
	reader := postgres.New(url)
	must(t, reader.Open(t.Context(), storage.Options{ReadOnly: true}))
	_, err := reader.Read(t.Context(), bob)
	wantError(t, err, storage.ErrNotFound)
	p := start(t, url).patched(bob, "a header", 20_000)
	p.store(p.next(100))
	p.wantIn(reader)
	must(t, reader.Close(t.Context()))
}

func TestTablesStaySteadyWithoutVacuumWhileRecordsWaverInSize(t *testing.T) {
	t.Parallel()
	// A server of its own, since other tests' transactions would keep old rows alive.
	url := pgtest.New(t, "autovacuum = off", "fsync = off").Database(t)
	s, dice, data := start(t, url, longLease), rand.New(rand.NewPCG(1, 1)), []byte(noise(50_000))
	players := make([]*patched, 30)
	for i := range players {
		players[i] = s.patched(account(fmt.Sprint(i)), "a header", 40_000)
	}
	play := func(rounds int) (tables int) {
		for range rounds {
			commits := make([]storage.Commit, len(players))
			for i, p := range players {
				pieces := p.next(dice.IntN(2000))
				if i%2 == 0 { // these change wholly
					pieces = [][]byte{pieces[0], data[dice.IntN(5000):][:38_000+dice.IntN(4000)]}
				}
				commits[i] = commitOf(p.write(pieces))
				p.version, p.pieces = commits[i].ID, pieces
			}
			must(t, errors.Join(s.Commit(t.Context(), commits)...))
		}
		return number(t, url, `SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relname LIKE 'savepoint%'`)
	}
	if warm, later := play(60), play(100); later > warm+warm/10 {
		t.Errorf("the tables grew from %d to %d bytes", warm, later)
	}
	players[0].wantIn(s)
	players[1].wantIn(s)
}

func TestALargeRecordThatHasShrunkBelowItsBaseIsReadAndPeekedAt(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	p := start(t, url).patched(ann, "a header", 400_000)
	p.store([][]byte{[]byte("a header"), []byte(noise(400_000)), []byte(noise(5000)), p.pieces[2]})
	p.store(p.next(10))
	p.wantIn(start(t, url))
}
