package slots

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// counter returns the counter for a request, which is above all stored ones.
// The base is found once, so a save that is tried again keeps its rank.
func (w *Writer) counter(order uint64) (_ uint64, err error) {
	if !w.scanned {
		if w.base, err = w.findBase(); err != nil {
			return 0, err
		}
		w.scanned = true
	}
	return w.base + order, nil
}

func (w *Writer) findBase() (highest uint64, err error) {
	all, err := w.List(w.ctx())
	if err != nil || len(all) == 0 {
		return 0, err
	}
	highest = all[0].Header.GetSlot().GetCounter()
	if slices.ContainsFunc(all, func(l Listed) bool { return errors.Is(l.Err, errs.StorageFailed) }) {
		return w.leap(highest), nil // one slot that cannot be read now must not stop all saving
	}
	return highest, nil
}

// leap returns a base above the slots that cannot be read. The settings keep it
// before any slot uses it, since that slot may be the unreadable one next time.
// Where they fail too, the clock alone must do: saving matters more than order.
func (w *Writer) leap(highest uint64) uint64 {
	now := w.Env.Clock.Now()
	settings, _ := reload(w.Home.Options)
	if settings == nil {
		return rules.CounterLeap(highest, now)
	}
	base := rules.CounterLeap(max(highest, settings.Header().GetCounterLeap()), now)
	_ = settings.Amend(func(header *messages.Header) { header.CounterLeap = base }).Result() // reported, and tried again
	return base
}
