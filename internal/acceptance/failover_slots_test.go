package acceptance

import (
	"slices"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
)

// goldIn loads the slot "main" on a server that has not seen it before.
func goldIn(t *testing.T, url string) (inSlot, inSettings int) {
	t.Helper()
	f := serverOn(t, url, serverConfig(), 0)
	defer f.Kill()
	if f.wait(f.game().Load("main")) == nil {
		inSlot = get(f, f.game(), gold)
	}
	return inSlot, get(f, f.Runtime.Settings(), gold)
}

func TestSettingsAndTheSavedGameAreWrittenAgainAfterAFailover(t *testing.T) {
	t.Parallel()
	database := pgtest.NewPair(t)
	a := serverOn(t, database.URL, serverConfig(), time.Hour)
	a.done(a.game().New("field"))
	a.give(a.Runtime.Settings(), 1)
	a.saveGold("main", 1)
	database.Lag()
	a.give(a.Runtime.Settings(), 2)
	a.saveGold("main", 2)
	a.done(a.Runtime.Settings().Save())
	database.Failover()
	a.ok(a.savedAtLast(a.Runtime.Settings()))
	if _, settings := goldIn(t, database.URL); settings != 2 {
		t.Errorf("Save gave nil with settings of %d stored", settings)
	}
	a.close()
	if slot, _ := goldIn(t, database.URL); slot != 2 {
		t.Errorf("Close gave nil with %d in the slot", slot)
	}
	for _, e := range a.Events() {
		switch e.(type) {
		case event.Forked, event.Reverted:
			t.Errorf("%#v, though nothing was dropped", e)
		}
	}
}

func TestAfterARestoreTheSettingsGoBackAndTheGameIsUnsaved(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	url := database.Database(t)
	a := serverOn(t, url, serverConfig(), lapsingLease)
	a.done(a.game().New("field"))
	a.give(a.Runtime.Settings(), 1)
	a.saveGold("main", 1)
	a.done(a.Runtime.Settings().Save())
	dump, err := database.Dump(url)
	a.ok(err)
	a.give(a.Runtime.Settings(), 2)
	a.saveGold("main", 2)
	a.done(a.Runtime.Settings().Save()) // a save still on its way could land after the restore
	a.ok(pgtest.Restore(url, dump))
	a.awaitReverts(1)
	a.has(a.Runtime.Settings(), 1)
	a.until("the dropped settings to be in history", func() bool {
		versions, _ := a.Runtime.Settings().History(t.Context())
		return slices.ContainsFunc(versions, func(v savepoint.Version) bool { return v.Reason == "reverted" })
	})
	a.close()
	kept, _ := goldIn(t, url)
	a.open()
	a.done(a.game().Continue())
	mustMatch(a, []int{kept, get(a, a.game(), gold)}, []int{1, 2})
}

func TestRestartOfTheDatabaseLeavesAnotherServersLaterSavesAndUnsavesOurGame(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	url := database.Database(t)
	var servers []*fixture
	for i := range 2 {
		f := serverOn(t, url, serverConfig(), time.Hour)
		f.done(f.game().New("field"))
		f.give(f.Runtime.Settings(), i+1)
		f.saveGold("main", i+1)
		servers = append(servers, f)
	}
	servers[1].close()
	a := servers[0]
	a.ok(database.Restart())
	a.close()
	slot, settings := goldIn(t, url)
	a.open()
	a.done(a.game().Continue())
	mustMatch(a, []int{slot, settings, get(a, a.game(), gold)}, []int{2, 2, 1})
}

func TestGameWhoseSlotIsGoneFromTheDatabaseIsSavedAtQuit(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	a.done(a.game().New("field"))
	a.saveGold("main", 7)
	b.done(b.game().Delete("main"))
	a.restart()
	a.done(a.game().Continue())
	a.has(a.game(), 7)
}
