package vault

import (
	"context"

	"github.com/savepoint-runtime/savepoint/storage"
)

// Servers returns those of the fleet, or none if the store knows of none.
func (v *Vault) Servers(ctx context.Context) (servers []storage.Server, err error) {
	directory, lists := v.store.(storage.Directory)
	if !lists {
		return nil, nil
	}
	err = v.read(ctx, func() (err error) {
		servers, err = directory.Servers(ctx)
		return err
	})
	return servers, err
}
