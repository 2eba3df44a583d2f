package trial

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/content"
)

// each calls do for 0 to n-1, from a number of goroutines.
func each(n, goroutines int, do func(int) error) error {
	var group errgroup.Group
	for first := range min(n, goroutines) {
		group.Go(func() error {
			for i := first; i < n; i += goroutines {
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// inTurn runs steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) open(ctx context.Context, fresh bool) (contender.Contender, error) {
	setup := r.setup
	setup.Fresh = fresh
	return contender.Open(ctx, r.Contender, setup)
}

// closeFully gives Close more time than Savepoint's default limit, which a slow disk can pass.
func closeFully(ctx context.Context, c interface{ Close(context.Context) error }) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	return c.Close(ctx)
}

func (r *run) joinAll(ctx context.Context, c contender.Contender) error {
	return each(len(r.versions), r.Row.InFlight, func(player int) error { return c.Join(ctx, player) })
}

func (r *run) change(c contender.Contender, player int) error {
	r.versions[player]++
	return c.Change(content.Step{Player: player, Version: r.versions[player]})
}

func (r *run) changeAll(c contender.Contender) error {
	return each(len(r.versions), runtime.GOMAXPROCS(0), func(player int) error { return r.change(c, player) })
}

func (r *run) check(c contender.Contender, player int) error {
	return c.Check(content.Step{Player: player, Version: r.versions[player]})
}

func (r *run) checkAll(c contender.Contender) error {
	return each(len(r.versions), runtime.GOMAXPROCS(0), func(player int) error { return r.check(c, player) })
}

// populate opens a new store, joins every player, and saves each a number of times.
func (r *run) populate(ctx context.Context, saves int) (contender.Contender, error) {
	c, err := r.open(ctx, true)
	if err != nil {
		return nil, err
	}
	err = r.joinAll(ctx, c)
	for ; err == nil && saves > 0; saves-- {
		if err = r.changeAll(c); err == nil {
			err = c.Fill(ctx)
		}
	}
	return c, err
}

// store leaves a closed store that has every player.
func (r *run) store(ctx context.Context) error {
	c, err := r.populate(ctx, 1)
	if err != nil {
		return err
	}
	return closeFully(ctx, c)
}

// verify opens the store again, and compares every profile with its last save.
func (r *run) verify(ctx context.Context) error {
	if r.Screening || r.Contender == contender.Log {
		return nil
	}
	runtime.GC()
	var c contender.Contender
	var err error
	r.reopening, err = r.timed("open", func() (err error) {
		c, err = r.open(ctx, false)
		return err
	})
	if err == nil {
		err = each(len(r.versions), r.Row.InFlight, func(player int) error {
			if r.setup.World && r.versions[player] == 1 && player%100 != 0 {
				return nil // of a world's unchanged rows, a sample will do
			}
			return inTurn(func() error { return c.Join(ctx, player) }, func() error { return r.check(c, player) })
		})
		err = errors.Join(err, closeFully(ctx, c))
	}
	if err != nil {
		return fmt.Errorf("after a restart: %w", err)
	}
	return nil
}
