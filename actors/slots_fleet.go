package actors

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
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
	return w.memory.savedAs[key.Name] > 0 || there.GetSavedAt() >= w.began.UnixNano()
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

// saveID tells one save of the game from the others. A slot's counter only rises.
type saveID struct{ playthrough, counter uint64 }

func idOf(header *messages.Header) saveID {
	return saveID{header.GetSlot().GetPlaythrough(), header.GetSlot().GetCounter()}
}

// lookFor reports whether a save is missing from all the records that held it,
// and whether that is because one of them has gone back to before it.
func (s *slots) lookFor(id saveID, records []string) (missing, wentBack bool, err error) {
	for _, name := range records {
		head, err := s.vault.Head(s.ctx(), storage.Key{Space: storage.Local, Name: name}, false)
		switch found := idOf(head.Header); {
		case vault.Unreadable(err):
		case err != nil && !errors.Is(err, errs.NotFound):
			return false, false, err
		case err == nil && found == id:
			return false, false, nil
		case found.counter < id.counter:
			wentBack = true
		}
	}
	return len(records) > 0, wentBack, nil
}

// stillHolds reports whether the storage has not lost a save unnoticed: a shared one may
// have gone back, and files may have been removed. Another machine's later save is no loss.
func (s *slots) stillHolds(id saveID, records []string) bool {
	if s.vault.IsShared() {
		missing, _, err := s.lookFor(id, records)
		return !missing && err == nil
	}
	return len(records) == 0 || slices.ContainsFunc(records, func(name string) bool {
		return !s.vault.HasVanished(storage.Key{Space: storage.Local, Name: name})
	})
}

func (w *slotWriter) startCheck(c *actorContext, r slotRequest) {
	id, heldIn := w.durableSave, w.heldIn
	w.run(c, r, func(work *SlotWork, _ *beside) (err error) {
		work.result.GameMissing, work.result.WentBack, err = work.lookFor(id, heldIn)
		return err
	})
}

// checkEnded makes the last save again if a failover has taken it. One that was
// committed with players is not, since they go back and it would be half a commit.
// The game is unsaved then, as it is after a restore, until its next save.
func (w *slotWriter) checkEnded(c *actorContext, r slotRequest, m *messages.SlotsChanged, err error) {
	made := w.made
	again := slices.Contains(w.heldIn, made.record) && len(made.GetSave().GetPlayers()) == 0 && !r.GetCheck().GetRestored()
	if m.GetGameMissing() || err != nil {
		w.heldIn = nil
	}
	switch {
	case m.GetWentBack() && again:
		retry := retryOf(made)
		retry.callers[0].op = r.callers[0].op
		w.line = slices.Insert(w.line, 0, retry)
		return
	case m.GetWentBack():
		about := w.about(event.Slot, w.durableSlot)
		c.Do(func() {
			w.Report.Warn("the store has lost the game's last save, so the game counts as unsaved", about, event.Reverted{Record: about})
		})
	}
	w.end(c, r, "", nil) // a failure shows at the next save, which is no longer skipped
}

// refreshLedger takes in what other servers have recorded of runs.
func (w *SlotWork) refreshLedger() {
	if ledger := readyRecord(&w.ledger); ledger != nil && w.vault.IsShared() {
		ledger.Doubt(commit.MaybeLost)
		_ = ledger.commitNow(event.Retry) // reported and retried by the ledger
	}
}
