package pages

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/errs"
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

func (v *visit) readBackup(id string, key storage.Key) ([]byte, error) {
	if v.Backups == nil {
		return nil, errs.New(errs.NotFound, "these pages have been given no backups")
	}
	all, err := v.ownBackups()
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all, func(b backup.Info) bool { return b.ID == id })
	if at < 0 {
		return nil, errs.New(errs.NotFound, "there is no such backup; it may have been thinned out")
	}
	// The backups know only of erasures up to the newest of them.
	if erased, err := v.Shelf.ErasedSince(v.ctx, key, all[at].Time); err != nil {
		return nil, err
	} else if erased {
		return nil, errs.New(errs.NotFound, "the account has been erased since that backup, so its copy there is not shown")
	}
	opened, err := backup.Open(v.ctx, v.Backups, id)
	if err != nil {
		return nil, err
	}
	stored, err := opened.Read(v.ctx, key)
	if errors.Is(err, errs.NotFound) {
		err = errs.New(errs.NotFound, "that backup has no copy of it")
	}
	return stored.Data, err
}
