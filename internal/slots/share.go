package slots

import (
	"cmp"
	"errors"
	"math/rand/v2"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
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
	if details := parsed.Header.GetSlot(); details != nil && w.Env.Settings.Profiles.Keys == rules.ByProvider {
		// An account's key, which an automatic slot's name holds too, is not for strangers.
		parsed.Header.Name, details.ProfileKey = "", ""
	}
	pieces, err := record.Build(parsed.Header, parsed.Thumbnail, parsed.Body, w.Schema.Limit)
	if err == nil {
		err = rules.CheckSharedHeader(len(pieces[0]))
	}
	if err != nil {
		return nil, err
	}
	var unpacked int64
	for _, section := range parsed.Body.Sections {
		unpacked += section.Cost()
	}
	if sharing := w.Env.Settings.Sharing; stored.Size > sharing.MaxImportSize || unpacked > sharing.MaxUnpacked() {
		w.Env.Report.Log.Warn("an export is too large for this game to import; raise Sharing.MaxImportSize", zap.String("slot", slot))
	}
	return pieces, nil
}

// Import is the step that stores a stranger's save, once it has passed every check.
func (w *Writer) Import(cargo *Cargo, slot string) error {
	return explain("importing into", slot, w.importData(cargo, slot, cargo.Data))
}

func (w *Writer) importData(cargo *Cargo, slot string, data []byte) error {
	parsed, err := w.parseStranger(data)
	if err != nil {
		return err
	}
	if parsed.Header.GetSlot().GetRunSave() > 0 && w.lacksLedger(&cargo.First) {
		return errJoinFirst
	}
	if err := cmp.Or(w.checkRun(&cargo.First, parsed.Header.GetSlot(), false), w.checkVacant(slot)); err != nil {
		return err
	}
	// Loads have no allowance, since whatever saves must load. This trial stands
	// in for them, and keeps a save that cannot be loaded from being continued.
	if _, err := w.Schema.DecodeWithin(parsed, w.Env.Settings.Sharing.MaxMemory()); err != nil {
		return err
	}
	if err := w.renew(cargo, parsed, nil, slot); err != nil {
		return err
	}
	rules.MarkImported(parsed.Header, cargo.profileKey(), rand.Uint64(), w.Env.Clock.Now())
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

// parseStranger makes the checks that need no storage, the cheapest first.
func (w *Writer) parseStranger(data []byte) (*record.Record, error) {
	head, need, err := record.ParseHead(data[:min(len(data), rules.MaxSharedHeader)])
	if err = cmp.Or(err, rules.CheckSharedHeader(need)); err == nil && need == 0 {
		err = w.Schema.CheckKind(head.Header)
	}
	if err != nil {
		return nil, err
	}
	sharing := w.Env.Settings.Sharing
	limit := min(w.Schema.Limit, sharing.MaxUnpacked())
	parsed, err := record.Parse(data, limit)
	if errors.Is(err, errs.InvalidInput) && limit < w.Schema.Limit {
		err = errs.New(errs.InvalidInput, "it unpacks to more than %d bytes; if it is genuine, raise Sharing.MaxImportSize", limit)
	}
	if err != nil {
		return nil, err
	}
	parsed.Body.Limit = w.Schema.Limit
	return parsed, cmp.Or(state.VerifyWithin(parsed.Body, sharing.MaxMemory()), rules.CheckStranger(parsed.Header, w.Schema.Version))
}
