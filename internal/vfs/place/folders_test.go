//go:build !js

package place

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func setHome(t *testing.T, home string) {
	for _, name := range []string{"HOME", "USERPROFILE", "AppData"} {
		t.Setenv(name, home)
	}
	t.Setenv("XDG_DATA_HOME", "relative")
}

func TestAnAppSavesWhereItsSystemKeepsData(t *testing.T) {
	home := t.TempDir()
	check := func(want ...string) {
		t.Helper()
		store, err := Store("My Game", "", nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := store.(storage.Located).Dir(); got != filepath.Join(want...) {
			t.Errorf("the saves are in %s, want %s", got, filepath.Join(want...))
		}
	}
	setHome(t, home)
	switch runtime.GOOS {
	case "windows":
		check(home, "My Game")
	case "darwin":
		check(home, "Library", "Application Support", "My Game")
	default:
		check(home, ".local", "share", "My Game")
		t.Setenv("XDG_DATA_HOME", filepath.Join(home, "data"))
		check(home, "data", "My Game")
	}
}

func TestNoFolderIsGuessed(t *testing.T) {
	setHome(t, "")
	for _, system := range []string{runtime.GOOS, "android"} {
		if home, err := dataHome(system); err == nil || !strings.Contains(err.Error(), "Config.Dir") {
			t.Errorf("%s gave %q, %v; want an error with the remedy", system, home, err)
		}
	}
}

func TestAConfigNamesOnlyOnePlace(t *testing.T) {
	for _, c := range []struct {
		app, dir string
		own      storage.Store
	}{{}, {"Game", "saves", nil}, {"Game", "", memstore.New()}, {"", "saves", memstore.New()}} {
		if _, err := Store(c.app, c.dir, c.own); !errors.Is(err, storage.ErrInvalidInput) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
