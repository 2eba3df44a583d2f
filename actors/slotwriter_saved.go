package actors

import (
	"cmp"
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

// saved is the part of a slot writer's state that says what is saved and what is
// owed. The game counts as saved only while a durable slot holds that very state.
type saved struct {
	// durable is the newest state of a playthrough that is in a slot, as of a
	// request's order, and heldIn the records of the slots that still hold it.
	durable      *state.Root
	instance     uint64
	durableOrder uint64
	heldIn       []string
	// A shared store can lose a slot's save. durableSave tells the save that holds
	// the state from others, and durableSlot names its slot. made is its request,
	// unless the state was loaded.
	durableSave saveID
	durableSlot string
	made        slotRequest
	// fresh is a new game as it began. No timer rotates the autosaves for that.
	fresh *state.Root

	// retries are the failed saves that are tried again, oldest first.
	retries  []slotRequest
	failures int // in a row
	retryDue bool
	// hopeless is the failure of the last whole save, if no retry can mend it.
	hopeless error
}

// mostRetries bounds the states that failed saves keep; the oldest gives way.
const mostRetries = 64

// willRetry reports whether a save that failed with err is tried again.
func willRetry(err error) bool {
	return errors.Is(err, errs.StorageFailed) || errors.Is(err, errs.LowStorage) || errors.Is(err, errs.InUse)
}

func (w *slotWriter) firstFailure() error {
	if len(w.retries) > 0 {
		return w.retries[0].err
	}
	return w.hopeless
}

func (w *slotWriter) publish() { w.failure.Store(new(w.firstFailure())) }

// ownerKey returns the key of the profile whose slots a request means; "" is everybody's.
func (s *slots) ownerKey(owner *messages.Owner) string {
	if !s.Settings.Profiles.OwnSlots() {
		return ""
	}
	return owner.GetProfile().GetAddress().GetName()
}

// sameAim reports whether two saves are bound for one slot, or both for the next autosave slot.
func (w *slotWriter) sameAim(a, b slotRequest) bool {
	x, y := a.GetSave(), b.GetSave()
	switch {
	case w.ownerKey(a.owner) != w.ownerKey(b.owner):
		return false
	case x.GetPlay().GetRunSlot() != "" || y.GetPlay().GetRunSlot() != "":
		return x.GetPlay().GetInstance() == y.GetPlay().GetInstance()
	}
	return x.GetTarget() == y.GetTarget() && names.Slot(x.GetSlot()) == names.Slot(y.GetSlot())
}

// covers reports whether a later save makes an earlier one needless.
func (w *slotWriter) covers(later, earlier slotRequest) bool {
	parts := later.GetSave().GetParts()
	return w.sameAim(later, earlier) && (parts == nil || slices.Equal(parts, earlier.GetSave().GetParts()))
}

// merge puts a save in the place of those that wait and that it covers, and all
// get the result. So a stalled disk holds one state for each slot.
func (w *slotWriter) merge(m slotRequest) bool {
	at := len(w.line)
	for i, found := w.lastCovered(m, at); found; i, found = w.lastCovered(m, at) {
		m.callers = append(w.line[i].callers, m.callers...)
		w.line[i] = m
		if at < len(w.line) {
			w.line = slices.Delete(w.line, at, at+1)
		}
		at = i
	}
	return at < len(w.line)
}

// lastCovered finds the nearest save that m covers, among the first so many in line.
// m never moves ahead of a request whose outcome depends on their order.
func (w *slotWriter) lastCovered(m slotRequest, first int) (at int, found bool) {
	save := m.GetSave()
	for i, r := range slices.Backward(w.line[:first]) {
		other := r.GetSave()
		switch {
		case r.GetRead() != nil || r.GetRetry() != nil && !r.retried:
		case other == nil || r.retried || other.GetPlay().GetInstance() != save.GetPlay().GetInstance():
			return 0, false
		case w.covers(m, r):
			// The earlier save's players, such as one who has left since, must not miss theirs.
			return i, other.GetParts() != nil || slices.EqualFunc(other.GetPlayers(), save.GetPlayers(), sameProfile)
		case w.sameAim(m, r):
			return 0, false // parts are put into whatever their slot holds by then
		case steers(other, save) || steers(save, other):
			return 0, false
		}
	}
	return 0, false
}

// steers reports whether one save decides where another goes: a save by hand makes its slot current.
func steers(one, other *messages.SaveSlot) bool {
	return one.GetCause() == messages.Cause_CAUSE_REQUEST && other.GetTarget() == messages.Target_TARGET_CURRENT_SLOT
}

func (w *slotWriter) announce(c *actorContext, who *caller) {
	if cause := who.cause; !who.told {
		who.told = true
		c.Do(func() { w.Report.Send(event.SlotSaveStarted{Cause: cause}) })
	}
}

// lastSaved returns the state that an automatic save need not write again, or nil.
func (w *slotWriter) lastSaved(r slotRequest) *state.Root {
	overtaken := slices.ContainsFunc(w.retries, func(owed slotRequest) bool { return owed.order > w.durableOrder })
	asked := slices.ContainsFunc(r.callers, func(who caller) bool { return who.told })
	atMoment := slices.ContainsFunc(r.callers, func(who caller) bool { return who.cause == event.Lifecycle })
	// The Continue of a profile that has taken the game over would not find a save of nobody's.
	isAdopted := w.made.SlotRequest != nil && w.ownerKey(w.made.owner) == "" && w.ownerKey(r.owner) != ""
	switch {
	case asked || overtaken || isAdopted || r.GetSave().GetPlay().GetInstance() != w.instance:
		return nil
	case len(w.heldIn) > 0:
		return w.durable
	case atMoment:
		return nil
	}
	return w.fresh
}

func (w *slotWriter) startSave(c *actorContext, r slotRequest) {
	save := r.GetSave()
	if last := w.lastSaved(r); last != nil && !r.checked && !r.retried {
		// Comparing may call the game's marshallers, so it is not done here.
		w.current = r
		compared, slots, heldIn, id := &messages.GameCompared{}, w.slots, w.heldIn, w.durableSave
		c.Go(w.steps, compared, func(*beside) error {
			defer pause.Restore(pause.Allow())
			compared.Same = state.Same(last, r.root) && slots.stillHolds(id, heldIn)
			return nil
		})
		return
	}
	// An older whole save must not land on top of these parts later.
	whole := slices.IndexFunc(w.retries, func(owed slotRequest) bool {
		return save.GetParts() != nil && owed.GetSave().GetParts() == nil && owed.order < r.order && w.sameAim(owed, r)
	})
	if whole >= 0 && !r.checked && !r.retried {
		r.checked = true
		w.line = slices.Insert(w.line, 0, retryOf(w.retries[whole]), r)
		return
	}
	r.callers = slices.Clone(r.callers)
	for i := range r.callers {
		w.announce(c, &r.callers[i])
	}
	if whole >= 0 {
		w.saveEnded(c, r, &messages.SlotsChanged{}, w.retries[whole].err)
	} else {
		w.run(c, r, func(work *SlotWork, _ *beside) error { return work.save(save, r.root) })
	}
}

func (w *slotWriter) compared(c *actorContext, same bool) {
	r := w.current
	if w.current = (slotRequest{}); same {
		w.hopeless = nil
		w.end(c, r, "", nil)
		return
	}
	r.checked = true
	w.start(c, r)
}

func retryOf(owed slotRequest) slotRequest {
	owed.retried, owed.callers = true, []caller{{cause: event.Retry}}
	return owed
}

// startRetries looks for the failed saves only now, so that none runs which an
// earlier request has made stale. The request goes back in line behind them.
func (w *slotWriter) startRetries(c *actorContext, r slotRequest) {
	if r.retried || len(w.retries) == 0 {
		w.end(c, r, "", w.firstFailure())
		return
	}
	r.retried = true
	w.retryBefore(r, w.retries)
}

func (w *slotWriter) retryBefore(r slotRequest, saves []slotRequest) {
	var again []slotRequest
	for _, owed := range saves {
		again = append(again, retryOf(owed))
	}
	w.line = slices.Concat(again, []slotRequest{r}, w.line)
}

func (w *slotWriter) saveEnded(c *actorContext, r slotRequest, m *messages.SlotsChanged, err error) {
	save := r.GetSave()
	retry := willRetry(err) && w.vault.Err() == nil
	w.retries = slices.DeleteFunc(w.retries, func(owed slotRequest) bool {
		return owed.order == r.order || owed.order < r.order && (err == nil || retry) && w.covers(r, owed)
	})
	switch {
	case m.GetOvertaken():
	case err == nil && save.GetParts() == nil && r.order >= w.durableOrder:
		w.holds(r, save.GetPlay(), m.GetRecord())
		w.durableSave, w.durableSlot = saveID{save.GetPlay().GetId(), m.GetCounter()}, m.GetSlot()
		w.made = slotRequest{SlotRequest: r.SlotRequest, owner: r.owner, hurried: r.hurried, allLeft: r.allLeft, root: r.root, order: r.order, record: m.GetRecord()}
	case r.root != w.durable:
		w.notIn(m.GetRecord()) // also after a failure, since the commit may have landed
	}
	if save.GetParts() == nil && !retry && !r.retried {
		w.hopeless = err
	}
	if w.failures++; !retry {
		w.failures = 0
	} else {
		w.owe(c, r, m.GetRecord(), err)
	}
	if err != nil {
		c.Do(func() { w.Report.SaveFailed(err) })
	}
	w.end(c, r, m.GetSlot(), err)
}

func (w *slotWriter) owe(c *actorContext, r slotRequest, record string, err error) {
	r.record, r.err, r.callers = record, err, nil
	w.retries = append(w.retries, r)
	slices.SortFunc(w.retries, func(a, b slotRequest) int { return cmp.Compare(a.order, b.order) })
	if len(w.retries) > mostRetries {
		w.retries = dropFirst(w.retries)
	}
	if !w.retryDue {
		w.retryDue = true
		c.SetTimer(rules.Retries.After(w.failures), &messages.RetrySlots{})
	}
}

// holds notes that a slot durably holds a request's state.
func (w *slotWriter) holds(r slotRequest, play *messages.Playthrough, record string) {
	if r.root != w.durable || play.GetInstance() != w.instance {
		w.heldIn = nil
	}
	w.durable, w.instance, w.durableOrder, w.fresh = r.root, play.GetInstance(), r.order, nil
	w.heldIn = append(without(w.heldIn, record), record)
}

// notIn notes that slots no longer hold the state that was saved.
func (w *slotWriter) notIn(records ...string) {
	for _, record := range records {
		w.heldIn = without(w.heldIn, record)
	}
}

// gameBegins follows a new game, or a load that the game has taken. The failed
// saves of that owner's last game are stale now. Another profile's are still owed.
func (w *slotWriter) gameBegins(r slotRequest) {
	owner := w.ownerKey(r.owner)
	w.retries = slices.DeleteFunc(w.retries, func(owed slotRequest) bool { return w.ownerKey(owed.owner) == owner })
	w.saved = saved{instance: r.GetBegin().GetPlay().GetInstance(), durableOrder: r.order, retries: w.retries, retryDue: w.retryDue}
	if r.GetBegin().GetSlot() == "" {
		w.fresh = r.root
	} else if r.root != nil {
		w.holds(r, r.GetBegin().GetPlay(), r.record)
		w.durableSave, w.durableSlot = idOf(r.GetBegin().GetPlay().GetOrigin()), r.GetBegin().GetSlot()
	}
}

// slotReplaced follows a delete, an import or a restore. A failed save that was
// bound for that slot is not tried again, and the game it held is unsaved.
func (w *slotWriter) slotReplaced(r slotRequest, record, slot string) {
	w.notIn(record)
	w.retries = slices.DeleteFunc(w.retries, func(owed slotRequest) bool {
		if owed.record != "" {
			return owed.record == record
		}
		// It failed before it had found its record, so only its name can tell.
		return owed.GetSave().GetPlay().GetRunSlot() == "" && names.Slot(owed.GetSave().GetSlot()) == names.Slot(slot) &&
			w.ownerKey(owed.owner) == w.ownerKey(r.owner)
	})
}

// slotRenamed follows a rename. Only the failed saves of the run in play follow their slot.
func (w *slotWriter) slotRenamed(r slotRequest, m *messages.SlotsChanged) {
	held := slices.Contains(w.heldIn, m.GetFormerRecord())
	w.slotReplaced(r, m.GetRecord(), m.GetSlot())
	for i := range w.retries {
		if m.GetRenamedRun() != 0 && w.retries[i].record == m.GetFormerRecord() {
			w.retries[i].record = m.GetRecord()
		}
	}
	if w.slotReplaced(r, m.GetFormerRecord(), r.GetRename().GetFrom()); held {
		w.heldIn = append(w.heldIn, m.GetRecord())
	}
}
