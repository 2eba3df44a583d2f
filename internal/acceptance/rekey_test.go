package acceptance

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func (f *fixture) accountKeys() (keys []string) {
	f.Helper()
	for key, err := range f.Runtime.Accounts(f.Context()) {
		f.ok(err)
		keys = append(keys, key)
	}
	return keys
}

func TestRekeyMovesProfileHistoryMailAndReceiptsInTheOrderAsked(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		once := savepoint.IdempotencyKey("welcome")
		guest := f.fundedAccount("guest", 5)
		f.done(guest.Reset())
		f.done(goldMail.Send(f.Runtime, "guest", 100, once))
		f.comesToHave(guest, 100)
		f.ok(guest.Update(giveGold(1)))
		f.fails(f.Runtime.Rekey("guest", "ann"), savepoint.ErrInUse)

		guest.Leave()
		goldMail.Send(f.Runtime, "guest", 10)
		moved := f.Runtime.Rekey("guest", "ann")
		goldMail.Send(f.Runtime, "guest", 100, once)
		goldMail.Send(f.Runtime, "guest", 1000)
		ann := f.account("ann")
		f.done(moved)
		f.has(ann, 1111)
		mustMatch(f, f.accountKeys(), []string{"ann"})
		versions, err := ann.History(f.Context())
		f.ok(err)
		f.done(ann.Restore(versions[0].ID))
		f.has(ann, 5)
	})
}

func TestRekeyRefusesWhatItCannotMove(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.fundedAccount("ann", 1).Leave()
		f.fundedAccount("bob", 2).Leave()
		f.account("unsaved")
		there, back := f.Runtime.Rekey("ann", "bob"), f.Runtime.Rekey("bob", "ann")
		f.fails(there, savepoint.ErrInUse)
		f.fails(back, savepoint.ErrInUse)
		f.fails(f.Runtime.Rekey("ann", "unsaved"), savepoint.ErrInUse)
		f.fails(f.Runtime.Rekey("nobody", "cy"), savepoint.ErrNotFound)
		f.fails(f.Runtime.Rekey("ann", "ann"), savepoint.ErrInvalidInput)
		f.fails(f.Runtime.Rekey("ann", ""), savepoint.ErrInvalidInput)
		f.has(f.account("ann"), 1)
		f.has(f.account("bob"), 2)
	})
}

func TestLettersFollowAMovedAccountUntilItsOldKeyHasAnotherAndAdoptStaysOut(t *testing.T) {
	config := serverConfig()
	config.Adopt = func(_ context.Context, key string, s *savepoint.State) error {
		if key == "first" {
			gold.Set(s, 1)
		}
		return nil
	}
	onBothStores(t, config, func(f *fixture) {
		f.account("first").Leave()
		f.Runtime.Rekey("first", "second")
		f.done(f.Runtime.Rekey("second", "third"))
		third := f.account("third")
		f.done(goldMail.Send(f.Runtime, "first", 10))
		f.done(goldMail.Send(f.Runtime, "second", 100))
		f.comesToHave(third, 111)

		newcomer := f.account("first")
		f.has(newcomer, 0)
		f.done(newcomer.Leave())
		f.done(goldMail.Send(f.Runtime, "first", 5))
		f.has(f.account("third"), 111)
		f.has(f.account("first"), 5)
	})
}

func TestRekeyTakesAlongOldDataThatHasYetToBeAdopted(t *testing.T) {
	config := serverConfig()
	config.Adopt = func(_ context.Context, key string, s *savepoint.State) error {
		if strings.HasPrefix(key, "old:") {
			gold.Set(s, 5000)
		}
		return nil
	}
	onBothStores(t, config, func(f *fixture) {
		f.done(nickname.Claim(f.Runtime, "old:ann", "Zoë"))
		for _, account := range []string{"ann", "bob"} {
			f.done(f.Runtime.Rekey("old:"+account, account))
			f.fails(f.Runtime.Rekey("old:"+account, "twin"), savepoint.ErrNotFound)
			f.restart()
			f.has(f.account(account), 5000)
			f.has(f.account("old:"+account), 0)
		}
	})
}

func TestRekeyMovesTheLettersOfAGuestWhoHasNothingElse(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.done(goldMail.Send(f.Runtime, "guest", 10))
		f.done(f.Runtime.Rekey("guest", "ann"))
		f.has(f.account("ann"), 10)
	})
}

func TestAPlayerWhoOnlyJoinsUnderAMovedKeyStaysNew(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.fundedAccount("guest", 5).Leave()
		f.done(f.Runtime.Rekey("guest", "ann"))
		f.done(f.account("guest").Leave())
		f.restart()
		if !f.account("guest").IsNew() {
			f.Error("nobody has played under the old key, and it is not new")
		}
	})
}

func TestLettersFollowAGuestWhoHadOnlyAName(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.done(nickname.Claim(f.Runtime, "guest", "Zoë"))
		f.done(f.Runtime.Rekey("guest", "ann"))
		f.done(goldMail.Send(f.Runtime, "guest", 10))
		f.restart()
		f.has(f.account("guest"), 0)
		ann := f.account("ann")
		if f.has(ann, 10); !ann.IsNew() {
			f.Error("she has never played, and is not new")
		}
	})
}

