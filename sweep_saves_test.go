package savepoint_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

// savedWith saves the game into a slot with an amount of gold.
func (f *fixture) savedWith(slot string, amount int) {
	f.Helper()
	f.give(f.game(), amount)
	f.done(f.game().Save(slot))
}

// loadsWith loads a slot, which must hold an amount of gold.
func (f *fixture) loadsWith(slot string, amount int) {
	f.Helper()
	f.done(f.game().Load(slot))
	f.has(f.game(), amount)
}

// hasOldOrNew reports whether a holder has the new amount, as it must once that
// was acknowledged.
func (f *fixture) hasOldOrNew(h holder, before, after int, acknowledged bool) bool {
	f.Helper()
	if !acknowledged && get(f, h, gold) == before {
		return false
	}
	f.has(h, after)
	return true
}

func (f *fixture) versionsOfSlot(slot string) []savepoint.Version {
	f.Helper()
	versions, err := f.game().History(f.Context(), slot)
	f.ok(err)
	return versions
}

// everySaveKept puts each version into history.
var everySaveKept = savepoint.HistoryConfig{Gap: -1}

func TestNoCrashOrErrorLosesARenamedSlot(t *testing.T) {
	sweep{
		config: savepoint.Config{History: everySaveKept},
		prepare: func(f *fixture) func() error {
			f.done(f.game().New(""))
			f.game().SetAutosave(false)
			f.savedWith("old", 1)
			f.savedWith("old", 2)
			f.restart()
			return func() error { return f.wait(f.game().Rename("old", "new")) }
		},
		check: func(f *fixture, acknowledged bool) {
			slots := f.slots()
			if !slices.Equal(slots, []string{"new"}) && (acknowledged || !slices.Equal(slots, []string{"old"})) {
				f.Fatalf("the slots are %q", slots)
			}
			f.currentSlotIs(slots[0])
			f.loadsWith(slots[0], 2)
			if versions := f.versionsOfSlot(slots[0]); len(versions) != 1 {
				f.Fatalf("its history is %v", versions)
			}
		},
	}.run(t)
}

func TestNoCrashOrErrorLeavesHalfAnExport(t *testing.T) {
	sweep{
		prepare: func(f *fixture) func() error {
			f.done(f.game().New(""))
			f.savedWith("slot", 1)
			f.done(f.game().Export("slot", "file"))
			f.savedWith("slot", 2)
			f.restart()
			return func() error { return f.wait(f.game().Export("slot", "file")) }
		},
		check: func(f *fixture, acknowledged bool) {
			if listed, err := f.game().Exports(f.Context()); len(listed) != 1 {
				f.Fatalf("the exports are %v (%v)", listed, err)
			}
			f.done(f.game().Import("copy", "file"))
			f.done(f.game().Load("copy"))
			f.hasOldOrNew(f.game(), 1, 2, acknowledged)
		},
	}.run(t)
}

func TestNoCrashOrErrorLeavesHalfAnImport(t *testing.T) {
	sweep{
		prepare: func(f *fixture) func() error {
			f.done(f.game().New(""))
			f.savedWith("slot", 1)
			f.done(f.game().Export("slot", "file"))
			f.restart()
			return func() error { return f.wait(f.game().Import("copy", "file")) }
		},
		check: func(f *fixture, acknowledged bool) {
			if !acknowledged && errors.Is(f.wait(f.game().Load("copy")), savepoint.ErrNotFound) {
				f.done(f.game().Import("copy", "file"))
			}
			f.loadsWith("copy", 1)
			f.loadsWith("slot", 1)
		},
	}.run(t)
}
