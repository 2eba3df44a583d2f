package actors

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/platform"
)

// await waits for ops, and reports whether they ended before ctx did. On the
// game's goroutine it runs hooks meanwhile.
func (s *System) await(ctx context.Context, poll bool, ops ...*Op) bool {
	for _, op := range ops {
		for op.IsOpen() {
			var hooksWait <-chan struct{}
			if poll {
				hooksWait = s.Env.Hooks.Waiting()
			}
			select {
			case <-op.Done():
			case <-hooksWait:
				s.Env.Hooks.Poll()
			case <-ctx.Done():
				return !slices.ContainsFunc(ops, (*Op).IsOpen)
			}
		}
	}
	return true
}

// Flush releases what waits, and returns once all asked for earlier has ended.
func (s *System) Flush(ctx context.Context) error {
	if err := s.Env.Err(); err != nil {
		return err
	}
	s.Env.Hooks.Poll()
	s.Roster.Hurry()
	// Twice: an operation may leave a save behind, as leaving play does.
	for range 2 {
		if open := s.Env.Requests.Open(); !s.await(ctx, true, open...) {
			return fmt.Errorf("stopped waiting for %s: %w", nameOpen(open), context.Cause(ctx))
		}
	}
	return nil
}

// Report makes the saves that a moment calls for, and waits up to its limit.
func (s *System) Report(ctx context.Context, moment platform.Moment, poll bool) error {
	if moment < platform.Background || moment > platform.SessionEnd {
		return errs.New(errs.InvalidInput, "%d is no moment", moment)
	} else if err := s.Env.Admit(s.lifecycle.Backlog()); err != nil && (s.Env.Err() != nil || moment == platform.FocusLost || moment == platform.Foreground) {
		return err
	}
	earlier := s.Env.Requests.Open()
	op, asked := s.announce(moment)
	limit := s.Env.Settings.Lifecycle.Limit(moment)
	if limit == 0 {
		// Nobody waits for the disk, only for the snapshot to be taken.
		if s.await(ctx, false, asked) && poll {
			s.Env.Hooks.Poll()
		}
		return nil
	}
	ctx, cancel := s.bounded(ctx, limit)
	defer cancel()
	s.await(ctx, false, asked)
	s.Roster.Hurry()
	if !s.await(ctx, poll, append(earlier, op)...) {
		return s.pastLimit(ctx, moment)
	}
	failures := []error{op.Err()}
	for _, w := range s.Game.Writers() {
		failures = append(failures, w.Unsaved()...) // earlier saves that have failed meanwhile
	}
	return cmp.Or(failures...)
}

// bounded ends at the caller's deadline, or else after limit. A context that
// has ended already, as by the signal that is being answered, bounds nothing.
func (s *System) bounded(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	if _, has := ctx.Deadline(); has {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := s.Env.Clock.AfterFunc(limit, func() { cancel(context.DeadlineExceeded) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

func (s *System) pastLimit(ctx context.Context, moment platform.Moment) error {
	err := fmt.Errorf("at %v, time ran out (%w); writing goes on, and earlier saves still load", moment, context.Cause(ctx))
	if open := s.Env.Requests.Open(); len(open) > 0 {
		err = fmt.Errorf("%w; still open: %s", err, nameOpen(open))
	}
	if unsaved := s.unsaved(); unsaved != nil {
		err = fmt.Errorf("%w; %w", err, unsaved)
	}
	s.Env.Report.Log.Error("saves outlasted their limit", zap.Error(err))
	s.Env.Report.Diagnose(event.WaitLimitPassed, "", "the saves at %v outlasted their limit; save less at once, or raise it in Config.Lifecycle", moment)
	return err
}

// mostNamed bounds a message's length.
const mostNamed = 200

func nameOpen(ops []*Op) string {
	var open []string
	for _, op := range ops {
		if op.IsOpen() {
			open = append(open, op.String())
		}
	}
	return nameAll(open)
}

func nameAll(all []string) string {
	slices.Sort(all)
	if all = slices.Compact(all); len(all) > mostNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:mostNamed], ", "), len(all)-mostNamed)
	}
	return strings.Join(all, ", ")
}
