// Package live runs Updates: transactions over the state of one or more holders.
package live

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/platform"
)

// Realm is what the holders of one runtime share.
type Realm struct {
	Clock  platform.Clock
	Report *report.Reporter
	// Published, unless nil, sees every state that a callback stores or is given.
	// Tests watch it for changes from outside an Update.
	Published func(holder event.Record, root *state.Root)

	closed   atomic.Bool
	watchdog watchdog
	// gathering is held by Updates that wait for players while holding a turn.
	// Worlds share it, having no player in common; the game has it alone.
	gathering sync.RWMutex
}

// ErrClosed is the answer of a runtime that has been closed.
var ErrClosed = errs.New(errs.Closed, "the runtime has been closed; open another")

// Close refuses all further Updates and Views, and reports whether it is the first to.
func (r *Realm) Close() bool {
	defer r.watchdog.stop()
	return !r.closed.Swap(true)
}

// Err returns ErrClosed once the realm is closed.
func (r *Realm) Err() error {
	if r.closed.Load() {
		return ErrClosed
	}
	return nil
}

// Keeper looks after a Holder.
type Keeper interface {
	// Refusal returns why the holder takes no change now, or nil.
	Refusal() error
	// Absence returns why the holder has no state.
	Absence() error
	// Changed follows each change, before the holder's turn is given up.
	Changed(at time.Time)
}

// Holder is state that Updates change, one at a time.
type Holder struct {
	commit.Entry
	Realm  *Realm
	Keeper Keeper

	turn sync.Mutex

	mu      sync.Mutex
	after   []func()
	began   time.Time // of the running Update
	watched bool
}

// Expose announces a state of the holder that the game can reach into.
func (h *Holder) Expose(root *state.Root) {
	if h.Realm.Published != nil {
		h.Realm.Published(h.Record(), root)
	}
}

// Enter waits for the holder's turn.
func (h *Holder) Enter() { h.turn.Lock() }

// TryEnter takes the holder's turn if it is free.
func (h *Holder) TryEnter() bool { return h.turn.TryLock() }

// Exit gives up the turn, after the calls that waited for it.
func (h *Holder) Exit() {
	for {
		h.mu.Lock()
		calls := h.after
		h.after, h.began = nil, time.Time{}
		if len(calls) == 0 {
			h.turn.Unlock()
			h.mu.Unlock()
			return
		}
		h.mu.Unlock()
		for _, call := range calls {
			call()
		}
	}
}

// After runs call with the holder's turn: now, or as the running Update ends
// and before the next begins. It never waits, and call must not.
func (h *Holder) After(call func()) {
	h.mu.Lock()
	free := h.turn.TryLock()
	if !free {
		h.after = append(h.after, call)
	}
	h.mu.Unlock()
	if free {
		defer h.Exit()
		call()
	}
}

// Access leads to a holder, or says why not. A player's changes over time.
type Access interface {
	Resolve() (*Holder, error)
}

// Resolve makes a Holder an Access to itself, for the runtime's own Updates.
func (h *Holder) Resolve() (*Holder, error) { return h, nil }
