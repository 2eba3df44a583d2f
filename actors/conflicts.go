package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// The store finds conflicts and chooses the side in use. This file keeps what is in
// memory in step with that. It decides nothing that an actor owns: it runs beside
// them, and asks them as a game would.

// Conflict is the sides of one storage.
type Conflict struct {
	Person string
	Sides  []vault.Side
}

// Conflicts looks at every storage again.
func (s *System) Conflicts(ctx context.Context) (conflicts []Conflict, err error) {
	if err := s.admit(); err != nil {
		return nil, err
	}
	for _, store := range s.roster.Load().stores {
		sides, err := store.vault.Look(ctx)
		if errors.Is(err, errs.SignedOut) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("looking for conflicts: %w", err)
		}
		s.takeInArrivals(store)
		for i := range sides {
			sides[i].ID = store.sidePrefix() + sides[i].ID
			for k := range sides[i].Records {
				sides[i].Records[k].Person = store.person
			}
		}
		if len(sides) > 0 {
			conflicts = append(conflicts, Conflict{store.person, sides})
		}
	}
	return conflicts, nil
}

// sidePrefix keeps the ids of different people's sides apart.
func (s *store) sidePrefix() string {
	if s.person == "" {
		return ""
	}
	return names.Safe(s.person) + "/"
}

// lookAgain follows a time in which the game was away, and a sync may have run.
func (s *System) lookAgain() {
	for _, store := range s.roster.Load().stores {
		if !store.vault.IsSynced() {
			continue
		}
		go s.requests.Begin("look at the saves", store.person).Run(func() error {
			if _, err := store.vault.LookIfOpen(store.ctx()); err == nil {
				s.takeInArrivals(store)
			} else if store.vault.Err() == nil {
				s.Report.Fail("looking at the saves", err)
			}
			return nil
		})
	}
}

// takeInArrivals loads what another machine has saved since. A game in play keeps
// its players' profiles, which belong with it, until the next load or new game.
func (s *System) takeInArrivals(store *store) {
	handles := []*live.Handle{&store.settings, &store.ledger}
	status := s.Game.Status()
	if !status.InPlay {
		handles = append(handles, s.roster.Load().handles()...)
	}
	if store.takeLater(false, handles...); status.play == nil {
		store.vault.CatchUp() // no game rests on the older slots
	}
}

func (r *roster) handles() (handles []*live.Handle) {
	for _, p := range r.players {
		handles = append(handles, p.handle)
	}
	return handles
}

// takeLater reads again those of the handles' local records that the storage has at
// another version. It waits for that, unless it needs a Poll, and returns the loads.
func (s *store) takeLater(discard bool, handles ...*live.Handle) (loads []*Op) {
	for _, handle := range handles {
		r := readyRecord(handle)
		if r == nil || r.store != s || r.Key.Space != storage.Local || !s.vault.IsSynced() {
			continue
		}
		// A record that has merely gone stays in memory, which may be all that is left of it.
		had := r.Version()
		stored, err := s.vault.Version(s.ctx(), r.Key)
		if err != nil || stored == had || stored == storage.Absent && !discard || r.Version() != had || !discard && r.Unsaved() {
			continue
		}
		load := r.reload(handle, "load", &messages.LoadRecord{Outdated: true, Discard: discard})
		if loads = append(loads, load); handle.Hooks.BeforeSave == nil && handle.Hooks.AfterLoad == nil {
			<-load.Done()
		}
	}
	return loads
}

// dropOutdated frees the state, so that a load reads it again. m may be nil.
func (r *liveRecord) dropOutdated(m *messages.LoadRecord) error {
	if !m.GetOutdated() || r.Root() == nil {
		return nil
	}
	if err := r.Queue.Do(&commit.Job{Entry: &r.Entry, Discard: m.GetDiscard(), Cause: event.Leave}); err != nil {
		return err
	}
	r.Enter()
	defer r.Exit()
	if r.Unload() {
		r.Unhook()
	}
	return nil
}

// catchUp follows a load or a new game, which goes on from all that has arrived.
func (w *SlotWork) catchUp() {
	if !w.vault.IsSynced() {
		return
	}
	if memory := &w.memory; memory.counterBase != nil {
		// Saves from another machine must not outrank those that follow here.
		if all, _ := w.List(w.ctx()); len(all) > 0 && all[0].Header.GetSlot().GetCounter() > *memory.counterBase+w.order {
			memory.counterBase = new(all[0].Header.GetSlot().GetCounter())
		}
	}
	w.takeLater(false, append(w.game.roster.Load().handles(), &w.settings)...)
	w.vault.CatchUp()
}

