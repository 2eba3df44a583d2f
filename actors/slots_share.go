package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/actors/internal/exports"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/messages"
)

// CheckFiles refuses the calls that need a folder for exports, where there is none.
func (h *host) CheckFiles() error {
	if h.Settings.Sharing.HasFiles {
		return nil
	}
	return h.errNoFiles()
}

func (h *host) errNoFiles() error {
	const text = "the platform has no files, or the storage has no folder and Sharing.InDocuments is not set; ask HasFiles first, or use ExportBytes and ImportBytes"
	h.Report.Diagnose(event.NoFiles, "", text)
	return errs.New(errs.InvalidInput, text)
}

// withExports calls use with the folder of this storage's exports.
func (w *SlotWork) withExports(ctx context.Context, use func(exports.Folder) error) error {
	sharing := w.Settings.Sharing
	dir := cmp.Or(sharing.Documents, w.vault.Dir())
	if dir == "" {
		return w.errNoFiles()
	}
	if w.person != "" && (dir == sharing.Documents || dir == w.game.roster.Load().stores[0].vault.Dir()) {
		dir = filepath.Join(dir, "user_"+names.Safe(w.person))
	}
	folder := exports.Folder{FS: vfs.From(w.ctx()), Dir: filepath.Join(dir, sharing.Folder), Sharing: sharing}
	var err error
	if shut := w.vault.WhileOpen(ctx, func() { err = use(folder) }); shut != nil {
		return shut
	}
	return err
}

// Exports lists the folder of exports.
func (w *SlotWork) Exports(ctx context.Context) ([]ListedSlot, error) {
	var files []exports.File
	err := w.withExports(ctx, func(folder exports.Folder) (err error) {
		files, err = folder.List(ctx)
		return err
	})
	if err = errors.Join(err, w.vault.Err()); err != nil {
		return nil, fmt.Errorf("listing the exports: %w", err)
	}
	all := make([]ListedSlot, len(files))
	for i, file := range files {
		if file.Err == nil {
			file.Err = rules.CheckStranger(file.Header, w.game.plan.Version)
		}
		all[i] = ListedSlot{Name: file.Name, Listed: vault.Listed{Head: file.Head, Err: file.Err}}
	}
	return all, nil
}

func (w *SlotWork) exportFile(slot, name string) error {
	pieces, err := w.Export(slot)
	if err != nil {
		return err
	}
	err = explainSlot("exporting", slot, w.withExports(w.ctx(), func(folder exports.Folder) error { return folder.Write(name, pieces) }))
	if errors.Is(err, errs.NameCollision) {
		w.Report.Diagnose(event.ExportNameTaken, name, "%v", err)
	} else if willRetry(err) {
		w.Report.Fail("an export", err)
	}
	return err
}

// Export returns a slot's newest valid copy, in pieces.
func (w *SlotWork) Export(slot string) (pieces [][]byte, err error) {
	defer func() { err = explainSlot("exporting", slot, err) }()
	key, err := w.find(slot, toRead)
	if err != nil {
		return nil, err
	}
	stored, parsed, err := w.vault.Parse(w.ctx(), key, w.game.plan.Limit)
	if err != nil {
		return nil, err
	}
	w.reportCopies(w.about(event.Slot, slot), key, stored, parsed.Header)
	rules.RemoveAccount(parsed.Header)
	if pieces, err = record.Build(parsed.Header, parsed.Thumbnail, parsed.Body, w.game.plan.Limit); err != nil {
		return nil, err
	}
	if err := rules.CheckSharedHeader(len(pieces[0])); err != nil {
		return nil, err
	}
	var unpacked int64
	for _, section := range parsed.Body.Sections {
		unpacked += section.Cost()
	}
	if sharing := w.Settings.Sharing; stored.Size > sharing.MaxImportSize || unpacked > sharing.MaxUnpacked() {
		w.Report.Log.Warn("an export is too large for this game to import; raise Sharing.MaxImportSize", zap.String("slot", slot))
	}
	return pieces, nil
}

// importSlot stores a stranger's save, once it has passed every check.
func (w *SlotWork) importSlot(m *messages.ImportSlot) (err error) {
	data, doing := m.GetData(), "importing into"
	if m.GetFile() != "" {
		doing = fmt.Sprintf("importing %q into", m.GetFile())
		err = w.withExports(w.ctx(), func(folder exports.Folder) (err error) {
			data, err = folder.Read(m.GetFile())
			return err
		})
	}
	if err == nil {
		err = w.importData(m.GetSlot(), data)
	}
	return explainSlot(doing, m.GetSlot(), err)
}

func (w *SlotWork) importData(slot string, data []byte) error {
	parsed, err := w.parseStranger(data)
	if err != nil {
		return err
	}
	if parsed.Header.GetSlot().GetRunSave() > 0 && w.lacksLedger() {
		return errJoinFirst
	}
	if err := w.checkRun(parsed.Header.GetSlot(), false); err != nil {
		return err
	}
	key, err := w.vacancy(slot, w.ownerKey(w.owner))
	if err != nil {
		return err
	}
	// Loads have no allowance, since whatever saves must load. This trial stands
	// in for them, and keeps a save that cannot be loaded from being continued.
	if _, err := w.game.plan.DecodeWithin(parsed, w.Settings.Sharing.MaxMemory()); err != nil {
		return err
	}
	if err := w.renew(parsed, nil, slot); err != nil {
		return err
	}
	rules.MarkImported(parsed.Header, w.owner.GetProfile().GetAddress().GetName(), rand.Uint64(), w.Clock.Now())
	parsed.Header.Slot.Own = w.Settings.Profiles.OwnSlots()
	write, err := w.create(key, parsed)
	if err != nil {
		return err
	}
	return taken(slot, w.queue.Write(write))
}

// parseStranger makes the checks that need no storage, the cheapest first.
func (w *SlotWork) parseStranger(data []byte) (*record.Record, error) {
	plan, sharing := w.game.plan, w.Settings.Sharing
	head, need, err := record.ParseHead(data[:min(len(data), rules.MaxSharedHeader)])
	if err = cmp.Or(err, rules.CheckSharedHeader(need)); err == nil && need == 0 {
		err = plan.CheckKind(head.Header)
	}
	if err != nil {
		return nil, err
	}
	limit := min(plan.Limit, sharing.MaxUnpacked())
	parsed, err := record.ParseExport(data, limit)
	if errors.Is(err, errs.InvalidInput) && limit < plan.Limit {
		err = errs.New(errs.InvalidInput, "it unpacks to more than %d bytes; if it is genuine, raise Sharing.MaxImportSize", limit)
	}
	if err != nil {
		return nil, err
	}
	parsed.Body.Limit = plan.Limit
	return parsed, cmp.Or(state.VerifyWithin(parsed.Body, sharing.MaxMemory()), rules.CheckStranger(parsed.Header, plan.Version))
}
