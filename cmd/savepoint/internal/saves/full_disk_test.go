package saves

import (
	"errors"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

func TestAnEraseOnAFullDiskSucceeds(t *testing.T) {
	// The files are simulated. The real folder only tells whose they are.
	place := Place{Location: Location{Dir: t.TempDir()}, Prefix: storage.DefaultNamespace}
	game := rig.New(savepoint.Config{Dir: place.Dir, Profile: savepoint.Schema{savepoint.NewPart[int]("gold")}})
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	holdsAnn := func() bool { return strings.Contains(strings.Join(game.Disk.Files(place.Dir), "\n"), "id_ann") }
	must(game.Open(t.Context()))
	ann := game.Runtime.Join(savepoint.Account("ann"))
	must(errors.Join(ann.Loaded().Wait(t.Context()), ann.Save().Wait(t.Context()), game.Runtime.Close(t.Context())))
	if !holdsAnn() {
		t.Fatal("the account was never stored")
	}

	game.Disk.SetFree(0)
	store, err := place.Change(vfs.With(t.Context(), game.Disk))
	must(err)
	_, err = store.Erase(Record{Place: place, Key: names.Account("ann")}, nil, func(Erased) error { return nil })
	if must(errors.Join(err, store.Close())); holdsAnn() {
		t.Errorf("the folder still has %q", game.Disk.Files(place.Dir))
	}
}
