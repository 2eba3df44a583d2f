package savepoint

import (
	"context"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// State is one holder's parts, for as long as the callback that got it runs.
// Using it afterwards, or from another goroutine, is a mistake.
type State struct {
	scope  *live.Scope
	moment platform.Moment
}

func asState(s *live.Scope) *State { return &State{scope: s} }

// beforeSave is asState for a before-save hook.
func beforeSave(s *live.Scope, cause event.Cause) *State {
	if cause != event.Lifecycle {
		return asState(s)
	}
	return &State{scope: s, moment: s.Holder().Shared.Moment()}
}

// Moment tells a before-save hook which moment a lifecycle save is for. Close
// counts as Quit. It is zero for any other save, and outside such a hook.
func (s *State) Moment() platform.Moment { return s.moment }

// newState is asState of a new scope, in one allocation.
func newState() *State {
	both := new(struct {
		state State
		scope live.Scope
	})
	both.state.scope = &both.scope
	return &both.state
}

func (s *State) draft() *state.Draft { return s.scope.Draft() }

func update(access live.Access, fn func(*State) error) error {
	s := newState()
	return s.scope.Update(access, func() error { return fn(s) })
}

func view(access live.Access, fn func(*State) error) error {
	s := newState()
	return s.scope.View(access, func() error { return fn(s) })
}

// onScope adapts a callback on a State; nil stays nil.
func onScope(use func(*State) error) func(*live.Scope) error {
	if use == nil {
		return nil
	}
	return func(s *live.Scope) error { return use(asState(s)) }
}

// savepointtest and the harness make States and Ops, which needs no public API this way.
func init() {
	probe.StateOf = func(s *live.Scope) any { return asState(s) }
	actors.DeskOf = func(runtime any) actors.Desk { return runtime.(*Runtime).system.Desk() }
	probe.OpOf = func(op *supervisors.Op) any { return asOp(op) }
	probe.SchemasOf = func(config any) (probe.Schemas, error) { return schemasFor(config.(Config)) }
	probe.Define = func(part probe.Part) (state.Definition, error) {
		definition, _ := part.(Definition)
		all, err := Schema{definition}.definitions()
		if err != nil {
			return nil, err
		}
		return all[0], nil
	}
}

// With returns a player's state inside another Update or View: that of the game,
// of a world that the player has entered, or of [Runtime.EditWorld]. Either all the
// changes take effect, or none does. Players and a world that change together are
// saved in one commit. The game is saved only to its slots, so a player's change may
// last while a load or a crash takes back the game's.
func (s *State) With(p *Player) (*State, error) {
	if !s.draft().Open() {
		panic("savepoint: With on a State whose callback has returned")
	}
	host := s.scope.Holder()
	if host == nil || p == nil || host.Shared != p.handle.Shared || host.Schema.Kind != event.World && host.Schema.Kind != event.Slot {
		return nil, errs.New(errs.InvalidInput, "With takes a player of this runtime into a world's or the game's Update; for players alone use Transact")
	}
	anybody := host.Schema.Kind == event.Slot || s.scope.IsVisit()
	other, err := s.scope.With(p.handle, anybody, func() error {
		if _, err := p.handle.Resolve(); err != nil || anybody || p.handle.IsIn(host) {
			return err
		}
		return errs.New(errs.InvalidInput, "player %q is not in world %q; call Enter, or use Transact", p.Key(), host.Name)
	})
	if err != nil {
		return nil, err
	}
	return asState(other), nil
}

// Holder is a [*Player] or a [*World].
type Holder interface{ held() *live.Handle }

// Tx is a running [Runtime.Transact].
type Tx struct{ tx *live.Tx }

// Of returns the state of one of the transaction's holders. It panics for any other.
func (tx *Tx) Of(h Holder) *State {
	s := tx.tx.Of(h.held())
	if s == nil {
		panic("savepoint: Tx.Of a holder that was not given to Transact, or after it has returned")
	}
	return asState(s)
}

// Transact runs fn, on the caller's goroutine, as one Update of all the
// holders, and saves them. No crash can keep one's change and lose another's.
//
// The Op gives fn's error, or else says that the change is durable. After
// [ErrNotDurable] the change stands, and its save is tried again: do not run it again.
// It is lost, for all the holders, if this server first stops or loses one of them.
func (rt *Runtime) Transact(fn func(*Tx) error, with ...Holder) *Op {
	return rt.transact(fn, with, false)
}

// TransactWithHooks is Transact for holders whose state is in the game's own
// objects. At the next Poll it runs their before-save hooks, then fn, and then
// their after-load hooks, so that fn sees the objects and they get its change.
// If none of them has [Hooks], it is Transact.
func (rt *Runtime) TransactWithHooks(fn func(*Tx) error, with ...Holder) *Op {
	return rt.transact(fn, with, true)
}

func (rt *Runtime) transact(fn func(*Tx) error, with []Holder, hooks bool) *Op {
	handles := make([]*live.Handle, len(with))
	for i, holder := range with {
		if holder != nil {
			handles[i] = holder.held()
		}
	}
	return asOp(rt.system.Transact(handles, hooks, func(tx *live.Tx) error { return fn(&Tx{tx}) }))
}

// Op is a load, save or other operation that has been queued. It runs whether or not
// anybody waits for it, and ends exactly once. Saves that merge may share one.
type Op struct{ op *supervisors.Op }

func asOp(op *supervisors.Op) *Op {
	return supervisors.Face(op, func(op *supervisors.Op) *Op { return &Op{op} })
}

func ended(err error) *Op { return asOp(supervisors.Ended(err)) }

// Wait returns the operation's result. If ctx ends first, it returns an error
// that wraps ctx's, and the operation goes on.
func (op *Op) Wait(ctx context.Context) error { return op.op.Wait(ctx) }

// Done returns a channel that is closed when the operation ends.
func (op *Op) Done() <-chan struct{} { return op.op.Done() }

// Err returns the operation's result, or [ErrPending] until it has ended.
func (op *Op) Err() error { return op.op.Err() }

// Answer is the result of [Ask], once it has come.
type Answer[T any] struct {
	op    supervisors.Op
	value T
}

// Ask runs a blocking call on a goroutine of its own, so that a game loop can check
// for the result each frame. Use it for [Game.Slots], [Game.Thumbnail], History and
// [Runtime.Conflicts]. Ending ctx cancels the call. If the call panics, the result
// is [ErrInvalidInput].
func Ask[T any](ctx context.Context, question func(context.Context) (T, error)) *Answer[T] {
	a := new(Answer[T])
	go a.op.Run(func() error {
		return errs.Guard(errs.InvalidInput, "the question", func() (err error) {
			a.value, err = question(ctx)
			return err
		})
	})
	return a
}

// Result returns what the call returned, or [ErrPending] until it has. It never blocks.
func (a *Answer[T]) Result() (value T, err error) {
	if a.op.IsOpen() {
		return value, ErrPending
	}
	return a.value, a.op.Err()
}

// Done returns a channel that is closed when the result has come.
func (a *Answer[T]) Done() <-chan struct{} { return a.op.Done() }
