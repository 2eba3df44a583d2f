package trial

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/content"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

var entities = savepoint.NewTable[content.Entity]("entities")

// realm is a world, and plain rows that it must equal.
type realm struct {
	dir   string
	ids   []string
	rows  []content.Entity
	rt    *savepoint.Runtime
	world *savepoint.World
}

// newRealm returns an open world whose rows are not saved yet.
func newRealm(ctx context.Context, dir string, size int) (*realm, error) {
	w := &realm{dir: dir}
	for n := range size {
		w.ids, w.rows = append(w.ids, content.EntityID(n)), append(w.rows, content.NewEntity(n))
	}
	if err := w.open(ctx); err != nil {
		return nil, err
	}
	return w, w.world.Update(func(s *savepoint.State) error {
		for n, id := range w.ids {
			entities.Set(s, id, w.rows[n])
		}
		return nil
	})
}

func (w *realm) open(ctx context.Context) (err error) {
	if w.rt, err = savepoint.Open(ctx, savepoint.Config{Dir: w.dir, World: savepoint.Schema{entities}}); err != nil {
		return err
	}
	w.world = w.rt.OpenWorld("realm")
	return w.world.Loaded().Wait(ctx)
}

// restart returns how long the world takes to load again, and checks every row.
func (w *realm) restart(ctx context.Context) (loadMs float64, err error) {
	if err := closeFully(ctx, w.rt); err != nil {
		return 0, err
	}
	runtime.GC()
	if loadMs, err = medianTime(1, func() error { return w.open(ctx) }); err != nil {
		return 0, err
	}
	err = w.world.View(func(s *savepoint.State) error {
		for n, id := range w.ids {
			if row := entities.Peek(s, id); row == nil || *row != w.rows[n] {
				return fmt.Errorf("after a restart, row %s is not what was saved", id)
			}
		}
		return nil
	})
	return loadMs, errors.Join(err, closeFully(ctx, w.rt))
}

// tick edits some rows of the world, and of the plain rows that it must equal.
func (w *realm) tick(picked []int) (time.Duration, error) {
	for _, n := range picked {
		w.rows[n].Move()
	}
	began := time.Now()
	err := w.world.Update(func(s *savepoint.State) error {
		for _, n := range picked {
			entities.Edit(s, w.ids[n]).Move()
		}
		return nil
	})
	return time.Since(began), err
}

// plainTick returns the tick of a Go map whose rows change in place, which is
// what finding them costs with no saving at all.
func (w *realm) plainTick() func([]int) (time.Duration, error) {
	rows := make(map[string]*content.Entity, len(w.ids))
	for n, id := range w.ids {
		rows[id] = new(w.rows[n])
	}
	return func(picked []int) (time.Duration, error) {
		began := time.Now()
		for _, n := range picked {
			rows[w.ids[n]].Move()
		}
		return time.Since(began), nil
	}
}

// play ticks 100 times a second, with 1% of the rows picked at random, and returns the p99.
func (w *realm) play(duration time.Duration, tick func(picked []int) (time.Duration, error)) (p99 float64, err error) {
	dice := rand.New(rand.NewPCG(1, uint64(duration)))
	picked := make([]int, max(len(w.ids)/100, 1))
	var times []time.Duration
	clock := time.Tick(10 * time.Millisecond)
	for start := time.Now(); len(times) == 0 || time.Since(start) < duration; <-clock {
		for i := range picked {
			picked[i] = dice.IntN(len(w.ids))
		}
		took, err := tick(picked)
		if times = append(times, took); err != nil {
			return 0, err
		}
	}
	return percentile(times, 99), nil
}

// tickWhileSaving begins each save as the one before ends.
func (w *realm) tickWhileSaving(ctx context.Context, duration time.Duration) (p99 float64, saves int, err error) {
	var ended atomic.Bool
	var saving errgroup.Group
	saving.Go(func() error {
		for ; !ended.Load(); saves++ {
			began := time.Now()
			if err := w.world.Save().Wait(ctx); err != nil {
				return err
			}
			time.Sleep(time.Millisecond - time.Since(began)) // a save with nothing to do must not spin
		}
		return nil
	})
	p99, err = w.play(duration, w.tick)
	ended.Store(true)
	err = errors.Join(err, saving.Wait())
	return p99, saves, err
}

func (r *run) world(ctx context.Context) error {
	w, err := newRealm(ctx, r.Dir, r.Row.Players)
	if err != nil {
		return err
	}
	var encoder content.WorldEncoder
	var whole, quiet, saving, plain float64
	var saves int
	err = inTurn(
		func() (err error) {
			whole, err = medianTime(5, func() error {
				_, err := encoder.Encode(w.ids, w.rows)
				return err
			})
			return err
		},
		func() error { return w.world.Save().Wait(ctx) },
		func() error {
			_, err := r.timed("quiet", func() (err error) {
				quiet, err = w.play(min(r.Row.Duration, 5*time.Second), w.tick) // it ends before the first autosave
				return err
			})
			return err
		},
		func() error {
			_, err := r.timed("load", func() (err error) {
				saving, saves, err = w.tickWhileSaving(ctx, r.Row.Duration)
				return err
			})
			return err
		},
		func() (err error) {
			plain, err = w.play(min(r.Row.Duration, 5*time.Second), w.plainTick())
			return err
		})
	if err != nil {
		return err
	}
	r.figures = Figures{
		workload.TickSaving: saving, workload.TickQuiet: quiet, workload.WholeEncode: whole, workload.WorldSaves: float64(saves),
		workload.TickOfWhole: saving / whole, workload.TickOfQuiet: saving / quiet, workload.TickPlain: plain, workload.TickOfPlain: saving / plain,
	}
	_, err = w.restart(ctx)
	return err
}

func (r *run) scaleRows(ctx context.Context) error {
	var save, load [2]float64
	for i, size := range tenthAndWhole(r.Row.Players) {
		w, err := newRealm(ctx, filepath.Join(r.Dir, fmt.Sprint(i)), size)
		if err != nil {
			return err
		}
		runtime.GC()
		took, err := r.timed("load", func() error { return w.world.Save().Wait(ctx) })
		if save[i] = ms(took); err != nil {
			return err
		}
		if load[i], err = w.restart(ctx); err != nil {
			return err
		}
	}
	r.figures = Figures{workload.SaveGrowth: save[1] / save[0], workload.LoadGrowth: load[1] / load[0]}
	return nil
}

// worldRow saves one row at a time. Savepoint then does the same in a world of a fiftieth of the size.
func (r *run) worldRow(ctx context.Context) error {
	if err := r.saves(ctx); err != nil || r.Contender != contender.Savepoint {
		return err
	}
	small := run{Trial: r.Trial, figures: Figures{}}
	small.Dir, small.Profiles = filepath.Join(r.Dir, "small"), ""
	small.Row.Players, small.Row.Duration = max(r.Row.Players/50, 1), r.Row.Duration/2
	err := small.measure(ctx, (*run).saves)
	r.figures[workload.RowGrowth] = small.figures[workload.Rate] / r.figures[workload.Rate]
	return err
}

func tenthAndWhole(n int) [2]int { return [2]int{max(n/10, 1), max(n/10, 1) * 10} }
