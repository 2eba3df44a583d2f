package postgres_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
)

const players, inFlight, saveSize = 10_000, 1000, 4096

// saveAll keeps inFlight saves going in groups of a size, each caller with
// players of its own. Every player is saved once before the clock starts.
func saveAll(b *testing.B, group int, save func(first int) error) {
	run := func(saves int) (sent int) {
		var saving sync.WaitGroup
		rounds := (saves + inFlight - 1) / inFlight
		for caller := range inFlight / group {
			saving.Go(func() {
				for round := range rounds {
					if err := save((caller*group + round*inFlight) % players); err != nil {
						b.Error(err)
						return
					}
				}
			})
		}
		saving.Wait()
		return rounds * inFlight
	}
	run(players)
	b.ResetTimer()
	sent := run(b.N)
	b.ReportMetric(float64(sent)/b.Elapsed().Seconds(), "saves/s")
}

func BenchmarkSaves(b *testing.B) {
	data := make([]byte, saveSize)
	_, _ = rand.Read(data) // it never fails
	const group = 250
	b.Run("store", func(b *testing.B) {
		s := start(b, pgtest.New(b).Database(b))
		var writes [players]storage.Write
		var claiming sync.WaitGroup
		for i := range writes {
			writes[i] = storage.Write{Key: account(fmt.Sprint(i)), Data: [][]byte{data}, Owned: true}
			claiming.Go(func() { s.own(writes[i].Key) })
		}
		claiming.Wait()
		saveAll(b, group, func(first int) error {
			commits := make([]storage.Commit, group)
			for i := range commits {
				commits[i] = commitOf(writes[first+i])
				writes[first+i].Base = commits[i].ID
			}
			return errors.Join(s.Commit(b.Context(), commits)...)
		})
	})
	upserts := func(b *testing.B, connections int) *pgxpool.Pool {
		url := pgtest.New(b).Database(b)
		must(b, pgtest.Exec(url, `CREATE TABLE saves (id integer PRIMARY KEY, data bytea NOT NULL)`))
		pool, err := pgxpool.New(b.Context(), fmt.Sprint(url, "&pool_max_conns=", connections))
		must(b, err)
		b.Cleanup(pool.Close)
		return pool
	}
	const replace = ` ON CONFLICT (id) DO UPDATE SET data = excluded.data`
	for _, connections := range []int{4, 32} {
		b.Run(fmt.Sprint("upsert-each/connections=", connections), func(b *testing.B) {
			pool := upserts(b, connections)
			saveAll(b, 1, func(id int) error {
				_, err := pool.Exec(b.Context(), `INSERT INTO saves VALUES ($1, $2)`+replace, id, data)
				return err
			})
		})
	}
	b.Run("upsert-batched", func(b *testing.B) {
		pool, bodies := upserts(b, 4), slices.Repeat([][]byte{data}, group)
		saveAll(b, group, func(first int) error {
			_, err := pool.Exec(b.Context(), `INSERT INTO saves SELECT generate_series($1::integer, $2), unnest($3::bytea[])`+replace,
				first, first+group-1, bodies)
			return err
		})
	})
}

// BenchmarkHandover times a claim whose owner saves and lets go when asked.
func BenchmarkHandover(b *testing.B) {
	url := pgtest.Database(b)
	owner, asker := start(b, url), start(b, url)
	var times []time.Duration
	for b.Loop() {
		key := account(fmt.Sprint(len(times)))
		owner.own(key)
		took := make(chan time.Duration)
		go func() {
			began := time.Now()
			asker.own(key)
			took <- time.Since(began)
		}()
		owner.await(storage.Wanted, key)
		owner.save(owned(key, storage.Absent, string(make([]byte, saveSize))))
		must(b, owner.Release(b.Context(), key))
		times = append(times, <-took)
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkDeadOwner times a claim whose owner has just been cut off for good.
func BenchmarkDeadOwner(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		owner, link, asker := startBehindProxy(b)
		owner.own(ann)
		link.Cut()
		b.StartTimer()
		asker.own(ann)
	}
}
