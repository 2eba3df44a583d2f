package actors

import (
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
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

// oust takes the record from the handle that has it.
func (p *profile) oust(c *actorContext, reason error) {
	p.endHandle(c, reason)
	p.handle = nil
}

// endHandle ends the handle that has the record as taken over, after its last hook.
func (p *profile) endHandle(c *actorContext, reason error) {
	handle, r := p.handle, p.liveRecord
	if p.inUse() {
		c.Do(func() {
			handle.End(reason, false)
			if r.Shared.Report.Heard() {
				r.Shared.Report.Send(event.TakenOver{Record: r.Record()})
			}
		})
	}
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
