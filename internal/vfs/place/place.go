// Package place knows where each platform keeps a game's files.
package place

import (
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Store returns the one store that a Config names. app has been checked.
func Store(app, dir string, own storage.Store) (storage.Store, error) {
	switch {
	case app != "" && dir == "" && own == nil:
		return ofApp(app)
	case app == "" && dir != "" && own == nil:
		return inFolder(dir)
	case app == "" && dir == "" && own != nil:
		return own, nil
	}
	return nil, errs.New(errs.InvalidInput, "set Config.App, Config.Dir or Config.Storage, and only one of them")
}
