package state_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/testing/protocmp"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

func TestOnlyWhatChangedGetsNewPieces(t *testing.T) {
	layout, encoder := layoutOf(t, wallet, blob, scores, doors), new(state.Encoder)
	root := update(layout.Defaults(), func(d *state.Draft) {
		blob.Set(d, noise(4096))
		doors.Set(d, "gate", true)
		for i := range 5000 {
			scores.Set(d, big.NewInt(int64(i)).String(), i)
		}
	})
	known := map[*byte]bool{}
	fresh := func(root *state.Root) (count int) {
		for _, piece := range pieces(t, encoder, root)[1:] {
			if !known[&piece[0]] {
				known[&piece[0]] = true
				count++
			}
		}
		return count
	}
	fresh(root)
	equal(t, known[&(*blob.Peek(view(root)))[0]], true)
	equal(t, fresh(root), 0)
	root = update(root, func(d *state.Draft) {
		wallet.Edit(d).Gold++
		*scores.Edit(d, "2500")++
		scores.Delete(d, "0")
	})
	equal(t, fresh(root), 3)
	equal(t, fresh(root.AtLevel("cave")), 1) // the cave's empty table
	encoder.Reset(nil)
	equal(t, fresh(root) > 10, true)
}

func TestPartsAreEncodedByType(t *testing.T) {
	pointer, value, absent := part[*messages.Run]("pointer"), part[messages.Run]("value"), part[*messages.Run]("absent")
	empty, none, set := part[[]byte]("empty"), part[[]byte]("none"), table[struct{}]("set")
	defs := []state.Definition{pointer, value, absent, blob, empty, none, wallet, set}
	body := saved(t, func(d *state.Draft) {
		pointer.Set(d, &messages.Run{NewestSave: 1})
		value.Edit(d).Ended = true
		blob.Set(d, bytes.Repeat([]byte("abc"), 1000))
		empty.Set(d, []byte{})
		set.Edit(d, "\xff")
	}, defs...)
	var encodings []record.Encoding
	for _, section := range body.Sections {
		encodings = append(encodings, section.Encoding)
	}
	equal(t, encodings, []record.Encoding{record.Protobuf, record.Protobuf, record.CBOR, record.Bytes, record.Bytes, record.CBOR, record.CBOR, record.Rows})

	d := view(load(t, body, state.DecodeOptions{}, defs...))
	equal(t, []*messages.Run{pointer.Get(d), value.Peek(d), absent.Get(d)}, []*messages.Run{{NewestSave: 1}, {Ended: true}, nil}, protocmp.Transform())
	equal(t, [][]byte{blob.Get(d), empty.Get(d), none.Get(d)}, [][]byte{bytes.Repeat([]byte("abc"), 1000), {}, nil})
	equal(t, set.Has(d, "\xff"), true)
}

func TestSavingRunsBesideUpdates(t *testing.T) {
	type holder struct{ Runs [2]messages.Run }
	runs := part[holder]("runs")
	root := update(layoutOf(t, runs, scores).Defaults(), func(d *state.Draft) {
		runs.Edit(d).Runs[1].NewestSave = 1
		scores.Set(d, "a", 1)
	})
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			next := update(root, func(d *state.Draft) {
				runs.Edit(d).Runs[1].NewestSave++
				scores.Set(d, "b", 2)
			})
			if _, err := new(state.Encoder).Encode(root, limit); err != nil || runs.Peek(view(next)).Runs[1].NewestSave != 2 {
				t.Error("an update and a save disturbed each other", err)
			}
		})
	}
	group.Wait()
	equal(t, scores.Len(view(root)), 1)
}

type moody struct{ Mood string }

func (m moody) MarshalBinary() ([]byte, error) {
	if m.Mood == "panic" {
		panic("boom")
	}
	return []byte(m.Mood), nil
}

func (m *moody) UnmarshalBinary(data []byte) error {
	m.Mood = string(data)
	return nil
}

func TestAFailedEncodeLeavesTheEncoderSound(t *testing.T) {
	moods, encoder := table[moody]("moods"), new(state.Encoder)
	root := layoutOf(t, wallet, moods).Defaults()
	encode(t, encoder, root)
	root = update(root, func(d *state.Draft) {
		wallet.Edit(d).Gold = 1
		moods.Edit(d, "cat").Mood = "panic"
	})
	for range 2 {
		_, err := encoder.Encode(root, limit)
		fails(t, err, errs.InvalidInput, `table "moods", row "cat"`, "boom")
	}
	root = update(root, func(d *state.Draft) { moods.Edit(d, "cat").Mood = "calm" })
	d := view(load(t, encode(t, encoder, root), state.DecodeOptions{}, wallet, moods))
	equal(t, []any{wallet.Get(d).Gold, moods.Peek(d, "cat").Mood}, []any{1, "calm"})
}

