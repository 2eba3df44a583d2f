package actors

import (
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// autosave is the part of a profile actor's state that says when to save. The
// timer runs only while there may be something to save, so an idle player costs none.
type autosave struct {
	timer    event.Cause // what the timer is set for, or 0
	failures int32       // in a row
	timed    *Op         // the last save that the timer started
	// groupSavedAt is when another member of its group last saved it by timer.
	groupSavedAt int64
	awaiting     []envelope // AwaitSaved
}

var saveDue = map[event.Cause]*messages.SaveDue{
	event.Timer: {Cause: messages.Cause_CAUSE_TIMER},
	event.Retry: {Cause: messages.Cause_CAUSE_RETRY},
}

func (p *profile) receiveAboutSaving(c *actorContext) {
	switch m := c.Message.(type) {
	case *messages.RecordChanged:
		p.armAutosave(c)
	case *messages.SaveDue:
		p.timer = 0
		p.saveWhenDue(c, event.Cause(m.GetCause()))
	case *messages.SaveFailed:
		p.retryLater(c)
	case *messages.SaveLanded:
		if p.failures = 0; m.GetGroupSavedAt() != 0 {
			p.groupSavedAt = m.GetGroupSavedAt()
		}
		for _, request := range p.awaiting {
			c.Finish(request.Op, nil)
		}
		p.awaiting = nil
	case *messages.AwaitSaved:
		if p.failure.Load() == nil {
			c.Finish(c.Op, nil)
		} else {
			p.awaiting = append(p.awaiting, c.Envelope)
		}
	default:
		panic(unexpected(m))
	}
}

func (p *profile) setTimer(c *actorContext, delay time.Duration, cause event.Cause) {
	p.timer = cause
	c.SetTimer(delay, saveDue[cause])
}

func (p *profile) armAutosave(c *actorContext) {
	if every := p.store.Settings.Profiles.Autosave; every > 0 && p.timer == 0 && p.Queue != nil {
		p.setTimer(c, rules.UntilAutosave(every, p.nth, c.Now()), event.Timer)
	}
}

func (p *profile) retryLater(c *actorContext) {
	p.failures++
	delay := rules.Retries.After(int(p.failures))
	if every := p.store.Settings.Profiles.Autosave; every > 0 {
		delay = min(delay, every)
	}
	p.setTimer(c, delay, event.Retry)
}

func (p *profile) saveWhenDue(c *actorContext, cause event.Cause) {
	r, every := p.liveRecord, p.store.Settings.Profiles.Autosave
	if r.Shared.Err() != nil {
		p.timer = cause // Close saves it, and nothing else must begin
		return
	}
	// A group's timed save is left to the member that made the last one. This one
	// stands by, a little later, in case that member has left.
	const standBy = 50
	if left := every - c.Now().Sub(time.Unix(0, p.groupSavedAt)); cause == event.Timer && p.groupSavedAt != 0 && 0 <= left && left <= every {
		p.setTimer(c, left+every/standBy+1, cause)
		return
	}
	if p.mail.GetFailed() {
		p.expectMail(c)
	}
	switch {
	case p.handle == nil:
		// A release that had failed is begun again, now that no retry is set. The timer
		// goes on, as somebody may join before the actor retires, and their Updates would not set it.
		p.armAutosave(c)
	case p.timed != nil && p.timed.IsOpen():
		p.armAutosave(c)
	case r.Hooked() || r.Unsaved():
		p.timed = p.store.begin(c, "save", r.Name)
		p.enqueue(c, envelope{Message: saveRecord[cause], Op: p.timed})
		p.armAutosave(c)
	case p.handle.Hooks.BeforeSave != nil:
		p.armAutosave(c) // the objects have yet to be shown the state, and will change with no Update
	default:
		if p.timed = nil; !p.mail.GetFailed() {
			p.failures = 0
		}
		c.Do(r.rest)
	}
}
