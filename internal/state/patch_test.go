package state_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

type gear struct {
	Name  string
	Count int
	Runes []int16
}

type steed struct {
	Speed float64
	Bags  []string
}

// adventurer has every kind of value that a patch goes into.
type adventurer struct {
	Gold   int64
	Motto  string
	Born   time.Time
	Bag    []gear
	Log    []uint32
	Quests map[string]gear
	Tally  map[string]int
	Chunks map[[2]int][]byte
	Odds   map[float64]bool
	Skills [40]struct{ Level, Practice int32 }
	Fog    []byte
	Seal   [48]byte
	Steed  *steed
	Family []descendant
}

type descendant struct {
	Age      int
	Children []descendant
}

// party shares its members, so its patches come from its bytes.
type party struct {
	Members []*gear
	Leader  *gear
	Notes   map[string]any
}

var (
	hero    = part[adventurer]("hero")
	company = part[party]("company")
	ledger  = part[*messages.Header]("ledger")
	stock   = table[gear]("stock")
	visited = table[struct{}]("visited")

	patchedDefs = []state.Definition{hero, company, ledger, stock, visited, blob, wallet}
)

type dice struct{ *rand.Rand }

func (d dice) word() string {
	return []string{"", "axe", "\xff", "a much longer name for a thing"}[d.IntN(4)] + fmt.Sprint(d.IntN(1<<d.IntN(12)))
}
func (d dice) number() int { return d.IntN(1<<d.IntN(40)) - 9 }
func (d dice) byte() byte  { return byte(d.IntN(256)) }
func (d dice) gear() gear {
	return gear{d.word(), d.number(), reshaped(d, nil, func() int16 { return int16(d.IntN(999)) }, 3)}
}

// reshaped makes one of the changes that games make to a slice.
func reshaped[T any](d dice, list []T, fresh func() T, usual int) []T {
	at := d.IntN(len(list) + 1)
	switch choice := d.IntN(200); {
	case choice == 0:
		return nil
	case choice == 1:
		return list[:0]
	case len(list) < usual/2:
		for len(list) < usual {
			list = append(list, fresh())
		}
	case choice < 40:
		return append(list, fresh())
	case choice < 70:
		return slices.Insert(list, at, fresh(), fresh())
	case choice < 110:
		return slices.Delete(list, at, min(len(list), at+1+d.IntN(4)))
	case choice < 130 && len(list) > 0:
		return append(list[1:], fresh())
	case at < len(list):
		list[at] = fresh()
	}
	return list
}

func rekeyed[K comparable, V any](d dice, m map[K]V, key func() K, value func() V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	for range 1 + d.IntN(3) {
		if d.IntN(3) == 0 {
			delete(m, key())
		} else {
			m[key()] = value()
		}
	}
	if d.IntN(300) == 0 {
		return nil
	}
	return m
}

func (d dice) editHero(h *adventurer) {
	switch d.IntN(13) {
	case 0:
		h.Gold, h.Motto = int64(d.number()), d.word()
	case 1:
		h.Born = time.Unix(int64(d.IntN(1e9)), 0).UTC()
	case 2:
		h.Bag = reshaped(d, h.Bag, d.gear, 60)
	case 3:
		if len(h.Bag) > 0 {
			g := &h.Bag[d.IntN(len(h.Bag))]
			g.Runes = reshaped(d, g.Runes, func() int16 { return 7 }, 3)
		}
	case 4:
		h.Log = reshaped(d, h.Log, func() uint32 { return uint32(d.IntN(3)) }, 250)
	case 5:
		h.Quests, h.Tally = rekeyed(d, h.Quests, d.word, d.gear), rekeyed(d, h.Tally, d.word, d.number)
	case 6:
		h.Chunks = rekeyed(d, h.Chunks, func() [2]int { return [2]int{d.IntN(4) - 2, 30 * d.IntN(2)} }, func() []byte { return reshaped(d, make([]byte, 40), d.byte, 40) })
	case 7:
		h.Odds = rekeyed(d, h.Odds, func() float64 { return float64(d.IntN(4)) / 3 }, func() bool { return d.IntN(2) == 0 })
	case 8:
		h.Skills[d.IntN(len(h.Skills))].Practice = int32(d.number())
	case 9:
		h.Fog = reshaped(d, h.Fog, d.byte, 600)
	case 10:
		h.Seal[d.IntN(len(h.Seal))]++
	case 11:
		if h.Steed == nil || d.IntN(9) == 0 {
			h.Steed = []*steed{nil, {}}[d.IntN(2)]
		} else {
			h.Steed.Speed, h.Steed.Bags = d.Float64(), reshaped(d, h.Steed.Bags, d.word, 4)
		}
	case 12:
		line := &h.Family
		for range d.IntN(14) { // deeper than a patch goes
			if len(*line) == 0 {
				*line = append(*line, descendant{})
			}
			line = &(*line)[0].Children
		}
		*line = reshaped(d, *line, func() descendant { return descendant{Age: d.IntN(99)} }, 2)
	}
}

