package acceptance

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// replicated returns two servers on a database that has a replica.
func replicated(t *testing.T, lease time.Duration) (a, b *fixture, database *pgtest.Pair) {
	t.Parallel()
	database = pgtest.NewPair(t)
	return serverOn(t, database.URL, serverConfig(), lease), serverOn(t, database.URL, serverConfig(), lease), database
}

// savedAtLast saves until that gives something other than a failure of the storage.
func (f *fixture) savedAtLast(h interface{ Save() *savepoint.Op }) (err error) {
	f.Helper()
	f.until("the storage to work", func() bool {
		err = f.wait(h.Save())
		return !errors.Is(err, savepoint.ErrStorageFailed)
	})
	return err
}

// joinedAtLast joins until the storage lets it.
func (f *fixture) joinedAtLast(key string) (p *savepoint.Player) {
	f.Helper()
	f.until(key+" to load", func() bool {
		p = f.Runtime.Join(savepoint.Account(key))
		return !errors.Is(f.wait(p.Loaded()), savepoint.ErrStorageFailed)
	})
	f.done(p.Loaded())
	return p
}

func (f *fixture) awaitReverts(count uint64) {
	f.Helper()
	f.until("records to go back", func() bool { return f.Runtime.Stats().Reverted >= count && f.Runtime.Health() == nil })
}

// hadBeforeReverting restores what a player held when they went back, and checks its gold.
func (f *fixture) hadBeforeReverting(p *savepoint.Player, want int) {
	f.Helper()
	var versions []savepoint.Version
	f.until("the dropped state to be in history", func() bool {
		versions, _ = p.History(f.Context())
		versions = slices.DeleteFunc(versions, func(v savepoint.Version) bool { return v.Reason != "reverted" })
		return len(versions) > 0
	})
	f.done(p.Restore(versions[0].ID))
	f.has(p, want)
}

func TestTradeThatAFailoverLostIsGoneOnBothSides(t *testing.T) {
	a, b, database := replicated(t, time.Hour)
	ann, bob := a.fundedAccount("ann", 1001), a.fundedAccount("bob", 1001)
	database.Lag()
	a.done(payGold(a.Runtime, ann, bob, 100))
	a.ok(bob.Update(giveGold(1)))
	database.Failover()

	if a.savedAtLast(bob) == nil && get(a, bob, gold) != 1001 {
		t.Fatal("a save gave nil for a trade that the database lacks")
	}
	a.awaitReverts(2)
	a.has(ann, 1001)
	a.has(bob, 1001)
	if ann, bob := b.storedGold("ann"), b.storedGold("bob"); ann != 1001 || bob != 1001 {
		t.Fatalf("stored: Ann %d, Bob %d", ann, bob)
	}
	awaitEvent[event.Reverted](a)
	a.hadBeforeReverting(ann, 901)
	a.hadBeforeReverting(bob, 1102)
}

func TestIdleServerWritesAgainWhatAPlayerDidAloneAndNothingElse(t *testing.T) {
	a, b, database := replicated(t, lapsingLease)
	ann, bob, cy, dee := a.fundedAccount("ann", 1), a.fundedAccount("bob", 10), a.fundedAccount("cy", 10), a.fundedAccount("dee", 10)
	cave := a.room("cave")
	a.done(payGold(a.Runtime, bob, cy, 1)) // a group from before is no obstacle
	database.Lag()
	for _, amount := range []int{2, 3} {
		a.give(ann, amount)
		a.done(ann.Save())
	}
	a.give(bob, 50)
	a.done(bob.Save())
	a.done(payGold(a.Runtime, cy, dee, 1))
	a.done(bob.Enter(cave))
	a.done(dee.Enter(cave))
	a.ok(depositGold(cave, 5, bob, dee)) // unsaved, and with gold that Dee never got
	database.Failover()

	a.awaitReverts(4)
	a.ok(a.Runtime.Flush(t.Context()))
	for key, want := range map[string]int{"ann": 3, "bob": 50, "cy": 11, "dee": 10} {
		a.until(key+"'s stored gold", func() bool { return b.storedGold(key) == want })
		if live := a.storedGold(key); live != want {
			t.Errorf("%s plays with %d gold, want %d", key, live, want)
		}
	}
	a.has(cave, 0)
}