func TestADraftIsCheckedInEveryRowThatItMade(t *testing.T) {
	things := table[any]("things")
	root := update(layoutOf(t, things).Defaults(), func(d *state.Draft) {
		for i := range 500 {
			things.Set(d, fmt.Sprint(i), i)
		}
	})
	for i := range 600 {
		update(root, func(d *state.Draft) {
			*things.Edit(d, fmt.Sprint(i)) = purse{}
			for other := range 40 { // enough to split and merge leaves
				things.Set(d, fmt.Sprint(i, "+", other), other)
				if i+1+other < 500 {
					things.Delete(d, fmt.Sprint(i+1+other))
				}
			}
			fails(t, d.Check(), errs.InvalidInput, fmt.Sprintf(`table "things", row "%d"`, i))
		})
	}
}

func TestWhateverIsWithinTheLimitLoads(t *testing.T) {
	layout := layoutOf(t, bag, blob, scores)
	root := update(layout.Defaults(), func(d *state.Draft) {
		bag.Edit(d).Items = make([]stack, 50)
		blob.Set(d, make([]byte, 500))
		scores.Set(d, "a", 1)
	})
	for size := int64(1); size < 10_000; size++ {
		body, err := new(state.Encoder).Encode(root, size)
		var built [][]byte
		if err == nil {
			built, err = record.Build(&messages.Header{}, nil, body, size)
		}
		if err != nil {
			fails(t, err, errs.InvalidInput, "MaxRecordSize")
			continue
		}
		equal(t, size > 2000, true)
		parsed, err := record.Parse(bytes.Join(built, nil), size)
		succeeds(t, err)
		_, err = layout.Decode(parsed.Body, state.DecodeOptions{})
		succeeds(t, err)
		return
	}
	t.Fatal("no limit was enough")
}

func TestALargePartThatKeepsChangingIsHeavy(t *testing.T) {
	root, encoder := layoutOf(t, wallet, bag).Defaults(), new(state.Encoder)
	root = update(root, func(d *state.Draft) { bag.Edit(d).Items = make([]stack, 10_000) })
	for _, step := range []struct {
		change func(*state.Draft)
		want   string
	}{{func(d *state.Draft) { wallet.Edit(d).Gold++ }, ""}, {func(d *state.Draft) { bag.Edit(d).Gold++ }, "bag"}} {
		for range 6 {
			root = update(root, step.change)
			encode(t, encoder, root)
		}
		equal(t, encoder.HeavyPart(), step.want)
	}
}

func TestUnknownPartsSurviveEverySave(t *testing.T) {
	body := save(t, explored(t))
	for range 2 {
		root := load(t, body, state.DecodeOptions{Level: "town"}, wallet)
		body = save(t, update(root, func(d *state.Draft) { wallet.Edit(d).Gold++ }))
	}
	root := load(t, body, state.DecodeOptions{Level: "town"}, wallet, doors)
	equal(t, wallet.Get(view(root)).Gold, 7)
	equal(t, maps.Collect(doors.All(view(root.AtLevel("cave")))), map[string]bool{"gate": true})
}

func TestAMisfitNamesThePartAndField(t *testing.T) {
	body := saved(t, func(d *state.Draft) {
		bag.Edit(d).Items = []stack{{}, {Count: 300}}
		scores.Set(d, "low", -1)
	}, bag, scores)
	for mention, def := range map[string]state.Definition{
		`part "bag": field Items[1].Count`: part[struct{ Items []struct{ Count int8 } }]("bag"),
		`table "scores", row "low"`:        table[uint]("scores"),
		"stored as a table":                part[map[string]int]("scores"),
		"stored as a single value":         table[int]("bag"),
	} {
		_, err := layoutOf(t, def).Decode(body, state.DecodeOptions{})
		fails(t, err, errs.MigrationFailed, mention)
	}
}

