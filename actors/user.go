package actors

import (
	"github.com/savepoint-runtime/savepoint/messages"
)

// user is the actor above all the others of one storage: a person's, or the
// machine's. A sign-out stops it, and so them.
type user struct{ shard }

func (u *user) Receive(c *actorContext) {
	switch s := u.store; c.Message.(type) {
	case *messages.HoldRecords:
		u.holdAll(c)
	case *messages.SignOutUser:
		c.Stop(&s.user, s.vault.Err())
	default:
		u.shard.Receive(c)
	}
}

// shard is a parent of profile actors. It starts one at the first request for
// its record, and stops it when it has nothing left to do.
type shard struct {
	store       *store
	coordinator *ref
}

func (s *shard) Receive(c *actorContext) {
	switch m := c.Message.(type) {
	case *messages.OpenRecord:
		r, handle := s.recordAt(c, m.GetAddress()), c.Beside.sender
		c.Do(func() { handle.Attach(&r.Holder, m.GetEpoch()) })
		c.Send(&r.actor, c.Envelope)
		if m.GetAssignment() != 0 {
			c.Tell(s.coordinator, &messages.RecordOpened{Assignment: m.GetAssignment()})
		}
	case *messages.EraseRecord, *messages.RelabelRecord, *messages.ClaimValue, *messages.LendRecord, *messages.HoldRecord:
		c.Send(&s.recordAt(c, m.(interface{ GetAddress() *messages.Address }).GetAddress()).actor, c.Envelope)
	case *messages.RetireRecord:
		if r := s.store.find(keyOf(m.GetAddress())); r != nil && r.passedOn == m.GetRequests() {
			r.retire(c)
		}
	case *messages.Stopping:
	default:
		panic(unexpected(m))
	}
}

// recordAt returns the record for a request that is about to be passed on.
func (s *shard) recordAt(c *actorContext, at *messages.Address) *liveRecord {
	key := keyOf(at)
	r := s.store.find(key)
	isNew := r == nil
	if isNew {
		r = s.store.newRecord(at, key)
		c.Spawn(&r.actor)
	}
	c.Do(func() {
		if r.passedOn++; isNew {
			s.store.records.Add(&r.Holder)
		}
	})
	return r
}
