package actors

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Plan is what a system is started from.
type Plan struct {
	Settings *rules.Settings
	Clock    platform.Clock
	Report   *report.Reporter
	Store    storage.Store
	Sources  []platform.Source
	// Page, unless nil, is the web page that the game runs in.
	Page platform.Source
	// PrimaryPlace is that of the platform's primary user.
	PrimaryPlace int
	// Provider, unless nil, gives a joining player's account key.
	Provider func(place int, person string) string

	Kinds
	Game GamePlan
}

// Kinds are the kinds of record that stay in memory while they are in use.
type Kinds struct {
	Profile, World, GameSettings, Ledger, Outbox Kind
}

// Kind is what the records of one kind have in common.
type Kind struct {
	schema.Schema
	// Quiet kinds are the runtime's own, and send events only when they fail.
	Quiet bool
	// Adopt, unless nil, fills a record that does not exist yet.
	Adopt func(ctx context.Context, key string, s *live.Scope) error
	// Mail are the letters that it takes, by name.
	Mail map[string]*Letters
	// Indexes are those of the accounts among its records.
	Indexes []storage.IndexID
}

// GamePlan describes the game that goes into slots.
type GamePlan struct {
	schema.Schema
	// Parts are its parts and tables, by name.
	Parts map[string]state.Definition
	Hooks live.Hooks
	// PlayersCapture and PlayersShow say that profiles have a before-save hook,
	// and an after-load hook.
	PlayersCapture, PlayersShow bool
}

// System is a running runtime: the addresses of its actors, and the calls that
// the root package makes of them.
type System struct {
	*host
	Game *Game

	kinds                  *Kinds
	machine                *store
	roster                 *atomic.Pointer[roster]
	tree                   *supervisors.Tree[beside]
	coordinator, lifecycle ref
	unwatch                []func()
	beginClosing           context.CancelFunc
	// missedPoll is the last capture that a view stopped waiting for.
	missedPoll atomic.Pointer[Op]
	// closed ends with Close, and gaveUp when its caller has stopped waiting.
	closed, gaveUp Op
}

// Start opens the store and starts the actors. ctx bounds only that.
func Start(ctx context.Context, plan Plan) (*System, error) {
	if pause.Needed {
		record.Rehearse()
	}
	probes := probe.From(ctx)
	h := &host{Settings: plan.Settings}
	h.UseClock(plan.Clock)
	h.Report, h.Published = plan.Report, probes.Published
	h.Polls = live.NewPollQueue(h.Clock, h.Report)
	s := &System{host: h, kinds: &plan.Kinds, roster: new(atomic.Pointer[roster])}
	h.closing, s.beginClosing = context.WithCancel(context.Background())
	h.obey = s.makeOrder
	s.Game = newGame(h, &plan.Game, s.roster)

	stores := &storeMaker{host: h, values: context.WithoutCancel(ctx), kinds: s.kinds, game: s.Game, coordinator: &s.coordinator}
	stores.perUser, _ = plan.Store.(storage.PerUser)
	s.machine = stores.forMachine(plan.Store)
	if len(s.kinds.Profile.Indexes) > 0 && !s.machine.vault.HasIndexes() {
		return nil, fmt.Errorf("Config.Indexes is not empty: %w", vault.ErrNoIndexes)
	}
	if err := openMachine(ctx, s.machine.vault); err != nil {
		return nil, fmt.Errorf("opening the storage: %w", err)
	}
	coordinator := newCoordinator(s, stores, plan)
	s.tree = supervisors.Start(supervisors.Options{Logger: h.Report.Log, Clock: h.Clock, Crashed: s.crashed, Probes: probes.Probes},
		&s.machine.user,
		supervisors.Define(&s.Game.actor, "game", &game{Game: s.Game, saving: coordinator.saving}),
		supervisors.Define(&s.coordinator, "coordinator", coordinator),
		supervisors.Define(&s.lifecycle, "lifecycle watcher", &lifecycleWatcher{host: h, game: &s.Game.actor, roster: s.roster}))

	// Settings that cannot be read are unusable, and no reason not to play.
	if prepared := s.machine.prepare(&Op{}); prepared.Wait(ctx) != nil && prepared.IsOpen() {
		h.Close()
		return nil, errors.Join(fmt.Errorf("opening the storage: %w", context.Cause(ctx)), s.tearDown())
	}
	s.machine.startMender(ctx)
	for _, source := range plan.Sources {
		s.unwatch = append(s.unwatch, source.Watch(listener{system: s}))
	}
	if plan.Page != nil {
		s.unwatch = append(s.unwatch, plan.Page.Watch(listener{system: s, polls: true}))
	}
	if probes.Started != nil {
		probes.Started(probe.Controls{Outline: s.tree.Outline, Abort: s.abort})
	}
	h.Report.Opened()
	return s, nil
}

func openMachine(ctx context.Context, v *vault.Vault) error {
	if err := v.OpenNow(ctx); err != nil {
		return err
	}
	// Whoever is missing from half a copy would be greeted as a new player.
	if marks, _ := v.List(ctx, backup.Mark.Space, backup.Mark.Name); len(marks) > 0 {
		v.Shut(backup.ErrUnfinished)
		return errors.Join(backup.ErrUnfinished, v.Close())
	}
	return nil
}

func (s *System) crashed(actor string, cause error) {
	s.Report.ActorRestarts.Add(1)
	s.Report.Send(event.ActorRestarted{Actor: actor, Err: cause})
}

// Vault returns the storage that is nobody's: the only one, unless users are kept apart.
func (s *System) Vault() *vault.Vault { return s.machine.vault }
