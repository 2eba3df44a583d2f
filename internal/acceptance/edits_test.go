package acceptance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// kill ends the runtime with nothing more saved, and opens another.
func (f *fixture) kill() {
	f.Helper()
	f.Kill()
	f.open()
}

func (f *fixture) bankGold() (amount int) {
	f.Helper()
	f.ok(f.Runtime.ViewWorld(f.Context(), "bank", func(s *savepoint.State) error {
		amount = gold.Get(s)
		return nil
	}))
	return amount
}

// bank moves gold from a player into the world "bank".
func bank(ctx context.Context, rt *savepoint.Runtime, p *savepoint.Player, amount int) error {
	return rt.EditWorld(ctx, "bank", func(s *savepoint.State) error {
		purse, err := s.With(p)
		if err != nil {
			return err
		}
		*gold.Edit(purse) -= amount
		*gold.Edit(s) += amount
		return nil
	})
}

func TestEditAccountChangesOneThatIsOfflineOrHereDurably(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		ctx := f.Context()
		f.is(f.Runtime.EditAccount(ctx, "nobody", giveGold(1)), savepoint.ErrNotFound)
		f.is(f.Runtime.EditAccount(ctx, "", giveGold(1)), savepoint.ErrInvalidInput)
		ann, bob := f.account("ann"), f.account("bob")
		f.give(ann, 1)
		f.give(bob, 1)
		ann.Leave() // the edit comes after it, with no wait
		f.ok(f.Runtime.EditAccount(ctx, "ann", giveGold(10)))
		f.ok(f.Runtime.EditAccount(ctx, "bob", giveGold(20)))
		f.is(f.Runtime.EditAccount(ctx, "ann", func(s *savepoint.State) error { return errors.Join(giveGold(5)(s), errTooPoor) }), errTooPoor)
		f.has(bob, 21)
		f.ok(bob.Err())
		f.kill()
		mustMatch(f, []int{f.storedGold("ann"), f.storedGold("bob")}, []int{11, 21})

		f.Runtime.Erase("ann")
		f.is(f.Runtime.EditAccount(ctx, "ann", giveGold(1)), savepoint.ErrNotFound)
		f.is(f.Runtime.ViewAccount(ctx, "nobody", giveGold(0)), savepoint.ErrNotFound)
	})
}

func TestEditThatPanicsOrIsGivenUpChangesNothingAndFreesTheRecord(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.ok(f.Runtime.EditWorld(f.Context(), "bank", giveGold(1)))
		func() {
			defer func() { mustMatch(f, recover(), any("oops")) }()
			_ = f.Runtime.EditWorld(f.Context(), "bank", func(s *savepoint.State) error {
				gold.Set(s, 99)
				panic("oops")
			})
		}()
		f.ok(f.Runtime.EditWorld(f.Context(), "bank", func(*savepoint.State) error {
			ctx, cancel := context.WithTimeout(f.Context(), 10*time.Millisecond)
			defer cancel()
			f.is(f.Runtime.EditWorld(ctx, "bank", giveGold(100)), context.DeadlineExceeded)
			return nil
		}))
		f.has(f.room("bank"), 1)
	})
}

func TestEditWorldCommitsWithAnyPlayerAndWorldsCanBeListedAndErased(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		ctx, ann := f.Context(), f.fundedAccount("ann", 10)
		f.is(f.Runtime.ViewWorld(ctx, "bank", giveGold(0)), savepoint.ErrNotFound)
		f.ok(bank(ctx, f.Runtime, ann, 3))
		open := f.room("bank")
		f.ok(bank(ctx, f.Runtime, ann, 1))
		f.has(open, 4)
		f.give(open, 40)
		mustMatch(f, f.bankGold(), 40) // a view sees what is not saved yet
		f.give(open, 4)
		f.is(depositGold(open, 1, ann), savepoint.ErrInvalidInput) // an Update still takes only those who have entered
		f.fails(f.Runtime.EraseWorld("bank"), savepoint.ErrInUse)
		f.ok(f.Runtime.EditWorld(ctx, "auction", giveGold(0)))
		f.kill()
		mustMatch(f, []int{f.storedGold("ann"), f.bankGold()}, []int{6, 4})

		worlds := func() (names []string) {
			for name, err := range f.Runtime.Worlds(ctx) {
				f.ok(err)
				names = append(names, name)
			}
			slices.Sort(names)
			return names
		}
		mustMatch(f, worlds(), []string{"auction", "bank"})
		f.done(f.Runtime.EraseWorld("bank"))
		mustMatch(f, worlds(), []string{"auction"})
	})
}

func TestEditWorldAndAPlayerOfAnotherWorldAreSavedAsOneWhereverThePowerIsCut(t *testing.T) {
	for writes, finished := int64(0), false; !finished && !t.Failed(); writes++ {
		run(t, serverConfig(), func(f *fixture) {
			ann := f.fundedAccount("ann", 10)
			f.done(ann.Enter(f.room("cave")))
			f.ok(f.Runtime.EditWorld(f.Context(), "bank", giveGold(1)))
			var tried atomic.Int64
			f.failDisk(errors.New("no power"), func(call crashfs.Call) bool { return isWrite(call) && tried.Add(1) > writes })
			err := bank(f.Context(), f.Runtime, ann, 3)
			f.pass(time.Minute)
			finished = tried.Load() <= writes
			f.crash()
			if purse, vault := f.storedGold("ann"), f.bankGold(); purse+vault != 11 || err == nil && vault != 4 {
				f.Fatalf("after %d writes Ann has %d gold and the bank %d, and the edit gave %v", writes, purse, vault, err)
			}
		})
	}
}

