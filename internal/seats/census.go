package seats

import (
	"cmp"
	"errors"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
)

// Census is what is live in some homes.
type Census struct {
	Profiles, Worlds, QueueDepth int
	OldestUnsaved                time.Duration
}

// Count adds the home to a census.
func (h *Home) Count(c *Census) {
	depth, _ := h.Queue.Backlog()
	c.QueueDepth += depth
	now := h.Env.Clock.Now()
	for _, s := range h.All() {
		if s.Root() == nil {
			continue
		}
		switch s.kind.Kind {
		case event.Profile:
			c.Profiles++
		case event.World:
			c.Worlds++
		}
		if since, unsaved := s.UnsavedSince(); unsaved {
			c.OldestUnsaved = max(c.OldestUnsaved, now.Sub(since))
		}
	}
}

// Health returns why the home cannot save, or nil.
func (h *Home) Health() error {
	if err := cmp.Or(h.Vault.Trouble(), h.Vault.Leased()); err != nil {
		return err
	}
	if depth, waited := h.Queue.Backlog(); waited >= rules.StuckAfter {
		return errs.New(errs.StorageFailed, "the oldest of %d saves has waited %v for the storage; check that it answers", depth, waited.Round(time.Second))
	}
	for _, s := range h.All() {
		if err := s.Failure(); IsStorageFault(err) && s.Unsaved() {
			return err
		}
	}
	return nil
}

// IsStorageFault tells a failure of the storage from one of a single value.
func IsStorageFault(err error) bool {
	return errors.Is(err, errs.StorageFailed) || errors.Is(err, errs.LowStorage)
}
