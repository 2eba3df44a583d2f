package acceptance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

// payEach trades with accounts in turn, and returns their keys, newest first.
func (f *fixture) payEach(from *savepoint.Player, prefix string, count int) (paid []string) {
	f.Helper()
	for i := range count {
		to := f.account(fmt.Sprint(prefix, i))
		f.done(payGold(f.Runtime, from, to, 1))
		f.done(to.Leave())
		paid = slices.Insert(paid, 0, fmt.Sprint(prefix, i))
	}
	return paid
}

func keepingEverySave() savepoint.Config {
	config := serverConfig()
	config.History = everySaveKept
	return config
}

func TestARestoreNamesWhoeverTradedSinceThatVersion(t *testing.T) {
	onBothStores(t, keepingEverySave(), func(f *fixture) {
		ann := f.fundedAccount("ann", 101)
		f.done(payGold(f.Runtime, ann, f.account("before"), 1))
		f.done(payGold(f.Runtime, ann, f.account("bob"), 100))
		version := f.versionsOfRecord(ann)[0]
		f.give(ann, 5)
		f.done(ann.Save())
		f.restart()
		f.done(f.account("ann").Restore(version.ID))
		mustMatch(f, awaitEvent[event.Restored](f).CommittedWith, []string{"bob"})
	})
}

func TestARestoreNamesTheNewestHundredWhileSavesStaySmall(t *testing.T) {
	onBothStores(t, keepingEverySave(), func(f *fixture) {
		ann := f.fundedAccount("ann", 1000)
		f.payEach(ann, "first", 1)
		first := f.versionsOfRecord(ann)[0]
		f.done(ann.Pin(first.ID, true))
		paid := f.payEach(ann, "player", 120)
		for range 2 { // a circle of regulars must not crowd out the others
			f.payEach(ann, "player", 50)
		}
		for _, version := range f.versionsOfRecord(ann) {
			if version.Err != nil || version.Size > first.Size+400 {
				f.Fatalf("a version is %+v, and the first had %d bytes", version, first.Size)
			}
		}
		f.restart()
		f.done(f.account("ann").Restore(first.ID))
		mustMatch(f, awaitEvent[event.Restored](f).CommittedWith, slices.Concat(paid[70:], paid[:50]))
	})
}

func TestAFallbackNamesWhoeverTradedSinceTheOtherCopy(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.getBusy()
		f.payEach(f.fundedAccount("ann", 101), "before", 1)
		f.restart()
		ann := f.account("ann")
		paid := f.payEach(ann, "player", 50)
		f.give(ann, 5)
		f.close()
		f.Disk.Damage(f.files("id_ann_a")[0], -1)
		f.open()
		f.has(f.account("ann"), 100)
		mustMatch(f, awaitEvent[event.Recovered](f).CommittedWith, paid)
	})
}

func TestEraseRemovesTheListOfPartners(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.payEach(f.account("ann"), "player", 50)
		f.restart()
		mustMatch(f, len(f.files("id_ann/partners")), 1)
		f.done(f.Runtime.Erase("ann"))
		mustMatch(f, f.files("id_ann"), nil)
	})
}

func TestAFallbackFromACopyWithNoHeaderNamesTheLastKnownGroup(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.done(payGold(f.Runtime, f.account("ann"), f.account("bob"), 1))
		f.restart()
		f.done(payGold(f.Runtime, f.account("ann"), f.account("bob"), 1))
		f.close()
		f.Disk.Put(f.files("id_ann_b")[0], make([]byte, 200))
		f.open()
		f.has(f.account("ann"), -1)
		mustMatch(f, awaitEvent[event.Recovered](f).CommittedWith, []string{"bob"})
	})
}

func TestARestoreNamesAllOfALargeGroup(t *testing.T) {
	run(t, keepingEverySave(), func(f *fixture) {
		cave := f.room("cave")
		f.done(cave.Save())
		var players []*savepoint.Player
		for i := range 60 {
			players = append(players, f.account(fmt.Sprint("player", i)))
			f.done(players[i].Enter(cave))
		}
		f.ok(depositGold(cave, 1, players...))
		f.done(cave.Save())
		f.done(cave.Restore(f.versionsOfRecord(cave)[0].ID))
		mustMatch(f, len(awaitEvent[event.Restored](f).CommittedWith), 60)
	})
}
