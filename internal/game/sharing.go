package game

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/messages"
)

// longestFileName is that of common file systems, in characters.
const longestFileName = 255

// Import stores data, which the caller keeps, in an empty slot.
func (g *Game) Import(slot string, data []byte) *Op {
	cargo, fault := &slots.Cargo{}, cmp.Or(rules.CheckOwnSlot(slot), g.env.Settings.Sharing.CheckImportSize(int64(len(data))))
	if fault == nil {
		cargo.Data = slices.Clone(data)
	}
	return g.Send("import into slot", slot, fault, &messages.ImportSlot{Slot: slot}, cargo)
}

// ExportFile writes a slot into the folder of exports.
func (g *Game) ExportFile(slot, name string) *Op {
	fault := g.checkFile(name, names.CheckFile("export name", name))
	return g.Send("export slot", slot, fault, &messages.ExportSlot{Slot: slot, File: name}, &slots.Cargo{})
}

// ImportFile stores a file from the folder of exports in an empty slot. Others
// name that file, so it need not follow the rule for our own names.
func (g *Game) ImportFile(slot, name string) *Op {
	fault := names.Check("export name", name, longestFileName)
	if fault == nil && strings.Contains(name, "/") {
		fault = errs.New(errs.InvalidInput, "%q is a path; give a name that Exports lists, or read the file and use ImportBytes", name)
	}
	fault = cmp.Or(g.checkFile(name, fault), rules.CheckOwnSlot(slot))
	return g.Send("import into slot", slot, fault, &messages.ImportFile{Slot: slot, File: name}, &slots.Cargo{})
}

// Exports lists the folder of exports.
func (g *Game) Exports(ctx context.Context) ([]slots.Listed, error) {
	return Ask(ctx, g, g.slots.CheckFiles(), func(w *slots.Writer, first *slots.First) ([]slots.Listed, error) {
		all, err := w.Exports(ctx)
		return w.MarkEnded(first, all), err
	})
}

// checkFile returns why a file cannot be used, given the fault in its name.
func (g *Game) checkFile(name string, fault error) error {
	if err := g.slots.CheckFiles(); err != nil {
		return err
	}
	if fault != nil {
		g.env.Report.Diagnose(event.ExportNameInvalid, names.Safe(name), "%v", fault)
	}
	return fault
}
