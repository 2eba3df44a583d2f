package acceptance

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
)

// twoServers share a database. The first reaches it through link, and has that lease.
func twoServers(t *testing.T, config savepoint.Config, lease time.Duration) (first, second *fixture, link *pgtest.Proxy) {
	t.Parallel()
	url := pgtest.Database(t)
	link = pgtest.NewProxy(t, url)
	return serverOn(t, link.URL, config, lease), serverOn(t, url, config, 0), link
}

// lapsingLease is short enough to wait out, and long enough for a busy machine.
const lapsingLease = 2 * time.Second

func TestJoinOnAnotherServerGetsUnsavedChangesAndCommitsTheGroup(t *testing.T) {
	for name, hints := range map[string]func(*pgtest.Proxy){"notified": (*pgtest.Proxy).Restore, "polling": (*pgtest.Proxy).DropNotifications} {
		t.Run(name, func(t *testing.T) {
			a, b, link := twoServers(t, serverConfig(), 0)
			hints(link)
			old, _ := chainOfGroups(a)
			b.has(b.account("ann"), -1)
			a.is(old.Err(), savepoint.ErrTakenOver)
			a.is(setGold(old, 5), savepoint.ErrTakenOver)
			a.done(old.Leave())
			if awaitEvent[event.TakenOver](a).Key != "ann" || a.Runtime.Stats().Handovers != 1 {
				t.Fatal("the handover was not reported")
			}
			wantChainStored(a)
		})
	}
}

func TestHandoverWaitsForARunningUpdate(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	var moved *savepoint.Player
	a.ok(a.account("ann").Update(func(s *savepoint.State) error {
		moved = b.Runtime.Join(savepoint.Account("ann"))
		time.Sleep(600 * time.Millisecond) // for the notification, and two polls
		gold.Set(s, 7)
		return nil
	}))
	b.done(moved.Loaded())
	b.has(moved, 7)
}

func TestPlayerWhoHopsWithoutWaitingLosesNothing(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	for hop := range 20 {
		f := []*fixture{a, b}[hop%2]
		p := f.account("ann")
		f.has(p, hop)
		if f.give(p, hop+1); hop%3 == 0 {
			p.Leave()
		}
	}
}

func TestWorldOfAnotherLiveServerIsInUseUntilItIsClosedThere(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	cave := a.room("cave")
	b.fails(b.Runtime.OpenWorld("cave").Loaded(), savepoint.ErrInUse)
	a.give(cave, 3)
	a.done(cave.Close())
	b.has(b.room("cave"), 3)
}

func TestMailAndReadsCrossServersWithoutMovingThePlayer(t *testing.T) {
	a, b, link := twoServers(t, serverConfig(), 0)
	ann := a.fundedAccount("ann", 1)
	if b.storedGold("ann") != 1 {
		t.Fatal("the other server read something else")
	}
	b.fails(b.Runtime.Erase("ann"), savepoint.ErrInUse)
	b.done(goldMail.Send(b.Runtime, "ann", 10))
	a.comesToHave(ann, 11)
	link.DropNotifications()
	b.done(goldMail.Send(b.Runtime, "ann", 100))
	a.comesToHave(ann, 111)
	b.has(b.account("ann"), 111)
}

func TestCommitWhoseAnswerWasLostIsAppliedOnce(t *testing.T) {
	a, b, link := twoServers(t, serverConfig(), 0)
	ann := a.fundedAccount("ann", 10)
	link.DropAnswers(1)
	a.ok(postGold(a.Runtime, ann, "bob", 3))
	bob := b.account("bob")
	b.comesToHave(bob, 3)
	b.done(bob.Save()) // the letter is gone before its sender learns that it landed
	b.has(b.account("ann"), 7)
	b.has(b.account("bob"), 3)
	if link.Dropped() != 1 {
		t.Fatal("no answer was dropped")
	}
}

