package seats

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Handle is the game's hold on a record. A local player's goes from seat to
// seat, as they switch profiles or somebody else signs in.
type Handle struct {
	Env   *Env
	Hooks Hooks
	// Ended, unless nil, is called once when the handle ends.
	Ended func()

	bound atomic.Pointer[Seat] // the seat, while it is usable
	shown atomic.Pointer[Seat] // the seat whose state the game's objects were last given
	world atomic.Pointer[Handle]

	mu      sync.Mutex
	seat    *Seat
	name    string
	ready   bool // the seat's state has been handed over
	isNew   bool
	refusal error // why it is not
	loads   int   // under way
	epoch   int   // loads from an earlier one no longer count
	loaded  *Op
	ended   error
	done    chan struct{}
}

// NewHandle returns a handle that has no seat yet.
func NewHandle(env *Env) *Handle { return &Handle{Env: env} }

var errLoading = errs.New(errs.Busy, "it is still loading; wait for Loaded")

var succeeded = supervisors.Ended(nil)

// Resolve implements live.Access.
func (h *Handle) Resolve() (*live.Holder, error) {
	if err := h.Env.Unreachable(); err != nil {
		return nil, err
	}
	s, err := h.granted()
	if err != nil {
		return nil, err
	}
	return &s.Holder, nil
}

func (h *Handle) usable() (*Seat, error) {
	if err := h.Env.Err(); err != nil {
		return nil, err
	}
	return h.granted()
}

func (h *Handle) granted() (*Seat, error) {
	if s := h.bound.Load(); s != nil {
		return s, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.ended != nil:
		return nil, h.ended
	case h.loads > 0:
		return nil, errLoading
	case h.ready:
		return h.seat, nil
	}
	return nil, cmp.Or(h.refusal, errLoading)
}

// rebind needs h.mu.
func (h *Handle) rebind() {
	if h.ready && h.loads == 0 && h.ended == nil {
		h.bound.Store(h.seat)
	} else {
		h.bound.Store(nil)
	}
}

// Seat returns the handle's seat, or nil, and whether its state is ready.
func (h *Handle) Seat() (s *Seat, ready bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seat, h.ready
}

func (h *Handle) has(s *Seat) bool {
	seat, _ := h.Seat()
	return seat == s
}

// BeginLoad makes the handle busy until step ends, which then ends op.
func (h *Handle) BeginLoad(verb, subject string) (op, step *Op) {
	op, loaded := h.Env.Requests.Begin(verb, subject), supervisors.Named(verb, subject)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.loads++
	h.loaded = loaded
	h.rebind()
	epoch := h.epoch
	return op, op.Step(func(err error) error {
		loaded.Finish(h.endLoad(epoch, err))
		return err
	})
}

// endLoad returns nil if the handle has usable state, even after a failure.
func (h *Handle) endLoad(epoch int, err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if epoch != h.epoch {
		return cmp.Or(err, h.refusal)
	}
	h.loads--
	h.rebind()
	if h.ready {
		if h.loads == 0 {
			h.loaded = succeeded // lest every player keep an Op and its channel
		}
		return nil
	}
	h.refusal = cmp.Or(err, h.refusal)
	return cmp.Or(err, h.ended, h.refusal)
}

// attach gives the handle a seat, whose state is not ready yet.
func (h *Handle) attach(s *Seat) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended == nil {
		h.seat, h.name, h.ready, h.isNew, h.refusal = s, s.Name, false, false, nil
		h.rebind()
	}
	return h.ended
}

func (h *Handle) grant(s *Seat, ready, isNew bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seat == s {
		h.ready, h.isNew = ready, isNew
		h.rebind()
	}
}

func (h *Handle) refuse(s *Seat, reason error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seat == s {
		h.ready, h.refusal = false, reason
		h.rebind()
	}
}

// evict follows the end of the seat's home. A local player outlives it.
func (h *Handle) evict(s *Seat, reason error) {
	switch {
	case !h.has(s):
	case errors.Is(reason, errs.SignedOut) && s.kind.Kind == event.Profile:
		h.Clear(reason)
	default:
		h.End(reason)
	}
}

