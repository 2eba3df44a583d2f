package state_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// The types differ in size and in where they have pointers, so that one taken for
// another would not survive being walked, nor the collector.
type (
	creature interface{ legs() int }
	wolf     struct {
		Name string `savepoint:"Name,was=Title"`
		Pack []*wolf
		Prey creature
		*Lair
	}
	Lair struct {
		Depth  int
		Stores map[string]any
	}
	slime  struct{ Size [3]int64 }
	forest struct {
		Alpha   *wolf
		Blob    *slime
		All     []creature
		ByName  map[string]*wolf
		Again   map[string]*wolf
		Copies  []wolf
		Indexed *map[string]*wolf
		Notes   any
		Home    *forest
	}
)

func (*wolf) legs() int { return 4 }
func (slime) legs() int { return 0 }

var wildlife = state.Options{Options: codec.Options{
	Variants: []codec.Variant{{Name: "wolf", Type: reflect.TypeFor[*wolf]()}, {Name: "slime", Type: reflect.TypeFor[slime]()}, {Name: "lair", Type: reflect.TypeFor[*Lair]()}},
	Defaults: []reflect.Value{reflect.ValueOf(&Lair{Depth: 3}).Elem()},
	Dropped:  []string{"Old"},
}}

func growForest(f *forest) {
	notes := map[string]any{"n": int8(1), "t": time.Unix(1, 0).UTC(), "l": []any{[]string{"a"}, 0.5}}
	notes["self"] = notes
	lair := &Lair{1, notes}
	alpha, cub := &wolf{Name: "a", Lair: lair}, &wolf{Name: "c", Lair: &Lair{}, Prey: slime{}}
	alpha.Pack, alpha.Prey = []*wolf{alpha, cub}, cub
	byName := map[string]*wolf{"a": alpha}
	*f = forest{alpha, &slime{[3]int64{1, 2, 3}}, []creature{alpha, slime{}, nil}, byName, byName, []wolf{*cub}, &byName, lair, f}
}

// FuzzDecodeGraph reads any content as an import would, in a type that has all its
// fields and in one that must carry most of them.
func FuzzDecodeGraph(f *testing.F) {
	type pup struct{ Name string }
	type grove struct {
		Alpha  *pup
		ByName map[string]*pup
		Copies []pup
	}
	whole, partial := state.NewPart[forest]("p", nil, wildlife), part[grove]("p")
	for _, grow := range []func(*forest){growForest, func(f *forest) {
		f.Copies, f.Notes = []wolf{{Name: "a", Lair: &Lair{Depth: 1}, Prey: slime{}}}, map[string]any{"a": []int16{1}}
	}} {
		body := saved(f, func(d *state.Draft) { grow(whole.Edit(d)) }, whole)
		for _, body := range []record.Body{body, save(f, load(f, body, state.DecodeOptions{}, partial))} {
			content, err := body.Sections[0].Content(nil)
			succeeds(f, err)
			f.Add(false, content)
			f.Add(true, content)
		}
	}
	const memory = 1 << 20
	layouts := []*state.Layout{layoutOf(f, whole), layoutOf(f, partial)}
	f.Fuzz(func(t *testing.T, lenient bool, content []byte) {
		body := sections(record.Label{Name: "p", Encoding: record.CBOR, Format1: lenient}, string(content))
		if dumped, err := state.Dump(body); err == nil && !json.Valid(dumped[0].JSON) {
			t.Fatalf("the dump is not JSON: %s", dumped[0].JSON)
		}
		for _, layout := range layouts {
			root, err := layout.Decode(body, state.DecodeOptions{Memory: memory})
			if err != nil {
				if !slices.ContainsFunc([]error{errs.Damaged, errs.MigrationFailed, errs.InvalidInput}, func(e error) bool { return errors.Is(err, e) }) {
					t.Fatalf("%v has no sentinel", err)
				}
				continue
			}
			succeeds(t, state.Verify(body))
			if layout.Has(whole) {
				edited := update(root, func(d *state.Draft) {
					whole.Edit(d)
					succeeds(t, d.Check())
				})
				equal(t, state.Fingerprint(edited), state.Fingerprint(root))
			}
			again, err := layout.Decode(save(t, root), state.DecodeOptions{})
			succeeds(t, err)
			equal(t, state.Fingerprint(again), state.Fingerprint(root))
		}
	})
}

func TestOneStoredValueIsNeverTakenForTwoTypes(t *testing.T) {
	// Alpha and Blob both refer to the value 1, which is an empty struct.
	body := sections(record.Label{Name: "p", Encoding: record.CBOR}, "\xd9\x53\x50\x82\xa2\x65Alpha\xd8\x27\x01\x64Blob\xd8\x27\x01\xa0")
	woods := state.NewPart[forest]("p", nil, wildlife)
	f := woods.Peek(view(load(t, body, state.DecodeOptions{}, woods)))
	f.Blob.Size = [3]int64{-1, -1, -1}
	runtime.GC()
	equal(t, fmt.Sprint(*f.Alpha), fmt.Sprint(wolf{}))
}