func (d dice) edit(s *state.Draft) {
	switch d.IntN(12) {
	case 0:
		p := company.Edit(s)
		if p.Members = reshaped(d, p.Members, func() *gear { return new(d.gear()) }, 40); len(p.Members) > 0 && d.IntN(4) == 0 {
			p.Leader = p.Members[d.IntN(len(p.Members))]
		}
		p.Notes = rekeyed(d, p.Notes, d.word, func() any { return d.number() })
	case 1:
		names := reshaped(d, ledger.Get(s).GetMovedFrom(), func() string { return fmt.Sprint("name", d.number()) }, 80)
		ledger.Set(s, &messages.Header{MovedFrom: names, Revision: uint64(d.IntN(999))})
	case 2:
		blob.Set(s, reshaped(d, blob.Get(s), d.byte, 3000))
	case 3:
		wallet.Edit(s).Gold++
	case 4, 5, 6:
		d.editRows(s)
	default:
		d.editHero(hero.Edit(s))
	}
}

func (d dice) editRows(s *state.Draft) {
	count := 1 + d.IntN(3)
	if d.IntN(30) == 0 {
		count = 1500
	}
	removes, first := d.IntN(3) == 0, d.IntN(2000)
	for i := range count {
		id := strings.TrimPrefix(fmt.Sprint((first+i)%2000), "0") // some ids are longer, and one is empty
		if removes {
			stock.Delete(s, id)
			visited.Delete(s, id)
		} else {
			stock.Set(s, id, d.gear())
			visited.Edit(s, id)
		}
	}
}

// contents returns what each part or table of a body holds, byte for byte.
func contents(t tester, body record.Body) map[string]string {
	t.Helper()
	all := map[string][]byte{}
	for _, section := range body.Sections {
		content, err := section.Content(nil)
		succeeds(t, err)
		if section.Encoding != record.Rows {
			all[section.Name] = append([]byte{byte(section.Encoding)}, content...)
			continue
		}
		all[section.Name] = append(all[section.Name], ""...)
		succeeds(t, codec.EachRow(content, func(id, value []byte) error {
			all[section.Name] = append(codec.AppendBytes(all[section.Name], id), value...)
			return nil
		}))
	}
	texts := map[string]string{}
	for name, content := range all {
		texts[name] = string(content)
	}
	return texts
}

func reparsed(t tester, pieces [][]byte) record.Body {
	t.Helper()
	parsed, err := record.Parse(bytes.Join(pieces, nil), limit)
	succeeds(t, err)
	return parsed.Body
}

func TestAnySequenceOfEditsLoadsAsAWholeEncodingDoes(t *testing.T) {
	layout, patched := layoutOf(t, patchedDefs...), map[string]int{}
	seeds := uint64(3)
	if testing.Short() {
		seeds = 1
	}
	for seed := range seeds {
		d, encoder, root := dice{rand.New(rand.NewPCG(seed, 1))}, &state.Encoder{Patching: true}, layout.Defaults()
		earlier, builder := root, new(record.Builder)
		for save := range 500 {
			root = update(root, func(s *state.Draft) {
				for range 1 + d.IntN(3) {
					d.edit(s)
				}
			})
			if choice := d.IntN(60); choice == 0 {
				root = earlier // as after a failover
			} else if choice == 1 {
				earlier = root
			}
			built, err := builder.Build(&messages.Header{}, nil, encode(t, encoder, root), limit)
			succeeds(t, err)
			body := reparsed(t, built)
			got, want := contents(t, body), contents(t, encode(t, new(state.Encoder), root))
			for name := range want {
				if got[name] != want[name] {
					t.Fatalf("seed %d, save %d: %q differs:\n%s", seed, save, name, cmp.Diff([]byte(want[name]), []byte(got[name])))
				}
			}
			for _, section := range body.Sections {
				if section.IsPatched() {
					patched[section.Name]++
				}
			}
			if d.IntN(25) == 0 {
				loaded, err := layout.Decode(body, state.DecodeOptions{})
				succeeds(t, err)
				if d.IntN(2) == 0 { // otherwise it stays to be decoded by the next edits
					equal(t, state.Same(loaded, root), true)
				}
				root = loaded
				encoder.Reset(root)
			}
		}
	}
	for _, def := range patchedDefs {
		if def != wallet && patched[def.Name()] < 100 {
			t.Errorf("%q had patches in only %d saves", def.Name(), patched[def.Name()])
		}
	}
}

