package backup

import (
	"context"
	"path/filepath"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// Running is what a backup needs of a runtime.
type Running struct {
	Namespace string
	Store     storage.Store
	// Vault guards Store, and is shut when the runtime closes.
	Vault  *vault.Vault
	Clock  platform.Clock
	Report *report.Reporter
}

// RunningOf takes a *savepoint.Runtime, which this package cannot name. The root package sets it.
var RunningOf func(runtime any) Running

// UntilClosed returns a context that also ends when the runtime closes. Close
// waits for a snapshot, so it has to end the backup.
func (r Running) UntilClosed(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(r.Vault.Context(), func() { cancel(r.Vault.Err()) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// CheckListable refuses a storage whose people cannot be listed.
func (r Running) CheckListable() error {
	_, apart := r.Store.(storage.PerUser)
	if _, isFolder := r.Store.(*folder.PerUserStore); apart && !isFolder {
		return errs.New(errs.InvalidInput, "the storage keeps users apart, and only a folder.PerUser can be backed up whole")
	}
	return nil
}

// WithStorages calls use with the storage that is nobody's, and then each person's.
func (r Running) WithStorages(use func([]Storage) error) error {
	all := []Storage{{Vault: r.Vault}}
	if people, apart := r.Store.(*folder.PerUserStore); apart {
		dirs, err := folder.UserDirs(r.Vault.Context(), people.Dir())
		if err != nil {
			return err
		}
		for _, dir := range dirs {
			person, err := bare.Open(r.Vault.Context(), folder.New(dir), storage.Options{Namespace: r.Namespace, ReadOnly: true})
			if err != nil {
				return err
			}
			defer person.Close()
			all = append(all, Storage{Name: filepath.Base(dir), Vault: person.Vault})
		}
	}
	return use(all)
}
