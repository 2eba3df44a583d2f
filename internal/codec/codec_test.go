package codec_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"
	"unsafe"

	"github.com/fxamacker/cbor/v2"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/structpb"
	"pgregory.net/rapid"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
)

type tester interface {
	Helper()
	Fatalf(string, ...any)
}

func plan[T any](t tester) *codec.Type {
	t.Helper()
	p, err := codec.Compile(reflect.TypeFor[T]())
	if err != nil {
		t.Fatalf("%v", err)
	}
	return p
}

func encode[T any](t tester, v *T) ([]byte, error) {
	w := codec.Writer{Limit: 1 << 20}
	err := w.Value(plan[T](t), unsafe.Pointer(v))
	return w.Out, err
}

// convert saves from and loads it over into.
func convert[From, To any](t tester, from *From, into *To) error {
	t.Helper()
	data, err := encode(t, from)
	if err != nil {
		t.Fatalf("%v", err)
	}
	if err := codec.Check(data); err != nil {
		t.Fatalf("%v", err)
	}
	r := codec.Reader{Budget: int64(len(data))}
	if from, to := reflect.TypeFor[From](), reflect.TypeFor[To](); from != to {
		r.Budget = math.MaxInt64
	}
	return r.Value(plan[To](t), unsafe.Pointer(into), data)
}

var exactly = cmp.Options{
	protocmp.Transform(),
	cmp.Comparer(func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }),
	cmp.Comparer(func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }),
	cmp.Comparer(func(a, b time.Time) bool { return a.Equal(b) && a.Round(0).String() == b.Round(0).String() }),
	cmp.Comparer(func(a, b *big.Int) bool { return a.String() == b.String() }),
	cmp.Comparer(func(a, b *big.Float) bool { return a.Cmp(b) == 0 && a.Prec() == b.Prec() }),
	cmp.Comparer(func(a, b netip.Addr) bool { return a == b }),
	cmp.Comparer(func(a, b *url.URL) bool { return a.String() == b.String() }),
	cmp.AllowUnexported(secret{}, outer{}),
}

func same[T any](t tester, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, exactly); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

// survives checks a value against a save and load, and against a copy.
func survives[T any](t tester, v T) {
	t.Helper()
	var loaded, copied T
	if err := errors.Join(convert(t, &v, &loaded), codec.Copy(plan[T](t), &copied, &v)); err != nil {
		t.Fatalf("%v", err)
	}
	same(t, &loaded, &v)
	same(t, &copied, &v)
	same(t, plan[T](t).Equal(unsafe.Pointer(&v), unsafe.Pointer(&loaded)), true)
}

func fails(t tester, err, sentinel error, mention string) {
	t.Helper()
	if err == nil || !errors.Is(codec.Blame(err, "it"), sentinel) || !strings.Contains(err.Error(), mention) {
		t.Fatalf("got %v, want %v that mentions %q", err, sentinel, mention)
	}
}

// secret can be saved only by its own marshalling.
type secret struct{ words []string }

func (s secret) MarshalJSON() ([]byte, error)     { return json.Marshal(s.words) }
func (s *secret) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &s.words) }

// class has a text form that loses detail.
type class int

func (class) MarshalText() ([]byte, error) { return []byte("unknown"), nil }
func (*class) UnmarshalText([]byte) error  { return nil }

type inner struct{ Depth int }

// outer would lose Gold if the marshalling that it gets from Time were used.
type outer struct {
	inner
	time.Time
	*messages.Run
	Gold int
}

