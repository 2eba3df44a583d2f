package codec_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// cell can reach other cells, and maps of them, in every way that there is.
type cell struct {
	Number int
	Next   *cell
	Many   []*cell
	Named  map[string]*cell
	Held   *map[string]*cell
	Any    any
}

var cellOptions = codec.Options{Variants: []codec.Variant{variant[*cell]("cell"), variant[map[string]*cell]("cells")}}

func randomCells(random *rand.Rand) *cell {
	cells, named := make([]*cell, 1+random.IntN(300)), make([]map[string]*cell, 5)
	for i := range cells {
		cells[i] = &cell{Number: i}
	}
	pick := func() *cell { return cells[random.IntN(len(cells))] }
	for i := range named {
		named[i] = map[string]*cell{"a": pick(), "b": pick(), "c": nil}
	}
	held, loop := new(named[0]), map[string]any{"cell": pick()}
	loop["self"] = loop
	rarely := 1 + random.IntN(200)
	for i, c := range cells[1:] {
		cells[i].Next = c
		switch random.IntN(5 * rarely) {
		case 0:
			c.Many = []*cell{pick(), nil, pick()}
		case 1:
			c.Named = named[random.IntN(len(named))]
		case 2:
			c.Held = held
		case 3:
			c.Held = new(named[random.IntN(len(named))])
		case 4:
			c.Any = []any{pick(), named[1], loop, (*cell)(nil)}[random.IntN(4)]
		}
	}
	return cells[0]
}

// shapeOf lists all that a value leads to, numbering pointers and maps as it
// meets them. Two graphs have one shape exactly if they are alike.
func shapeOf(root any) (shape []string, addresses map[unsafe.Pointer]int) {
	addresses = map[unsafe.Pointer]int{}
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		if kind := v.Kind(); (kind == reflect.Pointer || kind == reflect.Map) && !v.IsNil() {
			if number, seen := addresses[v.UnsafePointer()]; seen {
				shape = append(shape, fmt.Sprint("again ", number))
				return
			}
			addresses[v.UnsafePointer()] = len(addresses)
		}
		switch shape = append(shape, v.Kind().String()); v.Kind() {
		case reflect.Pointer, reflect.Interface:
			walk(v.Elem())
		case reflect.Struct:
			for i := range v.NumField() {
				walk(v.Field(i))
			}
		case reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case reflect.Map:
			byKey := map[string]reflect.Value{}
			for key, value := range v.Seq2() {
				byKey[key.String()] = value
			}
			for _, key := range slices.Sorted(maps.Keys(byKey)) {
				shape = append(shape, key)
				walk(byKey[key])
			}
		case reflect.Int:
			shape = append(shape, fmt.Sprint(v.Int()))
		}
	}
	walk(reflect.ValueOf(root))
	return shape, addresses
}

func TestRandomGraphsKeepTheirShapeInACopyAndALoad(t *testing.T) {
	byValue, byPointer := buildOf[cell](t, cellOptions), buildOf[*cell](t, cellOptions)
	for seed := range uint64(100) {
		root := randomCells(rand.New(rand.NewPCG(seed, 0)))
		want, originals := shapeOf(root)
		twins := append(byValue.twins(root), byValue.load(byPointer.save(&root)), *byPointer.load(byValue.save(root)))
		for _, twin := range byPointer.twins(&root) {
			twins = append(twins, *twin)
		}
		for i, twin := range twins {
			got, addresses := shapeOf(twin)
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d: twin %d has another shape", seed, i)
			}
			for address := range addresses {
				if _, shared := originals[address]; shared {
					t.Fatalf("seed %d: twin %d shares memory with the original", seed, i)
				}
			}
		}
	}
}

func TestValuesThatShareDifferentlyAreNotEqual(t *testing.T) {
	one := new(1)
	shared, apart := []*int{one, one}, []*int{one, new(1)}
	plan := plan[[]*int](t)
	same(t, plan.Equal(unsafe.Pointer(&shared), unsafe.Pointer(&apart)), false)
	same(t, plan.Equal(unsafe.Pointer(&apart), unsafe.Pointer(&shared)), false)
}

type link struct {
	Number     int
	Prev, Next *link
}

func chainOf(length int, bothWays bool) *link {
	var head *link
	for i := range length {
		if head = (&link{Number: i, Next: head}); bothWays && head.Next != nil {
			head.Next.Prev = head
		}
	}
	return head
}

// A walk that recursed would need hundreds of megabytes of stack, and one that
// was quadratic would never end.
func TestAMillionNodesSaveLoadAndCopyOnASmallStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	length := 1_000_000
	if testing.Short() {
		length /= 20
	}
	links := plain[link](t)
	for length, bothWays := range map[int]bool{length: true, length / 10: false} {
		head := chainOf(length, bothWays)
		loaded, left := links.load(links.save(links.copy(head))), length
		for l := loaded; l != nil; l = l.Next {
			if left--; l.Number != left || bothWays && l.Next != nil && l.Next.Prev != l {
				t.Fatalf("link %d is wrong", left)
			}
		}
		same(t, left, 0)
		same(t, links.plan.Equal(unsafe.Pointer(head), unsafe.Pointer(loaded)), true)
	}
}

