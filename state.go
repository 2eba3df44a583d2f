package savepoint

import (
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// State is one holder's parts, for as long as the callback that got it runs.
// Using it afterwards, or from another goroutine, is a mistake.
type State live.Scope

func asState(s *live.Scope) *State { return (*State)(s) }

func (s *State) scope() *live.Scope { return (*live.Scope)(s) }

func (s *State) draft() *state.Draft { return s.scope().Draft() }

// onScope adapts a callback on a State; nil stays nil.
func onScope(use func(*State) error) func(*live.Scope) error {
	if use == nil {
		return nil
	}
	return func(s *live.Scope) error { return use(asState(s)) }
}

// With brings a player into the running Update or View of a world that it has
// entered, or of the game. All change together, or not at all; and the players
// and world that change are saved together from then on.
func (s *State) With(p *Player) (*State, error) {
	if !s.draft().Open() {
		panic("savepoint: With on a State whose callback has returned")
	}
	host := s.scope().Holder()
	if host == nil || p == nil || host.Realm != &p.handle.Env.Realm || host.Schema.Kind != event.World && host.Schema.Kind != event.Slot {
		return nil, errs.New(errs.InvalidInput, "With takes a player of this runtime into a world's or the game's Update; for players alone use Transact")
	}
	inGame := host.Schema.Kind == event.Slot
	other, err := s.scope().With(p.handle, inGame, func() error {
		if _, err := p.handle.Resolve(); err != nil || inGame || p.handle.IsIn(host) {
			return err
		}
		return errs.New(errs.InvalidInput, "player %q is not in world %q; call Enter, or use Transact", p.Key(), host.Name)
	})
	return asState(other), err
}

// Holder is a [*Player] or a [*World].
type Holder interface{ held() *seats.Handle }

// Tx is a running [Runtime.Transact].
type Tx live.Tx

// Of returns the state of one of the transaction's holders. It panics for any other.
func (tx *Tx) Of(h Holder) *State {
	s := (*live.Tx)(tx).Of(h.held())
	if s == nil {
		panic("savepoint: Tx.Of a holder that was not given to Transact, or after it has returned")
	}
	return asState(s)
}

// Transact runs fn, on the caller's goroutine, as one Update of all the
// holders, and saves them. No crash can keep one's change and lose another's.
//
// The Op gives fn's error, or else says that the change is durable. After a
// storage error the change stands, and is saved when the storage is back: do
// not run it again.
func (rt *Runtime) Transact(fn func(*Tx) error, with ...Holder) *Op {
	handles := make([]*seats.Handle, len(with))
	for i, holder := range with {
		if holder != nil {
			handles[i] = holder.held()
		}
	}
	return (*Op)(rt.system.Env.Transact(handles, func(tx *live.Tx) error { return fn((*Tx)(tx)) }))
}

// TransactWithHooks stands in for the call of that name until the runtime has it.
func (rt *Runtime) TransactWithHooks(fn func(*Tx) error, with ...Holder) *Op {
	return rt.Transact(fn, with...)
}
