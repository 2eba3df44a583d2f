package acceptance

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// beginRun starts a run, and saves it with 1 gold.
func (f *fixture) beginRun(slot string) {
	f.Helper()
	f.done(f.game().StartRun(slot, "floor"))
	f.saveGold(slot, 1)
}

func (f *fixture) endRunPaying(p *savepoint.Player, amount int) {
	f.Helper()
	f.done(f.game().EndRun(func(run *savepoint.State) error {
		profile, err := run.With(p)
		if err == nil {
			*gold.Edit(profile) += amount
		}
		return err
	}))
}

func TestARunsEndThatAFailoverLostIsGoneWithItsRewardsAndPaysOnce(t *testing.T) {
	t.Parallel()
	database := pgtest.NewPair(t)
	a := serverOn(t, database.URL, serverConfig(), lapsingLease)
	p := a.join(savepoint.LocalUser(0))
	a.give(p, 5)
	a.beginRun("run")
	database.Lag()
	a.endRunPaying(p, 100)
	database.Failover()
	a.awaitReverts(2)
	a.has(p, 5)
	a.fails(a.game().Save("run"), savepoint.ErrRunEnded) // what is in play is past the end

	a.until("the run to load", func() bool { return a.wait(a.game().Load("run")) == nil })
	a.saveGold("run", 2)
	a.endRunPaying(p, 100)
	a.restart()
	a.has(a.join(savepoint.LocalUser(0)), 105)
	a.fails(a.game().Load("run"), savepoint.ErrRunEnded)
}

func TestALedgerGoesBackWithARunsSavesOnAServerThatHasOnlyReadIt(t *testing.T) {
	t.Parallel()
	database := pgtest.NewPair(t)
	a := serverOn(t, database.URL, serverConfig(), time.Hour)
	a.beginRun("run")
	database.Lag()
	a.saveGold("run", 2)
	a.close()
	b := serverOn(t, database.URL, serverConfig(), lapsingLease)
	b.done(b.game().Load("run"))
	b.done(b.game().New("field"))
	database.Failover()

	mustMatch(b, awaitEvent[event.Reverted](b).Kind, event.Ledger)
	b.beginRun("other") // it must not store what the ledger had said of the first
	b.restart()
	b.done(b.game().Load("run"))
	b.has(b.game(), 1)
}

func TestServersShareOneLedgerOfRuns(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	a.beginRun("first")
	a.done(a.game().EndRun(nil))
	b.fails(b.game().Load("first"), savepoint.ErrRunEnded)

	// Each server's write finds that the other has changed the ledger.
	b.beginRun("second")
	a.beginRun("third")
	b.done(b.game().EndRun(nil))
	a.saveGold("third", 2)
	a.restart()
	a.fails(a.game().Load("first"), savepoint.ErrRunEnded)
	a.fails(a.game().Load("second"), savepoint.ErrRunEnded)
	a.done(a.game().Load("third"))
	a.has(a.game(), 2)
}

func TestASharedLedgerThatIsDamagedInPlayIsLeftAsItIsAndStopsNoSave(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	a := serverOn(t, url, serverConfig(), 0)
	a.beginRun("run")
	other := postgres.New(url)
	a.ok(other.Open(t.Context(), storage.Options{}))
	defer func() { a.ok(other.Close(t.Context())) }()
	a.ok(other.Commit(t.Context(), []storage.Commit{{ID: 7, Writes: []storage.Write{history.Put(names.Ledger, []byte("rubbish"))}}})[0])

	a.saveGold("run", 2)
	stored, err := other.Read(t.Context(), names.Ledger)
	a.ok(err)
	mustMatch(a, string(stored.Data), "rubbish")
}
