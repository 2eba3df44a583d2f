package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Each trade adds one to two of a few accounts. Whatever fails, every account
// must end up with exactly the trades that were reported as saved.
func TestEveryTradeLandsOnceOrNeverThroughFaults(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	url := database.Database(t)
	var reported [6]atomic.Int64
	var links []*pgtest.Proxy
	var trading sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer trading.Wait()
	defer stop()
	for seed := range uint64(3) {
		links = append(links, pgtest.NewProxy(t, url))
		s, random := start(t, links[seed].URL, shortLease), rand.New(rand.NewPCG(seed, 0))
		trading.Go(func() {
			for ctx.Err() == nil {
				pair := random.Perm(len(reported))
				if first, second := min(pair[0], pair[1]), max(pair[0], pair[1]); s.trade(ctx, first, second) {
					reported[first].Add(1)
					reported[second].Add(1)
				}
			}
		})
	}

	for round, link := range links {
		for _, fault := range []func(){func() { link.DropAnswers(3) }, link.Cut, link.Silence} {
			before := reported[round].Load()
			fault()
			time.Sleep(time.Duration(round) * 600 * time.Millisecond) // the last outlasts the lease
			link.Restore()
			link.DropAnswers(1)
			eventually(t, "trade to go on", func() bool { return reported[round].Load() > before+2 })
		}
		must(t, database.Restart())
	}
	stop()
	trading.Wait()

	judge := start(t, url)
	for i := range reported {
		judge.wantData(account(fmt.Sprint(i)), fmt.Sprint(reported[i].Load()))
	}
	if links[0].Dropped()+links[1].Dropped()+links[2].Dropped() == 0 {
		t.Error("no answer was dropped")
	}
}

// trade writes on any version, so that ownership alone must keep the counts right.
func (s *server) trade(ctx context.Context, accounts ...int) (saved bool) {
	commit := commitOf()
	for _, i := range accounts {
		key := account(fmt.Sprint(i))
		defer func() { _ = s.Release(ctx, key) }() // the store tries again by itself
		record, err := s.Claim(ctx, key, true)
		if err != nil && !errors.Is(err, storage.ErrNotFound) {
			time.Sleep(10 * time.Millisecond)
			return false
		}
		count, _ := strconv.Atoi(string(record.Data)) // a new account has none
		commit.Writes = append(commit.Writes, owned(key, storage.AnyVersion, fmt.Sprint(count+1)))
	}
	err := s.try(commit)
	if _, refused := errors.AsType[*storage.RefusedError](err); err == nil || refused {
		return err == nil
	}
	for s.t.Context().Err() == nil {
		if landed, err := s.Settle(s.t.Context(), commit); err == nil {
			return landed
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}
