package memstore_test

import (
	"context"
	"errors"
	"testing"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
	"github.com/savepoint-runtime/savepoint/storage/storagetest"
)

func TestKeepsTheStoreContract(t *testing.T) {
	storagetest.Run(t, func(*testing.T) storage.Store { return memstore.New() })
}

func TestFailedCommitsSettleAsWhatHappened(t *testing.T) {
	fail := func(context.Context, storage.Commit) error { return storage.ErrStorageFailed }
	for name, test := range map[string]struct {
		hooks  memstore.Hooks
		quota  uint64
		err    error
		landed bool
	}{
		"before landing": {memstore.Hooks{BeforeCommit: fail}, 4, storage.ErrStorageFailed, false},
		"answer lost":    {memstore.Hooks{AfterCommit: fail}, 4, storage.ErrStorageFailed, true},
		"over the quota": {memstore.Hooks{}, 3, storage.ErrLowStorage, false},
	} {
		t.Run(name, func(t *testing.T) {
			store, ctx := memstore.New(), t.Context()
			if err := store.Open(ctx, storage.Options{}); err != nil {
				t.Fatal(err)
			}
			store.SetHooks(test.hooks)
			store.SetQuota(test.quota)
			key := storage.Key{Space: storage.Local, Name: "slot"}
			commit := storage.Commit{ID: 1, Writes: []storage.Write{{Key: key, Data: [][]byte{[]byte("gold")}}}}
			if err := store.Commit(ctx, []storage.Commit{commit})[0]; !errors.Is(err, test.err) {
				t.Errorf("Commit gave %v, want %v", err, test.err)
			}
			if landed, err := store.Settle(ctx, commit); landed != test.landed || err != nil {
				t.Errorf("Settle gave %v, %v, want %v", landed, err, test.landed)
			}
			if _, err := store.Clone().Read(ctx, key); (err == nil) != test.landed {
				t.Errorf("Read gave %v", err)
			}
		})
	}
}
