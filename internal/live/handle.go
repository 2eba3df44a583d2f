package live

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Op is an operation.
type Op = supervisors.Op

// Handle is a Player, a World or the Settings: the gate through which the game
// reaches a holder. Actors decide where it leads, and publish that here. A local
// player's goes from holder to holder, as they switch or somebody else signs in.
type Handle struct {
	Shared *Shared
	Hooks  Hooks
	// World is the one that a player has entered, or nil.
	World atomic.Pointer[Handle]

	usable atomic.Pointer[Holder] // spares an Update the lock
	lent   atomic.Pointer[Holder] // while a Reservation is honoured
	// hooking is the holder whose hook is running. After a switch it may be the one that was left.
	hooking atomic.Pointer[Holder]

	mu      sync.Mutex
	holder  *Holder
	name    string
	ready   bool // the holder's state has been shown to the game
	isNew   bool
	epoch   uint32 // rises when the person behind the handle changes
	loads   int32  // under way
	refusal error  // why it is not ready
	loaded  *Op
	ended   error // from now on the handle takes no calls
	done    *Op   // ends after the last hook; made when first needed
	left    *departure
}

// departure is a handle's leaving of a holder, ahead of a switch.
type departure struct{ hooked, released *Op }

// ErrLoading is the answer of a handle whose load is under way.
var ErrLoading = errs.New(errs.Busy, "it is still loading; wait for Loaded")

var succeeded = supervisors.Ended(nil)

// Resolve implements Access.
func (h *Handle) Resolve() (*Holder, error) {
	if err := h.Shared.Unreachable(); err != nil {
		return nil, err
	}
	if holder := cmp.Or(h.lent.Load(), h.usable.Load()); holder != nil {
		return holder, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.ended != nil:
		return nil, h.ended
	case h.loads > 0:
		return nil, ErrLoading
	case h.ready:
		return h.holder, nil
	}
	return nil, cmp.Or(h.refusal, ErrLoading)
}

// unlock ends a change to the handle.
func (h *Handle) unlock() {
	if h.ready && h.loads == 0 {
		h.usable.Store(h.holder)
	} else {
		h.usable.Store(nil)
	}
	h.mu.Unlock()
}

// Holder returns the handle's holder, or nil, and whether its state is ready.
func (h *Handle) Holder() (holder *Holder, ready bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.holder, h.ready
}

// Has reports whether the handle leads to a holder.
func (h *Handle) Has(holder *Holder) bool {
	own, _ := h.Holder()
	return own == holder
}

// Loading makes the handle busy until step has ended, and then ends op.
func (h *Handle) Loading(step, op *Op) {
	loaded := op.Twin()
	h.mu.Lock()
	epoch := h.epoch
	h.loads++
	h.loaded = loaded
	h.unlock()
	step.Then(func(err error) {
		loaded.Finish(h.endLoad(epoch, err))
		op.Finish(err)
	})
}

// endLoad returns the result of Loaded, which is nil if the handle has usable
// state, even after a failure: a switch that fails leaves the old profile.
func (h *Handle) endLoad(epoch uint32, err error) error {
	h.mu.Lock()
	defer h.unlock()
	if epoch != h.epoch {
		return cmp.Or(err, h.refusal)
	}
	h.loads--
	if h.ready {
		if h.loads == 0 {
			h.loaded = succeeded // so that an idle player keeps no Op and channel
		}
		return nil
	}
	h.refusal = cmp.Or(err, h.refusal)
	return cmp.Or(err, h.ended, h.refusal)
}

// Attach leads the handle to a holder, whose state is not ready yet. It does
// nothing if the handle has ended, or has been cleared since that epoch.
func (h *Handle) Attach(holder *Holder, epoch uint32) {
	h.mu.Lock()
	defer h.unlock()
	if h.ended == nil && h.epoch == epoch {
		h.holder, h.name, h.ready, h.isNew, h.refusal = holder, holder.Name, false, false, nil
	}
}

// Clear begins another epoch. It leaves nothing of the last person's profile or
// loads to be seen, and has the handle give reason until its next load.
func (h *Handle) Clear(epoch uint32, reason error) {
	h.mu.Lock()
	defer h.unlock()
	if h.ended == nil {
		h.holder, h.name, h.ready, h.isNew, h.refusal = nil, "", false, false, reason
		h.epoch, h.loads, h.loaded = epoch, 0, supervisors.Ended(reason)
	}
}

// Detach takes the handle off its holder, ahead of a switch, and returns that
// holder or nil. lastHook ends when the game's objects have been copied into it.
// The caller ends released once the holder has been saved.
func (h *Handle) Detach(discard bool, released *Op) (holder *Holder, lastHook *Op) {
	left := &departure{&Op{}, released}
	h.mu.Lock()
	holder = h.holder
	if h.holder, h.name, h.ready = nil, "", false; holder != nil {
		h.left = left
	}
	h.unlock()
	lastHook = h.lastHook(holder, discard)
	lastHook.Then(left.hooked.Finish)
	return holder, lastHook
}

// Releasing returns the save of the holder that the handle has last left, unless that has ended.
func (h *Handle) Releasing() *Op {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.left == nil || !h.left.released.IsOpen() {
		return nil
	}
	return h.left.released
}

// End is Detach for good. Calls are refused with reason at once, and the handle
// is Done after the last hook. Only the first End returns a holder.
func (h *Handle) End(reason error, discard bool) (holder *Holder, lastHook *Op) {
	h.mu.Lock()
	if h.ended != nil {
		h.mu.Unlock()
		return nil, succeeded
	}
	holder, h.ended = h.holder, reason
	h.holder, h.ready = nil, false
	if h.loaded == nil {
		h.loaded = supervisors.Ended(reason)
	}
	done, hookBefore := h.doneLocked(), succeeded
	if h.left != nil {
		hookBefore = h.left.hooked
	}
	h.unlock()
	lastHook = h.lastHook(holder, discard)
	hookBefore.Then(func(error) { lastHook.Then(func(error) { done.Finish(reason) }) })
	return holder, lastHook
}

// Ended returns why the handle takes no more calls, or nil.
func (h *Handle) Ended() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.ended
}

// Done returns an operation that ends, with the reason, when the game may drop
// the handle and its objects.
func (h *Handle) Done() *Op {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.doneLocked()
}

func (h *Handle) doneLocked() *Op {
	if h.done == nil {
		h.done = &Op{}
	}
	return h.done
}

// Err returns nil until the handle is Done, and then why.
func (h *Handle) Err() error {
	if reason := h.Ended(); reason != nil && !h.Done().IsOpen() {
		return reason
	}
	return nil
}

// Loaded returns the latest load.
func (h *Handle) Loaded() *Op {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.loaded
}

// Label returns the name that people know the handle's profile by, or "".
func (h *Handle) Label() string {
	if holder := h.hooking.Load(); holder != nil {
		return holder.Header().GetLabel()
	}
	if holder, ready := h.Holder(); ready {
		return holder.Header().GetLabel()
	}
	return ""
}

// Name returns the key of the handle's profile, or its world's name.
func (h *Handle) Name() string {
	if holder := h.hooking.Load(); holder != nil {
		return holder.Name
	}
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

// IsIn reports whether the player has entered the world that host is.
func (h *Handle) IsIn(host *Holder) bool {
	world := h.World.Load()
	return world != nil && world.Has(host)
}