func BenchmarkGraph(b *testing.B) {
	for _, length := range []int{10_000, 100_000, 1_000_000} {
		links, head := plain[link](b), chainOf(length, true)
		data := links.save(head)
		for _, step := range []struct {
			name string
			run  func()
		}{
			{"copy", func() { links.copy(head) }},
			{"save", func() { succeeds(b, new(codec.Writer).Value(links.plan, unsafe.Pointer(head))) }},
			{"load", func() { links.load(data) }},
		} {
			b.Run(fmt.Sprint(step.name, "/", length), func(b *testing.B) {
				for b.Loop() {
					step.run()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*length), "ns/node")
			})
		}
	}
}

func TestNestingStartsAgainBehindAPointerThatCanBeShared(t *testing.T) {
	type tower struct {
		Next *tower
		Nest nest
	}
	top := &tower{Nest: nestOf(codec.MaxDepth - 1)}
	for range 10 {
		top = &tower{Next: top}
	}
	plain[tower](t).twins(top)
}

func TestAPointerIntoAnotherValueIsRefused(t *testing.T) {
	type item struct{ Wear int }
	type twin item
	type hero struct {
		Slot  item
		Bag   []item
		Boxes map[string]*[2]item
		Held  *item
		Count *int
		Twin  *twin
		Mules map[string]struct{ Load []item }
	}
	for mention, point := range map[string]func(*hero){
		"field Held": func(h *hero) { h.Held = &h.Slot },
		"field Held:": func(h *hero) {
			h.Bag = make([]item, 1)
			h.Held = &h.Bag[0]
		},
		"field Held: it": func(h *hero) {
			h.Boxes = map[string]*[2]item{"a": {}}
			h.Held = &h.Boxes["a"][1]
		},
		"field Held: it points": func(h *hero) {
			h.Mules = map[string]struct{ Load []item }{"a": {make([]item, 3)}}
			h.Held = &h.Mules["a"].Load[2]
		},
		"field Count": func(h *hero) {
			h.Held = new(item)
			h.Count = &h.Held.Wear
		},
		"field Twin": func(h *hero) {
			h.Held = new(item)
			h.Twin = (*twin)(h.Held)
		},
	} {
		h := new(hero)
		point(h)
		fails(t, check(t, h), errs.InvalidInput, mention)
	}
	// Neighbours in memory are not inside each other, and slices may overlap.
	items := make([]item, 4)
	succeeds(t, check(t, &[]hero{{Bag: items[:2], Held: &items[2]}, {Bag: items[1:2], Held: &items[3]}}))
}

func TestASharedValueIsCopiedIntoATypeWithNoPointers(t *testing.T) {
	type item struct{ Wear int }
	sword := &item{7}
	same(t, reshaped[[]item](t, []*item{sword, sword}), []item{{7}, {7}})
}

func TestSharedValuesCannotBeCopiedOutWithoutBound(t *testing.T) {
	type fork struct{ Ways []*fork }
	type tree struct{ Ways []tree }
	f := new(fork)
	for range 60 {
		f = &fork{[]*fork{f, f}}
	}
	r := codec.Reader{Budget: 1 << 20}
	fails(t, r.Value(plan[tree](t), unsafe.Pointer(new(tree)), plain[fork](t).save(f)), errs.InvalidInput, "size limit")
}

func TestALoadPartsWhatOnlyTheDefaultShares(t *testing.T) {
	type pair struct{ Left, Right *int }
	loaded := pair{Left: new(1)}
	loaded.Right = loaded.Left
	succeeds(t, convert(t, &pair{new(2), new(3)}, &loaded))
	same(t, loaded, pair{new(2), new(3)})
}

func TestOnlyTypesThatCanHoldAnUnsavableValueAreChecked(t *testing.T) {
	same(t, []bool{plan[generated](t).CanFail(), plan[link](t).CanFail(), plan[map[string][]*inner](t).CanFail()}, []bool{true, false, false})
	same(t, []bool{plan[any](t).CanFail(), plan[nest](t).CanFail(), plan[map[float32]int](t).CanFail()}, []bool{true, true, true})
}

func TestAChangeMadeTwiceIsFoundInAGraph(t *testing.T) {
	type loop map[string]loop
	type world struct {
		Loop  loop
		Chain *link
		Gold  int
	}
	worlds, first := plain[world](t), &world{Loop: loop{}, Chain: chainOf(5000, true)}
	first.Loop["a"], first.Loop["b"] = first.Loop, first.Loop
	second := worlds.copy(first)
	second.Chain.Next.Number++
	twice := func(change func(*world)) bool {
		third := worlds.copy(second)
		change(third)
		return worlds.plan.ChangedTwice(unsafe.Pointer(first), unsafe.Pointer(second), unsafe.Pointer(third))
	}
	same(t, twice(func(w *world) { w.Gold, w.Loop["c"] = 1, nil }), false)
	same(t, twice(func(w *world) { w.Chain.Next.Number-- }), true)
}