func TestAwkwardValuesComeBackExactly(t *testing.T) {
	survives(t, []uint64{1<<53 + 1, math.MaxUint64})
	survives(t, []int64{math.MinInt64, -1, math.MaxInt64})
	survives(t, []float64{math.NaN(), math.Float64frombits(0x7ff0000000000001), math.Inf(-1), math.Copysign(0, -1), 0.1, math.MaxFloat64})
	survives(t, []float32{math.Float32frombits(0x7f800001), 0.1})
	survives(t, []complex128{complex(1, -0.1)})
	survives(t, complex64(complex(1, 2)))
	survives(t, map[string]string{"\xff": "\x00\xc3", "": ""})
	survives(t, [][]int{nil, {}})
	survives(t, [][]byte{nil, {}})
	survives(t, []map[int]int{nil, {}})
	survives(t, []*[]int{nil, new([]int), {}})
	survives(t, make([]bool, 200_000))
	survives(t, struct{ URL, Url int }{1, 2}) //nolint:revive // the names differ only in case
	survives(t, []*big.Int{new(big.Int).Lsh(big.NewInt(-3), 200), new(big.Int), nil})
	survives(t, new(big.Float).SetPrec(200).SetFloat64(0.1))
	survives(t, map[netip.Addr]*url.URL{netip.MustParseAddr("fe80::1%eth0"): {Scheme: "game", User: url.User("ada"), Host: "lobby"}})
	survives(t, secret{[]string{"open"}})
	survives(t, class(7))
	survives(t, []cbor.RawMessage{{0xf6}, {0x9f, 0xff}})
	survives(t, map[string]*messages.Run{"a": {NewestSave: 2}, "empty": {}, "nil": nil})
}

func TestEmbeddedMarshallersHideNoField(t *testing.T) {
	var loaded outer
	if err := convert(t, &outer{inner{1}, time.Unix(2, 0), &messages.Run{NewestSave: 3}, 4}, &loaded); err != nil {
		t.Fatal(err)
	}
	same(t, []int{loaded.Depth, int(loaded.Unix()), int(loaded.GetNewestSave()), loaded.Gold}, []int{1, 2, 3, 4})
}

func TestTimesKeepTheirNanosecondsAndZone(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	winter := time.Date(2024, 1, 2, 3, 4, 5, 6, paris)
	survives(t, []time.Time{{}, time.Now(), winter, winter.UTC(), winter.AddDate(20_000, 0, 0), winter.AddDate(-3000, 0, 0),
		winter.In(time.FixedZone("No/Such", -3601)), winter.In(time.FixedZone("UTC", 60))})

	var loaded time.Time
	if err := convert(t, &winter, &loaded); err != nil {
		t.Fatal(err)
	}
	same(t, loaded.AddDate(0, 6, 0), winter.AddDate(0, 6, 0))
}

type generated struct {
	Flag   bool
	Small  int8
	Medium uint16
	Large  int64
	Single float32
	Double float64
	Text   string
	Blob   []byte
	Hash   [3]byte
	Grid   [2][]int32
	Maybe  *inner
	ByName map[string][]uint32
	ByKey  map[inner]*string
}

func TestAnyValueSurvivesAndIsStandardCBOR(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v, other := rapid.Make[generated]().Draw(t, "v"), rapid.Make[generated]().Draw(t, "other")
		survives(t, v)

		data, _ := encode(t, &v)
		var independent generated
		if err := cbor.Unmarshal(data, &independent); err != nil {
			t.Fatal(err)
		}
		same(t, independent, v)

		// Changing one field changes the bytes exactly when it changes the value.
		changed, field := v, rapid.IntRange(0, reflect.TypeOf(v).NumField()-1).Draw(t, "field")
		reflect.ValueOf(&changed).Elem().Field(field).Set(reflect.ValueOf(other).Field(field))
		changedData, _ := encode(t, &changed)
		same(t, bytes.Equal(data, changedData), cmp.Equal(v, changed, exactly))
		same(t, plan[generated](t).Equal(unsafe.Pointer(&v), unsafe.Pointer(&changed)), bytes.Equal(data, changedData))
	})
}

func TestACopySharesNothingThatIsSaved(t *testing.T) {
	type value struct {
		Lists  map[string][]*inner
		Huge   *big.Int
		Secret secret
		Link   *url.URL
		Header *messages.Header
		cache  map[int]int `savepoint:"-"`
		Live   *inner      `savepoint:"-"`
	}
	fresh := func() value {
		return value{
			map[string][]*inner{"a": {{1}}}, big.NewInt(1 << 40), secret{[]string{"a"}}, &url.URL{Host: "a"},
			&messages.Header{CommittedWith: []string{"a"}}, map[int]int{1: 1}, &inner{},
		}
	}
	original := fresh()
	var c value
	if err := codec.Copy(plan[value](t), &c, &original); err != nil {
		t.Fatal(err)
	}
	c.Lists["a"][0].Depth, c.Secret.words[0], c.Link.Host, c.Header.CommittedWith[0], c.cache[1] = 2, "b", "b", "b", 2
	c.Huge.SetInt64(2)
	if diff := cmp.Diff(fresh(), original, exactly, cmp.AllowUnexported(value{})); diff != "" || c.Live != original.Live {
		t.Fatal(diff, c.Live, original.Live)
	}
}

