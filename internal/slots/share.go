package slots

import (
	"cmp"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Export returns a slot's newest valid copy, in pieces.
func (w *Writer) Export(slot string) ([][]byte, error) {
	pieces, err := w.export(slot)
	return pieces, explain("exporting", slot, err)
}

func (w *Writer) export(slot string) ([][]byte, error) {
	stored, err := w.Home.Vault.Read(w.ctx(), names.Slot(slot))
	if err != nil {
		return nil, err
	}
	parsed, err := record.Parse(stored.Data, w.Schema.Limit)
	if err != nil {
		return nil, err
	}
	w.Home.ReportCopies(w.Home.Record(event.Slot, slot), stored, parsed.Header)
	pieces, err := record.Build(parsed.Header, parsed.Thumbnail, parsed.Body, w.Schema.Limit)
	if err != nil {
		return nil, err
	}
	return pieces, rules.CheckSharedHeader(len(pieces[0]))
}

// Import is the step that stores a stranger's save, once it has passed every check.
func (w *Writer) Import(cargo *Cargo, slot string) error {
	return explain("importing into", slot, w.importData(cargo, slot, cargo.Data))
}

func (w *Writer) importData(cargo *Cargo, slot string, data []byte) error {
	if head, need, err := record.ParseHead(data); err == nil && need == 0 {
		if err := w.Schema.CheckKind(head.Header); err != nil {
			return err
		}
	}
	parsed, err := record.Parse(data, w.Schema.Limit)
	if err != nil {
		return err
	}
	if err := cmp.Or(state.Verify(parsed.Body), w.Schema.Check(parsed.Header)); err != nil {
		return err
	}
	if err := w.checkRun(&cargo.First, parsed.Header.GetSlot(), false); err != nil {
		return err
	}
	if err := w.checkVacant(slot); err != nil {
		return err
	}
	if err := w.renew(cargo, parsed, nil, slot); err != nil {
		return err
	}
	parsed.Header.Slot.Kind, parsed.Header.Slot.ProfileKey = messages.SlotKind_SLOT_KIND_IMPORTED, cargo.profileKey()
	write, err := w.create(names.Slot(slot), parsed)
	if err != nil {
		return err
	}
	if err := w.Home.Queue.Write(write); err != nil {
		return taken(slot, err)
	}
	w.cancelRetriesOf(slot)
	return nil
}