func TestServerOutOfTouchRefusesChangesThenSavesTheGroupsThatItStillOwnsWhole(t *testing.T) {
	a, b, link := twoServers(t, serverConfig(), lapsingLease)
	chainOfGroups(a)
	cy, dee, town := a.fundedAccount("cy", 10), a.fundedAccount("dee", 10), a.room("town")
	a.done(cy.Enter(town))
	a.done(dee.Enter(town))
	a.ok(depositGold(town, 1, cy, dee))

	link.Cut()
	moved := b.account("cy") // waits for the lease to lapse
	b.has(moved, 10)
	a.is(setGold(cy, 0), savepoint.ErrStorageFailed)
	a.is(a.Runtime.Health(), savepoint.ErrStorageFailed)
	a.has(town, 2)
	b.give(moved, 50)
	b.done(moved.Save())

	link.Restore()
	<-cy.Done()
	a.is(cy.Err(), savepoint.ErrTakenOver)
	if reverted := awaitEvent[event.Reverted](a); !slices.Contains(reverted.Group, "cy") {
		t.Fatalf("got %+v", reverted)
	}
	a.has(town, 0)
	a.has(dee, 10)
	a.fails(dee.Save(), savepoint.ErrTakenOver) // it would promise changes that are gone
	a.until("the whole group's save", func() bool { return b.storedGold("bob") == -2 })
	a.until("good health", func() bool { return a.Runtime.Health() == nil })
	if s := a.Runtime.Stats(); s.Lost != 1 || s.Reverted != 2 {
		t.Fatalf("%d lost and %d reverted", s.Lost, s.Reverted)
	}
	wantChainStored(a)
	a.has(a.account("cy"), 50)
	a.has(a.account("dee"), 10)
}

func TestLeaveAndCloseDoNotReportSuccessForChangesThatWereLost(t *testing.T) {
	a, b, link := twoServers(t, serverConfig(), lapsingLease)
	_, cave := chainOfGroups(a)
	link.Cut()
	b.account("ann")
	link.Restore()
	awaitEvent[event.Reverted](a)
	a.fails(cave.Close(), savepoint.ErrTakenOver)

	a.until("good health", func() bool { return a.Runtime.Health() == nil })
	a.give(a.account("cy"), 1)
	link.Cut()
	closed := make(chan error)
	go func() { closed <- a.Runtime.Close(t.Context()) }()
	b.account("cy")
	link.Restore()
	a.is(<-closed, savepoint.ErrTakenOver)
}

// The profile ends as it is stored, so nothing but the letters needs writing.
func TestStaleOwnerCannotPassOnALetterThatTheNewOwnerHasApplied(t *testing.T) {
	var rt *savepoint.Runtime
	applying, resume := make(chan struct{}), make(chan struct{})
	config := serverConfig()
	forward := func(pause func()) *savepoint.Mail[string] {
		return savepoint.NewMail("forward", func(s *savepoint.State, to string) error {
			sender := rt
			pause()
			return goldMail.SendIn(sender, s, to, 1)
		})
	}
	t.Parallel()
	url := pgtest.Database(t)
	link := pgtest.NewProxy(t, url)
	config.Mail = []savepoint.MailKind{goldMail, forward(func() { close(applying); <-resume })}
	a := serverOn(t, link.URL, config, lapsingLease)
	prompt := forward(func() {})
	config.Mail = []savepoint.MailKind{goldMail, prompt}
	b := serverOn(t, url, config, 0)

	ann := a.fundedAccount("ann", 0)
	rt = a.Runtime
	b.done(prompt.Send(b.Runtime, "ann", "bob"))
	<-applying
	link.Cut()
	rt = b.Runtime
	b.done(b.account("ann").Save())
	link.Delay("savepoint_renew") // so that its commit comes before it hears of the loss
	link.Restore()
	close(resume)
	<-ann.Done()
	a.ok(a.Runtime.Flush(t.Context()))
	b.has(b.account("bob"), 1)
}

