package live

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Hooks copy a game's own objects into state and out of it. Either may be nil.
// To capture is to run the first, and to show is to run the second.
type Hooks struct {
	BeforeSave func(*Scope, event.Cause) error
	AfterLoad  func(*Scope) error
}

// objects is what a holder knows of the game's own objects.
type objects struct {
	// of is the handle whose objects hold the state. It is nil until they have
	// been shown it, so that nobody else's objects are ever captured into it.
	of atomic.Pointer[Handle]
	// seen is the state as of the last hook. What differs from it came by Update.
	seen     atomic.Pointer[state.Root]
	failure  atomic.Pointer[error] // of the last capture or refresh
	reserved atomic.Pointer[Op]
	wanted   atomic.Bool // a save has been asked for since the last capture
	// stranded is the handle whose objects are in play, but have missed a change.
	stranded atomic.Pointer[Handle]
	// lost is why the last hook of the objects that have left has failed.
	lost atomic.Pointer[error]
}

// WantCapture notes that a save needs the objects, even if they leave without saving.
func (h *Holder) WantCapture() { h.objects.wanted.Store(true) }

// Show runs the after-load hook, if there is one, on a state of the holder.
func (h *Holder) Show(hooks Hooks, root *state.Root) error {
	if hooks.AfterLoad != nil {
		h.Expose(root)
		s := &Scope{holder: h, base: root}
		s.draft.Begin(root, false)
		defer s.close()
		if err := errs.Guard(errs.InvalidInput, "the after-load hook", func() error { return hooks.AfterLoad(s) }); err != nil {
			return err
		}
	}
	return nil
}

// Shown notes that the game's objects now stand for root.
func (h *Holder) Shown(root *state.Root) {
	h.objects.seen.Store(root)
	h.objects.failure.Store(nil)
}

// CaptureWith runs a before-save hook as an Update.
func (h *Holder) CaptureWith(hook func(*Scope) error) (err error) {
	s := new(Scope)
	if err := s.enter(h); err != nil {
		return err
	}
	defer s.close()
	if err := errs.Guard(errs.InvalidInput, "the before-save hook", func() error { return hook(s) }); err != nil {
		h.objects.failure.Store(&err)
		return err
	}
	// Such a hook sets its parts whether or not they have changed.
	if s.tx != nil || s.draft.Check() != nil || !state.Same(s.base, s.draft.End()) {
		if err := s.publish(); err != nil {
			return err
		}
	}
	if part := state.Overwritten(h.objects.seen.Load(), s.base, h.Root()); part != "" {
		h.Shared.Report.Diagnose(event.HookOverwroteUpdate, part,
			"the before-save hook of %s overwrote what an Update had changed in part %q; change the objects instead, or use TransactWithHooks", report.Name(h.Record()), part)
	}
	h.Shown(h.Root())
	return nil
}

