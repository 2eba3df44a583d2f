package seats

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

var saveRecord = func() (byCause [event.Retry + 1]*messages.SaveRecord) {
	for cause := range byCause {
		byCause[cause] = &messages.SaveRecord{Cause: messages.Cause(cause)}
	}
	return byCause
}()

// Save saves the record and its group, with any Update that is running.
func (s *Seat) Save(cause event.Cause) *Op {
	if s.TryEnter() {
		defer s.Exit()
		return s.SaveInTurn(cause)
	}
	if err := s.home.Env.Admit(0); cause == event.Request && errors.Is(err, errs.Overloaded) {
		return supervisors.Ended(err)
	}
	op := s.home.Env.Requests.Begin("save", s.Name)
	s.After(func() { s.SaveInTurn(cause).Then(op.Finish) })
	return op
}

// SaveInTurn is Save for a caller who has the seat's turn.
func (s *Seat) SaveInTurn(cause event.Cause) *Op {
	if s.Queue == nil {
		return supervisors.Ended(errs.New(errs.InvalidInput, "%s is never stored: it is a guest's, or ephemeral", s.name()))
	}
	if next := s.NextSave.Load(); next != nil && next.IsOpen() {
		return next
	}
	op := s.home.Env.Requests.Begin("save", s.Name)
	cargo := Cargo{Seat: s}
	if cause == event.Request || cause == event.Leave {
		cargo.Mark = s.Mark()
	}
	if cause == event.Request {
		s.NextSave.Store(op)
	}
	s.actor.Post(saveRecord[cause], op, cargo)
	return op
}

// SaveAll saves every record that has changed, or whose hook may change it.
func (h *Home) SaveAll(cause event.Cause) *Op {
	seats := h.All()
	saves := make([]*Op, 0, len(seats))
	for _, s := range seats {
		if save := s.saveIfChanged(cause); save != nil {
			saves = append(saves, save)
		}
	}
	all := &Op{}
	all.FollowExcusing(errLeft, saves...) // its release came first, and a seat retires with nothing unsaved
	return all
}

// saveIfChanged returns nil if there is nothing to save.
func (s *Seat) saveIfChanged(cause event.Cause) *Op {
	if s.Queue == nil {
		return nil
	}
	if !s.TryEnter() {
		return s.Save(cause)
	}
	defer s.Exit()
	idle := s.actor.Idle() // first, since a busy actor may be about to unload the state
	hooked := s.hooked.Load() != nil
	if !hooked && !s.Unsaved() {
		return nil
	}
	if cause != event.Lifecycle || hooked || !idle || s.NextSave.Load() != nil {
		return s.SaveInTurn(cause)
	}
	// The lifecycle watcher has decided, and an idle actor has nothing to put
	// first. Waking thousands of them would be a sixth of a shutdown's work.
	op := s.home.Env.Requests.Begin("save", s.Name)
	s.Queue.Save(&s.Entry, commit.Mark{}, cause, op)
	return op
}

// Commit is the actor's step for a save.
func (s *Seat) Commit(cause event.Cause, mark commit.Mark, op *Op) (awaited *Op) {
	switch {
	case s.Root() == nil && (cause == event.Request || cause == event.Leave):
		op.Finish(cmp.Or(s.mishap(), errLeft)) // a leave on another goroutine came first
	case s.Root() == nil:
		op.Finish(nil)
	case s.hooked.Load() == nil:
		s.Queue.Save(&s.Entry, mark, cause, op)
	default:
		// If the hook fails, what the state holds already is saved even so.
		captured := s.capture(cause)
		return afterwards(captured, func(failure error) {
			saved := op.Step(func(err error) error { return cmp.Or(failure, err) })
			s.Queue.Save(&s.Entry, mark, cause, saved)
		})
	}
	return nil
}

// afterwards calls next when op ends, and returns an Op that ends after that.
func afterwards(op *Op, next func(error)) *Op {
	done := &Op{}
	op.Then(func(err error) {
		next(err)
		done.Finish(nil)
	})
	return done
}

// capture has the before-save hook run, if there is one, at the next Poll.
func (s *Seat) capture(cause event.Cause) *Op {
	if s.hooked.Load() == nil {
		return succeeded
	}
	op := &Op{}
	s.home.Env.Hooks.Add(op, func() {
		s.NextSave.Store(nil)
		op.Run(func() error { return s.CaptureNow(cause) })
	})
	return op
}

// CaptureNow runs the before-save hook, on the game's goroutine.
func (s *Seat) CaptureNow(cause event.Cause) error {
	if s.hooked.Load() == nil || s.Root() == nil {
		return nil
	}
	err := live.Capture(&s.Holder, func(scope *live.Scope) error {
		if handle := s.hooked.Load(); handle != nil {
			return handle.Hooks.BeforeSave(scope, cause)
		}
		return nil
	})
	if err != nil {
		err = fmt.Errorf("saving %s: %w", s.name(), err)
		s.reportSave(cause, err)
	}
	return err
}

// Saved implements commit.Owner.
func (s *Seat) Saved(outcome commit.Outcome) {
	if outcome.Err != nil {
		s.mu.Lock()
		s.failure = outcome.Err
		s.mu.Unlock()
		s.reportSave(outcome.Cause, outcome.Err)
		s.retryLater()
		return
	}
	s.noteSaved(outcome)
	if s.kind == &s.home.Env.Ledger {
		s.home.ledgerSaved()
	}
	if outcome.Wrote || outcome.Asked && outcome.Cause == event.Request {
		s.reportSave(outcome.Cause, nil)
	}
	if part := outcome.HeavyPart; part != "" {
		DiagnoseHeavyPart(s.home.Env, part)
	}
	if len(outcome.Carried) > 0 {
		s.home.Post.landed(outcome.Carried)
	}
}

// DiagnoseHeavyPart points from a large part that is edited often to Table.
func DiagnoseHeavyPart(env *Env, part string) {
	env.Report.Diagnose(event.HeavyPart, part,
		"part %q is large and edited often, and each Update copies all of it; a Table copies only the rows that change", part)
}

func (s *Seat) reportSave(cause event.Cause, err error) {
	reporter := s.home.Env.Report
	if err != nil {
		reporter.SaveFailed(err)
	}
	if reporter.Heard() && (err != nil || !s.kind.Quiet) {
		reporter.Send(event.Saved{Record: s.record(), Cause: cause, Err: err})
	}
}

// Failure returns the error of the last save, or nil.
func (s *Seat) Failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// UnsavedSince returns about when the oldest unsaved change was made.
func (s *Seat) UnsavedSince() (since time.Time, unsaved bool) {
	nanos := s.unsavedSince.Load()
	return time.Unix(0, nanos), nanos != 0 && s.Unsaved()
}

// Amend changes the record's header, and saves it.
func (s *Seat) Amend(amend commit.Amend) *Op {
	if s.Queue.Publish(commit.Change{Entry: &s.Entry, Amend: amend}) != nil {
		return supervisors.Ended(s.Absence())
	}
	op := s.home.Env.Requests.Begin("save", s.Name)
	s.Queue.Save(&s.Entry, commit.Mark{}, event.Request, op)
	return op
}
