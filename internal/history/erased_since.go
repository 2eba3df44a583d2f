package history

import (
	"context"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
)

// ErasedSince reports whether the store has the trace of a record's erasure at or after a time.
func (s *Shelf) ErasedSince(ctx context.Context, key storage.Key, since time.Time) (erased bool, err error) {
	err = s.Vault.Each(ctx, storage.History, names.Erasures, func(trace storage.Key) bool {
		erasure, ok := names.ParseErasure(trace.Item)
		erased = ok && erasure.UnixMilli >= since.UnixMilli() && erasure.Hash == names.ErasureHash(erasure.Salt, key.Name)
		return !erased
	})
	return erased, err
}
