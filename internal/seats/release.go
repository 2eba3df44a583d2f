package seats

import (
	"cmp"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Release is the actor's step that ends a tenancy. If its save fails, the seat
// stays and goes on trying.
func (s *Seat) Release(discard bool, op *Op) (awaited *Op) {
	if next := s.currentHandle(); next != nil && next.bound.Load() == s {
		discard = false // a join overtook the leave, and has the state now
	}
	leaving := s.hooked.Load()
	if leaving != nil && leaving.has(s) {
		leaving = nil // a visit ends; the player stays
	}
	captured := supervisors.Ended(nil)
	if leaving != nil && !discard {
		captured = s.capture(event.Leave)
	}
	captured.Then(func(failure error) {
		s.hooked.CompareAndSwap(leaving, nil)
		saved := &Op{}
		saved.Then(func(err error) { s.endTenancy(cmp.Or(failure, err), op) })
		if s.Queue == nil || s.Root() == nil && !s.IsLost() {
			saved.Finish(nil)
			return
		}
		job := &commit.Job{Entry: &s.Entry, Discard: discard, Cause: event.Leave, Op: saved}
		if !discard {
			job.Mark = s.Mark()
		}
		s.Queue.Submit(job)
	})
	return op
}

func (s *Seat) endTenancy(result error, op *Op) {
	s.home.mu.Lock()
	last := s.tenancies == 1
	s.home.mu.Unlock()
	unloaded := last && (s.Queue == nil || s.Unload())
	if s.Queue == nil && unloaded {
		s.SetRoot(nil)
	}
	end := func() error {
		s.home.mu.Lock()
		s.tenancies--
		vacant := s.tenancies == 0
		if vacant && unloaded {
			s.retire()
		}
		s.home.mu.Unlock()
		if vacant && !unloaded && result == nil {
			s.retryLater()
		}
		return result
	}
	if !unloaded || !s.claimed.Swap(false) {
		op.Run(end)
		return
	}
	s.home.IO.Do(op, func() error {
		// The store goes on trying after a failure, and the save is durable.
		_ = s.home.Vault.Release(s.Key)
		return end()
	})
}

// HandOver is the actor's step that saves the record and lets go of it, for
// another server that has asked.
func (s *Seat) HandOver(claim uint64, op *Op) (awaited *Op) {
	var handle *Handle
	if claim == s.claims.Load() && s.claimed.Load() {
		handle = s.vacate(nil)
	}
	if handle == nil && s.adoptLingering() {
		s.post(releaseRecord, op, nil) // sooner than its next retry
		return nil
	} else if handle == nil {
		op.Finish(nil)
		return nil
	}
	s.home.Env.Report.Handovers.Add(1)
	s.oust(handle, errs.New(errs.TakenOver, "%s has joined on another server", s.name()))
	// Through the line, so that it follows an Update that is still running.
	s.post(releaseRecord, op, nil)
	return nil
}