func TestDefaultsFillOnlyFieldsAddedSince(t *testing.T) {
	type statsThen struct{ Speed int }
	type then struct {
		Lives   int `json:"lives,omitempty"`
		Volume  int `cbor:",omitzero"`
		Keys    map[string]statsThen
		List    []int
		Stats   statsThen
		Pet     *statsThen
		Mount   *statsThen
		Removed bool
	}
	type stats struct{ Speed, Luck int }
	type now struct {
		Added      string
		Hearts     int `savepoint:"lives"`
		Volume     int
		Keys       map[string]stats
		List       []int
		Stats      stats
		Pet, Mount *stats
	}
	loaded := now{"new", 3, 11, map[string]stats{"kept": {1, 7}, "deleted": {}}, []int{1, 2}, stats{1, 7}, &stats{1, 7}, &stats{}}
	if err := convert(t, &then{Keys: map[string]statsThen{"kept": {}}, List: []int{0}, Pet: &statsThen{}}, &loaded); err != nil {
		t.Fatal(err)
	}
	same(t, loaded, now{Added: "new", Keys: map[string]stats{"kept": {0, 7}}, List: []int{0}, Stats: stats{0, 7}, Pet: &stats{0, 7}})
}

func retype[To, From any](t tester, from From) (To, error) {
	var to struct{ V To }
	err := convert(t, &struct{ V From }{from}, &to)
	return to.V, err
}

func errorOf[T any](_ T, err error) error { return err }

func TestAValueThatDoesNotFitIsNeverBent(t *testing.T) {
	for _, err := range []error{
		errorOf(retype[int8](t, 128)), errorOf(retype[int8](t, -129)), errorOf(retype[uint8](t, 256)), errorOf(retype[uint64](t, -1)),
		errorOf(retype[int64](t, uint64(1<<63))), errorOf(retype[int](t, 1.5)), errorOf(retype[float32](t, 0.1)),
		errorOf(retype[float64](t, 1<<53+1)), errorOf(retype[float32](t, 1<<24+1)), errorOf(retype[int](t, "1")),
		errorOf(retype[int](t, (*int)(nil))), errorOf(retype[bool](t, 1)), errorOf(retype[[1]int](t, []int{1, 2})),
		errorOf(retype[[1]byte](t, []byte{1, 2})), errorOf(retype[inner](t, map[int]int{1: 1})), errorOf(retype[time.Time](t, 5)),
		errorOf(retype[map[struct{}]int](t, map[inner]int{{1}: 1, {2}: 2})), errorOf(retype[netip.Addr](t, "short")),
	} {
		fails(t, err, errs.MigrationFailed, "field V")
	}
}

func TestWideningNeedsNoMigration(t *testing.T) {
	pointer, err1 := retype[*int64](t, int8(-128))
	number, err2 := retype[float64](t, 3)
	list, err3 := retype[[]int](t, [2]int16{1, 2})
	same(t, []any{*pointer, number, list, errors.Join(err1, err2, err3)}, []any{int64(-128), 3.0, []int{1, 2}, nil})
}

func refusal[T any]() error { return errorOf(codec.Compile(reflect.TypeFor[T]())) }

