package actors

import (
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// profile is the actor of one live record: a profile, a world, the settings or
// the run ledger. It starts each request once the last has taken effect.
func profile(r supervisors.Request[seats.Cargo]) *Op {
	s := r.Cargo.Seat
	switch m := r.Message.(type) {
	case *messages.SaveRecord:
		return s.Commit(event.Cause(m.GetCause()), r.Cargo.Mark, r.Op)
	case *messages.LoadRecord, *messages.FindProfile:
		return s.Load(r.Cargo.Handle, r.Op)
	case *messages.ReleaseRecord:
		return s.Release(m.GetDiscard(), r.Op)
	case *messages.HandOver:
		return s.HandOver(m.GetClaim(), r.Op)
	case *messages.ResetRecord:
		return s.Reset(r.Cargo.Handle, r.Op)
	case *messages.RestoreRecord:
		return s.Restore(r.Cargo.Handle, m.GetVersion(), r.Op)
	case *messages.RelabelRecord:
		return s.Relabel(m.GetLabel(), r.Op)
	case *messages.PinVersion:
		return s.Pin(m.GetVersion(), m.GetPinned(), r.Op)
	case *messages.EraseRecord:
		return s.Erase(r.Op)
	case *messages.DeliverMail:
		return s.Deliver(r.Op)
	case *messages.RefreshObjects:
		return s.Refresh(r.Op)
	}
	panic(unexpected(r.Message))
}
