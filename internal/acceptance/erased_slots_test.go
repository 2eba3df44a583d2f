package acceptance

import (
	"bytes"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

// provided has the first local player be whichever account key names.
func provided(key *string) savepoint.Config {
	config := serverConfig()
	config.ProfileKeys = savepoint.ByProvider
	config.Profiles.Provider = func(int, string) string { return *key }
	return config
}

// playAndSave leaves a slot "main", an autosave, and a checkpoint that has history.
func (f *fixture) playAndSave(amount int) *savepoint.Player {
	f.Helper()
	p, g := f.join(savepoint.LocalUser(0)), f.game()
	f.give(p, amount)
	for range 2 {
		f.done(g.New("field"))
		f.give(g, amount)
		f.done(g.Checkpoint())
	}
	f.saveGold("main", amount)
	f.give(g, amount+1)
	g.SetInPlay(false)
	g.SetInPlay(true)
	return p
}

func (f *fixture) slotOwners() map[string]int {
	f.Helper()
	infos, err := f.game().Slots(f.Context())
	f.ok(err)
	owners := map[string]int{}
	for _, info := range infos {
		owners[info.ProfileKey]++
	}
	return owners
}

func TestEraseRemovesAnAccountsSlotsWithTheirHistoryAndNobodyElses(t *testing.T) {
	key := "annabel"
	onBothStores(t, provided(&key), func(f *fixture) {
		key = "annabel"
		f.done(f.playAndSave(10).Leave())
		key = "bea"
		f.done(f.playAndSave(20).Leave())
		var dump bytes.Buffer
		f.ok(f.Runtime.DumpAccount(f.Context(), "annabel", &dump))
		mustMatch(f, strings.Count(dump.String(), `{"kind":"slot"`), 3)

		f.done(f.Runtime.Erase("annabel"))
		mustMatch(f, f.slotOwners(), map[string]int{"bea": 3})
		left := memstore.New()
		f.ok(f.Runtime.Backup(f.Context(), left))
		f.ok(left.Open(f.Context(), storage.Options{}))
		for _, space := range storage.Spaces() {
			for record, err := range left.List(f.Context(), space, "") {
				f.ok(err)
				if stored, _ := left.Read(f.Context(), record); bytes.Contains(stored.Data, []byte("annabel")) {
					f.Errorf("%v still names her", record)
				}
			}
		}
		f.join(savepoint.LocalUser(0))
		f.done(f.game().Load("main"))
		f.has(f.game(), 20)
	})
}

func TestNoLaterSaveOfAnErasedAccountsGameBringsASlotBack(t *testing.T) {
	key := "ann"
	run(t, provided(&key), func(f *fixture) {
		ann := f.playAndSave(10)
		f.give(f.game(), 12)
		ann.Leave()
		f.done(f.Runtime.Erase("ann"))
		f.give(f.game(), 13)
		f.fails(f.game().Save("main"), savepoint.ErrNotFound)
		f.restart()
		mustMatch(f, f.slotOwners(), map[string]int{})
	})
}

func TestASaveThatIsAskedAfterAnEraseOrARekeyWaitsForIt(t *testing.T) {
	for _, ledgerInProfile := range []bool{false, true} {
		for name, end := range map[string]func(*savepoint.Runtime) *savepoint.Op{
			"erase": func(rt *savepoint.Runtime) *savepoint.Op { return rt.Erase("ann") },
			"rekey": func(rt *savepoint.Runtime) *savepoint.Op { return rt.Rekey("ann", "bea") },
		} {
			key := "ann"
			config := provided(&key)
			config.Slots.LedgerInProfile = ledgerInProfile
			t.Run(name, func(t *testing.T) {
				run(t, config, func(f *fixture) {
					ann, g := f.playAndSave(10), f.game()
					g.SetInPlay(false)
					f.give(ann, 11)
					release := f.stallDisk(isWrite)
					ann.Leave()
					ended := end(f.Runtime)
					f.Runtime.Join(savepoint.LocalUser(0))
					g.New("cave")
					saved := g.Save("second life")
					f.pass(0)
					release()
					f.done(ended)
					f.done(saved)
					mustMatch(f, f.slotOwners()["ann"], 1)
					f.done(g.Load("second life"))
				})
			})
		}
	}
}

func TestErasingAnAccountSparesTheSlotsOfALocalProfileWithTheSameKey(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		p := f.playAndSave(10)
		f.done(f.fundedAccount(p.Key(), 1).Leave())
		f.done(f.Runtime.Erase(p.Key()))
		mustMatch(f, f.slotOwners(), map[string]int{p.Key(): 3})
	})
}

func TestRekeyMovesTheSlotsOfAnAccountThatHasNoProfileYet(t *testing.T) {
	key := "guest"
	run(t, provided(&key), func(f *fixture) {
		guest := f.join(savepoint.LocalUser(0))
		f.done(f.game().New("field"))
		f.saveGold("main", 7)
		guest.Leave()
		f.done(f.Runtime.Rekey("guest", "ann"))
		key = "ann"
		f.join(savepoint.LocalUser(0))
		f.done(f.game().Continue())
		f.has(f.game(), 7)
	})
}

func TestASaveThatWaitsForAPollDoesNotOutliveAnErase(t *testing.T) {
	key := "ann"
	config := provided(&key)
	config.Hooks.BeforeGameSave = func(s *savepoint.State, _ event.Cause) error { return giveGold(1)(s) }
	run(t, config, func(f *fixture) {
		ann := f.join(savepoint.LocalUser(0))
		f.done(f.game().New("field"))
		saved := f.game().Checkpoint()
		ann.Leave()
		f.done(f.Runtime.Erase("ann"))
		f.Runtime.Poll()
		f.fails(saved, savepoint.ErrNotFound)
		mustMatch(f, f.slotOwners(), map[string]int{})
	})
}

func TestASaveThatWaitsBehindAnEraseBringsNothingBackOnceAnotherHasBegunAGame(t *testing.T) {
	key := "ann"
	run(t, provided(&key), func(f *fixture) {
		f.done(f.playAndSave(10).Leave())
		f.pass(0)
		release := f.stallDisk(isWrite)
		erased := f.Runtime.Erase("ann")
		f.pass(0)
		f.give(f.game(), 13)
		saved := f.game().Checkpoint()
		key = "bea"
		f.Runtime.Join(savepoint.LocalUser(0))
		f.pass(0)
		f.game().New("cave")
		f.pass(0)
		release()
		f.done(erased)
		f.fails(saved, savepoint.ErrNotFound)
		mustMatch(f, f.slotOwners()["ann"], 0)
	})
}
