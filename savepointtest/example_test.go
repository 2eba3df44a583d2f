package savepointtest_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/savepointtest"
)

// These tests are the examples of docs/testing.md.

type Purse struct{ Gold int }

var (
	Wallet = savepoint.NewPart[Purse]("wallet", savepoint.Default(Purse{Gold: 30}))
	Bag    = savepoint.NewTable[int]("bag")
	config = savepoint.Config{Dir: "saves", Profile: savepoint.Schema{Wallet, Bag}}
)

func buyPotion(s *savepoint.State) error {
	if Wallet.Peek(s).Gold < 20 {
		return errors.New("not enough gold")
	}
	Wallet.Edit(s).Gold -= 20
	*Bag.Edit(s, "potion")++
	return nil
}

func TestThirtyGoldBuysOnePotion(t *testing.T) {
	s := savepointtest.State(t, config.Profile)
	if buyPotion(s) != nil || buyPotion(s) == nil || Wallet.Get(s).Gold != 10 {
		t.Errorf("%d gold is left", Wallet.Get(s).Gold)
	}
}

func TestAPurchaseSavesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := savepointtest.Open(t, config)
		must(t, join(t, m, "ann").Update(buyPotion))
		time.Sleep(time.Minute) // virtual: it takes no time
		m.Crash()
		wantGold(t, join(t, m, "ann"), 10)
	})
}

func TestAFailedSaveIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := savepointtest.Open(t, config)
		ann := join(t, m, "ann")
		must(t, ann.Update(buyPotion))
		m.FailNextWrite()
		if err := ann.Save().Wait(t.Context()); !errors.Is(err, savepoint.ErrStorageFailed) {
			t.Fatalf("the save gave %v", err)
		}
		time.Sleep(time.Second)
		m.Crash()
		wantGold(t, join(t, m, "ann"), 10)
	})
}

func TestVersionOneDoublesTheGold(t *testing.T) {
	m := savepointtest.Open(t, config)
	must(t, join(t, m, "ann").Update(buyPotion))
	m.Config.Version = 1
	m.Config.Migrations = []savepoint.Migration{{To: 1, Profile: doubleGold}}
	m.Restart()
	wantGold(t, join(t, m, "ann"), 20)
}

func doubleGold(old *savepoint.OldRecord) error {
	Wallet.Edit(old.State).Gold *= 2
	return nil
}

func join(t testing.TB, m *savepointtest.Machine, account string) *savepoint.Player {
	t.Helper()
	p := m.Join(savepoint.Account(account))
	must(t, p.Loaded().Wait(t.Context()))
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantGold(t testing.TB, p *savepoint.Player, want int) {
	t.Helper()
	must(t, p.View(func(s *savepoint.State) error {
		if got := Wallet.Get(s).Gold; got != want {
			t.Errorf("%s has %d gold, want %d", p.Key(), got, want)
		}
		return nil
	}))
}

func TestTheSavesOfEveryReleaseStillLoad(t *testing.T) {
	m := savepointtest.Open(t, config)
	must(t, join(t, m, "ann").Update(buyPotion))
	m.KeepSaves("testdata/saves/v1.0") // written once; commit it with the release
	savepointtest.CheckSaves(t, config, "testdata/saves")
}

func TestNoCrashMakesOrDestroysGold(t *testing.T) {
	pay := func(t *testing.T, m *savepointtest.Machine, random *rand.Rand) {
		ann, bob, amount := join(t, m, "ann"), join(t, m, "bob"), random.IntN(9)
		m.Transact(func(tx *savepoint.Tx) error {
			Wallet.Edit(tx.Of(ann)).Gold -= amount
			Wallet.Edit(tx.Of(bob)).Gold += amount
			return nil
		}, ann, bob)
	}
	savepointtest.RandomCrashes(t, config, savepointtest.Trial{
		Actions:   []func(*testing.T, *savepointtest.Machine, *rand.Rand){pay},
		Invariant: sixtyGoldInAll,
	})
}

func sixtyGoldInAll(t *testing.T, m *savepointtest.Machine) error {
	total := 0
	for _, account := range []string{"ann", "bob"} {
		must(t, join(t, m, account).View(func(s *savepoint.State) error {
			total += Wallet.Get(s).Gold
			return nil
		}))
	}
	if total != 60 {
		return fmt.Errorf("they have %d gold", total)
	}
	return nil
}
