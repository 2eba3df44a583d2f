// Package actors holds a runtime's actors, and starts and stops them. Each is a
// thin shell: it turns messages into steps on state that lives outside it, so
// a crash loses nothing. Games use the root package instead.
//
//	runtime ─┬─ coordinator
//	         ├─ lifecycle watcher
//	         ├─ space monitor
//	         ├─ user (one per place) ─┬─ profile
//	         │                        └─ slot writer, settings, run ledger
//	         └─ shard (a few) ── profile, world
//
// With one folder for everybody, the slot writer, the settings and the ledger
// are children of the runtime.
package actors

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/game"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/hooks"
	"github.com/savepoint-runtime/savepoint/internal/local"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Op is an operation.
type Op = supervisors.Op

// shardCount spreads accounts over parents, so that joins spawn side by side
// and one parent's crash restarts only a share of them.
const shardCount = 8

// Plan is what a system is started from.
type Plan struct {
	// Env has its Clock, Report, Kinds and Settings.
	Env   *seats.Env
	Store storage.Store

	Game           *schema.Schema
	GameHooks      seats.Hooks
	ProfilesHooked bool
	Provider       func(place int, person string) string
	PrimaryPlace   int
	Sources        []platform.Source
}

// System is a running runtime.
type System struct {
	Env    *seats.Env
	Roster *local.Roster
	Game   *game.Game

	tree      *supervisors.Tree
	shards    [shardCount]*supervisors.Node
	nextShard atomic.Uint32
	lifecycle *supervisors.Actor[*Op]
	space     *supervisors.Actor[*seats.Home]
	gap       gap
	unwatch   []func()
	closing   closing
}

// Start opens the store and starts the actors. ctx bounds only that.
func Start(ctx context.Context, plan Plan) (*System, error) {
	env, probes := plan.Env, probe.From(ctx)
	s := &System{Env: env, closing: closing{done: &Op{}, gaveUp: &Op{}}}
	env.Hooks = hooks.NewLine(env.Clock, env.Report)
	env.Serve, env.Committed, env.Published = profile, s.afterCommit, probes.Published
	root := seats.NewHome(ctx, env, plan.Store, "", nil)
	if err := root.Vault.OpenNow(ctx); err != nil {
		return nil, fmt.Errorf("opening the storage: %w", err)
	}
	// Whoever is missing from half a copy would be greeted as a new player.
	if marks, _ := root.Vault.List(ctx, backup.Mark.Space, backup.Mark.Name); len(marks) > 0 {
		root.Vault.Shut(backup.ErrUnfinished)
		return nil, errors.Join(fmt.Errorf("opening the storage: %w", backup.ErrUnfinished), root.Vault.Close())
	}

	s.tree = supervisors.NewTree(supervisors.Options{Logger: env.Report.Log, Probe: probes.Message, Crashed: func(actor string, cause error) {
		env.Report.ActorRestarts.Add(1)
		env.Report.Send(event.ActorRestarted{Actor: actor, Err: cause})
	}})
	top := s.tree.Root
	for i := range s.shards {
		s.shards[i] = top.Child("shard " + strconv.Itoa(i))
	}
	s.lifecycle = supervisors.Start(top, "lifecycle watcher", s.lifecycleWatcher)
	s.space = supervisors.Start(top, "space monitor", s.spaceMonitor)
	root.Start(top)

	s.Roster = &local.Roster{
		Env: env, Base: context.WithoutCancel(ctx), Root: root, PrimaryPlace: plan.PrimaryPlace, Provider: plan.Provider,
		StartUser: func(u *local.User) *supervisors.Actor[struct{}] {
			return supervisors.Start(top, "user "+strconv.Itoa(u.Place), user(u))
		},
		SessionEnded: func() *Op {
			op, _ := s.announce(platform.SessionEnd)
			return op
		},
	}
	s.Roster.PerUser, _ = plan.Store.(storage.PerUser)
	s.Roster.Coordinator = supervisors.Start(top, "coordinator", coordinator(s.Roster))
	s.Game = game.New(&slots.Shared{Env: env, Roster: s.Roster, Schema: plan.Game, Serve: slotWriter}, plan.GameHooks, plan.ProfilesHooked)
	s.Roster.SavingMoved = s.Game.SavingMoved
	s.Roster.Start()

	// Settings that cannot be read are unusable, and no reason not to play.
	if loaded := root.Loaded(); loaded.Wait(ctx) != nil && loaded.IsOpen() {
		env.Close()
		return nil, errors.Join(fmt.Errorf("opening the storage: %w", context.Cause(ctx)), s.tearDown())
	}
	for _, source := range plan.Sources {
		s.unwatch = append(s.unwatch, source.Watch(listener{s}))
	}
	if probes.Started != nil {
		probes.Started(probe.Controls{Outline: top.Outline, Abort: s.abort})
	}
	env.Report.Opened()
	return s, nil
}

// Shard returns a parent for the actor of an account or world.
func (s *System) Shard() *supervisors.Node { return s.shards[s.nextShard.Add(1)%shardCount] }

func unexpected(message proto.Message) string {
	return "unexpected message " + string(proto.MessageName(message))
}

// listener is the system as the platform sees it.
type listener struct{ *System }

func (l listener) Moment(ctx context.Context, moment platform.Moment) error {
	err := l.Report(ctx, moment, false)
	limit := l.Env.Settings.Lifecycle.Limit(moment)
	if !errors.Is(err, errs.Closed) || limit == 0 {
		return err
	}
	// Close is making the saves, and the process may end as soon as this returns.
	ctx, cancel := l.bounded(ctx, limit)
	defer cancel()
	if !l.await(ctx, false, l.closing.done) {
		return l.pastLimit(ctx, moment)
	}
	return l.closing.done.Err()
}

func (l listener) SigningOut(ctx context.Context, _ int) error {
	return l.Moment(ctx, platform.SessionEnd)
}

func (l listener) SignedIn(place int, person string) {
	l.Roster.Arrive(place, person).Then(l.noteFailure("a sign-in"))
}

func (l listener) SignedOut(place int) { l.Roster.SignOut(place).Then(l.noteFailure("a sign-out")) }

func (l listener) noteFailure(what string) func(error) {
	return func(err error) {
		if err != nil && l.Env.Err() == nil {
			l.Env.Report.Fail(what, err)
		}
	}
}