func TestEditWhoseSaveFailsStandsAndIsSavedLater(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		ann := f.fundedAccount("ann", 10)
		mend := f.failDisk(errors.New("broken"), isWrite)
		f.is(bank(f.Context(), f.Runtime, ann, 3), savepoint.ErrNotDurable)
		mend()
		f.pass(time.Minute)
		f.crash()
		mustMatch(f, []int{f.storedGold("ann"), f.bankGold()}, []int{7, 3})
	})
}

func TestEditsAndViewsGoBetweenTheHooks(t *testing.T) {
	runWithPurses(t, func(f *fixture, o purses, ann *savepoint.Player) {
		var seen int
		for _, call := range []func() error{
			func() error { return f.Runtime.EditAccount(f.Context(), "ann", giveGold(7)) },
			func() error { return bank(f.Context(), f.Runtime, ann, 20) },
			func() error {
				return f.Runtime.ViewAccount(f.Context(), "ann", func(s *savepoint.State) error { seen = gold.Get(s); return nil })
			},
		} {
			o[ann] -= 10
			result := make(chan error, 1)
			go func() { result <- call() }()
			f.pass(time.Millisecond)
			f.Runtime.Poll()
			f.ok(<-result)
		}
		mustMatch(f, []int{o[ann], seen}, []int{57, 57})
		mustMatch(f, f.storedGold("ann"), 57) // on the goroutine that polls, it does not hang
		mustMatch(f, f.diagnosed(event.HookOverwroteUpdate), 0)
		f.crash()
		mustMatch(f, []int{f.storedGold("ann"), f.bankGold()}, []int{67, 20})
	})
}

func TestWhatAnotherServerHasOpenIsInUseAndItsServerIsKnown(t *testing.T) {
	t.Parallel()
	url, ctx := pgtest.Database(t), t.Context()
	a, b := serverOn(t, url, serverConfig(), 0), serverOn(t, url, serverConfig(), 0)
	a.Configure = func(c *savepoint.Config) { c.Storage = postgres.New(url, postgres.WithServerName("north")) }
	a.restart()
	a.is(a.Runtime.EditAccount(ctx, "ann", giveGold(1)), savepoint.ErrNotFound)
	ann, _ := a.fundedAccount("ann", 1), a.room("bank")
	b.is(b.Runtime.EditAccount(ctx, "ann", giveGold(1)), savepoint.ErrInUse)
	b.is(b.Runtime.EditWorld(ctx, "bank", giveGold(1)), savepoint.ErrInUse)
	b.fails(b.Runtime.EraseWorld("bank"), savepoint.ErrInUse)
	b.fails(b.Runtime.Rekey("ann", "anne"), savepoint.ErrInUse)
	a.give(ann, 2)

	for f, want := range map[*fixture]savepoint.Server{a: {Name: "north", Here: true}, b: {Name: "north"}} {
		ofAccount, err := f.Runtime.AccountServer(ctx, "ann")
		f.ok(err)
		ofWorld, err := f.Runtime.WorldServer(ctx, "bank")
		f.ok(err)
		mustMatch(f, []savepoint.Server{ofAccount, ofWorld}, []savepoint.Server{want, want})
	}
	a.done(ann.Leave())
	_, err := b.Runtime.AccountServer(ctx, "ann")
	b.is(err, savepoint.ErrNotFound)
	b.ok(b.Runtime.EditAccount(ctx, "ann", giveGold(1)))
	a.has(a.account("ann"), 3)
}

func TestFolderKnowsWhoPlaysHere(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		ann := f.account("ann")
		server, err := f.Runtime.AccountServer(f.Context(), "ann")
		f.ok(err)
		mustMatch(f, server, savepoint.Server{Here: true})
		ann.Leave()
		_, err = f.Runtime.AccountServer(f.Context(), "ann")
		f.is(err, savepoint.ErrNotFound)
	})
}

// Each server deposits until all have made their share, so one that starved would hang the test.
func TestServersTakeTurnsAtAGuildBankQuietly(t *testing.T) {
	for name, route := range map[string]func(testing.TB, string) string{"direct": func(_ testing.TB, url string) string { return url }, "pooled": pgtest.Pooled} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const depositors, share = 24, 240
			url, config := route(t, pgtest.Database(t)), serverConfig()
			core, logs := observer.New(zap.WarnLevel)
			config.Logger = zap.New(core)
			var made [3]atomic.Int64
			var depositing sync.WaitGroup
			var f *fixture
			for i := range made {
				f = serverOn(t, url, config, 0)
				for j := range depositors {
					rt, p := f.Runtime, f.account(fmt.Sprint("player", i*depositors+j))
					depositing.Go(func() {
						for min(made[0].Load(), made[1].Load(), made[2].Load()) < share && !t.Failed() {
							if err := bank(t.Context(), rt, p, 1); err != nil {
								t.Error(err)
							}
							made[i].Add(1)
						}
					})
				}
			}
			depositing.Wait()
			paid := 0
			for i := range len(made) * depositors {
				paid -= f.storedGold(fmt.Sprint("player", i))
			}
			total := int(made[0].Load() + made[1].Load() + made[2].Load())
			mustMatch(f, []int{paid, get(f, f.room("bank"), gold), logs.Len()}, []int{total, total, 0})
		})
	}
}
