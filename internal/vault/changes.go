package vault

import (
	"context"
	"math/rand/v2"

	"github.com/savepoint-runtime/savepoint/storage"
)

// Changes is storage.Tracker's, for any store that can take a snapshot.
func (v *Vault) Changes(ctx context.Context, known func(storage.Key) storage.Stamp, take func(storage.Reader, []storage.Stamped) error) error {
	if tracker, ok := v.store.(storage.Tracker); ok {
		return v.read(ctx, func() error { return tracker.Changes(ctx, known, take) })
	}
	return v.Snapshot(ctx, func(view storage.Reader) error {
		var records []storage.Stamped
		for _, space := range storage.Spaces() {
			for key, err := range view.List(ctx, space, "") {
				if err != nil {
					return err
				}
				records = append(records, storage.Stamped{Key: key})
			}
		}
		return take(view, records)
	})
}

// Load is storage.Loader's, and reports whether the store is one.
func (v *Vault) Load(ctx context.Context, writes []storage.Write) (isLoader bool, err error) {
	loader, isLoader := v.store.(storage.Loader)
	if !isLoader {
		return false, nil
	}
	id := storage.Version(rand.Uint64N(1<<63) + 1)
	return true, v.call(ctx, func() error { return loader.Load(ctx, storage.Commit{ID: id, Writes: writes}) })
}
