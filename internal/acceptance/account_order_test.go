package acceptance

import (
	"context"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

// These tests show that calls about one account take effect in the order asked.

func TestNothingAskedBeforeAnEraseOutlivesIt(t *testing.T) {
	for name, ask := range map[string]func(f *fixture, bob *savepoint.Player){
		"letters": func(f *fixture, _ *savepoint.Player) {
			for range 20 {
				goldMail.Send(f.Runtime, "ann", 7)
			}
		},
		"a letter with a key": func(f *fixture, _ *savepoint.Player) {
			goldMail.Send(f.Runtime, "ann", 7, savepoint.IdempotencyKey("prize"))
		},
		"a letter from an Update": func(f *fixture, bob *savepoint.Player) { f.ok(postGold(f.Runtime, bob, "ann", 7)) },
		"a letter that failed": func(f *fixture, _ *savepoint.Player) {
			defer f.failDisk(crashfs.ErrIO, isWrite)()
			f.fails(goldMail.Send(f.Runtime, "ann", 7), savepoint.ErrStorageFailed)
		},
		"a letter from an Update that failed": func(f *fixture, bob *savepoint.Player) {
			defer f.failDisk(crashfs.ErrIO, isWrite)()
			f.ok(postGold(f.Runtime, bob, "ann", 7))
			f.fails(bob.Save(), savepoint.ErrStorageFailed)
		},
		"a letter behind a stalled save": func(f *fixture, bob *savepoint.Player) {
			time.AfterFunc(time.Second, f.stallDisk(isWrite))
			f.give(bob, 1)
			bob.Save()
			f.pass(time.Millisecond)
			f.ok(postGold(f.Runtime, bob, "ann", 7))
		},
		"a leave": func(f *fixture, _ *savepoint.Player) {
			ann := f.account("ann")
			f.give(ann, 7)
			ann.Leave()
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, serverConfig(), func(f *fixture) {
				f.done(f.fundedAccount("ann", 100).Leave())
				ask(f, f.account("bob"))
				f.done(f.Runtime.Erase("ann"))
				f.pass(time.Minute)
				f.restart()
				ann := f.account("ann")
				f.has(ann, 0)
				mustMatch(f, ann.IsNew(), true)
			})
		})
	}
}

func TestWhatIsAskedAfterAnEraseOutlivesIt(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.done(f.fundedAccount("ann", 100).Leave())
		prize := savepoint.IdempotencyKey("prize")
		ops := []*savepoint.Op{
			goldMail.Send(f.Runtime, "ann", 10, prize),
			f.Runtime.Erase("ann"),
			goldMail.Send(f.Runtime, "ann", 7, prize),
		}
		ann := f.account("ann")
		for _, op := range ops {
			f.done(op)
		}
		f.comesToHave(ann, 7)
		f.restart()
		f.has(f.account("ann"), 7)
	})
}

func TestAdoptDoesNotBringBackAnErasedAccount(t *testing.T) {
	config := serverConfig()
	config.Adopt = func(_ context.Context, _ string, s *savepoint.State) error { return giveGold(100)(s) }
	onBothStores(t, config, func(f *fixture) {
		ann := f.account("ann")
		f.has(ann, 100)
		f.done(ann.Leave())
		f.done(f.Runtime.Erase("ann"))
		f.done(f.Runtime.Erase("bob")) // who has only the old file, and has never joined
		for _, again := range []func(){func() {}, f.crash, f.restart} {
			again()
			for _, key := range []string{"ann", "bob"} {
				p := f.account(key)
				f.has(p, 0)
				mustMatch(f, p.IsNew(), true)
			}
		}
		f.has(f.account("cyd"), 100)
	})
}

func TestAnErasedAccountIsNotListedOrViewed(t *testing.T) {
	config := serverConfig()
	config.Adopt = func(_ context.Context, _ string, s *savepoint.State) error { return giveGold(100)(s) }
	onBothStores(t, config, func(f *fixture) {
		f.done(f.account("ann").Leave())
		f.done(f.Runtime.Erase("ann"))
		f.is(f.Runtime.ViewAccount(f.Context(), "ann", func(*savepoint.State) error { return nil }), savepoint.ErrNotFound)
		for key, err := range f.Runtime.Accounts(f.Context()) {
			f.Errorf("the list has %q (%v)", key, err)
		}
	})
}

func TestARestoreTakesBackTheKeysOfTheLettersThatItUndoesAndNoOthers(t *testing.T) {
	for name, restarts := range map[string]bool{"at once": false, "after a restart": true} {
		t.Run(name, func(t *testing.T) {
			config := serverConfig()
			config.History = everySaveKept
			run(t, config, func(f *fixture) {
				send := func(key string, amount int) {
					f.done(goldMail.Send(f.Runtime, "ann", amount, savepoint.IdempotencyKey(key)))
					f.pass(time.Second)
				}
				ann := f.account("ann")
				send("earlier", 1)
				f.done(ann.Save())
				send("later", 1000)
				f.done(ann.Save())
				f.done(ann.Restore(f.versionsOfRecord(ann)[0].ID))
				f.has(ann, 1)
				if restarts {
					f.crash()
					ann = f.account("ann")
				}
				for range 2 {
					send("earlier", 1)
					send("later", 1000)
					f.has(ann, 1001)
				}
			})
		})
	}
}

func TestUndoingARestoreBringsBackTheKeysWithTheirLetters(t *testing.T) {
	config := serverConfig()
	config.History = everySaveKept
	run(t, config, func(f *fixture) {
		ann := f.fundedAccount("ann", 1)
		prize := savepoint.IdempotencyKey("prize")
		f.done(goldMail.Send(f.Runtime, "ann", 1000, prize))
		f.comesToHave(ann, 1001)
		f.done(ann.Save())
		f.done(ann.Restore(f.versionsOfRecord(ann)[0].ID))
		f.has(ann, 1)
		f.done(ann.Restore(f.keptFor(f.versionsOfRecord(ann), "restore")))
		f.done(goldMail.Send(f.Runtime, "ann", 1000, prize))
		f.pass(time.Second)
		f.has(ann, 1001)
	})
}
