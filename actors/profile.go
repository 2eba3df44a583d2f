package actors

import (
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// profile is the actor that owns the life of one record in memory: a profile, a
// world, the settings, the run ledger or the outbox.
//
// Who has the record is decided as each message arrives. The work is then done
// one request at a time, in up to three steps: the before-save hook, the
// storage, and the after-load hook. With nobody left it saves, frees the state
// and retires.
type profile struct {
	*liveRecord
	// handle is who has the record, or nil.
	handle *live.Handle
	// current is the request under way, if it has a Message. Others wait in line.
	current envelope
	line    []envelope
	// result is the current request's error so far, and writing its work on the
	// storage, if that changes anything.
	result  error
	writing *Op
	// received counts the requests from the parent; offered is that count when
	// the actor last asked to retire. freed says that the state is gone.
	received, offered uint64
	freed             bool

	// claims counts the times that it has asked a shared store for the record.
	claims             uint64
	claimed, claimLost bool
	// borrowed says that the claim is only for loans, and other servers are waiting their turn.
	borrowed bool

	mail    *messages.MailDelivered // the last round's
	mailDue bool
	autosave
}

func (p *profile) Receive(c *actorContext) {
	switch m := c.Message.(type) {
	// Requests.
	case *messages.SaveRecord:
		p.enqueue(c, c.Envelope)
	case *messages.LoadRecord, *messages.ResetRecord, *messages.RestoreRecord, *messages.PinVersion:
		if c.Beside.sender == p.handle {
			p.admit(c)
		} else {
			c.Finish(c.Op, errLeft) // on another goroutine, a leave or a takeover came first
		}
	case *messages.OpenRecord:
		p.received++
		p.open(c)
	case *messages.HoldRecord:
		p.received++
		p.admitHold(c)
	case *messages.RelabelRecord, *messages.ClaimValue, *messages.LendRecord:
		p.received++
		p.admit(c)
	case *messages.EraseRecord:
		if p.received++; p.inUse() {
			c.Finish(c.Op, p.errInUse())
		} else {
			p.admit(c)
		}
	case *messages.ReleaseRecord:
		p.release(c)

	// The steps of the current request.
	case *messages.ReservationEnded:
		p.begin(c, p.current)
	case *messages.ObjectsCaptured:
		p.result = c.Err()
		p.work(c)
	case *messages.RecordRead:
		p.show(c, m)
	case *messages.MailDelivered:
		p.noteMail(c, m)
		p.finish(c, c.Err())
	case *messages.RecordBorrowed:
		p.lendOut(c, c.Err())
	case *messages.LoansEnded:
		p.endLoans(c, nil)
	case *messages.StepEnded:
		p.finish(c, cmp.Or(p.result, c.Err()))
	case *messages.RecordUnloaded:
		p.unloaded(c, m.GetFreed())

	// News from other servers.
	case *messages.RecordWanted:
		if len(p.line) < 2 { // the store says it again for as long as it is true
			p.enqueueOwn(c, "hand over", &messages.HandOver{Claim: p.claims})
		}
	case *messages.ClaimLost:
		p.claimLost = true
	case *messages.RecordLost:
		p.oust(c, c.Err())
		p.enqueueOwn(c, "release", &messages.ReleaseRecord{Discard: true})
	case *messages.StoreRewound:
		p.enqueueOwn(c, "check", saveRecord[event.Retry])
	case *messages.RecordReverted:
		p.enqueueOwn(c, "refresh", &messages.RefreshObjects{})
		p.expectMail(c)
	case *messages.MailArrived:
		p.expectMail(c)

	case *messages.Stopping:
		p.stop(c, c.Err())
		return
	default:
		p.receiveAboutSaving(c)
	}
	p.advance(c)
	p.publishRest(c)
}

func (p *profile) publishRest(c *actorContext) {
	if r, atRest := p.liveRecord, p.handle != nil && !p.busy(); atRest != r.atRest.Load() {
		c.Do(func() { r.atRest.Store(atRest) })
	}
}

func (p *profile) busy() bool { return p.current.Message != nil }

// inUse goes by the handle too, since its ReleaseRecord may wait for an Update to end.
func (p *profile) inUse() bool { return p.handle != nil && p.handle.Has(&p.Holder) }

// admit puts the request in hand in line, unless that is too long.
func (p *profile) admit(c *actorContext) {
	if len(p.line) >= rules.MaxBacklog {
		c.Finish(c.Op, errOverloaded)
	} else {
		p.enqueue(c, c.Envelope)
	}
}

func (p *profile) enqueue(c *actorContext, request envelope) {
	if p.busy() || len(p.line) > 0 {
		p.line = append(p.line, request)
	} else {
		p.begin(c, request)
	}
}

func (p *profile) enqueueOwn(c *actorContext, verb string, request proto.Message) {
	p.enqueue(c, envelope{Message: request, Op: p.store.begin(c, verb, p.Name)})
}

// advance begins the requests that wait, and after them lets go of a record that nobody has.
func (p *profile) advance(c *actorContext) {
	for !p.busy() && len(p.line) > 0 {
		next := p.line[0]
		if p.line = p.line[1:]; len(p.line) == 0 {
			p.line = nil
		}
		p.begin(c, next)
	}
	switch {
	case p.busy() || p.handle != nil:
	case !p.freed && p.timer != event.Retry:
		p.enqueueOwn(c, "release", &messages.ReleaseRecord{})
	case p.freed && p.offered != p.received && p.address.GetUnstored():
		p.offered = p.received
		p.retire(c) // nobody can ask for it again
	case p.freed && p.offered != p.received:
		p.offered = p.received
		c.Tell(p.store.parentOf(p.address), &messages.RetireRecord{Address: p.address, Requests: p.received})
	}
}

// open gives the record to a handle. An account is taken over from whoever had it.
func (p *profile) open(c *actorContext) {
	handle := c.Beside.sender
	var refusal error
	switch {
	case !handle.Has(&p.Holder):
		c.Finish(c.Op, cmp.Or(handle.Ended(), p.store.vault.Err(), errSavingUserChanged))
		return
	case len(p.line) >= rules.MaxBacklog:
		refusal = errOverloaded
	case p.handle == handle || !p.inUse():
	case p.address.GetAccount():
		p.oust(c, errs.New(errs.TakenOver, "%s has joined again; use the new Player", p.name()))
	default:
		refusal = p.errInUse()
	}
	if refusal != nil {
		c.Do(func() { handle.End(refusal, true) })
		c.Finish(c.Op, refusal)
		return
	}
	p.handle = handle
	p.enqueue(c, c.Envelope)
}

// oust ends the handle that has the record, after its last hook.
func (p *profile) oust(c *actorContext, reason error) {
	handle, r := p.handle, p.liveRecord
	if p.inUse() {
		c.Do(func() {
			handle.End(reason, false)
			if r.Shared.Report.Heard() {
				r.Shared.Report.Send(event.TakenOver{Record: r.Record()})
			}
		})
	}
	p.handle = nil
}

func (p *profile) release(c *actorContext) {
	request := c.Envelope
	if request.Beside.sender == p.handle && !p.inUse() {
		p.handle = nil
	} else {
		request.Message = &messages.ReleaseRecord{} // a join has overtaken it, and has the changes now
	}
	p.enqueue(c, request)
}

// begin starts a request, with the before-save hook if its work needs the newest state.
func (p *profile) begin(c *actorContext, request envelope) {
	p.current, p.result = request, nil
	if _, saves := request.Message.(*messages.SaveRecord); !saves {
		if until := p.Reserved(); until != nil {
			c.When(until, &messages.ReservationEnded{})
			return
		}
	}
	var cause event.Cause
	switch m := request.Message.(type) {
	case *messages.SaveRecord:
		cause = event.Cause(m.GetCause())
	case *messages.OpenRecord, *messages.LoadRecord, *messages.ResetRecord, *messages.RestoreRecord:
		cause = event.Leave
	case *messages.ReleaseRecord:
		if !m.GetDiscard() {
			cause = event.Leave
		}
	case *messages.HandOver:
		if m.GetClaim() != p.claims || !p.claimed {
			p.end(c, nil)
			return
		}
		if p.inUse() {
			c.Do(func() { p.Shared.Report.Handovers.Add(1) })
		}
		p.oust(c, errs.New(errs.TakenOver, "%s has joined on another server", p.name()))
		p.current.Message, cause = &messages.ReleaseRecord{}, event.Leave
	}
	if cause == 0 || !p.Hooked() {
		p.work(c)
		return
	}
	r, captured := p.liveRecord, &Op{}
	c.When(captured, &messages.ObjectsCaptured{})
	c.Do(func() {
		r.Shared.Polls.Add(captured, func() error {
			r.NextSave.Store(nil) // a later save needs a later hook
			return r.Capture(cause)
		})
	})
}

// work does the current request's work on the storage.
func (p *profile) work(c *actorContext) {
	r, handle := p.liveRecord, p.current.Beside.sender
	switch p.current.Message.(type) {
	case *messages.ReleaseRecord, *messages.OpenRecord, *messages.LendRecord, *messages.HoldRecord:
		r.ForgetLastHook() // the saves from here on are somebody else's
	}
	switch m := p.current.Message.(type) {
	case *messages.SaveRecord:
		p.save(c, m)
	case *messages.ReleaseRecord:
		p.saveToRelease(c, m.GetDiscard())
	case *messages.OpenRecord, *messages.LoadRecord:
		applied := p.mail.GetApplied()
		again, _ := m.(*messages.LoadRecord)
		p.read(c, func(read *messages.RecordRead) error {
			return cmp.Or(r.dropOutdated(again), r.load(handle, applied, read))
		})
	case *messages.ResetRecord:
		p.read(c, func(read *messages.RecordRead) error { return r.reset(handle, read) })
	case *messages.RestoreRecord:
		p.read(c, func(read *messages.RecordRead) error { return r.restore(handle, m.GetVersion(), read) })
	case *messages.RelabelRecord:
		p.mayLoad()
		p.write(c, func() error { return r.relabel(m.GetLabel()) })
	case *messages.EraseRecord:
		p.mayLoad()
		p.claimed = r.Owned
		if r.address.GetAccount() && r.store.accountsHaveSlots() {
			p.eraseWithSlots(c, m)
		} else {
			p.write(c, func() error { return r.erase(m) })
		}
	case *messages.ClaimValue:
		p.write(c, func() error { return r.claimValue(m) })
	case *messages.PinVersion:
		p.write(c, func() error {
			return r.explain("pinning a version of", r.store.queue.Shelf.Pin(r.Key, m.GetVersion(), m.GetPinned()))
		})
	case *messages.LendRecord, *messages.HoldRecord:
		p.lend(c)
	case *messages.DeliverMail:
		p.deliver(c)
	case *messages.RefreshObjects:
		handle = p.handle
		p.afterLoadHook(c, handle, func() error {
			if handle != nil {
				handle.Refresh(&r.Holder)
			}
			return nil
		})
	}
}

// save hands the record to the commit queue, which ends the request. Waiting for
// that here would keep saves from merging. If the hook has failed, what the state
// holds already is saved even so.
func (p *profile) save(c *actorContext, m *messages.SaveRecord) {
	r, op, cause, hookErr := p.liveRecord, p.current.Op, event.Cause(m.GetCause()), p.result
	switch {
	case r.Root() == nil && (cause == event.Request || cause == event.Leave):
		c.Finish(op, cmp.Or(r.mishap(), errLeft))
	case r.Root() == nil:
		c.Finish(op, nil)
	default:
		saved := op
		if cause == event.Request {
			hookErr = cmp.Or(hookErr, r.LastHookFailure())
		}
		if hookErr != nil {
			saved = op.Step(func(error) error { return hookErr })
		}
		c.Do(func() { r.Queue.Save(&r.Entry, m.Reverts, cause, saved) })
	}
	p.current = envelope{}
}

func (p *profile) saveToRelease(c *actorContext, discard bool) {
	r, saved := p.liveRecord, &Op{}
	if r.Queue == nil || r.Root() == nil && !r.IsLost() {
		p.finish(c, p.result)
		return
	}
	p.writing = saved
	c.When(saved, &messages.StepEnded{})
	c.Do(func() {
		// An Update that was running as its handle ended is saved too.
		r.After(func() {
			job := &commit.Job{Entry: &r.Entry, Discard: discard, Cause: event.Leave, Op: saved}
			if !discard {
				job.Mark = new(r.Mark())
			}
			r.Queue.Submit(job)
		})
	})
}

// mayLoad precedes work that reads the record if it is not in memory. On a shared
// store that makes a claim, which may hold even if the read fails.
func (p *profile) mayLoad() {
	if p.freed = false; p.Owned && p.Root() == nil {
		p.claims++
		p.claimed, p.claimLost = true, false
	}
}

func (p *profile) read(c *actorContext, job func(*messages.RecordRead) error) {
	p.mayLoad()
	read := &messages.RecordRead{}
	c.Go(p.store.io, read, func(*beside) error { return job(read) })
}

func (p *profile) write(c *actorContext, job func() error) {
	p.writing = c.Go(p.store.io, &messages.StepEnded{}, func(*beside) error { return job() })
}

// show gives the state that has been read to the handle that asked.
func (p *profile) show(c *actorContext, read *messages.RecordRead) {
	r, handle, failure := p.liveRecord, p.current.Beside.sender, c.Err()
	p.borrowed = false
	p.result = nil // a hook that failed has reported that, and is no reason not to load
	if p.claimLost {
		c.Do(r.loseClaim) // the notice came while there was no state to lose
	}
	if read.GetMail() != nil {
		p.noteMail(c, read.GetMail())
	}
	if errors.Is(failure, errs.InUse) && r.kind.Kind == event.World && p.handle == handle {
		// As for a world that is open here, so that it can be opened again.
		p.handle = nil
		c.Do(func() { handle.End(failure, true) })
	}
	p.afterLoadHook(c, handle, func() error {
		err := cmp.Or(failure, handle.Grant(&r.Holder, read.GetIsNew()))
		if err != nil || !r.kind.Quiet {
			r.Shared.Report.Loaded(r.Record(), read.GetIsNew() && err == nil, err)
		}
		return err
	})
}

// afterLoadHook ends the current request with grant, at a Poll if that runs a hook.
func (p *profile) afterLoadHook(c *actorContext, handle *live.Handle, grant func() error) {
	r, op := p.liveRecord, p.current.Op
	if handle != nil && handle.Hooks.BeforeSave != nil {
		p.armAutosave(c) // objects change with no Update to say so
	}
	if handle == nil || handle.Hooks.AfterLoad == nil && handle.Hooks.BeforeSave == nil || r.Root() == nil {
		c.Do(func() { op.Run(grant) })
		p.current = envelope{}
		return
	}
	// The next request has to find the objects hooked, so it waits for this.
	c.When(op, &messages.StepEnded{})
	if handle.Hooks.AfterLoad == nil {
		c.Do(func() { op.Run(grant) })
	} else {
		c.Do(func() { r.Shared.Polls.Add(op, grant) })
	}
}

// finish ends the current request. If nobody has the record or waits for it, its
// caller hears only once it is free, for another server to take.
func (p *profile) finish(c *actorContext, err error) {
	p.writing = nil
	release, _ := p.current.Message.(*messages.ReleaseRecord)
	if p.freed || !release.GetYield() && (p.handle != nil || len(p.line) > 0) {
		p.end(c, err)
		return
	}
	r, claimed, unloaded := p.liveRecord, p.claimed, &messages.RecordUnloaded{}
	p.result = err
	c.Go(p.store.io, unloaded, func(*beside) error {
		unloaded.Freed = r.unload(claimed)
		return nil
	})
}

func (p *profile) unloaded(c *actorContext, freed bool) {
	if p.freed = freed; freed {
		p.claimed, p.borrowed, p.mail = false, false, nil
		c.Do(func() { p.changeTold.Store(false) }) // the next to have it needs the timer too
	} else if p.timer != event.Retry {
		p.retryLater(c)
	}
	p.end(c, p.result)
}

func (p *profile) end(c *actorContext, err error) {
	c.Finish(p.current.Op, err)
	p.current, p.result = envelope{}, nil
}

// stop follows a sign-out or the runtime's end. A write that is under way gives its true result.
func (p *profile) stop(c *actorContext, reason error) {
	handle, op, writing := p.handle, p.current.Op, p.writing
	// A local player outlives their storage. The coordinator has cleared that handle.
	if p.inUse() && !errors.Is(reason, errs.SignedOut) {
		c.Do(func() { handle.End(reason, true) })
	}
	if writing != nil {
		c.Do(func() { writing.Then(op.Finish) })
	} else {
		c.Finish(op, reason)
	}
	for _, request := range slices.Concat(p.line, p.awaiting) {
		c.Finish(request.Op, reason)
	}
}

func (p *profile) expectMail(c *actorContext) {
	if (p.takesMail() || p.Owned) && !p.mailDue { // in a fleet, orders come by mail too
		p.mailDue = true
		p.enqueueOwn(c, "deliver mail to", &messages.DeliverMail{})
	}
}

func (p *profile) deliver(c *actorContext) {
	if p.mailDue = false; p.Root() == nil || p.handle == nil {
		p.end(c, nil)
		return
	}
	r, round := p.liveRecord, &messages.MailDelivered{SetAside: slices.Clone(p.mail.GetSetAside()), Applied: p.mail.GetApplied()}
	c.Go(p.store.io, round, func(*beside) error {
		r.collectMail(round)
		return nil
	})
}

func (p *profile) noteMail(c *actorContext, round *messages.MailDelivered) {
	if p.mail = round; round.GetFailed() {
		p.retryLater(c)
	} else if round.GetMore() {
		p.expectMail(c)
	}
}
