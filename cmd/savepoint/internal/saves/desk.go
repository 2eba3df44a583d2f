package saves

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Make makes an edit or a restore without the game's types. If a server has the
// record, that makes it.
func (s *Store) Make(ctx context.Context, o history.Order) error {
	shelf := &s.Queue.Shelf
	return shelf.Deliver(ctx, o, func() error { return shelf.MakeStored(ctx, o, nil) })
}

// Desk makes the changes of the admin pages. It opens its place for each of them,
// so that the pages keep no game from starting.
type Desk struct {
	Place Place
	// mu lets one change run at a time, since a folder takes one writer.
	mu sync.Mutex
}

func (d *Desk) change(ctx context.Context, use func(*Store) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.Place.Change(ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// Make is Store.Make.
func (d *Desk) Make(ctx context.Context, o history.Order) error {
	return d.change(ctx, func(s *Store) error { return s.Make(ctx, o) })
}

// Erase erases the record that a change is to.
func (d *Desk) Erase(ctx context.Context, change *messages.Change) error {
	return d.change(ctx, func(s *Store) error {
		_, err := s.Erase(Record{Key: history.KeyOf(change)}, change, func(Erased) error { return nil })
		return err
	})
}

// Note logs something that changes no record.
func (d *Desk) Note(ctx context.Context, change *messages.Change) error {
	return d.change(ctx, func(s *Store) error { return s.Queue.Shelf.LogWith(change) })
}

// IsHeld reports whether another process has the folder open.
func (d *Desk) IsHeld() bool {
	if d.Place.Dir == "" || d.Place.isClosedFolder() {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	// A crash leaves the file behind, so only the lock on it tells.
	lock := flock.New(filepath.Join(d.Place.Dir, d.Place.Prefix+"@lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && !errors.Is(err, os.ErrNotExist)
}

// OnePlace returns the place that a filter leaves, and refuses to guess among several.
func (l Location) OnePlace(ctx context.Context, filter Filter) (Place, error) {
	places, err := l.Places(ctx, filter)
	if err != nil {
		return Place{}, err
	} else if len(places) > 1 {
		return Place{}, errs.New(errs.InvalidInput, `%s holds several sets of saves; choose with %s (--user=. for those of nobody)`, l, choices(places))
	}
	return places[0], nil
}
