package actors

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// slots is the slots of one storage, as others see them.
type slots struct {
	*store
	game   *Game
	writer ref

	memory slotMemory

	failure atomic.Pointer[error]    // of the oldest save that is owed
	lent    atomic.Pointer[SlotWork] // for the question whose turn it is
	holds   atomic.Int64             // Erases and Rekeys under way
}

func (s *store) defineSlotWriter(game *Game) *ref {
	s.slots = &slots{store: s, game: game, memory: slotMemory{current: map[string]currentSlot{}, savedAs: map[string]uint64{}}}
	return supervisors.Define(&s.slots.writer, "slot writer", &slotWriter{slots: s.slots})
}

// slotWriter is the actor that owns one storage's slots, and the one answer to
// "is this game saved?". It serves one request at a time, so each sees all before it.
type slotWriter struct {
	*slots
	order uint64 // numbers the requests
	line  []slotRequest
	// current is the request under way, if it has an Action, and work its work.
	current slotRequest
	work    *Op
	// offered is a load that the game has yet to take, and found what it found.
	// Until then only questions are served.
	offered slotRequest
	found   *messages.SlotsChanged
	// moved is the last account to be moved while its game was the one in play.
	moved movedOwner
	// erased is the like for an Erase.
	erased erasedOwner
	saved
}

// slotRequest is a request, or several saves that have merged.
type slotRequest struct {
	*messages.SlotRequest
	// owner, hurried and allLeft are its SlotJob's, with what the writer has heard since.
	owner            *messages.Owner
	hurried, allLeft bool

	root    *state.Root
	order   uint64
	callers []caller
	// checked says that what had to precede the request is done, and retried that a
	// save has failed before; or for a RetrySlots, that its saves are in line.
	checked, retried bool
	// record is that of the slot which a game was loaded from, or a failed save was
	// bound for; err is why that save failed.
	record string
	err    error
}

// caller is somebody who waits for a request.
type caller struct {
	op    *Op
	cause event.Cause
	// told says that the start of their save has been announced.
	told bool
}

// Unshare is called before each message, so that a crash can put the state back.
func (w *slotWriter) Unshare() { w.line, w.retries = slices.Clone(w.line), slices.Clone(w.retries) }

func (w *slotWriter) Receive(c *actorContext) {
	c.Do(w.publish) // first, so that whoever hears of a failure finds it in Health
	switch m := c.Message.(type) {
	case *messages.SlotJob:
		w.admit(c, m)
	case *messages.RetrySlots:
		if w.retryDue = false; w.Err() == nil && len(w.retries) > 0 {
			w.line = append(w.line, w.number(&messages.SlotJob{Request: retrySlots}, nil, w.begin(c, "save the game again", "")))
		}
	case *messages.Owner:
		w.restamp(func(r *slotRequest) { r.owner = settled(r.owner, m) })
		if w.ownerKey(m) == w.erased.key {
			w.erased = erasedOwner{}
		}
	case *messages.SlotsUnsure:
		w.heldIn = nil
	case *messages.Hurry:
		w.restamp(func(r *slotRequest) { r.hurried = true })

	case *messages.GameCompared:
		w.compared(c, m.GetSame())
	case *messages.SlotsChanged:
		w.changed(c, m)
	case *messages.LoadTaken:
		w.loadTaken(c)
	case *messages.SlotsReturned:
		w.current = slotRequest{}

	case *messages.Stopping:
		w.stop(c, c.Err())
		return
	default:
		panic(unexpected(m))
	}
	w.advance(c)
}

var retrySlots = &messages.SlotRequest{Action: &messages.SlotRequest_Retry{Retry: &messages.RetrySlots{}}}

func (w *slotWriter) admit(c *actorContext, m *messages.SlotJob) {
	r := w.number(m, c.Beside.root, c.Op)
	save := r.GetSave()
	if save != nil {
		r.owner = w.moved.follow(r.owner, save.GetPlay())
	}
	if isAsked(save.GetCause()) { // an automatic save is announced only once it turns out to be needed
		w.announce(c, &r.callers[0])
	}
	// What the runtime asks for itself is never refused.
	refusable := r.GetBegin() == nil && r.GetRetry() == nil && r.GetCheck() == nil && (save == nil || isAsked(save.GetCause()))
	switch {
	case save != nil && w.merge(r):
	case refusable && len(w.line) >= rules.MaxBacklog:
		w.end(c, r, "", errOverloaded)
	default:
		w.line = append(w.line, r)
	}
}

// number gives a job its place among all requests.
func (w *slotWriter) number(m *messages.SlotJob, root *state.Root, op *Op) slotRequest {
	w.order++
	return slotRequest{
		SlotRequest: m.GetRequest(), owner: m.GetOwner(), hurried: m.GetHurried(), allLeft: m.GetAllLeft(),
		root: root, order: w.order, callers: []caller{{op: op, cause: event.Cause(m.GetRequest().GetSave().GetCause())}},
	}
}