// newBytes returns how much of a record a store has to write, given the one before.
func newBytes(before, after [][]byte) (count int) {
	known := map[*byte]int{}
	for _, piece := range before {
		known[&piece[0]] = len(piece)
	}
	for _, piece := range after {
		count += max(0, len(piece)-known[&piece[0]])
	}
	return count
}

func TestASaveCostsWhatHasChangedAndARecordDoesNotGrow(t *testing.T) {
	if testing.Short() {
		t.Skip("it has one goroutine, and is slow under the race detector")
	}
	d := dice{rand.New(rand.NewPCG(2, 2))}
	full := update(layoutOf(t, patchedDefs...).Defaults(), func(s *state.Draft) {
		h, p, header := hero.Edit(s), company.Edit(s), &messages.Header{}
		h.Quests = map[string]gear{}
		for i := range 2000 {
			h.Bag, h.Quests[fmt.Sprint(i)], p.Members = append(h.Bag, d.gear()), d.gear(), append(p.Members, new(d.gear()))
			header.MovedFrom = append(header.MovedFrom, fmt.Sprint("name", d.Int()))
		}
		for i := range 20_000 {
			stock.Set(s, fmt.Sprint(i), d.gear())
		}
		p.Leader = p.Members[5]
		ledger.Set(s, header)
		blob.Set(s, noise(100_000))
	})
	for name, edit := range map[string]func(*state.Draft){
		"a field":          func(s *state.Draft) { hero.Edit(s).Bag[d.IntN(2000)].Count = d.number() },
		"a rolling log":    func(s *state.Draft) { hero.Edit(s).Bag = slices.Concat(hero.Peek(s).Bag[1:], []gear{d.gear()}) },
		"a map's entry":    func(s *state.Draft) { hero.Edit(s).Quests[fmt.Sprint(d.IntN(2000))] = d.gear() },
		"a graph's node":   func(s *state.Draft) { company.Edit(s).Members[d.IntN(2000)].Count = d.number() },
		"a protobuf field": func(s *state.Draft) { (*ledger.Edit(s)).MovedFrom[d.IntN(2000)] = fmt.Sprint("name", d.Int()) },
		"a byte":           func(s *state.Draft) { (*blob.Edit(s))[d.IntN(100_000)]++ },
		"a row":            func(s *state.Draft) { stock.Set(s, fmt.Sprint(d.IntN(20_000)), d.gear()) },
	} {
		// It starts from a load, whose sections the first save builds on too.
		encoder := &state.Encoder{Patching: true}
		data := bytes.Join(pieces(t, encoder, full), nil)
		parsed, err := record.Parse(data, limit)
		succeeds(t, err)
		root := load(t, parsed.Body, state.DecodeOptions{}, patchedDefs...)
		encoder.Reset(root)
		const saves = 270
		last, written := parsed.Pieces(data), 0
		for range saves {
			root = update(root, edit)
			next := pieces(t, encoder, root)
			last, written = next, written+newBytes(last, next)
		}
		if size := newBytes(nil, last); written/saves > 1500 || size > len(data)*4/3 {
			t.Errorf("changing %s wrote %d bytes a save, and took the record from %d bytes to %d", name, written/saves, len(data), size)
		}
	}
}

func TestWhatIsRemovedLeavesTheRecord(t *testing.T) {
	encoder := &state.Encoder{Patching: true}
	root := update(layoutOf(t, hero, stock).Defaults(), func(s *state.Draft) {
		hero.Edit(s).Fog = noise(50_000)
		for i := range 3000 {
			stock.Set(s, fmt.Sprint(i), gear{Name: string(noise(i + 200)[i:])})
		}
	})
	full := newBytes(nil, pieces(t, encoder, root))
	for i := range 2900 {
		root = update(root, func(s *state.Draft) {
			stock.Delete(s, fmt.Sprint(i*7%3000))
			hero.Edit(s).Fog = nil
		})
		encode(t, encoder, root)
	}
	if left := newBytes(nil, pieces(t, encoder, root)); left > full/15 {
		t.Errorf("%d bytes of %d are left", left, full)
	}
}

