package acceptance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// noAutosave leaves all saving to the test.
var noAutosave = savepoint.Config{
	Profiles: savepoint.ProfileConfig{Autosave: -1},
	Slots:    savepoint.SlotConfig{AutosaveEvery: -1},
}

func TestAnAcknowledgedSaveSurvivesAPowerCutAtAnyCall(t *testing.T) {
	// Each step is acknowledged or cut off; the first is the record's first save.
	const steps = 3
	for cutAt, finished := 1, false; !finished; cutAt++ {
		for seed := range uint64(6) {
			run(t, noAutosave, func(f *fixture) {
				p := f.join(savepoint.LocalUser(0))
				f.done(f.game().New("start"))
				f.Disk.StopAt(cutAt)
				acknowledged := 0
				for step := 1; step <= steps && acknowledged == step-1; step++ {
					f.give(p, step)
					f.give(f.game(), step)
					if f.wait(f.game().Save("one")) == nil {
						acknowledged = step
					}
				}
				finished = !f.Disk.Stopped()
				f.CutPower(seed)
				f.open()
				inProfile, inSlot := get(f, f.join(savepoint.LocalUser(0)), gold), 0
				if err := f.wait(f.game().Load("one")); !errors.Is(err, savepoint.ErrNotFound) {
					f.ok(err)
					inSlot = get(f, f.game(), gold)
				}
				if inSlot != inProfile || inSlot < acknowledged || inSlot > acknowledged+1 {
					f.Fatalf("cut at call %d, seed %d: %d acknowledged; the slot has %d and the profile %d", cutAt, seed, acknowledged, inSlot, inProfile)
				}
			})
		}
	}
}

func TestASaveAskedForInsideAnUpdateHoldsThatUpdate(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p := f.account("ann")
		f.done(f.game().New("start"))
		var saves []*savepoint.Op
		for h, save := range map[holder]func() *savepoint.Op{p: p.Save, f.game(): func() *savepoint.Op { return f.game().Save("one") }} {
			f.ok(h.Update(func(s *savepoint.State) error {
				saves = append(saves, save())
				synctest.Wait()
				gold.Set(s, 7)
				return nil
			}))
		}
		f.done(saves[0])
		f.done(saves[1])
		f.crash()
		f.has(f.account("ann"), 7)
		f.done(f.game().Load("one"))
		f.has(f.game(), 7)
	})
}

func TestASlotSaveHoldsNoLaterUpdate(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.done(f.game().New("start"))
		release := f.stallDisk(isWrite)
		for amount := range 3 {
			f.give(f.game(), amount)
			f.game().Save(fmt.Sprint("slot ", amount))
		}
		f.give(f.game(), 99)
		release()
		for amount := range 3 {
			f.done(f.game().Load(fmt.Sprint("slot ", amount)))
			f.has(f.game(), amount)
		}
	})
}

func TestOperationsTakeEffectInTheOrderAsked(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		g := f.game()
		release := f.stallDisk(isWrite)
		ops := []*savepoint.Op{g.New("start"), g.Save("a"), g.Save("b"), g.Delete("a"), g.Delete("b")}
		f.give(g, 2)
		ops = append(ops, g.Save("b"), g.Load("b"))
		release()
		if got := f.slots(); len(got) != 1 || got[0] != "b" {
			f.Fatalf("a list asked for last shows %q", got)
		}
		f.ok(f.Runtime.Flush(f.Context()))
		for _, op := range ops {
			f.ok(op.Err())
		}
		f.has(g, 2)
	})
}

func TestWaitingSavesMergeAndEachCallerGetsTheResult(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		p := f.account("ann")
		f.done(f.game().New("start"))
		release := f.stallDisk(isWrite)
		var ops []*savepoint.Op
		const saves = 5000 // far past the bound on what may wait unmerged
		for amount := 1; amount <= saves; amount++ {
			f.give(p, amount)
			f.give(f.game(), amount)
			if ops = append(ops, p.Save(), f.game().Save("one")); amount == 1 {
				synctest.Wait()
			}
		}
		before := f.Disk.Calls()
		release()
		for _, op := range ops {
			f.done(op)
		}
		if calls := f.Disk.Calls() - before; calls > 200 {
			f.Fatalf("%d saves took %d calls of the disk", len(ops), calls)
		}
		f.crash()
		f.has(f.account("ann"), saves)
		f.done(f.game().Load("one"))
		f.has(f.game(), saves)
	})
}

