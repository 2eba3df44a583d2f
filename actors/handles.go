package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// These are the calls of a Player, a World or the Settings. They run on the
// caller's goroutine, and decide nothing: they send the record's actor a request.

// Open gives a handle an account or a world, and starts its load, unless fault is set.
func (s *System) Open(handle *live.Handle, at *messages.Address, fault error) {
	if err := cmp.Or(s.admit(), fault); err != nil {
		handle.End(err, true)
		return
	}
	request := s.machine.opening(handle, at)
	// The caller's goroutine is often a new one for each player. Growing its stack to
	// run the actors, and scanning that later, took a quarter of the time of a join.
	s.machine.callers.Call(func() { s.machine.parentOf(at).Call(request) })
	if handle.Has(nil) {
		handle.End(cmp.Or(handle.Ended(), request.Op.Err()), true) // its parent could not take the request
	}
}

func (s *System) usable(handle *live.Handle) (*liveRecord, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	holder, err := handle.Resolve()
	return recordOf(holder), err
}

// reachable returns the record of a handle that can take a request, usable or not.
func (s *System) reachable(handle *live.Handle) (*liveRecord, error) {
	holder, _ := handle.Holder()
	if holder == nil {
		_, err := s.usable(handle)
		return nil, cmp.Or(err, live.ErrLoading)
	}
	return recordOf(holder), s.admit()
}

// Save saves a handle's record. While that loads, it does so afterwards: a
// switch that fails leaves the old profile, changes and all.
func (s *System) Save(handle *live.Handle) *Op {
	r, err := s.usable(handle)
	if err == nil {
		return r.askToSave(event.Request)
	}
	if errors.Is(err, live.ErrLoading) {
		err = s.admit()
	}
	if err != nil {
		return supervisors.Ended(err)
	}
	op := s.requests.Begin("save", handle.Name())
	handle.Loaded().Then(func(err error) {
		if r := readyRecord(handle); err == nil && r != nil && r.Queue != nil && (r.Unsaved() || r.Hooked()) {
			r.askToSave(event.Request).Then(op.Finish)
		} else {
			op.Finish(err)
		}
	})
	return op
}

// IsUsable reports whether a handle has state that needs no Reload.
func (s *System) IsUsable(handle *live.Handle) bool {
	_, err := s.usable(handle)
	return err == nil
}

// Load sends a request that replaces a handle's state, which is busy meanwhile.
func (s *System) Load(handle *live.Handle, verb string, request proto.Message) *Op {
	r, err := s.reachable(handle)
	if err != nil {
		return supervisors.Ended(err)
	}
	return r.reload(handle, verb, request)
}

func (r *liveRecord) reload(handle *live.Handle, verb string, request proto.Message) *Op {
	op, step := r.store.requests.Begin(verb, r.Name), &Op{}
	handle.Loading(step, op)
	r.send(from(handle, request, step))
	return op
}

// Pin pins a version in a record's history, or unpins it.
func (s *System) Pin(handle *live.Handle, version string, pinned bool) *Op {
	r, err := s.reachable(handle)
	if err != nil {
		return supervisors.Ended(err)
	}
	op := s.requests.Begin("pin a version of", r.Name)
	r.send(from(handle, &messages.PinVersion{Version: version, Pinned: pinned}, op))
	return op
}

// History lists a record's earlier versions, also where it is unusable.
func (s *System) History(ctx context.Context, handle *live.Handle) ([]history.Version, error) {
	r, err := s.reachable(handle)
	if err != nil || r.Queue == nil {
		return nil, err
	}
	if err := s.awaitEarlier(ctx, r.Name); err != nil {
		return nil, err
	}
	return r.Queue.Shelf.List(ctx, r.Key)
}

