package contender

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

type pebbleEngine struct{ *pebble.DB }

type quietPebble struct{ pebble.Logger }

func (quietPebble) Infof(string, ...any) {}

func openPebble(separateValues bool) func(context.Context, Setup) (engine, error) {
	return func(_ context.Context, setup Setup) (engine, error) {
		o := &pebble.Options{
			FormatMajorVersion:          pebble.FormatNewest,
			Logger:                      quietPebble{pebble.DefaultLogger},
			CacheSize:                   512 << 20, // memtables are charged to it
			MemTableSize:                64 << 20,
			MemTableStopWritesThreshold: 4,
			L0CompactionThreshold:       4,
			L0StopWritesThreshold:       1000,
			LBaseMaxBytes:               512 << 20,
			MaxOpenFiles:                10_000,
			CompactionConcurrencyRange:  func() (int, int) { return 1, max(1, runtime.GOMAXPROCS(0)/2) },
		}
		o.TargetFileSizes[0] = 16 << 20
		o.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
		// Values arrive compressed where that pays.
		o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
		o.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
			return pebble.ValueSeparationPolicy{
				Enabled: separateValues, MinimumSize: 512, MaxBlobReferenceDepth: 10,
				RewriteMinimumAge: 5 * time.Minute, TargetGarbageRatio: 0.2,
			}
		}
		db, err := pebble.Open(setup.Dir, o)
		return pebbleEngine{db}, err
	}
}

func (e pebbleEngine) commit(_ context.Context, entries []entry) error {
	size := 64
	for _, entry := range entries {
		size += len(entry.key) + len(entry.value) + 16
	}
	// Pebble pools a batch's buffer up to the size that it is told to retain.
	b := e.NewBatch(pebble.WithInitialSizeBytes(size), pebble.WithMaxRetainedSizeBytes(2*maxBatchBytes))
	for _, entry := range entries {
		if err := b.Set(entry.key, entry.value, nil); err != nil {
			return errors.Join(err, b.Close())
		}
	}
	return errors.Join(b.Commit(pebble.Sync), b.Close())
}

func (e pebbleEngine) read(_ context.Context, key []byte, use func([]byte) error) error {
	value, loan, err := e.Get(key)
	if err != nil {
		return err
	}
	return errors.Join(use(value), loan.Close())
}