func TestWorkPastTheBoundIsRefusedWhileTheDiskStalls(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		f.done(f.game().New("start"))
		release := f.stallDisk(isWrite)
		var last *savepoint.Op
		for i := range 1100 {
			last = f.game().Save(fmt.Sprint("slot ", i))
		}
		f.is(last.Err(), savepoint.ErrOverloaded)
		f.is(f.game().Delete("slot 1").Err(), savepoint.ErrOverloaded)
		f.Disk.Stop()
		release()
	})
}

func TestNoUpdateWaitsForASlowDisk(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		players := make([]*savepoint.Player, 200)
		for i := range players {
			players[i] = f.account(fmt.Sprint(i))
		}
		// The disk takes no call until every Update has returned.
		release := f.stallDisk(func(crashfs.Call) bool { return true })
		distinct := map[*savepoint.Op]bool{}
		for tick := 1; tick <= 30; tick++ {
			for _, p := range players {
				f.give(p, tick)
				distinct[p.Save()] = true
			}
			synctest.Wait()
		}
		if len(distinct) > 2*len(players) {
			f.Fatalf("%d saves wait for %d players", len(distinct), len(players))
		}
		release()
		f.ok(f.Runtime.Flush(f.Context()))
		f.crash()
		f.has(f.account("199"), 30)
	})
}

func TestAWaitThatEndsLeavesTheOperationRunning(t *testing.T) {
	runUnopened(t, noAutosave, func(f *fixture) {
		opening, cancel := context.WithCancel(f.Context())
		f.ok(f.Open(opening))
		cancel() // it bounds only the opening
		p := f.account("ann")
		f.give(p, 5)
		release := f.stallDisk(isWrite)
		op := p.Save()
		brief, cancel := context.WithTimeout(f.Context(), time.Second)
		defer cancel()
		f.is(op.Wait(brief), context.DeadlineExceeded)
		f.is(f.Runtime.Flush(brief), context.DeadlineExceeded)
		f.is(op.Err(), savepoint.ErrPending)
		release()
		<-op.Done()
		f.ok(op.Err())
		f.crash()
		f.has(f.account("ann"), 5)
	})
}

func TestAFailedSaveIsReportedAndTriedAgainWithBackOff(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	config := noAutosave
	config.Logger = zap.New(core)
	run(t, config, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 5)
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		err := f.wait(p.Save())
		if f.is(err, savepoint.ErrStorageFailed); !strings.Contains(err.Error(), `profile "ann"`) {
			f.Fatalf("the error does not name the record: %v", err)
		}
		f.has(p, 5)
		f.pass(time.Minute)
		failures := eventsOf[event.Saved](f)
		if len(failures) < 4 || len(failures) > 12 || failures[1].Cause != event.Retry || logs.FilterMessage("a save failed").Len() != len(failures) {
			f.Fatalf("a minute of failures gave %v, and %d logs", failures, logs.Len())
		}
		if notices := eventsOf[event.Notice](f); len(notices) != 1 || notices[0].Kind != event.NoticeSaveFailed {
			f.Fatalf("the player was told %v", notices)
		}
		mend()
		f.pass(time.Minute)
		f.crash()
		f.has(f.account("ann"), 5)
	})
}

