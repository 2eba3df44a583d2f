package savepoint

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Check runs the checks of [Open] on all but the storage, and touches nothing.
// It returns the diagnostics that Open would raise, and the error that it would
// fail with. Call it from the game's own tests.
func (c Config) Check() ([]event.Diagnostic, error) {
	var f findings
	_, err := c.plan(&f)
	return f, err
}

// plan checks the Config and turns it into what the actors are started from.
func (c *Config) plan(f *findings) (actors.Plan, error) {
	settings, err := c.settings(f)
	if err = cmp.Or(err, c.checkVersions()); err != nil {
		return actors.Plan{}, err
	}
	// Every fault of the schemas is kept, and the rest of the plan is then thrown away.
	compile := func(kind event.Kind, field string, parts Schema, step func(Migration) func(*OldRecord) error, own ...state.Definition) schema.Schema {
		compiled := c.schema(kind, settings.MaxRecordSize, step)
		definitions, unusable := parts.definitions()
		layout, unsavable := state.Compile(field, append(definitions, own...))
		compiled.Layout = layout
		err = errors.Join(err, unusable, unsavable, refusePerLevel(kind, field, definitions))
		return compiled
	}
	var receipts []state.Definition
	letters := map[string]*actors.Letters{}
	for _, mail := range c.Mail {
		if mail == nil || letters[mail.Name()] != nil {
			err = errors.Join(err, errs.New(errs.InvalidInput, "Config.Mail holds nil, or two kinds with one name; make each with NewMail, under a name of its own"))
			continue
		}
		contents, apply := mail.letters()
		letters[mail.Name()] = &actors.Letters{Name: mail.Name(), Schema: compile(event.Letter, "Mail", Schema{contents}, nil), Apply: apply}
		receipts = []state.Definition{actors.Receipts}
	}
	kinds := actors.Kinds{
		Profile:      actors.Kind{Schema: compile(event.Profile, "Profile", c.Profile, func(m Migration) func(*OldRecord) error { return m.Profile }, receipts...), Mail: letters},
		World:        actors.Kind{Schema: compile(event.World, "World", c.World, func(m Migration) func(*OldRecord) error { return m.World })},
		GameSettings: actors.Kind{Schema: compile(event.Settings, "Settings", c.Settings, func(m Migration) func(*OldRecord) error { return m.Settings }), Quiet: len(c.Settings) == 0},
		Ledger:       actors.Kind{Schema: compile(event.Ledger, "ledger", nil, nil), Quiet: true},
		Outbox:       actors.Kind{Schema: compile(event.Letter, "Mail", nil, nil), Quiet: true},
	}
	err = errors.Join(err, c.addIndexes(&kinds.Profile))
	// The ledger holds none of the game's data, so every build must read it.
	kinds.Ledger.Version, kinds.Ledger.ReadableBy = 0, nil
	if adopt := c.Adopt; adopt != nil {
		kinds.Profile.Adopt = func(ctx context.Context, key string, s *live.Scope) error { return adopt(ctx, key, asState(s)) }
	}
	game := compile(event.Slot, "Game", c.Game, func(m Migration) func(*OldRecord) error { return m.Game })
	gameParts := map[string]state.Definition{}
	definitions, _ := c.Game.definitions() // compile has kept any error
	for _, part := range definitions {
		gameParts[part.Name()] = part
	}
	return actors.Plan{
		Settings: settings, Kinds: kinds, Provider: c.Profiles.Provider,
		Game: actors.GamePlan{
			Schema: game, Parts: gameParts, Hooks: c.Hooks.ofGame(),
			PlayersCapture: c.Hooks.BeforeProfileSave != nil, PlayersShow: c.Hooks.AfterProfileLoad != nil,
		},
	}, err
}

// schemasOf returns the schemas that a plan reads records by.
func schemasOf(plan *actors.Plan) []*schema.Schema {
	all := []*schema.Schema{&plan.Game.Schema, &plan.Profile.Schema, &plan.World.Schema, &plan.GameSettings.Schema, &plan.Ledger.Schema}
	for _, letters := range plan.Profile.Mail {
		all = append(all, &letters.Schema)
	}
	return all
}

// schemasFor lets savepointtest read records as a Config would, with no runtime.
func schemasFor(c Config) (probe.Schemas, error) {
	plan, err := c.plan(new(findings))
	if err != nil {
		return probe.Schemas{}, err
	}
	of := func(header *messages.Header) *schema.Schema {
		if letters := plan.Profile.Mail[header.GetLabel()]; letters != nil && letters.CheckKind(header) == nil {
			return &letters.Schema
		}
		for _, s := range schemasOf(&plan) {
			if s.Kind != event.Letter && s.CheckKind(header) == nil {
				return s
			}
		}
		return nil
	}
	return probe.Schemas{Namespace: plan.Settings.Namespace, Of: of}, nil
}

func refusePerLevel(kind event.Kind, field string, parts []state.Definition) (err error) {
	for _, part := range parts {
		if kind != event.Slot && part.PerLevel() {
			err = errors.Join(err, errs.New(errs.InvalidInput, "part %q is PerLevel in Config.%s, and only the game has levels; use a Table with a row for each level", part.Name(), field))
		}
	}
	return err
}

func (c *Config) checkVersions() error {
	if c.Version < 0 {
		return errs.New(errs.InvalidInput, "Config.Version is %d; versions start at 0", c.Version)
	}
	c.Migrations = slices.SortedFunc(slices.Values(c.Migrations), func(a, b Migration) int { return cmp.Compare(a.To, b.To) })
	for i, m := range c.Migrations {
		if m.To < 1 || m.To > c.Version {
			return errs.New(errs.InvalidInput, "a migration goes to version %d, and Config.Version is %d; give each a To from 1 to Version", m.To, c.Version)
		} else if i > 0 && c.Migrations[i-1].To == m.To {
			return errs.New(errs.InvalidInput, "two migrations go to version %d; join them", m.To)
		}
	}
	return nil
}

// schema returns a kind's versions and steps, from migrations that are in order.
func (c *Config) schema(kind event.Kind, limit int64, step func(Migration) func(*OldRecord) error) schema.Schema {
	s := schema.Schema{Kind: kind, Version: int64(c.Version), Limit: limit}
	oldestReader := s.Version
	for _, m := range slices.Backward(c.Migrations) {
		if m.OlderBuildsCanRead && int64(m.To) == oldestReader {
			oldestReader--
			s.ReadableBy = &oldestReader
		}
		if step != nil && step(m) != nil {
			s.Migrations = slices.Insert(s.Migrations, 0, schema.Migration{To: int64(m.To), Step: migrationStep(step(m))})
		}
	}
	return s
}

func (h Hooks) ofGame() (hooks live.Hooks) {
	if h.BeforeGameSave != nil {
		hooks.BeforeSave = func(s *live.Scope, cause event.Cause) error { return h.BeforeGameSave(beforeSave(s, cause), cause) }
	}
	if h.AfterGameLoad != nil {
		hooks.AfterLoad = func(s *live.Scope) error { return h.AfterGameLoad(asState(s), s.Level()) }
	}
	return hooks
}

// hooksOf binds the hooks of players or worlds to one of them.
func hooksOf[H Holder](holder H, before func(H, *State, event.Cause) error, after func(H, *State) error) (hooks live.Hooks) {
	if before != nil {
		hooks.BeforeSave = func(s *live.Scope, cause event.Cause) error { return before(holder, beforeSave(s, cause), cause) }
	}
	if after != nil {
		hooks.AfterLoad = func(s *live.Scope) error { return after(holder, asState(s)) }
	}
	return hooks
}