func TestSaveAndCloseWithNothingNewWriteWhatAFailoverTook(t *testing.T) {
	a, b, database := replicated(t, time.Hour)
	ann, bob, cave := a.fundedAccount("ann", 1), b.fundedAccount("bob", 1), b.room("bank")
	database.Lag()
	b.give(cave, 2)
	b.done(cave.Save())
	a.give(ann, 2)
	b.give(bob, 2)
	a.done(ann.Save())
	b.done(bob.Save())
	database.Failover()
	a.ok(a.savedAtLast(ann))
	if stored := b.storedGold("ann"); stored != 2 {
		t.Errorf("Save gave nil with %d stored", stored)
	}
	b.close()
	if stored := a.storedGold("bob"); stored != 2 {
		t.Errorf("Close gave nil with %d stored", stored)
	}
	mustMatch(a, a.bankGold(), 2)
}

func TestLeaveWithNothingNewWritesWhatAFailoverTook(t *testing.T) {
	a, b, database := replicated(t, time.Hour)
	ann := a.fundedAccount("ann", 1)
	database.Lag()
	a.give(ann, 2)
	a.done(ann.Save())
	database.Failover()
	if err := a.wait(ann.Leave()); err == nil {
		mustMatch(b, b.storedGold("ann"), 2)
	} else {
		a.is(err, savepoint.ErrStorageFailed) // it may meet a connection to the old primary
	}
	b.until("her gold to be stored again", func() bool { return b.storedGold("ann") == 2 })
}

func TestPlayerWhoseHandoverWasLostCanJoinAgain(t *testing.T) {
	a, b, database := replicated(t, lapsingLease)
	before := a.fundedAccount("ann", 1)
	database.Lag()
	a.give(before, 2)
	moved := b.account("ann")
	b.give(moved, 3)
	b.done(moved.Save())
	database.Failover()
	b.until("the server to notice", func() bool { s := b.Runtime.Stats(); return s.Reverted+s.Lost > 0 })
	again := b.joinedAtLast("ann")
	b.has(again, 1)
	b.hadBeforeReverting(again, 3)
}

func TestPlayerWhoLeftInTheLostMomentsIsNotLockedOut(t *testing.T) {
	a, b, database := replicated(t, lapsingLease)
	ann := a.fundedAccount("ann", 1)
	database.Lag()
	a.done(ann.Leave())
	database.Failover()
	b.has(b.joinedAtLast("ann"), 1)
}

func TestPlayerWhoseClaimWasLostHasOneOwner(t *testing.T) {
	a, b, database := replicated(t, 2*lapsingLease)
	database.Lag()
	first := a.fundedAccount("ann", 7)
	database.Failover()
	second := b.joinedAtLast("ann")
	a.is(first.Err(), savepoint.ErrTakenOver)
	if b.has(second, 7); second.IsNew() {
		t.Error("she is new on the second server")
	}
}

func TestPlayerOfAServerThatIsCutOffAtAFailoverIsNeverLiveOnTwo(t *testing.T) {
	t.Parallel()
	database := pgtest.NewPair(t)
	b, link := serverOn(t, database.URL, serverConfig(), 2*lapsingLease), pgtest.NewProxy(t, database.URL)
	database.Lag() // the replica never hears of the first server at all
	a := serverOn(t, link.URL, serverConfig(), 2*lapsingLease)
	first := a.fundedAccount("ann", 7)
	link.Cut()
	database.Failover()
	second := b.joinedAtLast("ann")
	a.is(setGold(first, 8), savepoint.ErrStorageFailed)

	link.Restore()
	<-first.Done()
	b.hadBeforeReverting(second, 7)
	a.until("good health", func() bool { return a.Runtime.Health() == nil })
}

func TestLetterThatAFailoverLostIsNeitherPaidNorReceived(t *testing.T) {
	a, b, database := replicated(t, lapsingLease)
	ann, bob := a.fundedAccount("ann", 10), b.fundedAccount("bob", 10)
	database.Lag()
	a.ok(postGold(a.Runtime, ann, "bob", 3))
	b.comesToHave(bob, 13)
	b.done(bob.Save())
	database.Failover()
	a.awaitReverts(1)
	b.awaitReverts(1)
	a.has(ann, 10)
	b.has(bob, 10)
}

