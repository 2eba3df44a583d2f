package state_test

import (
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

type (
	pet struct {
		Kind      string
		Level, XP int
	}
	narrowPet struct {
		Kind  string
		Level int
	}
)

// editedAs returns a value after a step has edited it as a Narrow.
func editedAs[Narrow, Whole any](t *testing.T, value Whole, edit func(*Narrow)) (result Whole, err error) {
	whole := part[Whole]("pets")
	root, err := layoutOf(t, whole).Decode(saved(t, func(d *state.Draft) { whole.Set(d, value) }, whole), steps(func(m *state.Migration) error {
		edit(part[Narrow]("pets").Edit(m.Draft()))
		return nil
	}))
	if err != nil {
		return result, err
	}
	return whole.Get(view(root)), nil
}

func TestAStepsEditKeepsEachFieldOnItsElementOrFails(t *testing.T) {
	train := func(pets *[]narrowPet) {
		for i := range *pets {
			(*pets)[i].Level++
		}
	}
	mixed, wolves := []pet{{"wolf", 1, 10}, {"cat", 2, 900}}, []pet{{"wolf", 1, 10}, {"wolf", 2, 900}}
	for name, c := range map[string]struct {
		from []pet
		edit func(*[]narrowPet)
		want []pet // nil if the step must fail
	}{
		"all edited":                 {mixed, train, []pet{{"wolf", 2, 10}, {"cat", 3, 900}}},
		"one renamed":                {mixed, func(p *[]narrowPet) { (*p)[1].Kind = "lynx" }, []pet{{"wolf", 1, 10}, {"lynx", 2, 900}}},
		"one removed":                {mixed, func(p *[]narrowPet) { *p = (*p)[1:] }, mixed[1:]},
		"reordered and edited":       {mixed, func(p *[]narrowPet) { slices.Reverse(*p); train(p) }, []pet{{"cat", 3, 900}, {"wolf", 2, 10}}},
		"namesakes that carry alike": {[]pet{{"wolf", 1, 5}, {"wolf", 2, 5}}, train, []pet{{"wolf", 2, 5}, {"wolf", 3, 5}}},
		"namesakes edited":           {wolves, train, nil},
		"namesakes, one removed":     {wolves, func(p *[]narrowPet) { *p = (*p)[1:] }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := editedAs(t, c.from, c.edit)
			if equal(t, got, c.want); c.want == nil {
				fails(t, err, errs.MigrationFailed, `"XP"`, "give the step's type")
			}
		})
	}
}

func TestAStepFailsIfItsEditWouldLoseOrSwapTheFieldsOfOtherStructs(t *testing.T) {
	_, err := editedAs(t, []struct{ Level, XP int }{{1, 10}, {5, 900}}, func(p *[]struct{ Level int }) { (*p)[0].Level, (*p)[1].Level = 2, 6 })
	fails(t, err, errs.MigrationFailed, `"XP"`)
	_, err = editedAs(t, [2]pet{{"wolf", 1, 10}, {"cat", 2, 900}}, func(p *[2]narrowPet) { *p = [2]narrowPet{{"cat", 3}, {"wolf", 2}} })
	fails(t, err, errs.MigrationFailed, `"XP"`)
}

func TestASetThatDropsAFieldWhichTheStepNeverReadIsReported(t *testing.T) {
	type before struct{ Level, Coins int }
	type after struct{ Level, Gold int }
	old, hero := part[before]("hero"), part[after]("hero")
	body := saved(t, func(d *state.Draft) { old.Set(d, before{1, 100}) }, old)
	rewrite := func(p *state.Part[after]) state.Step {
		return func(m *state.Migration) error { p.Set(m.Draft(), p.Get(m.Draft())); return nil }
	}
	look := func(m *state.Migration) error { old.Get(m.Draft()); return nil }
	for _, o := range []state.DecodeOptions{steps(rewrite(hero)), steps(look, rewrite(hero))} {
		reported := load(t, body, o, hero).Unplaced()
		equal(t, len(reported), 1)
		equal(t, reported[0].Fields, []string{"Coins"})
	}

	dropping := state.NewPart[after]("hero", nil, state.Options{Options: codec.Options{Dropped: []string{"Coins"}}})
	convert := func(m *state.Migration) error {
		coins := old.Get(m.Draft()).Coins
		hero.Set(m.Draft(), after{hero.Get(m.Draft()).Level, coins})
		return nil
	}
	for _, step := range []state.Step{rewrite(dropping), convert} {
		equal(t, load(t, body, steps(step), hero).Unplaced(), nil)
	}
}