// Resolve ends a conflict in favour of a side.
func (s *System) Resolve(sideID string) *Op {
	if err := s.admit(); err != nil {
		return supervisors.Ended(err)
	}
	op := s.requests.Begin("resolve a conflict", "")
	go op.Run(func() error {
		if err := s.resolve(sideID); err != nil {
			return fmt.Errorf("resolving a conflict: %w", err)
		}
		return nil
	})
	return op
}

func (s *System) resolve(sideID string) error {
	store, side, err := s.findSide(sideID)
	if err != nil {
		return err
	}
	if side.InUse {
		return store.vault.Resolve(side.ID)
	}
	// What has been played on the side in use goes into history with the rest of it.
	status := s.Game.Status()
	hasGame := status.play != nil && status.saving == store
	if err := s.lifecycle.Ask(&messages.RetrySaves{}, s.requests.Begin("save", "")).Result(); err != nil {
		return err
	}
	if hasGame && status.InPlay {
		if err := s.Game.Ask("save the game", "", s.lifecycleSave(), nil).Result(); err != nil {
			return err
		}
	}
	if err := store.vault.Resolve(side.ID); err != nil {
		return err
	}
	for _, load := range store.takeLater(true, s.roster.Load().handles()...) {
		err = cmp.Or(err, load.Result())
	}
	if !hasGame {
		store.vault.CatchUp() // or a restore would go on from the side that has lost
	}
	if !hasGame || !slices.ContainsFunc(side.Keys, isSlot) {
		return err
	}
	continued := s.Game.Load("", nil, nil).Result()
	// A side with no save has no game to go on with.
	if !status.InPlay || continued != nil {
		<-s.Game.Ask("leave play", "", &messages.SetInPlay{}, nil).Done()
	}
	if errors.Is(continued, errs.NotFound) {
		return err
	}
	return cmp.Or(err, continued)
}

func isSlot(key storage.Key) bool {
	_, is := names.SlotStem(key)
	return is
}

func (s *System) findSide(sideID string) (*store, vault.Side, error) {
	for _, store := range s.roster.Load().stores {
		id, isHere := strings.CutPrefix(sideID, store.sidePrefix())
		if !isHere {
			continue
		}
		sides, err := store.vault.Look(store.ctx())
		if at := slices.IndexFunc(sides, func(side vault.Side) bool { return side.ID == id }); at >= 0 {
			return store, sides[at], nil
		} else if err != nil {
			return nil, vault.Side{}, err
		}
	}
	return nil, vault.Side{}, errs.New(errs.NotFound, "no conflict has the side %q, or it has been resolved; take an ID from Conflicts", sideID)
}

// noticeOfFolder passes on what a storage has found of others' changes to it.
func (s *store) noticeOfFolder(notice storage.Notice) {
	switch notice.Kind {
	case storage.Conflicted:
		s.Report.Log.Warn("the saves hold progress from two sides; Conflicts lists them")
		s.Report.Notify(event.NoticeConflict)
	case storage.Incomplete:
		s.Report.Log.Warn("part of another machine's save has not arrived")
		s.Report.Notify(event.NoticeSyncPending)
	case storage.Vanished:
		s.Report.Log.Warn(notice.Err.Error())
		s.Report.Send(event.Vanished{Person: s.person, Err: notice.Err})
		s.Report.Notify(event.NoticeFilesMissing)
	case storage.Returned:
		about := s.about(kindOf(notice.Key), notice.Name)
		s.Report.Warn("the files of a deleted record have come back; they are kept in its history", about, event.Forked{Record: about})
	case storage.Outdone:
		s.reportFork(s.about(kindOf(notice.Key), notice.Name))
	case storage.Retaken:
		s.Report.Log.Warn("the save folder's lock or journal was removed or replaced, and has been made again")
		if s.slots != nil {
			s.slots.writer.Tell(&messages.SlotsUnsure{})
		}
		go s.requests.Begin("save again", "").Run(s.saveWhatHasGone)
	default:
	}
}

// kindOf tells slots and worlds from profiles.
func kindOf(key storage.Key) event.Kind {
	switch {
	case isSlot(key):
		return event.Slot
	case key.Space == storage.Worlds:
		return event.World
	}
	return event.Profile
}

// saveWhatHasGone writes again the records in memory that the storage has lost.
func (s *store) saveWhatHasGone() error {
	var saves []*Op
	for _, holder := range s.records.All() {
		r := recordOf(holder)
		if r.Queue == nil || r.Key == (storage.Key{}) || r.Root() == nil || r.Version() == storage.Absent {
			continue
		}
		if s.vault.HasVanished(r.Key) {
			saves = append(saves, r.amend(func(*messages.Header) {}))
		}
	}
	for _, save := range saves {
		<-save.Done() // each record reports its own failure, and tries again
	}
	return nil
}
