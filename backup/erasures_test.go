package backup_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func TestAnErasureReachesBackupsUnderEveryKeyThatTheAccountHasHad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, place := openGame(t, memstore.New()), backup.Folder(t.TempDir())
		g.set("guest", 1)
		schedule := g.start(place, backup.Options{})
		ofFirst := now(t, schedule)
		g.rekey("guest", "ann")
		pass(time.Second)
		// The second guest's account ends the forwarding from that key.
		g.set("guest", 2)
		ofSecond := now(t, schedule)
		g.rekey("guest", "bob")
		g.rekey("ann", "annabel")
		g.erase("annabel")
		pass(time.Second)
		now(t, schedule)

		then, _ := recovered(t, place, ofFirst.ID, memstore.New())
		then.expect(map[string]int{"guest": noAccount})
		then, _ = recovered(t, place, ofSecond.ID, memstore.New())
		then.expect(map[string]int{"guest": 2, "ann": noAccount})
	})
}

func TestAnErasureReachesBackupsOfAGuestWhoHadOnlyAName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, place, name := openGame(t, memstore.New()), backup.Folder(t.TempDir()), savepoint.NewUnique("name")
		check(t, name.Claim(g.Runtime, "guest", "Zoe").Wait(t.Context()))
		schedule := g.start(place, backup.Options{})
		before := now(t, schedule)
		g.rekey("guest", "ann")
		g.erase("ann")
		pass(time.Second)
		now(t, schedule)

		then, _ := recovered(t, place, before.ID, memstore.New())
		if owner, err := name.Owner(t.Context(), then.Runtime, "Zoe"); !errors.Is(err, savepoint.ErrNotFound) {
			t.Errorf("her name has come back as %q's: %v", owner, err)
		}
	})
}

func TestNoBackupGivesBackTheSlotsOfAnErasedAccount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var key string
		provided := func(c *savepoint.Config) {
			c.Game, c.ProfileKeys = savepoint.Schema{gold}, savepoint.ByProvider
			c.Profiles.Provider = func(int, string) string { return key }
		}
		g, place := openGame(t, memstore.New(), provided), backup.Folder(t.TempDir())
		g.set("ann", 1) // Bea has a slot and no profile
		for _, key = range []string{"ann", "bea", "cy"} {
			p := g.Join(savepoint.LocalUser(0))
			check(t, p.Loaded().Wait(t.Context()))
			check(t, g.Game().New("field").Wait(t.Context()))
			check(t, g.Game().Save(key).Wait(t.Context()))
			check(t, p.Leave().Wait(t.Context()))
		}
		schedule := g.start(place, backup.Options{})
		before := now(t, schedule)
		g.erase("ann")
		g.erase("bea")
		pass(time.Second)
		now(t, schedule)

		then, _ := recovered(t, place, before.ID, memstore.New(), provided)
		slots, err := then.Game().Slots(t.Context())
		if check(t, err); len(slots) != 1 || slots[0].Name != "cy" {
			t.Errorf("the recovered slots are %+v", slots)
		}
		store, err := backup.Open(t.Context(), place, before.ID)
		check(t, err)
		for slot, want := range map[string]error{"ann": savepoint.ErrNotFound, "bea": savepoint.ErrNotFound, "cy": nil} {
			if _, err := store.Read(t.Context(), names.OwnSlot(slot, slot)); !errors.Is(err, want) {
				t.Errorf("reading the slot %s gives %v", slot, err)
			}
		}
	})
}
