package actors

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/messages"
)

// This is the part of the profile actor that has letters delivered, one round at a time.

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
