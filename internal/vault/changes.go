package vault

import (
	"context"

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