func TestAValueThatTheGameWroteToAfterItsUpdateStillSavesWhole(t *testing.T) {
	var keptHero *adventurer
	var keptBytes []byte
	for _, misuse := range []func(){
		func() { keptHero.Bag = append(keptHero.Bag, gear{}, gear{}) },
		func() { keptHero.Bag[3].Runes[0] = 9 },
		func() { keptHero.Quests["new"] = gear{Count: 1} },
		func() { keptHero.Quests["old"] = gear{Count: 2} },
		func() { keptHero.Steed.Speed = 3 },
		func() { keptHero.Tally["old"]++ },
		func() { delete(keptHero.Tally, "old") },
		func() { keptBytes[70]++ },
	} {
		encoder := &state.Encoder{Patching: true}
		root := update(layoutOf(t, hero, blob).Defaults(), func(s *state.Draft) {
			blob.Set(s, noise(2000))
			keptHero, keptBytes = hero.Edit(s), *blob.Peek(s)
			*keptHero = adventurer{Fog: noise(2000), Bag: []gear{3: {Runes: []int16{1}}}, Quests: map[string]gear{"old": {}}, Steed: &steed{}, Tally: map[string]int{"old": 1}}
		})
		encode(t, encoder, root)
		misuse()
		root = update(root, func(s *state.Draft) {
			h := hero.Edit(s)
			h.Bag[len(h.Bag)-1].Count++
			(*blob.Edit(s))[0]++
		})
		equal(t, contents(t, reparsed(t, pieces(t, encoder, root))), contents(t, encode(t, new(state.Encoder), root)))
	}
}

func TestPatchesNeverTakeARecordPastTheLimit(t *testing.T) {
	encoder, root := &state.Encoder{Patching: true}, layoutOf(t, blob).Defaults()
	for i := range 100 {
		data := noise(10_000)
		data[i*90]++
		root = update(root, func(s *state.Draft) { blob.Set(s, data) })
		body, err := encoder.Encode(root, 10_200)
		succeeds(t, err)
		_, err = record.Build(&messages.Header{}, nil, body, 10_200)
		succeeds(t, err)
	}
}

func TestALoadDecodesOnlyWhatIsUsedOrCouldFail(t *testing.T) {
	type before struct{ Names []string }
	type after struct{ Names []int }
	names := part[before]("names")
	layout := layoutOf(t, names, stock)
	root := update(layout.Defaults(), func(s *state.Draft) {
		names.Set(s, before{strings.Fields(strings.Repeat("a name ", 500))})
		for i := range 1000 {
			stock.Set(s, fmt.Sprint(i), gear{Name: "rope"})
		}
	})
	body := reparsed(t, pieces(t, &state.Encoder{Patching: true}, root))
	var loaded *state.Root
	if allocations := testing.AllocsPerRun(5, func() { loaded, _ = layout.Decode(body, state.DecodeOptions{}) }); allocations > 20 {
		t.Errorf("a load of 2,000 values allocated %v times", allocations)
	}
	equal(t, []int{len(names.Peek(view(loaded)).Names), stock.Len(view(loaded))}, []int{1000, 1000})

	_, err := layoutOf(t, part[after]("names")).Decode(body, state.DecodeOptions{})
	fails(t, err, errs.MigrationFailed, `part "names"`)

	// Only a forger can give a section a shape that its content lacks.
	forged := record.Body{Sections: []*record.Section{record.Packing{Shape: body.Sections[0].Shape()}.Section(body.Sections[0].Label, []byte{1}), body.Sections[1]}}
	_, err = layout.Decode(forged, state.DecodeOptions{Memory: 1 << 20})
	fails(t, err, errs.MigrationFailed, `part "names"`)
	loaded, err = layout.Decode(forged, state.DecodeOptions{})
	succeeds(t, err)
	var draft state.Draft
	draft.Begin(loaded, true)
	names.Edit(&draft)
	fails(t, draft.Check(), errs.MigrationFailed, `part "names"`)
}