// awaitEarlier waits for the open operations on a subject, so that a read sees
// them. It does not wait for a Poll: the caller may be the goroutine that polls.
func (h *host) awaitEarlier(ctx context.Context, subject string) error {
	for _, op := range h.requests.Open() {
		if op.Subject() != subject {
			continue
		}
		select {
		case <-op.Done():
		case <-h.Polls.Waiting():
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Leave ends a handle and releases its record. It does no harm to one that has ended.
func (s *System) Leave(handle *live.Handle, discard bool) *Op {
	if err := s.Err(); err != nil {
		return supervisors.Ended(err)
	}
	// Begun first, so that a Close which misses the handle waits for this.
	op := s.requests.Begin("release", handle.Name())
	discard = discard && !isAwaitedBySlot(handle)
	holder, lastHook := handle.End(errLeft, discard)
	released := op
	if earlier := handle.Releasing(); earlier != nil { // the player is between two profiles
		released = &Op{}
		op.Follow(earlier, released)
	}
	release(handle, recordOf(holder), lastHook, discard, released)
	return op
}

// isAwaitedBySlot reports whether a save of the game has yet to take a player's profile along.
// Its changes cannot be dropped then, or the slot would hold half of what the two have exchanged.
func isAwaitedBySlot(handle *live.Handle) bool {
	holder, _ := handle.Holder()
	if holder == nil {
		return false
	}
	save := recordOf(holder).slotSave.Load()
	return save != nil && save.IsOpen()
}

// release tells a record, which may be nil, that its handle has gone. op fails
// too if the last hook does.
func release(handle *live.Handle, r *liveRecord, lastHook *Op, discard bool, op *Op) {
	if r == nil {
		op.Finish(nil)
		return
	}
	op = op.Step(func(err error) error {
		if errors.Is(err, errLeft) {
			err = nil // a later join and leave came first, and the actor has saved and retired
		}
		if discard || lastHook.IsOpen() {
			return err
		}
		return cmp.Or(lastHook.Err(), err)
	})
	r.send(from(handle, &messages.ReleaseRecord{Discard: discard}, op))
}

// Enter moves a player to a world, or with nil out of any, and commits the group
// that the player is in.
func (s *System) Enter(player, world *live.Handle) *Op {
	err := cmp.Or(s.admit(), player.Ended())
	if err == nil && world != nil {
		if err = world.Ended(); world.Shared != player.Shared {
			err = errs.New(errs.InvalidInput, "the world belongs to another runtime")
		}
	}
	holder, _ := player.Holder()
	if err != nil || holder == nil {
		if err == nil {
			player.World.Store(world)
		}
		return supervisors.Ended(err)
	}
	// Between Updates, so that two worlds never both have the player.
	op := s.requests.Begin("move", holder.Name)
	holder.After(func() {
		if player.World.Store(world); holder.Grouped() {
			recordOf(holder).saveInTurn(event.Leave).Then(op.Finish)
		} else {
			op.Finish(nil)
		}
	})
	return op
}

// Transact runs change as one Update of all the handles, and saves them. With
// hooks set, it runs at the next Poll, between the hooks of those that have any.
func (s *System) Transact(handles []*live.Handle, hooks bool, change func(*live.Tx) error) *Op {
	if err := s.admit(); err != nil {
		return supervisors.Ended(err)
	}
	if len(handles) == 0 || slices.ContainsFunc(handles, func(h *live.Handle) bool { return h == nil || h.Shared != &s.Shared }) {
		return supervisors.Ended(errs.New(errs.InvalidInput, "Transact takes one or more players or worlds of this runtime"))
	}
	var accesses []live.Access
	var hooked bool
	seen := make(map[*live.Handle]bool, len(handles))
	for _, h := range handles {
		if !seen[h] {
			seen[h], accesses = true, append(accesses, h)
			hooked = hooked || hooks && (h.Hooks.BeforeSave != nil || h.Hooks.AfterLoad != nil)
		}
	}
	var saves []*Op
	transact := func() error {
		return live.Transact(accesses, change, func(h *live.Holder) {
			switch r := recordOf(h); {
			case r.Queue == nil:
			case hooked: // its hook has just run, and Poll would run it again
				saves = append(saves, s.requests.Begin("save", r.Name))
				r.Queue.Save(&r.Entry, new(r.Mark()), event.Request, saves[len(saves)-1])
			default:
				saves = append(saves, r.saveInTurn(event.Request))
			}
		})
	}
	if !hooked {
		if err := transact(); err != nil {
			return supervisors.Ended(err)
		}
		op := s.requests.Begin("save a transaction", "")
		op.Step(markNotDurable).Follow(saves...)
		return op
	}
	op, ran := s.requests.Begin("run a transaction", ""), &Op{}
	ran.Then(func(err error) {
		if err != nil {
			op.Finish(err)
		} else {
			op.Step(markNotDurable).Follow(saves...)
		}
	})
	var reservations []live.Reservation
	for h := range seen {
		if holder, err := h.Resolve(); err == nil { // one that is loading may be ready by then
			reservations = append(reservations, h.Reserve(holder, ran))
		}
	}
	s.Polls.Add(ran, func() error {
		for h := range seen {
			reservations = withReady(reservations, h)
		}
		return errs.Guard(errs.InvalidInput, "the transaction", func() error { return live.Honour(reservations, transact) })
	})
	return op
}

// withReady adds a handle that has no reservation, if it has become usable since.
func withReady(reservations []live.Reservation, handle *live.Handle) []live.Reservation {
	holder, err := handle.Resolve()
	if err != nil || slices.ContainsFunc(reservations, func(r live.Reservation) bool { return r.Handle == handle }) {
		return reservations
	}
	return append(reservations, live.Reservation{Handle: handle, Holder: holder})
}

// markNotDurable marks the failure to save a change that stands. After a
// takeover or a sign-out it does not stand: its changes are gone.
func markNotDurable(err error) error {
	if err == nil || errors.Is(err, errs.TakenOver) || errors.Is(err, errs.SignedOut) || errors.Is(err, errs.Closed) {
		return err
	}
	return fmt.Errorf("the change stands, and is %w; do not run it again: it is saved later, unless this server first stops or loses the record "+
		"(what must outlast that goes in a letter with an idempotency key): %w", errs.NotDurable, err)
}
