package acceptance

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
)

// These tests show when the game counts as saved, and what follows from that.

// autosaveOccasions are the times at which an unsaved game is saved unasked.
// Each leaves a runtime open.
var autosaveOccasions = map[string]func(*fixture){
	"timer":        func(f *fixture) { f.pass(10 * time.Minute) },
	"background":   func(f *fixture) { f.ok(f.Runtime.Report(f.Context(), platform.Background)) },
	"session end":  func(f *fixture) { f.ok(f.Runtime.Report(f.Context(), platform.SessionEnd)) },
	"leaving play": func(f *fixture) { f.done(f.game().OpenLevel("title")); f.pass(time.Second) },
	"close":        (*fixture).restart,
}

// atEveryAutosaveOccasion runs a test for each case at each occasion.
func atEveryAutosaveOccasion(t *testing.T, config savepoint.Config, cases map[string]func(*fixture), test func(f *fixture, prepare, occasion func(*fixture))) {
	for name, prepare := range cases {
		for when, occasion := range autosaveOccasions {
			t.Run(name+"/"+when, func(t *testing.T) {
				run(t, config, func(f *fixture) { test(f, prepare, occasion) })
			})
		}
	}
}

// oweSaveOf777 leaves a save of 777 gold to "main" failed on a full disk, which stays full
// until mend is called.
func (f *fixture) oweSaveOf777() (mend func()) {
	f.Helper()
	f.give(f.game(), 777)
	mend = f.failDisk(crashfs.ErrFull, isWrite)
	f.fails(f.game().Save("main"), savepoint.ErrLowStorage)
	return mend
}

// playMinutes plays on, with as much gold as minutes have been played.
func (f *fixture) playMinutes(first, last int) {
	f.Helper()
	for minute := first; minute <= last; minute++ {
		f.give(f.game(), minute)
		f.pass(time.Minute)
	}
}

func (f *fixture) slotList() []savepoint.SlotInfo {
	f.Helper()
	infos, err := f.game().Slots(f.Context())
	f.ok(err)
	return infos
}

func TestAGameThatNoSlotHoldsIsAutosaved(t *testing.T) {
	config := savepoint.Config{Game: savepoint.Schema{gold, diary}, History: everySaveKept}
	atEveryAutosaveOccasion(t, config, map[string]func(*fixture){
		"a delete cancelled the retry": func(f *fixture) {
			f.oweSaveOf777()()
			f.done(f.game().Delete("main"))
		},
		"a rename cancelled the retry": func(f *fixture) {
			f.oweSaveOf777()()
			f.done(f.game().Rename("main", "old"))
		},
		"the slot it was saved to is deleted": func(f *fixture) {
			f.saveGold("main", 777)
			f.done(f.game().Delete("main"))
		},
		"the slot it was loaded from is deleted": func(f *fixture) {
			f.saveGold("main", 777)
			f.done(f.game().Load("main"))
			f.done(f.game().Delete("main"))
		},
		"its slot is renamed and then deleted": func(f *fixture) {
			f.saveGold("main", 777)
			f.done(f.game().Rename("main", "old"))
			f.done(f.game().Delete("old"))
		},
		"its autosave is deleted": func(f *fixture) {
			f.playMinutes(777, 777)
			f.done(f.game().Delete(f.newestSlot().Name))
		},
		"its slot went back to an earlier version": func(f *fixture) {
			f.saveGold("main", 777)
			f.done(f.game().Restore("main", f.versionsOfSlot("main")[0].ID))
		},
		"only another part was saved": func(f *fixture) {
			f.give(f.game(), 777)
			f.done(f.game().SaveParts("main", diary))
		},
	}, func(f *fixture, prepare, occasion func(*fixture)) {
		f.beginWith(1)
		f.done(f.game().Checkpoint())
		f.saveGold("main", 1)
		prepare(f)
		occasion(f)
		f.crash()
		f.continuesWith(777)
	})
}

