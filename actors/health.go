package actors

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
)

// These read what the actors publish, so they answer even while none can.

// Census is what a runtime holds now.
type Census struct {
	Profiles, Worlds, QueueDepth int
	OldestUnsaved                time.Duration
}

// records yields the records in memory, of every storage.
func (s *System) records(yield func(*liveRecord) bool) {
	for _, store := range s.roster.Load().stores {
		for _, holder := range store.records.All() {
			if !yield(recordOf(holder)) {
				return
			}
		}
	}
}

// Count returns the census.
func (s *System) Count() (c Census) {
	for _, store := range s.roster.Load().stores {
		depth, _ := store.queue.Backlog()
		c.QueueDepth += depth
	}
	now := s.Uptime()
	for r := range s.records {
		switch {
		case r.Root() == nil:
		case r.kind.Kind == event.Profile:
			c.Profiles++
		case r.kind.Kind == event.World:
			c.Worlds++
		}
		if since := r.unsavedSince.Load(); since != 0 && r.Unsaved() {
			c.OldestUnsaved = max(c.OldestUnsaved, time.Duration(now)-time.Duration(since))
		}
	}
	return c
}

// Health returns why saving does not work, or nil.
func (s *System) Health() error {
	err, roster := s.Err(), s.roster.Load()
	for _, store := range roster.stores {
		err = cmp.Or(err, store.vault.Trouble(), store.vault.Leased(), store.vault.Displaced())
		if depth, waited := store.queue.Backlog(); err == nil && waited >= rules.StuckAfter {
			err = errs.New(errs.StorageFailed, "the oldest of %d saves has waited %v for the storage; check that it answers", depth, waited.Round(time.Second))
		}
	}
	for r := range s.records {
		if failure := loadError(&r.failure); failure != nil && r.Unsaved() {
			err = cmp.Or(err, failure)
		}
		err = cmp.Or(err, r.explain("saving", r.HookFailure()))
	}
	return cmp.Or(err, roster.gameOwed(), s.Game.HookFailure())
}

// gameOwed returns the error of a save of the game that has failed and is not made good.
func (r *roster) gameOwed() (err error) {
	for _, slots := range r.allSlots() {
		if slots.vault.Err() == nil {
			err = cmp.Or(err, loadError(&slots.failure))
		}
	}
	return err
}

// stranded names the records whose objects no hook can save, or is nil.
func (s *System) stranded() error {
	var all []error
	for r := range s.records {
		all = append(all, r.Stranded())
	}
	return errors.Join(all...)
}

// unsaved names all that has changes which are not durable, or is nil.
func (s *System) unsaved() error {
	var records []string
	var cause error
	for r := range s.records {
		if r.Unsaved() {
			records, cause = append(records, r.name()), cmp.Or(cause, loadError(&r.failure))
		}
	}
	if err := s.roster.Load().gameOwed(); err != nil {
		records, cause = append(records, "the game"), cmp.Or(cause, err)
	}
	if len(records) == 0 {
		return nil
	}
	return cmp.Or(errs.While(cause, "unsaved: %s", nameAll(records)), fmt.Errorf("unsaved: %s", nameAll(records)))
}