// Clear leaves nothing of the handle's profile or loads to be seen, and has it
// give reason until its next load. It does not release the seat.
func (h *Handle) Clear(reason error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended != nil {
		return
	}
	h.seat, h.name, h.ready, h.isNew, h.refusal = nil, "", false, false, reason
	h.loads, h.loaded = 0, supervisors.Ended(reason)
	h.epoch++
	h.rebind()
}

// End ends the handle for good, and reports whether it had not ended yet. It
// does not release the seat.
func (h *Handle) End(reason error) bool {
	_, first := h.end(reason)
	return first
}

func (h *Handle) end(reason error) (s *Seat, first bool) {
	if s, first = h.endQuietly(reason); first {
		h.tellEnded()
	}
	return s, first
}

func (h *Handle) tellEnded() {
	if h.Ended != nil {
		h.Ended()
	}
}

// endQuietly leaves tellEnded to its caller, who may hold home.mu.
func (h *Handle) endQuietly(reason error) (s *Seat, first bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if first = h.ended == nil; first {
		s = h.seat
		h.seat, h.ready, h.ended = nil, false, reason
		h.rebind()
		if h.loaded == nil {
			h.loaded = supervisors.Ended(reason)
		}
		if h.done != nil {
			close(h.done)
		}
	}
	return s, first
}

// Leave ends the handle and releases its seat. It does no harm to one that has ended.
func (h *Handle) Leave(discard bool) *Op {
	if err := h.Env.Err(); err != nil {
		return supervisors.Ended(err)
	}
	return h.giveUp(errLeft, discard)
}

func (h *Handle) giveUp(reason error, discard bool) *Op {
	// Begun first, so that a Close which misses the handle waits for this.
	op := h.Env.Requests.Begin("release", h.Name())
	s, _ := h.end(reason)
	h.release(s, discard, op)
	return op
}

// StandUp releases the handle's seat, if it has one, ahead of a switch.
func (h *Handle) StandUp(discard bool) *Op {
	op := h.Env.Requests.Begin("release", h.Name())
	h.mu.Lock()
	s := h.seat
	h.seat, h.name, h.ready = nil, "", false
	h.rebind()
	h.mu.Unlock()
	h.release(s, discard, op)
	return op
}

func (h *Handle) release(s *Seat, discard bool, op *Op) {
	if s == nil || s.vacate(h) == nil {
		op.Finish(nil)
		return
	}
	s.giveUpJoining()
	s.post(&messages.ReleaseRecord{Discard: discard}, h.unhook(s, discard, op), nil)
}

// unhook puts the last before-save hook in line now, ahead of any after-load
// hook that fills the same objects from another record. It returns the step
// that ends op.
func (h *Handle) unhook(s *Seat, discard bool, op *Op) *Op {
	if s.hooked.Load() != h {
		return op
	}
	captured, saveWaits := &Op{}, s.NextSave.Load() != nil
	h.Env.Hooks.Add(captured, func() {
		if s.hooked.Load() == h && (!discard || saveWaits) {
			captured.Run(func() error { return s.CaptureNow(event.Leave) })
		}
		if !h.has(s) {
			s.hooked.CompareAndSwap(h, nil)
		}
	})
	return op.Step(func(err error) error {
		if discard || captured.IsOpen() {
			return err
		}
		return cmp.Or(captured.Err(), err)
	})
}

// Loaded returns the latest load.
func (h *Handle) Loaded() *Op {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.loaded
}

// Name returns the key of the handle's profile, or its world's name.
func (h *Handle) Name() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.name
}

// IsNew reports whether the latest load found no progress.
func (h *Handle) IsNew() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.isNew
}

// Done returns a channel that is closed when the handle ends.
func (h *Handle) Done() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.done == nil {
		if h.done = make(chan struct{}); h.ended != nil {
			close(h.done)
		}
	}
	return h.done
}

// Err returns why the handle ended, or nil.
func (h *Handle) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.ended
}
