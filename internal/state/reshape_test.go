package state_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// shape describes a type. Each field has an id that outlives any change to it, by
// which the test knows where a value belongs.
type shape struct {
	leaf   reflect.Type // or else
	kind   reflect.Kind // a struct, pointer, slice or map
	elem   *shape
	fields []member
}

type member struct {
	id, name, tag string
	embedded      bool
	*shape
}

var leaves = []reflect.Type{reflect.TypeFor[int](), reflect.TypeFor[int8](), reflect.TypeFor[float64](), reflect.TypeFor[string](), reflect.TypeFor[any]()}

// reshaper makes random types, changes and values.
type reshaper struct {
	*rand.Rand
	count   int
	dropped []string // the stored names, and
	meant   []string // the ids, of the fields that were removed on purpose
}

func (r *reshaper) next() int {
	r.count++
	return r.count
}

func (r *reshaper) member(depth int) member {
	id := fmt.Sprint("F", r.next(), "x")
	return member{id: id, name: id, shape: r.shape(depth)}
}

func (r *reshaper) structure(depth int) *shape {
	s := &shape{kind: reflect.Struct}
	for range 1 + r.IntN(4) {
		s.fields = append(s.fields, r.member(depth-1))
	}
	return s
}

func (r *reshaper) shape(depth int) *shape {
	switch choice := r.IntN(8); {
	case depth <= 0 || choice < 4:
		return &shape{leaf: leaves[r.IntN(len(leaves))]}
	case choice == 4:
		return r.structure(depth)
	default:
		return &shape{kind: []reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}[choice-5], elem: r.structure(depth)}
	}
}

func (s *shape) build() reflect.Type {
	switch s.kind {
	case reflect.Pointer:
		return reflect.PointerTo(s.elem.build())
	case reflect.Slice:
		return reflect.SliceOf(s.elem.build())
	case reflect.Map:
		return reflect.MapOf(reflect.TypeFor[string](), s.elem.build())
	case reflect.Struct:
		var fields []reflect.StructField
		for _, f := range s.fields {
			fields = append(fields, reflect.StructField{Name: f.name, Tag: reflect.StructTag(f.tag), Anonymous: f.embedded, Type: f.build()})
		}
		return reflect.StructOf(fields)
	}
	return s.leaf
}

// changed returns a copy of s with one change in one of its structs, and whether
// that is a change with which the manual promises an exact load.
func (r *reshaper) changed(s *shape) (_ *shape, exact bool) {
	c := *s
	if c.kind != reflect.Struct {
		c.elem, exact = r.changed(c.elem)
		return &c, exact
	}
	c.fields = slices.Clone(c.fields)
	i := r.IntN(len(c.fields))
	f := &c.fields[i]
	if f.leaf == nil && (f.embedded || r.IntN(2) == 0) {
		f.shape, exact = r.changed(f.shape)
		return &c, exact
	}
	fresh, inner := r.member(1), &shape{kind: reflect.Struct, fields: []member{*f}}
	switch choice := r.IntN(13); {
	case choice == 0:
		c.fields, exact = slices.Insert(c.fields, r.IntN(len(c.fields)+1), fresh), true
	case choice == 1:
		slices.Reverse(c.fields)
		exact = true
	case choice == 2:
		*f, exact = member{name: fresh.name, embedded: true, shape: inner}, true
	case choice == 3:
		*f, exact = member{name: fresh.name, embedded: true, shape: &shape{kind: reflect.Pointer, elem: inner}}, true
	case choice == 4:
		*f = member{name: fresh.name, shape: inner}
	case choice == 5:
		f.name, f.tag = fresh.name, ""
	case choice == 6 && f.tag == "" && f.name == f.id:
		f.name, f.tag, exact = fresh.name, fmt.Sprintf(`savepoint:"%s,was=%s"`, fresh.name, f.name), true
	case choice == 7 && f.tag == "":
		f.tag, exact = fmt.Sprintf(`json:"%s"`, fresh.name), true
	case choice == 8:
		f.name, exact = strings.ToUpper(f.name), true
	case choice == 9 && f.kind != reflect.Pointer:
		f.shape, exact = &shape{kind: reflect.Pointer, elem: f.shape}, f.leaf != nil || f.kind == reflect.Struct
		if f.elem.leaf != nil { // a change goes no further into a pointer to a leaf
			f.shape = &shape{leaf: reflect.PointerTo(leaves[slices.IndexFunc(leaves, f.elem.isOrPointsTo)])}
		}
	case choice == 10:
		f.shape = fresh.shape
	case len(c.fields) > 1:
		if exact = choice == 11; exact {
			r.dropped, r.meant = append(r.dropped, f.id), append(r.meant, f.id)
			for _, name := range []string{f.name, f.tag} {
				exact = exact && (name == f.id || name == "")
			}
		}
		c.fields = slices.Delete(c.fields, i, i+1)
	default:
		exact = true
	}
	return &c, exact
}

func (s *shape) isOrPointsTo(leaf reflect.Type) bool {
	return s.leaf == leaf || s.leaf == reflect.PointerTo(leaf)
}

