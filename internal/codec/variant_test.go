package codec_test

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

type gear interface{ weight() int }

type (
	blade  struct{ Edge int }
	shield struct{ Dents []int }
	pebble struct{}
)

func (blade) weight() int   { return 1 }
func (*shield) weight() int { return 2 }

func TestBuiltInTypesComeBackExactlyInAnInterface(t *testing.T) {
	survives(t, []any{
		nil, false, "", "\xff", 1, int8(1), int16(1), int32(1), int64(1), uint(1), uint8(1), uint16(1), uint32(1), uint64(math.MaxUint64), uintptr(1),
		float32(1), 1.0, 0.1, complex64(1i), 1i, time.Unix(1, 2), []byte{}, []byte(nil), []any{}, []any(nil), map[string]any{}, map[string]any(nil),
		[]string{"a"}, []time.Time{{}}, map[string][]byte{"a": {1}}, []map[string][]any{{"a": {int8(1)}}},
	})
}

func TestVariantsComeBackAsTheirTypes(t *testing.T) {
	bag := []gear{blade{1}, &blade{2}, &shield{[]int{3}}, (*shield)(nil), nil}
	bags := buildOf[[]gear](t, codec.Options{Variants: []codec.Variant{variant[blade]("blade"), variant[*blade]("held blade"), variant[*shield]("shield")}})
	for _, twin := range bags.twins(&bag) {
		same(t, *twin, bag)
		(*twin)[2].(*shield).Dents[0]++
		same(t, bag[2], gear(&shield{[]int{3}}))
	}
}

func TestAStoredVariantThatTheInterfaceCannotHoldIsRefused(t *testing.T) {
	o := codec.Options{Variants: []codec.Variant{variant[blade]("blade"), variant[pebble]("pebble")}}
	for mention, stored := range map[string]any{`Variant[T]("pebble")`: pebble{}, `variant "int8"`: int8(1), "integer": 1} {
		_, err := buildOf[gear](t, o).tryLoad(buildOf[any](t, o).save(&stored))
		fails(t, err, errs.MigrationFailed, mention)
	}
}

func TestMistakesInVariantsAreRefusedWithTheirRemedies(t *testing.T) {
	_, err := codec.Options{Variants: []codec.Variant{
		variant[blade]("blade"), variant[*blade]("blade"), variant[shield]("shield"), variant[gear]("gear"), variant[pebble]("int"),
	}}.Compile(reflect.TypeFor[[]gear]())
	for _, mention := range []string{"clashes with", "write Variant[*codec_test.shield]", "is an interface", "a built-in type's"} {
		fails(t, err, errs.InvalidInput, mention)
	}
}

func TestAFieldCanBecomeAnInterfaceAndBack(t *testing.T) {
	same(t, reshaped[map[string]any](t, map[string]string{"a": "b"}), map[string]any{"a": "b"})
	same(t, reshaped[[]int64](t, []any{int8(1), 2}), []int64{1, 2})
}

func TestUnexportedFieldsAreSavedWithTheOptionOrATag(t *testing.T) {
	type tagged struct {
		count int `savepoint:"count"`
	}
	same(t, reshaped[tagged](t, tagged{3}).count, 3)
	type private struct {
		*inner
		names map[string][]int
	}
	for _, twin := range buildOf[private](t, codec.Options{Unexported: true}).twins(&private{&inner{1}, map[string][]int{"a": {2}}}) {
		same(t, []int{twin.Depth, twin.names["a"][0]}, []int{1, 2})
	}
}

// payload has an interface, so earlier builds could store it only by its JSON.
type payload struct{ Value any }

func (p payload) MarshalJSON() ([]byte, error)     { return json.Marshal(p.Value) }
func (p *payload) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &p.Value) }

func TestATypeThatWasStoredByItsMarshallerStaysSo(t *testing.T) {
	same(t, reshaped[payload](t, `"text"`), payload{"text"})
	same(t, *buildOf[secret](t, codec.Options{Unexported: true}).load(plain[string](t).save(new(`["open"]`))), secret{[]string{"open"}})
}

// tile is an enum of one byte, and shout a string whose text differs from it.
type (
	tile  uint8
	shout string
)

func (k tile) MarshalText() ([]byte, error) { return []byte([]string{"air", "rock"}[k]), nil }
func (k *tile) UnmarshalText(text []byte) error {
	known, found := map[string]tile{"air": 0, "rock": 1}[string(text)]
	if *k = known; !found {
		return fmt.Errorf("no tile is called %q", text)
	}
	return nil
}

func (s shout) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(s))), nil }
func (s *shout) UnmarshalText(text []byte) error {
	*s = shout(strings.ToLower(string(text)))
	return nil
}

func TestEnumsAreStoredByTheirTextWhereThatReadsBack(t *testing.T) {
	same(t, reshaped[[]any](t, []tile{1, 9}), []any{"rock", 9})
	same(t, reshaped[[]string](t, []shout{"hey", "Mixed"}), []string{"HEY", "Mixed"})
	survives(t, map[tile][2]tile{0: {1, 9}, 9: {}})
	survives(t, map[shout]shout{"hey": "HEY", "HEY": "hey"})
	fails(t, errorOf(retype[tile](t, "lava")), errs.MigrationFailed, `no tile is called "lava"`)
}

func TestEnumsThatWereStoredAsThemselvesStillLoad(t *testing.T) {
	same(t, reshaped[map[tile]tile](t, map[uint8]uint8{1: 0}), map[tile]tile{1: 0})
	same(t, reshaped[[]tile](t, []byte{1, 0}), []tile{1, 0})
	same(t, reshaped[[2]tile](t, [2]byte{0, 1}), [2]tile{0, 1})
	same(t, reshaped[shout](t, "HEY"), "HEY")
}

func TestAProtobufFieldIsNeverCutOrSetAsideSilently(t *testing.T) {
	for _, err := range []error{
		errorOf(retype[*wrapperspb.StringValue](t, wrapperspb.Int64(5))),
		errorOf(retype[*wrapperspb.Int32Value](t, wrapperspb.Int64(1<<31))),
		errorOf(retype[*wrapperspb.UInt32Value](t, wrapperspb.Int64(-1))),
		errorOf(retype[*wrapperspb.BoolValue](t, wrapperspb.Int64(2))),
		errorOf(retype[*wrapperspb.FloatValue](t, wrapperspb.Double(1))),
		errorOf(retype[*wrapperspb.StringValue](t, &fieldmaskpb.FieldMask{Paths: []string{"a", "b"}})),
	} {
		fails(t, err, errs.MigrationFailed, "no longer reads")
	}
	same(t, reshaped[*wrapperspb.Int32Value](t, wrapperspb.Int64(math.MinInt32)).GetValue(), math.MinInt32)
	// A field that the message lacks is protobuf's own to keep.
	same(t, reshaped[*durationpb.Duration](t, reshaped[*wrapperspb.Int64Value](t, &durationpb.Duration{Nanos: 2})).GetNanos(), 2)

	unloadable := new(wrapperspb.DoubleValue)
	unloadable.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), 5))
	fails(t, check(t, unloadable), errs.InvalidInput, "would not load again")
}
