package savepointtest

import (
	"errors"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/savepoint-runtime/savepoint"
)

// The payment waits for both of its saves, so only a cut in the middle of the
// action can show that they are not one.
func TestRandomCrashesFindAPaymentThatIsSavedInTwoHalves(t *testing.T) {
	gold := savepoint.NewPart[int]("gold")
	add := func(t *testing.T, m *Machine, account string, amount int) (has int) {
		p := m.Join(savepoint.Account(account))
		must(t, p.Loaded().Wait(t.Context()))
		must(t, p.Update(func(s *savepoint.State) error {
			*gold.Edit(s) += amount
			has = gold.Get(s)
			return nil
		}))
		must(t, p.Save().Wait(t.Context()))
		return has
	}
	lost := errors.New("gold was lost")
	trial := Trial{
		Setup: func(t *testing.T, m *Machine) { add(t, m, "ann", 100) },
		Actions: []func(*testing.T, *Machine, *rand.Rand){func(t *testing.T, m *Machine, _ *rand.Rand) {
			add(t, m, "ann", -1)
			add(t, m, "bob", 1)
		}},
		Invariant: func(t *testing.T, m *Machine) error {
			if total := add(t, m, "ann", 0) + add(t, m, "bob", 0); total == 99 {
				return lost
			} else if total != 100 {
				t.Errorf("they have %d gold", total)
			}
			return nil
		},
	}
	found := 0
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			if errors.Is(trial.run(t, savepoint.Config{Profile: savepoint.Schema{gold}}, seed), lost) {
				found++
			}
		})
	}
	if found == 0 {
		t.Error("no run found the fault")
	}
}