func TestAFailedSlotSaveIsTriedAgainUnlessItHasBecomeStale(t *testing.T) {
	for name, c := range map[string]struct {
		next func(*savepoint.Game) *savepoint.Op
		slot string
		want int // -1: no slot
	}{
		"nothing":  {func(g *savepoint.Game) *savepoint.Op { return g.Save("other") }, "one", 2},
		"load":     {func(g *savepoint.Game) *savepoint.Op { return g.Load("one") }, "one", 1},
		"new game": {func(g *savepoint.Game) *savepoint.Op { return g.New("start") }, "one", 1},
		"delete":   {func(g *savepoint.Game) *savepoint.Op { return g.Delete("one") }, "one", -1},
		"rename":   {func(g *savepoint.Game) *savepoint.Op { return g.Rename("one", "two") }, "one", -1},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, noAutosave, func(f *fixture) {
				g := f.game()
				f.done(g.New("start"))
				f.give(g, 1)
				f.done(g.Save("one"))
				f.give(g, 2)
				mend := f.failDisk(crashfs.ErrIO, isWrite)
				f.fails(g.Save("one"), savepoint.ErrStorageFailed)
				mend()
				f.done(c.next(g))
				f.pass(time.Minute)
				f.crash()
				if c.want < 0 {
					f.fails(f.game().Load(c.slot), savepoint.ErrNotFound)
					return
				}
				f.done(f.game().Load(c.slot))
				f.has(f.game(), c.want)
			})
		})
	}
}

// touchy panics in its marshaller while it is true.
type touchy bool

func (v touchy) MarshalBinary() ([]byte, error) {
	if v {
		panic("touched")
	}
	return []byte{0}, nil
}

func (*touchy) UnmarshalBinary([]byte) error { return nil }

var temper = savepoint.NewPart[touchy]("temper")

func (f *fixture) provoke(h holder, on touchy) {
	f.Helper()
	f.ok(h.Update(func(s *savepoint.State) error {
		*temper.Edit(s) = on
		return nil
	}))
}

func TestOneIOErrorOrPanicBlocksNoLaterSave(t *testing.T) {
	run(t, savepoint.Config{Profile: savepoint.Schema{gold, temper}}, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 1)
		var failed atomic.Bool
		f.failDisk(crashfs.ErrIO, func(call crashfs.Call) bool { return isWrite(call) && !failed.Swap(true) })
		f.fails(p.Save(), savepoint.ErrStorageFailed)
		f.provoke(p, true)
		f.fails(p.Save(), savepoint.ErrInvalidInput)
		f.provoke(p, false)
		f.give(p, 2)
		f.done(p.Save())
		f.restart()
		f.has(f.account("ann"), 2)
	})
}

func TestASlowSubscriberDelaysNoSave(t *testing.T) {
	run(t, noAutosave, func(f *fixture) {
		unread, stop := f.Runtime.Events()
		p := f.account("ann")
		const saves = 5000
		for range saves {
			f.done(p.Save())
		}
		stop()
		heard := 0
		for e := range unread {
			if dropped, ok := e.(event.Dropped); ok {
				heard += dropped.Count
			} else {
				heard++
			}
		}
		if heard != saves+1 {
			f.Fatalf("the subscriber can account for %d events of %d", heard, saves+1)
		}
	})
}

func TestARecordPastTheLimitIsRefusedWhenSavedAndWhenRead(t *testing.T) {
	blob := savepoint.NewPart[[]byte]("blob")
	fill := func(size int) func(*savepoint.State) error {
		return func(s *savepoint.State) error {
			blob.Set(s, make([]byte, size)) // compresses to nearly nothing
			return nil
		}
	}
	run(t, savepoint.Config{Profile: savepoint.Schema{blob}, MaxRecordSize: 1 << 20}, func(f *fixture) {
		p := f.account("ann")
		f.ok(p.Update(fill(1 << 20)))
		f.fails(p.Save(), savepoint.ErrInvalidInput)
		f.ok(p.Update(fill(1<<20 - 1000)))
		f.done(p.Save())
		f.restart()
		f.account("ann")
		f.Config.MaxRecordSize = 1 << 19
		f.restart()
		f.fails(f.Runtime.Join(savepoint.Account("ann")).Loaded(), savepoint.ErrInvalidInput)
	})
}
