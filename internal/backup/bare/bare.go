// Package bare works on a store that no runtime drives, as a backup's
// destination or the savepoint command does. It knows nothing of the game's types.
package bare

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Limit is the highest MaxRecordSize that a game can have set.
const Limit = 2 << 30

// Store is an open store, with the queue that its writes go through.
type Store struct {
	*vault.Vault
	Queue *commit.Queue

	closing sync.Once
}

// Open opens a store.
func Open(ctx context.Context, store storage.Store, options storage.Options) (*Store, error) {
	options.MaxRecordSize = Limit
	v := vault.New(ctx, store, vault.Options{Store: options})
	if err := v.OpenNow(ctx); err != nil {
		return nil, err
	}
	settings := &rules.Settings{MaxRecordSize: Limit}
	return &Store{Vault: v, Queue: commit.NewQueue(v, settings, platform.SystemClock{}, &report.Counters{}, nil)}, nil
}

// Close closes the store. A second call does nothing.
func (s *Store) Close() (err error) {
	s.closing.Do(func() {
		s.Shut(errs.Closed)
		s.Queue.Shut(errs.Closed)
		s.Queue.Close()
		err = s.Vault.Close()
	})
	return err
}

// readers is enough to keep a disk busy, and to fill a database's batches.
const readers = 32

// SideBySide calls visit with each index below count, until one fails.
func SideBySide(ctx context.Context, count int, visit func(int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(readers, count) {
		workers.Go(func() error {
			for i := int(taken.Add(1)); i <= count && ctx.Err() == nil; i = int(taken.Add(1)) {
				if err := visit(i - 1); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return workers.Wait()
}

// AllKeys returns the key of every record.
func (s *Store) AllKeys(ctx context.Context) (keys []storage.Key, err error) {
	err = s.Reading(ctx, func(from storage.Reader) (err error) {
		keys, err = KeysOf(ctx, from)
		return err
	})
	return keys, err
}

// KeysOf is AllKeys of a snapshot.
func KeysOf(ctx context.Context, from storage.Reader) (keys []storage.Key, err error) {
	for _, space := range storage.Spaces() {
		for key, err := range from.List(ctx, space, "") {
			if err != nil {
				return nil, err
			}
			keys = append(keys, key)
		}
	}
	return keys, nil
}
