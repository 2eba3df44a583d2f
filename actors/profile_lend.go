package actors

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/messages"
)

// A profile actor lends its record to callers who have not opened it. A loan is
// a handle: the actor leads it to the record, and begins no other request until
// it has ended. Loans that wait next to each other are made together, so that
// they share one claim, one read and a commit or two.

// holdAll passes a HoldRecords on.
func (u *user) holdAll(c *actorContext) {
	var holds []*Op
	for _, at := range c.Message.(*messages.HoldRecords).GetAddresses() {
		holds = append(holds, &Op{})
		c.Send(u.store.parentOf(at), from(c.Beside.sender, &messages.HoldRecord{Address: at}, holds[len(holds)-1]))
	}
	op := c.Op
	c.Do(func() { op.Follow(holds...) })
}

func (p *profile) admitHold(c *actorContext) {
	if p.inUse() {
		c.Finish(c.Op, p.errInUse())
		return
	}
	p.enqueueOwn(c, "release", &messages.ReleaseRecord{Yield: true})
	p.enqueue(c, c.Envelope)
}

// lend does the work of a LendRecord or a HoldRecord.
func (p *profile) lend(c *actorContext) {
	r, loan := p.liveRecord, p.current.Beside.sender
	_, hold := p.current.Message.(*messages.HoldRecord)
	switch {
	case hold && r.Root() != nil:
		p.end(c, errs.New(errs.Busy, "%s is still being saved; try again", r.name()))
	case hold || r.Root() != nil:
		p.lendOut(c, nil)
	default:
		p.mayLoad()
		p.borrowed = p.Owned
		c.Go(p.store.io, &messages.RecordBorrowed{}, func(*beside) error {
			ctx, stop := r.store.whileWanted(loan)
			defer stop()
			_, err := r.install(ctx, borrowing)
			return r.explain("loading", err)
		})
	}
}

// canShare reports whether a request is a loan that can be made together with others.
func canShare(request envelope) bool {
	lend, is := request.Message.(*messages.LendRecord)
	return is && !lend.GetAlone()
}

// lendOut begins the current loan, and those that wait right behind it.
func (p *profile) lendOut(c *actorContext, failure error) {
	if failure != nil {
		p.endLoans(c, failure)
		return
	}
	r, loans := p.liveRecord, []envelope{p.current}
	_, lending := p.current.Message.(*messages.LendRecord)
	for canShare(p.current) && len(p.line) > 0 && canShare(p.line[0]) {
		loans, p.line = append(loans, p.line[0]), p.line[1:]
	}
	p.current.Op = nil
	allEnded := &Op{}
	c.When(allEnded, &messages.LoansEnded{})
	c.Do(func() {
		ends := make([]*live.Op, len(loans))
		for i, loan := range loans {
			if ends[i] = loan.Beside.sender.Done(); lending {
				loan.Beside.sender.Attach(&r.Holder, 0)
			}
			loan.Op.Finish(nil)
		}
		allEnded.Follow(ends...)
	})
}

// endLoans gives up a borrowed record before anything else. Otherwise a server
// with a steady stream of edits would keep it for good.
func (p *profile) endLoans(c *actorContext, err error) {
	if p.end(c, err); p.borrowed {
		release := envelope{Message: &messages.ReleaseRecord{Yield: true}, Op: p.store.begin(c, "release", p.Name)}
		p.line = slices.Concat([]envelope{release}, p.line)
	}
}
