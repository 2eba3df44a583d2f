// Package slots reads and writes the save slots of one storage. A Writer lives
// outside the slot writer actor, which runs its steps one at a time.
package slots

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/local"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Op is an operation.
type Op = supervisors.Op

// Shared is what the writers of one runtime have in common.
type Shared struct {
	Env    *seats.Env
	Roster *local.Roster
	Schema *schema.Schema
	// Serve returns the handler of a writer's actor.
	Serve func(*Writer) supervisors.Handler[*Cargo]

	ended sync.Map // ids of runs that ended here, whether or not a ledger says so yet
}

// Writer is the slots of one storage.
type Writer struct {
	*Shared
	Home  *seats.Home
	actor *supervisors.Actor[*Cargo]

	mu       sync.Mutex
	order    uint64
	waiting  map[aim]*Cargo // saves not begun, which a later one may replace
	retries  map[aim]failed
	failures int
	timer    platform.Timer

	// Used by the steps.
	encoder state.Encoder
	unkept  []storage.Key // loaded slots that must go into history before the next save
	base    uint64        // the highest counter that earlier runtimes gave
	scanned bool
	current map[string]currentSlot // by owner, where newer than the settings
	active  *Playthrough
}

// Cargo goes with a request to the slot writer.
type Cargo struct {
	First
	// Order is the request's place among all that were made of this writer.
	Order uint64

	Save   *Save
	Load   *Load
	Play   *Playthrough // of BeginGame
	Data   []byte       // of ImportSlot
	Answer func() error // of ReadSlots

	op    *Op
	went  string // the slot of Save, once that is known
	tried bool
}

// First is the first local player, as of the moment of a request.
type First struct {
	search *local.Search
	key    <-chan string
	found  string
}

// First returns the first local player now.
func (s *Shared) First() First {
	saving, _ := s.Roster.Saving()
	return s.FirstIn(saving)
}

// FirstIn returns the first local player for the slots in a storage.
func (s *Shared) FirstIn(home *seats.Home) First {
	search := s.Roster.FirstSearch(home)
	return First{search: search, key: search.Key()}
}

// profileKey waits for the player's search to end, or to be released.
func (f *First) profileKey() string {
	if f.key != nil {
		f.found, f.key = <-f.key, nil
	}
	return f.found
}

// owner returns whose automatic slots are meant; "" is everybody's.
func (w *Writer) owner(first *First) string {
	if !w.Env.Settings.Profiles.OwnSlots() {
		return ""
	}
	return first.profileKey()
}

// NewWriter starts the writer of a storage.
func (s *Shared) NewWriter(home *seats.Home) *Writer {
	w := &Writer{Shared: s, Home: home, waiting: map[aim]*Cargo{}, retries: map[aim]failed{}, current: map[string]currentSlot{}}
	w.actor = supervisors.Start(home.Node, "slot writer", s.Serve(w))
	context.AfterFunc(home.Vault.Context(), w.cancelRetries)
	return w
}

func (w *Writer) ctx() context.Context { return w.Home.Vault.Context() }

// Backlog returns the number of requests that wait.
func (w *Writer) Backlog() int { return w.actor.Backlog() }

// Post puts a request in line.
func (w *Writer) Post(request proto.Message, op *Op, cargo *Cargo) {
	w.mu.Lock()
	w.order++
	cargo.Order, cargo.op = w.order, op
	if cargo.Save == nil || cargo.Save.Parts != nil {
		clear(w.waiting) // no later save may overtake this
	} else {
		w.waiting[cargo.Save.aim()] = cargo
	}
	w.mu.Unlock()
	w.actor.Post(request, op, cargo)
}

// Run has a step done off the actor, and returns what the actor waits for.
func (w *Writer) Run(op *Op, cargo *Cargo, step func() error) *Op {
	w.Home.Slots.Do(op, func() error {
		w.mu.Lock()
		if cargo.Save != nil && w.waiting[cargo.Save.aim()] == cargo {
			delete(w.waiting, cargo.Save.aim())
		}
		w.mu.Unlock()
		if err := w.Home.Vault.Err(); err != nil {
			return err
		}
		return step()
	})
	return op
}

// Ask answers a question once all that was asked before has ended.
func Ask[T any](ctx context.Context, w *Writer, answer func(*First) (T, error)) (T, error) {
	var result, none T
	if err := w.Env.Admit(w.Backlog()); err != nil {
		return none, err
	}
	cargo := &Cargo{First: w.First()}
	cargo.Answer = func() (err error) {
		if err = context.Cause(ctx); err == nil {
			result, err = answer(&cargo.First)
		}
		return err
	}
	op := w.Env.Requests.Begin("read the slots", "")
	search, answered := cargo.search, &Op{}
	op.Then(answered.Finish)
	w.Post(&messages.ReadSlots{}, op, cargo)
	if search.IsOpen() {
		// A switch of profiles waits for Poll, and the caller may be who polls.
		defer w.Env.Clock.AfterFunc(rules.PollMissingAfter, func() {
			select {
			case <-w.Env.Hooks.Waiting():
				if search.IsOpen() {
					answered.Finish(errAwaitsPoll)
				}
			default:
			}
		}).Stop()
	}
	if err := answered.Wait(ctx); err != nil {
		return none, err
	}
	return result, nil
}

var errAwaitsPoll = errs.New(errs.Busy, "the first player's profile waits for a hook; call Poll or Flush, then ask again")

// reload tries again a record of the home's own that the storage failed to give.
func reload(handle *seats.Handle) (*seats.Seat, error) {
	err := handle.Loaded().Result()
	if errors.Is(err, errs.StorageFailed) {
		err = handle.Reload().Result()
	}
	if s, ready := handle.Seat(); ready {
		return s, nil
	}
	return nil, err
}

func explain(doing, slot string, err error) error {
	if err != nil {
		err = fmt.Errorf("%s slot %q: %w", doing, slot, err)
	}
	return err
}