func TestTypesThatWouldLoseDataAreRefused(t *testing.T) {
	type shadowed struct {
		inner
		Depth int
	}
	type hidden struct {
		A int `json:"-"`
	}
	type colliding struct {
		A int `json:"B"`
		B int
	}
	for mention, err := range map[string]error{
		"field Bag[].count: it is unexported": refusal[struct{ Bag []struct{ count int } }](),
		"field A[]: no type is named":         refusal[struct{ A map[string]error }](),
		"interfaces, which":                   refusal[map[any]int](),
		"sync.Mutex means nothing":            refusal[struct{ Lock sync.Mutex }](),
		"lacks the stored name": refusal[struct {
			A int `savepoint:"was=B"`
		}](),
		"kind func":                     refusal[struct{ A func() }](),
		"kind chan":                     refusal[struct{ A chan int }](),
		"field A: its tag":              refusal[hidden](),
		"and so is A":                   refusal[colliding](),
		"and so is inner.Depth":         refusal[shadowed](),
		"field inner: it is unexported": refusal[struct{ *inner }](),
		"hold pointers":                 refusal[map[*int]int](),
		"field Any.typ":                 refusal[struct{ Any dynamicpb.Message }](),
		"pointer to a pointer":          refusal[**int](),
	} {
		fails(t, err, errs.InvalidInput, mention)
	}
}

// nest has no pointer, so nothing lets it be stored flat.
type nest []nest

func nestOf(depth int) (n nest) {
	for range depth - 1 {
		n = nest{n}
	}
	return n
}

func TestNestingLoadsExactlyAsFarAsItSaves(t *testing.T) {
	deepest, tooDeep := nestOf(codec.MaxDepth), nestOf(codec.MaxDepth+1)
	if err := errors.Join(convert(t, &deepest, new(nest)), check(t, &deepest)); err != nil {
		t.Fatal(err)
	}
	fails(t, errorOf(encode(t, &tooDeep)), errs.InvalidInput, "levels deep")
	fails(t, check(t, &tooDeep), errs.InvalidInput, "levels deep")
}

func check[T any](t tester, v *T) error { return plan[T](t).Check(unsafe.Pointer(v)) }

func refusesCycle[T any](t *testing.T, v *T) {
	t.Helper()
	fails(t, errorOf(encode(t, v)), errs.InvalidInput, "cycle")
	fails(t, check(t, v), errs.InvalidInput, "cycle")
	fails(t, codec.Copy(plan[T](t), new(T), v), errs.InvalidInput, "cycle")
	same(t, plan[T](t).Equal(unsafe.Pointer(v), unsafe.Pointer(new(T))), false)
}

func TestCyclesOfSlicesAndOfMessagesAreErrors(t *testing.T) {
	slice, message := make(nest, 2), new(structpb.ListValue)
	slice[0], slice[1] = slice, slice
	message.Values = []*structpb.Value{structpb.NewListValue(message), structpb.NewListValue(message)}
	refusesCycle(t, &slice)
	refusesCycle(t, message)
}

func TestSlicesThatShareBranchesStopAtTheSizeLimit(t *testing.T) {
	var n nest
	for range 60 {
		n = nest{n, n}
	}
	fails(t, errorOf(encode(t, &n)), errs.InvalidInput, "size limit")
}

func TestNestedListsCannotEachClaimTheWholeInput(t *testing.T) {
	type list []list
	data := append(bytes.Repeat([]byte{0x99, 0x80, 0x00}, 900), make([]byte, 0x8000)...)
	var loaded list
	r := codec.Reader{Budget: math.MaxInt64}
	fails(t, r.Value(plan[list](t), unsafe.Pointer(&loaded), data), errs.Damaged, "malformed")
	same(t, len(loaded[0]), 0)
}

// oneWay writes what it cannot read.
type oneWay struct{}

func (oneWay) MarshalBinary() ([]byte, error) { return nil, nil }
func (*oneWay) UnmarshalBinary([]byte) error  { return errors.New("too short") }

func TestWhatWouldNotLoadIsNotSaved(t *testing.T) {
	fails(t, errorOf(encode(t, &struct{ V oneWay }{})), errs.InvalidInput, "field V: it would not load")
	fails(t, errorOf(encode(t, &map[float64]int{math.NaN(): 1, math.NaN(): 2})), errs.InvalidInput, "stored alike")
	fails(t, check(t, &map[float64]int{math.NaN(): 1, math.NaN(): 2}), errs.InvalidInput, "stored alike")
	fails(t, errorOf(encode(t, &messages.Header{Name: "\xff"})), errs.InvalidInput, "UTF-8")
}