func TestASavedGameRotatesNoAutosave(t *testing.T) {
	atEveryAutosaveOccasion(t, savepoint.Config{}, map[string]func(*fixture){
		"autosaved":     func(*fixture) {},
		"saved by hand": func(f *fixture) { f.saveGold("main", 777) },
		"checkpointed":  func(f *fixture) { f.give(f.game(), 777); f.done(f.game().Checkpoint()) },
		"continued":     func(f *fixture) { f.crash(); f.done(f.game().Continue()) },
		"loaded":        func(f *fixture) { f.done(f.game().Load("first")) },
		"saved by a retry": func(f *fixture) {
			f.oweSaveOf777()()
			f.pass(time.Second)
		},
		"its slot is renamed": func(f *fixture) {
			f.saveGold("main", 777)
			f.done(f.game().Rename("main", "old"))
		},
		"another slot is deleted": func(f *fixture) { f.done(f.game().Delete("first")) },
	}, func(f *fixture, prepare, occasion func(*fixture)) {
		f.beginWith(0)
		f.saveGold("first", 0)
		f.playMinutes(1, 5)
		prepare(f)
		before, played := f.slotList(), f.game().PlayTime()
		f.pass(20 * time.Second)
		mustMatch(f, f.game().PlayTime(), played+20*time.Second)
		occasion(f)
		mustMatch(f, f.slotList(), before)
	})
}

func TestUnchangedObjectsRotateNoAutosaveAtQuit(t *testing.T) {
	runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
		o.game = 5
		f.flushed(f.game().Save("main"))
		f.resume(o)
		f.frames(2 * time.Minute)
		f.restart()
		f.slotsAre("main")
	})
}

func TestANewGameIsUnsavedUntilASlotHoldsIt(t *testing.T) {
	for when, occasion := range autosaveOccasions {
		if when == "timer" || when == "leaving play" {
			continue // these save only what has changed since the game began
		}
		t.Run(when, func(t *testing.T) {
			run(t, savepoint.Config{}, func(f *fixture) {
				f.beginWith(0)
				f.saveGold("main", 5)
				f.done(f.game().New("forest"))
				occasion(f)
				f.crash()
				f.continuesWith(0)
				mustMatch(f, f.game().Level(), "forest")
			})
		})
	}
}

func TestContinuingAndQuittingKeepsTheSavesFromBeforeADeath(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		const dead = -1
		f.beginWith(0)
		f.playMinutes(1, 50)
		f.give(f.game(), dead)
		f.restart()
		for range 2 {
			f.continuesWith(dead)
			f.pass(10 * time.Second)
			f.restart()
		}
		f.slotHolds(f.slots()[1], 50)
	})
}

func TestLookingAtAnOldSaveLeavesContinueAsItWas(t *testing.T) {
	for name, target := range map[string]savepoint.LifecycleTarget{
		"autosaves": savepoint.ToAutosaves, "current slot": savepoint.ToCurrentSlot, "resume slot": savepoint.ToResumeSlot,
	} {
		t.Run(name, func(t *testing.T) {
			run(t, atMoments(savepoint.LifecycleConfig{Target: target}), func(f *fixture) {
				f.beginWith(0)
				f.saveGold("old", 1)
				f.saveGold("new", 40)
				f.slotHolds("old", 1)
				f.pass(5 * time.Minute)
				f.restart()
				f.continuesWith(40)
			})
		})
	}
}

func TestASaveOfAnUnchangedGameStillFillsItsSlot(t *testing.T) {
	for name, spoil := range map[string]func(*fixture){
		"deleted":  func(f *fixture) { f.done(f.game().Delete("main")) },
		"renamed":  func(f *fixture) { f.done(f.game().Rename("main", "old")) },
		"restored": func(f *fixture) { f.done(f.game().Restore("main", f.versionsOfSlot("main")[0].ID)) },
		"ahead":    func(f *fixture) { f.saveGold("main", 3); f.slotHolds("spare", 2) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
				f.beginWithSave("main", 1)
				f.saveGold("spare", 2)
				f.done(f.game().Save("main"))
				spoil(f)
				f.done(f.game().Save("main"))
				f.crash()
				f.slotHolds("main", 2)
			})
		})
	}
}

func TestALaterSaveFromAnotherMachineDoesNotPassForOurs(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.beginWithSave("main", 1)
		f.close()
		desktop := f.Disk.Clone()
		f.open()
		f.slotHolds("main", 1)
		for amount := range 30 {
			f.saveGold("main", 100+amount)
		}
		f.close()
		fromLaptop := f.contents("slot_main")
		f.Kill()

		f.Disk = desktop
		f.open()
		f.slotHolds("main", 1)
		f.saveGold("main", 2)
		f.pass(time.Minute)
		for path, data := range fromLaptop {
			f.Disk.Put(path, []byte(data))
		}
		for amount := 3; amount <= 5; amount++ {
			f.saveGold("main", amount)
		}
		f.crash()
		f.slotHolds("main", 5)
	})
}