func TestLetterReadBeforeAFailoverThatLostItIsNotKept(t *testing.T) {
	applying, resume := make(chan struct{}), make(chan struct{})
	slow := savepoint.NewMail("slow", func(s *savepoint.State, amount int) error {
		close(applying)
		<-resume
		return giveGold(amount)(s)
	})
	t.Parallel()
	database, config := pgtest.NewPair(t), serverConfig()
	config.Mail = []savepoint.MailKind{slow}
	a := serverOn(t, database.URL, config, lapsingLease)
	bob := a.fundedAccount("bob", 10)
	database.Lag()
	a.done(slow.Send(a.Runtime, "bob", 3))
	<-applying
	database.Failover()
	close(resume)
	a.awaitReverts(1)
	a.has(bob, 10)
}

func TestObjectsGoBackWithTheirRecordAndNoHookBringsTheTradeBack(t *testing.T) {
	t.Parallel()
	database, o := pgtest.NewPair(t), purses{}
	a := serverOn(t, database.URL, o.hook(serverConfig()), lapsingLease)
	ann, bob := a.hookedAccount("ann"), a.hookedAccount("bob")
	o[ann] = 100
	a.flushed(ann.Save())
	database.Lag()
	a.flushed(payWithHooks(a.Runtime, ann, bob, 60))
	database.Failover()
	a.until("the objects to go back", func() bool {
		bob.Save()
		a.Runtime.Poll()
		return o[ann] == 100 && o[bob] == 0 && a.Runtime.Health() == nil
	})
	a.restart()
	mustMatch(a, []int{a.storedGold("ann"), a.storedGold("bob")}, []int{100, 0})
}

func TestAfterARestoreEverythingGoesBackToWhatIsStored(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	url := database.Database(t)
	a := serverOn(t, url, serverConfig(), lapsingLease)
	ann, bob, idle := a.fundedAccount("ann", 1), a.fundedAccount("bob", 1), a.fundedAccount("idle", 1)
	dump, err := database.Dump(url)
	a.ok(err)
	b := serverOn(t, url, serverConfig(), lapsingLease)
	late := b.fundedAccount("late", 5)
	a.give(ann, 2)
	a.done(ann.Save())
	a.give(bob, 2)
	a.ok(pgtest.Restore(url, dump))

	a.awaitReverts(2)
	b.awaitReverts(1)
	for _, p := range []*savepoint.Player{ann, bob, idle} {
		a.has(p, 1)
	}
	b.has(late, 0)
	a.hadBeforeReverting(ann, 2)
	a.hadBeforeReverting(bob, 2)
	b.has(b.joinedAtLast("idle"), 1)
}

func TestRestartOfTheDatabaseRevertsNothingAndHoldsUpNoJoin(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	a := serverOn(t, database.Database(t), serverConfig(), time.Hour)
	ann := a.fundedAccount("ann", 1)
	a.give(ann, 2)
	a.ok(database.Restart())
	a.joinedAtLast("bob")
	a.ok(a.savedAtLast(ann))
	a.has(ann, 2)
}

func TestRestartThatOutlastsALeaseGivesItsServerTimeToRenew(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	url := database.Database(t)
	link := pgtest.NewProxy(t, url)
	a := serverOn(t, link.URL, serverConfig(), time.Hour)
	cave := a.room("cave")
	a.give(cave, 7)
	link.Cut()
	a.ok(pgtest.Exec(url, `UPDATE savepoint_servers SET expires = now()`))
	a.ok(database.Restart())
	b := serverOn(t, url, serverConfig(), time.Hour)
	b.fails(b.Runtime.OpenWorld("cave").Loaded(), savepoint.ErrInUse)

	a.ok(pgtest.Exec(url, `UPDATE savepoint_era SET grace_until = now()`))
	b.has(b.room("cave"), 0) // a server that stays away loses its records after all
}

func TestSaveIsNotAcknowledgedWhileTheSynchronousStandbyIsAway(t *testing.T) {
	t.Parallel()
	database := pgtest.NewPair(t, "client_min_messages = error")
	a := serverOn(t, database.URL, serverConfig(), time.Hour)
	a.ok(pgtest.Exec(database.URL, `ALTER ROLE postgres SET statement_timeout = '1s'`))
	a.restart()
	database.Synchronise()
	ann := a.fundedAccount("ann", 1)
	database.Lag()
	a.give(ann, 2)
	letter := goldMail.Send(a.Runtime, "bob", 1)
	a.fails(ann.Save(), savepoint.ErrStorageFailed)
	a.fails(ann.Save(), savepoint.ErrStorageFailed) // though the primary shows it as saved
	a.fails(letter, savepoint.ErrStorageFailed)

	database.Mend()
	a.ok(a.savedAtLast(ann))
	a.Kill()
	database.Failover()
	if stored := serverOn(t, database.URL, serverConfig(), 0).storedGold("ann"); stored != 2 {
		t.Errorf("the standby has %d gold", stored)
	}
}

