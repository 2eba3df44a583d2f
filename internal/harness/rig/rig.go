// Package rig runs a real runtime on a simulated machine, whose disk can fail
// and whose power can be cut. The project's tests, savepointtest and the
// simulation harness all stand on it.
package rig

import (
	"context"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// Dir is the folder of a Config that names no storage.
const Dir = "saves"

// Rig is a machine. Its fields may be changed while it is off.
type Rig struct {
	Config savepoint.Config
	// Configure, unless nil, changes a copy of Config at each Open. A Storage
	// is made there, since one from before a power cut is dead.
	Configure func(*savepoint.Config)
	Probes    probe.Probes
	// Disk may be set to nil, for real files. Then the power cannot be cut.
	Disk *crashfs.FS
	// Runtime and Controls are of the runtime last opened.
	Runtime  *savepoint.Runtime
	Controls probe.Controls

	mu     sync.Mutex
	source <-chan event.Event
	events []event.Event
}

// New returns a machine with an empty disk, not yet opened.
func New(config savepoint.Config) *Rig { return &Rig{Config: config, Disk: crashfs.New()} }

// Open starts a runtime on the disk.
func (r *Rig) Open(ctx context.Context) (err error) {
	config := r.Config
	if r.Configure != nil {
		r.Configure(&config)
	}
	if config.Dir == "" && config.Storage == nil {
		config.Dir = Dir
	}
	if config.Logger == nil {
		config.Logger = zap.NewNop()
	}
	probes := r.Probes
	probes.Listed = true
	probes.Started = func(controls probe.Controls) { r.Controls = controls }
	if r.Disk != nil {
		ctx = vfs.With(ctx, r.Disk)
	}
	if r.Runtime, err = savepoint.Open(probe.With(ctx, probes), config); err != nil {
		return err
	}
	r.Events()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.source, _ = r.Runtime.Events()
	return nil
}

// CutPower ends the runtime with nothing more written, and leaves the disk as
// a power cut would; crashfs.PowerCut says what seed means. Calls that a hook
// stalls must be let go for it to return.
func (r *Rig) CutPower(seed uint64) { r.crash(r.Disk.PowerCut(seed)) }

// Kill is CutPower for the process alone: what was written stays, unsynced.
func (r *Rig) Kill() {
	var survivor *crashfs.FS
	if r.Disk != nil {
		survivor = r.Disk.Kill()
	}
	r.crash(survivor)
}

func (r *Rig) crash(survivor *crashfs.FS) {
	r.Events()
	r.mu.Lock()
	r.source = nil // a dead process says no more
	r.mu.Unlock()
	if r.Runtime != nil {
		r.Controls.Abort()
	}
	r.Disk, r.Runtime = survivor, nil
}

// Events returns the events so far, across restarts, since the last TakeEvents.
func (r *Rig) Events() []event.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.source) > 0 {
		r.events = append(r.events, <-r.source)
	}
	return slices.Clone(r.events)
}

// News returns the channel of the runtime's events, or nil. It is for waiting
// until there is one, which must then be given to Heard before any other call.
func (r *Rig) News() <-chan event.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.source
}

// Heard adds an event that was taken from News.
func (r *Rig) Heard(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

// TakeEvents is Events, and forgets them.
func (r *Rig) TakeEvents() []event.Event {
	events := r.Events()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = r.events[len(events):]
	return events
}
