package folder

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Only the real file system has stamps.
func TestAReaderFollowsChangesToOneInstantAndHoldsOnlyThose(t *testing.T) {
	for _, writer := range []string{"stays", "closes", "seals a log"} {
		t.Run(writer, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			want := map[storage.Key]string{}
			save := func(from, to int, version string, seal bool) *Store {
				s := New(dir)
				if s.limits.quiet = time.Hour; seal {
					s.limits.closingFolds = 1
				}
				must(s.Open(ctx, storage.Options{}))
				commit := storage.Commit{ID: newID()}
				for n := from; n < to; n++ {
					want[account(n)] = profileOf(n, version)
					commit.Writes = append(commit.Writes, storage.Write{Key: account(n), Base: storage.AnyVersion, Data: [][]byte{[]byte(want[account(n)])}})
				}
				must(errors.Join(s.Commit(ctx, []storage.Commit{commit})...))
				return s
			}
			// Half are in their files, and half in a sealed log.
			must(save(0, 10, "old", false).Close(ctx))
			must(save(10, 20, "old", true).Close(ctx))
			stamper := vfs.NewStamper(vfs.From(ctx))
			defer stamper.Close()
			for stamper.Stamp(dir) == 0 {
				time.Sleep(10 * time.Millisecond) // files that have just been written have no stamps
			}

			reader := New(dir)
			must(reader.Open(ctx, storage.Options{ReadOnly: true}))
			defer reader.Close(ctx)
			stamps, held, got := map[storage.Key]storage.Stamp{}, map[storage.Key]string{}, map[storage.Key]string{}
			var reads []int
			var trader *Store
			must(reader.Changes(ctx, func(key storage.Key) storage.Stamp { return stamps[key] }, func(view storage.Reader, records []storage.Stamped) error {
				clear(got)
				reads = append(reads, 0)
				for i, r := range records {
					if len(reads) == 1 && i == 15 {
						if trader = save(8, 12, "traded", writer == "seals a log"); writer != "stays" {
							must(trader.Close(ctx))
						}
					}
					if r.Stamp == storage.NoStamp || r.Stamp != stamps[r.Key] {
						stored, err := view.Read(ctx, r.Key)
						must(err)
						stamps[r.Key], held[r.Key] = r.Stamp, string(stored.Data)
						reads[len(reads)-1]++
					}
					got[r.Key] = held[r.Key]
				}
				return nil
			}))
			must(trader.Close(ctx))
			// The writer may also have folded the eight others of the log.
			if !maps.Equal(got, want) || len(reads) != 2 || reads[1] > 4+8 {
				t.Errorf("after reading %v records it has %v", reads, got)
			}
		})
	}
}