// HookFailure returns the error of the last capture or refresh, or nil.
func (h *Holder) HookFailure() error {
	if failure := h.objects.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// LastHookFailure returns why the objects that have left could not be captured, or nil.
// A save that they had asked for, and that was still in line, lacks their state.
func (h *Holder) LastHookFailure() error {
	if lost := h.objects.lost.Load(); lost != nil {
		return *lost
	}
	return nil
}

// ForgetLastHook follows the last of those saves.
func (h *Holder) ForgetLastHook() { h.objects.lost.Store(nil) }

// Stranded returns why objects that are still in play cannot be captured, or nil.
func (h *Holder) Stranded() error {
	if h.HasObjects() {
		return nil
	}
	return h.HookFailure()
}

// Salvage puts objects that have missed a change into history, before they are
// dropped or filled again. It runs on the game's goroutine.
func (h *Holder) Salvage() {
	handle, base := h.objects.stranded.Swap(nil), h.Root()
	if handle == nil || base == nil {
		return
	}
	var root *state.Root
	err := errs.Guard(errs.InvalidInput, "the before-save hook", func() (err error) {
		root, err = Detached(base, true, func(s *Scope) error { return handle.beforeSave(h, s, event.Leave) })
		return err
	})
	if err != nil {
		h.Shared.Report.Fail("keeping the objects of "+report.Name(h.Record())+" in history", err)
	} else if !state.Same(base, root) {
		h.Owner.Dropped(commit.Held{Root: root, Header: h.Header()})
	}
}

// Hooked reports whether the newest state is in the game's objects.
func (h *Holder) Hooked() bool {
	handle := h.objects.of.Load()
	return handle != nil && handle.Hooks.BeforeSave != nil
}

// HasObjects reports whether the game's objects must hear of a change to the state.
func (h *Holder) HasObjects() bool { return h.objects.of.Load() != nil }

// Unhook keeps the objects from being captured until they are shown the state again.
func (h *Holder) Unhook() {
	h.objects.of.Store(nil)
	h.Shown(nil)
}

// Capture runs the before-save hook of a profile or world, on the game's goroutine.
func (h *Holder) Capture(cause event.Cause) error {
	if !h.Hooked() || h.Root() == nil {
		return nil
	}
	h.objects.wanted.Store(false)
	err := h.CaptureWith(func(s *Scope) error {
		// The state may have been replaced while this waited for the turn.
		if handle := h.objects.of.Load(); handle != nil {
			return handle.beforeSave(h, s, cause)
		}
		return nil
	})
	if err != nil {
		err = fmt.Errorf("saving %s: %w", report.Name(h.Record()), err)
		h.Shared.Report.Saved(h.Record(), cause, err)
	}
	return err
}

// namedAfter runs a hook with the handle named after its holder, since a game may find its objects by that name.
func (h *Handle) namedAfter(holder *Holder, hook func() error) error {
	defer h.hooking.Store(h.hooking.Swap(holder))
	return hook()
}

func (h *Handle) beforeSave(holder *Holder, s *Scope, cause event.Cause) error {
	return h.namedAfter(holder, func() error { return h.Hooks.BeforeSave(s, cause) })
}

// Grant makes a holder's state usable through the handle, after its after-load
// hook. It runs on the game's goroutine if there is one.
func (h *Handle) Grant(holder *Holder, isNew bool) (err error) {
	root := holder.Root()
	switch {
	case root == nil:
		err = holder.Keeper.Absence()
	case !h.Has(holder):
		return nil // it has left, or was taken over
	default:
		holder.Salvage()
		holder.Unhook()
		if err = h.namedAfter(holder, func() error { return holder.Show(h.Hooks, root) }); err != nil {
			err = fmt.Errorf("loading %s: %w", report.Name(holder.Record()), err)
		}
	}
	h.mu.Lock()
	defer h.unlock()
	if h.holder != holder {
		return err
	}
	h.ready, h.isNew, h.refusal = err == nil, isNew && err == nil, err
	if err == nil && (h.Hooks.BeforeSave != nil || h.Hooks.AfterLoad != nil) {
		holder.objects.of.Store(h)
		holder.Shown(root)
	}
	return err
}

// Refresh is Grant for state that the runtime has changed. If the hook fails,
// the handle is unusable until it is reloaded: a capture of objects that missed
// the change would undo it.
func (h *Handle) Refresh(holder *Holder) {
	if err := h.Grant(holder, h.IsNew()); err != nil {
		if h.Hooks.BeforeSave != nil && h.Has(holder) {
			err = fmt.Errorf("%w; what its objects gain is not saved until Reload", err)
			holder.objects.failure.Store(&err)
			holder.objects.stranded.Store(h)
		}
		h.Shared.Report.Fail("refreshing "+report.Name(holder.Record()), err)
	}
}

// BetweenHooks captures the holders' objects, makes a change, and shows them the
// result, so that the next capture does not undo it. It runs on the game's goroutine.
func BetweenHooks(holders []*Holder, change func() error) error {
	for _, holder := range holders {
		if err := holder.Capture(event.Request); err != nil {
			return err
		}
	}
	for _, holder := range holders {
		defer holder.showChange(holder.Root())
	}
	return change()
}

// showChange shows the holder's objects its state, if that is no longer before.
func (h *Holder) showChange(before *state.Root) {
	handle := h.objects.of.Load()
	switch {
	case handle == nil || h.Root() == before:
	case !handle.Has(h):
		h.Unhook() // these objects are on their way out, and have just been captured
	case handle.Hooks.AfterLoad != nil:
		handle.Refresh(h)
	}
}

// lastHook puts the last capture into a holder in line now, ahead of any
// after-load hook that fills the same objects from another record. Even a leave
// without saving needs it, if a save that was asked for earlier still waits.
func (h *Handle) lastHook(holder *Holder, discard bool) *Op {
	if holder == nil {
		return succeeded
	}
	if err := holder.Stranded(); err != nil {
		holder.Unhook()
		if discard || holder.objects.stranded.Load() != h {
			holder.objects.stranded.Store(nil)
			return supervisors.Ended(err)
		}
		salvaged := &Op{}
		h.Reserve(holder, salvaged)
		h.Shared.Polls.Add(salvaged, func() error {
			holder.Salvage()
			return err
		})
		return salvaged
	}
	holder.objects.stranded.CompareAndSwap(h, nil) // the state was lost meanwhile
	if holder.objects.of.Load() != h {
		return succeeded
	}
	isNeedless := func() bool { return discard && !holder.objects.wanted.Load() }
	if !holder.Hooked() || isNeedless() {
		holder.Unhook()
		return succeeded
	}
	captured := &Op{}
	h.Shared.Polls.Add(captured, func() error {
		if holder.objects.of.Load() != h {
			return nil
		}
		defer holder.Unhook()
		if isNeedless() {
			return nil // that save has had its own hook, and the state may have been discarded since
		}
		err := holder.Capture(event.Leave)
		if err != nil {
			holder.objects.lost.Store(&err)
		}
		return err
	})
	return captured
}

// Reservation is a handle's holder, kept for a change that waits for Poll. So
// that change comes before a leave, a takeover or a switch that was asked after it.
type Reservation struct {
	Handle *Handle
	Holder *Holder
}

// Reserve keeps the handle's holder in memory until an operation has ended.
func (h *Handle) Reserve(holder *Holder, until *Op) Reservation {
	for all := new(Op); ; {
		earlier := holder.objects.reserved.Load()
		if holder.objects.reserved.CompareAndSwap(earlier, all) {
			all.Follow(cmp.Or(earlier, succeeded), until)
			return Reservation{h, holder}
		}
	}
}

// Reserved returns an operation that ends when the holder may go, or nil if it may now.
func (h *Holder) Reserved() *Op {
	if until := h.objects.reserved.Load(); until != nil && until.IsOpen() {
		return until
	}
	return nil
}

// Honour is BetweenHooks, while each handle leads to the holder that it reserved.
func Honour(reservations []Reservation, change func() error) error {
	var holders []*Holder
	for _, r := range reservations {
		holders = append(holders, r.Holder)
		r.Handle.lent.Store(r.Holder)
		defer r.Handle.lent.Store(nil)
	}
	return BetweenHooks(holders, change)
}