func TestLetterFollowsAMovedAccountToAnotherServer(t *testing.T) {
	a, b, _ := twoServers(t, serverConfig(), 0)
	a.fundedAccount("guest", 1).Leave()
	a.done(a.Runtime.Rekey("guest", "ann"))
	ann := a.account("ann")
	b.ok(postGold(b.Runtime, b.account("bob"), "guest", 2))
	a.comesToHave(ann, 3)
}

func TestErasingAMovedAccountEndsItsForwarding(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.fundedAccount("guest", 1).Leave()
		f.Runtime.Rekey("guest", "annabel")
		goldMail.Send(f.Runtime, "guest", 10)
		f.done(f.Runtime.Erase("annabel"))
		f.done(goldMail.Send(f.Runtime, "guest", 100))
		f.restart()
		f.has(f.account("annabel"), 0)
		f.has(f.account("guest"), 100)
	})
}

func TestRekeyAndForwardingAreWholeWhereverThePowerIsCut(t *testing.T) {
	for writes, finished := 0, false; !finished; writes++ {
		run(t, serverConfig(), func(f *fixture) {
			f.done(f.fundedAccount("guest", 1).Leave())
			f.done(goldMail.Send(f.Runtime, "guest", 10))
			budget := make(chan struct{}, writes)
			f.failDisk(fmt.Errorf("no power after %d writes", writes), func(call crashfs.Call) bool {
				if !isWrite(call) {
					return false
				}
				select {
				case budget <- struct{}{}:
					return false
				default:
					return true
				}
			})
			moved := f.wait(f.Runtime.Rekey("guest", "ann"))
			sent := f.wait(goldMail.Send(f.Runtime, "guest", 100))
			f.ok(f.Runtime.Flush(f.Context()))
			finished = len(budget) < writes
			f.crash()

			keys := strings.Join(f.accountKeys(), " ")
			if keys != "ann" && (keys != "guest" || moved == nil) {
				f.Fatalf("after %d writes the accounts are %q, and Rekey gave %v", writes, keys, moved)
			}
			if has := get(f, f.account(keys), gold); has != 111 && (has != 11 || sent == nil) {
				f.Fatalf("after %d writes %s has %d gold, and Send gave %v", writes, keys, has, sent)
			}
		})
	}
}

func TestRekeyMovesAnAccountsSlotsWithTheirHistory(t *testing.T) {
	config, key := serverConfig(), ""
	config.ProfileKeys = savepoint.ByProvider
	config.Profiles.Provider = func(int, string) string { return key }
	onBothStores(t, config, func(f *fixture) {
		g := f.game()
		play := func(as string, amount int, slots ...string) *savepoint.Player {
			key = as
			p := f.join(savepoint.LocalUser(0))
			f.give(p, amount)
			f.done(g.New("field"))
			for _, slot := range slots {
				f.saveGold(slot, amount)
			}
			return p
		}
		f.done(play("bea", 1, "shared name").Leave())
		guest := play("guest", 2, "shared name", "own name")
		f.done(g.New("cave"))
		f.give(g, 3)
		f.done(g.Checkpoint())
		f.done(g.New("cave"))
		f.give(g, 4)
		f.done(g.Checkpoint()) // it puts the other playthrough's into history
		f.saveGold("own name", 5)
		f.give(g, 6)
		guest.Leave()
		f.done(f.Runtime.Rekey("guest", "ann"))

		f.restart()
		key = "ann"
		f.has(f.join(savepoint.LocalUser(0)), 2)
		g = f.game()
		current, err := g.CurrentSlot(f.Context())
		f.ok(err)
		mustMatch(f, current, "own name")
		f.done(g.Continue())
		f.has(g, 6)
		for slot, want := range map[string]int{"shared name": 2, "own name": 5, "@checkpoint:ann": 4} {
			f.done(g.Load(slot))
			f.has(g, want)
		}
		versions, err := g.History(f.Context(), "@checkpoint:ann")
		f.ok(err)
		f.done(g.Restore("@checkpoint:ann", versions[0].ID))
		f.done(g.Continue())
		f.has(g, 3)
		infos, err := g.Slots(f.Context())
		f.ok(err)
		for _, info := range infos {
			if info.ProfileKey != "ann" && info.ProfileKey != "bea" || strings.Contains(info.Name, "guest") {
				f.Errorf("%q is left to %q", info.Name, info.ProfileKey)
			}
		}

		f.restart()
		key = "dee"
		dee := f.join(savepoint.LocalUser(0))
		f.done(f.game().New("field"))
		f.saveGold("hers", 1)
		f.done(dee.Leave()) // she has slots, and no profile
		f.fails(f.Runtime.Rekey("bea", "dee"), savepoint.ErrInUse)
	})
}

func TestRekeyDoesNotBuryOldDataThatHasYetToBeAdopted(t *testing.T) {
	config := serverConfig()
	config.Adopt = func(_ context.Context, key string, s *savepoint.State) error {
		switch key {
		case "veteran":
			gold.Set(s, 900)
		case "unreadable":
			return io.ErrUnexpectedEOF
		}
		return nil
	}
	onBothStores(t, config, func(f *fixture) {
		f.fundedAccount("guest", 5).Leave()
		f.fails(f.Runtime.Rekey("guest", "veteran"), savepoint.ErrInUse)
		f.fails(f.Runtime.Rekey("guest", "unreadable"), savepoint.ErrMigrationFailed)
		f.has(f.account("veteran"), 900)
		f.done(f.Runtime.Rekey("guest", "newcomer"))
		f.has(f.account("newcomer"), 5)
	})
}