func TestURLWithTwoHostsFindsThePrimaryAndFollowsASwitchover(t *testing.T) {
	t.Parallel()
	database := pgtest.NewPair(t)
	a := serverOn(t, database.BothHosts, serverConfig(), time.Hour)
	ann := a.fundedAccount("ann", 1)
	database.Switchover()
	a.give(ann, 2)
	a.ok(a.savedAtLast(ann))
	if stored := serverOn(t, database.URL, serverConfig(), 0).storedGold("ann"); stored != 2 {
		t.Errorf("the new primary has %d gold", stored)
	}
}

func TestJoinThatWouldBeRefusedLeavesTheLivePlayerAlone(t *testing.T) {
	t.Parallel()
	url, newer := pgtest.Database(t), serverConfig()
	newer.Version = 2
	older := newer
	older.Version = 1
	a, b := serverOn(t, url, newer, 0), serverOn(t, url, older, 0)
	b.done(b.fundedAccount("migrated", 1).Leave())
	for key, p := range map[string]*savepoint.Player{"saved": a.fundedAccount("saved", 1), "migrated": a.account("migrated"), "unsaved": a.account("unsaved")} {
		a.give(p, 2)
		b.fails(b.Runtime.Join(savepoint.Account(key)).Loaded(), savepoint.ErrNewerVersion)
		a.give(p, 3)
		a.done(p.Save())
	}
	b.fundedAccount("upgrading", 4)
	a.has(a.account("upgrading"), 4)
}

func TestJoinWhoseMigrationWouldFailLeavesTheLivePlayerAlone(t *testing.T) {
	t.Parallel()
	url, broken := pgtest.Database(t), serverConfig()
	broken.Profile = savepoint.Schema{savepoint.NewPart[[]string]("gold")}
	a, b := serverOn(t, url, serverConfig(), 0), serverOn(t, url, broken, 0)
	ann := a.fundedAccount("ann", 1)
	b.fails(b.Runtime.Join(savepoint.Account("ann")).Loaded(), savepoint.ErrMigrationFailed)
	a.give(ann, 2)
}

func TestSlotThatAnotherServerHasWrittenMeanwhileIsKeptAsAFork(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	forks := func() (ids []string) {
		versions, err := a.game().History(context.Background(), "main")
		a.ok(err)
		for _, version := range versions {
			if version.Reason == "fork" {
				ids = append(ids, version.ID)
			}
		}
		return ids
	}
	a.done(a.game().New("field"))
	for range 2 {
		a.done(a.game().Save("main"))
	}
	b.done(b.game().Load("main"))
	b.give(b.game(), 2)
	if b.done(b.game().Save("main")); len(forks()) != 0 {
		t.Fatal("a save over what was loaded made a fork")
	}
	a.give(a.game(), 3)
	if a.done(a.game().Save("main")); len(forks()) != 1 || awaitEvent[event.Forked](a).Key != "main" {
		t.Fatalf("forks: %q", forks())
	}
	a.done(a.game().Restore("main", forks()[0]))
	a.done(a.game().Load("main"))
	a.has(a.game(), 2)
}

// overtakenStore lets something happen just before its first commit.
type overtakenStore struct {
	*postgres.Store
	before func()
}

func (s overtakenStore) Commit(ctx context.Context, commits []storage.Commit) []error {
	s.before()
	return s.Store.Commit(ctx, commits)
}

func TestSlotThatAnotherServerWritesDuringASaveIsKeptAsAFork(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	a, b := serverOn(t, url, serverConfig(), 0), serverOn(t, url, serverConfig(), 0)
	a.Configure = func(c *savepoint.Config) {
		c.Storage = overtakenStore{postgres.New(url), sync.OnceFunc(func() { <-b.game().Save("main").Done() })}
	}
	a.restart()
	for i, f := range []*fixture{a, b} {
		f.done(f.game().New("field"))
		f.give(f.game(), i+1)
	}
	a.done(a.game().Save("main"))
	versions, err := a.game().History(t.Context(), "main")
	if a.ok(err); len(versions) != 1 || versions[0].Reason != "fork" {
		t.Fatalf("history: %+v", versions)
	}
	b.done(b.game().Load("main"))
	b.has(b.game(), 1)
}
