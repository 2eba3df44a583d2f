package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Edit runs change as an Update of an account or world that the caller has not
// opened, and waits until that is durable.
func (s *System) Edit(ctx context.Context, at *messages.Address, change func(*live.Scope) error) error {
	if err := cmp.Or(s.admit(), checkAddress(at), context.Cause(ctx)); err != nil {
		return err
	}
	// It has no subject, or a read from inside change would wait for it.
	editing := s.requests.Begin("edit "+describe(at), "")
	defer editing.Finish(nil)
	saves, err := s.editOnLoan(ctx, at, change)
	if err != nil {
		return err
	}
	saved := editing.Twin()
	saved.Follow(saves...)
	return markNotDurable(saved.Wait(ctx))
}

func (s *System) editOnLoan(ctx context.Context, at *messages.Address, change func(*live.Scope) error) (saves []*Op, err error) {
	loan, lent := &live.Handle{Shared: &s.Shared}, &Op{}
	defer loan.End(errLeft, true)
	s.machine.parentOf(at).Call(from(loan, &messages.LendRecord{Address: at}, lent))
	select {
	case <-lent.Done():
	case <-ctx.Done():
		return nil, errNeverEdited(ctx, at)
	}
	if err := lent.Err(); err != nil {
		return nil, err
	}
	holder, _ := loan.Holder()
	// With can bring any player into a world's edit, and so their hooks too.
	hooks := holder.HasObjects() || !at.GetAccount() && (s.Game.plan.PlayersCapture || s.Game.plan.PlayersShow)
	visit := func() error {
		return live.Visit(holder, hooks, change, func(h *live.Holder) {
			if h.Queue != nil {
				saves = append(saves, s.requests.Begin("save", h.Name))
				h.Queue.Save(&h.Entry, new(h.Mark()), event.Request, saves[len(saves)-1])
			}
		})
	}
	if hooks {
		err = s.atPoll(ctx, at, visit)
	} else {
		err = visit()
	}
	return saves, err
}

// atPoll has the next Poll run an edit, unless ctx ends before it has begun.
func (s *System) atPoll(ctx context.Context, at *messages.Address, edit func() error) error {
	var decided atomic.Bool
	ran := &Op{}
	s.Polls.Add(ran, func() error {
		if decided.Swap(true) {
			return nil
		}
		return errs.Guard(errs.InvalidInput, "the edit", edit)
	})
	select {
	case <-ran.Done():
	case <-ctx.Done():
		if !decided.Swap(true) {
			return errNeverEdited(ctx, at)
		}
	}
	return ran.Result()
}

func errNeverEdited(ctx context.Context, at *messages.Address) error {
	return fmt.Errorf("stopped waiting for %s, and changed nothing: %w", describe(at), context.Cause(ctx))
}

// Owner returns the name of the server that has an account or world open, and
// whether it is this one. A folder has no names.
func (s *System) Owner(ctx context.Context, at *messages.Address) (server string, here bool, err error) {
	if err := cmp.Or(s.Err(), checkAddress(at)); err != nil {
		return "", false, err
	}
	r, err := s.settled(ctx, at)
	if err != nil {
		return "", false, err
	}
	if !s.machine.vault.IsShared() && r != nil && r.Root() != nil {
		return "", true, nil
	}
	owner, err := s.machine.vault.Owner(ctx, keyOf(at))
	if errors.Is(err, errs.NotFound) || err == nil && owner.Brief {
		return "", false, errs.New(errs.NotFound, "no server has %s open", describe(at))
	}
	return owner.Server, owner.Here, err
}
