package seats

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Transact runs change as one Update of all the handles, and saves them.
func (e *Env) Transact(handles []*Handle, change func(*live.Tx) error) *Op {
	if err := e.Admit(0); err != nil {
		return supervisors.Ended(err)
	}
	if len(handles) == 0 || slices.ContainsFunc(handles, func(h *Handle) bool { return h == nil || h.Env != e }) {
		return supervisors.Ended(errs.New(errs.InvalidInput, "Transact takes one or more players or worlds of this runtime"))
	}
	var accesses []live.Access
	seen := make(map[*Handle]bool, len(handles))
	for _, h := range handles {
		if !seen[h] {
			seen[h], accesses = true, append(accesses, h)
		}
	}
	var saves []*Op
	err := live.Transact(accesses, change, func(h *live.Holder) {
		if h.Queue != nil {
			saves = append(saves, h.Owner.(*Seat).SaveInTurn(event.Request))
		}
	})
	if err != nil {
		return supervisors.Ended(err)
	}
	op := e.Requests.Begin("save a transaction", "")
	op.Follow(saves...)
	return op
}
