package acceptance

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/actors"
)

func TestTheBuildOfAnIndexGoesOnFromWhereItWasStopped(t *testing.T) {
	const accounts, beforeTheStop = 1200, 1100 // a build stores its entries 1,024 at a time
	onBothStores(t, serverConfig(), func(f *fixture) {
		players := make([]*savepoint.Player, accounts)
		for i := range players {
			players[i] = f.Runtime.Join(savepoint.Account(fmt.Sprint("player", i)))
		}
		for i, p := range players {
			f.done(p.Loaded())
			f.give(p, i+1)
		}
		gate := make(chan struct{})
		release := sync.OnceFunc(func() { close(gate) })
		defer release()
		var built atomic.Int64
		counted := savepoint.NewIndex("counted", func(s *savepoint.State) (int, bool) {
			if built.Add(1) == beforeTheStop {
				<-gate
			}
			return gold.Get(s), true
		})
		f.restartWith(counted)
		f.until("most of the build", func() bool { return built.Load() == beforeTheStop })
		closed := make(chan error)
		go func() { closed <- f.Runtime.Close(f.Context()) }()
		f.until("the storage to be shut", func() bool { return actors.DeskOf(f.Runtime).Shelf().Vault.Err() != nil })
		release()
		f.ok(<-closed)

		built.Store(0)
		f.open()
		f.until("the rest of the build", func() bool {
			rank, err := counted.Rank(f.Context(), f.Runtime, "player0")
			return err == nil && rank == accounts
		})
		if again := built.Load(); again == 0 || again > accounts/2 {
			f.Errorf("%d of %d profiles were read after the restart", again, accounts)
		}
	})
}
