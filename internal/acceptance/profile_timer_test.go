package acceptance

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func TestAPlayerWhoRejoinsDuringASlowLeaveIsStillAutosaved(t *testing.T) {
	run(t, savepoint.Config{}, func(f *fixture) {
		p := f.account("ann")
		f.give(p, 1)
		release := f.stallDisk(isWrite)
		left := p.Leave()
		f.pass(11 * time.Second) // the autosave falls due while nobody has the profile
		p = f.Runtime.Join(savepoint.Account("ann"))
		release()
		f.done(left)
		f.done(p.Loaded())
		f.give(p, 2)
		f.pass(time.Minute)
		f.crash()
		f.has(f.account("ann"), 2)
	})
}

func TestObjectsAreAutosavedThoughTheirLoadWaitedLongForPoll(t *testing.T) {
	var purse int
	hooks := savepoint.Hooks{
		BeforeProfileSave: func(_ *savepoint.Player, s *savepoint.State, _ event.Cause) error {
			gold.Set(s, purse)
			return nil
		},
		AfterProfileLoad: func(_ *savepoint.Player, s *savepoint.State) error {
			purse = gold.Get(s)
			return nil
		},
	}
	run(t, savepoint.Config{Hooks: hooks}, func(f *fixture) {
		for _, amount := range []int{1, 2} { // as a new player, and as one who returns
			f.Runtime.Join(savepoint.Account("ann"))
			f.pass(11 * time.Second) // the autosave falls due before the objects have the state
			f.ok(f.Runtime.Flush(f.Context()))
			purse = amount
			f.pass(11 * time.Second)
			f.ok(f.Runtime.Flush(f.Context()))
			f.crash()
			f.ok(f.Runtime.ViewAccount(f.Context(), "ann", func(s *savepoint.State) error {
				if got := gold.Get(s); got != amount {
					f.Errorf("%d gold is stored, want %d", got, amount)
				}
				return nil
			}))
		}
	})
}

func TestAMailboxThatCannotBeReadIsTriedLessAndLessOften(t *testing.T) {
	store := memstore.New()
	gift := savepoint.NewMail("gift", func(s *savepoint.State, amount int) error { return giveGold(amount)(s) })
	run(t, savepoint.Config{Storage: store, Mail: []savepoint.MailKind{gift}}, func(f *fixture) {
		f.done(gift.Send(f.Runtime, "ann", 5))
		var tries atomic.Int32
		store.SetHooks(memstore.Hooks{List: func(_ context.Context, key storage.Key) error {
			if key.Space != storage.Mail {
				return nil
			}
			tries.Add(1)
			return errors.New("the disk is unwell")
		}})
		p := f.account("ann")
		f.pass(time.Minute)
		if got := tries.Load(); got > 20 {
			f.Errorf("the mailbox was listed %d times in a minute", got)
		}
		store.SetHooks(memstore.Hooks{})
		f.pass(time.Minute)
		f.has(p, 5)
	})
}
