package slots

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/exports"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
)

// CheckFiles refuses the calls that need a folder for exports, where there is none.
func (s *Shared) CheckFiles() error {
	if s.Env.Settings.Sharing.HasFiles {
		return nil
	}
	return s.errNoFiles()
}

func (s *Shared) errNoFiles() error {
	const text = "the platform has no files, or the storage has no folder and Sharing.InDocuments is not set; ask HasFiles first, or use ExportBytes and ImportBytes"
	s.Env.Report.Diagnose(event.NoFiles, "", text)
	return errs.New(errs.InvalidInput, text)
}

// withExports calls use with the folder of this storage's exports.
func (w *Writer) withExports(ctx context.Context, use func(exports.Folder) error) error {
	sharing, dir := w.Env.Settings.Sharing, w.Home.Vault.Dir()
	if sharing.Documents != "" {
		dir = sharing.Documents
	}
	if dir == "" {
		return w.errNoFiles()
	}
	if w.Home.Person != "" && (dir == sharing.Documents || dir == w.Roster.Root.Vault.Dir()) {
		dir = filepath.Join(dir, "user_"+names.Safe(w.Home.Person))
	}
	folder := exports.Folder{FS: vfs.From(w.ctx()), Dir: filepath.Join(dir, sharing.Folder), Sharing: sharing}
	var err error
	if shut := w.Home.Vault.WhileOpen(ctx, func() { err = use(folder) }); shut != nil {
		return shut
	}
	return err
}

// ExportFile is the step that writes a slot into the folder of exports.
func (w *Writer) ExportFile(slot, name string) error {
	pieces, err := w.Export(slot)
	if err != nil {
		return err
	}
	err = explain("exporting", slot, w.withExports(w.ctx(), func(folder exports.Folder) error { return folder.Write(name, pieces) }))
	if errors.Is(err, errs.NameCollision) {
		w.Env.Report.Diagnose(event.ExportNameTaken, name, "%v", err)
	} else if WillRetry(err) {
		w.Env.Report.Fail("an export", err)
	}
	return err
}

// Exports lists the folder of exports.
func (w *Writer) Exports(ctx context.Context) ([]Listed, error) {
	var files []exports.File
	err := w.withExports(ctx, func(folder exports.Folder) (err error) {
		files, err = folder.List(ctx)
		return err
	})
	if err = errors.Join(err, w.Home.Vault.Err()); err != nil {
		return nil, fmt.Errorf("listing the exports: %w", err)
	}
	all := make([]Listed, len(files))
	for i, file := range files {
		if file.Err == nil {
			file.Err = rules.CheckStranger(file.Header, w.Schema.Version)
		}
		all[i] = Listed{Name: file.Name, Listed: vault.Listed{Head: file.Head, Err: file.Err}}
	}
	return all, nil
}

// ImportFile is the step that imports from the folder of exports.
func (w *Writer) ImportFile(cargo *Cargo, slot, name string) error {
	var data []byte
	err := w.withExports(w.ctx(), func(folder exports.Folder) (err error) {
		data, err = folder.Read(name)
		return err
	})
	if err == nil {
		err = w.importData(cargo, slot, data)
	}
	return explain(fmt.Sprintf("importing %q into", name), slot, err)
}
