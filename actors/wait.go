package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
)

// These are the calls that wait for the actors. Their limits are kept on the
// caller's goroutine, so that they hold whatever becomes of an actor.

// await waits for ops, and reports whether they ended before ctx did. On the
// game's goroutine it runs hooks meanwhile.
func (s *System) await(ctx context.Context, poll bool, ops ...*Op) bool {
	for _, op := range ops {
		for op.IsOpen() {
			var hooksWait <-chan struct{}
			if poll {
				hooksWait = s.Polls.Waiting()
			}
			select {
			case <-op.Done():
			case <-hooksWait:
				s.Polls.Poll()
			case <-ctx.Done():
				return !slices.ContainsFunc(ops, (*Op).IsOpen)
			}
		}
	}
	return true
}

// ownerGrace is how long a hurry still waits for the first player's profile. A
// search that is merely under way ends well within it, and a save that goes
// ahead without its owner is not one that their Continue finds.
const ownerGrace = 500 * time.Millisecond

// hurry releases what waits for a storage's preparation, a thumbnail, or the first player's profile.
func (s *System) hurry() (stop func()) {
	roster := s.roster.Load()
	for _, store := range roster.stores {
		store.vault.Hurry()
	}
	undo := s.Game.camera.hurry()
	if !roster.searching {
		return undo
	}
	timer := s.Clock.AfterFunc(ownerGrace, func() { s.Game.actor.Tell(&messages.Hurry{}) })
	return func() {
		timer.Stop()
		undo()
	}
}

// Flush releases what waits, and returns once all asked for earlier has ended.
func (s *System) Flush(ctx context.Context) error {
	if err := s.Err(); err != nil {
		return err
	}
	s.Polls.Poll()
	defer s.hurry()()
	// Twice: an operation may leave a save behind, as leaving play does.
	for range 2 {
		if open := s.requests.Open(); !s.await(ctx, true, open...) {
			return fmt.Errorf("stopped waiting for %s: %w", nameOpen(open), context.Cause(ctx))
		}
	}
	return nil
}

// announce tells the watcher of a moment, and returns once it has asked for the saves.
func (s *System) announce(moment platform.Moment) *Op {
	op := s.requests.Begin("the saves at", moment.String())
	s.lifecycle.Call(envelope{Message: &messages.MomentCame{Moment: messages.Moment(moment)}, Op: op})
	s.Game.actor.Settle()
	return op
}

// Moment makes the saves that a moment calls for, and waits up to its limit.
func (s *System) Moment(ctx context.Context, moment platform.Moment, poll bool) error {
	if moment < platform.Background || moment > platform.SessionEnd {
		return errs.New(errs.InvalidInput, "%d is no moment", moment)
	}
	limit := s.Settings.Lifecycle.Limit(moment)
	// The last saves of a process are never refused as overload.
	if err := s.admit(); err != nil && (s.Err() != nil || limit == 0) {
		return err
	}
	if moment == platform.Foreground {
		s.lookAgain()
	}
	earlier := s.requests.Open()
	op := s.announce(moment)
	if limit == 0 {
		// Nobody waits for the disk, only for the snapshot to be taken.
		if poll {
			s.Polls.Poll()
		}
		return nil
	}
	defer s.hurry()()
	return s.awaitSaves(ctx, moment, poll, op, earlier...)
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
	timer := s.Clock.AfterFunc(limit, func() { cancel(context.DeadlineExceeded) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// awaitSaves returns the result of a moment's saves, once those and the earlier
// operations have ended. Past the moment's limit it says what has not.
func (s *System) awaitSaves(ctx context.Context, moment platform.Moment, poll bool, saves *Op, earlier ...*Op) error {
	ctx, cancel := s.bounded(ctx, s.Settings.Lifecycle.Limit(moment))
	defer cancel()
	if s.await(ctx, poll, append(earlier, saves)...) {
		return saves.Err()
	}
	err := fmt.Errorf("at %v, time ran out (%w); writing goes on, and earlier saves still load", moment, context.Cause(ctx))
	if open := s.requests.Open(); len(open) > 0 {
		err = fmt.Errorf("%w; still open: %s", err, nameOpen(open))
	}
	if unsaved := s.unsaved(); unsaved != nil {
		err = fmt.Errorf("%w; %w", err, unsaved)
	}
	s.Report.Log.Error("saves outlasted their limit", zap.Error(err))
	s.Report.Diagnose(event.WaitLimitPassed, "", "the saves at %v outlasted their limit; save less at once, or raise it in Config.Lifecycle", moment)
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

// listener is the system as the platform sees it.
type listener struct {
	system *System
	// polls has its moments run the hooks. A hidden web page draws no frame that
	// would call Poll, and with its one thread the game is not running meanwhile.
	polls bool
}

func (l listener) Moment(ctx context.Context, moment platform.Moment) error {
	s := l.system
	err := s.Moment(ctx, moment, l.polls)
	if errors.Is(err, errs.Busy) {
		// It has waited out the load or Travel that stopped its save, and nobody can ask again.
		err = s.Moment(ctx, moment, l.polls)
	}
	if !errors.Is(err, errs.Closed) || s.Settings.Lifecycle.Limit(moment) == 0 {
		return err
	}
	// Close is making the saves, and the process may end as soon as this returns.
	return s.awaitSaves(ctx, moment, false, &s.closed)
}

func (l listener) SigningOut(ctx context.Context, _ int) error {
	return l.Moment(ctx, platform.SessionEnd)
}

func (l listener) SignedIn(place int, person string) {
	l.noteFailure("a sign-in", l.system.SignIn(place, person, true))
}

func (l listener) SignedOut(place int) { l.noteFailure("a sign-out", l.system.SignOut(place)) }

func (l listener) noteFailure(what string, op *Op) {
	op.Then(func(err error) {
		if err != nil && l.system.Err() == nil {
			l.system.Report.Fail(what, err)
		}
	})
}
