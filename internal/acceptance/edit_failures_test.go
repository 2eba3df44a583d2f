package acceptance

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

func TestEditIsRefusedIfItWouldTieARecordToOneThatCannotBeSaved(t *testing.T) {
	notes := savepoint.NewPart[string]("notes")
	write := func(texts int) func(*savepoint.State) error {
		return func(s *savepoint.State) error {
			notes.Set(s, strings.Repeat(rand.Text(), texts))
			return nil
		}
	}
	config := serverConfig()
	config.Profile, config.MaxRecordSize = savepoint.Schema{gold, notes}, 4<<10
	onBothStores(t, config, func(f *fixture) {
		ctx, ann, cy := f.Context(), f.fundedAccount("ann", 10), f.fundedAccount("cy", 10)
		refused := func(err error) {
			f.Helper()
			if f.is(err, savepoint.ErrInvalidInput); errors.Is(err, savepoint.ErrNotDurable) || !strings.Contains(err.Error(), `profile "ann"`) {
				f.Fatalf("got %v, want a refusal that names ann", err)
			}
		}
		f.ok(ann.Update(write(1000)))
		f.is(bank(ctx, f.Runtime, ann, 3), savepoint.ErrNotDurable)
		refused(bank(ctx, f.Runtime, cy, 1))
		refused(f.Runtime.EditWorld(ctx, "bank", func(*savepoint.State) error { return errTooPoor }))
		refused(f.Runtime.EditWorld(ctx, "auction", func(s *savepoint.State) error {
			_, err := s.With(ann)
			return err
		}))
		f.has(cy, 10)
		f.give(cy, 1000)
		f.done(cy.Save())

		f.ok(f.Runtime.EditAccount(ctx, "ann", write(1)))
		f.ok(bank(ctx, f.Runtime, cy, 1))
		f.kill()
		mustMatch(f, []int{f.storedGold("ann"), f.storedGold("cy"), f.bankGold()}, []int{7, 999, 4})
	})
}

func TestEditThatIsDroppedByATakeoverIsReportedAsLost(t *testing.T) {
	a, b, link := twoServers(t, serverConfig(), lapsingLease)
	ann := a.fundedAccount("ann", 1)
	a.ok(a.Runtime.EditAccount(t.Context(), "ann", giveGold(1))) // it is saved, so her takeover loses no edit
	a.done(a.fundedAccount("bob", 200).Leave())
	a.is(a.Runtime.EditAccount(t.Context(), "bob", func(s *savepoint.State) error {
		link.Cut()
		return giveGold(30)(s)
	}), savepoint.ErrNotDurable)
	b.has(b.account("ann"), 2)
	b.has(b.account("bob"), 200)

	link.Restore()
	<-ann.Done()
	awaitEvent[event.EditLost](a)
	_ = a.Runtime.Close(t.Context()) // it may tell of the takeover too
	var lost []event.Record
	for _, e := range a.Events() {
		if e, is := e.(event.EditLost); is {
			lost = append(lost, e.Record)
		}
	}
	mustMatch(a, lost, []event.Record{{Kind: event.Profile, Key: "bob"}})
}

func TestEditThatRunsOutOfTimeNamesTheServerThatHoldsItUp(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	a.account("ann")
	server, err := a.Runtime.AccountServer(t.Context(), "ann")
	a.ok(err)
	a.ok(a.Runtime.EditWorld(t.Context(), "bank", func(*savepoint.State) error {
		a.until("an error that names the server", func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			err := b.Runtime.EditWorld(ctx, "bank", giveGold(1))
			b.is(err, context.DeadlineExceeded)
			return strings.Contains(err.Error(), server.Name)
		})
		return nil
	}))
}
