package acceptance

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

func providedBy(provider func(place int, person string) string) savepoint.Config {
	return savepoint.Config{ProfileKeys: savepoint.ByProvider, Profiles: savepoint.ProfileConfig{Provider: provider}}
}

func TestTheProviderIsAskedOncePerJoinForAnAccountKey(t *testing.T) {
	var asked atomic.Int32
	run(t, providedBy(func(place int, _ string) string {
		asked.Add(1)
		return "steam:" + strconv.Itoa(place%2)
	}), func(f *fixture) {
		p := f.localUser(1)
		f.give(p, 4)
		f.done(p.Save())
		f.done(p.Reload())
		f.join(savepoint.Guest())
		mustMatch(f, asked.Load(), 1)
		f.fails(f.Runtime.Join(savepoint.LocalUser(3)).Loaded(), savepoint.ErrInUse)
		f.has(p, 4)
		f.restart()
		f.has(f.account("steam:1"), 4)
	})
}

func TestWithoutAGoodProviderKeyThePlatformUsersProfileStandsIn(t *testing.T) {
	for code, provider := range map[event.Code]func(int, string) string{
		event.NoProvider:         nil,
		event.ProviderKeyEmpty:   func(int, string) string { return "" },
		event.ProviderKeyInvalid: func(int, string) string { return strings.Repeat("k", 1025) },
	} {
		run(t, providedBy(provider), func(f *fixture) {
			mustMatch(f, []string{f.localUser(0).Key(), f.localUser(1).Key()}, []string{"player0", "player1"})
			mustMatch(f, []int{f.diagnosed(code), len(eventsOf[event.Diagnostic](f))}, []int{1, 1})
		})
	}
}

func TestAProviderThatPanicsFailsThatJoinAlone(t *testing.T) {
	run(t, providedBy(func(place int, _ string) string { return []string{"only"}[place] }), func(f *fixture) {
		f.fails(f.Runtime.Join(savepoint.LocalUser(1)).Loaded(), savepoint.ErrInvalidInput)
		mustMatch(f, f.localUser(0).Key(), "only")
	})
}

func TestAGuestIsNeverReadOrWritten(t *testing.T) {
	run(t, savepoint.Config{Profiles: savepoint.ProfileConfig{KeepGuests: true}}, func(f *fixture) {
		f.give(f.join(savepoint.Guest()), 7)
		f.Config.Profiles.KeepGuests = false
		f.restart()
		guest := f.join(savepoint.Guest())
		f.has(guest, 0)
		f.give(guest, 1)
		f.fails(guest.Save(), savepoint.ErrInvalidInput)
		f.done(f.beginWith(1).Save("slot"))
		f.pass(time.Minute)
		f.Config.Profiles.KeepGuests = true
		f.restart()
		f.has(f.join(savepoint.Guest()), 7)
	})
}

func TestKeptGuestsAreNumberedByPositionAndLiveWithTheSavingUser(t *testing.T) {
	config := savepoint.Config{Profiles: savepoint.ProfileConfig{KeepGuests: true}}
	runOnConsole(t, config, []string{"ada"}, func(f *fixture, box *console.Console) {
		f.localUser(0)
		one, two := f.join(savepoint.Guest()), f.join(savepoint.Guest())
		mustMatch(f, []string{one.Key(), two.Key()}, []string{"guest1", "guest2"})
		f.give(one, 5)
		f.done(one.Save())
		box.SignOut(0)
		f.is(setGold(one, 6), savepoint.ErrSignedOut)
		box.SignIn(0, "bob")
		f.done(one.Loaded())
		f.has(one, 0)
		box.SignIn(0, "ada")
		f.done(one.Loaded())
		f.has(one, 5)
	})
}

func TestAPlaceTakesOnePlayer(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		p := f.localUser(1)
		f.give(p, 2)
		second := f.Runtime.Join(savepoint.LocalUser(1))
		f.fails(second.Loaded(), savepoint.ErrInUse)
		f.done(second.Leave())
		f.fails(f.Runtime.Join(savepoint.LocalUser(1)).Loaded(), savepoint.ErrInUse)
		f.fails(f.Runtime.Join(savepoint.LocalUser(-1)).Loaded(), savepoint.ErrInvalidInput)
		p.Leave()
		f.has(f.localUser(1), 2)
	})
}

func TestEverySplitScreenPlayerIsAsOfTheSlotSaveAfterACrash(t *testing.T) {
	test := func(f *fixture) {
		for place := range 4 {
			f.give(f.localUser(place), 10+place)
		}
		f.done(f.beginWith(1).Save("slot"))
		f.crash()
		for place := range 4 {
			f.has(f.localUser(place), 10+place)
		}
	}
	run(t, savepoint.Config{}, test)
	runOnConsole(t, savepoint.Config{}, []string{"ada", "bob", "cyd", "dee"}, func(f *fixture, _ *console.Console) { test(f) })
}

func TestAGuestNeverGetsTheProfileOfOneWhoIsStillHere(t *testing.T) {
	run(t, savepoint.Config{Profiles: savepoint.ProfileConfig{KeepGuests: true}}, func(f *fixture) {
		first, stays := f.localUser(0), f.join(savepoint.Guest())
		f.done(first.Leave())
		mustMatch(f, []string{stays.Key(), f.join(savepoint.Guest()).Key()}, []string{"guest1", "guest2"})
	})
}

func TestAGuestIsResetInMemory(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		guest := f.join(savepoint.Guest())
		f.give(guest, 1)
		f.done(guest.Reset())
		f.has(guest, 0)
		f.close()
		mustMatch(f, f.files("profile"), nil)
	})
}

func TestAKeptGuestWhoJoinsAgainFindsTheirProfile(t *testing.T) {
	run(t, savepoint.Config{Profiles: savepoint.ProfileConfig{KeepGuests: true}}, func(f *fixture) {
		host, one, two := f.localUser(0), f.join(savepoint.Guest()), f.join(savepoint.Guest())
		f.give(one, 1)
		f.give(two, 2)
		f.done(one.Leave())
		f.has(f.join(savepoint.Guest()), 1)
		f.done(host.Leave())
		f.done(two.Leave())
		f.has(f.join(savepoint.Guest()), 2)
		f.has(f.join(savepoint.Guest()), 0)
	})
}