// restamp changes whom the requests that wait, and the saves that are owed, are for.
func (w *slotWriter) restamp(change func(*slotRequest)) {
	for _, requests := range [][]slotRequest{w.line, w.retries} {
		for i := range requests {
			change(&requests[i])
		}
	}
}

// awaitsOwner reports whether a request must wait to hear whose it is. A hurry
// lets a save go ahead as nobody's. A load or a delete would hit the wrong slot.
func (w *slotWriter) awaitsOwner(r slotRequest) bool {
	ownSlots, inProfile := w.Settings.Profiles.OwnSlots(), w.Settings.Slots.LedgerInProfile
	switch {
	case r.owner == nil || r.owner.GetFound():
		return false
	case r.GetSave() != nil || r.GetImport() != nil:
		return !r.hurried
	case r.GetBegin() != nil:
		return ownSlots && !r.hurried
	case r.GetRead() != nil:
		return r.GetRead().GetNeedsOwner()
	}
	return ownSlots || inProfile
}

// advance begins requests until one is under way, or the next has to wait.
func (w *slotWriter) advance(c *actorContext) {
	for w.current.SlotRequest == nil && len(w.line) > 0 {
		next := slices.IndexFunc(w.line, w.isNext)
		if next >= 0 && w.awaitsOwner(w.line[next]) {
			// That owner's profile may be waiting for an Erase or a Rekey further back.
			next = slices.IndexFunc(w.line, func(r slotRequest) bool { return w.isNext(r) && (r.GetErase() != nil || r.GetMove() != nil) })
		}
		if next < 0 {
			return
		}
		r := w.line[next]
		w.line = slices.Delete(w.line, next, next+1)
		w.start(c, r)
	}
}

// isNext reports whether a request may be served next; the first in line that may,
// is. A question (ReadSlots) is passed over while its owner is unknown, since the
// search for that profile may be waiting for a save behind it. While the game has
// yet to take a load, only questions go on.
func (w *slotWriter) isNext(r slotRequest) bool {
	if r.GetRead() == nil {
		return w.offered.SlotRequest == nil
	}
	return !w.awaitsOwner(r) && (w.offered.SlotRequest == nil || w.offered.GetLoad().GetAwaitsPoll())
}

func (w *slotWriter) start(c *actorContext, r slotRequest) {
	switch {
	case w.vault.Err() != nil:
		w.end(c, r, "", w.vault.Err())
	case w.isOfErased(r):
		w.refuseErased(c, r)
	case r.GetSave() != nil:
		w.startSave(c, r)
	case r.GetRetry() != nil:
		w.startRetries(c, r)
	case r.GetCheck() != nil:
		w.startCheck(c, r)
	case (r.GetLoad() != nil || r.GetBegin() != nil) && !r.checked && len(w.retries) > 0:
		// It makes the failed saves stale. Those that nobody chose, and so nobody will
		// repeat, get a last try: there may be room by now.
		r.checked = true
		w.retryBefore(r, slices.DeleteFunc(slices.Clone(w.retries), func(owed slotRequest) bool { return isByHand(owed.GetSave()) }))
	case r.owner.GetSwitchFailed() && w.Settings.Profiles.OwnSlots() && r.GetRead() == nil && r.GetBegin() == nil:
		w.end(c, r, "", errSwitchFailed)
	case r.GetRead() != nil:
		w.current = r
		work := w.workFor(r)
		c.Do(func() { w.lent.Store(work) })
		c.Finish(r.callers[0].op, nil)
	case r.GetBegin() != nil:
		w.gameBegins(r)
		w.run(c, r, func(work *SlotWork, _ *beside) error { return work.beginGame(r.GetBegin(), r.record) })
	default:
		w.run(c, r, func(work *SlotWork, found *beside) (err error) {
			found.root, err = work.serve(r.SlotRequest)
			return err
		})
	}
}

func (w *slotWriter) workFor(r slotRequest) *SlotWork {
	return &SlotWork{slots: w.slots, owner: r.owner, moved: w.moved, allLeft: r.allLeft, order: r.order, result: &messages.SlotsChanged{}}
}

// run does a request's work on the storage, which answers with SlotsChanged.
func (w *slotWriter) run(c *actorContext, r slotRequest, job func(*SlotWork, *beside) error) {
	work := w.workFor(r)
	w.current = r
	w.work = c.Go(w.steps, work.result, func(found *beside) error { return job(work, found) })
}

