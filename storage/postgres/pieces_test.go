package postgres_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
)

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return string(data)
}

func wantStoredBytes(t *testing.T, url string, want int) {
	t.Helper()
	must(t, pgtest.Exec(url, fmt.Sprintf(`DO $$ DECLARE
		stored bigint := (SELECT coalesce(sum(length(data)), 0) FROM (
			SELECT data FROM savepoint_records UNION ALL SELECT data FROM savepoint_pieces
			UNION ALL SELECT data FROM savepoint_tips UNION ALL SELECT data FROM savepoint_deltas) everything);
	BEGIN ASSERT stored = %d, stored || ' bytes are stored'; END $$`, want)))
}

func TestARecordGrowsAndShrinksAndLeavesNoPieceBehind(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	s, version := start(t, url), storage.Absent
	for _, size := range []int{0, 3750, 3751, 7500, 7501, 7500, 60_000, 60_001, 11_000, 1, 9000} {
		data := noise(size)
		version = s.save(put(ann, version, data))
		s.wantData(ann, data)
		wantStoredBytes(t, url, size)
		for _, n := range []int{0, 3750, 3751, 8000} {
			start, err := s.Peek(t.Context(), ann, n)
			if err != nil || start.Size != int64(size) || !bytes.Equal(start.Data, []byte(data[:min(n, size)])) {
				t.Errorf("the first %d of %d bytes came as %d of %d, %v", n, size, len(start.Data), start.Size, err)
			}
		}
	}
	s.save(storage.Write{Key: ann, Base: version, Delete: true})
	wantStoredBytes(t, url, 0)
}

func TestARefusedCommitChangesNoPiece(t *testing.T) {
	t.Parallel()
	s, data := start(t, pgtest.Database(t)), noise(9000)
	version := s.save(put(ann, 0, data), put(bob, 0, data))
	for _, size := range []int{10, 9001, 20_000} {
		wantError(t, s.try(commitOf(put(ann, version, noise(size)), put(bob, version+1, ""))), storage.ErrConflict)
		s.wantData(ann, data)
		s.wantData(bob, data)
	}
}

func TestAMissingPieceIsDamage(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	s := start(t, url)
	s.save(put(ann, 0, noise(9000)))
	must(t, pgtest.Exec(url, `DELETE FROM savepoint_pieces WHERE start = 3750`))
	_, err := s.Read(t.Context(), ann)
	wantError(t, err, storage.ErrDamaged)
	_, err = s.Peek(t.Context(), ann, 5000)
	wantError(t, err, storage.ErrDamaged)
}
