package actors

import (
	"errors"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// No server owns a slot. The last save counts, and one that another server has
// made meanwhile is kept in history as a fork.

// baseOf returns the version that a save to a slot replaces, where servers share the store.
func (w *SlotWork) baseOf(key storage.Key) (storage.Version, error) {
	if !w.vault.IsShared() {
		return storage.AnyVersion, nil
	}
	version, err := w.vault.Version(w.ctx(), key)
	if errors.Is(err, errs.Damaged) {
		return storage.AnyVersion, nil
	}
	return version, err
}

// isRival reports whether another server has written a slot since this runtime
// saved or loaded it, or else since it was opened.
func (w *SlotWork) isRival(key storage.Key, there *messages.Header, play *messages.Playthrough) bool {
	if w.stint == 0 || there == nil || there.GetStint() == w.stint {
		return false
	}
	if loaded := play.GetOrigin(); loaded.GetName() == there.GetName() {
		return loaded.GetStint() != there.GetStint() || loaded.GetRevision() != there.GetRevision()
	}
	return w.result.GetMemory().GetSaved()[key.Name] > 0 || there.GetSavedAt() >= w.began.UnixNano()
}

// commitSlot runs a job with the write of a slot. If another server's save gets
// in first, it keeps that one too. forked says that one has been kept already.
func (w *SlotWork) commitSlot(job *commit.Job, write storage.Write, forked bool) (err error) {
	for {
		attempt := *job
		attempt.Writes = []storage.Write{write}
		err = w.queue.Do(&attempt)
		if write.Base == storage.AnyVersion || !errors.Is(err, errs.Conflict) {
			break
		}
		if write.Base, err = w.baseOf(write.Key); err != nil {
			return err
		}
		if err := w.queue.Shelf.Keep(write.Key, rules.LostFork); err != nil {
			return err
		}
		forked = true
	}
	if forked && err == nil {
		w.reportFork(w.about(event.Slot, w.result.GetSlot()))
	}
	return err
}
