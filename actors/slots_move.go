package actors

import (
	"errors"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// remove deletes a slot and its history.
func (w *SlotWork) remove(slot string) error {
	key, err := w.find(slot, toChange)
	if err != nil {
		return err
	}
	losers := w.repoint(key, "")
	// A slot that cannot be read can still be deleted.
	exists, failure := w.vault.Exists(w.ctx(), key)
	writes, err := w.queue.Shelf.Clear(key)
	if err == nil && failure == nil && !exists && len(writes) == 1 {
		err = errs.New(errs.NotFound, "there is no such slot")
	}
	if err == nil {
		err = w.queue.Shelf.Purge(writes)
	}
	if err == nil {
		delete(w.memory.savedAs, key.Name)
		// Apart from the delete, which must work where there is no room to write.
		w.storeCurrent(losers)
	}
	return err
}

// rename moves a slot, with its history, in one commit. It stays its owner's.
func (w *SlotWork) rename(from, to string) error {
	old, err := w.resolve(from, toChange)
	if err != nil {
		return err
	}
	stored, parsed, err := w.vault.Parse(w.ctx(), old, w.game.plan.Limit)
	if err != nil {
		return err
	}
	details, owner := parsed.Header.GetSlot(), ""
	if w.Settings.Profiles.OwnSlots() {
		owner = details.GetProfileKey()
	}
	key, err := w.vacancy(to, owner)
	if err != nil {
		return err
	}
	// A run's surviving copy passes as the newest only beside the damaged one.
	if stored.Recovered && errors.Is(w.checkRun(details, false), errs.OlderCopy) {
		return errs.New(errs.Damaged, "the run's newest copy is damaged; load and save it first")
	}
	w.reportCopies(w.about(event.Slot, from), old, stored, parsed.Header)
	parsed.Header.Name = to
	write, err := w.create(key, parsed)
	if err != nil {
		return err
	}
	moves, err := w.queue.Shelf.Move(old, key)
	if err != nil {
		return err
	}
	along, repoint := w.changeCurrent(w.repoint(old, to))
	w.result.FormerRecord = old.Name
	if err := w.queue.Do(&commit.Job{Writes: append(append(moves, write), history.Remove(old)...), Along: along, Cause: event.Request}); err != nil {
		return taken(to, err)
	}
	repoint()
	// The retry of an earlier save to the current slot must not overwrite it under its new name.
	w.memory.savedAs[key.Name] = w.memory.savedAs[old.Name]
	delete(w.memory.savedAs, old.Name)
	if run := w.memory.run; run != nil && run.record == old.Name {
		run.slot, run.record, w.result.RenamedRun = to, key.Name, run.play.GetInstance()
	}
	return nil
}

// vacancy returns the record for an owner's slot, unless there is one already.
func (w *SlotWork) vacancy(slot, owner string) (storage.Key, error) {
	// A slot that is damaged, or nobody's, holds its name too.
	key, err := w.locate(slot, owner, toChange)
	if err != nil {
		return key, err
	}
	exists, err := w.vault.Exists(w.ctx(), key)
	if exists || w.isActiveRun(key.Name) {
		return key, errSlotExists(slot)
	} else if err == nil {
		key, err = w.locate(slot, owner, toSave) // not where only the history of nobody's slot is left
	}
	w.result.Slot, w.result.Record = slot, key.Name
	return key, err
}

func errSlotExists(slot string) error {
	return errs.New(errs.SlotExists, "%q is taken; choose another name, or delete that slot", slot)
}

// taken words the conflict of a write that needed its slot to be empty.
func taken(slot string, err error) error {
	if errors.Is(err, errs.Conflict) {
		return errSlotExists(slot)
	}
	return err
}

// create returns the write that stores a record where there is none.
func (w *SlotWork) create(key storage.Key, parsed *record.Record) (storage.Write, error) {
	pieces, err := record.Build(parsed.Header, parsed.Thumbnail, parsed.Body, w.game.plan.Limit)
	return storage.Write{Key: key, Base: storage.Absent, Data: pieces}, err
}

// renew gives a record from elsewhere the header of the newest save here,
// keeping its details, its save time and its data version.
func (w *SlotWork) renew(parsed *record.Record, over *messages.Header, slot string) error {
	counter, err := w.counter()
	parsed.Header = rules.Renewed(parsed.Header, over, slot, counter, w.Clock.Now())
	return err
}

// restore puts a version from history back into its slot.
func (w *SlotWork) restore(slot, version string) error {
	key, err := w.resolve(slot, toChange)
	if err != nil {
		return err
	}
	data, err := w.queue.Shelf.Read(key, version)
	if err != nil {
		return err
	}
	parsed, err := w.game.plan.Parse(data)
	if err != nil {
		return err
	}
	if err := w.checkRun(parsed.Header.GetSlot(), false); err != nil {
		return err
	}
	found, err := w.occupant(key, false)
	if err != nil {
		return err
	}
	if w.isActiveRun(key.Name) {
		return errs.New(errs.InUse, "it is the slot of the run in play")
	}
	// The slot may have been asked for by its ID, or by the stem that a damaged one is listed under.
	for _, header := range []*messages.Header{parsed.Header, found.Header} {
		if name := shownName(key, header); name == header.GetName() {
			slot = name
		}
	}
	if details := parsed.Header.GetSlot(); details != nil && rules.IsOwnSlot(key, found.Header) {
		details.ProfileKey = found.Header.GetSlot().GetProfileKey() // a version from the first release may be another's
	}
	if err := w.renew(parsed, found.Header, slot); err != nil {
		return err
	}
	write, err := w.create(key, parsed)
	if err != nil {
		return err
	}
	if err := w.queue.Shelf.Keep(key, rules.BeforeRestore); err != nil {
		return err
	}
	w.result.Slot, w.result.Record = slot, key.Name
	if err := w.queue.Write(history.Put(key, write.Data...)); err != nil {
		return err
	}
	w.Report.Send(event.Restored{Record: w.about(event.Slot, slot)})
	return nil
}

func (w *SlotWork) pin(m *messages.PinSlot) error {
	key, err := w.find(m.GetSlot(), toRead)
	if err != nil {
		return err
	}
	return w.queue.Shelf.Pin(key, m.GetVersion(), m.GetPinned())
}
