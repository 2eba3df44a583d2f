package savepoint

import (
	"bytes"
	"context"

	"github.com/savepoint-runtime/savepoint/internal/game"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/slots"
)

// HasFiles reports whether Export, Exports and Import work here. They need a
// platform whose players can reach files, and either a storage with a folder or
// Sharing.InDocuments. Otherwise they are [ErrInvalidInput].
func (rt *Runtime) HasFiles() bool { return rt.system.Env.Settings.Sharing.HasFiles }

// Export writes a slot's newest valid copy to a file in the folder of exports,
// whole or not at all. name is 1 to 64 letters, digits, "_", "-" and inner
// spaces. It replaces an earlier export, but no other file ([ErrNameCollision]).
func (g *Game) Export(slot, name string) *Op { return (*Op)(g.game.ExportFile(slot, name)) }

// Exports lists the saves among the first 1,000 files in the folder of exports,
// newest first, under the names that Import takes. It reads their headers only.
func (g *Game) Exports(ctx context.Context) ([]SlotInfo, error) {
	all, err := g.game.Exports(ctx)
	return slotInfosOf(all), err
}

// Import is ImportBytes of a file in the folder of exports.
func (g *Game) Import(slot, name string) *Op { return (*Op)(g.game.ImportFile(slot, name)) }

// ExportBytes returns a slot's newest valid copy, for ImportBytes on any machine.
func (g *Game) ExportBytes(ctx context.Context, slot string) ([]byte, error) {
	return game.Ask(ctx, g.game, rules.CheckSlot(slot), func(w *slots.Writer, _ *slots.First) ([]byte, error) {
		pieces, err := w.Export(slot)
		return bytes.Join(pieces, nil), err
	})
}

// ImportBytes stores an exported save in a slot that is free ([ErrSlotExists]).
// It trusts nothing in data, and stores nothing unless every check passes.
func (g *Game) ImportBytes(slot string, data []byte) *Op { return (*Op)(g.game.Import(slot, data)) }
