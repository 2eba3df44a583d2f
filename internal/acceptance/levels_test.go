package acceptance

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
)

func (f *fixture) thumbnailIs(slot, want string) {
	f.Helper()
	picture, err := f.game().Thumbnail(f.Context(), slot)
	f.ok(err)
	mustMatch(f, string(picture), want)
}

func TestASaveCarriesTheThumbnailGivenOrHeldInThisLevel(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g, picture := f.beginWith(1), []byte("held")
		g.HoldThumbnail(picture)
		clear(picture)
		g.Save("given", savepoint.WithThumbnail([]byte("given")))
		g.Save("held")
		g.Travel("lake")
		g.Save("moved")
		g.HoldThumbnail([]byte("lake"))
		g.New("lake")
		f.done(g.Save("new"))
		mustMatch(f, f.newestSlot().HasThumbnail, false)
		f.crash()
		for slot, want := range map[string]string{"given": "given", "held": "held", "moved": "", "new": ""} {
			f.thumbnailIs(slot, want)
		}
		_, err := f.game().Thumbnail(f.Context(), "none")
		f.is(err, savepoint.ErrNotFound)
	})
}

func TestAThumbnailIsReadWithoutTheBody(t *testing.T) {
	terrain := savepoint.NewPart[[]byte]("terrain")
	run(t, savepoint.Config{Game: savepoint.Schema{gold, terrain}}, func(f *fixture) {
		g, noise, picture := f.beginWith(1), make([]byte, 1<<20), bytes.Repeat([]byte("p"), 5000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		f.ok(g.Update(func(s *savepoint.State) error {
			terrain.Set(s, noise)
			return nil
		}))
		f.done(g.Save("large", savepoint.WithThumbnail(picture)))
		f.close()
		rig.DropSpares(f.Disk, "")
		f.Disk.Damage(f.files("slot_large")[0], 1<<19)
		f.open()
		f.thumbnailIs("large", string(picture))
		f.fails(f.game().Load("large"), savepoint.ErrDamaged)
	})
}

func TestALevelIsFoundAsItWasLeft(t *testing.T) {
	doors := savepoint.NewTable[bool]("doors", savepoint.PerLevel())
	tide := savepoint.NewPart[int]("tide", savepoint.PerLevel(), savepoint.Default(3))
	run(t, savepoint.Config{Game: savepoint.Schema{gold, doors, tide}}, func(f *fixture) {
		finds := func(level string, open bool, height int) {
			f.Helper()
			f.ok(f.game().View(func(s *savepoint.State) error {
				door, _ := doors.Get(s, "gate")
				mustMatch(f, []any{f.game().Level(), door, tide.Get(s), gold.Get(s)}, []any{level, open, height, 1})
				return nil
			}))
		}
		g := f.beginWith(1)
		f.ok(g.Update(func(s *savepoint.State) error {
			doors.Set(s, "gate", true)
			tide.Set(s, 0)
			return nil
		}))
		f.done(g.Travel("lake"))
		finds("lake", false, 3)
		f.restart()
		f.continuesWith(1)
		finds("lake", false, 3)
		f.done(f.game().OpenLevel("cave"))
		finds("cave", true, 0)
		f.beginWith(1)
		finds("cave", false, 3)
		f.fails(f.game().Travel(strings.Repeat("x", 1025)), savepoint.ErrInvalidInput)
	})
}

func (f *fixture) inPlayAfter(op *savepoint.Op, want bool) {
	f.Helper()
	f.done(op)
	mustMatch(f, f.game().InPlay(), want)
}

func TestPlayBeginsAtANewGameLoadOrSaveAndEndsAtAnotherLevel(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.game()
		f.inPlayAfter(g.OpenLevel("title"), false)
		f.inPlayAfter(g.New("cave"), true)
		f.inPlayAfter(g.Travel("lake"), true)
		f.inPlayAfter(g.OpenLevel("lake"), true)
		f.inPlayAfter(g.OpenLevel("title"), false)
		f.inPlayAfter(g.Travel("credits"), false)
		f.inPlayAfter(g.SaveParts("parts", gold), false)
		f.inPlayAfter(g.LoadParts("parts", gold), false)
		f.inPlayAfter(g.Save("slot"), true)
		f.inPlayAfter(g.OpenLevel("title"), false)
		f.inPlayAfter(g.Load("slot"), true)
		g.SetInPlay(false)
		f.inPlayAfter(g.Save("slot"), false)
		f.inPlayAfter(g.Travel("cave"), true)
		f.inPlayAfter(g.OpenLevel("title"), false)
		g.SetInPlay(true)
		mustMatch(f, g.InPlay(), true)
		f.inPlayAfter(g.OpenLevel("menu"), false)
		f.inPlayAfter(g.StartRun("run", "cave"), true)
	})
}

