package slots

import (
	"maps"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// currentSlot is an owner's current slot, "" for none, as of a request.
type currentSlot struct {
	name  string
	order uint64
}

// currentSlots returns every owner's current slot. The settings remember them,
// unless they cannot be read.
func (w *Writer) currentSlots() map[string]string {
	all := map[string]string{}
	if settings, _ := reload(w.Home.Options); settings != nil {
		maps.Copy(all, settings.Header().GetCurrentSlots())
	}
	for owner, current := range w.current {
		all[owner] = current.name
	}
	return all
}

// Current returns the current slot, or "".
func (w *Writer) Current(first *First) string { return w.currentSlots()[w.owner(first)] }

// changeCurrent returns what stores new current slots, by owner, with a
// commit; and the call that makes them current here. A retry or a merged save
// does not undo what was asked after it.
func (w *Writer) changeCurrent(to map[string]string, order uint64) (along []commit.Companion, apply func()) {
	maps.DeleteFunc(to, func(owner, _ string) bool { return w.current[owner].order > order })
	apply = func() {
		for owner, slot := range to {
			w.current[owner] = currentSlot{slot, order}
		}
	}
	settings, _ := reload(w.Home.Options)
	if settings == nil {
		return nil, apply
	}
	for owner, slot := range to {
		if settings.Header().GetCurrentSlots()[owner] != slot {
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
func (w *Writer) storeCurrent(to map[string]string, order uint64) {
	along, apply := w.changeCurrent(to, order)
	if apply(); along != nil {
		_ = w.Home.Queue.Do(&commit.Job{Along: along, Cause: event.Request}) // reported by the settings
	}
}

// repoint returns the owners whose current slot is from, with to for each.
func (w *Writer) repoint(from, to string) map[string]string {
	moved := map[string]string{}
	for owner, slot := range w.currentSlots() {
		if slot != "" && names.Slot(slot) == names.Slot(from) {
			moved[owner] = to
		}
	}
	return moved
}
