package acceptance

import (
	"cmp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// goldInHistory restores each of a player's versions, and returns the gold in them.
func (f *fixture) goldInHistory(p *savepoint.Player) (amounts []int) {
	f.Helper()
	for _, version := range f.versionsOfRecord(p) {
		f.done(p.Restore(version.ID))
		amounts = append(amounts, get(f, p, gold))
	}
	return amounts
}

// earnEachMinute has the game's gold count the minutes played, each of which is autosaved.
func (f *fixture) earnEachMinute(minutes int) {
	f.Helper()
	for range minutes {
		f.ok(f.game().Update(giveGold(1)))
		f.pass(time.Minute)
	}
}

func TestTheSaveBeforeAPauseGoesIntoHistory(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		ann := f.account("ann")
		for amount := 0; amount <= 110; amount += 10 {
			f.give(ann, amount)
			f.done(ann.Save())
			f.pass(9 * time.Minute)
		}
		f.close()
		f.pass(7 * 24 * time.Hour)
		f.open()
		mustMatch(f, f.goldInHistory(f.fundedAccount("ann", 0)), []int{110, 60})
	})
}

func TestLocalProfilesKeepVersionsFiveMinutesApartAndAccountsAnHour(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		local, account, start := f.join(savepoint.LocalUser(0)), f.account("ann"), time.Now()
		for minute := range 122 {
			for _, p := range []*savepoint.Player{local, account} {
				f.give(p, minute+1)
				f.done(p.Save())
			}
			f.pass(time.Minute)
		}
		f.versionsAreFrom(f.versionsOfRecord(local), start, 119, 114, 109, 104, 99, 59)
		f.versionsAreFrom(f.versionsOfRecord(account), start, 119, 59)
	})
}

func TestDaysSaysHowManyDaysPlayedKeepTheirLastSave(t *testing.T) {
	config := noAutosave
	config.History = savepoint.HistoryConfig{Kept: 1, Days: 2}
	run(t, config, func(f *fixture) {
		for day := 1; day <= 6; day++ {
			f.fundedAccount("ann", 10*day)
			f.fundedAccount("ann", 10*day+1)
			f.pass(72 * time.Hour)
		}
		mustMatch(f, f.goldInHistory(f.account("ann")), []int{51, 41, 31})
	})
}

func TestTheAutosaveSlotsShareOneHistory(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		start := time.Now()
		f.done(f.game().New("cave"))
		f.earnEachMinute(121)
		for _, slot := range []string{"@autosave-1", "@autosave-2", "@autosave-3"} {
			f.versionsAreFrom(f.versionsOfSlot(slot), start, 117, 112, 107, 102, 97, 57)
		}
		oldest := f.versionsOfSlot("@autosave-1")[5]
		for _, slot := range []string{"@autosave-1", "@autosave-2", "@autosave-3"} {
			f.done(f.game().Pin(slot, oldest.ID, true))
			f.done(f.game().Restore(slot, oldest.ID))
			f.slotHolds(slot, 57)
			f.done(f.game().Pin(slot, oldest.ID, false))
		}
	})
}

func TestTheLastAutosaveBeforeAPauseGoesIntoHistory(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.done(f.game().New("cave"))
		f.earnEachMinute(9)
		f.close()
		f.pass(7 * 24 * time.Hour)
		f.open()
		f.done(f.game().Continue())
		f.give(f.game(), -100)
		f.earnEachMinute(3)
		f.done(f.game().Restore("@autosave-1", f.versionsOfSlot("@autosave-1")[0].ID))
		f.slotHolds("@autosave-1", 9)
	})
}

func TestEachProfilesAutosavesHaveAHistoryOfTheirOwn(t *testing.T) {
	run(t, savepoint.Config{ProfileKeys: savepoint.ByName}, func(f *fixture) {
		f.done(f.game().New("cave"))
		f.earnEachMinute(8)
		nobodys := f.slots()[0]
		f.join(savepoint.LocalUser(0))
		f.done(f.game().New("cave"))
		f.earnEachMinute(13)
		mustMatch(f, len(f.slots()), 6)
		mustMatch(f, len(f.versionsOfSlot(nobodys)), 1)
		for _, slot := range f.slots()[:3] {
			mustMatch(f, len(f.versionsOfSlot(slot)), 2)
		}
	})
}

