package vault

import (
	"context"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Borrow reads a record, and in a shared store claims it for a short time. ctx comes from Context.
func (v *Vault) Borrow(ctx context.Context, key storage.Key) (storage.Record, error) {
	switch {
	case v.shared == nil:
		return v.Read(ctx, key)
	case v.fleet == nil:
		return v.Claim(ctx, key, false)
	}
	return ask(ctx, v, func() (storage.Record, error) { return v.fleet.Borrow(ctx, key) })
}

// Owner returns the server that has a record. It is NotFound if the store knows of none.
func (v *Vault) Owner(ctx context.Context, key storage.Key) (owner storage.Owner, err error) {
	if v.fleet == nil {
		return owner, errs.New(errs.NotFound, "no server has %v", key)
	}
	return ask(ctx, v, func() (storage.Owner, error) { return v.fleet.Owner(ctx, key) })
}

// Renew has a store that can go back in time find out now whether it has.
func (v *Vault) Renew() error {
	if v.fleet == nil {
		return nil
	}
	return v.call(v.ctx, func() error { return v.fleet.Renew(v.ctx) })
}
