package codec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// An older build's types lack the field Enchant.
type (
	oldItem struct {
		Name string
		Wear int
	}
	newItem struct {
		Name          string
		Wear, Enchant int
	}
	kit[Item any] struct {
		Hand, Back Item
		Bag        []Item
		Worn       map[string]*Item
		Belt       [2]Item
	}
)

// viaOlder returns a value after an older build has loaded, changed and saved it.
func viaOlder[New, Old any](t *testing.T, value New, change func(*Old)) New {
	t.Helper()
	newer, older := plain[New](t), plain[Old](t)
	loaded := older.load(newer.save(&value))
	change(loaded)
	return *newer.load(older.save(loaded))
}

func TestCarriedFieldsFollowTheirValuesOrStayBehind(t *testing.T) {
	type before = kit[newItem]
	type older = kit[oldItem]
	sword, stick := newItem{"sword", 1, 9}, newItem{"stick", 1, 2}
	plainSword := newItem{"sword", 1, 0}
	for name, c := range map[string]struct {
		from   before
		change func(*older)
		want   before
	}{
		"edited in place": {before{Hand: sword}, func(k *older) { k.Hand.Wear++ }, before{Hand: newItem{"sword", 2, 9}}},
		"replaced":        {before{Hand: sword}, func(k *older) { k.Hand.Name = "axe" }, before{Hand: newItem{"axe", 1, 0}}},
		"put into the bag": {
			before{Hand: sword, Bag: []newItem{stick}}, func(k *older) { k.Hand, k.Bag[0] = k.Bag[0], k.Hand }, before{Hand: stick, Bag: []newItem{sword}},
		},
		"swapped and edited": {
			before{Hand: sword, Back: stick}, func(k *older) { k.Hand, k.Back = oldItem{"stick", 5}, oldItem{"sword", 5} },
			before{Hand: newItem{"stick", 5, 0}, Back: newItem{"sword", 5, 0}},
		},
		"namesakes, both edited": {
			before{Belt: [2]newItem{sword, {"sword", 2, 3}}}, func(k *older) { k.Belt = [2]oldItem{{"sword", 8}, {"sword", 7}} },
			before{Belt: [2]newItem{{"sword", 8, 0}, {"sword", 7, 0}}},
		},
		"namesakes, one edited into the other": {
			before{Bag: []newItem{{"arrow", 10, 9}, {"arrow", 9, 1}}}, func(k *older) { k.Bag[0].Wear, k.Bag[1].Wear = 9, 8 },
			before{Bag: []newItem{{"arrow", 9, 0}, {"arrow", 8, 0}}},
		},
		"namesakes in fields, one edited into the other": {
			before{Hand: newItem{"arrow", 10, 9}, Back: newItem{"arrow", 9, 1}}, func(k *older) { k.Hand.Wear, k.Back.Wear = 9, 8 },
			before{Hand: newItem{"arrow", 9, 0}, Back: newItem{"arrow", 8, 0}},
		},
		"namesakes, one used up": {
			before{Bag: []newItem{{"arrow", 1, 9}, {"arrow", 2, 1}}}, func(k *older) { k.Bag = k.Bag[1:]; k.Bag[0].Wear-- },
			before{Bag: []newItem{{"arrow", 1, 0}}},
		},
		"edited, and a namesake found": {
			before{Bag: []newItem{sword}}, func(k *older) { k.Bag = []oldItem{{"sword", 2}, {"sword", 1}} },
			before{Bag: []newItem{{"sword", 2, 0}, plainSword}},
		},
		"namesakes, only one edited": {
			before{Bag: []newItem{sword, {"sword", 2, 3}}}, func(k *older) { k.Bag[1].Wear++ }, before{Bag: []newItem{sword, {"sword", 3, 3}}},
		},
		"namesakes, reordered": {
			before{Bag: []newItem{sword, {"sword", 2, 3}}}, func(k *older) { slices.Reverse(k.Bag) }, before{Bag: []newItem{{"sword", 2, 3}, sword}},
		},
		"twins, one removed": {before{Bag: []newItem{sword, plainSword}}, func(k *older) { k.Bag = k.Bag[1:] }, before{Bag: []newItem{plainSword}}},
		"twins, both kept": {
			before{Bag: []newItem{stick, sword, plainSword}}, func(k *older) { k.Bag = k.Bag[1:] }, before{Bag: []newItem{sword, plainSword}},
		},
		"true twins, one removed": {before{Bag: []newItem{sword, sword}}, func(k *older) { k.Bag = k.Bag[1:] }, before{Bag: []newItem{sword}}},
		"keys swapped": {
			before{Worn: map[string]*newItem{"a": &sword, "b": &stick}}, func(k *older) { k.Worn["a"], k.Worn["b"] = k.Worn["b"], k.Worn["a"] },
			before{Worn: map[string]*newItem{"a": &stick, "b": &sword}},
		},
		"shared, and edited": {
			before{Worn: map[string]*newItem{"a": &sword, "b": &sword}}, func(k *older) { k.Worn["a"].Wear++ },
			before{Worn: map[string]*newItem{"a": {"sword", 2, 9}, "b": {"sword", 2, 9}}},
		},
	} {
		t.Run(name, func(t *testing.T) { same(t, viaOlder(t, c.from, c.change), c.want) })
	}
}

