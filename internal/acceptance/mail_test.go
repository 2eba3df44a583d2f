package acceptance

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func TestMailReachesAPlayerWhoIsHereOrAtTheNextJoinOnce(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.done(goldMail.Send(f.Runtime, "ann", 1))
		f.crash()
		ann := f.account("ann")
		f.has(ann, 1)
		f.done(goldMail.Send(f.Runtime, "ann", 10))
		f.comesToHave(ann, 11)
		for _, again := range []func(){f.crash, f.restart, f.crash} {
			again()
			f.has(f.account("ann"), 11)
		}
	})
}

func TestMailIsAppliedOnceThoughItsCommitKeepsFailing(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.done(goldMail.Send(f.Runtime, "ann", 1))
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		f.account("ann").LeaveWithoutSaving()
		f.pass(time.Minute)
		f.has(f.account("ann"), 1)
		mend()
		f.pass(time.Minute)
		f.crash()
		f.has(f.account("ann"), 1)
	})
}

func TestLetterSentInAnUpdateCommitsWithItOrNotAtAll(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		ann, refusal := f.account("ann"), errors.New("changed my mind")
		f.is(ann.Update(func(s *savepoint.State) error {
			return errors.Join(goldMail.SendIn(f.Runtime, s, "bob", 100), refusal)
		}), refusal)
		f.is(ann.View(func(s *savepoint.State) error { return goldMail.SendIn(f.Runtime, s, "bob", 100) }), savepoint.ErrInvalidInput)
		f.ok(postGold(f.Runtime, ann, "bob", 3))
		f.ok(f.Runtime.Flush(f.Context()))
		if s := f.Runtime.Stats(); s.Commits != 1 || s.Records != 2 {
			f.Fatalf("%d commits of %d records", s.Commits, s.Records)
		}
		f.crash()
		f.has(f.account("ann"), -3)
		f.has(f.account("bob"), 3)
	})
}

func TestTransactThatOnlySendsMailWaitsForTheLetter(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		ann := f.fundedAccount("ann", 1)
		f.failDisk(crashfs.ErrIO, isWrite)
		f.fails(f.Runtime.Transact(func(tx *savepoint.Tx) error {
			return goldMail.SendIn(f.Runtime, tx.Of(ann), "bob", 1)
		}, ann), savepoint.ErrStorageFailed)
	})
}

func TestLetterThatIsOnlyForwardedIsForwardedOnce(t *testing.T) {
	var rt *savepoint.Runtime
	forward := savepoint.NewMail("forward", func(s *savepoint.State, to string) error { return goldMail.SendIn(rt, s, to, 1) })
	config := serverConfig()
	config.Mail = append(config.Mail, forward)
	run(t, config, func(f *fixture) {
		rt = f.Runtime
		f.fundedAccount("ann", 0).Leave()
		f.done(forward.Send(rt, "ann", "bob"))
		f.pass(time.Minute)
		f.done(forward.Send(rt, "ann", "bob"))
		mend := f.failDisk(crashfs.ErrIO, isWrite)
		for range 3 {
			f.Runtime.Join(savepoint.Account("ann"))
			f.pass(time.Second)
		}
		mend()
		f.pass(time.Minute)
		f.has(f.account("bob"), 2)
	})
}

func TestIdempotencyKeyAdmitsOneLetter(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		send := func(key string, amount int) *savepoint.Op {
			return goldMail.Send(f.Runtime, "ann", amount, savepoint.IdempotencyKey(key))
		}
		for _, op := range []*savepoint.Op{send("match 1", 1), send("match 1", 1), send("match 2", 10)} {
			f.done(op)
		}
		f.has(f.account("ann"), 11)
		f.restart()
		f.done(send("match 1", 1))
		f.has(f.account("ann"), 11)
	})
}

func TestIdempotencyKeyIsKeptSevenDays(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		ann := f.account("ann")
		for _, step := range []struct {
			after time.Duration
			want  int
		}{{0, 1}, {7*24*time.Hour - time.Minute, 1}, {2 * time.Minute, 2}} {
			f.pass(step.after)
			f.done(goldMail.Send(f.Runtime, "ann", 1, savepoint.IdempotencyKey("daily")))
			f.pass(time.Second)
			f.has(ann, step.want)
		}
	})
}

func TestFullMailboxRefusesUntilItIsEmptied(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		var sends []*savepoint.Op
		for range 1010 {
			sends = append(sends, goldMail.Send(f.Runtime, "ann", 1))
		}
		refused := 0
		for _, op := range sends {
			if err := f.wait(op); err != nil {
				f.is(err, savepoint.ErrOverloaded)
				refused++
			}
		}
		if refused != 10 {
			f.Fatalf("%d of 1,010 letters were refused", refused)
		}
		f.restart()
		f.fails(goldMail.Send(f.Runtime, "ann", 1), savepoint.ErrOverloaded)
		bob := f.account("bob")
		f.is(postGold(f.Runtime, bob, "ann", 1), savepoint.ErrOverloaded)
		f.has(bob, 0)

		ann := f.account("ann")
		f.has(ann, 1000)
		f.done(ann.Save())
		f.done(goldMail.Send(f.Runtime, "ann", 1))
		f.until("room in the mailbox", func() bool { return postGold(f.Runtime, bob, "ann", 1) == nil })
		f.comesToHave(ann, 1002)
	})
}

