package slots

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// failed is a save that will be tried again.
type failed struct {
	cargo *Cargo
	err   error
}

// mostRetries bounds the snapshots that failed saves keep; the oldest gives way.
const mostRetries = 64

// WillRetry reports whether a save that failed with err is tried again.
func WillRetry(err error) bool {
	return errors.Is(err, errs.StorageFailed) || errors.Is(err, errs.LowStorage) || errors.Is(err, errs.InUse)
}

func (w *Writer) noteResult(cargo *Cargo, err error) {
	at := cargo.Save.aim()
	w.mu.Lock()
	defer w.mu.Unlock()
	// A whole save makes stale the earlier ones to its slot, of parts too.
	maps.DeleteFunc(w.retries, func(other aim, earlier failed) bool {
		covered := other == at || at.parts == "" && other.target == at.target && other.slot == at.slot
		return covered && earlier.cargo.Order <= cargo.Order && (err == nil || WillRetry(err) || earlier.cargo == cargo)
	})
	if !WillRetry(err) || w.Home.Vault.Err() != nil {
		w.failures = 0
		return
	}
	if w.retries[at] = (failed{cargo, err}); len(w.retries) > mostRetries {
		delete(w.retries, w.retriesInOrder()[0])
	}
	if w.failures++; w.timer == nil {
		w.timer = w.Env.Clock.AfterFunc(rules.Retries.After(w.failures), func() {
			w.mu.Lock()
			w.timer = nil
			w.mu.Unlock()
			if w.Env.Err() == nil {
				w.RetryNow()
			}
		})
	}
}

// retriesInOrder needs w.mu.
func (w *Writer) retriesInOrder() []aim {
	return slices.SortedFunc(maps.Keys(w.retries), func(a, b aim) int {
		return cmp.Compare(w.retries[a].cargo.Order, w.retries[b].cargo.Order)
	})
}

// Unsaved returns the errors of the saves that wait for another try.
func (w *Writer) Unsaved() (failures []error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, at := range w.retriesInOrder() {
		failures = append(failures, w.retries[at].err)
	}
	return failures
}

// RetryNow puts the failed saves in line again.
func (w *Writer) RetryNow() *Op {
	if len(w.Unsaved()) == 0 {
		return supervisors.Ended(nil)
	}
	op := w.Env.Requests.Begin("save the game again", "")
	w.Post(&messages.RetrySlots{}, op, &Cargo{})
	return op
}

// Retry is the step that tries the failed saves again. It looks for them only
// now, so none runs that an earlier request has made stale.
func (w *Writer) Retry() (err error) {
	w.mu.Lock()
	aims := w.retriesInOrder()
	w.mu.Unlock()
	for _, at := range aims {
		err = cmp.Or(w.retry(at), err)
	}
	return err
}

func (w *Writer) retry(at aim) error {
	w.mu.Lock()
	cargo := w.retries[at].cargo
	w.mu.Unlock()
	if cargo == nil {
		return nil
	}
	w.Env.Report.Send(event.SlotSaveStarted{Cause: event.Retry})
	err := w.attempt(cargo)
	w.noteResult(cargo, err)
	w.Env.Report.Send(event.SlotSaveEnded{Slot: cargo.went, Cause: event.Retry, Err: err})
	return err
}

func (w *Writer) cancelRetries() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if clear(w.retries); w.timer != nil {
		w.timer.Stop()
	}
	w.timer, w.failures = nil, 0
}

// cancelRetriesOf cancels the failed saves that were bound for a slot.
func (w *Writer) cancelRetriesOf(slot string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.retries, func(_ aim, f failed) bool {
		return f.cargo.went != "" && names.Slot(f.cargo.went) == names.Slot(slot)
	})
}