func TestListedLevelsAreNeverInPlayAndAllOthersAre(t *testing.T) {
	run(t, savepoint.Config{Lifecycle: savepoint.LifecycleConfig{LevelsWithoutAutosave: []string{"title"}}}, func(f *fixture) {
		g := f.game()
		f.inPlayAfter(g.New("title"), false)
		g.SetInPlay(true)
		f.inPlayAfter(g.Save("slot"), false)
		f.inPlayAfter(g.OpenLevel("cave"), true)
		g.SetInPlay(false)
		mustMatch(f, g.InPlay(), false)
		f.inPlayAfter(g.OpenLevel("lake"), true)
		f.inPlayAfter(g.Travel("title"), false)
	})
}

func TestLeavingPlayAutosavesChangesUnlessStoppedOrBlocked(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.beginWith(1)
		f.done(g.OpenLevel("title"))
		f.continuesWith(1)
		mustMatch(f, g.Level(), "cave")
		f.give(g, 2)
		g.SetInPlay(false)
		f.continuesWith(2)
		f.done(g.OpenLevel("title"))
		f.continuesWith(2)

		f.give(g, 3)
		release := g.BlockSaves("fight")
		f.done(g.OpenLevel("title"))
		release()
		f.continuesWith(2)
		f.give(g, 4)
		g.SetAutosave(false)
		f.done(g.OpenLevel("title"))
		f.continuesWith(2)
		mustMatch(f, f.savesEnded(event.Leave), 2)
	})
}

func TestAChangedGameAutosavesEveryMinuteThroughThreeSlots(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.beginWith(1)
		f.pass(59 * time.Second)
		f.slotsAre()
		f.pass(5*time.Minute + time.Second)
		f.slotsAre("@autosave-1")
		for amount := 2; amount <= 4; amount++ {
			f.give(g, amount)
			f.pass(time.Minute)
		}
		f.slotsAre("@autosave-1", "@autosave-3", "@autosave-2")
		mustMatch(f, f.newestSlot().Kind, savepoint.SlotAutosave)
		mustMatch(f, eventsOf[event.SlotSaveStarted](f)[3], event.SlotSaveStarted{Cause: event.Timer})
		mustMatch(f, eventsOf[event.SlotSaveEnded](f)[3], event.SlotSaveEnded{Slot: "@autosave-1", Cause: event.Timer})
		f.crash()
		f.continuesWith(4)
		f.give(f.game(), 5)
		f.pass(time.Minute)
		f.slotsAre("@autosave-2", "@autosave-1", "@autosave-3")
	})
}

func TestAutosaveFollowsItsSettingsAndCanBeStopped(t *testing.T) {
	run(t, savepoint.Config{Slots: savepoint.SlotConfig{AutosaveEvery: time.Second, AutosaveSlots: 1}}, func(f *fixture) {
		g := f.beginWith(1)
		f.pass(time.Second)
		g.SetAutosave(false)
		f.give(g, 2)
		f.pass(time.Minute)
		mustMatch(f, f.savesEnded(event.Timer), 1)
		g.SetAutosave(true)
		f.pass(time.Second)
		f.slotsAre("@autosave-1")
		f.continuesWith(2)
	})
	run(t, savepoint.Config{Slots: savepoint.SlotConfig{AutosaveEvery: -1}}, func(f *fixture) {
		f.beginWith(1)
		f.pass(time.Hour)
		f.slotsAre()
	})
}

