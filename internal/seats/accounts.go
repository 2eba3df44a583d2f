package seats

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/storage"
)

const headsAtOnce = 256

// Accounts yields the keys of the stored accounts.
func (h *Home) Accounts(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		// Listed first, so that the caller's loop never runs inside the store.
		keys, err := h.Vault.List(ctx, storage.Accounts, "")
		if err = cmp.Or(h.Env.Err(), err); err != nil {
			yield("", fmt.Errorf("listing accounts: %w", err))
			return
		}
		for some := range slices.Chunk(keys, headsAtOnce) {
			heads, err := h.Vault.Heads(ctx, some)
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
func (h *Home) ViewAccount(ctx context.Context, key string, view func(*live.Scope) error) error {
	root, err := h.stateOf(ctx, key)
	if err != nil {
		return fmt.Errorf("reading profile %q: %w", key, err)
	}
	_, err = live.Detached(root, false, view)
	return err
}

func (h *Home) stateOf(ctx context.Context, key string) (*state.Root, error) {
	at := names.Account(key)
	if h.Find(at) != nil {
		if err := h.Env.AwaitEarlier(ctx, key); err != nil {
			return nil, err
		}
	}
	if s := h.Find(at); s != nil {
		if root := s.Root(); root != nil {
			return root, nil
		}
	}
	stored, err := h.Vault.Read(ctx, at)
	if err != nil {
		return nil, err
	}
	root, _, err := h.Env.Profile.Load(stored.Data)
	return root, err
}
