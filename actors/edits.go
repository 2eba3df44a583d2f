package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Edit runs change as an Update of an account or world that the caller has not
// opened, and waits until that is durable.
func (s *System) Edit(ctx context.Context, at *messages.Address, change func(*live.Scope) error) error {
	if err := checkAddress(at); err != nil {
		return err
	}
	return s.onLoan(ctx, &messages.LendRecord{Address: at}, func(holder *live.Holder, save func(*live.Holder)) error {
		// With can bring any player into a world's edit, and so their hooks too.
		if holder.HasObjects() || !at.GetAccount() && (s.Game.plan.PlayersCapture || s.Game.plan.PlayersShow) {
			return s.atPoll(ctx, at, func() error { return live.Visit(holder, true, change, save) })
		}
		return live.Visit(holder, false, change, save)
	})
}

// editor changes a record that is on loan. It calls save in the turn of each holder that it has changed.
type editor func(holder *live.Holder, save func(*live.Holder)) error

// onLoan borrows a record for an editor, and waits until its saves have ended.
func (s *System) onLoan(ctx context.Context, lend *messages.LendRecord, change editor) error {
	at := lend.GetAddress()
	if err := cmp.Or(s.admit(), context.Cause(ctx)); err != nil {
		return err
	}
	// It has no subject, or a read from inside change would wait for it.
	editing := s.requests.Begin("edit "+describe(at), "")
	defer editing.Finish(nil)
	// The loan lasts until the saves have ended, or its record could be freed before them.
	var saves []*Op
	loan, returned := &live.Handle{Shared: &s.Shared}, editing.Twin()
	saved := returned.Step(func(err error) error {
		loan.End(errLeft, true)
		return err
	})
	err := func() error {
		defer func() { saved.Follow(saves...) }() // after a panic too
		return s.editOnLoan(ctx, loan, lend, change, func(h *live.Holder) {
			if h.Queue != nil {
				saves = append(saves, s.requests.Begin("save", h.Name))
				h.Queue.Save(&h.Entry, new(h.Mark()), event.Request, saves[len(saves)-1])
			}
		})
	}()
	if err == nil {
		err = markNotDurable(returned.Wait(ctx))
	}
	if r := s.machine.find(keyOf(at)); r != nil {
		r.actor.Settle() // so that a Close on the caller's next line waits for the release
	}
	return err
}

func (s *System) editOnLoan(ctx context.Context, loan *live.Handle, lend *messages.LendRecord, change editor, save func(*live.Holder)) error {
	at, lent := lend.GetAddress(), &Op{}
	s.machine.parentOf(at).Call(from(loan, lend, lent))
	select {
	case <-lent.Done():
	case <-ctx.Done():
		return errNeverEdited(ctx, at, s.whoHoldsUp(at))
	}
	if err := lent.Err(); err != nil {
		return err
	}
	holder, _ := loan.Holder()
	return change(holder, save)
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
			return errNeverEdited(ctx, at, "its hooks need a Poll, and none came")
		}
	}
	return ran.Result()
}

func errNeverEdited(ctx context.Context, at *messages.Address, why string) error {
	return fmt.Errorf("stopped waiting for %s, and changed nothing; %s: %w", describe(at), why, context.Cause(ctx))
}

// whoHoldsUp says why an edit has not got its record. The caller's time is up
// already, so the store has only a moment to answer.
func (s *System) whoHoldsUp(at *messages.Address) string {
	const moment = 500 * time.Millisecond
	ctx, cancel := context.WithTimeout(s.machine.ctx(), moment)
	defer cancel()
	switch owner, err := s.machine.vault.Owner(ctx, keyOf(at)); {
	case err == nil && !owner.Here:
		return fmt.Sprintf("server %q has it, so check that that server calls Poll and can save", owner.Server)
	case err != nil && !errors.Is(err, errs.NotFound):
		return "the storage does not answer"
	}
	return "its load, or an earlier edit or save on this server, has not ended"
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
