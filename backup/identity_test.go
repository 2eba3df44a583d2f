package backup_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func (g game) rekey(from, to string) {
	g.t.Helper()
	check(g.t, g.Rekey(from, to).Wait(g.t.Context()))
}

func (g game) erase(account string) {
	g.t.Helper()
	check(g.t, g.Erase(account).Wait(g.t.Context()))
}

func TestAnErasureIsOfAnAccountAndNotOfWhoeverElseHadItsKey(t *testing.T) {
	// The first person has 1 gold and the second 2. Each is a guest before signing in.
	for _, try := range []struct {
		name, erased          string
		secondSignsIn         bool
		wantFirst, wantSecond int
	}{
		{"the first, while the key is taken", "first", false, noAccount, 2},
		{"the first, once the key is free", "first", true, noAccount, 2},
		{"the second, as a guest", "guest", false, 1, noAccount},
		{"the second, signed in", "second", true, 1, noAccount},
		{"the key, while nobody has it", "guest", true, 1, 2},
	} {
		t.Run(try.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, place := openGame(t, memstore.New()), backup.Folder(t.TempDir())
				g.set("guest", 1)
				schedule := g.start(place, backup.Options{})
				ofFirst := now(t, schedule)
				g.rekey("guest", "first")
				pass(time.Second)
				g.set("guest", 2)
				ofSecond := now(t, schedule)
				if try.secondSignsIn {
					g.rekey("guest", "second")
				}
				g.erase(try.erased)
				pass(time.Second)
				now(t, schedule)
				for id, want := range map[string]int{ofFirst.ID: try.wantFirst, ofSecond.ID: try.wantSecond} {
					then, _ := recovered(t, place, id, memstore.New())
					then.expect(map[string]int{"guest": want})
					store, err := backup.Open(t.Context(), place, id)
					check(t, err)
					if _, err := store.Read(t.Context(), names.Account("guest")); errors.Is(err, savepoint.ErrNotFound) != (want == noAccount) {
						t.Errorf("reading the guest that should have %d gives %v", want, err)
					}
				}
			})
		})
	}
}

func TestAPlaceRefusesAnotherStore(t *testing.T) {
	for name, prepare := range map[string]func(game){
		"that is empty":                func(game) {},
		"with the same key":            func(g game) { g.set("bob", 2) },
		"that has erased the same key": func(g game) { g.set("bob", 2); g.erase("bob") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				live, place := openGame(t, memstore.New()), backup.Folder(t.TempDir())
				live.set("bob", 1)
				live.start(place, backup.Options{})
				pass(time.Second)
				staging := openGame(t, memstore.New())
				prepare(staging)
				schedule := staging.start(place, backup.Options{KeepLast: 1})
				pass(time.Second)
				if status := schedule.Status(); status.Err == nil || status.Newest.ID != "" {
					t.Errorf("while no backup is due the status is %+v", status)
				}
				if _, err := schedule.Now(t.Context()); !errors.Is(err, savepoint.ErrInvalidInput) || !strings.Contains(err.Error(), "a place of its own") {
					t.Errorf("its backup gives %v", err)
				}
				all := list(t, place)
				if len(all) != 1 {
					t.Fatalf("the place has %+v", all)
				}
				then, _ := recovered(t, place, all[0].ID, memstore.New())
				then.expect(map[string]int{"bob": 1})
			})
		})
	}
}

func TestAStoreKeepsItsPlaceWhateverBecomesOfItsAccounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, place := openGame(t, memstore.New()), backup.Folder(t.TempDir())
		g.set("guest", 1)
		schedule := g.start(place, backup.Options{KeepLast: 1})
		for _, change := range []func(){
			func() {},
			func() { g.rekey("guest", "ann") },
			func() { g.erase("ann") },
			func() { g.set("bob", 1) },
		} {
			pass(time.Second)
			change()
			now(t, schedule)
		}
		pass(time.Second)
		copied := memstore.New()
		check(t, g.Backup(t.Context(), copied))
		now(t, openGame(t, copied).start(place, backup.Options{}))
	})
}
