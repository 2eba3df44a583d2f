package savepoint

import (
	"context"

	"github.com/savepoint-runtime/savepoint/internal/game"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/slots"
)

// ExportBytes returns a slot's newest valid copy, for ImportBytes on any machine.
func (g *Game) ExportBytes(ctx context.Context, slot string) ([]byte, error) {
	return game.Ask(ctx, g.game, rules.CheckSlot(slot), func(w *slots.Writer, _ *slots.First) ([]byte, error) {
		return w.Export(slot)
	})
}

// ImportBytes stores an exported save in a slot that is free ([ErrSlotExists]).
// It trusts nothing in data, and stores nothing unless every check passes.
func (g *Game) ImportBytes(slot string, data []byte) *Op { return (*Op)(g.game.Import(slot, data)) }