func TestCarriedFieldsStayWithAStructThatHasNoNameAndNoRival(t *testing.T) {
	type newer struct {
		Stats  Body
		Quests map[string]struct{ Step, Reward int }
	}
	type older struct {
		Stats  Vitals
		Quests map[string]struct{ Step int }
	}
	got := viaOlder(t, newer{Body{1, 2}, map[string]struct{ Step, Reward int }{"a": {1, 5}, "b": {3, 6}}}, func(o *older) {
		o.Stats.HP, o.Quests["a"], o.Quests["b"] = 7, struct{ Step int }{2}, struct{ Step int }{4}
	})
	same(t, got, newer{Body{7, 2}, map[string]struct{ Step, Reward int }{"a": {2, 5}, "b": {4, 6}}})
}

func TestAStructWithNoNameIsNotTakenForTheOneWhoseNumbersItGrewInto(t *testing.T) {
	bodies := []Body{{1, 10}, {2, 20}, {5, 50}}
	same(t, viaOlder(t, bodies, func(v *[]Vitals) { (*v)[0].HP, (*v)[1].HP = 2, 3 }), []Body{{2, 0}, {3, 0}, {5, 50}})
	// The result is the same as if the second had been removed.
	same(t, viaOlder(t, bodies[:2], func(v *[]Vitals) { *v = (*v)[1:]; (*v)[0].HP-- }), []Body{{1, 0}})
	same(t, viaOlder(t, bodies, func(v *[]Vitals) { *v = append(*v, Vitals{7}) })[:3], bodies)
}

func TestARowThatIsGivenAnotherValueDoesNotPassOnItsCarriedFields(t *testing.T) {
	newer, older := plain[newItem](t), plain[oldItem](t)
	for swappable, want := range map[bool]int{false: 9, true: 0} {
		older.reader.Swappable = swappable
		older.load(newer.save(&newItem{"sword", 1, 9}))
		same(t, newer.load(older.save(&oldItem{"stick", 1})).Enchant, want)
	}
}

func TestACarriedFieldKeepsTheGraphThatOnlyItLeadsTo(t *testing.T) {
	type older struct{ Bag []*oldItem }
	type newer struct {
		Bag   []*oldItem
		Trail *link
	}
	got := viaOlder(t, newer{Trail: chainOf(200, true)}, func(o *older) {
		item := &oldItem{Name: "new"}
		o.Bag = []*oldItem{item, item}
	})
	gotShape, _ := shapeOf(got.Trail)
	wantShape, _ := shapeOf(chainOf(200, true))
	same(t, slices.Equal(gotShape, wantShape) && got.Bag[0] == got.Bag[1], true)
}

func TestACarriedPointerToWhatTheBuildCanChangeIsLeftToHistory(t *testing.T) {
	type older struct{ Bag []*oldItem }
	type newer struct {
		Bag  []*oldItem
		Held *oldItem
	}
	sword, build := &oldItem{Name: "sword"}, plain[older](t)
	build.load(plain[newer](t).save(&newer{[]*oldItem{sword}, sword}))
	stick := &oldItem{Name: "stick"}
	same(t, plain[newer](t).load(build.save(&older{[]*oldItem{stick, stick}})).Held, nil)
	same(t, build.reader.Unplaced.NeedsHistory, true)
}

func TestAnEmbeddedPointerThatABuildLacksIsCarriedWhole(t *testing.T) {
	type newer struct {
		Gold int
		*Body
	}
	same(t, viaOlder(t, newer{1, &Body{2, 3}}, func(o *struct{ Gold int }) { o.Gold++ }), newer{2, &Body{2, 3}})
}

// Each item has a name of its own, and an enchantment that follows from it.
func TestNoShuffleLandsACarriedFieldOnAnotherItem(t *testing.T) {
	places := func(k *kit[oldItem]) []*oldItem {
		return []*oldItem{&k.Hand, &k.Back, &k.Bag[0], &k.Bag[1], &k.Bag[2], k.Worn["a"], k.Worn["b"], &k.Belt[0], &k.Belt[1]}
	}
	for seed := range uint64(500) {
		random, made := rand.New(rand.NewPCG(seed, 0)), 0
		item := func() newItem {
			made++
			return newItem{fmt.Sprint(made), 0, made}
		}
		start := kit[newItem]{item(), item(), []newItem{item(), item(), item()}, map[string]*newItem{"a": new(item()), "b": new(item())}, [2]newItem{item(), item()}}
		got := viaOlder(t, start, func(k *kit[oldItem]) {
			for all := places(k); random.IntN(6) > 0; {
				switch a, b := all[random.IntN(len(all))], all[random.IntN(len(all))]; random.IntN(4) {
				case 0:
					a.Wear++
				case 1:
					*a = oldItem{Name: "found", Wear: 1}
				default:
					*a, *b = *b, *a
				}
			}
		})
		for _, it := range slices.Concat(got.Bag, got.Belt[:], []newItem{got.Hand, got.Back, *got.Worn["a"], *got.Worn["b"]}) {
			if own := fmt.Sprint(it.Enchant) == it.Name; !own && (it.Enchant != 0 || it.Wear == 0) {
				t.Fatalf("seed %d: got %+v", seed, it)
			}
		}
	}
}
