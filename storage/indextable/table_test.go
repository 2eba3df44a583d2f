package indextable_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/indextable"
)

var scores = storage.IndexID{Name: "score", Type: "int"}

func newTable() *indextable.Table {
	table := indextable.New()
	table.Declare(0, scores, storage.IndexID{Name: "guild", Type: "string"})
	table.Stale(scores, 1)
	return table
}

func put(table *indextable.Table, account string, score int64) {
	table.Put("id_"+account, 1, []byte(account), storage.NewIndexValues(0).With(scores, storage.IntValue(score), true))
}

// The store contract has too few accounts to split or join the runs of an order.
func TestThousandsOfChangesLeaveTheOrderOfASortedList(t *testing.T) {
	table, model, random := newTable(), map[string]int64{}, rand.New(rand.NewPCG(1, 1))
	for round := range 12 {
		for range 4000 {
			account := fmt.Sprint("p", random.IntN(3000))
			if random.IntN(10) < 9*(round%4/3)+1 {
				table.Delete("id_" + account)
				delete(model, account)
			} else {
				model[account] += random.Int64N(20)
				put(table, account, model[account])
			}
		}
		var want []storage.IndexEntry
		for account, score := range model {
			want = append(want, storage.IndexEntry{Account: account, Value: storage.IntValue(score)})
		}
		slices.SortFunc(want, func(a, b storage.IndexEntry) int {
			return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Account, b.Account))
		})
		if got, err := table.Find(storage.Query{Index: scores, Limit: 5000}); err != nil || !slices.Equal(got, want) || table.Len() != len(want) {
			t.Fatalf("round %d has %d entries and should have %d, or they are out of order: %v", round, len(got), len(want), err)
		}
		for i, entry := range want {
			if rank, _, err := table.Rank(scores, storage.Key{Name: "id_" + entry.Account}); rank != i+1 {
				t.Fatalf("%s has rank %d, %v; want %d", entry.Account, rank, err, i+1)
			}
		}
		var err error
		if round%2 == 0 {
			table = table.Clone()
		} else if table, err = indextable.Decode(table.AppendTo(nil)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestATableThatIsCutOffIsNeverTakenForWhole(t *testing.T) {
	table := newTable()
	put(table, "ann", 1)
	put(table, "bob", 2)
	data := table.AppendTo(nil)
	for end := range data {
		if cut, err := indextable.Decode(data[:end]); err == nil && len(cut.Indexes()) == 2 {
			t.Errorf("%d of %d bytes gave every index", end, len(data))
		}
	}
}

// Scores that jump about wait at the ends of many runs, and leave from there, between any two queries.
func TestQueriesBetweenJumpingScoresAgreeWithACount(t *testing.T) {
	table, model, random := newTable(), map[string]int64{}, rand.New(rand.NewPCG(2, 2))
	for step := range 40_000 {
		account, score := fmt.Sprint("p", random.IntN(1+min(step, 4000)>>random.IntN(6))), random.Int64N(1500)
		model[account] = score
		put(table, account, score)
		if step%37 != 0 {
			continue
		}
		want := 1
		for other, its := range model {
			if its > score || its == score && other < account {
				want++
			}
		}
		if rank, _, err := table.Rank(scores, storage.Key{Name: "id_" + account}); rank != want {
			t.Fatalf("step %d: %s has rank %d, %v; want %d", step, account, rank, err, want)
		}
	}
}
