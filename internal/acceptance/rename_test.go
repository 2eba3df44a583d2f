package acceptance

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func TestRenameNeverOverwrites(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWithSave("one", 1)
		f.saveGold("two", 2)
		f.saveGold("broken", 3)
		f.close()
		rig.DropSpares(f.Disk, "")
		f.Disk.Damage(f.files("slot_broken")[0], 0)
		f.open()
		f.fails(f.game().Rename("one", "TWO"), savepoint.ErrSlotExists)
		f.fails(f.game().Rename("one", "broken"), savepoint.ErrSlotExists)
		f.fails(f.game().Rename("one", "ONE"), savepoint.ErrInvalidInput)
		f.fails(f.game().Rename("one", ""), savepoint.ErrInvalidInput)
		f.fails(f.game().Rename("one", "@checkpoint"), savepoint.ErrInvalidInput)
		f.fails(f.game().Rename("none", "three"), savepoint.ErrNotFound)
		f.fails(f.game().Rename("broken", "three"), savepoint.ErrDamaged)
		f.slotHolds("one", 1)
		f.slotHolds("two", 2)
	})
}

func TestRenameKeepsASlotsPlaceAndLeavesNothingUnderTheOldName(t *testing.T) {
	run(t, savepoint.Config{History: everySaveKept}, func(f *fixture) {
		f.beginWithSave("one", 1)
		f.saveGold("one", 2)
		f.done(f.game().Pin("one", f.versionsOfSlot("one")[0].ID, true))
		f.saveGold("two", 3)
		f.done(f.game().Rename("one", "Día Uno"))
		f.restart()
		f.slotsAre("two", "Día Uno")
		f.currentSlotIs("two")
		if kept := f.versionsOfSlot("Día Uno"); len(kept) != 1 || !kept[0].Pinned || f.besidesMarker("slot_one") != nil {
			t.Errorf("history %+v, files %q", kept, f.files("slot_one"))
		}
	})
}

func TestASaveOfEitherNameLandsAfterARename(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWithSave("other", 0)
		release := f.stallDisk(isWrite)
		f.game().Save("other")
		f.give(f.game(), 1)
		f.game().Save("old")
		renamed := f.game().Rename("old", "new")
		f.give(f.game(), 2)
		f.game().Save("old")
		f.game().Rename("new", "newer")
		f.give(f.game(), 3)
		f.game().Save("new")
		release()
		f.done(renamed)
		f.slotHolds("newer", 1)
		f.slotHolds("old", 2)
		f.slotHolds("new", 3)
	})
}

func TestARunFollowsItsSlotsRenameEvenWithASaveThatFailed(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.done(f.game().StartRun("old", "cave"))
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		f.give(f.game(), 1)
		f.fails(f.game().Checkpoint(), savepoint.ErrStorageFailed)
		mend()
		f.done(f.game().Rename("old", "new"))
		f.pass(5 * time.Second)
		if slot := f.game().RunSlot(); slot != "new" {
			t.Errorf("the run's slot is %q", slot)
		}
		f.crash()
		f.slotsAre("new")
		f.slotHolds("new", 1)
	})
}

func TestTheCurrentSlotFollowsARenameAndEndsWithADelete(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWithSave("old", 1)
		f.done(f.game().Rename("old", "new"))
		f.currentSlotIs("new")
		f.crash()
		f.currentSlotIs("new")
		f.done(f.game().Delete("new"))
		f.currentSlotIs("")
	})
}