// changed takes the result of the current request's work.
func (w *slotWriter) changed(c *actorContext, m *messages.SlotsChanged) {
	r, err := w.current, c.Err()
	w.current, w.work = slotRequest{}, nil
	switch {
	case r.GetSave() != nil:
		w.saveEnded(c, r, m, err)
		return
	case r.GetLoad() != nil && err == nil:
		w.offer(c, r, m)
		return
	case r.GetCheck() != nil:
		w.checkEnded(c, r, m, err)
		return
	case r.GetMove() != nil && err == nil:
		w.accountMoved(r.GetMove(), m.GetMoved())
	case r.GetErase() != nil:
		w.accountErased(r.GetErase(), m.GetErased(), err)
	case r.GetDelete() != nil:
		// Even if it has failed: the slot may be gone, and a retry would bring it back.
		w.slotReplaced(r, m.GetRecord(), r.GetDelete().GetSlot())
	case r.GetRename() != nil && err == nil:
		w.slotRenamed(r, m)
		if m.GetRenamedRun() != 0 {
			c.Ask(&w.game.actor, &messages.RunRenamed{Instance: m.GetRenamedRun(), Slot: m.GetSlot()}, r.callers[0].op)
			return
		}
	case (r.GetImport() != nil || r.GetRestore() != nil) && err == nil:
		w.slotReplaced(r, m.GetRecord(), m.GetSlot())
	case r.GetRestore() != nil || r.GetRename() != nil:
		w.notIn(m.GetRecord(), m.GetFormerRecord()) // a commit that failed may have landed
	}
	w.end(c, r, m.GetSlot(), err)
}

// offer hands the game what a load has found. Nothing changes here unless it takes it.
func (w *slotWriter) offer(c *actorContext, r slotRequest, m *messages.SlotsChanged) {
	r.root = c.Beside.root
	w.offered, w.found = r, m
	taken := &Op{}
	c.When(taken, &messages.LoadTaken{})
	take := &messages.TakeLoad{Storage: w.id, Slot: m.GetSlot(), Parts: r.GetLoad().GetParts(), Play: m.GetPlay(), Owner: r.owner}
	c.Send(&w.game.actor, pinned(r.root, take, taken))
}

func (w *slotWriter) loadTaken(c *actorContext) {
	r, found := w.offered, w.found
	w.offered, w.found = slotRequest{}, nil
	if c.Err() != nil || r.GetLoad().GetParts() != nil {
		w.end(c, r, found.GetSlot(), c.Err())
		return
	}
	// Play that ended during the load was to be saved only if that failed.
	w.line = slices.DeleteFunc(w.line, func(parting slotRequest) bool {
		save := parting.GetSave()
		isStale := save.GetCause() == messages.Cause_CAUSE_LEAVE && save.GetPlay().GetInstance() != found.GetPlay().GetInstance()
		if isStale {
			w.end(c, parting, "", nil)
		}
		return isStale
	})
	// The rest is as for a new game, and goes ahead of all that waits.
	r.checked = true
	if r.record = found.GetRecord(); found.GetUnsynced() {
		r.root = nil
	}
	r.SlotRequest, r.hurried = beginRequest(found.GetPlay(), found.GetSlot()), true
	w.line = slices.Insert(w.line, 0, r)
}

func beginRequest(play *messages.Playthrough, slot string) *messages.SlotRequest {
	return &messages.SlotRequest{Action: &messages.SlotRequest_Begin{Begin: &messages.BeginGame{Play: play, Slot: slot}}}
}

// end reports a request's result, and ends the operations of all who wait for it.
// slot is the one that its work has found, if any.
func (w *slotWriter) end(c *actorContext, r slotRequest, slot string, err error) {
	c.Do(func() { w.report(r, slot, err) })
}

func (s *slots) report(r slotRequest, slot string, err error) {
	for _, who := range r.callers {
		switch {
		case who.told:
			s.Report.Send(event.SlotSaveEnded{Slot: cmp.Or(slot, r.GetSave().GetSlot()), Cause: who.cause, Err: err})
		case r.GetLoad() != nil || r.GetBegin().GetSlot() != "":
			s.Report.Loaded(s.about(event.Slot, slot), false, err)
		}
		if who.op != nil {
			who.op.Finish(err)
		}
	}
}

// stop follows a sign-out or the runtime's end. A write that is under way gives its true result.
func (w *slotWriter) stop(c *actorContext, reason error) {
	unserved := slices.Concat(w.line, []slotRequest{w.offered})
	if r, work, slots := w.current, w.work, w.slots; work != nil && r.GetLoad() == nil {
		c.Do(func() { work.Then(func(err error) { slots.report(r, "", err) }) })
	} else {
		unserved = append(unserved, r)
	}
	for _, r := range unserved {
		w.end(c, r, "", reason)
	}
}
