package state_test

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"
	"weak"

	"pgregory.net/rapid"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

func TestPublishedValuesNeverChange(t *testing.T) {
	mine := inventory{Items: []stack{{ID: "hat"}}, Quests: map[string]int{"a": 1}}
	first := update(layoutOf(t, bag).Defaults(), func(d *state.Draft) { bag.Set(d, mine) })
	before := state.Fingerprint(first)

	mine.Items[0].ID, mine.Quests["a"] = "changed after Set", 2
	bag.Get(view(first)).Quests["a"] = 3
	second := update(first, func(d *state.Draft) {
		bag.Edit(d).Items[0].Count = 4
		bag.Edit(d).Quests["a"] = 5
	})

	equal(t, bag.Get(view(first)), inventory{Items: []stack{{ID: "hat"}}, Quests: map[string]int{"a": 1}})
	equal(t, bag.Get(view(second)), inventory{Items: []stack{{ID: "hat", Count: 4}}, Quests: map[string]int{"a": 5}})
	equal(t, state.Fingerprint(first), before)
	bag.Peek(view(first)).Quests["a"] = 6
	equal(t, state.Fingerprint(first) == before, false)
}

func TestAPointerFromEditOutlivesLaterCalls(t *testing.T) {
	root := update(layoutOf(t, wallet, scores).Defaults(), func(d *state.Draft) {
		money, score := wallet.Edit(d), scores.Edit(d, "500")
		wallet.Set(d, purse{10})
		scores.Set(d, "500", 10)
		for i := range 1000 {
			*scores.Edit(d, fmt.Sprint(i)) += 100
		}
		for id := range scores.All(d) {
			*scores.Edit(d, id) += 1000
		}
		money.Gold++
		*score++
	})
	equal(t, wallet.Get(view(root)).Gold, 11)
	equal(t, *scores.Peek(view(root), "500"), 1111)
}

func TestReadingGivesBackTheSameRoot(t *testing.T) {
	base := layoutOf(t, wallet, scores).Defaults()
	equal(t, base == update(base, func(d *state.Draft) {
		wallet.Get(d)
		scores.Delete(d, "absent")
	}), true)
}

func TestMisusePanicsClearly(t *testing.T) {
	root := layoutOf(t, wallet, scores).Defaults()
	panics(t, `part "wallet" was changed in a View`, func() { wallet.Edit(view(root)) })
	panics(t, `table "scores" was changed in a View`, func() { scores.Delete(view(root), "absent") })
	panics(t, `part "bag" is not in the Profile schema`, func() { bag.Get(view(root)) })
	var escaped *state.Draft
	update(root, func(d *state.Draft) { escaped = d })
	panics(t, "after its callback", func() { wallet.Peek(escaped) })
	panics(t, "after its callback", func() { scores.Set(escaped, "a", 1) })
}

func TestASmallUpdateAllocatesTwice(t *testing.T) {
	root := layoutOf(t, wallet, bag, scores).Defaults()
	equal(t, testing.AllocsPerRun(100, func() {
		root = update(root, func(d *state.Draft) { wallet.Edit(d).Gold++ })
	}), 2)
}

func TestOlderRootsAreCollected(t *testing.T) {
	root := update(layoutOf(t, wallet, scores).Defaults(), func(d *state.Draft) { scores.Set(d, "a", 1) })
	older := weak.Make(root)
	root = update(root, func(d *state.Draft) { wallet.Edit(d).Gold++ })
	runtime.GC()
	equal(t, older.Value() == nil, true)
	runtime.KeepAlive(root)
}

func TestAllSkipsDeletedRowsAndRowsAddedMeanwhile(t *testing.T) {
	fill := func(d *state.Draft) {
		for _, id := range []string{"a", "b", "c"} {
			scores.Set(d, id, 1)
		}
	}
	walk := func(d *state.Draft) {
		seen := map[string]int{}
		for id, score := range scores.All(d) {
			seen[id] = score
			scores.Set(d, id+"+", 0)
			scores.Delete(d, "b")
			scores.Set(d, "c", 7)
		}
		equal(t, seen, map[string]int{"a": 1, "c": 7})
	}
	empty := layoutOf(t, scores).Defaults()
	update(update(empty, fill), walk)
	update(empty, func(d *state.Draft) { fill(d); walk(d) })
}

func TestATableBehavesAsAMapInEveryVersion(t *testing.T) {
	layout := layoutOf(t, scores)
	rapid.Check(t, func(t *rapid.T) {
		roots, models := []*state.Root{layout.Defaults()}, []map[string]int{{}}
		encoder := new(state.Encoder)
		for range rapid.IntRange(1, 6).Draw(t, "versions") {
			from := len(roots) - 1 - rapid.IntRange(0, len(roots)-1).Draw(t, "back")
			model := maps.Clone(models[from])
			root := update(roots[from], func(d *state.Draft) {
				for range rapid.IntRange(0, 4).Draw(t, "runs") {
					changeRun(t, d, model)
				}
			})
			equal(t, state.Same(roots[from], root), maps.Equal(models[from], model))
			loaded, err := layout.Decode(encode(t, encoder, root), state.DecodeOptions{})
			succeeds(t, err)
			equal(t, state.Same(root, loaded) && state.Same(loaded, root), true)
			roots, models = append(roots, root, loaded), append(models, model, model)
		}
		for i, root := range roots {
			var ids []string
			for id, score := range scores.All(view(root)) {
				if ids = append(ids, id); score != models[i][id] || *scores.Peek(view(root), id) != score {
					t.Fatalf("version %d has %d in row %q, want %d", i, score, id, models[i][id])
				}
			}
			equal(t, slices.Equal(ids, slices.Sorted(maps.Keys(models[i]))), true)
			equal(t, scores.Len(view(root)), len(ids))
		}
	})
}

