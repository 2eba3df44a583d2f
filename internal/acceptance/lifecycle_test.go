package acceptance

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

var momentLimits = map[platform.Moment]time.Duration{
	platform.Background: 3 * time.Second, platform.SessionEnd: 4 * time.Second, platform.Quit: 25 * time.Second,
}

func atMoments(lifecycle savepoint.LifecycleConfig) savepoint.Config {
	return savepoint.Config{Lifecycle: lifecycle}
}

// moment reports a moment, and checks how many lifecycle saves there have been.
func (f *fixture) moment(moment platform.Moment, savesSoFar int) {
	f.Helper()
	f.ok(f.Runtime.Report(f.Context(), moment))
	mustMatch(f, f.savesEnded(event.Lifecycle), savesSoFar)
}

func TestAMomentSavesEverythingAndLeavesTheRuntimeOpen(t *testing.T) {
	for moment := range momentLimits {
		run(t, savepoint.Config{}, func(f *fixture) {
			world := f.Runtime.OpenWorld("lobby")
			f.done(world.Loaded())
			f.give(world, 4)
			f.give(f.localUser(0), 1)
			f.give(f.account("remote"), 2)
			g := f.beginWith(3)
			time.AfterFunc(time.Second, f.stallDisk(isWrite))
			earlier := g.Save("earlier")
			f.give(g, 6)
			f.moment(moment, 1)
			f.ok(earlier.Err())
			f.give(g, 5)
			f.crash()
			mustMatch(f, []any{f.newestSlot().Kind, f.newestSlot().Cause}, []any{savepoint.SlotAutosave, event.Lifecycle})
			f.continuesWith(6)
			f.has(f.localUser(0), 1)
			f.has(f.account("remote"), 2)
			world = f.Runtime.OpenWorld("lobby")
			f.done(world.Loaded())
			f.has(world, 4)
		})
	}
}

func TestForegroundAndFocusLossSaveNothingByDefault(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWith(1)
		f.moment(platform.Foreground, 0)
		f.moment(platform.FocusLost, 0)
		f.is(f.Runtime.Report(f.Context(), 0), savepoint.ErrInvalidInput)
	})
}

func TestNobodyWaitsForAFocusSave(t *testing.T) {
	run(t, atMoments(savepoint.LifecycleConfig{SaveOnFocusLoss: true}), func(f *fixture) {
		f.beginWith(1)
		release := f.stallDisk(isWrite)
		f.moment(platform.FocusLost, 0)
		release()
		f.continuesWith(1)
	})
}

func TestAClientSavesOnlyItsProfiles(t *testing.T) {
	run(t, atMoments(savepoint.LifecycleConfig{Client: true}), func(f *fixture) {
		f.beginWith(1)
		f.pass(time.Hour)
		f.give(f.localUser(0), 2)
		f.restart()
		f.slotsAre()
		f.has(f.localUser(0), 2)
	})
}

func TestALifecycleSaveGoesToItsTargetWithTheHeldThumbnail(t *testing.T) {
	for target, want := range map[savepoint.LifecycleTarget][]string{
		savepoint.ToAutosaves:   {"run", "@autosave-2", "mine", "@autosave-1"},
		savepoint.ToCurrentSlot: {"run", "mine", "@autosave-1"},
		savepoint.ToResumeSlot:  {"run", "@resume", "mine"},
	} {
		run(t, atMoments(savepoint.LifecycleConfig{Target: target}), func(f *fixture) {
			g := f.beginWith(1)
			f.moment(platform.Quit, 1)
			f.done(g.Save("mine"))
			g.HoldThumbnail([]byte("held"))
			f.give(g, 3)
			f.moment(platform.Quit, 2)
			f.done(g.StartRun("run", "cave"))
			f.give(g, 2)
			f.restart()
			f.slotsAre(want...)
			f.thumbnailIs(want[1], "held")
			f.continuesWith(2)
		})
	}
}

func TestSaveInAnyLevelSavesOutOfPlayButNotInListedLevels(t *testing.T) {
	run(t, atMoments(savepoint.LifecycleConfig{SaveInAnyLevel: true}), func(f *fixture) {
		f.done(f.beginWith(1).OpenLevel("shop"))
		f.moment(platform.Quit, 1)
	})
	run(t, atMoments(savepoint.LifecycleConfig{SaveInAnyLevel: true, LevelsWithoutAutosave: []string{"title"}}), func(f *fixture) {
		f.done(f.beginWith(1).OpenLevel("title"))
		f.moment(platform.Quit, 0)
		mustMatch(f, f.diagnosed(event.NotInPlay), 0)
	})
}

