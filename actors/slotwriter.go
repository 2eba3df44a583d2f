package actors

import (
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// slotWriter is the actor of one storage's slots. It does one thing at a time,
// so each request sees all before it.
func slotWriter(w *slots.Writer) supervisors.Handler[*slots.Cargo] {
	return func(r supervisors.Request[*slots.Cargo]) *Op {
		return w.Run(r.Op, r.Cargo, slotStep(w, r))
	}
}

func slotStep(w *slots.Writer, r supervisors.Request[*slots.Cargo]) func() error {
	cargo := r.Cargo
	switch m := r.Message.(type) {
	case *messages.SaveSlot:
		return func() error { return w.Save(cargo) }
	case *messages.RetrySlots:
		return w.Retry
	case *messages.LoadSlot:
		return func() error { return w.Load(cargo, m.GetSlot()) }
	case *messages.BeginGame:
		return func() error { return w.Begin(cargo, cargo.Play, "") }
	case *messages.DeleteSlot:
		return func() error { return w.Delete(cargo, m.GetSlot()) }
	case *messages.RenameSlot:
		return func() error { return w.Rename(cargo, m.GetFrom(), m.GetTo()) }
	case *messages.ImportSlot:
		return func() error { return w.Import(cargo, m.GetSlot()) }
	case *messages.ImportFile:
		return func() error { return w.ImportFile(cargo, m.GetSlot(), m.GetFile()) }
	case *messages.ExportSlot:
		return func() error { return w.ExportFile(m.GetSlot(), m.GetFile()) }
	case *messages.RestoreSlot:
		return func() error { return w.Restore(cargo, m.GetSlot(), m.GetVersion()) }
	case *messages.PinVersion:
		return func() error { return w.Pin(m.GetSlot(), m.GetVersion(), m.GetPinned()) }
	case *messages.ReadSlots:
		return cargo.Answer
	}
	panic(unexpected(r.Message))
}
