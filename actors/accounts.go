package actors

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// These are the calls about accounts that need not have joined.

const headsAtOnce = 256

// CheckAccount refuses a bad account key.
func CheckAccount(key string) error { return names.Check("account key", key, names.MaxAccountKey) }

// AccountAt returns the address of an account.
func AccountAt(key string) *messages.Address {
	return &messages.Address{Kind: messages.RecordKind_RECORD_KIND_PROFILE, Name: key, Account: true}
}

// Accounts yields the keys of the stored accounts.
func (s *System) Accounts(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		// Listed first, so that the caller's loop never runs inside the store.
		keys, err := s.machine.vault.List(ctx, storage.Accounts, "")
		if err = cmp.Or(s.Err(), err); err != nil {
			yield("", fmt.Errorf("listing accounts: %w", err))
			return
		}
		for some := range slices.Chunk(keys, headsAtOnce) {
			heads, err := s.machine.vault.Heads(ctx, some)
			if err != nil {
				yield("", fmt.Errorf("listing accounts: %w", err))
				return
			}
			for _, head := range heads {
				if head.Err != nil {
					head.Err = fmt.Errorf("reading the key of %v: %w", head.Key, head.Err)
				}
				if !yield(head.Header.GetName(), head.Err) {
					return
				}
			}
		}
	}
}

// ViewAccount calls view with an account's state.
func (s *System) ViewAccount(ctx context.Context, key string, view func(*live.Scope) error) error {
	if err := cmp.Or(s.Err(), CheckAccount(key)); err != nil {
		return err
	}
	root, err := s.stateOf(ctx, key)
	if err != nil {
		return fmt.Errorf("reading profile %q: %w", key, err)
	}
	_, err = live.Detached(root, false, view)
	return err
}

func (s *System) stateOf(ctx context.Context, key string) (*state.Root, error) {
	at := names.Account(key)
	if s.machine.find(at) != nil {
		if err := s.awaitEarlier(ctx, key); err != nil {
			return nil, err
		}
	}
	if r := s.machine.find(at); r != nil {
		if root := r.Root(); root != nil {
			return root, nil
		}
	}
	stored, err := s.machine.vault.Read(ctx, at)
	if err != nil {
		return nil, err
	}
	root, _, err := s.kinds.Profile.Load(stored.Data)
	return root, err
}

// Erase removes all that is held for an account.
func (s *System) Erase(key string) *Op {
	if err := cmp.Or(s.admit(), CheckAccount(key)); err != nil {
		return supervisors.Ended(err)
	}
	op, erase := s.requests.Begin("erase", key), &messages.EraseRecord{Address: AccountAt(key)}
	if post := s.machine.post; post != nil {
		post.erasing.Add(1)
		op.Then(func(error) { post.erasing.Add(-1) })
		erase.LettersSent = post.sent.Load()
	}
	s.machine.parentOf(erase.GetAddress()).Call(envelope{Message: erase, Op: op})
	return op
}
