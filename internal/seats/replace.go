package seats

import (
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Reset is the actor's step that starts the record again from defaults.
func (s *Seat) Reset(handle *Handle, op *Op) (awaited *Op) {
	s.loadOn(handle, op, func() (bool, error) {
		defaults := s.kind.Layout.Defaults()
		replaced, err := s.replace(defaults, nil, rules.BeforeReset)
		return replaced || handle.IsNew(), s.explain("resetting", err)
	})
	return op
}

// Restore is the actor's step that goes back to a version in history.
func (s *Seat) Restore(handle *Handle, version string, op *Op) (awaited *Op) {
	s.loadOn(handle, op, func() (bool, error) {
		replaced, err := s.restore(version)
		return !replaced && handle.IsNew(), s.explain("restoring", err)
	})
	return op
}

func (s *Seat) restore(version string) (replaced bool, err error) {
	if s.Queue == nil {
		return false, errs.New(errs.NotFound, "it is never stored, so it has no history")
	}
	data, err := s.Queue.Shelf.Read(s.Key, version)
	if err != nil {
		return false, err
	}
	root, origin, err := s.kind.Load(data)
	if err != nil {
		return false, err
	}
	if replaced, err = s.replace(root, origin, rules.BeforeRestore); replaced {
		s.home.Env.Report.Send(event.Restored{Record: s.record(), CommittedWith: s.Queue.Shelf.PartnersSince(s.Key, origin)})
	}
	return replaced, err
}

func (s *Seat) explain(doing string, err error) error {
	if err != nil {
		err = fmt.Errorf("%s %s: %w", doing, s.name(), err)
	}
	return err
}

// replace saves root, which was loaded from origin or from nothing, over the
// record, which goes into history first. The rest of the header stays, so a
// ledger in it is never rewound.
func (s *Seat) replace(root *state.Root, origin *messages.Header, reason rules.Reason) (replaced bool, err error) {
	_ = s.capture(event.Leave).Result() // reported by itself, and no reason to keep the state
	if s.Queue != nil {
		if err := s.readyToReplace(); err != nil {
			return false, err
		}
	}
	s.hooked.Store(nil)
	s.Enter()
	if base := s.Root(); s.Queue == nil {
		s.SetRoot(root)
	} else if base != nil {
		replaced = s.Queue.Publish(commit.Change{
			Entry: &s.Entry, Base: base, Root: s.withReceipts(root, base), Keep: reason,
			Amend: func(header *messages.Header) { s.kind.Stamp(header, origin) },
		}) == nil
	}
	s.Exit()
	switch {
	case s.Queue == nil:
		return true, nil
	case !replaced:
		return false, s.Absence()
	}
	return true, s.commitNow()
}

func (s *Seat) commitNow() error {
	return s.Queue.Do(&commit.Job{Entry: &s.Entry, Cause: event.Request})
}

// readyToReplace saves live state, so that history gets all of it. For a
// record that cannot be read it installs defaults to stand in.
func (s *Seat) readyToReplace() error {
	if s.Root() != nil {
		err := s.Queue.Do(&commit.Job{Entry: &s.Entry, Cause: event.Leave})
		if errors.Is(err, errs.InvalidInput) {
			return nil // replacing is the way out of state that cannot be encoded
		}
		return err
	}
	header, err := s.read(true)
	if !vault.Unreadable(err) {
		return err
	}
	if head, err := s.home.Vault.Head(s.home.Vault.Context(), s.Key, false); header == nil && err == nil {
		header = head.Header
	}
	s.Install(commit.Stored{Root: s.kind.Layout.Defaults(), Header: header, Version: storage.AnyVersion})
	return nil
}

// Relabel is the actor's step that changes a named profile's name.
func (s *Seat) Relabel(label string, op *Op) (awaited *Op) {
	s.home.IO.Do(op, func() error {
		if err := s.ensureLoaded(false); err != nil {
			return err
		}
		unplayed := s.Header().GetRevision() == 0 && !s.Unsaved()
		s.Queue.Publish(commit.Change{Entry: &s.Entry, Amend: func(header *messages.Header) {
			if header.Label = label; unplayed && s.Root() == s.kind.Layout.Defaults() {
				header.Revision = 0
			}
		}})
		return s.commitNow()
	})
	return op
}

// Pin is the actor's step that pins a version in history, or unpins it.
func (s *Seat) Pin(version string, pinned bool, op *Op) (awaited *Op) {
	s.home.IO.Do(op, func() error {
		return s.explain("pinning a version of", s.home.Queue.Shelf.Pin(s.Key, version, pinned))
	})
	return op
}

// Erase is the actor's step that removes all that is stored for the record.
func (s *Seat) Erase(op *Op) (awaited *Op) {
	s.home.IO.Do(op, func() error { return s.explain("erasing", s.erase()) })
	return op
}

func (s *Seat) erase() error {
	if s.Root() != nil {
		if err := s.Queue.Do(&commit.Job{Entry: &s.Entry, Discard: true}); err != nil {
			return err
		}
		if !s.Unload() {
			return errs.New(errs.Busy, "it is still being saved; try again")
		}
	}
	if s.Owned {
		if _, err := s.fetch(false); err != nil && !errors.Is(err, errs.NotFound) && !vault.Unreadable(err) {
			return err
		}
	}
	writes, err := s.Queue.Shelf.Erase(s.Key)
	if err != nil {
		return err
	}
	writes[len(writes)-1].Owned = s.Owned
	if err := s.Queue.Shelf.Purge(writes); err != nil {
		return err
	}
	s.home.Post.recount(s.Key.Name)
	return s.home.Vault.Scrub()
}
