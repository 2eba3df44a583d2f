package acceptance

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// sweep runs an action with the disk failing at each of its calls in turn, and
// with the power cut at each of those and of the Close after it. Then it opens
// what is left.
type sweep struct {
	config savepoint.Config
	// configure is rig.Rig's Configure.
	configure func(*savepoint.Config)
	// prepare runs on a sound disk, afresh for each trial, and returns the action.
	// The action gives an error where the game would be told of one.
	prepare func(*fixture) (action func() error)
	// check runs on a new runtime. acknowledged says that the action had given
	// nil; otherwise it may have taken effect or not.
	check func(f *fixture, acknowledged bool)
}

// sweepStride is how far apart a sweep's faults are. With -short, which the race
// detector runs with, they are a sample.
func sweepStride() int {
	if testing.Short() {
		return 7
	}
	return 1
}

func (s sweep) run(t *testing.T) {
	t.Helper()
	var calls int
	t.Run("power cut", func(t *testing.T) { calls = s.cutPowerEverywhere(t) })
	for _, fault := range []sweepFault{
		{name: "one I/O error", err: crashfs.ErrIO},
		{name: "an error after the call took effect", err: crashfs.ErrLate},
		{name: "errors from then on", err: crashfs.ErrIO, lasting: true},
	} {
		t.Run(fault.name, func(t *testing.T) {
			for n := 1; n <= calls && !t.Failed(); n += sweepStride() {
				s.failAt(t, n, fault)
			}
		})
	}
}

func (s sweep) trial(t *testing.T, try func(f *fixture, action func() error)) {
	t.Helper()
	runUnopened(t, s.config, func(f *fixture) {
		f.Configure = s.configure
		f.open()
		action := s.prepare(f)
		synctest.Wait()
		try(f, action)
	})
}

// cutPowerEverywhere copies the disk ahead of each call that changes it, and
// returns the number of the action's calls.
func (s sweep) cutPowerEverywhere(t *testing.T) (calls int) {
	t.Helper()
	type instant struct {
		disk         *crashfs.FS
		when         string
		acknowledged bool
	}
	s.trial(t, func(f *fixture, action func() error) {
		var mu sync.Mutex
		var instants []instant
		var acknowledged atomic.Bool
		disk, before := f.Disk, f.Disk.Calls()
		note := func(when string) {
			mu.Lock()
			defer mu.Unlock()
			done := acknowledged.Load()
			instants = append(instants, instant{disk.Clone(), when, done})
		}
		disk.SetHook(func(call crashfs.Call) error {
			if changesDisk(call) {
				note(fmt.Sprintf("before %+v", call))
			}
			return nil
		})
		f.ok(action())
		acknowledged.Store(true)
		note("after the action")
		calls = disk.Calls() - before
		f.close()
		note("after Close")
		if len(instants) == 2 {
			f.Fatal("the action wrote nothing")
		}
		for i, at := range instants {
			for _, seed := range []uint64{crashfs.DropAll, crashfs.KeepAll, crashfs.ZeroData, crashfs.KeepData + uint64(i)} {
				s.reopen(f, at.disk.PowerCut(seed), at.acknowledged, fmt.Sprintf("a power cut %s, seed %d", at.when, seed))
			}
		}
	})
	return calls
}

func changesDisk(call crashfs.Call) bool {
	return call.Op != crashfs.Open && call.Op != crashfs.Read && call.Op != crashfs.ReadDir && call.Op != crashfs.Size
}

type sweepFault struct {
	name    string
	err     error
	lasting bool // until the action has ended
}

// failAt checks both a power cut as soon as the action has ended, and a Close
// once the disk works again.
func (s sweep) failAt(t *testing.T, n int, fault sweepFault) {
	t.Helper()
	s.trial(t, func(f *fixture, action func() error) {
		disk, failing := f.Disk, f.Disk.Calls()+n
		mend := f.failDisk(fault.err, func(call crashfs.Call) bool { return call.N == failing || fault.lasting && call.N > failing })
		err := action()
		synctest.Wait()
		cut := disk.Clone().PowerCut(crashfs.DropAll)
		if fault.lasting {
			mend()
		}
		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		closeErr := f.Runtime.Close(ctx)
		when := fmt.Sprintf("%s at call %d (the action gave %v)", fault.name, n, err)
		s.reopen(f, disk.PowerCut(crashfs.DropAll), err == nil, fmt.Sprintf("%s and Close (%v)", when, closeErr))
		s.reopen(f, cut, err == nil, when+" and a power cut")
	})
}

func (s sweep) reopen(f *fixture, disk *crashfs.FS, acknowledged bool, after string) {
	f.Helper()
	defer func() {
		if f.Failed() {
			f.Log("after " + after)
		}
	}()
	f.Kill()
	f.TakeEvents()
	f.Disk = disk
	f.open()
	if s.check(f, acknowledged); f.Failed() {
		f.FailNow()
	}
}
