package acceptance

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func TestCloseSavesWhatChangedAndLeavesNothingBehind(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		rt, p := f.Runtime, f.account("ann")
		f.give(p, 1)
		f.done(f.game().New("start"))
		f.give(f.game(), 2)
		signalled, cancel := context.WithCancel(f.Context())
		cancel()
		f.ok(rt.Close(signalled))
		calls := f.Disk.Calls()
		if f.pass(time.Hour); f.Disk.OpenFiles() != 0 || f.Disk.Calls() != calls {
			f.Fatalf("%d files are open, and the disk was called %d more times", f.Disk.OpenFiles(), f.Disk.Calls()-calls)
		}
		<-p.Done()
		_, listed := rt.Game().Slots(f.Context())
		for _, err := range []error{
			setGold(p, 3), setGold(rt.Game(), 3), p.Save().Err(), p.Leave().Err(), p.Reset().Err(), listed,
			rt.Join(savepoint.Account("bob")).Loaded().Err(), rt.Join(savepoint.LocalUser(0)).Loaded().Err(), rt.OpenWorld("w").Loaded().Err(),
			rt.Game().New("x").Err(), rt.Game().Save("x").Err(), rt.Game().Load("x").Err(), rt.Game().Delete("x").Err(),
			rt.SignIn(0, "ann").Err(), rt.SignOut(0).Err(), rt.Flush(f.Context()), rt.Close(f.Context()),
		} {
			f.is(err, savepoint.ErrClosed)
		}
		f.crash()
		f.has(f.account("ann"), 1)
		f.done(f.game().Continue())
		f.has(f.game(), 2)
	})
}

func TestClosePastItsLimitNamesWhatIsUnsavedAndWritingGoesOn(t *testing.T) {
	for limit, withDeadline := range map[time.Duration]bool{25 * time.Second: false, 40 * time.Second: true} {
		run(t, noAutosave, func(f *fixture) {
			f.give(f.account("ann"), 1)
			f.account("idle")
			release := f.stallDisk(isWrite)
			ctx, cancel := context.WithTimeout(f.Context(), limit)
			defer cancel()
			if !withDeadline {
				cancel()
			}
			start := time.Now()
			err := f.Runtime.Close(ctx)
			f.is(err, context.DeadlineExceeded)
			if time.Since(start) != limit || !strings.Contains(err.Error(), `profile "ann"`) || strings.Contains(err.Error(), "idle") || f.diagnosed(event.WaitLimitPassed) != 1 {
				f.Fatalf("after %v: %v", time.Since(start), err)
			}
			release()
			f.pass(0)
			f.crash()
			f.has(f.account("ann"), 1)
		})
	}
}

func TestCloseOutlastsABriefOutageButNotAFullDisk(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.give(f.account("ann"), 1)
		f.done(f.game().New("start"))
		time.AfterFunc(3*time.Second, f.failDisk(crashfs.ErrIO, isWrite))
		f.restart()
		f.done(f.game().Continue())
		p := f.account("ann")
		f.has(p, 1)

		f.give(p, 2)
		f.give(f.game(), 2)
		f.failDisk(crashfs.ErrFull, isWrite)
		start := time.Now()
		err := f.Runtime.Close(f.Context())
		if f.is(err, savepoint.ErrLowStorage); time.Since(start) > time.Second || !strings.Contains(err.Error(), `profile "ann", the game`) {
			f.Fatalf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestCloseWaitsForAnUpdateThatIsRunning(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p, done := f.account("ann"), make(chan error, 1)
		go func() {
			done <- p.Update(func(s *savepoint.State) error {
				time.Sleep(time.Second)
				gold.Set(s, 5)
				return nil
			})
		}()
		f.pass(0)
		f.restart()
		f.ok(<-done)
		f.has(f.account("ann"), 5)
	})
}
