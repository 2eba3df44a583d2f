package acceptance

import (
	"errors"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

var errNoSuchLevel = errors.New("no such level")

// afterEveryFailedLoad runs a test for each way in which a load can fail. The
// game is in the level "cave", and saved in "main" with 1 gold. The slot "other"
// is newer, and its level is one that the after-load hook refuses.
func afterEveryFailedLoad(t *testing.T, config savepoint.Config, test func(f *fixture, failLoad func())) {
	for name, way := range map[string]struct {
		load func(*fixture) *savepoint.Op
		want error
	}{
		"its hook fails":          {func(f *fixture) *savepoint.Op { return f.game().Load("other") }, errNoSuchLevel},
		"Continue's hook fails":   {func(f *fixture) *savepoint.Op { return f.game().Continue() }, errNoSuchLevel},
		"a new game's hook fails": {func(f *fixture) *savepoint.Op { return f.game().New("void") }, errNoSuchLevel},
		"there is no such slot":   {func(f *fixture) *savepoint.Op { return f.game().Load("none") }, savepoint.ErrNotFound},
		"the slot is damaged": {func(f *fixture) *savepoint.Op {
			f.spoil("slot_other")
			return f.game().Load("other")
		}, savepoint.ErrDamaged},
		"the disk fails": {func(f *fixture) *savepoint.Op {
			f.failDisk(crashfs.ErrIO, opensOf("slot_other"))
			return f.game().Load("other")
		}, savepoint.ErrStorageFailed},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, config, func(f *fixture) {
				f.beginWithSave("main", 1)
				f.done(f.game().New("void"))
				f.saveGold("other", 2)
				f.Config.Hooks.AfterGameLoad = func(_ *savepoint.State, level string) error {
					return map[string]error{"void": errNoSuchLevel}[level]
				}
				f.restart()
				f.flushed(f.game().Load("main"))
				test(f, func() {
					load := way.load(f)
					f.ok(f.Runtime.Flush(f.Context()))
					f.is(load.Err(), way.want)
					f.Disk.SetHook(nil)
				})
			})
		})
	}
}

func TestAFailedLoadLeavesTheGameAndTheCurrentSlot(t *testing.T) {
	afterEveryFailedLoad(t, noAutosave, func(f *fixture, failLoad func()) {
		f.give(f.game(), 777)
		f.pass(time.Minute)
		played := f.game().PlayTime()
		failLoad()
		f.has(f.game(), 777)
		mustMatch(f, []any{f.game().Level(), f.game().InPlay(), f.game().PlayTime()}, []any{"cave", true, played})
		f.currentSlotIs("main")
		f.pass(time.Second)
		f.crash()
		f.currentSlotIs("main")
	})
}

func TestAFailedLoadLeavesAFailedSaveOwed(t *testing.T) {
	afterEveryFailedLoad(t, noAutosave, func(f *fixture, failLoad func()) {
		f.oweSaveOf777()()
		failLoad()
		f.is(f.Runtime.Health(), savepoint.ErrLowStorage)
		f.frames(time.Minute)
		f.ok(f.Runtime.Health())
		f.crash()
		f.flushed(f.game().Load("main"))
		f.has(f.game(), 777)
	})
}

func TestAFailedLoadLeavesAnUnsavedGameToItsAutosave(t *testing.T) {
	afterEveryFailedLoad(t, savepoint.Config{}, func(f *fixture, failLoad func()) {
		f.give(f.game(), 777)
		failLoad()
		f.frames(2 * time.Minute)
		f.crash()
		f.flushed(f.game().Load("@autosave-1"))
		f.has(f.game(), 777)
	})
}

func TestAFailedLoadLeavesASavedGameSaved(t *testing.T) {
	afterEveryFailedLoad(t, savepoint.Config{}, func(f *fixture, failLoad func()) {
		failLoad()
		f.restart()
		mustMatch(f, len(f.slots()), 2)
	})
}

func TestALoadOfPartsWhoseHookFailsLeavesTheGame(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.beginWithSave("other", 2)
		f.saveGold("main", 1)
		var refusal error
		f.Config.Hooks.AfterGameLoad = func(*savepoint.State, string) error { return refusal }
		f.restart()
		f.flushed(f.game().Load("main"))
		f.give(f.game(), 777)
		refusal = errNoSuchLevel
		load := f.game().LoadParts("other", gold)
		f.ok(f.Runtime.Flush(f.Context()))
		f.is(load.Err(), errNoSuchLevel)
		f.has(f.game(), 777)
		f.currentSlotIs("main")
	})
}
