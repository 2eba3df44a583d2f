package console_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/platform/console"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/storagetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAUsersStoreKeepsTheContractUnderAQuota(t *testing.T) {
	storagetest.Run(t, func(t *testing.T) storage.Store {
		box := console.New(console.Options{Dir: t.TempDir()})
		box.SetQuota("ada", 1<<40)
		return box.Storage().(storage.PerUser).ForUser("ada")
	})
}

func TestQuotaRefusesGrowthOnly(t *testing.T) {
	ctx, box := t.Context(), console.New(console.Options{Dir: t.TempDir()})
	store := box.Storage().(storage.PerUser).ForUser("ada")
	must(t, store.Open(ctx, storage.Options{}))
	defer store.Close(ctx)
	var id storage.Version
	write := func(name string, size int) error {
		id++
		return store.Commit(ctx, []storage.Commit{{ID: id, Writes: []storage.Write{{
			Key: storage.Key{Space: storage.Local, Name: name}, Base: storage.AnyVersion, Data: [][]byte{make([]byte, size)},
		}}}})[0]
	}
	box.SetQuota("ada", 100)
	must(t, write("a", 60))
	if free, err := store.(storage.Measurer).FreeBytes(ctx); free != 40 || err != nil {
		t.Fatalf("%d bytes free, %v", free, err)
	}
	if err := write("b", 41); !errors.Is(err, storage.ErrLowStorage) {
		t.Fatalf("past the quota: %v", err)
	}
	must(t, write("b", 40))
	box.SetQuota("ada", 10)
	must(t, write("a", 50))
}

func TestAPersonSitsAtOnePlace(t *testing.T) {
	box := console.New(console.Options{})
	box.SignIn(0, "ada")
	box.SignIn(1, "bob")
	box.SignIn(1, "ada")
	if diff := cmp.Diff(map[int]string{1: "ada"}, box.Users()); diff != "" {
		t.Fatal(diff)
	}
}

func TestOneConsoleServesRuntimesInTurn(t *testing.T) {
	ctx, box := t.Context(), console.New(console.Options{Dir: t.TempDir()})
	starts := savepoint.NewPart[int]("starts")
	box.SignIn(0, "ada")
	for want := 1; want <= 2; want++ {
		rt, err := savepoint.Open(ctx, savepoint.Config{Platform: box, Storage: box.Storage(), Profile: savepoint.Schema{starts}})
		must(t, err)
		p := rt.Join(savepoint.LocalUser(0))
		must(t, p.Loaded().Wait(ctx))
		must(t, p.Update(func(s *savepoint.State) error {
			if *starts.Edit(s)++; starts.Get(s) != want {
				t.Errorf("start %d counts as %d", want, starts.Get(s))
			}
			return nil
		}))
		must(t, rt.Close(ctx))
	}
	for person, want := range map[string]int{"ada": 1, "bob": 0} {
		if saves, err := box.Saves(ctx, person); len(saves) != want || err != nil {
			t.Errorf("%s has %v, %v", person, saves, err)
		}
	}
}
