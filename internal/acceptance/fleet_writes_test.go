package acceptance

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
)

func TestChangingOneRowOfALargeWorldWritesAboutThatRowToPostgreSQL(t *testing.T) {
	t.Parallel()
	const rows, rowSize, saves = 4000, 4096, 20
	chunks, dice := savepoint.NewTable[[]byte]("chunks"), rand.NewChaCha8([32]byte{})
	config := savepoint.Config{World: savepoint.Schema{chunks}}
	url := pgtest.New(t, "autovacuum = off").Database(t) // the log is the whole server's
	f := serverOn(t, url, config, time.Hour)
	realm, want := f.room("realm"), map[string][]byte{}
	fill := func(first, count int) {
		f.ok(realm.Update(func(s *savepoint.State) error {
			for i := range count {
				id := fmt.Sprint(first + i)
				want[id] = make([]byte, rowSize)
				_, _ = dice.Read(want[id]) // it never fails
				chunks.Set(s, id, want[id])
			}
			return nil
		}))
		f.done(realm.Save())
	}
	fill(0, rows)
	f.ok(pgtest.Exec(url, `CREATE TABLE before AS SELECT pg_current_wal_insert_lsn() AS lsn`))
	for i := range saves {
		fill(i*197, 1)
	}
	f.ok(pgtest.Exec(url, fmt.Sprintf(`DO $$ DECLARE each numeric := (SELECT pg_current_wal_insert_lsn() - lsn FROM before) / %d;
		BEGIN ASSERT each < %d, each || ' bytes a save'; END $$`, saves, 3*rowSize)))

	f.crash()
	f.ok(f.room("realm").View(func(s *savepoint.State) error {
		for id, row := range want {
			if got := chunks.Peek(s, id); got == nil || string(*got) != string(row) {
				return fmt.Errorf("row %s is not what was saved", id)
			}
		}
		return nil
	}))
}
