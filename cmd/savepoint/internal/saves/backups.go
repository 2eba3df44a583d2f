package saves

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/backup/s3"
	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/storage"
)

// IsBucket reports whether an argument is an S3 address. One that may have a key in it is not.
func IsBucket(text string) bool {
	rest, found := strings.CutPrefix(text, "s3://")
	return found && !strings.ContainsAny(rest, "@?:")
}

// ParseBackupPlace reads a folder's path or an S3 address.
func ParseBackupPlace(text string) (archive.Place, error) {
	switch {
	case strings.HasPrefix(text, "s3://"):
		return s3.New(text, s3.Options{})
	case MayHoldPassword(text):
		return nil, errs.New(errs.InvalidInput, "backups are kept in a folder or at s3://bucket/prefix, and this is another kind of address; check the order of the arguments")
	case text == "":
		return nil, errs.New(errs.InvalidInput, `the path of the backups is empty; give a folder, or "." for this one`)
	}
	return archive.Folder(text), nil
}

// holdsBackups reports whether an argument is a place of backups, and no store.
func holdsBackups(ctx context.Context, text string) bool {
	if strings.HasPrefix(text, "s3://") {
		return true
	} else if !archive.Folder(text).HasSeries() {
		return false
	}
	_, err := Location{Dir: text}.Places(ctx, Filter{})
	return errors.Is(err, ErrEmpty)
}

// FindPlaces returns the places of a store; or, given where backups are kept, those
// of the last one at or before a time, which can only be read.
func FindPlaces(ctx context.Context, text string, filter Filter, at time.Time) ([]Place, error) {
	if !holdsBackups(ctx, text) {
		location, err := ParseLocation(text)
		if err != nil {
			return nil, err
		} else if !at.IsZero() {
			return nil, errs.New(errs.InvalidInput, `--at chooses among the backups that "savepoint backup" has made, and %s is a store`, location)
		}
		return location.Places(ctx, filter)
	}
	kept, err := ParseBackupPlace(text)
	if err != nil {
		return nil, err
	}
	backups, err := archive.OpenAt(ctx, kept, filter.Prefix, at)
	var places []Place
	for _, opened := range backups {
		for _, person := range append([]string{""}, opened.People()...) {
			if user := strings.TrimPrefix(person, personPrefix); filter.takesUser(user) {
				places = append(places, Place{Location: Location{backup: opened, person: person}, User: user, Prefix: opened.Prefix})
			}
		}
	}
	if err == nil && len(places) == 0 {
		err = errs.New(errs.NotFound, "the backup holds no saves for the user %q", filter.User)
	}
	return places, err
}

// checkNotErased refuses a backup's record of an account that the store has
// erased since, which not even the newest backup may know.
func (s *Store) checkNotErased(ctx context.Context, r Record) error {
	if r.Place.backup == nil {
		return nil
	}
	return s.asSelf(func() error { return r.Place.backup.CheckNotErased(ctx, s.Vault, r.Key) })
}

// lettersIn is history.LettersIn for a backup or a copy. The store itself gives none.
func (s *Store) lettersIn(ctx context.Context, from *Store, key storage.Key) (letters map[string][]byte, unreadable int, err error) {
	if from == s {
		return nil, 0, nil
	}
	err = s.asSelf(func() error {
		return from.Reading(ctx, func(then storage.Reader) (err error) {
			letters, unreadable, err = history.LettersIn(ctx, then, key)
			return err
		})
	})
	return letters, unreadable, err
}

// Backup makes a backup of each file prefix, or unless prefix is empty of that one.
// It also returns why they may lack saves.
func Backup(ctx context.Context, from Location, to archive.Place, prefix string, options archive.TakeOptions) (made []archive.Info, lost []error, err error) {
	places, err := from.Places(ctx, Filter{Prefix: prefix})
	if err != nil {
		return nil, nil, err
	}
	if dir, isFolder := to.(archive.Folder); isFolder {
		if err := CheckFolder(filepath.Dir(filepath.Clean(string(dir)))); err != nil {
			return nil, nil, err
		}
		if _, err := (Location{Dir: string(dir)}).Places(ctx, Filter{}); err == nil {
			return nil, nil, errs.New(errs.InvalidInput, "%q holds saves; give the backups a folder of their own", dir)
		} else if !errors.Is(err, errs.NotFound) {
			return nil, nil, err
		}
	}
	lost, err = withStorages(ctx, from, places, func(sets []storageSet) error {
		for _, set := range sets {
			info, err := archive.Series{Place: to, Prefix: set.prefix}.Take(ctx, set.storages, options)
			if err != nil {
				return fmt.Errorf("backing up the saves with the prefix %q: %w", set.prefix, err)
			}
			made = append(made, info)
		}
		return nil
	})
	return made, lost, err
}

// Recover rebuilds backups in an empty store.
func Recover(ctx context.Context, backups []*archive.Opened, to Location, progress backup.Progress, salvage bool) (archive.Recovered, error) {
	if to.Dir != "" {
		if err := CheckFolder(filepath.Dir(filepath.Clean(to.Dir))); err != nil {
			return archive.Recovered{}, err
		} else if archive.Folder(to.Dir).HasSeries() {
			return archive.Recovered{}, errs.New(errs.InvalidInput, "%q holds backups; give a new or empty folder for the store", to.Dir)
		}
	}
	return archive.Recover(ctx, backups, to.Store, archive.RecoverOptions{Progress: progress, Salvage: salvage})
}
