package folder

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

const callers = 4

// crowd is players who each save the same bytes, in parts.
type crowd struct {
	store  *Store
	writes []storage.Write
	spare  [][]byte // two versions of each part
}

func newCrowd(b *testing.B, players, size, parts int) *crowd {
	c := &crowd{store: New(b.TempDir()), writes: make([]storage.Write, players)}
	check(b, c.store.Open(b.Context(), storage.Options{}))
	b.Cleanup(func() { check(b, c.store.Close(context.Background())) })
	for range 2 * parts {
		c.spare = append(c.spare, noise(size/parts))
	}
	for i := range c.writes {
		c.writes[i] = storage.Write{Key: storage.Key{Space: storage.Accounts, Name: fmt.Sprint("profile_id_", i)}, Data: c.spare[:parts]}
	}
	c.save(b, players, min(250, players/callers))
	return c
}

func check(b *testing.B, err error) {
	if err != nil {
		b.Error(err)
	}
}

// save makes count saves, each with one part changed.
func (c *crowd) save(b *testing.B, count, perCall int) {
	var running sync.WaitGroup
	for own := range slices.Chunk(c.writes, len(c.writes)/callers) {
		running.Go(func() {
			commits := make([]storage.Commit, 0, perCall)
			for n := range count / callers {
				id := newID()
				w := own[n%len(own) : n%len(own)+1]
				if parts := len(w[0].Data); parts > 1 {
					part := int(id) % parts
					w[0].Previous, w[0].Data = w[0].Data, slices.Clone(w[0].Data)
					if w[0].Data[part] = c.spare[part]; &w[0].Previous[part][0] == &c.spare[part][0] {
						w[0].Data[part] = c.spare[parts+part]
					}
				}
				if commits = append(commits, storage.Commit{ID: id, Writes: w}); len(commits) == perCall || n == count/callers-1 {
					check(b, errors.Join(c.store.Commit(b.Context(), commits)...))
					for _, commit := range commits {
						commit.Writes[0].Base = commit.ID
					}
					commits = commits[:0]
				}
			}
		})
	}
	running.Wait()
}

// BenchmarkSaves counts the final fold too.
func BenchmarkSaves(b *testing.B) {
	for _, row := range []struct{ players, size, parts, inFlight, saves int }{
		{10_000, 4 << 10, 1, 1000, 300_000},
		{10_000, 4 << 10, 1, 1000, 10_000},
		{100_000, 4 << 10, 1, 1000, 400_000},
		{10_000, 48 << 10, 16, 1000, 200_000},
		{4000, 64 << 10, 1, 500, 16_000},
		{200, 1 << 20, 1, 32, 1000},
	} {
		b.Run(fmt.Sprintf("%dx%dKiB/%d", row.players, row.size>>10, row.saves), func(b *testing.B) {
			c := newCrowd(b, row.players, row.size, row.parts)
			check(b, c.store.pass(b.Context(), foldAll))
			var folding time.Duration
			for b.Loop() {
				c.save(b, row.saves, row.inFlight/callers)
				start := time.Now()
				check(b, c.store.pass(b.Context(), foldAll))
				folding += time.Since(start)
			}
			b.ReportMetric(float64(b.N*row.saves)/b.Elapsed().Seconds(), "saves/s")
			b.ReportMetric(folding.Seconds()/float64(b.N), "s/fold")
		})
	}
}

func BenchmarkReads(b *testing.B) {
	c := newCrowd(b, 10_000, 4<<10, 1)
	check(b, c.store.pass(b.Context(), foldAll))
	check(b, errors.Join(c.store.Close(b.Context()), c.store.Open(b.Context(), storage.Options{})))
	var next atomic.Int64
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			_, err := c.store.Read(b.Context(), c.writes[next.Add(1)%10_000].Key)
			check(b, err)
		}
	})
}

// BenchmarkLoneSaver takes turns with a bare write and sync.
func BenchmarkLoneSaver(b *testing.B) {
	c := newCrowd(b, callers, 4<<10, 1)
	check(b, c.store.pass(b.Context(), foldAll))
	file, err := vfs.OS{}.Open(filepath.Join(c.store.Dir(), "bare"), vfs.Create)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	var bare time.Duration
	for b.Loop() {
		id := newID()
		check(b, c.store.Commit(b.Context(), []storage.Commit{{ID: id, Writes: c.writes[:1]}})[0])
		c.writes[0].Base = id
		start := time.Now()
		check(b, errors.Join(file.WriteAt(0, c.spare[0]), file.Sync()))
		bare += time.Since(start)
	}
	b.ReportMetric(float64(b.Elapsed()-bare)/float64(bare), "x-bare")
}
