package acceptance

import (
	"context"
	"runtime"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func TestALetterCostsNoMoreForThoseThatWaitAheadOfIt(t *testing.T) {
	store := memstore.New()
	gift := savepoint.NewMail("gift", func(*savepoint.State, int) error { return nil })
	run(t, savepoint.Config{Storage: store, Mail: []savepoint.MailKind{gift}}, func(f *fixture) {
		stalled := make(chan struct{})
		defer close(stalled)
		store.SetHooks(memstore.Hooks{List: func(context.Context, storage.Key) error {
			<-stalled
			return nil
		}})
		allocatedToSend := func(letters int) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for range letters {
				gift.Send(f.Runtime, "ann", 1)
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		first := allocatedToSend(1000)
		allocatedToSend(8000)
		if last := allocatedToSend(1000); last > 3*first {
			f.Errorf("the first thousand letters allocated %d bytes, and the tenth %d", first, last)
		}
	})
}