func TestCheckpointsHaveASlotOfTheirOwnOrTakeTheCurrentOne(t *testing.T) {
	for toCurrent, want := range map[bool][]string{false: {"@checkpoint", "mine"}, true: {"mine", "@autosave-1"}} {
		run(t, savepoint.Config{Slots: savepoint.SlotConfig{CheckpointToCurrentSlot: toCurrent}}, func(f *fixture) {
			g := f.beginWith(1)
			f.done(g.Checkpoint())
			f.done(g.Save("mine"))
			f.done(g.Checkpoint())
			f.slotsAre(want...)
			mustMatch(f, []any{f.newestSlot().Kind, f.savesEnded(event.Checkpoint)}, []any{savepoint.SlotCheckpoint, 2})
		})
	}
}

func TestBlocksRefuseSavesAndPutOffTheAutosave(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.beginWith(1)
		fight, again, scene := g.BlockSaves("fight"), g.BlockSaves("fight"), g.BlockSaves("scene")
		f.fails(g.Checkpoint(), savepoint.ErrBlocked)
		scene()
		fight()
		fight()
		err := f.wait(g.Save("slot"))
		if f.is(err, savepoint.ErrBlocked); !strings.Contains(err.Error(), "fight") || strings.Contains(err.Error(), "scene") {
			f.Fatalf("the error does not name the block: %v", err)
		}
		f.pass(90 * time.Second)
		f.slotsAre()
		again()
		f.slotsAre("@autosave-1")
	})
}

func TestRotationKeepsAnotherPlaythroughsOrAnUnreadableSaveInHistory(t *testing.T) {
	run(t, savepoint.Config{Slots: savepoint.SlotConfig{AutosaveSlots: 1}}, func(f *fixture) {
		kept := func() []savepoint.Version {
			f.pass(time.Minute)
			versions, err := f.game().History(f.Context(), "@autosave-1")
			f.ok(err)
			return versions
		}
		f.beginWith(1)
		kept()
		f.give(f.game(), 2)
		before := len(kept())
		f.beginWith(3)
		versions := kept()
		mustMatch(f, len(versions), before+1)
		f.done(f.game().Restore("@autosave-1", versions[0].ID))
		f.continuesWith(2)

		before = len(kept())
		f.game().SetAutosave(false)
		f.close()
		for _, path := range f.files("autosave") {
			if !strings.Contains(path, "history") {
				f.Disk.Damage(path, -1)
			}
		}
		f.open()
		f.beginWith(4)
		if len(kept()) <= before {
			f.Fatal("the unreadable save was not kept")
		}
		f.continuesWith(4)
	})
}

func TestAFullDiskRuinsNoRotatingAutosave(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.beginWith(0)
		var mend func()
		for amount := 1; amount <= 13; amount++ {
			if amount == 4 {
				mend = f.failDisk(crashfs.ErrFull, isWrite)
			}
			f.give(g, amount)
			f.TakeEvents()
			f.pass(time.Minute)
			mustMatch(f, f.savesEnded(event.Timer), 1)
			for _, ended := range eventsOf[event.SlotSaveEnded](f) {
				f.is(ended.Err, map[bool]error{true: savepoint.ErrLowStorage}[amount > 3])
			}
		}
		for i, slot := range []string{"@autosave-1", "@autosave-2", "@autosave-3"} {
			f.done(g.Load(slot))
			f.has(g, i+1)
		}
		mend()
		f.give(g, 14)
		f.pass(time.Minute)
		f.crash()
		f.continuesWith(14)
	})
}

func TestTheTitleScreenOverwritesNoSlot(t *testing.T) {
	run(t, savepoint.Config{Lifecycle: savepoint.LifecycleConfig{Target: savepoint.ToCurrentSlot}}, func(f *fixture) {
		g := f.beginWith(1)
		f.done(g.Save("slot"))
		f.done(g.OpenLevel("title"))
		f.give(g, 0)
		f.pass(5 * time.Minute)
		f.give(f.localUser(0), 2)
		f.ok(f.Runtime.Report(f.Context(), platform.Quit))
		f.crash()
		f.pass(5 * time.Minute)
		f.restart()
		f.slotsAre("slot")
		f.continuesWith(1)
		f.has(f.localUser(0), 2)
	})
}
