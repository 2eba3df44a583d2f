package trial

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// mostOnline is how many of an index row's accounts play.
const mostOnline = 10_000

// indexRun measures every figure of the indexes on one filled store.
type indexRun struct {
	*run
	game     *contender.Ranked
	accounts int
}

func (r *run) newIndexRun() indexRun {
	x := indexRun{r, contender.NewRanked(r.Row.Size), r.Row.Players}
	r.Row.Players = min(x.accounts, mostOnline)
	r.Row.InFlight = min(r.Row.InFlight, r.Row.Players)
	r.setup.Kind, r.setup.Players, r.setup.Accounts = x.game.Kind, r.Row.Players, x.accounts
	r.versions = make([]int, r.Row.Players)
	return x
}

func (r *run) newStore() storage.Store {
	if r.setup.URL != "" {
		return postgres.New(r.setup.URL)
	}
	return folder.New(r.Dir)
}

// open returns a runtime, and the time from its opening to a first answer.
func (x indexRun) open(ctx context.Context, indexed bool) (rt *contender.Runtime, took float64, err error) {
	config := savepoint.Config{Storage: x.newStore(), Profile: x.game.Profile}
	if indexed {
		config.Indexes = []savepoint.IndexKind{x.game.Score, x.game.Guild}
	}
	began := time.Now()
	if rt, err = contender.OpenRuntime(ctx, x.setup, config); err == nil && indexed {
		_, err = x.game.Score.Top(ctx, rt.Runtime, 100)
	}
	return rt, ms(time.Since(began)), err
}

func (r *run) indexes(ctx context.Context) error {
	x, f := r.newIndexRun(), r.figures
	var rt *contender.Runtime
	var before, plain, peer float64
	peerName := contender.PebbleIndexed
	if r.Row.Postgres {
		peerName = contender.UpsertIndexed
	}
	err := inTurn(
		func() error { return x.game.Fill(ctx, x.newStore(), x.accounts) },
		func() error { return x.sql(`VACUUM ANALYZE`, `CHECKPOINT`) },
		func() (err error) {
			before = liveMemory()
			rt, f[workload.FirstAnswer], err = x.open(ctx, true)
			return err
		},
		func() error {
			f[workload.EntryBytes] = (liveMemory() - before) / float64(2*x.accounts)
			return x.queries(ctx, rt.Runtime)
		},
		func() (err error) {
			f[workload.Rate], err = x.saveRate(ctx, rt, "indexed")
			return err
		},
		func() (err error) {
			f[workload.RankAfterSaves], err = x.ranks(ctx, rt.Runtime)
			return errors.Join(err, x.checkScores(ctx, rt.Runtime), closeFully(ctx, rt))
		},
		func() error { return x.afterCrash(ctx) },
		func() error { return x.dropIndexes(ctx) },
		func() (err error) {
			if rt, _, err = x.open(ctx, false); err != nil {
				return err
			}
			plain, err = x.saveRate(ctx, rt, "plain")
			return errors.Join(err, closeFully(ctx, rt))
		},
		func() error {
			r.setup.Fresh, r.setup.Dir = true, r.Dir+"/peer"
			c, err := contender.Open(ctx, peerName, r.setup)
			if err != nil {
				return err
			}
			peer, err = x.saveRate(ctx, c, "peer")
			return errors.Join(err, closeFully(ctx, c))
		})
	f[workload.PlainRate], f[workload.PeerRate] = plain, peer
	f[workload.RateOfPlain], f[workload.RateOfPeer] = f[workload.Rate]/plain, f[workload.Rate]/peer
	return err
}

// sql does nothing on a folder.
func (r *run) sql(statements ...string) (err error) {
	for _, statement := range statements {
		if r.setup.URL != "" && err == nil {
			err = pgtest.Exec(r.setup.URL, statement)
		}
	}
	return err
}

