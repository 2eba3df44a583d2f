package acceptance

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
)

// These tests show what becomes of the later saves when play goes on from an
// older one.

// leftVersions returns the versions that were kept as "left", each with a slot
// whose history lists it.
func (f *fixture) leftVersions() (slotByID map[string]string) {
	f.Helper()
	slotByID = map[string]string{}
	for _, slot := range f.slots() {
		for _, version := range f.versionsOfSlot(slot) {
			if version.Reason == "left" {
				slotByID[version.ID] = slot
			}
		}
	}
	return slotByID
}

// leftLineEndsWith checks that history has one left save, and its gold.
func (f *fixture) leftLineEndsWith(amount int) {
	f.Helper()
	left := f.leftVersions()
	if len(left) != 1 {
		f.Fatalf("history has %d versions of a line that was left, want 1: %v", len(left), left)
	}
	for id, slot := range left {
		f.done(f.game().Restore(slot, id))
		f.slotHolds(slot, amount)
	}
}

func TestPlayingOnFromAnOlderSaveKeepsTheNewestAutosaveInHistory(t *testing.T) {
	for name, goBack := range map[string]func(*fixture){
		"a manual save":        func(f *fixture) { f.slotHolds("first", 0) },
		"an older autosave":    func(f *fixture) { f.slotHolds(f.slots()[2], 38) },
		"after a restart":      func(f *fixture) { f.restart(); f.slotHolds("first", 0) },
		"after two looks back": func(f *fixture) { f.slotHolds(f.slots()[1], 39); f.slotHolds("first", 0) },
		"with a crash between the autosaves": func(f *fixture) {
			f.slotHolds("first", 0)
			f.playMinutes(100, 100)
			f.crash()
			f.continuesWith(100)
		},
		"after saving the older game by hand": func(f *fixture) {
			f.slotHolds("first", 0)
			f.saveGold("second", 100)
			f.restart()
			f.continuesWith(100)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, savepoint.Config{}, func(f *fixture) {
				f.beginWith(0)
				f.saveGold("first", 0)
				f.playMinutes(1, 40)
				goBack(f)
				f.playMinutes(101, 130)
				f.crash()
				f.leftLineEndsWith(40)
			})
		})
	}
}

func TestTheLeftLineIsKeptFromEveryKindOfAutomaticSave(t *testing.T) {
	for name, c := range map[string]struct {
		config savepoint.Config
		save   func(*fixture)
	}{
		"the only autosave": {savepoint.Config{Slots: savepoint.SlotConfig{AutosaveSlots: 1}}, func(f *fixture) { f.pass(time.Minute) }},
		"a checkpoint":      {noAutosave, func(f *fixture) { f.done(f.game().Checkpoint()) }},
		"a resume save":     {atMoments(savepoint.LifecycleConfig{Target: savepoint.ToResumeSlot}), (*fixture).restart},
	} {
		t.Run(name, func(t *testing.T) {
			c.config.History.Kept = -1
			run(t, c.config, func(f *fixture) {
				f.beginWith(0)
				f.saveGold("first", 0)
				f.give(f.game(), 40)
				c.save(f)
				f.slotHolds("first", 0)
				f.give(f.game(), 1)
				c.save(f)
				f.crash()
				f.leftLineEndsWith(40)
			})
		})
	}
}

func TestPlayingOnFromTheNewestSaveLeavesNoLine(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWith(0)
		f.saveGold("first", 0)
		f.playMinutes(1, 5)
		f.slotHolds("first", 0)
		f.restart()
		f.done(f.game().Load(f.slots()[0]))
		f.has(f.game(), 5)
		f.playMinutes(6, 10)
		mustMatch(f, f.leftVersions(), map[string]string{})
	})
}
