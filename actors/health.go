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

// Count returns the census.
func (s *System) Count() (c Census) {
	now := s.Clock.Now()
	for _, store := range s.roster.Load().stores {
		depth, _ := store.queue.Backlog()
		c.QueueDepth += depth
		for _, holder := range store.records.All() {
			switch kind := holder.Schema.Kind; {
			case holder.Root() == nil:
			case kind == event.Profile:
				c.Profiles++
			case kind == event.World:
				c.Worlds++
			}
			if since := recordOf(holder).unsavedSince.Load(); since != 0 && holder.Unsaved() {
				c.OldestUnsaved = max(c.OldestUnsaved, now.Sub(time.Unix(0, since)))
			}
		}
	}
	return c
}

// Health returns why saving does not work, or nil.
func (s *System) Health() error {
	if err := s.Err(); err != nil {
		return err
	}
	for _, store := range s.roster.Load().stores {
		if err := store.health(); err != nil {
			return err
		}
	}
	return s.Game.HookFailure()
}

func (s *store) health() error {
	if err := cmp.Or(s.vault.Trouble(), s.vault.Leased()); err != nil {
		return err
	}
	if depth, waited := s.queue.Backlog(); waited >= rules.StuckAfter {
		return errs.New(errs.StorageFailed, "the oldest of %d saves has waited %v for the storage; check that it answers", depth, waited.Round(time.Second))
	}
	for _, holder := range s.records.All() {
		if err := loadError(&recordOf(holder).failure); err != nil && holder.Unsaved() {
			return err
		} else if err := holder.HookFailure(); err != nil {
			return recordOf(holder).explain("saving", err)
		}
	}
	return s.slots.owed()
}

// stranded names the records whose objects no hook can save, or is nil.
func (s *System) stranded() error {
	var all []error
	for _, store := range s.roster.Load().stores {
		for _, holder := range store.records.All() {
			if err := holder.Stranded(); err != nil {
				all = append(all, err)
			}
		}
	}
	return errors.Join(all...)
}

// unsaved names all that has changes which are not durable, or is nil.
func (s *System) unsaved() error {
	var records []string
	var cause error
	for _, store := range s.roster.Load().stores {
		for _, holder := range store.records.All() {
			if r := recordOf(holder); r.Unsaved() {
				records, cause = append(records, r.name()), cmp.Or(cause, loadError(&r.failure))
			}
		}
		if err := store.slots.owed(); err != nil {
			records, cause = append(records, "the game"), cmp.Or(cause, err)
		}
	}
	switch {
	case len(records) == 0:
		return nil
	case cause != nil:
		return fmt.Errorf("unsaved: %s: %w", nameAll(records), cause)
	}
	return fmt.Errorf("unsaved: %s", nameAll(records))
}
