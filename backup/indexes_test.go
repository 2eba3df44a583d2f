package backup_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/storage"
)

func TestARecoveryHasTheIndexesAndUniqueValuesOfAllButTheErased(t *testing.T) {
	name := savepoint.NewUnique("name")
	indexed := func(index *savepoint.Index[int]) func(*savepoint.Config) {
		return func(c *savepoint.Config) { c.Indexes = []savepoint.IndexKind{index} }
	}
	onEachStore(t, func(t *testing.T, newStore func() storage.Store) {
		richest := savepoint.NewIndex("richest", func(s *savepoint.State) (int, bool) { return gold.Get(s), true })
		g, place := openGame(t, newStore(), indexed(richest)), backup.Folder(t.TempDir())
		_, err := richest.Top(t.Context(), g.Runtime, 1)
		check(t, err)
		for i, account := range []string{"ann", "bob", "cy"} {
			g.set(account, i+1)
			check(t, name.Claim(g.Runtime, account, "the "+account).Wait(t.Context()))
		}
		schedule := g.start(place, backup.Options{})
		before := now(t, schedule)
		g.erase("bob")
		now(t, schedule)

		// With this function, only entries that the backup has carried can be right.
		carried := savepoint.NewIndex("richest", func(*savepoint.State) (int, bool) { return -1, true })
		then, _ := recovered(t, place, before.ID, newStore(), indexed(carried))
		top, err := carried.Top(t.Context(), then.Runtime, 10)
		if check(t, err); fmt.Sprint(top) != "[{cy 3} {ann 1}]" {
			t.Errorf("the index has %v", top)
		}
		if owner, err := name.Owner(t.Context(), then.Runtime, "the ann"); owner != "ann" {
			t.Errorf("Ann's name belongs to %q, %v", owner, err)
		}
		if _, err := name.Owner(t.Context(), then.Runtime, "the bob"); !errors.Is(err, savepoint.ErrNotFound) {
			t.Errorf("Bob's name gives %v", err)
		}
	})
}
