package acceptance

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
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
		mustMatch(f, []int{f.storedGold("ann"), f.storedGold("cy"), f.worldGold("bank")}, []int{7, 999, 4})
	})
}