// fill gives every leaf a value that is not zero.
func (r *reshaper) fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Int, reflect.Int8:
		v.SetInt(1 + r.Int64N(1<<(v.Type().Bits()/4)*25))
	case reflect.Float64:
		v.SetFloat(float64(r.next()) / 2)
	case reflect.String:
		v.SetString(fmt.Sprint("s", r.next()))
	case reflect.Interface:
		v.Set(reflect.ValueOf([]any{int16(r.next()), "text"}[r.IntN(2)]))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		r.fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), r.IntN(3), 3))
		for i := range v.Len() {
			r.fill(v.Index(i))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for i := range r.IntN(3) {
			value := reflect.New(v.Type().Elem()).Elem()
			r.fill(value)
			v.SetMapIndex(reflect.ValueOf(fmt.Sprint("k", i)), value)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			r.fill(v.Field(i))
		}
	}
}

// flatten adds each leaf that is not zero, under the ids and keys that lead to it.
func (s *shape) flatten(v reflect.Value, path string, into map[string]string) map[string]string {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	for s.kind == reflect.Pointer {
		s = s.elem
	}
	switch {
	case !v.IsValid():
	case s.kind == reflect.Struct:
		for i, f := range s.fields {
			f.flatten(v.Field(i), path+f.id, into)
		}
	case s.leaf == nil:
		for key, value := range v.Seq2() {
			s.elem.flatten(value, fmt.Sprint(path, "[", key, "]"), into)
		}
	case v.CanFloat() && !v.IsZero():
		into[path] = strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case !v.IsZero():
		into[path] = fmt.Sprint(v)
	}
	return into
}

// partOf returns a part that holds a value of a type that is made at run time.
func partOf(typ reflect.Type, dropped []string) *state.Part[any] {
	return state.NewPart[any]("p", nil, state.Options{Options: codec.Options{Variants: []codec.Variant{{Name: "v", Type: typ}}, Dropped: dropped}})
}

var reshapings = flag.Uint64("reshapings", 1000, "how many pairs of types to try")

func TestNoChangeOfATypeLosesAValueSilently(t *testing.T) {
	remedy := regexp.MustCompile(`was=.*Dropped\(|in a migration`)
	outcomes, seeds := map[string]int{}, *reshapings
	if testing.Short() {
		seeds /= 10
	}
	for seed := range seeds {
		r := &reshaper{Rand: rand.New(rand.NewPCG(seed, 0))}
		before := r.structure(3)
		if r.IntN(2) == 0 {
			before, _ = r.changed(before) // so that it may have tags and embedded structs
			r.dropped, r.meant = nil, nil
		}
		after, promised := r.changed(before)
		for range r.IntN(3) {
			after, _ = r.changed(after)
			promised = false
		}
		value := reflect.New(before.build()).Elem()
		r.fill(value)
		older, newer := partOf(value.Type(), nil), partOf(after.build(), r.dropped)
		body := saved(t, func(d *state.Draft) { older.Set(d, value.Interface()) }, older)

		want := before.flatten(value, "", map[string]string{})
		maps.DeleteFunc(want, func(path, _ string) bool {
			return slices.ContainsFunc(r.meant, func(id string) bool { return strings.Contains(path, id) })
		})
		outcome := "refused"
		root, err := layoutOf(t, newer).Decode(body, state.DecodeOptions{})
		if err != nil {
			fails(t, err, errs.MigrationFailed)
			equal(t, remedy.MatchString(err.Error()), true)
		} else {
			outcome = judge(want, after.flatten(reflect.ValueOf(newer.Get(view(root))), "", map[string]string{}), root)
			// Whatever loaded also saves, and loads the same again.
			equal(t, state.Fingerprint(load(t, save(t, root), state.DecodeOptions{}, newer)), state.Fingerprint(root))
		}
		if outcomes[outcome]++; strings.HasPrefix(outcome, "wrong") || promised && outcome != "exact" {
			t.Fatalf("seed %d: %s (%v)\nfrom %v\nto   %v", seed, outcome, err, value.Type(), after.build())
		}
	}
	if t.Log(outcomes); min(outcomes["exact"], outcomes["refused"], outcomes["in history"]) < int(seeds/20) {
		t.Error("one of the outcomes is hardly tried")
	}
}

func judge(want, got map[string]string, root *state.Root) string {
	outcome := "exact"
	for path, value := range want {
		// A struct or list that has become an interface is there whole, as one leaf.
		inside := func(outer string) bool { return strings.HasPrefix(path, outer) && strings.Contains(got[outer], value) }
		switch loaded, found := got[path]; {
		case found && loaded != value:
			return "wrong: " + path + " has changed"
		case found, slices.ContainsFunc(slices.Collect(maps.Keys(got)), inside):
		case root.NeedsHistory() && len(root.Unplaced()) > 0:
			outcome = "in history"
		default:
			return "wrong: " + path + " is lost silently"
		}
	}
	return outcome
}
