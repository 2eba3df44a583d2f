package acceptance

import (
	"context"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

// bareStore has none of the optional interfaces.
type bareStore struct{ storage.Store }

func TestAStoreWithNothingOptionalResetsRestoresAndErases(t *testing.T) {
	run(t, savepoint.Config{Storage: bareStore{memstore.New()}}, func(f *fixture) {
		p := f.fundedAccount("ann", 7)
		f.done(p.Reset())
		f.done(p.Restore(f.keptFor(f.versionsOfRecord(p), "reset")))
		f.has(p, 7)
		f.done(p.Leave())
		f.done(f.Runtime.Erase("ann"))
		mustMatch(f, f.account("ann").IsNew(), true)
		_, known, err := f.Runtime.FreeBytes(f.Context())
		f.ok(err)
		mustMatch(f, known, false)
	})
}

// muteStore gives no results.
type muteStore struct{ storage.Store }

func (muteStore) Commit(context.Context, []storage.Commit) []error { return nil }

func TestAStoreThatGivesNoResultIsNotBelieved(t *testing.T) {
	run(t, savepoint.Config{Storage: muteStore{memstore.New()}}, func(f *fixture) {
		f.fails(f.account("ann").Save(), savepoint.ErrStorageFailed)
	})
}

func TestOpenGivesUpOnAStalledStoreWhenItsContextEnds(t *testing.T) {
	store := memstore.New()
	store.SetHooks(memstore.Hooks{Read: func(ctx context.Context, _ storage.Key) error {
		<-ctx.Done()
		return ctx.Err()
	}})
	runUnopened(t, savepoint.Config{Storage: store}, func(f *fixture) {
		ctx, cancel := context.WithTimeout(f.Context(), time.Second)
		defer cancel()
		start := time.Now()
		f.is(f.Open(ctx), context.DeadlineExceeded)
		mustMatch(f, time.Since(start), time.Second)
		store.SetHooks(memstore.Hooks{})
		f.open()
	})
}
