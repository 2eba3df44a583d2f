package seats

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Load is the actor's step that gives handle the state, reading it unless it
// is in memory.
func (s *Seat) Load(handle *Handle, op *Op) (awaited *Op) {
	// After a takeover, the last handle's objects hold its newest changes.
	s.capture(event.Leave).Then(func(error) {
		s.hooked.Store(nil)
		s.loadOn(handle, op, func() (bool, error) {
			err := s.loadForJoin()
			// Not once there is progress, lest a player who joins again be new twice.
			isNew := s.Header().GetRevision() == 0 && s.Root() == s.kind.Layout.Defaults()
			if err == nil && s.takesMail() {
				s.undeliverable = nil
				s.collectMail()
			}
			return isNew, err
		})
	})
	return op
}

// loadOn runs load off the actor, then hands the state to handle and ends op.
func (s *Seat) loadOn(handle *Handle, op *Op, load func() (isNew bool, err error)) {
	var isNew bool
	loaded := &Op{}
	loaded.Then(func(failure error) {
		s.handTo(handle, isNew, op.Step(func(err error) error {
			err = cmp.Or(failure, err)
			if err != nil || !s.kind.Quiet {
				s.home.Env.Report.Loaded(s.record(), isNew && err == nil, err)
			}
			if errors.Is(err, errs.InUse) && s.kind.Kind == event.World {
				// As for one that is open here, so that it can be opened again.
				handle.giveUp(err, true)
			}
			return err
		}))
	})
	s.home.IO.Do(loaded, func() (err error) {
		isNew, err = load()
		return err
	})
}

// handTo makes the state usable through handle, after its after-load hook.
func (s *Seat) handTo(handle *Handle, isNew bool, op *Op) {
	grant := func() error {
		if s.Root() == nil {
			handle.grant(s, false, false)
			return s.Absence()
		}
		if !handle.has(s) {
			return nil // it has left, or was taken over
		}
		if err := s.restoreObjects(handle); err != nil {
			handle.grant(s, false, false)
			return fmt.Errorf("loading %s: %w", s.name(), err)
		}
		handle.grant(s, true, isNew)
		return nil
	}
	if handle.Hooks.AfterLoad == nil || s.Root() == nil {
		op.Run(grant)
	} else {
		s.home.Env.Hooks.Add(op, func() { op.Run(grant) })
	}
}

// restoreObjects runs the after-load hook. Only once that has succeeded may
// the before-save hook copy the objects back in.
func (s *Seat) restoreObjects(handle *Handle) error {
	s.hooked.Store(nil)
	if handle.Hooks.BeforeSave != nil {
		if last := handle.shown.Swap(s); last != nil {
			last.hooked.CompareAndSwap(handle, nil)
		}
	}
	if handle.Hooks.AfterLoad != nil {
		if err := live.View(&s.Holder, live.Plain, handle.Hooks.Restore); err != nil {
			return err
		}
	}
	if handle.Hooks.BeforeSave != nil {
		s.hooked.Store(handle)
		s.armAutosave()
	}
	return nil
}

// RefreshNow runs the after-load hook on the game's goroutine, for state that
// the runtime has changed. If it fails, the handle is unusable until reloaded.
func (s *Seat) RefreshNow() {
	handle := s.currentHandle()
	if handle == nil || handle.bound.Load() != s {
		return
	}
	if err := s.restoreObjects(handle); err != nil {
		handle.refuse(s, err)
		s.home.Env.Report.Fail("refreshing "+s.name(), err)
	}
}

// Refresh is the actor's step that has RefreshNow run.
func (s *Seat) Refresh(op *Op) (awaited *Op) {
	refresh := func() {
		s.RefreshNow()
		op.Finish(nil)
	}
	if handle := s.currentHandle(); handle != nil && handle.Hooks.AfterLoad != nil {
		s.home.Env.Hooks.Add(op, refresh)
	} else {
		refresh()
	}
	return op
}

// ensureLoaded reads the record unless its state is in memory. ask says
// whether another server may be asked for it.
func (s *Seat) ensureLoaded(ask bool) error {
	if s.Root() != nil {
		return nil
	}
	_, err := s.read(ask)
	if err == nil {
		if s.claimLost.Load() {
			s.loseClaim() // the notice came while there was no state to lose
		}
		return nil
	}
	err = fmt.Errorf("loading %s: %w", s.name(), err)
	s.setAbsence(err)
	if s.home.Vault.Err() == nil && !errors.Is(err, errs.InUse) && !errors.Is(err, errGaveUp) {
		s.home.Env.Report.Diagnose(event.RecordUnusable, s.home.Person+"/"+s.Key.Name,
			"%v; it is left as it is, and stays unusable until Reload, Restore or Reset", err)
	}
	return err
}

// read installs the stored state. After a failure it returns the header, if
// that much could be read.
func (s *Seat) read(ask bool) (*messages.Header, error) {
	defaults := s.kind.Layout.Defaults()
	if s.Queue == nil {
		s.SetRoot(defaults)
		return nil, nil
	}
	stored, err := s.fetch(ask)
	if errors.Is(err, errs.NotFound) {
		return nil, s.startNew(defaults)
	} else if err != nil {
		return nil, err
	}
	root, header, err := s.kind.Load(stored.Data)
	if err != nil {
		return header, err
	}
	if header.GetRevision() == 0 {
		root, header.DataVersion = defaults, s.kind.Version // made, and never played
	}
	stale := stored.Recovered || stored.Forked || header.GetRevision() == 0 || header.GetDataVersion() < s.kind.Version
	s.Install(commit.Stored{Root: root, Header: header, Version: stored.Version, Stale: stale, Unsynced: stored.Unsynced})
	told := header
	if stored.Recovered {
		told = &messages.Header{CommittedWith: s.Queue.Shelf.PartnersAtFallback(s.Key, header)}
	}
	s.home.ReportCopies(s.record(), stored, told)
	return header, nil
}

func (s *Seat) fetch(ask bool) (storage.Record, error) {
	vault := s.home.Vault
	if s.Key == (storage.Key{}) {
		return storage.Record{}, errs.NotFound
	}
	if !s.Owned {
		return vault.Read(vault.Context(), s.Key)
	}
	return s.claim(ask && s.account)
}

func (s *Seat) startNew(defaults *state.Root) error {
	adopted := defaults
	if adopt := s.kind.Adopt; adopt != nil {
		err := errs.Guard(errs.MigrationFailed, "Adopt", func() (err error) {
			adopted, err = live.Detached(defaults, true, func(scope *live.Scope) error {
				return adopt(s.home.Vault.Context(), s.Name, scope)
			})
			return err
		})
		if err != nil {
			return errs.New(errs.MigrationFailed, "adopting its existing data: %w", err)
		}
	}
	s.Install(commit.Stored{Root: defaults, Stale: true})
	if adopted != defaults && s.Publish(defaults, adopted) {
		s.Changed(s.Realm.Clock.Now())
	}
	return nil
}
