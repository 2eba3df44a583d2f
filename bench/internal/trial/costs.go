package trial

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

type purse struct{ Gold, Gems int }

var wallet = savepoint.NewPart[purse]("wallet")

func (r *run) update(ctx context.Context) error {
	rt, err := savepoint.Open(ctx, savepoint.Config{Dir: r.Dir, Profile: savepoint.Schema{wallet}})
	if err != nil {
		return err
	}
	p := rt.Join(savepoint.Account("player"))
	if err := p.Loaded().Wait(ctx); err != nil {
		return err
	}
	var before, after runtime.MemStats
	updates := 0
	span, err := r.timed("load", func() error {
		runtime.ReadMemStats(&before)
		defer runtime.ReadMemStats(&after)
		for start := time.Now(); updates%1000 != 0 || updates == 0 || time.Since(start) < r.Row.Duration/4; updates++ {
			if err := p.Update(func(s *savepoint.State) error {
				wallet.Edit(s).Gold++
				return nil
			}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.figures[workload.UpdateTime] = float64(span.Nanoseconds()) / float64(updates)
	// Rounded down, as by go test, so that a stray allocation of another goroutine does not count.
	r.figures[workload.UpdateAlloc] = float64((after.Mallocs - before.Mallocs) / uint64(updates))
	err = p.View(func(s *savepoint.State) error {
		if gold := wallet.Peek(s).Gold; gold != updates {
			return fmt.Errorf("%d updates made %d gold", updates, gold)
		}
		return nil
	})
	return errors.Join(err, closeFully(ctx, rt))
}

// idle counts players who have joined, changed and been saved.
func (r *run) idle(ctx context.Context) error {
	if err := r.store(ctx); err != nil {
		return err
	}
	c, err := r.open(ctx, false)
	if err != nil {
		return err
	}
	before := liveMemory()
	_, err = r.timed("load", func() error {
		defer r.rest()
		return inTurn(
			func() error { return r.joinAll(ctx, c) },
			func() error { return r.changeAll(c) },
			func() error { return c.SaveAll(ctx) })
	})
	if err != nil {
		return err
	}
	r.figures[workload.IdleBytes] = (liveMemory()-before)/float64(r.Row.Players) - float64(r.Row.Size)
	return inTurn(func() error { return closeFully(ctx, c) }, func() error { return r.verify(ctx) })
}

// population is what some number of players costs, in milliseconds and bytes.
type population struct{ save, close, open, slots, load, heap, peak float64 }

func (r *run) scalePlayers(ctx context.Context) error {
	sizes := tenthAndWhole(r.Row.Players)
	var costs [2]population
	for i, players := range sizes {
		r.setup.Dir, r.setup.Players, r.versions = filepath.Join(r.Dir, fmt.Sprint(i)), players, make([]int, players)
		if err := inTurn(
			func() error { return r.costOfSaving(ctx, &costs[i]) },
			func() error { return r.costOfLoading(ctx, &costs[i]) },
		); err != nil {
			return err
		}
	}
	few, many := costs[0], costs[1]
	addedData := float64((sizes[1] - sizes[0]) * r.Row.Size)
	r.figures = Figures{
		workload.SaveGrowth: many.save / few.save, workload.LoadGrowth: many.load / few.load, workload.CloseGrowth: many.close / few.close,
		workload.OpenTime: many.open, workload.OpenGrowth: many.open / few.open,
		workload.SlotsTime: many.slots, workload.SlotsGrowth: many.slots / few.slots,
		workload.HeapSlope: (many.heap - few.heap) / addedData, workload.PeakSlope: (many.peak - few.peak) / addedData,
	}
	return nil
}

func (r *run) openWithGame(ctx context.Context) (*contender.Runtime, error) {
	config := r.setup.Config()
	config.Game = savepoint.Schema{wallet}
	return contender.OpenRuntime(ctx, r.setup, config)
}

const scaleSlots = 10

func (r *run) costOfSaving(ctx context.Context, cost *population) error {
	rt, err := r.openWithGame(ctx)
	if err != nil {
		return err
	}
	err = rt.Game().New("level").Wait(ctx)
	for slot := 0; err == nil && slot < scaleSlots; slot++ {
		err = rt.Game().Save(fmt.Sprint("slot ", slot)).Wait(ctx)
	}
	if err != nil {
		return err
	}
	liveMemory()
	meter, figures := r.startMeter(), Figures{}
	saveEach := func() error {
		return each(len(r.versions), r.Row.InFlight, func(player int) error {
			return errors.Join(r.change(rt, player), rt.Save(ctx, player))
		})
	}
	saving, err := r.timed("load", func() error {
		return inTurn(func() error { return r.joinAll(ctx, rt) }, saveEach, saveEach)
	})
	if err != nil {
		return err
	}
	cost.save, cost.heap = ms(saving), liveMemory()
	closing, err := r.timed("close", func() error { return closeFully(ctx, rt) })
	meter.stop(figures, 1)
	cost.close, cost.peak = ms(closing), figures[workload.PeakMemory]*(1<<20)
	return err
}

func (r *run) costOfLoading(ctx context.Context, cost *population) error {
	liveMemory()
	var rt *contender.Runtime
	opens := make([]time.Duration, 9)
	for i := range opens {
		if rt != nil {
			if err := closeFully(ctx, rt); err != nil {
				return err
			}
		}
		began := time.Now()
		var err error
		if rt, err = r.openWithGame(ctx); err != nil {
			return err
		}
		opens[i] = time.Since(began)
	}
	cost.open = percentile(opens, 50)
	return inTurn(
		func() (err error) {
			cost.slots, err = medianTime(21, func() error {
				slots, err := rt.Game().Slots(ctx)
				if err == nil && len(slots) < scaleSlots {
					return fmt.Errorf("%d of %d slots are listed", len(slots), scaleSlots)
				}
				return err
			})
			return err
		},
		func() (err error) {
			cost.load, err = medianTime(1, func() error { return r.joinAll(ctx, rt) })
			return err
		},
		func() error { return r.checkAll(rt) },
		func() error { return closeFully(ctx, rt) })
}
