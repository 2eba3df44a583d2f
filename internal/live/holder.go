// Package live is the game's side of the state in memory: Updates, the handles
// that they go through, and the hooks. No actor takes part in an Update.
//
// Locks are taken in this order, and none but the first three is held while the
// game's code runs or an actor is sent a message:
//
//  1. The turn of the game, or of a world.
//  2. Shared.gathering, if that Update brings players in.
//  3. The turns of those players. A Transact takes its turns in any order, but
//     never waits for one while it has another.
//  4. The watchdog's, and then Holder.mu; or that of a Handle, an Index or the PollQueue.
//  5. The commit queue's.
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

// Shared is what the holders of one runtime have in common.
type Shared struct {
	Clock  platform.Clock
	Report *report.Reporter
	Polls  *PollQueue
	// Published, unless nil, sees every state that a callback stores or is given.
	// Tests watch it for changes from outside an Update.
	Published func(holder event.Record, root *state.Root)

	began    time.Time
	closed   atomic.Bool
	moment   atomic.Uint32
	watchdog watchdog
	// gathering is held by Updates that wait for players while holding a turn.
	// Worlds share it, having no player in common; the game has it alone.
	gathering sync.RWMutex
}

// Moment returns the moment that lifecycle saves are now made for.
func (r *Shared) Moment() platform.Moment { return platform.Moment(r.moment.Load()) }

// SetMoment is called by the lifecycle watcher alone.
func (r *Shared) SetMoment(moment platform.Moment) { r.moment.Store(uint32(moment)) }

// ErrClosed is the answer of a runtime that has been closed.
var ErrClosed = errs.New(errs.Closed, "the runtime has been closed; open another")

// Close refuses all further Updates and Views, and reports whether it is the first to.
func (r *Shared) Close() bool {
	defer r.watchdog.stop()
	return !r.closed.Swap(true)
}

// Err returns ErrClosed once the runtime is closed.
func (r *Shared) Err() error {
	if r.closed.Load() {
		return ErrClosed
	}
	return nil
}

// Unreachable is Err, except while the hooks of Close run: they may read
// whatever they read at any other save.
func (r *Shared) Unreachable() error {
	if err := r.Err(); err != nil && !r.Polls.Polling() {
		return err
	}
	return nil
}

// Keeper is the side of an actor that its Holder sees.
type Keeper interface {
	// Refusal returns why the holder takes no change now, or nil.
	Refusal() error
	// Absence returns why the holder has no state.
	Absence() error
	// Changed follows each change, before the holder's turn is given up.
	Changed(at Uptime)
}

// Holder is state that Updates change, one at a time. Whoever may change it has its turn.
type Holder struct {
	commit.Entry
	Shared *Shared
	Keeper Keeper

	turn    sync.Mutex
	objects objects

	mu       sync.Mutex
	after    []func()
	borrower func()
	began    Uptime // of the running Update
	watched  bool

	position int32 // in the Index, under its lock
}

// Expose announces a state of the holder that the game can reach into.
func (h *Holder) Expose(root *state.Root) {
	if h.Shared.Published != nil {
		h.Shared.Published(h.Record(), root)
	}
}

// Enter waits for the holder's turn.
func (h *Holder) Enter() { h.turn.Lock() }

// TryEnter takes the holder's turn if it is free.
func (h *Holder) TryEnter() bool { return h.turn.TryLock() }

// Exit gives up the turn, after the calls that waited for it, or passes it to a borrower.
func (h *Holder) Exit() {
	for {
		h.mu.Lock()
		calls, borrower := h.after, h.borrower
		h.after, h.began = nil, 0
		if len(calls) == 0 {
			if h.borrower = nil; borrower == nil {
				h.turn.Unlock()
			}
			h.mu.Unlock()
			if borrower != nil {
				borrower()
			}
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

// Borrow is After for an actor, which keeps the turn until it calls Exit. A
// holder has one borrower at a time.
func (h *Holder) Borrow(borrower func()) {
	h.mu.Lock()
	free := h.turn.TryLock()
	if !free {
		h.borrower = borrower
	}
	h.mu.Unlock()
	if free {
		borrower()
	}
}

// Access leads to a holder, or says why not. A player's changes over time.
type Access interface {
	Resolve() (*Holder, error)
}

// Resolve makes a Holder an Access to itself, for the runtime's own Updates.
func (h *Holder) Resolve() (*Holder, error) { return h, nil }
