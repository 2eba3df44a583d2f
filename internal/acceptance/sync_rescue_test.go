package acceptance

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func TestABackupOfADeletedSlotGoesIntoItsHistory(t *testing.T) {
	for name, quit := range map[string]func(*fixture){"closed": (*fixture).close, "killed": func(f *fixture) { f.Kill() }} {
		t.Run(name, func(t *testing.T) {
			runUnopened(t, noAutosave, func(f *fixture) {
				f.session(time.Minute, "Story", 7)
				backup := rig.Backup(f.Disk)
				f.open()
				f.done(f.game().Delete("Story"))
				quit(f)
				mustMatch(f, len(f.files("fork-")), 0)
				backup.CopyOver(f.Disk)
				f.open()
				f.hasNoConflict()
				f.slotsAre()
				mustMatch(f, eventsOf[event.Forked](f), []event.Forked{{Record: event.Record{Kind: event.Slot, Key: "Story"}}})
				f.restart()
				f.done(f.game().Restore("Story", f.keptFor(f.versionsOfSlot("Story"), "fork")))
				f.slotHolds("Story", 7)
			})
		})
	}
}

func TestASlotCopiedWithoutItsProfileIsListedAndLoads(t *testing.T) {
	onTwoMachines(t, noAutosave, func(p *pair, desk, deck *fixture) {
		desk.session(time.Minute, "story", 7)
		p.syncBy(rig.Sync{Arrives: func(path string) bool { return strings.Contains(path, "slot_story") }})
		player := deck.goOn()
		deck.slotsAre("story")
		deck.has(deck.game(), 7)
		// It stays once the new machine has a profile of its own.
		deck.saveBoth(player, "mine", 1)
		deck.restart()
		deck.slotHolds("story", 7)
	})
}

func TestTheBackupOfARunLoadsOnceItIsChosen(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		f.open()
		f.startSavedRun("run")
		f.close()
		backup := rig.Backup(f.Disk)
		f.open()
		f.slotHolds("run", 1)
		f.saveGold("run", 2)
		f.saveGold("run", 3)
		f.close()
		backup.CopyOver(f.Disk)
		f.open()
		f.fails(f.game().Load("run"), savepoint.ErrOlderCopy)
		f.resolve(func(side savepoint.Side) bool { return side.InUse })
		f.continuesWith(1)
		f.restart()
		f.continuesWith(1)
	})
}

func TestAnAutosaveOfAnotherMachinesLineIsKeptBeforeItRotatesOut(t *testing.T) {
	config := savepoint.Config{History: savepoint.HistoryConfig{Kept: -1}}
	onTwoMachines(t, config, func(p *pair, desk, deck *fixture) {
		quitWith := func(amount int) {
			desk.open()
			desk.done(desk.game().Continue())
			desk.give(desk.game(), amount)
			desk.close()
		}
		desk.open()
		desk.beginWithSave("story", 1)
		desk.close()
		p.sync()
		quitWith(500)
		deck.open()
		deck.continuesWith(1)
		deck.game().SetAutosave(false)
		for amount := 2; amount <= 4; amount++ {
			deck.saveGold("story", amount)
		}
		deck.close()
		p.sync()
		for amount := range 6 {
			quitWith(10 + amount)
		}
		desk.open()
		desk.done(desk.game().Restore("@autosave-1", desk.keptFor(desk.versionsOfSlot("@autosave-1"), "left")))
		desk.slotHolds("@autosave-1", 500)
	})
}

func TestOneFailedReadAfterASaveDoesNotBringBackTheLastButOne(t *testing.T) {
	for nth, failed := int32(1), true; failed; nth++ {
		run(t, noAutosave, func(f *fixture) {
			p := f.firstPlayer()
			f.give(p, 1)
			f.done(p.Save())
			f.pass(5 * time.Second)
			var reads atomic.Int32
			f.Disk.SetHook(func(call crashfs.Call) error {
				if call.Op == crashfs.Read && reads.Add(1) == nth {
					return crashfs.ErrIO
				}
				return nil
			})
			f.give(p, 2)
			saved := f.wait(p.Leave())
			f.Disk.SetHook(nil)
			failed = reads.Load() >= nth
			if f.pass(5 * time.Second); saved == nil {
				f.has(f.firstPlayer(), 2)
			}
		})
	}
}
