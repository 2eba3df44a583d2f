package pages

import (
	"errors"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage"
)

type backupsPage struct {
	// Place is empty if the pages have none.
	Place string
	All   []backup.Info
}

func (v *visit) backups() (err error) {
	title := "Backups"
	if v.namesRecord() {
		h, err := v.about()
		if err != nil {
			return err
		}
		title += " of " + h.Name
	}
	var page backupsPage
	if v.Backups != nil {
		page.Place = v.Backups.String()
		page.All, err = v.ownBackups()
	}
	if err != nil {
		return err
	}
	return v.show("backups", title, page)
}

// ownBackups leaves out those of other games that share the place.
func (v *visit) ownBackups() ([]backup.Info, error) {
	all, err := backup.List(v.ctx, v.Backups)
	if errors.Is(err, errs.NotFound) {
		return nil, nil // the first backup makes the place
	}
	return slices.DeleteFunc(all, func(b backup.Info) bool { return b.Prefix != v.Prefix }), err
}

// backupsCopy returns a record as a backup has it.
func (v *visit) backupsCopy(id string, key storage.Key) (*version, error) {
	if v.Backups == nil {
		return nil, errs.New(errs.NotFound, "these pages have been given no backups")
	} else if !strings.HasPrefix(id, v.Prefix+"/") {
		return nil, errs.New(errs.NotFound, "there is no such backup")
	}
	catalog, found, err := archive.Find(v.ctx, v.Backups, id)
	if err != nil {
		return nil, err
	}
	opened, err := catalog.Open(v.ctx, found)
	if err != nil {
		return nil, err
	}
	if err := opened.CheckNotErased(v.ctx, v.Shelf.Vault, key); errors.Is(err, errs.NotFound) {
		return nil, errs.New(errs.NotFound, "the account has been erased since that backup, so its copy there is not shown")
	} else if err != nil {
		return nil, err
	}
	from := opened.Store("")
	stored, err := from.Read(v.ctx, key)
	if errors.Is(err, errs.NotFound) {
		return nil, errs.New(errs.NotFound, "that backup has no copy of it")
	} else if err != nil {
		return nil, err
	}
	parsed, err := record.Parse(stored.Data, v.Shelf.Limit)
	return &version{ID: inBackup + id, Source: "the copy in backup " + id, Record: parsed, backup: from}, err
}
