package sim

import (
	"math"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// actorKinds gives how the names of each kind of actor begin.
var actorKinds = map[string]string{
	"any": "", "coordinator": "coordinator", "user": "user", "profile": "profile", "world": "world", "shard": "shard",
	"slot-writer": "slot writer", "lifecycle-watcher": "lifecycle watcher", "space-monitor": "space monitor",
	"game": "game", "settings": "settings", "run-ledger": "run ledger",
}

const forever = math.MaxInt

// window lets some occasions pass, and then strikes at some.
type window struct{ skip, times int }

func (w *window) strikes() bool {
	switch {
	case w.times == 0:
	case w.skip > 0:
		w.skip--
	default:
		w.times--
		return true
	}
	return false
}

// faults are what is set to go wrong. The runtime's goroutines consult them.
type faults struct {
	mu      sync.Mutex
	stall   window
	gate    chan struct{}
	fail    window
	failure error
	delay   time.Duration
	full    bool

	stop    window
	stopped chan struct{}
	debris  *uint64 // nil if only the process dies
	cuts    int

	crash window
	actor string
}

func (f *faults) change(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *faults) hookFor(disk *crashfs.FS) crashfs.Hook {
	return func(crashfs.Call) (err error) {
		var gate chan struct{}
		var delay time.Duration
		f.change(func() {
			if f.stop.strikes() {
				disk.Stop()
				close(f.stopped)
				return
			}
			if f.stall.strikes() {
				gate = f.gate
			}
			if delay = f.delay; f.fail.strikes() {
				err = f.failure
			}
		})
		if gate != nil {
			<-gate
		}
		time.Sleep(delay)
		return err
	}
}

// release ends a stall.
func (f *faults) release() {
	f.change(func() {
		if f.gate != nil {
			close(f.gate)
		}
		f.stall, f.gate = window{}, nil
	})
}

// disarm forgets the stop and the panics that were set for a process that has ended.
func (f *faults) disarm() { f.change(func() { f.stop, f.stopped, f.crash = window{}, nil, window{} }) }

// powerFailed returns a channel that is closed when a stop that was set strikes.
func (f *faults) powerFailed() (stopped <-chan struct{}) {
	f.change(func() { stopped = f.stopped })
	return stopped
}

// outage returns the end that was set for the machine.
func (f *faults) outage(r *rig.Rig) (end func()) {
	f.change(func() {
		if end = r.Kill; f.debris != nil {
			seed := *f.debris
			end = func() { r.CutPower(seed) }
			f.cuts++
		}
	})
	return end
}

func (f *faults) crashActor(prefix string, when window) {
	f.change(func() { f.actor, f.crash = prefix, when })
}

func (f *faults) atMessage(actor string, _ proto.Message) {
	var strikes bool
	f.change(func() { strikes = strings.HasPrefix(actor, f.actor) && f.crash.strikes() })
	if strikes {
		panic("the scenario crashed this actor")
	}
}

// DiskState is what is wrong with the disk.
type DiskState struct{ Stalled, Failing, Slow, Full bool }

// Doomed reports whether the power is set to fail, or the process to be killed.
func (s *Session) Doomed() bool { return s.faults.powerFailed() != nil }

// PowerCuts returns how often the power has failed.
func (s *Session) PowerCuts() (cuts int) {
	s.faults.change(func() { cuts = s.faults.cuts })
	return cuts
}

// CrashesDue returns how many panics of actors have yet to strike.
func (s *Session) CrashesDue() (due int) {
	s.faults.change(func() { due = s.faults.crash.times })
	return due
}

// Disk returns what is wrong with the disk, or is set to be.
func (s *Session) Disk() (state DiskState) {
	f := &s.faults
	f.change(func() { state = DiskState{f.gate != nil, f.fail.times > 0, f.delay > 0, f.full} })
	return state
}