// p99 times a query of random players, one at a time.
func (x indexRun) p99(samples int, query func(player int) error) (float64, error) {
	dice, times := rand.New(rand.NewPCG(2, 2)), make([]time.Duration, min(samples, x.accounts))
	for i := range times {
		player, began := dice.IntN(x.accounts), time.Now()
		if err := query(player); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	return percentile(times, 99), nil
}

func (x indexRun) ranks(ctx context.Context, rt *savepoint.Runtime) (float64, error) {
	samples := 2000
	if x.Row.Postgres {
		samples = 100
	}
	return x.p99(samples, func(player int) error {
		_, err := x.game.Score.Rank(ctx, rt, x.game.Account(player))
		return err
	})
}

func (x indexRun) queries(ctx context.Context, rt *savepoint.Runtime) error {
	var failures [3]error
	x.figures[workload.TopTime], failures[0] = x.p99(1000, func(int) error {
		top, err := x.game.Score.Top(ctx, rt, 100)
		if err == nil && len(top) != min(100, x.accounts) {
			err = fmt.Errorf("the top has %d entries", len(top))
		}
		return err
	})
	x.figures[workload.LookUpTime], failures[1] = x.p99(1000, func(player int) error {
		score := x.game.FirstScore(player)
		for entry, err := range x.game.Score.Range(ctx, rt, score, score) {
			if err != nil || entry.Account == x.game.Account(player) {
				return err
			}
		}
		return fmt.Errorf("player %d was not found by their score", player)
	})
	x.figures[workload.RankTime], failures[2] = x.ranks(ctx, rt)
	return errors.Join(failures[:]...)
}

// saveRate joins the players, saves each twice, and then times saves.
func (x indexRun) saveRate(ctx context.Context, c contender.Contender, phase string) (float64, error) {
	err := x.joinAll(ctx, c)
	for i := 0; i < warmSaves && err == nil; i++ {
		err = errors.Join(x.changeAll(c), c.Fill(ctx))
	}
	if err != nil {
		return 0, err
	}
	var latencies []time.Duration
	span, err := x.timed(phase, func() (err error) {
		latencies, err = drive(x.Row, func(player int) error { return errors.Join(x.change(c, player), c.Save(ctx, player)) })
		return err
	})
	return float64(len(latencies)) / span.Seconds(), err
}

// checkScores looks up a sample of those who have played by their stored scores.
func (x indexRun) checkScores(ctx context.Context, rt *savepoint.Runtime) error {
	for player := 0; player < x.Row.Players; player += 10 {
		account, score, found := x.game.Account(player), 0, false
		err := rt.ViewAccount(ctx, account, func(s *savepoint.State) error {
			score = x.game.ScoreIn(s)
			return nil
		})
		for entry, failure := range x.game.Score.Range(ctx, rt, score, score) {
			found, err = found || entry.Account == account, errors.Join(err, failure)
		}
		if err != nil || !found {
			return errors.Join(fmt.Errorf("%s was not found by their score", account), err)
		}
	}
	return nil
}

// afterCrash has another process play, and end without closing anything.
func (x indexRun) afterCrash(ctx context.Context) error {
	doomed := x.Trial
	doomed.Row.Measure, doomed.Row.Postgres, doomed.Row.Duration = workload.IndexCrash, false, x.Row.Duration/4
	doomed.URL, doomed.Profiles = x.setup.URL, ""
	if _, err := doomed.Spawn(ctx); err != nil {
		return err
	}
	rt, took, err := x.open(ctx, true)
	if x.figures[workload.CrashAnswer] = took; err != nil {
		return err
	}
	return errors.Join(x.checkScores(ctx, rt.Runtime), closeFully(ctx, rt), x.sql(`UPDATE savepoint_servers SET expires = now()`))
}

func (r *run) indexCrash(ctx context.Context) error {
	r.setup.URL = r.URL
	x := r.newIndexRun()
	rt, _, err := x.open(ctx, true)
	if err == nil {
		_, err = x.saveRate(ctx, rt, "doomed")
	}
	return err
}

// dropIndexes leaves the store as if it had never had any.
func (x indexRun) dropIndexes(ctx context.Context) error {
	if x.Row.Postgres {
		return x.sql(`TRUNCATE savepoint_indexes, savepoint_declarers, savepoint_entries, savepoint_milestones`, `CHECKPOINT`) // Drop would leave vacuum at work
	}
	store := folder.New(x.Dir)
	if err := store.Open(ctx, storage.Options{}); err != nil {
		return err
	}
	indexes, err := store.Indexes(ctx)
	for _, index := range indexes {
		err = errors.Join(err, store.Drop(ctx, index.IndexID))
	}
	return errors.Join(err, store.Close(ctx))
}
