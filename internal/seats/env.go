// Package seats holds the records that are live in memory: profiles, worlds,
// the settings and the run ledger.
//
// A Seat is one such record, a Home is the storage that it is in, and a Handle
// is the game's hold on it. All three live outside the actors, which call the
// Seat's steps.
package seats

import (
	"context"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/hooks"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Op is an operation.
type Op = supervisors.Op

// Env is what all parts of one runtime share.
type Env struct {
	live.Realm
	Kinds
	Settings *rules.Settings
	Requests supervisors.Requests
	Hooks    *hooks.Line

	// Serve is the handler of the seats' actors.
	Serve supervisors.Handler[Cargo]
	// Committed follows a home's commits.
	Committed func(*Home)

	opened atomic.Uint64
}

// Kinds are the kinds of record that a game has.
type Kinds struct {
	Profile, World, Options, Ledger, Outbox Kind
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
}

// Hooks copy a game's own objects into state and out of it. Either may be nil.
type Hooks struct {
	BeforeSave func(*live.Scope, event.Cause) error
	AfterLoad  func(*live.Scope) error
}

// Restore runs the after-load hook.
func (h Hooks) Restore(s *live.Scope) error {
	return errs.Guard(errs.InvalidInput, "the after-load hook", func() error { return h.AfterLoad(s) })
}

// Cargo goes with a request to a seat's actor.
type Cargo struct {
	Seat   *Seat
	Handle *Handle
	Mark   commit.Mark
}

// ErrOverloaded refuses work past a bound.
var ErrOverloaded = errs.New(errs.Overloaded, "too many operations are waiting, most likely for the storage; try again when some have ended")

// Admit returns why no new work is taken now, or nil. backlog is the length of
// the line that it would join.
func (e *Env) Admit(backlog int) error {
	if err := e.Err(); err != nil {
		return err
	}
	if backlog >= rules.MaxBacklog || e.Requests.Len() >= rules.MaxOpenOps {
		return ErrOverloaded
	}
	return nil
}

// Unreachable is Err, except while the hooks of Close run: they read whatever
// they read at any other save.
func (e *Env) Unreachable() error {
	if err := e.Err(); err != nil && !e.Hooks.Polling() {
		return err
	}
	return nil
}
