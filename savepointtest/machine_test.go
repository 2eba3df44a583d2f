package savepointtest_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/savepointtest"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

func TestCrashKeepsOnlyWhatWasSavedAndRestartKeepsAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := savepointtest.Open(t, config)
		ann, ben := join(t, m, "ann"), join(t, m, "ben")
		must(t, errors.Join(ann.Update(buyPotion), ben.Update(buyPotion), ann.Save().Wait(t.Context())))
		m.Crash()
		if err := ben.Update(buyPotion); !errors.Is(err, savepoint.ErrClosed) {
			t.Errorf("a player from before the crash gave %v", err)
		}
		wantGold(t, join(t, m, "ann"), 10)
		ben = join(t, m, "ben")
		wantGold(t, ben, 30)

		must(t, ben.Update(buyPotion))
		m.Restart()
		wantGold(t, join(t, m, "ben"), 10)
		must(t, m.Close(t.Context()))
		m.Restart()
		wantGold(t, join(t, m, "ben"), 10)
	})
}

func TestFailNextWriteFailsOneSaveOfAnyKind(t *testing.T) {
	type holders struct {
		m        *savepointtest.Machine
		ann, ben *savepoint.Player
	}
	earn := func(s *savepoint.State) error {
		Wallet.Edit(s).Gold++
		return nil
	}
	for name, save := range map[string]func(holders) *savepoint.Op{
		"profile": func(h holders) *savepoint.Op {
			_ = h.ann.Update(earn)
			return h.ann.Save()
		},
		"slot": func(h holders) *savepoint.Op { return h.m.Game().Save("one") },
		"trade": func(h holders) *savepoint.Op {
			return h.m.Transact(func(tx *savepoint.Tx) error { return errors.Join(earn(tx.Of(h.ann)), earn(tx.Of(h.ben))) }, h.ann, h.ben)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := savepointtest.Open(t, config)
				h := holders{m, join(t, m, "ann"), join(t, m, "ben")}
				must(t, m.Game().New("meadow").Wait(t.Context()))
				for round := range 4 {
					m.FailNextWrite()
					if err := save(h).Wait(t.Context()); !errors.Is(err, savepoint.ErrStorageFailed) {
						t.Fatalf("round %d: the save gave %v", round, err)
					}
					must(t, save(h).Wait(t.Context()))
				}
			})
		})
	}
}

func TestTheGamesOwnStorageIsNeverTouched(t *testing.T) {
	dir := t.TempDir()
	for _, own := range []savepoint.Config{{Dir: dir}, {Storage: folder.New(dir)}, {Storage: folder.PerUser(dir)}} {
		m := savepointtest.Open(t, own)
		must(t, m.SignIn(0, "Ann").Wait(t.Context()))
		must(t, m.Join(savepoint.LocalUser(0)).Loaded().Wait(t.Context()))
		must(t, m.Game().New("meadow").Wait(t.Context()))
		must(t, m.Game().Save("one").Wait(t.Context()))
		m.Restart()
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("the real folder has %v, %v", entries, err)
	}
}

func TestUsersStayApartWhereTheGameKeepsThemApart(t *testing.T) {
	m := savepointtest.Open(t, savepoint.Config{Storage: folder.PerUser("saves"), Profile: config.Profile})
	for _, visit := range []struct {
		person string
		gold   int
	}{{"Ann", 30}, {"Ben", 30}, {"Ann", 10}} {
		must(t, m.SignIn(0, visit.person).Wait(t.Context()))
		p := m.Join(savepoint.LocalUser(0))
		must(t, p.Loaded().Wait(t.Context()))
		wantGold(t, p, visit.gold)
		_ = p.Update(buyPotion)
		m.Restart()
	}
}

func TestASchemaThatOpenRefusesEndsTheTest(t *testing.T) {
	type leaky struct {
		Name   string
		secret int
	}
	for want, schema := range map[string]savepoint.Schema{
		"secret":    {savepoint.NewPart[leaky]("leaky", savepoint.Default(leaky{secret: 1}))},
		"two parts": {Wallet, Wallet},
		"nil part":  {nil},
		"Default":   {savepoint.NewPart[int]("count", savepoint.Default("one"))},
	} {
		for _, use := range []func(testing.TB){
			func(t testing.TB) { savepointtest.State(t, schema) },
			func(t testing.TB) { savepointtest.Open(t, savepoint.Config{Profile: schema}) },
		} {
			if got := failuresOf(t, use); len(got) != 1 || !strings.Contains(got[0], want) {
				t.Errorf("got %q, want one failure that says %q", got, want)
			}
		}
	}
}

func TestBareStatesShareNothing(t *testing.T) {
	must(t, buyPotion(savepointtest.State(t, config.Profile)))
	if s := savepointtest.State(t, config.Profile); Wallet.Get(s).Gold != 30 || Bag.Len(s) != 0 {
		t.Errorf("a second state has %d gold and %d items", Wallet.Get(s).Gold, Bag.Len(s))
	}
}
