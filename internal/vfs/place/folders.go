//go:build !js

package place

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// Page returns the moments of the web page that the game runs in, or nil.
func Page() platform.Source { return nil }

func ofApp(app string) (storage.Store, error) {
	home, err := dataHome(runtime.GOOS)
	if err != nil {
		return nil, err
	}
	return folder.New(filepath.Join(home, app)), nil
}

// dataHome returns the folder in which a system's programs keep their data. It
// never guesses: saves in a temporary folder would be lost without a word.
func dataHome(system string) (home string, err error) {
	switch system {
	case "android":
		return "", errs.New(errs.InvalidInput, "on Android only the app's Context knows its folder; pass getFilesDir() from Java, and set Config.Dir in place of Config.App")
	case "windows", "darwin", "ios":
		home, err = os.UserConfigDir()
	default:
		// The XDG specification says to ignore a relative path.
		if home = os.Getenv("XDG_DATA_HOME"); !filepath.IsAbs(home) {
			home, err = os.UserHomeDir()
			home = filepath.Join(home, ".local", "share")
		}
	}
	if err != nil {
		return "", errs.New(errs.StorageFailed, "this user has no folder for Config.App (%w); set Config.Dir in its place", err)
	}
	return home, nil
}

// inFolder refuses what would make a folder that nobody meant. It never repeats
// a URL, which may hold a password.
func inFolder(dir string) (storage.Store, error) {
	switch {
	case strings.HasPrefix(dir, "postgres://"), strings.HasPrefix(dir, "postgresql://"):
		return nil, errs.New(errs.InvalidInput, "Config.Dir is a database's URL; set Config.Storage to postgres.New(url) in its place")
	case strings.HasPrefix(filepath.ToSlash(dir)+"/", "~/"):
		return nil, errs.New(errs.InvalidInput, `Config.Dir is %q, and only a shell expands "~"; set Config.App in its place, or start it with os.UserHomeDir`, dir)
	}
	return folder.New(dir), nil
}
