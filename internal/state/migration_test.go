package state_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

func steps(all ...state.Step) state.DecodeOptions {
	return state.DecodeOptions{Level: "town", Steps: all}
}

func TestStepsRenameRetypeAndSplitInOrder(t *testing.T) {
	type hero1 struct {
		Name string
		ID   uint64
	}
	type hero2 struct{ Names []string }
	first, renamed, second, id := part[hero1]("player"), part[hero1]("hero"), part[hero2]("hero"), part[uint64]("id")
	body := saved(t, func(d *state.Draft) {
		first.Set(d, hero1{"Ada", math.MaxUint64})
		blob.Set(d, []byte("dropped"))
		wallet.Edit(d).Gold = 3
	}, first, blob, wallet)

	root := load(t, body, steps(
		func(m *state.Migration) error {
			m.Remove("blob")
			return errors.Join(m.Rename("player", "hero"), m.Rename("wallet", "purse"), m.Rename("never saved", "hero"))
		},
		func(m *state.Migration) error {
			var d state.Draft
			m.Bind(&d)
			old := renamed.Get(&d)
			second.Set(&d, hero2{[]string{old.Name}})
			id.Set(&d, old.ID)
			return nil
		},
		func(m *state.Migration) error {
			wallet.Get(m.Draft())
			equal(t, []bool{m.Has("player"), m.Has("hero"), m.Has("blob"), m.Has("wallet")}, []bool{false, true, false, false})
			names := &second.Edit(m.Draft()).Names
			*names = append(*names, "Lovelace")
			return nil
		},
	), second, id, blob)

	equal(t, second.Get(view(root)).Names, []string{"Ada", "Lovelace"})
	equal(t, id.Get(view(root)), math.MaxUint64)
	equal(t, blob.Get(view(root)), nil)
	moved := part[purse]("purse")
	equal(t, moved.Get(view(load(t, save(t, root), state.DecodeOptions{}, moved))).Gold, 3)
}

func TestATableIsRetypedRowByRowUnderItsOwnName(t *testing.T) {
	purses, want := table[purse]("scores"), map[string]purse{}
	body := saved(t, func(d *state.Draft) {
		for i := range 200 {
			scores.Set(d, fmt.Sprint(i), i)
			want[fmt.Sprint(i)] = purse{i}
		}
	}, scores)
	delete(want, "7")
	root := load(t, body, steps(func(m *state.Migration) error {
		d := m.Draft()
		scores.Delete(d, "7")
		for id, score := range scores.All(d) {
			purses.Set(d, id, purse{score})
		}
		return nil
	}), purses)
	equal(t, maps.Collect(purses.All(view(root))), want)
}

func TestAMapBecomesATable(t *testing.T) {
	before := part[map[string]int]("scores")
	body := saved(t, func(d *state.Draft) { before.Set(d, map[string]int{"a": 1, "b": 2}) }, before)
	root := load(t, body, steps(func(m *state.Migration) error {
		for id, score := range before.Get(m.Draft()) {
			scores.Set(m.Draft(), id, score)
		}
		return nil
	}), scores)
	equal(t, maps.Collect(scores.All(view(root))), map[string]int{"a": 1, "b": 2})
}

func TestEditingThroughANarrowTypeKeepsTheOtherFields(t *testing.T) {
	body := saved(t, func(d *state.Draft) { bag.Set(d, inventory{Gold: 1, Items: []stack{{ID: "hat"}}}) }, bag)
	root := load(t, body, steps(func(m *state.Migration) error {
		part[purse]("bag").Edit(m.Draft()).Gold *= 100
		part[purse]("bag").Edit(m.Draft()).Gold++
		return nil
	}), bag)
	equal(t, bag.Get(view(root)), inventory{Gold: 101, Items: []stack{{ID: "hat"}}})
}

func TestEveryLevelCanBeMigrated(t *testing.T) {
	label := state.NewPart[string]("clock", nil, state.Options{PerLevel: true})
	root := load(t, save(t, explored(t)), steps(func(m *state.Migration) error {
		equal(t, m.Levels(), []string{"cave", "town"})
		for _, level := range m.Levels() {
			m.InLevel(level)
			label.Set(m.Draft(), fmt.Sprint(clock.Get(m.Draft()), ":00"))
		}
		return nil
	}), label)
	equal(t, []string{label.Get(view(root)), label.Get(view(root.AtLevel("cave")))}, []string{"12:00", "0:00"})
}

func TestAFailingStepFailsTheLoadAndChangesNothing(t *testing.T) {
	body, layout := saved(t, func(d *state.Draft) { wallet.Edit(d).Gold = 1 }, wallet, scores), layoutOf(t, wallet)
	var escaped *state.Draft
	spend := func(m *state.Migration) error {
		escaped = m.Draft()
		wallet.Edit(escaped).Gold = 0
		return nil
	}
	for mention, step := range map[string]state.Step{
		"no way":                    func(*state.Migration) error { return errors.New("no way") },
		"panicked: boom":            func(*state.Migration) error { panic("boom") },
		"taken":                     func(m *state.Migration) error { return m.Rename("wallet", "scores") },
		"after its callback":        func(*state.Migration) error { wallet.Get(escaped); return nil },
		"stored as a table":         func(m *state.Migration) error { part[int]("scores").Get(m.Draft()); return nil },
		"kind func":                 func(m *state.Migration) error { part[func()]("hook").Set(m.Draft(), nil); return nil },
		`part "wallet": field Gold`: func(m *state.Migration) error { part[struct{ Gold string }]("wallet").Get(m.Draft()); return nil },
	} {
		_, err := layout.Decode(body, steps(spend, step))
		fails(t, err, errs.MigrationFailed, mention)
	}
	equal(t, wallet.Get(view(load(t, body, state.DecodeOptions{}, wallet))).Gold, 1)
}

func TestAStepMustVisitEveryLevelOfWhatItChangesOrRemoves(t *testing.T) {
	body, layout := save(t, explored(t)), layoutOf(t, wallet, clock)
	for missed, step := range map[string]func(*state.Migration){
		`["cave"]`: func(m *state.Migration) {
			wallet.Set(m.Draft(), purse{clock.Get(m.Draft())})
			m.Remove("clock")
		},
		`["town"]`: func(m *state.Migration) {
			m.InLevel("cave")
			clock.Set(m.Draft(), 1)
		},
		"": func(m *state.Migration) { wallet.Set(m.Draft(), purse{clock.Get(m.Draft())}) },
	} {
		_, err := layout.Decode(body, steps(func(m *state.Migration) error {
			step(m)
			return nil
		}))
		if missed == "" {
			succeeds(t, err)
		} else {
			fails(t, err, errs.MigrationFailed, missed)
		}
	}
}

func TestAStepCannotEditAwayAPointerThatItsTypeLacks(t *testing.T) {
	type whole struct {
		Bag  []*purse
		Held *purse
	}
	hero, held := part[whole]("hero"), &purse{1}
	body := saved(t, func(d *state.Draft) { hero.Set(d, whole{[]*purse{held}, held}) }, hero)
	_, err := layoutOf(t, hero).Decode(body, steps(func(m *state.Migration) error {
		part[struct{ Bag []*purse }]("hero").Edit(m.Draft()).Bag[0].Gold++
		return nil
	}))
	fails(t, err, errs.MigrationFailed, "edit it through a type that has them")
}
