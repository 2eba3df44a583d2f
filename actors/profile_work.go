package actors

import (
	"cmp"
	"errors"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
)

// This is the part of the profile actor that does a request's work, once its turn has come.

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
		if failure == nil {
			// RecordLost would come too late: whoever sees the load fail must find the handle done.
			p.endHandle(c, r.errClaimLost())
		}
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