func TestAnOlderBuildKeepsTheFieldsOfANewer(t *testing.T) {
	type newItem struct {
		ID          string
		Count, Rank int
	}
	type newHero struct {
		Gold, Gems int
		Items      []newItem
		Pets       map[string]*newItem
	}
	type oldItem struct {
		ID    string
		Count int
	}
	type oldHero struct {
		Gold  int
		Items []oldItem
		Pets  map[string]*oldItem
	}
	hero, chests := part[newHero]("hero"), table[newItem]("chests")
	heroThen, chestsThen := part[oldHero]("hero"), table[oldItem]("chests")
	body := saved(t, func(d *state.Draft) {
		hero.Set(d, newHero{1, 2, []newItem{{"sword", 1, 7}, {"arrow", 9, 8}, {"hat", 1, 9}}, map[string]*newItem{"cat": {Rank: 3}}})
		for _, id := range []string{"edited", "remade", "untouched"} {
			chests.Set(d, id, newItem{Rank: 4})
		}
	}, hero, chests)

	for range 2 {
		root := load(t, body, state.DecodeOptions{Newer: true}, heroThen, chestsThen)
		body = save(t, update(root, func(d *state.Draft) {
			h := heroThen.Edit(d)
			h.Gold++
			h.Pets["cat"].Count++
			h.Items = []oldItem{{"potion", 1}, {"hat", 1}, {"arrow", 5}}
			chestsThen.Edit(d, "edited").Count++
			chestsThen.Delete(d, "remade")
			chestsThen.Edit(d, "remade")
		}))
	}

	d := view(load(t, body, state.DecodeOptions{}, hero, chests))
	equal(t, hero.Get(d), newHero{3, 2, []newItem{{"potion", 1, 0}, {"hat", 1, 9}, {"arrow", 5, 8}}, map[string]*newItem{"cat": {Count: 2, Rank: 3}}})
	equal(t, maps.Collect(chests.All(d)), map[string]newItem{"edited": {Count: 2, Rank: 4}, "remade": {}, "untouched": {Rank: 4}})
}

func TestSwappedRowsAndPartsNeverTradeTheirCarriedFields(t *testing.T) {
	type named struct{ ID string }
	hand, back, worn := part[stack]("hand"), part[stack]("back"), table[stack]("worn")
	oldHand, oldBack, oldWorn := part[named]("hand"), part[named]("back"), table[named]("worn")
	body := saved(t, func(d *state.Draft) {
		hand.Set(d, stack{ID: "sword", Count: 9})
		worn.Set(d, "head", stack{ID: "hat", Count: 9})
	}, hand, back, worn)
	body = save(t, update(load(t, body, state.DecodeOptions{}, oldHand, oldBack, oldWorn), func(d *state.Draft) {
		oldHand.Set(d, named{"stick"})
		oldWorn.Set(d, "head", named{"pot"})
	}))
	d := view(load(t, body, state.DecodeOptions{}, hand, back, worn))
	equal(t, []stack{hand.Get(d), *worn.Peek(d, "head")}, []stack{{ID: "stick"}, {ID: "pot"}})
}

func TestADumpIsExactWithoutTheTypes(t *testing.T) {
	type odd struct {
		ID      uint64
		Least   int64
		Floats  []float64
		Raw     string
		When    time.Time
		Huge    *big.Int
		ByPlace map[[2]int]bool
		ByID    map[int]*int
	}
	value := part[odd]("odd")
	dumped, err := state.Dump(saved(t, func(d *state.Draft) {
		value.Set(d, odd{
			math.MaxUint64, math.MinInt64, []float64{0.1, math.NaN(), math.Inf(-1)}, "\xff",
			time.Date(2024, 2, 3, 4, 5, 6, 7, time.FixedZone("", 3600)), new(big.Int).Lsh(big.NewInt(1), 70),
			map[[2]int]bool{{1, 2}: true}, map[int]*int{-5: nil},
		})
		blob.Set(d, []byte("hi"))
		scores.Set(d, "$a", 1)
		scores.Set(d, "\xff", 2)
	}, value, blob, scores))
	succeeds(t, err)
	got := map[string]string{}
	for _, d := range dumped {
		got[d.Name] = string(d.JSON)
	}
	equal(t, got, map[string]string{
		"odd": `{"ID":18446744073709551615,"Least":-9223372036854775808,"Floats":[0.1,{"$float":"NaN"},{"$float":"-Inf"}],` +
			`"Raw":{"$bytes":"/w=="},"When":"2024-02-03T04:05:06.000000007+01:00","Huge":{"$cbor":"1180591620717411303424"},` +
			`"ByPlace":{"$key:[1, 2]":true},"ByID":{"-5":null}}`,
		"blob":   `{"$bytes":"aGk="}`,
		"scores": `{"$$a":1,"$bytes:/w==":2}`,
	})
}

