package saves

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// closedFolder is a folder that no game has open. Beside a game a snapshot must
// hold every record in memory; here it is enough to see that none has changed.
type closedFolder struct{ *folder.Store }

func (p Place) isClosedFolder() bool {
	_, err := os.Stat(filepath.Join(p.Dir, p.Prefix+"@lock"))
	return p.Dir != "" && errors.Is(err, fs.ErrNotExist)
}

// Snapshot implements storage.Snapshotter.
func (f closedFolder) Snapshot(ctx context.Context, read func(storage.Reader) error) error {
	before, err := f.versions(ctx)
	if err != nil {
		return err
	}
	if err := read(f.Store); err != nil {
		return err
	}
	after, err := f.versions(ctx)
	if err == nil && !maps.Equal(before, after) {
		return errs.New(errs.InUse, "a game opened the saves in %q and changed them meanwhile", f.Dir())
	}
	return err
}

func (f closedFolder) versions(ctx context.Context) (map[storage.Key]storage.Version, error) {
	keys, err := bare.KeysOf(ctx, f)
	if err != nil {
		return nil, err
	}
	found := make([]storage.Version, len(keys))
	err = bare.SideBySide(ctx, len(keys), func(i int) error {
		stored, _ := f.Peek(ctx, keys[i], 0) // reading it in full reports the error
		found[i] = stored.Version
		return nil
	})
	versions := make(map[storage.Key]storage.Version, len(keys))
	for i, key := range keys {
		versions[key] = found[i]
	}
	return versions, err
}