func TestASkippedGameIsLoggedAndProfilesAreSavedRegardless(t *testing.T) {
	for why, test := range map[string]struct {
		prepare     func(*fixture)
		diagnostics int
	}{
		"no game has been":   {func(*fixture) {}, 1},
		"no game is in play": {func(f *fixture) { f.done(f.beginWith(1).OpenLevel("title")) }, 1},
		"autosave is stop":   {func(f *fixture) { f.beginWith(1).SetAutosave(false) }, 0},
	} {
		core, logs := observer.New(zap.InfoLevel)
		run(t, savepoint.Config{Logger: zap.New(core)}, func(f *fixture) {
			test.prepare(f)
			f.give(f.localUser(0), 2)
			f.moment(platform.Quit, 0)
			f.moment(platform.Quit, 0)
			mustMatch(f, f.diagnosed(event.NotInPlay), test.diagnostics)
			skips := logs.FilterFieldKey("because").All()
			if len(skips) != 2 || !strings.HasPrefix(skips[0].Context[0].String, why) {
				f.Fatalf("want %q in the log, got %v", why, skips)
			}
			f.crash()
			f.has(f.localUser(0), 2)
		})
	}
}

func TestAServerWithoutAGameHearsNothingOfPlay(t *testing.T) {
	run(t, savepoint.Config{Game: savepoint.Schema{}}, func(f *fixture) {
		f.moment(platform.Quit, 0)
		mustMatch(f, f.diagnosed(event.NotInPlay), 0)
	})
}

func TestWithinTheGapAFocusSaveIsPutOff(t *testing.T) {
	run(t, atMoments(savepoint.LifecycleConfig{SaveOnFocusLoss: true}), func(f *fixture) {
		g := f.beginWith(1)
		f.done(g.Save("other saves do not count"))
		f.give(g, 3)
		f.moment(platform.FocusLost, 1)
		f.pass(time.Second)
		f.moment(platform.FocusLost, 1)
		f.moment(platform.FocusLost, 1)
		f.give(g, 2)
		f.pass(3900 * time.Millisecond)
		mustMatch(f, f.savesEnded(event.Lifecycle), 1)
		f.pass(100 * time.Millisecond)
		f.continuesWith(2)
		f.pass(time.Minute)
		mustMatch(f, f.savesEnded(event.Lifecycle), 2)
	})
}

func TestTheGapHoldsBackNoBackgroundSaveOfAChange(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.beginWith(1)
		f.moment(platform.Background, 1)
		f.pass(time.Second)
		f.moment(platform.Background, 1)
		f.give(g, 2)
		f.moment(platform.Background, 2)
		f.pass(time.Minute)
		f.moment(platform.Background, 2)
		f.moment(platform.SessionEnd, 2)
		f.moment(platform.Quit, 2)
	})
	run(t, atMoments(savepoint.LifecycleConfig{MinimumGap: -1, SaveOnFocusLoss: true}), func(f *fixture) {
		g := f.beginWith(1)
		f.moment(platform.FocusLost, 1)
		f.give(g, 2)
		f.moment(platform.FocusLost, 2)
	})
}

func (f *fixture) quitIsRefused(want error) {
	f.Helper()
	f.TakeEvents()
	f.is(f.Runtime.Report(f.Context(), platform.Quit), want)
	mustMatch(f, f.savesEnded(event.Lifecycle), 1)
	f.is(eventsOf[event.SlotSaveEnded](f)[0].Err, want)
}

func TestALifecycleSaveDuringALoadOrTravelIsBusy(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.beginWith(1)
		time.AfterFunc(time.Second, f.stallDisk(opensOf("slot_")))
		g.Load("slot")
		f.quitIsRefused(savepoint.ErrBusy)
	})
	runWithObjects(t, savepoint.Config{}, func(f *fixture, _ *ownObjects, _ *savepoint.Player) {
		f.game().Travel("lake")
		f.quitIsRefused(savepoint.ErrBusy)
	})
}

func TestCloseSavesTheGameThatAFailedLoadLeftInPlay(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.beginWith(1)
		time.AfterFunc(time.Second, f.stallDisk(opensOf("slot_none")))
		load := g.Load("none")
		f.restart()
		f.is(load.Err(), savepoint.ErrNotFound)
		f.continuesWith(1)
	})
}

func TestALifecycleSaveIgnoresBlocksUnlessToldToRespectThem(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		f.beginWith(1).BlockSaves("fight")
		f.restart()
		f.continuesWith(1)
	})
	run(t, atMoments(savepoint.LifecycleConfig{RespectSaveBlocks: true}), func(f *fixture) {
		f.beginWith(1).BlockSaves("fight")
		f.quitIsRefused(savepoint.ErrBlocked)
		f.slotsAre()
	})
}

