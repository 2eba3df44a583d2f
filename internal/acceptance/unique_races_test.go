package acceptance

import (
	"context"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// halfSeen is a store as a reader finds it whom a commit has reached but for one new record.
type halfSeen struct {
	storage.Store
	unseen storage.Key
}

func (h halfSeen) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	if key == h.unseen {
		return storage.Record{}, savepoint.ErrNotFound
	}
	return h.Store.Read(ctx, key)
}

func TestACommitOfUniqueValuesIsRefusedIfAListThatItReadHasChanged(t *testing.T) {
	t.Parallel()
	for name, newStore := range map[string]func(*testing.T) storage.Store{
		"folder":   func(t *testing.T) storage.Store { return folder.New(t.TempDir()) },
		"postgres": func(t *testing.T) storage.Store { return postgres.New(pgtest.Database(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			f, ctx, store := &fixture{T: t}, t.Context(), newStore(t)
			f.ok(store.Open(ctx, storage.Options{}))
			defer store.Close(ctx)
			var id storage.Version
			commit := func(writes []storage.Write, err error) error {
				f.ok(err)
				id++
				return store.Commit(ctx, []storage.Commit{{ID: id, Writes: writes}})[0]
			}
			move := func(from unique.Reader, account, to string) ([]storage.Write, error) {
				writes, _, err := unique.Move(ctx, from, names.Account(account), to, time.Now())
				return writes, err
			}
			without := func(account string) halfSeen {
				return halfSeen{store, storage.Key{Space: storage.History, Name: names.Account(account).Name, Item: names.UniquesItem}}
			}

			f.ok(commit(unique.Claim(ctx, store, "nickname", "guest", "Zoë", time.Now())))
			f.is(commit(unique.Claim(ctx, without("guest"), "nickname", "rival", "Zoë", time.Now())), storage.ErrConflict)
			f.is(commit(move(without("guest"), "guest", "ann")), storage.ErrConflict)
			f.ok(commit(move(store, "guest", "ann")))
			f.is(commit(unique.Claim(ctx, without("ann"), "nickname", "rival", "Zoë", time.Now())), storage.ErrConflict)

			erasure, err := unique.Free(ctx, store, names.Account("ann"))
			f.ok(commit(unique.Claim(ctx, store, "clan", "ann", "Owls", time.Now())))
			f.is(commit(erasure, err), storage.ErrConflict)
			held, err := unique.Owner(ctx, store, "nickname", "Zoë")
			f.ok(err)
			mustMatch(f, held.Account, "ann")
		})
	}
}

func TestNoRivalGetsANameWhileItsAccountIsMoved(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		keys := [2]string{"guest", "ann"}
		f.fundedAccount(keys[0], 1).Leave()
		f.done(nickname.Claim(f.Runtime, keys[0], "Zoë"))
		for round := range 20 {
			moved := f.Runtime.Rekey(keys[round%2], keys[1-round%2])
			for range 10 {
				f.fails(nickname.Claim(f.Runtime, "rival", "Zoë"), savepoint.ErrInUse)
			}
			f.done(moved)
			f.owns(keys[1-round%2], "Zoë")
		}
	})
}
