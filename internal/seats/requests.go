package seats

import (
	"cmp"
	"context"
	"errors"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Save saves the record. While it loads there is nothing to write, and the
// result is the load's.
func (h *Handle) Save() *Op {
	s, err := h.usable()
	switch {
	case err == nil:
		return s.Save(event.Request)
	case errors.Is(err, errLoading):
		return h.afterLoad()
	}
	return supervisors.Ended(err)
}

// afterLoad saves once the load has ended: a failed switch leaves the old
// profile, changes and all.
func (h *Handle) afterLoad() *Op {
	if err := h.Env.Admit(0); err != nil {
		return supervisors.Ended(err)
	}
	op := h.Env.Requests.Begin("save", h.Name())
	h.Loaded().Then(func(err error) {
		if s, ready := h.Seat(); err == nil && ready && s.Unsaved() {
			s.Save(event.Request).Then(op.Finish)
		} else {
			op.Finish(err)
		}
	})
	return op
}

// seated returns the seat of a handle that can take a request, usable or not.
func (h *Handle) seated() (*Seat, error) {
	s, _ := h.Seat()
	if s == nil {
		_, err := h.usable()
		return nil, cmp.Or(err, errLoading)
	}
	return s, h.Env.Admit(s.actor.Backlog())
}

// Reload reads the record again, unless it is usable.
func (h *Handle) Reload() *Op {
	if _, err := h.usable(); err == nil {
		return supervisors.Ended(nil)
	}
	return h.Replace("load", loadRecord)
}

// Replace sends a request that replaces the state, and is busy meanwhile.
func (h *Handle) Replace(verb string, request Request) *Op {
	s, err := h.seated()
	if err != nil {
		return supervisors.Ended(err)
	}
	op, step := h.BeginLoad(verb, s.Name)
	s.post(request, step, h)
	return op
}

// Send sends the seat a request on behalf of its handle, and ends op with the result.
func (s *Seat) Send(request Request, from *Handle, op *Op) { s.post(request, op, from) }

// Pin pins a version in the record's history, or unpins it.
func (h *Handle) Pin(version string, pinned bool) *Op {
	s, err := h.seated()
	if err != nil {
		return supervisors.Ended(err)
	}
	return s.begin("pin a version of", &messages.PinVersion{Version: version, Pinned: pinned})
}

// History lists the record's earlier versions, also where it is unusable.
func (h *Handle) History(ctx context.Context) ([]history.Version, error) {
	s, err := h.seated()
	if err != nil || s.Queue == nil {
		return nil, err
	}
	if err := s.home.Env.AwaitEarlier(ctx, s.Name); err != nil {
		return nil, err
	}
	return s.Queue.Shelf.List(ctx, s.Key)
}

// AwaitEarlier waits for the open operations on a subject, so that a read sees
// them. Those that wait for Poll are not waited for: the caller may be the
// goroutine that polls.
func (e *Env) AwaitEarlier(ctx context.Context, subject string) error {
	for _, op := range e.Requests.Open() {
		if op.Subject() != subject {
			continue
		}
		select {
		case <-op.Done():
		case <-e.Hooks.Waiting():
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// IsIn reports whether the player has entered the world that host is.
func (h *Handle) IsIn(host *live.Holder) bool {
	if world := h.world.Load(); world != nil {
		s, _ := world.Seat()
		return s != nil && &s.Holder == host
	}
	return false
}

// Enter moves the player to a world, or with nil out of any, and commits the
// group that it is in.
func (h *Handle) Enter(world *Handle) *Op {
	err := cmp.Or(h.Env.Admit(0), h.Err())
	if err == nil && world != nil {
		if err = world.Err(); world.Env != h.Env {
			err = errs.New(errs.InvalidInput, "the world belongs to another runtime")
		}
	}
	s, _ := h.Seat()
	if err != nil || s == nil {
		if err == nil {
			h.world.Store(world)
		}
		return supervisors.Ended(err)
	}
	// Between Updates, so that two worlds never both have the player.
	op := h.Env.Requests.Begin("move", s.Name)
	s.After(func() {
		if h.world.Store(world); s.Grouped() {
			s.SaveInTurn(event.Leave).Then(op.Finish)
		} else {
			op.Finish(nil)
		}
	})
	return op
}
