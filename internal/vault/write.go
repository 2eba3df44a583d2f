package vault

import (
	"context"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Commit returns one result per commit.
func (v *Vault) Commit(commits []storage.Commit) (results []error) {
	err := v.call(v.lasting, func() error {
		if results = v.store.Commit(v.lasting, commits); len(results) != len(commits) {
			return errs.New(errs.StorageFailed, "the store gave %d results for %d commits", len(results), len(commits))
		}
		return nil
	})
	if err != nil {
		return slices.Repeat([]error{err}, len(commits))
	}
	for i, result := range results {
		results[i] = ours(result)
	}
	return results
}

// Settle decides a failed commit for good.
func (v *Vault) Settle(commit storage.Commit) (landed bool, err error) {
	err = v.call(v.lasting, func() (err error) {
		landed, err = v.store.Settle(v.lasting, commit)
		return err
	})
	return landed, err
}

// Scrub removes what lingers of deleted records.
func (v *Vault) Scrub() error {
	scrubber, ok := v.store.(storage.Scrubber)
	if !ok {
		return nil
	}
	return v.call(v.ctx, func() error { return scrubber.Scrub(v.lasting) })
}

// IsShared reports whether other servers use the store too.
func (v *Vault) IsShared() bool { return v.shared != nil }

// Claim takes and reads a record of a shared store. ctx comes from Context.
func (v *Vault) Claim(ctx context.Context, key storage.Key, demand bool) (storage.Record, error) {
	return ask(ctx, v, func() (storage.Record, error) { return v.shared.Claim(ctx, key, demand) })
}

// Release gives up a record of a shared store.
func (v *Vault) Release(key storage.Key) error {
	return v.call(v.ctx, func() error { return v.shared.Release(v.ctx, key) })
}

// Leased returns nil unless a shared store's lease is in doubt.
func (v *Vault) Leased() error {
	if v.shared == nil {
		return nil
	}
	return ours(v.shared.Leased())
}