func TestAPatchIsWholeOrGivenUpAtEveryLength(t *testing.T) {
	plan, err := codec.Compile(reflect.TypeFor[adventurer]())
	succeeds(t, err)
	d, before := dice{rand.New(rand.NewPCG(4, 4))}, layoutOf(t, hero).Defaults()
	for range 300 {
		after := update(before, func(s *state.Draft) { d.editHero(hero.Edit(s)) })
		old, next := hero.Peek(view(before)), hero.Peek(view(after))
		_, whole, _ := patchesBetween(t, old, next)
		var p codec.Patcher
		for most := range min(len(whole), 40) {
			p.Begin(most)
			if p.Values(plan, unsafe.Pointer(old), unsafe.Pointer(next)); !p.GivenUp() {
				t.Fatalf("within %d bytes the patch %x became %x", most, whole, p.Out)
			}
		}
		before = after
	}
}

// FuzzPatches applies anything as patches. Whatever is accepted must be a well-formed
// value, no longer than what went in.
func FuzzPatches(f *testing.F) {
	d, before := dice{rand.New(rand.NewPCG(3, 3))}, layoutOf(f, hero).Defaults()
	for range 60 {
		after := update(before, func(s *state.Draft) { d.editHero(hero.Edit(s)) })
		content, byValue, byBytes := patchesBetween(f, hero.Peek(view(before)), hero.Peek(view(after)))
		f.Add(content, byValue, byValue, false)
		f.Add(content, byBytes, []byte{}, false)
		before = after
	}
	f.Add([]byte("\xa1\x61a\x01"), []byte("\x2e\x13\x61b\x0c\x02"), []byte("\x26\x13\x61a\x04"), true)
	f.Fuzz(func(t *testing.T, content, first, second []byte, isRows bool) {
		patches := [][]byte{first}
		if len(second) > 0 {
			patches = append(patches, second)
		}
		out, err := codec.Apply(nil, content, patches, isRows)
		if err != nil {
			return
		}
		if len(out) > len(content)+len(first)+len(second) {
			t.Errorf("%d bytes came out", len(out))
		}
		if !codec.IsBytewise(first) && len(out) < codec.MaxDepth {
			succeeds(t, codec.Check(out))
		}
	})
}

func FuzzBytePatches(f *testing.F) {
	f.Add(noise(300), append(noise(300)[:100], noise(300)[103:]...))
	f.Add(make([]byte, 200), append([]byte{1}, make([]byte, 260)...))
	f.Fuzz(func(t *testing.T, before, after []byte) {
		var p codec.Patcher
		p.Begin(1 << 30)
		p.Bytes(before, after)
		out := before
		if len(p.Out) > 0 {
			var err error
			out, err = codec.Apply(nil, before, [][]byte{p.Out}, false)
			succeeds(t, err)
		}
		equal(t, string(out), string(after))
	})
}

func patchesBetween(t tester, before, after *adventurer) (content, byValue, byBytes []byte) {
	plan, err := codec.Compile(reflect.TypeFor[adventurer]())
	succeeds(t, err)
	var old, next codec.Writer
	succeeds(t, old.Value(plan, unsafe.Pointer(before)))
	succeeds(t, next.Value(plan, unsafe.Pointer(after)))
	var values, raw codec.Patcher
	values.Begin(limit)
	values.Values(plan, unsafe.Pointer(before), unsafe.Pointer(after))
	raw.Begin(limit)
	raw.Bytes(old.Out, next.Out)
	return old.Out, values.Out, raw.Out
}

func TestTablesThatAreCutIntoOtherRunsDifferOnlyInTheirChangedRows(t *testing.T) {
	before := update(layoutOf(t, stock).Defaults(), func(s *state.Draft) {
		for i := range 40_000 {
			stock.Set(s, fmt.Sprint(i), gear{Name: "rope", Count: i})
		}
	})
	after := update(before, func(s *state.Draft) {
		stock.Edit(s, "15000").Count++
		stock.Delete(s, "27")
		stock.Edit(s, "new")
	})
	from, err := state.Browse(encode(t, new(state.Encoder), before))
	succeeds(t, err)
	to, err := state.Browse(encode(t, &state.Encoder{Patching: true}, after))
	succeeds(t, err)
	found, _, err := state.Compare(nil, from, to, 10)
	succeeds(t, err)
	var paths []state.Path
	for _, difference := range found {
		paths = append(paths, difference.Path)
	}
	equal(t, paths, []state.Path{{"stock", "15000", "Count"}, {"stock", "27"}, {"stock", "new"}})
}
