package actors

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// These are the calls about accounts and worlds that need not be open.

const headsAtOnce = 256

// CheckAccount refuses a bad account key.
func CheckAccount(key string) error { return names.Check("account key", key, names.MaxAccountKey) }

// AccountAt returns the address of an account.
func AccountAt(key string) *messages.Address {
	return &messages.Address{Kind: messages.RecordKind_RECORD_KIND_PROFILE, Name: key, Account: true}
}

// WorldAt returns the address of a stored world.
func WorldAt(name string) *messages.Address {
	return &messages.Address{Kind: messages.RecordKind_RECORD_KIND_WORLD, Name: name}
}

func checkAddress(at *messages.Address) error {
	if at.GetAccount() {
		return CheckAccount(at.GetName())
	}
	return names.Check("world name", at.GetName(), names.MaxWorldName)
}

func describe(at *messages.Address) string {
	return report.Name(event.Record{Kind: event.Kind(at.GetKind()), Key: at.GetName()})
}

// List yields the keys of the stored accounts, or the names of the worlds.
func (s *System) List(ctx context.Context, space storage.Space) iter.Seq2[string, error] {
	what := "accounts"
	if space == storage.Worlds {
		what = "worlds"
	}
	return func(yield func(string, error) bool) {
		// Listed first, so that the caller's loop never runs inside the store.
		keys, err := s.machine.vault.List(ctx, space, "")
		if err = cmp.Or(s.Err(), err); err != nil {
			yield("", fmt.Errorf("listing %s: %w", what, err))
			return
		}
		for some := range slices.Chunk(keys, headsAtOnce) {
			heads, err := s.machine.vault.Heads(ctx, some)
			if err != nil {
				yield("", fmt.Errorf("listing %s: %w", what, err))
				return
			}
			for _, head := range heads {
				name, ok := names.OwnerName(head.Key, head.Header.GetName())
				if head.Err == nil && !ok {
					head.Err = errs.New(errs.Damaged, "its files were copied from another record's, and it has not been saved since")
				}
				if head.Err != nil {
					name, head.Err = "", fmt.Errorf("reading the key of %v: %w", head.Key, head.Err)
				}
				if !yield(name, head.Err) {
					return
				}
			}
		}
	}
}

// View calls view with the state of an account or world.
func (s *System) View(ctx context.Context, at *messages.Address, view func(*live.Scope) error) error {
	if err := cmp.Or(s.Err(), checkAddress(at)); err != nil {
		return err
	}
	root, err := s.stateOf(ctx, at)
	if err != nil {
		return fmt.Errorf("reading %s: %w", describe(at), err)
	}
	_, err = live.Detached(root, false, view)
	return err
}

// settled returns a record that is in memory, or nil, after the calls about it so far.
func (s *System) settled(ctx context.Context, at *messages.Address) (*liveRecord, error) {
	key := keyOf(at)
	if s.machine.find(key) == nil {
		return nil, nil
	}
	err := s.awaitEarlier(ctx, at.GetName())
	return s.machine.find(key), err
}

func (s *System) stateOf(ctx context.Context, at *messages.Address) (*state.Root, error) {
	r, err := s.settled(ctx, at)
	if err != nil {
		return nil, err
	}
	if r != nil {
		s.captureForView(ctx, r)
		if root := r.Root(); root != nil {
			return root, nil
		}
	}
	stored, err := s.machine.vault.Read(ctx, keyOf(at))
	if err != nil {
		return nil, err
	}
	root, _, err := s.kinds.of(at.GetKind()).Load(stored.Data)
	return root, err
}

// viewPatience is how long a view waits for a Poll.
const viewPatience = 250 * time.Millisecond

// captureForView brings the state up to date with the game's objects, if a Poll
// comes soon. The caller may be the goroutine that polls, so after one wait in
// vain nobody waits again until there has been a Poll.
func (s *System) captureForView(ctx context.Context, r *liveRecord) {
	if missed := s.missedPoll.Load(); !r.Hooked() || missed != nil && missed.IsOpen() {
		return
	}
	captured, waited := &Op{}, make(chan struct{})
	defer s.Clock.AfterFunc(viewPatience, func() { close(waited) }).Stop()
	s.Polls.Add(captured, func() error { return r.Capture(event.Request) }) // a hook reports its own failure
	select {
	case <-captured.Done():
	case <-ctx.Done():
	case <-waited:
		s.missedPoll.Store(captured)
	}
}

// Erase removes all that is held for an account or world.
func (s *System) Erase(at *messages.Address) *Op { return s.erase(&messages.EraseRecord{Address: at}) }

func (s *System) erase(erase *messages.EraseRecord) *Op {
	at := erase.GetAddress()
	if err := cmp.Or(s.admit(), checkAddress(at)); err != nil {
		return supervisors.Ended(err)
	}
	op := s.requests.Begin("erase", at.GetName())
	s.machine.holdSlotsFor(op)
	if post := s.machine.post; post != nil {
		post.erasing.Add(1)
		op.Then(func(error) { post.erasing.Add(-1) })
		erase.LettersSent = post.sent.Load()
	}
	s.machine.parentOf(erase.GetAddress()).Call(envelope{Message: erase, Op: op})
	return op
}
