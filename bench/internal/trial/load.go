package trial

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

// warmSaves is how often each player is saved before the clock starts: the
// second time, a store that keeps two copies has made both.
const warmSaves = 2

// drive is the loop of every contender. It keeps InFlight calls going for the
// row's duration, and returns their latencies. Each goroutine picks at random
// among players of its own, so no two saves of one player can merge.
//
// At a fixed rate, latency counts from when a call was due to start.
func drive(row workload.Row, call func(player int) error) ([]time.Duration, error) {
	latencies := make([][]time.Duration, row.InFlight)
	start := time.Now()
	err := each(row.InFlight, row.InFlight, func(lane int) error {
		dice := rand.New(rand.NewPCG(uint64(lane), 1))
		own := (row.Players - lane + row.InFlight - 1) / row.InFlight
		for turn := lane; ; turn += row.InFlight {
			began := time.Since(start)
			late := began >= row.Duration && turn != lane
			if row.Rate > 0 {
				began = time.Duration(float64(turn) / row.Rate * float64(time.Second))
				late = late || began >= row.Duration
			}
			if late {
				return nil
			}
			if row.Rate > 0 {
				time.Sleep(began - time.Since(start))
			}
			if err := call(lane + dice.IntN(own)*row.InFlight); err != nil {
				return err
			}
			latencies[lane] = append(latencies[lane], time.Since(start)-began)
		}
	})
	return slices.Concat(latencies...), err
}

func (r *run) saves(ctx context.Context) error {
	warm := warmSaves
	if r.setup.World {
		warm = 1 // changing every row again would take longer than the trial
	}
	c, err := r.populate(ctx, warm)
	if err != nil {
		return err
	}
	if r.Row.Measure != workload.Saves {
		r.rest()
	}
	walBefore, err := r.walWritten(ctx)
	if err != nil {
		return err
	}
	meter := r.startMeter()
	var latencies []time.Duration
	span, err := r.timed("load", func() (err error) {
		latencies, err = drive(r.Row, func(player int) error {
			if err := r.change(c, player); err != nil {
				return err
			}
			return c.Save(ctx, player)
		})
		return err
	})
	if err != nil {
		return err
	}
	if wal, err := r.walWritten(ctx); err != nil {
		return err
	} else if r.Row.Postgres {
		r.figures[workload.WAL] = (wal - walBefore) / 1024 / float64(len(latencies))
	}
	if r.Row.Rate > 0 {
		span = max(span, r.Row.Duration)
	}
	closing, err := r.finish(ctx, c, meter, len(latencies))
	r.figures.addLatencies(latencies)
	r.figures[workload.Rate] = float64(len(latencies)) / span.Seconds()
	r.figures[workload.ClosedRate] = float64(len(latencies)) / (span + closing).Seconds()
	return err
}

// finish times Close, stops the meter and verifies the data.
func (r *run) finish(ctx context.Context, c contender.Contender, m *meter, operations int) (closing time.Duration, err error) {
	if r.Screening {
		return 0, nil
	}
	if closing, err = r.timed("close", func() error { return closeFully(ctx, c) }); err != nil {
		return 0, err
	}
	m.stop(r.figures, operations)
	r.figures[workload.CloseTime] = ms(closing)
	return closing, r.verify(ctx)
}

func (r *run) shutdown(ctx context.Context) error {
	c, err := r.populate(ctx, warmSaves)
	if err != nil {
		return err
	}
	r.rest()
	if err := r.changeAll(c); err != nil {
		return err
	}
	meter := r.startMeter()
	span, err := r.timed("load", func() error { return c.SaveAll(ctx) })
	if err != nil {
		return err
	}
	closing, err := r.finish(ctx, c, meter, r.Row.Players)
	r.figures[workload.Span], r.figures[workload.SpanClosed] = ms(span), ms(span+closing)
	if r.reopening > 0 {
		r.figures[workload.SpanRestart] = ms(span + closing + r.reopening)
	}
	return err
}

func (r *run) join(ctx context.Context) error {
	if err := r.store(ctx); err != nil {
		return err
	}
	liveMemory() // nothing of the first opening is left to reuse, or to count
	meter := r.startMeter()
	var c contender.Contender
	opening, err := r.timed("open", func() (err error) {
		c, err = r.open(ctx, false)
		return err
	})
	if err != nil {
		return err
	}
	latencies := make([]time.Duration, r.Row.Players)
	span, err := r.timed("load", func() error {
		start := time.Now()
		return each(r.Row.Players, r.Row.Players, func(player int) error {
			err := r.joinAndUse(ctx, c, player)
			latencies[player] = time.Since(start)
			return err
		})
	})
	if err != nil {
		return err
	}
	meter.stop(r.figures, r.Row.Players)
	r.figures.addLatencies(latencies)
	r.figures[workload.Span], r.figures[workload.SpanOpened] = ms(span), ms(opening+span)
	return inTurn(func() error { return r.checkAll(c) }, func() error { return closeFully(ctx, c) })
}

// joinAndUse ends once a first change has been made, or else once all is decoded.
func (r *run) joinAndUse(ctx context.Context, c contender.Contender, player int) error {
	if err := c.Join(ctx, player); err != nil {
		return err
	}
	if r.Row.Measure == workload.JoinPlay {
		return r.change(c, player)
	}
	return c.Touch(player)
}
