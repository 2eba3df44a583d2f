package contender

import (
	"context"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

type badgerEngine struct{ *badger.DB }

func openBadger(_ context.Context, setup Setup) (engine, error) {
	db, err := badger.Open(badger.DefaultOptions(setup.Dir).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithValueThreshold(1 << 10).
		WithCompression(options.None).
		WithBlockCacheSize(0). // as its manual advises without compression
		WithMetricsEnabled(false).
		WithLoggingLevel(badger.ERROR))
	return badgerEngine{db}, err
}

func (e badgerEngine) commit(_ context.Context, entries []entry) error {
	return e.Update(func(tx *badger.Txn) error {
		for _, entry := range entries {
			if err := tx.Set(entry.key, entry.value); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e badgerEngine) read(_ context.Context, key []byte, use func([]byte) error) error {
	return e.View(func(tx *badger.Txn) error {
		item, err := tx.Get(key)
		if err != nil {
			return err
		}
		return item.Value(use)
	})
}
