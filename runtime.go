package savepoint

import (
	"context"
	"maps"
	"time"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/report/saveinfo"
	"github.com/savepoint-runtime/savepoint/internal/vfs/place"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Runtime is an open save system.
type Runtime struct {
	system *actors.System
	store  storage.Store
	hooks  Hooks
	game   Game
}

// Open checks the Config, opens the storage and starts the runtime. ctx bounds
// only the opening. Saves that another process or tab has open are [ErrInUse].
func Open(ctx context.Context, c Config) (*Runtime, error) {
	var f findings
	plan, err := c.plan(&f)
	if err != nil {
		return nil, err
	}
	if plan.Store, err = place.Store(c.App, c.Dir, c.Storage); err != nil {
		return nil, err
	}
	plan.Page = place.Page()
	_, located := plan.Store.(storage.Located)
	sharing := &plan.Settings.Sharing
	sharing.HasFiles = (located || sharing.Documents != "") && (c.Platform == nil || c.Platform.HasFiles())
	if c.Platform != nil {
		plan.PrimaryPlace, plan.Sources = c.Platform.PrimaryPlace(), append(plan.Sources, c.Platform)
	}
	if c.Lifecycle.Source != nil {
		plan.Sources = append(plan.Sources, c.Lifecycle.Source)
	}
	plan.Report = report.New(report.Logger(c.Logger, c.Slog).Named("savepoint"), maps.Clone(c.NoticeTexts))
	if plan.Clock = (platform.SystemClock{}); c.Clock != nil {
		plan.Clock = guardedClock{c.Clock, plan.Report}
	}
	for _, s := range schemasOf(&plan) {
		s.Diagnose = plan.Report.Diagnose
	}
	for _, finding := range f {
		plan.Report.Diagnose(finding.Code, finding.Text, "%s", finding.Text)
	}
	if lister, lists := c.Platform.(platform.SaveLister); lists && !c.Users.NoSaveInfo {
		plan.Sources = append(plan.Sources, &saveinfo.Answerer{Lister: lister, Settings: plan.Settings, Report: plan.Report})
	}
	system, err := actors.Start(ctx, plan)
	if err != nil {
		return nil, err
	}
	return &Runtime{system: system, store: plan.Store, hooks: c.Hooks, game: Game{system.Game, &plan.Game.Schema}}, nil
}

// guardedClock is the game's own Clock. The runtime asks it everywhere, so the
// system's stands in for a call that panics, and the save goes on.
type guardedClock struct {
	clock  platform.Clock
	report *report.Reporter
}

func (c guardedClock) Now() (now time.Time) {
	defer c.orElse(func() { now = time.Now() })
	return c.clock.Now()
}

func (c guardedClock) AfterFunc(d time.Duration, f func()) (timer platform.Timer) {
	defer c.orElse(func() { timer = time.AfterFunc(d, f) })
	return c.clock.AfterFunc(d, f)
}

func (c guardedClock) orElse(standIn func()) {
	if cause := recover(); cause != nil {
		c.report.Fail("a call of Config.Clock", errs.New(errs.InvalidInput, "it panicked: %v", cause))
		standIn()
	}
}

// Events returns a channel of what happens from now on, after the diagnostics
// so far and what happened during Open. stop, or Close, closes it. A subscriber
// that falls 4,096 events behind delays nothing; it gets an [event.Dropped].
func (rt *Runtime) Events() (events <-chan event.Event, stop func()) {
	return rt.system.Report.Subscribe()
}

// Poll runs the [Hooks] that are due. A game with hooks calls it once a frame,
// outside any Update; a game without never needs to.
func (rt *Runtime) Poll() { rt.system.Polls.Poll() }

// Flush returns once every operation that was started before it has ended, and
// runs hooks meanwhile. Work that was waiting for a storage to be prepared, or for
// a player's profile, stops waiting and goes ahead. Flush starts no save, and does
// not report the operations' errors: look at each Op for those.
func (rt *Runtime) Flush(ctx context.Context) error { return rt.system.Flush(ctx) }

// Report tells the runtime of a moment in the process's life. At Background,
// Quit and SessionEnd it saves the game in play and all else that has changed,
// and waits until ctx's deadline or else the moment's limit. It runs hooks, and
// leaves the runtime open.
func (rt *Runtime) Report(ctx context.Context, moment platform.Moment) error {
	return rt.system.Moment(ctx, moment, true)
}

// Close saves the game in play and all else that has changed, and stops. It
// returns nil only if all of that is durable.
//
// It waits until ctx's deadline, or else Lifecycle.QuitLimit, also if ctx has
// ended already. Past that, writing goes on, and the error names what is unsaved.
func (rt *Runtime) Close(ctx context.Context) error { return rt.system.Close(ctx) }

// SignIn says that a person, by any stable id, is at a place, in place of
// whoever was. It is needed only where the storage keeps users apart, and no
// Platform reports it. The Op ends once the player there, if any, has loaded.
func (rt *Runtime) SignIn(place int, person string) *Op {
	return asOp(rt.system.SignIn(place, person, false))
}

// SignOut says that the person at a place has gone. Where users are kept apart
// their storage is out of reach at once, and unsaved changes are dropped: if
// there is time, Report a SessionEnd first. With one folder for everybody,
// it saves as at a SessionEnd.
func (rt *Runtime) SignOut(place int) *Op { return asOp(rt.system.SignOut(place)) }

// FreeBytes returns the room left in the storage of the slots, and whether
// that storage can tell.
func (rt *Runtime) FreeBytes(ctx context.Context) (free uint64, known bool, err error) {
	measured, err := rt.system.FreeBytes(ctx)
	if measured == nil || err != nil {
		return 0, false, err
	}
	return *measured, true, nil
}

// Stats are a runtime's totals since Open, and what it holds now. Package
// metrics gives them to Prometheus.
type Stats struct {
	// Commits have become durable; they wrote or deleted Records, in Bytes.
	Commits, Records, Bytes uint64
	// Latency sorts the commits by the time from being queued to being durable,
	// and LatencyTotal is the sum of those times.
	Latency      []LatencyBucket
	LatencyTotal time.Duration
	// Failures counts failed saves by cause: "storage_failed", "low_storage",
	// "invalid_input", "taken_over" and "signed_out".
	Failures      map[string]uint64
	ActorRestarts uint64
	// Handovers counts the profiles given to another server that asked. Lost
	// counts the records taken while the lease had lapsed, and Reverted the
	// members of their groups that went back to what is stored.
	Handovers, Lost, Reverted uint64

	// Profiles and Worlds are in memory.
	Profiles, Worlds int
	// QueueDepth is the number of commits that wait or are under way.
	QueueDepth int
	// OldestUnsaved is the age of the oldest change to a profile, a world or the
	// settings that is not durable yet, or zero.
	OldestUnsaved time.Duration
}

// LatencyBucket counts the commits that took at most UpTo.
type LatencyBucket struct {
	UpTo    time.Duration
	Commits uint64
}

// Stats returns the figures as of now. It does no I/O, and works after Close.
func (rt *Runtime) Stats() Stats {
	census, c := rt.system.Count(), &rt.system.Report.Counters
	s := Stats{
		Records: c.Records.Load(), Bytes: c.Bytes.Load(), LatencyTotal: time.Duration(c.LatencyTotal.Load()),
		Failures: map[string]uint64{}, ActorRestarts: c.ActorRestarts.Load(),
		Handovers: c.Handovers.Load(), Lost: c.Lost.Load(), Reverted: c.Reverted.Load(),
		Profiles: census.Profiles, Worlds: census.Worlds, QueueDepth: census.QueueDepth, OldestUnsaved: census.OldestUnsaved,
	}
	// Commits is summed from the buckets, so that no bucket can pass it.
	for i := range c.Latency {
		if s.Commits += c.Latency[i].Load(); i < len(report.LatencyBounds) {
			s.Latency = append(s.Latency, LatencyBucket{report.LatencyBounds[i], s.Commits})
		}
	}
	for i, cause := range report.FailureCauses {
		s.Failures[cause.Label] = c.Failures[i].Load()
	}
	return s
}

// Health returns nil while saving works. It returns an error while a failed save
// has not been made good, a save has waited 10 s, the server's lease has lapsed, or
// the runtime is closed. It does no I/O, and returns nil again once saving recovers.
func (rt *Runtime) Health() error { return rt.system.Health() }
