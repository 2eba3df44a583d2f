package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/platform"
)

type closing struct {
	done *Op
	// gaveUp ends when a caller has stopped waiting; failed saves are then not
	// tried again.
	gaveUp *Op
}

// Close saves all that is owed and stops. Past the limit it returns, and what
// is being written goes on; a later call waits for that.
func (s *System) Close(ctx context.Context) error {
	s.Env.Hooks.Poll() // what the game asked for last is not yet refused
	if s.Env.Close() {
		go s.closing.done.Run(s.windDown)
	} else if !s.closing.done.IsOpen() {
		return errors.Join(live.ErrClosed, s.closing.done.Err())
	}
	ctx, cancel := s.bounded(ctx, s.Env.Settings.Lifecycle.QuitLimit)
	defer cancel()
	if s.await(ctx, true, s.closing.done) {
		return s.closing.done.Err()
	}
	err := s.pastLimit(ctx, platform.Quit)
	s.closing.gaveUp.Finish(nil)
	s.Env.Hooks.Close(live.ErrClosed)
	return err
}

func (s *System) abort() {
	s.closing.gaveUp.Finish(nil)
	s.Env.Hooks.Close(live.ErrClosed)
	if s.Env.Close() {
		s.closing.done.Run(s.tearDown)
	}
	<-s.closing.done.Done()
}

func (s *System) windDown() error {
	lostBefore := s.Env.Report.Lost.Load()
	quit, asked := s.announce(platform.Quit)
	<-asked.Done()
	if asked.Err() != nil { // the watcher kept crashing; the records are saved below
		quit = s.Game.SaveForMoment(nil)
	}
	s.Roster.Hurry()
	s.Roster.Root.GiveUpJoins()
	s.drain()
	failure := quit.Err()
	if errors.Is(failure, errs.Busy) {
		// The load is over. If it failed, the game from before is still in play.
		failure = s.Game.SaveForMoment(func() {}).Result()
	}
	if slots.WillRetry(failure) {
		failure = nil // judged below
	}
	for try := 0; s.unsaved() != nil && (try == 0 || s.pause(try)); try++ {
		all := &Op{}
		all.Follow(s.saveUnsaved(event.Retry)...)
		s.drain()
		if err := all.Result(); err != nil && !errors.Is(err, errs.StorageFailed) {
			break // waiting frees no space, and mends no value
		}
	}
	unsaved := s.unsaved()
	if lost := s.Env.Report.Lost.Load() - lostBefore; lost > 0 {
		unsaved = errors.Join(unsaved, errs.New(errs.TakenOver,
			"other servers took %d records while this one was out of touch; the log names them, and their unsaved changes are gone", lost))
	}
	if unsaved != nil {
		s.Env.Report.Fail("closing", unsaved)
	}
	return errors.Join(cmp.Or(unsaved, failure), s.tearDown())
}

// drain waits until no operation is open. The runtime takes no new ones.
func (s *System) drain() {
	for open := s.Env.Requests.Open(); len(open) > 0; open = s.Env.Requests.Open() {
		s.await(context.Background(), false, open...)
	}
}

// pause waits before another try, and reports whether Close still waits.
func (s *System) pause(try int) bool {
	over := make(chan struct{})
	defer s.Env.Clock.AfterFunc(rules.RetriesAtClose.After(try), func() { close(over) }).Stop()
	select {
	case <-over:
	case <-s.closing.gaveUp.Done():
	}
	return s.closing.gaveUp.IsOpen()
}

// unsaved names all that has changes which are not durable, or is nil.
func (s *System) unsaved() error {
	var records []string
	var failures []error
	for _, home := range s.Roster.Homes() {
		for _, seat := range home.All() {
			if seat.Unsaved() {
				records = append(records, report.Name(seat.Record()))
				failures = append(failures, seat.Failure())
			}
		}
	}
	for _, w := range s.Game.Writers() {
		if failed := w.Unsaved(); len(failed) > 0 {
			records, failures = append(records, "the game"), append(failures, failed...)
		}
	}
	if len(records) == 0 {
		return nil
	}
	if cause := cmp.Or(failures...); cause != nil {
		return fmt.Errorf("unsaved: %s: %w", nameAll(records), cause)
	}
	return fmt.Errorf("unsaved: %s", nameAll(records))
}

func (s *System) tearDown() error {
	for _, unwatch := range s.unwatch {
		unwatch()
	}
	s.Env.Hooks.Close(live.ErrClosed)
	closed := &Op{}
	closed.Follow(s.Roster.Close(live.ErrClosed)...)
	s.tree.Close(live.ErrClosed)
	s.Game.Stop()
	s.gap.mu.Lock()
	s.gap.cancelPutOff()
	s.gap.mu.Unlock()
	err := closed.Result()
	s.Env.Report.Close()
	if err != nil {
		return fmt.Errorf("closing the storage: %w", err)
	}
	return nil
}
