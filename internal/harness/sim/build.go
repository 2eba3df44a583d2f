package sim

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

// The game's own code, which a build may have: migrations and hooks.

var migrations = map[string]savepoint.Migration{
	"double-gold": ofEveryKind(func(old *savepoint.OldRecord) error {
		wallet.Edit(old.State).Gold *= 2
		return nil
	}),
	"failing":    ofEveryKind(func(*savepoint.OldRecord) error { return errors.New("the scenario made this step fail") }),
	"plain":      {},
	"compatible": {OlderBuildsCanRead: true},
}

func ofEveryKind(step func(*savepoint.OldRecord) error) savepoint.Migration {
	return savepoint.Migration{Profile: step, Game: step, World: step, Settings: step}
}

// setMigration chooses the step that leads to the version last set.
func setMigration(s *Setup, value string) error {
	value, err := keyOf(migrations)(value)
	step := migrations[value]
	step.To = s.Version
	s.Migrations = append(migrationsWithout(s.Migrations, func(to int) bool { return to == step.To }), step)
	return err
}

func migrationsWithout(all []savepoint.Migration, unwanted func(to int) bool) []savepoint.Migration {
	return slices.DeleteFunc(slices.Clone(all), func(m savepoint.Migration) bool { return unwanted(m.To) })
}

// build returns the Config of a new process. A build has no step to a later version.
func (s *Session) build() savepoint.Config {
	config, carried := s.setup.Config, new(atomic.Int64)
	config.Migrations = migrationsWithout(config.Migrations, func(to int) bool { return to > config.Version })
	if s.carried = carried; s.setup.Hooked {
		config.Hooks.BeforeGameSave = func(state *savepoint.State, _ event.Cause) error {
			wallet.Edit(state).Gold = int(carried.Load())
			return nil
		}
		config.Hooks.AfterGameLoad = func(state *savepoint.State, _ string) error {
			carried.Store(int64(wallet.Peek(state).Gold))
			return nil
		}
	}
	return config
}

var hookForms = []Form{
	{Usage: "carry <amount> gold", Help: "Adds to an object of the game's own, which `set hooks on` copies to and from the game's gold",
		run: plain(func(s *Session, c *Step) { s.carried.Add(int64(c.Int("amount"))) })},
	{Usage: "expect <amount> gold carried", Help: "What that object has",
		run: instant(func(s *Session, c *Step) error { return same(int(s.carried.Load()), nil, c.Int("amount")) })},
	{Usage: "poll", Help: "Calls `Poll`; with hooks, saves and loads wait for it, so make them `async`",
		run: func(s *Session, _ *Step) *savepoint.Op {
			rt := s.rig.Runtime
			return s.aside(func(context.Context) error {
				rt.Poll()
				return nil
			})
		}},
}
