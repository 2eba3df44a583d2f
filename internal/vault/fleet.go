package vault

import (
	"context"
	"errors"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Borrow reads a record, and in a shared store claims it for a short time. ctx comes from Context.
func (v *Vault) Borrow(ctx context.Context, key storage.Key) (stored storage.Record, err error) {
	switch {
	case v.shared == nil:
		return v.Read(ctx, key)
	case v.fleet == nil:
		return v.Claim(ctx, key, false)
	}
	err = v.read(ctx, func() (err error) {
		stored, err = v.fleet.Borrow(ctx, key)
		return err
	})
	return stored, err
}

// Owner returns the server that has a record. It is NotFound if the store knows of none.
func (v *Vault) Owner(ctx context.Context, key storage.Key) (owner storage.Owner, err error) {
	if v.fleet == nil {
		return owner, errs.New(errs.NotFound, "no server has %v", key)
	}
	err = v.read(ctx, func() (err error) {
		owner, err = v.fleet.Owner(ctx, key)
		return err
	})
	return owner, err
}

// Renew has a store that can go back in time find out now whether it has.
func (v *Vault) Renew() error {
	if v.fleet == nil {
		return nil
	}
	return v.call(v.ctx, func() error { return v.fleet.Renew(v.ctx) })
}

// Version returns the version of a record, which is Absent if there is none.
func (v *Vault) Version(ctx context.Context, key storage.Key) (version storage.Version, err error) {
	err = v.read(ctx, func() error {
		stored, err := v.store.Peek(ctx, key, 0)
		if version = stored.Version; errors.Is(err, errs.NotFound) {
			return nil
		}
		return err
	})
	return version, err
}
