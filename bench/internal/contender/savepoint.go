package contender

import (
	"context"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/bench/internal/content"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// Config returns Savepoint's default settings for the setup.
func (s Setup) Config() savepoint.Config {
	if s.URL != "" {
		return savepoint.Config{Storage: postgres.New(s.URL), Profile: s.Kind.Schema()}
	}
	return savepoint.Config{Dir: s.Dir, Profile: s.Kind.Schema()}
}

// Runtime is Savepoint as a Contender, through its public API.
type Runtime struct {
	*savepoint.Runtime
	kind    *content.Kind
	players []*savepoint.Player
}

// OpenRuntime opens Savepoint.
func OpenRuntime(ctx context.Context, setup Setup, config savepoint.Config) (*Runtime, error) {
	rt, err := savepoint.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Runtime{rt, setup.Kind, make([]*savepoint.Player, setup.Players)}, nil
}

// Join implements Contender.
func (r *Runtime) Join(ctx context.Context, player int) error {
	r.players[player] = r.Runtime.Join(savepoint.Account(accountKey(player)))
	return r.players[player].Loaded().Wait(ctx)
}

// Touch implements Contender.
func (r *Runtime) Touch(player int) error {
	return r.players[player].View(func(s *savepoint.State) error {
		r.kind.Touch(s)
		return nil
	})
}

// Change implements Contender.
func (r *Runtime) Change(step content.Step) error {
	return r.players[step.Player].Update(func(s *savepoint.State) error {
		r.kind.Change(s, step)
		return nil
	})
}

// Save implements Contender.
func (r *Runtime) Save(ctx context.Context, player int) error {
	return r.players[player].Save().Wait(ctx)
}

// SaveAll implements Contender.
func (r *Runtime) SaveAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour) // a slow disk can pass the default limit
	defer cancel()
	return r.Report(ctx, platform.Quit)
}

// Fill implements Contender.
func (r *Runtime) Fill(ctx context.Context) error { return r.SaveAll(ctx) }

// Check implements Contender.
func (r *Runtime) Check(last content.Step) error {
	return r.players[last.Player].View(func(s *savepoint.State) error { return r.kind.Check(s, last) })
}
