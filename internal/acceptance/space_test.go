package acceptance

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
)

const mib = 1 << 20

func TestLowStorageIsRaisedOnceUntilSpaceHasRisen(t *testing.T) {
	config := noAutosave
	config.NoticeTexts = map[event.NoticeKind]string{event.NoticeLowStorage: "Wenig Platz"}
	run(t, config, func(f *fixture) {
		p := f.account("ann")
		for i, step := range []struct{ free, warnings int64 }{{150, 0}, {50, 1}, {40, 1}, {120, 1}, {60, 2}} {
			f.Disk.SetFree(step.free * mib)
			f.give(p, i+1)
			f.done(p.Save())
			if got := eventsOf[event.LowStorage](f); int64(len(got)) != step.warnings {
				f.Fatalf("at %d MiB: %v", step.free, got)
			}
		}
		last, notices := eventsOf[event.LowStorage](f)[1], eventsOf[event.Notice](f)
		if last.Threshold != 100*mib || last.Free > 60*mib || last.Free < 59*mib || len(notices) != 2 || notices[0].Text != "Wenig Platz" {
			f.Fatalf("%+v, %v", last, notices)
		}
	})
}

func TestAmpleSpaceIsMeasuredOnceAMinuteOffTheSavesPath(t *testing.T) {
	for warning, want := range map[int64]int32{0: 2, -1: 0} {
		config := noAutosave
		config.LowStorageWarning = warning
		run(t, config, func(f *fixture) {
			f.getBusy() // with the first measurement
			p := f.account("ann")
			var measured atomic.Int32
			f.failDisk(nil, func(call crashfs.Call) bool { return call.Op == crashfs.FreeSpace && measured.Add(1) > 0 })
			for second := range 150 {
				f.give(p, second+1)
				f.done(p.Save())
				f.pass(time.Second)
			}
			if measured.Load() != want {
				f.Fatalf("measured %d times in 150 s, want %d", measured.Load(), want)
			}
			f.stallDisk(func(call crashfs.Call) bool { return call.Op == crashfs.FreeSpace })
			f.pass(time.Minute)
			f.give(p, 0)
			f.done(p.Save())
		})
	}
}

func TestFreeBytesIsUnknownWhereTheStorageCannotTell(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.Disk.SetFree(5 * mib)
		if free, known, err := f.Runtime.FreeBytes(f.Context()); free != 5*mib || !known || err != nil {
			f.Fatal(free, known, err)
		}
		f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return call.Op == crashfs.FreeSpace })
		if _, known, err := f.Runtime.FreeBytes(f.Context()); known || err != nil {
			f.Fatal(known, err)
		}
		f.done(f.account("ann").Save())
		if warnings := eventsOf[event.LowStorage](f); len(warnings) != 0 {
			f.Fatalf("unknown was taken for full: %v", warnings)
		}
	})
}

func TestAFullDiskRuinsNoAutosave(t *testing.T) {
	terrain := savepoint.NewPart[[]byte]("terrain")
	run(t, savepoint.Config{Game: savepoint.Schema{gold, terrain}}, func(f *fixture) {
		random := rand.NewChaCha8([32]byte{})
		autosave := func(amount, size int) error {
			f.ok(f.game().Update(func(s *savepoint.State) error {
				gold.Set(s, amount)
				*terrain.Edit(s) = make([]byte, size)
				_, err := random.Read(*terrain.Edit(s))
				return err
			}))
			return f.Runtime.Report(f.Context(), platform.Quit)
		}
		f.done(f.game().New("start"))
		f.done(f.game().Save("spare"))
		for amount := 1; amount <= 3; amount++ {
			f.ok(autosave(amount, 100_000))
		}
		f.pass(time.Minute)
		for range 10 {
			f.Disk.SetFree(50_000)
			f.is(autosave(4, mib), savepoint.ErrLowStorage)
		}
		f.CutPower(crashfs.KeepAll)
		f.Disk.SetFree(0)
		f.open()
		if names := f.slots(); len(names) != 4 {
			f.Fatalf("the slots are %q", names)
		}
		for amount := 1; amount <= 3; amount++ {
			f.done(f.game().Load(fmt.Sprint("@autosave-", amount)))
			f.has(f.game(), amount)
		}
		f.done(f.game().Delete("spare"))
		f.Disk.SetFree(1000 * mib)
		f.ok(autosave(5, mib))
		f.crash()
		f.done(f.game().Continue())
		f.has(f.game(), 5)
	})
}

func TestASlotWithHistoryIsDeletedOnADiskThatWasFullFromTheStart(t *testing.T) {
	config := noAutosave
	config.History.Gap = -1
	run(t, config, func(f *fixture) {
		f.done(f.game().New("start"))
		for amount := range 4 {
			f.saveGold("one", amount)
		}
		f.game().SetAutosave(false)
		f.close()
		f.Disk.SetFree(0)
		f.open()
		f.done(f.game().Delete("one"))
		f.crash()
		if left := f.besidesMarker("slot_one"); len(left) > 0 {
			f.Fatalf("left: %q", left)
		}
	})
}