func TestProfileWhoseLeaveFailedIsHandedOverWithItsChanges(t *testing.T) {
	a, b, link := twoServers(t, serverConfig(), 0)
	ann := a.account("ann")
	a.give(ann, 4)
	link.Cut()
	a.fails(ann.Leave(), savepoint.ErrStorageFailed)
	moved := b.Runtime.Join(savepoint.Account("ann"))
	link.Restore()
	b.done(moved.Loaded())
	b.has(moved, 4)
}

func TestJoinDuringAnOutageFailsAndCanBeReloaded(t *testing.T) {
	a, b, link := twoServers(t, serverConfig(), 0)
	b.done(b.fundedAccount("ann", 4).Leave())
	link.Cut()
	ann := a.Runtime.Join(savepoint.Account("ann"))
	a.fails(ann.Loaded(), savepoint.ErrStorageFailed)
	link.Restore()
	a.until("a reload", func() bool { return !errors.Is(a.wait(ann.Reload()), savepoint.ErrStorageFailed) })
	a.has(ann, 4)
}

func TestServersShareSlotsAndTheLastSaveOfOneCounts(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	for i, f := range []*fixture{a, b, a} {
		f.done(f.game().New("field"))
		f.give(f.game(), i+1)
		f.done(f.game().Save([]string{"one", "two", "two"}[i]))
	}
	if names := b.slots(); len(names) != 2 {
		t.Fatalf("slots: %q", names)
	}
	for slot, want := range map[string]int{"one": 1, "two": 3} {
		b.done(b.game().Load(slot))
		b.has(b.game(), want)
	}
}

func TestServerThatOverwritesAnothersSettingsKeepsThemInHistory(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	for i, f := range []*fixture{a, b} {
		f.give(f.Runtime.Settings(), i+1)
		f.done(f.Runtime.Settings().Save())
	}
	awaitEvent[event.Forked](b)
	a.restart()
	settings := a.Runtime.Settings()
	a.has(settings, 2)
	versions, err := settings.History(t.Context())
	a.ok(err)
	a.done(settings.Restore(versions[0].ID))
	a.has(settings, 1)
}

func TestLeaveAndCloseGiveUpAJoinThatWaitsForAnotherServer(t *testing.T) {
	a, b, link := twoServers(t, serverConfig(), 0)
	a.account("ann")
	a.account("bob")
	link.Silence()
	defer link.Restore()
	leaving, staying := b.Runtime.Join(savepoint.Account("ann")), b.Runtime.Join(savepoint.Account("bob"))
	time.Sleep(200 * time.Millisecond) // for both to be asking
	b.done(leaving.Leave())
	b.fails(leaving.Loaded(), savepoint.ErrClosed)
	b.close()
	b.fails(staying.Loaded(), savepoint.ErrClosed)
}

func TestProfileThatIsLostWhileItLoadsIsNotHandedOut(t *testing.T) {
	a, b, link := twoServers(t, serverConfig(), lapsingLease)
	adopting, resume := make(chan struct{}), make(chan struct{})
	a.Config.Adopt = func(context.Context, string, *savepoint.State) error {
		close(adopting)
		<-resume
		return nil
	}
	a.restart()
	stale := a.Runtime.Join(savepoint.Account("ann"))
	<-adopting
	link.Cut()
	b.account("ann")
	link.Restore()
	a.until("good health", func() bool { return a.Runtime.Health() == nil })
	close(resume)
	a.fails(stale.Loaded(), savepoint.ErrTakenOver)
	a.is(stale.Err(), savepoint.ErrTakenOver)
}

func TestResetKeepsTheBytesOfADamagedRowInHistory(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	f := serverOn(t, url, serverConfig(), 0)
	f.done(f.fundedAccount("ann", 1).Leave())
	f.ok(pgtest.Exec(url, `UPDATE savepoint_records SET data = 'x' || data`))
	ann := f.Runtime.Join(savepoint.Account("ann"))
	f.fails(ann.Loaded(), savepoint.ErrDamaged)
	f.done(ann.Reset())
	versions, err := ann.History(t.Context())
	if f.ok(err); len(versions) != 1 || !errors.Is(versions[0].Err, savepoint.ErrDamaged) {
		t.Fatalf("history: %+v", versions)
	}
}
