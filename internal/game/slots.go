package game

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Send puts a request about a slot in line for the saving user's writer, unless
// it has been found at fault.
func (g *Game) Send(verb, slot string, fault error, request proto.Message, cargo *slots.Cargo) *Op {
	w, err := g.Writer()
	if err = cmp.Or(g.env.Err(), rules.CheckSlot(slot), fault, err); err == nil {
		err = g.env.Admit(w.Backlog())
	}
	if err != nil {
		return supervisors.Ended(err)
	}
	cargo.First = g.slots.First()
	op := g.env.Requests.Begin(verb, slot)
	g.inLine(op, nil, func(error) { w.Post(request, op, cargo) })
	return op
}

// Rename renames a slot.
func (g *Game) Rename(from, to string) *Op {
	fault := cmp.Or(rules.CheckSlot(from), rules.CheckOwnSlot(to))
	if fault == nil && names.Slot(from) == names.Slot(to) {
		fault = errs.New(errs.InvalidInput, "%q and %q are one slot: names that differ only in case are the same", from, to)
	}
	return g.Send("rename slot", from, fault, &messages.RenameSlot{From: from, To: to}, &slots.Cargo{})
}

// Ask answers a question about the saving user's slots.
func Ask[T any](ctx context.Context, g *Game, fault error, answer func(*slots.Writer, *slots.First) (T, error)) (none T, err error) {
	w, err := g.Writer()
	if err = cmp.Or(g.env.Err(), fault, err); err != nil {
		return none, err
	}
	return slots.Ask(ctx, w, func(first *slots.First) (T, error) { return answer(w, first) })
}
