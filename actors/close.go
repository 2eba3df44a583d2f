package actors

import (
	"cmp"
	"context"
	"errors"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
)

// Close saves all that is owed and stops. Past the limit it returns, and what
// is being written goes on; a later call waits for that.
func (s *System) Close(ctx context.Context) error {
	s.Polls.Poll() // what the game asked for last is not yet refused
	s.salvage()
	if s.Shared.Close() {
		go s.closed.Run(s.windDown)
	} else if !s.closed.IsOpen() {
		return errors.Join(live.ErrClosed, s.closed.Err())
	}
	defer s.giveUp()
	return s.awaitSaves(ctx, platform.Quit, true, &s.closed)
}

// salvage puts the objects that no hook can save into history.
func (s *System) salvage() {
	for _, store := range s.roster.Load().stores {
		for _, holder := range store.records.All() {
			if holder.Stranded() != nil {
				s.Polls.Add(&Op{}, func() error {
					holder.Salvage()
					return nil
				})
			}
		}
	}
	s.Polls.Poll()
}

// giveUp says that nobody waits any longer: no hook runs, and no failed save is tried again.
func (s *System) giveUp() {
	s.gaveUp.Finish(nil)
	s.Polls.Close(live.ErrClosed)
}

// abort stops with no save, as the end of the process would.
func (s *System) abort() {
	first := s.Shared.Close()
	if s.giveUp(); first {
		s.closed.Run(s.tearDown)
	}
	<-s.closed.Done()
}

func (s *System) windDown() error {
	lostBefore, stranded := s.Report.Lost.Load(), s.stranded()
	s.beginClosing()
	for _, store := range s.roster.Load().stores {
		_, _ = store.vault.LookIfOpen(store.ctx()) // so that what has gone from a folder is saved again
	}
	s.machine.lookForFailover()
	quit := s.announce(platform.Quit)
	defer s.hurry()()
	s.drain()
	failure := quit.Err()
	if errors.Is(failure, errs.Busy) || errors.Is(failure, errs.Crashed) {
		// The load is over. If it failed, the game from before is still in play.
		failure = s.announce(platform.Quit).Result()
	}
	if willRetry(failure) && !errors.Is(failure, errs.Crashed) {
		failure = nil // judged below
	}
	for try := 0; s.unsaved() != nil && (try == 0 || s.pause(try)); try++ {
		all := s.lifecycle.Ask(&messages.RetrySaves{}, s.requests.Begin("save again", ""))
		s.drain()
		if err := all.Err(); err != nil && !errors.Is(err, errs.StorageFailed) {
			break // waiting frees no space, and mends no value
		}
	}
	unsaved := s.unsaved()
	if lost := s.Report.Lost.Load() - lostBefore; lost > 0 {
		unsaved = errors.Join(unsaved, errs.New(errs.TakenOver,
			"other servers took %d records while this one was out of touch; the log names them, and their unsaved changes are gone", lost))
	}
	if unsaved != nil {
		s.Report.Fail("closing", unsaved)
	}
	return errors.Join(cmp.Or(unsaved, failure), stranded, s.tearDown())
}

// drain waits until no operation is open. The runtime takes no new ones.
func (s *System) drain() {
	for open := s.requests.Open(); len(open) > 0; open = s.requests.Open() {
		s.await(context.Background(), false, open...)
	}
}

// pause waits before another try, and reports whether Close still waits.
func (s *System) pause(try int) bool {
	ctx, cancel := s.bounded(context.Background(), rules.RetriesAtClose.After(try))
	defer cancel()
	return !s.await(ctx, false, &s.gaveUp)
}

func (s *System) tearDown() error {
	s.beginClosing()
	for _, unwatch := range s.unwatch {
		unwatch()
	}
	s.Polls.Close(live.ErrClosed)
	// After this the coordinator, which signs nobody in any more, has published every store.
	s.coordinator.Settle()
	last := s.roster.Load()
	for _, store := range last.stores {
		store.close(live.ErrClosed)
	}
	s.tree.Close(live.ErrClosed)
	var err error
	for _, store := range last.stores {
		err = cmp.Or(err, store.closed.Result())
	}
	for _, store := range last.signedOut {
		<-store.closed.Done() // a failure was reported at the sign-out
	}
	s.Report.Close()
	return errs.While(err, "closing the storage")
}