func TestLetterWhoseHandlerFailsWaitsForTheNextJoinAndHoldsUpNoOther(t *testing.T) {
	var mended atomic.Bool
	parcel := savepoint.NewMail("parcel", func(s *savepoint.State, amount int) error {
		if *gold.Edit(s) += amount; !mended.Load() {
			panic("no room")
		}
		return nil
	})
	config := serverConfig()
	config.Mail = append(config.Mail, parcel)
	onBothStores(t, config, func(f *fixture) {
		mended.Store(false)
		f.done(parcel.Send(f.Runtime, "ann", 100))
		f.done(goldMail.Send(f.Runtime, "ann", 1))
		f.has(f.account("ann"), 1)
		if d := awaitEvent[event.Diagnostic](f); d.Code != event.MailUndeliverable {
			f.Fatalf("got %+v", d)
		}
		mended.Store(true)
		f.has(f.account("ann"), 101)
	})
}

func TestMailOfAnUnlistedKindOrToABadKeyIsRefused(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		unlisted := savepoint.NewMail("gold", func(*savepoint.State, string) error { return nil })
		f.fails(unlisted.Send(f.Runtime, "ann", "hello"), savepoint.ErrInvalidInput)
		f.fails(goldMail.Send(f.Runtime, "", 1), savepoint.ErrInvalidInput)
	})
}

func TestALetterReachesTheGamesOwnObjectsAndLosesNothingOfThem(t *testing.T) {
	o := &ownObjects{}
	run(t, o.hook(serverConfig()), func(f *fixture) {
		f.flushed(f.Runtime.Join(savepoint.Account("ann")).Loaded())
		o.places[0] = 5
		f.done(goldMail.Send(f.Runtime, "ann", 10))
		f.pass(time.Second)
		mustMatch(f, o.places[0], 5)
		f.frames(2 * time.Second)
		mustMatch(f, o.places[0], 15)
		f.crash()
		*o = ownObjects{}
		f.flushed(f.Runtime.Join(savepoint.Account("ann")).Loaded())
		mustMatch(f, o.places[0], 15)
	})
}

func TestALetterOfAKindThatThisBuildLacksWaitsForOneThatHasIt(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		f.done(goldMail.Send(f.Runtime, "ann", 10))
		f.Config.Mail = []savepoint.MailKind{erasedMail}
		f.restart()
		ann := f.account("ann")
		f.has(ann, 0)
		f.done(erasedMail.Send(f.Runtime, "ann", "four"))
		f.comesToHave(ann, 4)
		mustMatch(f, f.diagnosed(event.MailUndeliverable), 1)
		f.Config.Mail = serverConfig().Mail
		f.restart()
		f.has(f.account("ann"), 14)
	})
}

func TestAMailboxTooLargeForOneRoundIsAppliedWhole(t *testing.T) {
	parcel := savepoint.NewMail("parcel", func(s *savepoint.State, _ []byte) error {
		*gold.Edit(s)++
		return nil
	})
	run(t, savepoint.Config{Mail: []savepoint.MailKind{parcel}}, func(f *fixture) {
		const parcels = 20
		noise := make([]byte, mib)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		for range parcels {
			f.done(parcel.Send(f.Runtime, "ann", noise))
		}
		ann := f.account("ann")
		f.pass(time.Second)
		f.has(ann, parcels)
		f.crash()
		f.has(f.account("ann"), parcels)
	})
}

func TestAResetForgetsNoIdempotencyKey(t *testing.T) {
	run(t, serverConfig(), func(f *fixture) {
		ann := f.account("ann")
		f.done(goldMail.Send(f.Runtime, "ann", 10, savepoint.IdempotencyKey("order 1")))
		f.comesToHave(ann, 10)
		f.done(ann.Reset())
		f.done(goldMail.Send(f.Runtime, "ann", 10, savepoint.IdempotencyKey("order 1")))
		f.pass(time.Second)
		f.has(ann, 0)
	})
}

func TestLetterCanHoldVariantsAndUnexportedFields(t *testing.T) {
	parcel := savepoint.NewMail("parcel", func(s *savepoint.State, items []rpgItem) error {
		gold.Set(s, items[0].(rpgPotion).heals+items[1].(*rpgSword).wear)
		return nil
	}, savepoint.Unexported(), savepoint.Variant[rpgPotion]("potion"), savepoint.Variant[*rpgSword]("sword"))
	config := serverConfig()
	config.Mail = []savepoint.MailKind{parcel}
	onBothStores(t, config, func(f *fixture) {
		f.done(parcel.Send(f.Runtime, "ann", []rpgItem{rpgPotion{heals: 20}, &rpgSword{wear: 3}}))
		f.restart()
		f.has(f.account("ann"), 23)
	})
}
