package acceptance

import (
	"fmt"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
)

func TestManyWorldsAreKeptApartFromEachOtherAndFromAccounts(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		names := []string{"cave", "Cave", "CON", "nul.txt", "a:b", "../x", "洞窟"}
		for i, name := range names {
			w := f.room(name)
			if !w.IsNew() || w.Name() != name {
				f.Fatalf("%q opened as %q, new: %t", name, w.Name(), w.IsNew())
			}
			f.give(w, i+1)
			f.give(f.account(name), -i)
		}
		f.restart()
		for i, name := range names {
			f.has(f.room(name), i+1)
			f.has(f.account(name), -i)
		}
		f.fails(f.Runtime.OpenWorld("").Loaded(), savepoint.ErrInvalidInput)
	})
}

func TestWorldIsOpenOnceAndSavedWhenClosed(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		w := f.room("cave")
		f.fails(f.Runtime.OpenWorld("cave").Loaded(), savepoint.ErrInUse)
		f.give(w, 3)
		f.done(w.Close())
		<-w.Done()
		f.is(setGold(w, 4), savepoint.ErrClosed)
		f.crash()
		f.has(f.room("cave"), 3)
	})
}

func TestWorldSavesItselfByTimeAndAtMoments(t *testing.T) {
	config := serverConfig()
	config.Profiles.Autosave = 20 * time.Millisecond
	onBothStores(t, config, func(f *fixture) {
		f.give(f.room("cave"), 1)
		if saved := awaitEvent[event.Saved](f); saved.Kind != event.World || saved.Cause != event.Timer || saved.Err != nil {
			f.Fatalf("got %+v", saved)
		}
		f.Config.Profiles.Autosave = -1
		for i, moment := range []platform.Moment{platform.Background, platform.SessionEnd, platform.Quit} {
			f.crash()
			w := f.room("cave")
			f.has(w, i+1)
			f.give(w, i+2)
			f.ok(f.Runtime.Report(f.Context(), moment))
		}
		f.crash()
		f.has(f.room("cave"), 4)
	})
}

func TestWorldIsMigratedAndCanGoBackThroughHistory(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.give(f.room("cave"), 5)
		f.Config.Version = 1
		f.Config.Migrations = []savepoint.Migration{{To: 1, World: func(old *savepoint.OldRecord) error {
			*gold.Edit(old.State) *= 100
			return nil
		}}}
		f.restart()
		w := f.room("cave")
		f.has(w, 500)
		f.give(w, 7)
		f.done(w.Save())
		versions, err := w.History(f.Context())
		if f.ok(err); len(versions) != 1 || versions[0].Reason != "migration" {
			f.Fatalf("history: %+v", versions)
		}
		f.done(w.Restore(versions[0].ID))
		f.crash()
		f.has(f.room("cave"), 500)
	})
}

func TestWorldThatFailsToLoadIsUnusableAndLeftAsItIs(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.give(f.room("cave"), 5)
		f.Config.Version = 1
		f.Config.Migrations = []savepoint.Migration{{To: 1, World: func(*savepoint.OldRecord) error { return fmt.Errorf("no") }}}
		f.restart()
		w := f.Runtime.OpenWorld("cave")
		f.fails(w.Loaded(), savepoint.ErrMigrationFailed)
		f.is(setGold(w, 0), savepoint.ErrMigrationFailed)
		f.fails(w.Save(), savepoint.ErrMigrationFailed)
		f.Config.Migrations = nil
		f.restart()
		f.has(f.room("cave"), 5)
	})
}

func TestEphemeralWorldIsNeverReadOrStoredThoughItsPlayersAre(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.give(f.room("arena"), 9)
		f.restart()
		match, ann := f.room("arena", savepoint.Ephemeral()), f.account("ann")
		f.has(match, 0)
		f.done(payGold(f.Runtime, match, ann, 2))
		f.fails(match.Save(), savepoint.ErrInvalidInput)
		f.done(match.Close())
		f.crash()
		f.has(f.room("arena"), 9)
		f.has(f.account("ann"), 2)
	})
}

func TestPlayerIsInOneWorldAndMovesWithoutAReload(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		cave, town, ann := f.room("cave"), f.room("town"), f.account("ann")
		loaded := ann.Loaded()
		f.give(ann, 10)
		f.is(depositGold(cave, 1, ann), savepoint.ErrInvalidInput)
		f.done(ann.Enter(cave))
		f.ok(depositGold(cave, 1, ann))
		f.done(ann.Enter(town))
		f.is(depositGold(cave, 1, ann), savepoint.ErrInvalidInput)
		f.ok(depositGold(town, 1, ann))
		f.done(ann.Enter(nil))
		f.is(depositGold(town, 1, ann), savepoint.ErrInvalidInput)
		if f.has(ann, 8); ann.Loaded() != loaded {
			f.Fatal("the player was loaded again")
		}
		f.done(cave.Close())
		f.fails(ann.Enter(cave), savepoint.ErrClosed)
	})
}

func TestAccountsAreListedAndReadWithoutDisturbingTheirPlayers(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.done(f.fundedAccount("Steam:1/é", 1).Leave())
		bob := f.fundedAccount("bob", 2)
		f.done(f.room("cave").Save())
		f.give(bob, 3)
		found := map[string]int{}
		for key, err := range f.Runtime.Accounts(f.Context()) {
			f.ok(err)
			found[key] = f.storedGold(key)
		}
		if len(found) != 2 || found["Steam:1/é"] != 1 || found["bob"] != 3 {
			f.Fatalf("found %v", found)
		}
		f.give(bob, 4)
		f.is(f.Runtime.ViewAccount(f.Context(), "nobody", func(*savepoint.State) error { return nil }), savepoint.ErrNotFound)
	})
}

func TestCloseStraightAfterEverybodyLeavesReportsSuccess(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		players := make([]*savepoint.Player, 200)
		for i := range players {
			players[i] = f.Runtime.Join(savepoint.Account(fmt.Sprint(i)))
		}
		for _, p := range players {
			f.done(p.Loaded())
			f.give(p, 1)
		}
		for _, p := range players {
			p.Leave()
		}
		f.restart()
		f.has(f.account("199"), 1)
	})
}