func TestPastItsLimitAMomentNamesWhatIsOpenAndWritingGoesOn(t *testing.T) {
	for moment, limit := range momentLimits {
		core, logs := observer.New(zap.ErrorLevel)
		run(t, savepoint.Config{Logger: zap.New(core)}, func(f *fixture) {
			f.give(f.account("slowpoke"), 1)
			release := f.stallDisk(isWrite)
			for range 2 {
				start := time.Now()
				err := f.Runtime.Report(f.Context(), moment)
				f.is(err, context.DeadlineExceeded)
				mustMatch(f, time.Since(start), limit)
				if !strings.Contains(err.Error(), "slowpoke") || !strings.Contains(logs.TakeAll()[0].ContextMap()["error"].(string), "slowpoke") {
					f.Fatalf("the error or the log does not name the profile: %v", err)
				}
			}
			mustMatch(f, f.diagnosed(event.WaitLimitPassed), 1)
			release()
			f.pass(0)
			f.crash()
			f.has(f.account("slowpoke"), 1)
		})
	}
}

func TestTheCallersDeadlineOrTheSettingBoundsTheWait(t *testing.T) {
	run(t, atMoments(savepoint.LifecycleConfig{BackgroundLimit: time.Nanosecond, QuitLimit: 2 * time.Hour}), func(f *fixture) {
		f.beginWith(1)
		f.stallDisk(isWrite)
		waits := func(ctx context.Context, moment platform.Moment, want time.Duration) {
			start := time.Now()
			f.is(f.Runtime.Report(ctx, moment), context.DeadlineExceeded)
			mustMatch(f, time.Since(start), want)
		}
		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		waits(ctx, platform.Background, time.Minute)
		waits(f.Context(), platform.Background, 100*time.Millisecond)
		waits(f.Context(), platform.Quit, time.Hour)
	})
}

func TestCloseWithAnEndedContextStillWaitsAndLeavesNothingBehind(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, _ *console.Console) {
		rt, p, g := f.Runtime, f.localUser(0), f.beginWith(2)
		f.give(p, 1)
		time.AfterFunc(24*time.Second, f.stallDisk(isWrite))
		ctx, cancel := context.WithCancel(f.Context())
		cancel()
		f.ok(rt.Close(ctx))
		mustMatch(f, f.Disk.OpenFiles(), 0)
		for _, err := range []error{
			setGold(p, 3), setGold(g, 3), p.Save().Err(), g.Save("late").Err(), g.Travel("lake").Err(), rt.SignIn(2, "cyd").Err(),
			rt.Join(savepoint.Guest()).Loaded().Err(), rt.Report(ctx, platform.Quit), rt.Flush(ctx), rt.Close(ctx),
		} {
			f.is(err, savepoint.ErrClosed)
		}
		f.crash()
		f.has(f.localUser(0), 1)
		f.continuesWith(2)
	})
}

func TestCloseFailsIfAnythingThatItOwedIsNotDurable(t *testing.T) {
	for fault, want := range map[error]error{crashfs.ErrIO: savepoint.ErrStorageFailed, crashfs.ErrFull: savepoint.ErrLowStorage} {
		run(t, savepoint.Config{}, func(f *fixture) {
			g := f.beginWith(1)
			f.done(g.Checkpoint())
			f.give(g, 2)
			f.failDisk(fault, isWrite)
			f.is(f.Runtime.Close(f.Context()), want)
			f.crash()
			f.continuesWith(1)
		})
	}
}

func TestAMomentFromThePlatformDuringCloseWaitsForIt(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
		f.give(f.localUser(0), 1)
		time.AfterFunc(2*time.Second, f.stallDisk(isWrite))
		go func(rt *savepoint.Runtime) { _ = rt.Close(f.Context()) }(f.Runtime)
		f.pass(time.Second)
		f.ok(box.Report(f.Context(), platform.Quit))
		f.crash()
		f.has(f.localUser(0), 1)
	})
}

func TestAMomentReportsAnEarlierSaveThatFailsWhileItWaits(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		g := f.beginWith(1)
		f.Disk.SetHook(func(call crashfs.Call) error {
			if !isWrite(call) {
				return nil
			}
			time.Sleep(time.Second)
			return crashfs.ErrIO
		})
		f.done(g.OpenLevel("title"))
		f.is(f.Runtime.Report(f.Context(), platform.Quit), savepoint.ErrStorageFailed)
		f.Disk.SetHook(nil)
	})
}

func TestAMomentDoesNotOvertakeALeaveWithoutSaving(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		ann := f.account("ann")
		f.give(ann, 1)
		f.done(ann.Save())
		f.give(ann, 2)
		time.AfterFunc(time.Second, f.stallDisk(func(call crashfs.Call) bool { return strings.Contains(call.Path, "history") }))
		ann.Pin("none", true) // keeps her actor busy
		left := ann.LeaveWithoutSaving()
		f.ok(f.Runtime.Report(f.Context(), platform.Background))
		f.done(left)
		f.restart()
		f.has(f.account("ann"), 1)
	})
}
