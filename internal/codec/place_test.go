package codec_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

func TestAStoredFieldGoesByNameThenByWasThenByGoNameThenByCase(t *testing.T) {
	type stored struct{ A, B, C, D int }
	type now struct {
		A     int `savepoint:"x"`
		Named int `savepoint:"A"`
		B     int `json:"y"`
		Was   int `savepoint:"z,was=Old,was=B"`
		NotC  int `json:"c"`
		C     int `json:"w"`
		Cased int `json:"d"`
	}
	same(t, reshaped[now](t, stored{1, 2, 3, 4}), now{Named: 1, Was: 2, C: 3, Cased: 4})
}

func TestAWeakerLikenessNeverOverwritesAStrongerOne(t *testing.T) {
	type now struct {
		Health int `savepoint:"Health,was=HP"`
	}
	b := plain[now](t)
	same(t, *b.load(plain[struct{ HP, Health int }](t).save(&struct{ HP, Health int }{1, 2})), now{2})
	same(t, b.reader.Unplaced, codec.Unplaced{Fields: []string{"HP"}, NeedsHistory: true})
}

type (
	Body   struct{ HP, Mana int }
	Vitals struct{ HP int }
	Frame  struct{ *Body }
)

func TestFieldsMoveIntoAndOutOfEmbeddedStructsAndPointers(t *testing.T) {
	type flat struct{ Gold, HP, Mana int }
	type byValue struct {
		Gold int
		Body
	}
	type byPointer struct {
		Gold int
		*Body
	}
	type split struct {
		Mana int
		*Vitals
		Gold int
	}
	type twoDeep struct {
		*Frame
		Gold int
	}
	shapes := [][]byte{
		plain[flat](t).save(&flat{1, 2, 3}), plain[byValue](t).save(&byValue{1, Body{2, 3}}), plain[byPointer](t).save(&byPointer{1, &Body{2, 3}}),
		plain[split](t).save(&split{3, &Vitals{2}, 1}), plain[twoDeep](t).save(&twoDeep{&Frame{&Body{2, 3}}, 1}),
	}
	for _, data := range shapes {
		same(t, *plain[flat](t).load(data), flat{1, 2, 3})
		same(t, *plain[byValue](t).load(data), byValue{1, Body{2, 3}})
		same(t, *plain[byPointer](t).load(data), byPointer{1, &Body{2, 3}})
		same(t, *plain[split](t).load(data), split{3, &Vitals{2}, 1})
		same(t, *plain[twoDeep](t).load(data), twoDeep{&Frame{&Body{2, 3}}, 1})
	}
	same(t, reshaped[byPointer](t, byPointer{Gold: 1}), byPointer{Gold: 1})

	// This is how format 1 stored an embedded pointer.
	type unmarked struct {
		Gold int
		Body *Body
	}
	same(t, reshaped[byValue](t, unmarked{1, &Body{2, 3}}), byValue{1, Body{2, 3}})
	same(t, reshaped[byPointer](t, unmarked{1, &Body{2, 3}}), byPointer{1, &Body{2, 3}})
}

// outcome says what becomes of from in a build that has a To.
func outcome[To, From any](t *testing.T, from From, dropped ...string) string {
	t.Helper()
	to := buildOf[To](t, codec.Options{Dropped: dropped})
	if _, err := to.tryLoad(plain[From](t).save(&from)); err != nil {
		fails(t, err, errs.MigrationFailed, "was=")
		fails(t, err, errs.MigrationFailed, "Dropped(")
		return "refused"
	}
	switch {
	case to.reader.Unplaced.NeedsHistory:
		return "reported"
	case to.reader.Carried != nil:
		return "carried quietly"
	}
	return "dropped"
}

// kept is a struct that keeps the field A, and whose other field comes and goes.
type kept[T any] struct {
	A   int
	Old T
}

type added[T any] struct {
	A   int
	New T
}

func TestAFieldWithNoPlaceIsRefusedOnlyIfItLooksRenamed(t *testing.T) {
	type onlyA struct{ A int }
	for i, c := range [][2]string{
		{"refused", outcome[added[int]](t, kept[int]{1, 900})},
		{"refused", outcome[added[*float64]](t, kept[int]{1, 900})},
		{"refused", outcome[added[any]](t, kept[string]{1, "a"})},
		{"refused", outcome[added[[]Body]](t, kept[[]Vitals]{1, []Vitals{{1}}})},
		{"refused", outcome[added[map[string]struct{}]](t, kept[map[string]struct{}]{1, map[string]struct{}{"a": {}}})},
		{"refused", outcome[added[time.Time]](t, kept[time.Time]{1, time.Unix(0, 0)})},
		{"refused", outcome[struct{ Inner Vitals }](t, Vitals{5})},
		{"reported", outcome[onlyA](t, kept[int]{1, 900})},
		{"reported", outcome[added[int8]](t, kept[int]{1, 900})},
		{"reported", outcome[added[[]string]](t, kept[[]int]{1, []int{1}})},
		{"reported", outcome[added[onlyA]](t, kept[Body]{1, Body{1, 2}})},
		{"reported", outcome[added[Body]](t, kept[Body]{A: 1})},
		{"carried quietly", outcome[added[int]](t, kept[int]{A: 1})},
		{"carried quietly", outcome[added[time.Time]](t, kept[time.Time]{A: 1})},
		{"dropped", outcome[added[int]](t, kept[int]{1, 900}, "Old")},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d is %s, want %s", i, c[1], c[0])
		}
	}
}

func TestAFieldCarriedFromLongAgoYieldsToANewOneOfItsName(t *testing.T) {
	between := plain[struct{ A int }](t)
	data := between.save(between.load(plain[kept[string]](t).save(&kept[string]{1, "gone"})))
	same(t, *plain[kept[string]](t).load(data), kept[string]{1, "gone"})
	now := plain[kept[int]](t)
	same(t, *now.load(now.save(now.load(data))), kept[int]{A: 1})
}

func defaults(values ...any) (o codec.Options) {
	for _, pointer := range values {
		o.Defaults = append(o.Defaults, reflect.ValueOf(pointer).Elem())
	}
	return o
}

func TestTheDefaultOfAStructFillsNewFieldsWhereverItIs(t *testing.T) {
	type then struct {
		List  []Vitals
		ByKey map[string]*Vitals
		Own   Vitals
	}
	type body struct {
		HP, Mana int
		Marks    map[string]int
	}
	type now struct {
		List       []body
		ByKey      map[string]*body
		Own, Added body
	}
	o := defaults(&body{9, 7, map[string]int{"a": 1}}, &now{Own: body{Mana: 1}})
	loaded := buildOf[now](t, o).load(plain[then](t).save(&then{List: []Vitals{{0}, {2}}, ByKey: map[string]*Vitals{"a": {3}, "nil": nil}}))
	loaded.List[0].Marks["a"]++ // each has a copy of its own
	marks := map[string]int{"a": 1}
	same(t, *loaded, now{
		List: []body{{0, 7, map[string]int{"a": 2}}, {2, 7, marks}}, ByKey: map[string]*body{"a": {3, 7, marks}, "nil": nil},
		Own: body{Mana: 1}, Added: body{9, 7, marks},
	})
}

func TestThePartsDefaultFillsNewFieldsInItsOwnKindInside(t *testing.T) {
	type then struct{ Holds []then }
	type now struct {
		Holds []now
		Size  int
	}
	same(t, *buildOf[now](t, defaults(&now{Size: 4})).load(plain[then](t).save(&then{[]then{{}}})), now{[]now{{Size: 4}}, 4})
}
