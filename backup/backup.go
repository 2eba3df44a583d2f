// Package backup keeps backups of a store somewhere else: in a folder, or with
// package s3 in a bucket.
//
// Each backup is of one instant, and uploads only what has changed since the last.
// [Start] makes them on a schedule. [Recover] rebuilds a store from one, as does
// the savepoint command. docs/backups.md is the manual.
package backup

import (
	"context"
	"errors"
	"slices"
	"time"

	copying "github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Place holds the objects that backups are made of. Their names are paths with
// slashes. Its methods are called from many goroutines, and each must see what
// earlier calls have done, on any server.
type Place interface {
	// Put stores an object whole or not at all, and returns nil once it is
	// durable. It does not keep data.
	Put(ctx context.Context, name string, data []byte) error
	// Get returns length bytes of an object from offset on, or fewer if it ends
	// first. If there is no such object it gives [storage.ErrNotFound].
	Get(ctx context.Context, name string, offset, length int64) ([]byte, error)
	// List returns the size of each object at any depth under a folder, by its
	// whole name. The folder has no slash at its end, and "" is the top.
	List(ctx context.Context, folder string) (map[string]int64, error)
	// Delete removes an object, if it is there.
	Delete(ctx context.Context, name string) error
	// String names the place for people, without any secret.
	String() string
}

// Folder returns a place in dir. The first backup makes dir, but not the folders above it.
func Folder(dir string) Place { return archive.Folder(dir) }

// Info describes a backup.
type Info struct {
	// ID names it in its place.
	ID string
	// Prefix is the FilePrefix, with the Instance, of the saves that it holds.
	Prefix string
	// Time is the instant as of which it holds the store.
	Time time.Time
	// Records and Bytes are what a recovery gives.
	Records int
	Bytes   int64
	// Uploaded is how many bytes it added to the place.
	Uploaded int64
	// Unreadable names the records that were damaged in the store itself.
	Unreadable []string
	// Err is nil for a healthy backup. Otherwise it is [storage.ErrDamaged], and
	// names each object that is known to be missing or damaged.
	Err error
}

var errNoPlace = errs.New(errs.InvalidInput, "the place is nil; give one such as backup.Folder(dir)")

// List returns the backups in a place, newest first. It checks that their objects
// are there, at the right size, and leaves reading them to [Verify].
func List(ctx context.Context, place Place) ([]Info, error) {
	if place == nil {
		return nil, errNoPlace
	}
	catalogs, err := archive.Catalogs(ctx, place, "")
	var all []Info
	for _, c := range catalogs {
		for _, b := range c.Backups {
			all = append(all, Info(b.Info))
		}
	}
	slices.SortStableFunc(all, func(a, b Info) int { return b.Time.Compare(a.Time) })
	return all, err
}

// Verify reads all that a backup holds. Its error names each object that is missing or damaged.
func Verify(ctx context.Context, place Place, id string) error {
	if place == nil {
		return errNoPlace
	}
	_, b, err := archive.Find(ctx, place, id)
	if err != nil {
		return err
	}
	return b.Verify(ctx, copying.Silent)
}

// Open returns a backup as a store that can only be read, and needs no Close.
// Reading one record downloads little more than that record. An account that
// a later backup knows to be erased is [storage.ErrNotFound].
func Open(ctx context.Context, place Place, id string) (storage.Store, error) {
	opened, err := open(ctx, place, id)
	if err != nil {
		return nil, err
	}
	return opened.Store(""), nil
}

func open(ctx context.Context, place Place, id string) (*archive.Opened, error) {
	if place == nil {
		return nil, errNoPlace
	}
	c, b, err := archive.Find(ctx, place, id)
	if err != nil {
		return nil, err
	}
	return c.Open(ctx, b)
}

// Recover rebuilds a backup in an empty store that is not open, reads it back,
// and erases the accounts that have been erased since. It returns the time after
// which erasures are unknown.
//
// A recovery that fails leaves a store that no runtime opens, and can be run again.
// Records that were damaged when the backup was made give [storage.ErrDamaged]
// once all the others are recovered.
func Recover(ctx context.Context, place Place, id string, to storage.Store) (erasuresUntil time.Time, err error) {
	if to == nil {
		return time.Time{}, errs.New(errs.InvalidInput, "the destination is nil; give a store such as folder.New(dir)")
	}
	opened, err := open(ctx, place, id)
	if err != nil {
		return time.Time{}, err
	}
	done, err := archive.Recover(ctx, []*archive.Opened{opened}, func() storage.Store { return to }, archive.RecoverOptions{})
	return opened.ErasuresUntil, errors.Join(err, done.Err())
}