func sections(label record.Label, contents ...string) record.Body {
	body := record.Body{Limit: 1 << 20}
	for _, content := range contents {
		body.Sections = append(body.Sections, record.Pack(label, []byte(content)))
	}
	return body
}

func TestCraftedContentIsRefused(t *testing.T) {
	value, rows := record.Label{Name: "bag", Encoding: record.CBOR}, record.Label{Name: "scores", Encoding: record.Rows}
	layout := layoutOf(t, bag, scores)
	for name, c := range map[string]struct {
		body record.Body
		want error
	}{
		"a part twice":        {sections(value, "\xa0", "\xa0"), errs.Damaged},
		"a row twice":         {sections(rows, "\xa1\x61a\x01", "\xa1\x61a\x02"), errs.Damaged},
		"trailing bytes":      {sections(value, "\xa0\x00"), errs.Damaged},
		"a length past all":   {sections(value, "\xa1\x65Items\x9b\x7f\xff\xff\xff\xff\xff\xff\xff"), errs.Damaged},
		"nesting without end": {sections(value, "\xa1\x61x"+string(bytes.Repeat([]byte{0x81}, 500_000))), errs.InvalidInput},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := layout.Decode(c.body, state.DecodeOptions{})
			fails(t, err, c.want)
			fails(t, state.Verify(c.body), c.want)
		})
	}
}

func TestEmptyStructsCannotStandForGigabytes(t *testing.T) {
	body := sections(record.Label{Name: "maps", Encoding: record.CBOR}, "\x99\xff\xff"+string(bytes.Repeat([]byte{0xa0}, 0xffff)))
	_, err := layoutOf(t, part[[]struct{ Tiles [1 << 20]byte }]("maps")).Decode(body, state.DecodeOptions{})
	fails(t, err, errs.InvalidInput, "size limit")
}

// FuzzDecode feeds any content, past the checksums, to everything that reads it.
func FuzzDecode(f *testing.F) {
	type mixed struct {
		Bag   inventory
		When  time.Time
		Huge  *big.Int
		Run   *messages.Run
		Grid  [2][3]byte
		ByKey map[purse][]float32
		Next  []mixed
	}
	value, rows := part[mixed]("p"), table[mixed]("p")
	sample := mixed{
		Bag: inventory{Items: []stack{{ID: "hat"}}, Quests: map[string]int{"a": -1}}, When: time.Unix(1, 2).In(time.FixedZone("X", 60)),
		Huge: big.NewInt(5), Run: &messages.Run{Ended: true}, ByKey: map[purse][]float32{{1}: {2}}, Next: []mixed{{}},
	}
	for _, body := range []record.Body{
		saved(f, func(d *state.Draft) { value.Set(d, sample) }, value),
		saved(f, func(d *state.Draft) { rows.Set(d, "a", sample) }, rows),
	} {
		content, err := body.Sections[0].Content(nil)
		succeeds(f, err)
		f.Add(body.Sections[0].Encoding == record.Rows, content)
	}
	layouts := map[bool]*state.Layout{false: layoutOf(f, value), true: layoutOf(f, rows)}
	encodings := map[bool]record.Encoding{false: record.CBOR, true: record.Rows}
	f.Fuzz(func(t *testing.T, isTable bool, content []byte) {
		body := sections(record.Label{Name: "p", Encoding: encodings[isTable]}, string(content))
		if dumped, err := state.Dump(body); err == nil && !json.Valid(dumped[0].JSON) {
			t.Fatalf("the dump is not JSON: %s", dumped[0].JSON)
		}
		root, err := layouts[isTable].Decode(body, state.DecodeOptions{Newer: true})
		if err != nil {
			if !errors.Is(err, errs.Damaged) && !errors.Is(err, errs.MigrationFailed) && !errors.Is(err, errs.InvalidInput) {
				t.Fatalf("%v has no sentinel", err)
			}
			return
		}
		succeeds(t, state.Verify(body))
		again, err := layouts[isTable].Decode(save(t, root), state.DecodeOptions{})
		succeeds(t, err)
		equal(t, state.Fingerprint(again), state.Fingerprint(root))
	})
}
