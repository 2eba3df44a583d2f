package slots

import (
	"errors"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Delete is the step that removes a slot and its history.
func (w *Writer) Delete(cargo *Cargo, slot string) error {
	key := names.Slot(slot)
	w.cancelRetriesOf(slot)
	// A slot that cannot be read can still be deleted.
	exists, failure := w.Home.Vault.Exists(w.ctx(), key)
	writes, err := w.Home.Queue.Shelf.Clear(key)
	if err == nil && failure == nil && !exists && len(writes) == 1 {
		err = errs.New(errs.NotFound, "there is no such slot")
	}
	if err == nil {
		err = w.Home.Queue.Shelf.Purge(writes)
	}
	if err != nil {
		return explain("deleting", slot, err)
	}
	// Apart from the delete, which must work where there is no room to write.
	w.storeCurrent(w.repoint(slot, ""), cargo.Order)
	return nil
}

// Rename is the step that moves a slot, with its history, in one commit.
func (w *Writer) Rename(cargo *Cargo, from, to string) error {
	return explain("renaming", from, w.rename(cargo, from, to))
}

func (w *Writer) rename(cargo *Cargo, from, to string) error {
	old, key := names.Slot(from), names.Slot(to)
	stored, err := w.Home.Vault.Read(w.ctx(), old)
	if err != nil {
		return err
	}
	if err := w.checkVacant(to); err != nil {
		return err
	}
	parsed, err := record.Parse(stored.Data, w.Schema.Limit)
	if err != nil {
		return err
	}
	// A run's surviving copy passes as the newest only beside the damaged one.
	details := parsed.Header.GetSlot()
	if stored.Recovered && errors.Is(w.checkRun(&cargo.First, details, false), errs.OlderCopy) {
		return errs.New(errs.Damaged, "the run's newest copy is damaged; load and save it first")
	}
	w.Home.ReportCopies(w.Home.Record(event.Slot, from), stored, parsed.Header)
	parsed.Header.Name = to
	write, err := w.create(key, parsed)
	if err != nil {
		return err
	}
	moves, err := w.Home.Queue.Shelf.Move(old, key)
	if err != nil {
		return err
	}
	along, repoint := w.changeCurrent(w.repoint(from, to), cargo.Order)
	job := &commit.Job{Writes: append(append(moves, write), history.Remove(old)...), Along: along}
	if err := w.Home.Queue.Do(job); err != nil {
		return taken(to, err)
	}
	repoint()
	w.cancelRetriesOf(to)
	if w.isActiveRun(old) {
		w.active.slot.Store(&to) // its failed saves follow it
	} else {
		w.cancelRetriesOf(from)
	}
	return nil
}

func (w *Writer) isActiveRun(key storage.Key) bool {
	return w.active.IsRun() && !w.HasEnded(w.active.ID) && names.Slot(w.active.Slot()) == key
}

func (w *Writer) checkVacant(slot string) error {
	key := names.Slot(slot)
	exists, err := w.Home.Vault.Exists(w.ctx(), key)
	if exists || w.isActiveRun(key) {
		return errSlotExists(slot)
	}
	return err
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
func (w *Writer) create(key storage.Key, parsed *record.Record) (storage.Write, error) {
	pieces, err := record.Build(parsed.Header, parsed.Thumbnail, parsed.Body, w.Schema.Limit)
	return storage.Write{Key: key, Base: storage.Absent, Data: pieces}, err
}

// renew gives a record from elsewhere the header of the newest save here,
// keeping its details, its save time and its data version.
func (w *Writer) renew(cargo *Cargo, parsed *record.Record, over *messages.Header, slot string) error {
	counter, err := w.counter(cargo.Order)
	parsed.Header = rules.Renewed(parsed.Header, over, slot, counter, w.Env.Clock.Now())
	return err
}

// Restore is the step that puts a version from history back into its slot.
func (w *Writer) Restore(cargo *Cargo, slot, version string) error {
	return explain("restoring", slot, w.restore(cargo, slot, version))
}

func (w *Writer) restore(cargo *Cargo, slot, version string) error {
	key, shelf := names.Slot(slot), &w.Home.Queue.Shelf
	data, err := shelf.Read(key, version)
	if err != nil {
		return err
	}
	parsed, err := w.Schema.Parse(data)
	if err != nil {
		return err
	}
	if err := w.checkRun(&cargo.First, parsed.Header.GetSlot(), false); err != nil {
		return err
	}
	found, err := w.occupant(key, false)
	if err != nil {
		return err
	}
	if w.isActiveRun(key) {
		return errs.New(errs.InUse, "it is the slot of the run in play")
	}
	if err := w.renew(cargo, parsed, found.Header, slot); err != nil {
		return err
	}
	write, err := w.create(key, parsed)
	if err != nil {
		return err
	}
	if err := shelf.Keep(key, rules.BeforeRestore); err != nil {
		return err
	}
	if err := w.Home.Queue.Write(history.Put(key, write.Data...)); err != nil {
		return err
	}
	w.cancelRetriesOf(slot)
	w.Env.Report.Send(event.Restored{Record: w.Home.Record(event.Slot, slot)})
	return nil
}
