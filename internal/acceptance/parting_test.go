package acceptance

import (
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

// These tests are of saves that coincide with a player's coming or going, or with the end of play.

func TestPlayThatEndsDuringALoadIsAutosavedOnlyIfThatFails(t *testing.T) {
	for slot, want := range map[string]int{"none": 4, "main": 1} {
		runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
			o.game = 1
			f.flushed(f.game().Save("main"))
			o.game = 4
			release := f.stallDisk(opensOf("slot_" + slot))
			f.game().Load(slot)
			f.game().SetInPlay(false)
			f.frames(time.Second)
			release()
			f.frames(time.Second)
			f.resume(o)
			mustMatch(f, o.game, want)
		})
	}
}

func TestASlotsSaveIncludesAPlayerWhoGoesAfterTheCall(t *testing.T) {
	for name, leave := range map[string]func(*savepoint.Player) *savepoint.Op{
		"saving": (*savepoint.Player).Leave, "without saving": (*savepoint.Player).LeaveWithoutSaving,
	} {
		t.Run(name, func(t *testing.T) {
			runWithObjects(t, savepoint.Config{}, func(f *fixture, o *ownObjects, _ *savepoint.Player) {
				second := f.Runtime.Join(savepoint.LocalUser(1))
				f.flushed(second.Loaded())
				o.places[1] = 10
				// So the profile lasts only if it is in the slot's commit, which goes to the journal.
				f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return isWrite(call) && strings.Contains(call.Path, "@temp-") })
				save := f.game().Save("main")
				leave(second)
				f.frames(time.Second)
				f.ok(save.Err())
				f.resume(o)
				f.flushed(f.Runtime.Join(savepoint.LocalUser(1)).Loaded())
				mustMatch(f, o.places[1], 10)
			})
		})
	}
}

func TestAGameThatWasSavedAsNobodysIsContinuedByTheProfileThatTookItOver(t *testing.T) {
	run(t, savepoint.Config{ProfileKeys: savepoint.ByName}, func(f *fixture) {
		f.beginWith(0)
		f.saveGold("main", 4)
		f.localUser(0)
		f.restart()
		f.localUser(0)
		f.continuesWith(4)
	})
}

func TestABlockDoesNotLetARunBeRewoundByANewGame(t *testing.T) {
	for respects, want := range map[bool]int{false: 4, true: 1} {
		run(t, savepoint.Config{Lifecycle: savepoint.LifecycleConfig{RespectSaveBlocks: respects}}, func(f *fixture) {
			f.startSavedRun("run")
			f.give(f.game(), 4)
			f.game().BlockSaves("boss")
			f.done(f.game().New("cave"))
			f.slotHolds("run", want)
		})
	}
}

func TestABlockDoesNotKeepAGameFromBeingSavedWhenTheSavingUserLeaves(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, []string{"ada", "bob"}, func(f *fixture, _ *console.Console) {
		first := f.localUser(0)
		f.localUser(1)
		f.beginWith(4).BlockSaves("boss")
		f.done(first.Leave())
		f.restart()
		f.localUser(0)
		f.continuesWith(4)
	})
}

func TestAGuestsGameGoesOnBeingSavedWhenAUserJoinsIt(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, []string{"ada", "bob"}, func(f *fixture, _ *console.Console) {
		f.join(savepoint.Guest())
		f.beginWith(4)
		f.localUser(1)
		f.saveGold("main", 5)
		f.restart()
		f.localUser(0)
		f.continuesWith(5)
	})
}
