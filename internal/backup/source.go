package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Source is what a copy is made from: a store, or a backup of one.
type Source interface {
	// Check refuses a source that cannot be copied, before anything is written.
	Check(context.Context) error
	// Send calls put, from any goroutine, with each record of one instant. put keeps the data.
	Send(ctx context.Context, progress Progress, put func(storage.Key, []byte) error) error
}

// Unreadable stands for a record that has no readable copy. It is no record,
// so it loads as ErrDamaged.
var Unreadable = []byte("This record was damaged in the store that it was copied from.\n")

// Storage is an open storage, as a Source.
type Storage struct {
	// Name is that of a person's folder, and otherwise empty.
	Name string
	*vault.Vault
}

// Check implements Source.
func (s Storage) Check(ctx context.Context) error {
	unfinished, err := s.Exists(ctx, Mark)
	if unfinished {
		return ErrUnfinished
	}
	return err
}

// Send implements Source.
func (s Storage) Send(ctx context.Context, progress Progress, put func(storage.Key, []byte) error) error {
	progress("reading", -1)
	return s.WithIndexes(ctx, put, func() error { return s.sendRecords(ctx, progress, put) })
}

func (s Storage) sendRecords(ctx context.Context, progress Progress, put func(storage.Key, []byte) error) error {
	return s.Snapshot(ctx, func(from storage.Reader) error {
		keys, err := bare.KeysOf(ctx, from)
		if err != nil {
			return err
		}
		step := progress("copying", len(keys))
		return bare.SideBySide(ctx, len(keys), func(i int) error {
			defer step()
			found, err := s.ReadForCopy(ctx, bare.Ledgers{Read: from.Read, Keys: keys}, keys[i])
			for key, rival := range found.Rivals {
				err = errors.Join(err, put(key, rival))
			}
			if err != nil {
				return err
			}
			return put(keys[i], found.Data)
		})
	})
}

// Found is what a copy holds of one record.
type Found struct {
	// Data is Unreadable if the record is.
	Data []byte
	// Rivals are the losers of a fork, by their keys in the copy's history. The
	// source will put them into its own at the next save.
	Rivals map[storage.Key][]byte
	// Sound says that the record's copies were all in order.
	Sound bool
}

// ReadForCopy reads a record from a snapshot of the storage.
func (s Storage) ReadForCopy(ctx context.Context, from bare.Ledgers, key storage.Key) (found Found, err error) {
	// The caller's goroutines are outside the vault's guard, and the store may be the game's own.
	err = errs.Guard(errs.StorageFailed, "the store", func() error {
		stored, err := from.Read(ctx, key)
		if errors.Is(err, errs.Damaged) || err == nil && bytes.Equal(stored.Data, Unreadable) {
			found.Data = Unreadable
			return nil
		}
		found.Data, found.Sound = stored.Data, !stored.Forked && !stored.Recovered
		if err == nil && stored.Forked {
			found.Rivals, err = s.rivals(ctx, key, stored.Data)
		}
		if err == nil && stored.Recovered {
			found.Data, err = bare.StandIn(ctx, stored.Data, from)
		}
		return err
	})
	if err != nil {
		return Found{}, fmt.Errorf("copying %v: %w", key, err)
	}
	return found, nil
}

func (s Storage) rivals(ctx context.Context, key storage.Key, winner []byte) (map[storage.Key][]byte, error) {
	copies, err := s.Copies(ctx, key)
	rivals := map[storage.Key][]byte{}
	for _, rival := range copies {
		if rival.Err == nil && !bytes.Equal(rival.Data, winner) {
			sum := sha256.Sum256(rival.Data)
			rivals[storage.Key{Space: storage.History, Name: key.Name, Item: fmt.Sprintf("%s%x", storage.ForkItem, sum[:8])}] = rival.Data
		}
	}
	return rivals, err
}
