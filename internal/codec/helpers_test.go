package codec_test

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
)

// build is one build's view of a part: its type and options.
type build[T any] struct {
	t    tester
	plan *codec.Type
	// reader is as the last load left it.
	reader codec.Reader
}

func buildOf[T any](t tester, o codec.Options) *build[T] {
	t.Helper()
	plan, err := o.Compile(reflect.TypeFor[T]())
	succeeds(t, err)
	return &build[T]{t: t, plan: plan}
}

func plain[T any](t tester) *build[T] { return buildOf[T](t, codec.Options{}) }

func variant[T any](name string) codec.Variant {
	return codec.Variant{Name: name, Type: reflect.TypeFor[T]()}
}

func succeeds(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// save writes v, with the fields that the last load carried.
func (b *build[T]) save(v *T) []byte {
	b.t.Helper()
	var w codec.Writer
	succeeds(b.t, b.plan.Check(unsafe.Pointer(v)))
	succeeds(b.t, w.Carrying(b.plan, unsafe.Pointer(v), b.reader.Carried))
	succeeds(b.t, codec.Check(w.Out))
	return w.Out
}

func (b *build[T]) tryLoad(data []byte) (*T, error) {
	initial, err := b.plan.Initial()
	succeeds(b.t, err)
	v := (*T)(initial)
	if v == nil {
		v = new(T)
	}
	b.reader = codec.Reader{Budget: math.MaxInt64, Swappable: b.reader.Swappable, Lenient: b.reader.Lenient}
	return v, b.reader.Value(b.plan, unsafe.Pointer(v), data)
}

func (b *build[T]) load(data []byte) *T {
	b.t.Helper()
	v, err := b.tryLoad(data)
	succeeds(b.t, err)
	return v
}

func (b *build[T]) copy(v *T) *T {
	b.t.Helper()
	c := new(T)
	succeeds(b.t, codec.Copy(b.plan, c, v))
	return c
}

// twins returns a copy of v, and v as it loads. Both save exactly as v does.
func (b *build[T]) twins(v *T) []*T {
	b.t.Helper()
	data := b.save(v)
	twins := []*T{b.copy(v), b.load(data)}
	for _, twin := range twins {
		same(b.t, string(b.save(twin)) == string(data), true)
		same(b.t, b.plan.Equal(unsafe.Pointer(v), unsafe.Pointer(twin)), true)
	}
	return twins
}

// reshaped saves a value in one build, and loads it in another.
func reshaped[To, From any](t tester, from From) To {
	t.Helper()
	to := plain[To](t)
	loaded := to.load(plain[From](t).save(&from))
	same(t, to.reader.Unplaced, codec.Unplaced{})
	return *loaded
}
