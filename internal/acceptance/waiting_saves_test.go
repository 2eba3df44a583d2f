package acceptance

import (
	"runtime"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// These tests show how saves of the game wait for a stalled disk.

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAStalledDiskHoldsOnlyAFewStatesOfTheGame(t *testing.T) {
	const saves = 400
	for name, c := range map[string]struct {
		save func(g *savepoint.Game, n int) *savepoint.Op
		last string
	}{
		"one slot":    {func(g *savepoint.Game, _ int) *savepoint.Op { return g.Save("main") }, "main"},
		"two in turn": {func(g *savepoint.Game, n int) *savepoint.Op { return g.Save([]string{"even", "odd"}[n%2]) }, "even"},
		"checkpoints": {func(g *savepoint.Game, _ int) *savepoint.Op { return g.Checkpoint() }, "@checkpoint"},
		"between parts for another slot": {func(g *savepoint.Game, _ int) *savepoint.Op {
			g.SaveParts("other", gold)
			return g.Save("main")
		}, "main"},
		"between parts for the same slot": {func(g *savepoint.Game, _ int) *savepoint.Op {
			g.Save("main")
			return g.SaveParts("main", gold)
		}, "main"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, savepoint.Config{Game: savepoint.Schema{gold, diary}}, func(f *fixture) {
				g, page := f.beginWith(0), make([]byte, mib)
				release := f.stallDisk(func(crashfs.Call) bool { return true })
				before := liveHeap()
				var ops []*savepoint.Op
				for n := 1; n <= saves; n++ {
					page[n]++
					f.ok(g.Update(func(s *savepoint.State) error {
						gold.Set(s, n)
						diary.Set(s, page)
						return nil
					}))
					ops = append(ops, c.save(g, n))
					f.pass(time.Millisecond)
				}
				if held := (liveHeap() - before) / mib; held > 20 {
					f.Fatalf("%d saves of 1 MiB hold %d MiB", saves, held)
				}
				release()
				for _, op := range ops {
					f.done(op)
				}
				f.crash()
				f.slotHolds(c.last, saves)
			})
		})
	}
}

func TestWaitingSavesDoNotMergeAcrossARenameOfTheirSlot(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		g := f.beginWith(0)
		release := f.stallDisk(isWrite)
		g.Save("ahead")
		f.give(g, 1)
		g.Save("main")
		g.Rename("main", "old")
		f.give(g, 2)
		last := g.Save("main")
		f.pass(time.Second)
		release()
		f.done(last)
		f.crash()
		f.slotHolds("old", 1)
		f.slotHolds("main", 2)
	})
}

func TestTheLastOfTheWaitingSavesIsTheOneToContinue(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		g := f.beginWith(0)
		release := f.stallDisk(isWrite)
		for amount, slot := range []string{"ahead", "main", "other", "main"} {
			f.give(g, amount)
			g.Save(slot)
			f.pass(time.Second)
		}
		release()
		f.ok(f.Runtime.Flush(f.Context()))
		f.crash()
		f.currentSlotIs("main")
		f.continuesWith(3)
		f.slotHolds("other", 2)
	})
}

func TestACheckpointGoesToTheSlotThatWasCurrentWhenItWasAsked(t *testing.T) {
	run(t, savepoint.Config{Slots: savepoint.SlotConfig{CheckpointToCurrentSlot: true}}, func(f *fixture) {
		game := f.game()
		f.done(game.New("start"))
		release := f.stallDisk(isWrite)
		game.Save("old")
		f.give(game, 1)
		game.Checkpoint()
		f.give(game, 2)
		game.Save("new")
		f.give(game, 3)
		last := game.Checkpoint()
		release()
		f.done(last)
		f.slotHolds("old", 1)
		f.slotHolds("new", 3)
	})
}

func TestALaterSaveByHandDoesNotDivertACheckpointThatWaits(t *testing.T) {
	run(t, savepoint.Config{Slots: savepoint.SlotConfig{CheckpointToCurrentSlot: true}}, func(f *fixture) {
		game := f.game()
		f.done(game.New("start"))
		release := f.stallDisk(isWrite)
		for _, slot := range []string{"under way", "one", "two"} {
			game.Save(slot)
		}
		f.give(game, 1)
		checkpoint := game.Checkpoint()
		f.give(game, 2)
		game.Save("one")
		release()
		f.done(checkpoint)
		f.slotHolds("two", 1)
		f.slotHolds("one", 2)
	})
}