func TestTheAutosavesHistoryGoesOnlyWithTheLastOfThem(t *testing.T) {
	for _, renamed := range []bool{false, true} {
		run(t, savepoint.Config{}, func(f *fixture) {
			f.done(f.game().New("cave"))
			f.earnEachMinute(18)
			f.game().SetAutosave(false)
			f.done(f.game().Delete("@autosave-3"))
			f.fails(f.game().Delete("@autosave-3"), savepoint.ErrNotFound)
			f.done(f.game().Rename("@autosave-1", "first"))
			mustMatch(f, len(f.versionsOfSlot("first")), 0)
			mustMatch(f, len(f.versionsOfSlot("@autosave-2")), 3)
			if renamed {
				f.done(f.game().Rename("@autosave-2", "last"))
				mustMatch(f, len(f.versionsOfSlot("last")), 3)
			} else {
				f.done(f.game().Delete("@autosave-2"))
			}
			f.restart()
			for _, slot := range []string{"autosave-1", "autosave-2", "autosave-3"} {
				mustMatch(f, f.besidesMarker(slot), nil)
			}
		})
	}
}

func TestManyNewGamesLeaveTwentyVersionsAndTheLongestGame(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.done(f.game().New("cave"))
		f.earnEachMinute(3)
		for range 200 {
			f.restart()
			f.beginWith(-1)
		}
		f.restart()
		if files := f.files("history"); len(files) != 20 {
			f.Fatalf("history has %d files", len(files))
		}
		longest := slices.MaxFunc(f.versionsOfSlot("@autosave-1"), func(a, b savepoint.Version) int { return cmp.Compare(a.PlayTime, b.PlayTime) })
		f.done(f.game().Restore("@autosave-1", longest.ID))
		f.slotHolds("@autosave-1", 3)
	})
}

func TestManyResetsPushOutNeitherAPinnedVersionNorTheLongestPlay(t *testing.T) {
	config := noAutosave
	config.History.Kept = -1
	run(t, config, func(f *fixture) {
		ann := f.fundedAccount("ann", 1)
		f.pass(30 * time.Minute)
		f.give(ann, 1000)
		for i := range 40 {
			f.done(ann.Reset())
			if i == 1 {
				f.done(ann.Pin(f.versionsOfRecord(ann)[0].ID, true))
			}
			f.pass(time.Second)
			f.give(ann, 2)
		}
		versions := f.versionsOfRecord(ann)
		if len(versions) != 21 || !versions[19].Pinned {
			f.Fatalf("history is %+v", versions)
		}
		f.done(ann.Restore(versions[20].ID))
		f.has(ann, 1000)
	})
}

func TestHistoryGoesOnWhenARecordBeginsAgainUnderAClockSetBack(t *testing.T) {
	config := savepoint.Config{History: savepoint.HistoryConfig{Kept: 2, Gap: -1, Days: -1}}
	run(t, config, func(f *fixture) {
		for amount := range 4 {
			f.fundedAccount("ann", amount+1)
		}
		f.close()
		for _, path := range f.files("accounts") {
			f.Disk.Damage(path, 0)
		}
		f.Config.Clock = shiftedClock{shift: -1000 * time.Hour}
		f.open()
		ann := f.Runtime.Join(savepoint.Account("ann"))
		f.done(ann.Reset())
		for amount := range 3 {
			f.give(ann, amount+11)
			f.done(ann.Save())
		}
		f.done(ann.Restore(f.keptFor(f.versionsOfRecord(ann), "timed")))
		f.has(ann, 12)
	})
}

func TestAVersionShowsPlayTimeLevelAndLocation(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.done(f.game().New("cave"))
		f.pass(20 * time.Minute)
		f.game().SetLocation("By the lake")
		f.done(f.game().Save("slot"))
		f.pass(20 * time.Minute)
		f.saveGold("slot", 1)
		if v := f.versionsOfSlot("slot")[0]; v.PlayTime != 20*time.Minute || v.Level != "cave" || v.Location != "By the lake" {
			f.Fatalf("the version is %+v", v)
		}
	})
}

func TestAVersionThatCannotBeWrittenIsReported(t *testing.T) {
	run(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
		ann := f.fundedAccount("ann", 1)
		f.failDisk(syscall.EIO, func(call crashfs.Call) bool { return strings.Contains(call.Path, "history") })
		f.give(ann, 2)
		f.done(ann.Save())
		failures := eventsOf[event.Failed](f)
		mustMatch(f, len(failures), 1)
		f.is(failures[0].Err, savepoint.ErrStorageFailed)
		f.crash()
		f.has(f.account("ann"), 2)
	})
}