// changeRun does one thing to a run of ids long enough to split and merge nodes.
func changeRun(t *rapid.T, d *state.Draft, model map[string]int) {
	const span = 3000
	action := rapid.IntRange(0, 3).Draw(t, "action")
	format := rapid.SampledFrom([]string{"%04d", "%04d", "%d", "a long shared prefix \xff\x00%d"}).Draw(t, "format")
	at, stride := rapid.IntRange(0, span).Draw(t, "start"), rapid.SampledFrom([]int{1, span - 1, 7, 1237}).Draw(t, "stride")
	for range rapid.SampledFrom([]int{1, 40, 1000, 2900}).Draw(t, "length") {
		at = (at + stride) % span
		switch id := fmt.Sprintf(format, at); action {
		case 0:
			*scores.Edit(d, id)++
			model[id]++
		case 1:
			scores.Set(d, id, at)
			model[id] = at
		default:
			scores.Delete(d, id)
			delete(model, id)
		}
	}
}

func TestSettingEqualValuesChangesNothing(t *testing.T) {
	set := func(count int) func(*state.Draft) {
		return func(d *state.Draft) {
			bag.Set(d, inventory{Items: []stack{{Count: count}}})
			scores.Set(d, "a", 1)
		}
	}
	root := update(layoutOf(t, bag, scores).Defaults(), set(1))
	equal(t, state.Same(root, update(root, set(1))), true)
	equal(t, state.Same(root, update(root, set(2))), false)
	equal(t, state.Same(root, root.AtLevel("cave")), false)
}

// explored has been to the cave and is now in the town.
func explored(t *testing.T) *state.Root {
	root := layoutOf(t, wallet, doors, clock).Defaults().AtLevel("cave")
	root = update(root, func(d *state.Draft) {
		wallet.Edit(d).Gold = 5
		doors.Set(d, "gate", true)
		clock.Set(d, 0)
	})
	return update(root.AtLevel("town"), func(d *state.Draft) { doors.Set(d, "inn", true) })
}

func TestALevelIsFoundAsItWasLeft(t *testing.T) {
	root := explored(t)
	for _, root := range []*state.Root{root, load(t, save(t, root), state.DecodeOptions{Level: "town"}, wallet, doors, clock)} {
		town, cave := view(root), view(root.AtLevel("field").AtLevel("cave"))
		equal(t, maps.Collect(doors.All(town)), map[string]bool{"inn": true})
		equal(t, maps.Collect(doors.All(cave)), map[string]bool{"gate": true})
		equal(t, []int{clock.Get(town), clock.Get(cave), wallet.Get(town).Gold}, []int{12, 0, 5})
		equal(t, state.Same(root, root.AtLevel("cave").AtLevel("town")), true)
		equal(t, state.Same(root, update(root.AtLevel("cave"), func(d *state.Draft) { clock.Set(d, 1) }).AtLevel("town")), false)
	}
}

func TestAPartCanStartAndStopBeingPerLevel(t *testing.T) {
	carried := part[int]("clock")
	root := load(t, save(t, explored(t)), state.DecodeOptions{Level: "town"}, carried)
	equal(t, carried.Get(view(root)), 12)

	root = update(root, func(d *state.Draft) { carried.Set(d, 3) })
	root = load(t, save(t, root), state.DecodeOptions{Level: "town"}, clock)
	equal(t, []int{clock.Get(view(root)), clock.Get(view(root.AtLevel("cave")))}, []int{3, 0})
}

func TestSinglePartsMoveBetweenRootsWithAllTheirLevels(t *testing.T) {
	layout := layoutOf(t, wallet, doors, clock)
	from, err := layout.Decode(save(t, explored(t)), state.DecodeOptions{Level: "town"})
	succeeds(t, err)
	into := update(layout.Defaults().AtLevel("field"), func(d *state.Draft) { doors.Set(d, "replaced", true) }).AtLevel("cave")

	mixed, err := into.WithParts(from, []state.Definition{doors})
	succeeds(t, err)
	equal(t, mixed.Level(), "cave")
	equal(t, maps.Collect(doors.All(view(mixed))), map[string]bool{"gate": true})
	equal(t, []int{doors.Len(view(mixed.AtLevel("town"))), doors.Len(view(mixed.AtLevel("field")))}, []int{1, 0})
	equal(t, []int{wallet.Get(view(mixed)).Gold, clock.Get(view(mixed))}, []int{0, 12})

	_, err = into.WithParts(from, []state.Definition{bag})
	fails(t, err, errs.InvalidInput, `"bag"`)
}

func TestCompileRefusesBadSchemas(t *testing.T) {
	type hidden struct{ Inner struct{ Hook func() } }
	type ring []ring
	cycle := make(ring, 1)
	cycle[0] = cycle
	for mention, defs := range map[string][]state.Definition{
		`two parts are named "wallet"`: {wallet, table[int]("wallet")},
		"nothing to save":              {part[struct{}]("empty")},
		`part "p": field Inner.Hook`:   {part[hidden]("p")},
		"entry 2 is nil":               {wallet, (*state.Part[int])(nil)},
		"entry 1 is nil":               {nil},
		`part "ring": its Default`:     {state.NewPart("ring", &cycle, state.Options{})},
		"has no name":                  {part[int]("")},
	} {
		_, err := state.Compile("Game", defs)
		fails(t, err, errs.InvalidInput, "Game schema", mention)
	}
}
