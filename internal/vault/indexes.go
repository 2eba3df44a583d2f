package vault

import (
	"context"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// ErrNoIndexes is the error of a store that is no storage.Indexer.
var ErrNoIndexes = errs.New(errs.InvalidInput, "this store cannot keep indexes; use a folder or PostgreSQL, or have it implement storage.Indexer")

// HasIndexes reports whether the store can keep indexes.
func (v *Vault) HasIndexes() bool {
	_, ok := v.store.(storage.Indexer)
	return ok
}

// Indexing lends the store's indexes to use, as one call.
func (v *Vault) Indexing(ctx context.Context, use func(storage.Indexer) error) error {
	indexer, ok := v.store.(storage.Indexer)
	if !ok {
		return ErrNoIndexes
	}
	return v.read(ctx, func() error { return use(indexer) })
}

// Indexes lists the store's indexes. One that cannot keep any has none.
func (v *Vault) Indexes(ctx context.Context) (all []storage.Index, err error) {
	if v.HasIndexes() {
		err = v.Indexing(ctx, func(indexer storage.Indexer) (err error) {
			all, err = indexer.Indexes(ctx)
			return err
		})
	}
	return all, err
}

// Find returns a page of an index.
func (v *Vault) Find(ctx context.Context, query storage.Query) (entries []storage.IndexEntry, err error) {
	err = v.Indexing(ctx, func(indexer storage.Indexer) (err error) {
		entries, err = indexer.Find(ctx, query)
		return err
	})
	return entries, err
}

// Rank returns an account's entry in an index, and its place.
func (v *Vault) Rank(ctx context.Context, index storage.IndexID, account storage.Key) (rank int, entry storage.IndexEntry, err error) {
	err = v.Indexing(ctx, func(indexer storage.Indexer) (err error) {
		rank, entry, err = indexer.Rank(ctx, index, account)
		return err
	})
	return rank, entry, err
}
