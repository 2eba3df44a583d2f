package savepointtest

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// Machine is a real runtime and the real folder store, on a disk in memory. Call
// Crash and Restart from the test's goroutine, while no other uses the Machine.
type Machine struct {
	// Runtime is replaced by Crash and Restart, so players must join again.
	*savepoint.Runtime
	// Config is for the next Crash or Restart. Change it to test a new build on
	// the saves of an old one.
	Config savepoint.Config

	t         testing.TB
	rig       *rig.Rig
	guard     guard
	failWrite atomic.Bool
	dead      *atomic.Bool // of the latest runtime
}

// Open starts a runtime on an empty disk, and stops it when the test ends. Inside
// a testing/synctest bubble all its timers run in virtual time.
//
// The test fails if a stored value is changed from outside an Update, or if a
// before-save hook overwrites an Update.
//
// config may be the game's own: its App, Dir and Storage are never opened, though a
// Storage that keeps users apart is replaced with one that does. Without a Logger or
// Slog, warnings go to the test's log.
func Open(t testing.TB, config savepoint.Config) *Machine {
	t.Helper()
	m := &Machine{Config: config, t: t, rig: rig.New(config), dead: new(atomic.Bool)}
	m.rig.Probes.Published = m.guard.see
	t.Cleanup(func() {
		t.Helper()
		m.kill()
		m.reportMistakes()
	})
	m.boot()
	return m
}

// FailNextWrite has the next write to the disk fail with an I/O error, so the
// save that makes it ends with [savepoint.ErrStorageFailed] and is tried again.
func (m *Machine) FailNextWrite() { m.failWrite.Store(true) }

// Crash cuts the power, and opens a new runtime on what was durable.
func (m *Machine) Crash() {
	m.t.Helper()
	m.dead.Store(true)
	m.rig.CutPower(crashfs.DropAll)
	m.boot()
}

// Restart quits as a player would, and opens a new runtime. If Close fails, so
// does the test; call Close first to look at its error.
func (m *Machine) Restart() {
	m.t.Helper()
	m.quit()
	m.boot()
}

func (m *Machine) quit() {
	m.t.Helper()
	if err := m.Close(context.Background()); !errors.Is(err, savepoint.ErrClosed) {
		must(m.t, err)
	}
	m.kill()
}

func (m *Machine) kill() {
	m.dead.Store(true)
	m.rig.Kill()
}

func (m *Machine) reportMistakes() {
	m.t.Helper()
	m.guard.report(m.t)
	for _, e := range m.rig.TakeEvents() {
		if found, ok := e.(event.Diagnostic); ok && found.Code == event.HookOverwroteUpdate {
			m.t.Errorf("savepointtest: %s", found.Text)
		}
	}
}

func (m *Machine) boot() {
	m.t.Helper()
	m.reportMistakes()
	config := m.Config
	config.App, config.Dir, config.Storage = "", "", nil
	if _, apart := m.Config.Storage.(storage.PerUser); apart {
		config.Storage = folder.PerUser(rig.Dir)
	}
	if config.Logger == nil && config.Slog == nil {
		config.Logger = zaptest.NewLogger(m.t, zaptest.Level(zap.WarnLevel))
	}
	m.dead = new(atomic.Bool)
	config.Logger, config.Slog = report.Logger(config.Logger, config.Slog), nil
	config.Logger = config.Logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return mortalLog{core, m.dead} }))
	m.rig.Config = config
	m.failWrite.Store(false)
	m.rig.Disk.SetHook(m.failIfAsked)
	must(m.t, m.rig.Open(context.Background()))
	m.Runtime = m.rig.Runtime
}

func (m *Machine) failIfAsked(call crashfs.Call) error {
	// The draft of a spare copy is written beside a save, which does not depend on it.
	if call.Op == crashfs.Write && !strings.Contains(call.Path, "@draft-") && m.failWrite.Swap(false) {
		return crashfs.ErrIO
	}
	return nil
}
