package actors

import (
	"errors"
	"maps"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// This file has what the settings record remembers for the slots: which is
// current, and how far their counter has leapt.

// awaitOwn waits for one of a storage's own records, and reads it again if the
// storage had failed to give it.
func (s *store) awaitOwn(handle *live.Handle) (*liveRecord, error) {
	err := handle.Loaded().Result()
	if holder, _ := handle.Holder(); errors.Is(err, errs.StorageFailed) && holder != nil {
		err = recordOf(holder).reload(handle, "load", &messages.LoadRecord{}).Result()
	}
	if r := readyRecord(handle); r != nil {
		return r, nil
	}
	return nil, err
}

// currentSlot is an owner's current slot, and the order of the request that made it so.
type currentSlot struct {
	slot  string
	order uint64
}

// currentSlots returns every owner's current slot.
func (w *SlotWork) currentSlots() map[string]string {
	all := map[string]string{}
	if settings, _ := w.awaitOwn(&w.settings); settings != nil {
		maps.Copy(all, settings.Header().GetCurrentSlots())
	}
	for owner, current := range w.memory.current {
		all[owner] = current.slot
	}
	return all
}

// Current returns the current slot, or "".
func (w *SlotWork) Current() string { return w.currentSlots()[w.ownerKey(w.owner)] }

// changeCurrent returns what stores new current slots, by owner, with a commit;
// and the call that makes them current here. A retry or a merged save does not
// undo what was asked after it.
func (w *SlotWork) changeCurrent(to map[string]string) (along []commit.Companion, apply func()) {
	maps.DeleteFunc(to, func(owner, _ string) bool { return w.memory.current[owner].order > w.order })
	apply = func() {
		for owner, slot := range to {
			w.memory.current[owner] = currentSlot{slot, w.order}
		}
	}
	settings, _ := w.awaitOwn(&w.settings)
	for owner, slot := range to {
		if settings != nil && settings.Header().GetCurrentSlots()[owner] != slot {
			return []commit.Companion{{Entry: &settings.Entry, Amend: func(header *messages.Header) {
				for owner, slot := range to {
					rules.SetCurrentSlot(owner, slot)(header)
				}
			}}}, apply
		}
	}
	return nil, apply
}

// storeCurrent changes current slots with no save. Storing that is a courtesy,
// which a full disk must not turn into a failed load or delete.
func (w *SlotWork) storeCurrent(to map[string]string) {
	along, apply := w.changeCurrent(to)
	if apply(); along != nil {
		_ = w.queue.Do(&commit.Job{Along: along, Cause: event.Request}) // reported by the settings
	}
}

// repoint returns the owners whose current slot is in a record, with to for each.
// It is asked while the record is still there.
func (w *SlotWork) repoint(record storage.Key, to string) map[string]string {
	moved := map[string]string{}
	for owner, slot := range w.currentSlots() {
		if w.leadsTo(slot, owner, record) {
			moved[owner] = to
		}
	}
	return moved
}

// beginGame follows a new game, or a whole load from the slot in a record.
func (w *SlotWork) beginGame(m *messages.BeginGame, record string) error {
	slot, owner := m.GetSlot(), w.ownerKey(w.owner)
	w.result.Slot, w.memory.run = slot, runOf(m.GetPlay(), record)
	w.catchUp()
	// An automatic slot, or another profile's, is nothing to save back to. The slot
	// that was current may be another playthrough's.
	if rules.IsAutomatic(slot) || w.Settings.Profiles.OwnSlots() && m.GetPlay().GetOrigin().GetSlot().GetProfileKey() != owner {
		slot = ""
	}
	w.storeCurrent(map[string]string{owner: slot})
	return nil
}

// counter returns the counter for a request, which is above all stored ones.
// The base is found once, so a save that is tried again keeps its rank.
func (w *SlotWork) counter() (uint64, error) {
	memory := &w.memory
	if memory.counterBase == nil {
		all, err := w.List(w.ctx())
		if err != nil {
			return 0, err
		}
		var highest uint64
		if len(all) > 0 {
			highest = all[0].Header.GetSlot().GetCounter()
		}
		if slices.ContainsFunc(all, func(l ListedSlot) bool { return errors.Is(l.Err, errs.StorageFailed) }) {
			highest = w.leap(highest) // one slot that cannot be read now must not stop all saving
		}
		memory.counterBase = &highest
	}
	return *memory.counterBase + w.order, nil
}

// leap returns a base above the slots that cannot be read. The settings keep it
// before any slot uses it, since that slot may be the unreadable one next time.
// Where they fail too, the clock alone must do: saving matters more than order.
func (w *SlotWork) leap(highest uint64) uint64 {
	now := w.Clock.Now()
	settings, _ := w.awaitOwn(&w.settings)
	if settings == nil {
		return rules.CounterLeap(highest, now)
	}
	base := rules.CounterLeap(max(highest, settings.Header().GetCounterLeap()), now)
	_ = settings.amend(func(header *messages.Header) { header.CounterLeap = base }).Result() // reported, and tried again
	return base
}
