// Package codec checks, copies, compares and encodes the game's values, by a
// plan made once per type.
//
// It writes standard CBOR itself, because saves need what a general encoder
// does not give: every field stored whatever its tags say, defaults for missing
// fields but not for deleted keys, an error for a cycle, protobuf messages
// inside structs, and fields of newer builds carried along.
//
// Values are passed as pointers to memory of the plan's type.
package codec

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// MaxDepth is how deep structs, slices, arrays and maps may nest in a value.
const MaxDepth = 1000

type kind uint8

const (
	kindOpaque kind = iota // not saved, and copied by assignment
	kindBool
	kindInt
	kindUint
	kindFloat
	kindString
	kindBytes
	kindByteArray
	kindSlice // from here on, kinds can hold other values
	kindArray
	kindMap
	kindPointer
	kindStruct
	kindTime
	kindProto
	kindSelf
)

// Type is the plan for one Go type.
type Type struct {
	typ  reflect.Type
	kind kind
	size uintptr
	// flat types are copied by assignment.
	flat bool
	// pinned types hold a protobuf message by value. Marshalling writes to its
	// private fields, so even reading it whole would be a race.
	pinned bool
	// least is the fewest bytes that a value encodes to, less one.
	least int64

	elem, key *Type
	length    int     // of an array
	fields    []field // those that are saved
	unsaved   []field
	byName    map[string]int

	self      *marshaller
	inside    *Type       // copies a self-marshalling type without its marshaller
	recursive func() bool // whether a protobuf message can nest without end
}

type field struct {
	*Type
	name   string // as stored
	goName string
	label  string // the encoded name
	offset uintptr
}

func (f *field) in(p unsafe.Pointer) unsafe.Pointer { return unsafe.Add(p, f.offset) }

// Compile makes the plan for t, or says which field would lose data.
func Compile(t reflect.Type) (*Type, error) {
	plan, err := (&planner{plans: map[reflect.Type]*Type{}}).plan(t)
	if err != nil {
		return nil, err
	}
	return plan, nil
}

// Empty reports whether the type has nothing to save.
func (t *Type) Empty() bool {
	switch t.kind {
	case kindPointer:
		return t.elem.Empty()
	case kindStruct:
		for _, f := range t.fields {
			if f.kind == kindPointer || !f.Empty() {
				return false
			}
		}
		return true
	}
	return t.size == 0
}

// New returns a new zero value.
func (t *Type) New() unsafe.Pointer { return reflect.New(t.typ).UnsafePointer() }

func (t *Type) at(p unsafe.Pointer) reflect.Value { return reflect.NewAt(t.typ, p).Elem() }

// index returns the i-th of the values that start at p.
func (t *Type) index(p unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(p, uintptr(i)*t.size)
}

// elements returns the start and length of a slice or array; nil for a nil slice.
func (t *Type) elements(p unsafe.Pointer) (unsafe.Pointer, int) {
	if t.kind == kindArray || t.kind == kindByteArray {
		return p, t.length
	}
	slice := *(*[]struct{})(p)
	return unsafe.Pointer(unsafe.SliceData(slice)), len(slice)
}

type planner struct {
	plans map[reflect.Type]*Type
	// private plans are only for copying, and take in unexported fields.
	private bool
}

var timeType = reflect.TypeFor[time.Time]()

func (p *planner) plan(typ reflect.Type) (*Type, *fault) {
	if t := p.plans[typ]; t != nil {
		return t, nil
	}
	t := &Type{typ: typ, size: typ.Size(), pinned: holdsMessage(typ)}
	p.plans[typ] = t
	switch {
	case typ.Kind() == reflect.Struct && typ.ConvertibleTo(timeType):
		t.kind, t.flat = kindTime, true
		return t, nil
	case p.private:
		return t, p.byShape(t)
	case isMessage(typ):
		// A part may be defined before its package's descriptors are set up.
		t.kind, t.recursive = kindProto, sync.OnceValue(func() bool {
			return canRecurse(t.message(t.New()).ProtoReflect().Descriptor(), nil)
		})
		return t, nil
	}
	self := marshallerOf(typ)
	if self == nil {
		return t, p.byShape(t)
	}
	if self.lastResort {
		before := maps.Clone(p.plans)
		if p.byShape(t) == nil {
			return t, nil
		}
		p.plans = before
	}
	*t = Type{typ: typ, size: t.size, pinned: t.pinned, kind: kindSelf, self: self}
	if isPlainData(typ, map[reflect.Type]bool{}) {
		t.inside = copyPlan(typ)
		t.flat = t.inside.flat
	}
	return t, nil
}

func (p *planner) byShape(t *Type) (err *fault) {
	switch k := t.typ.Kind(); k {
	case reflect.Bool:
		t.kind, t.flat = kindBool, true
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		t.kind, t.flat = kindInt, true
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		t.kind, t.flat = kindUint, true
	case reflect.Float32, reflect.Float64:
		t.kind, t.flat = kindFloat, true
	case reflect.Complex64, reflect.Complex128:
		t.kind, t.flat, t.length = kindArray, true, 2
		t.elem, err = p.plan(reflect.TypeFor[float64]())
		if k == reflect.Complex64 {
			t.elem, err = p.plan(reflect.TypeFor[float32]())
		}
	case reflect.String:
		t.kind, t.flat = kindString, true
	case reflect.Slice, reflect.Array:
		return p.sequence(t)
	case reflect.Map:
		t.kind = kindMap
		if t.key, err = p.plan(t.typ.Key()); err != nil {
			return err.in("[key]")
		}
		if t.key.kind != kindSelf && !isPlainData(t.key.typ, map[reflect.Type]bool{}) {
			return refuse("the keys of %s hold pointers, which a load cannot restore; key it by an id", t.typ)
		}
		t.elem, err = p.plan(t.typ.Elem())
		return err.in("[]")
	case reflect.Pointer:
		if t.typ.Elem().Kind() == reflect.Pointer {
			return refuse("%s is a pointer to a pointer; use a single one", t.typ)
		}
		t.kind = kindPointer
		t.elem, err = p.plan(t.typ.Elem())
	case reflect.Struct:
		return p.structure(t)
	default:
		return refuse("%s is of kind %s, which cannot be saved; use a concrete type (json.RawMessage holds any JSON), %s", t.typ, k, orMarkIt)
	}
	return err
}

func (p *planner) sequence(t *Type) (err *fault) {
	t.kind = kindSlice
	if t.elem, err = p.plan(t.typ.Elem()); err != nil {
		return err.in("[]")
	}
	ofBytes := t.elem.kind == kindUint && t.elem.size == 1
	if t.typ.Kind() == reflect.Slice {
		if ofBytes {
			t.kind = kindBytes
		}
		return nil
	}
	t.kind, t.length, t.flat = kindArray, t.typ.Len(), t.elem.flat
	t.least = int64(t.length) * (1 + t.elem.least)
	if ofBytes {
		t.kind = kindByteArray
	}
	return nil
}

func (p *planner) structure(t *Type) *fault {
	t.kind, t.byName = kindStruct, map[string]int{}
	if err := p.addFields(t, t.typ, 0, ""); err != nil {
		return err
	}
	t.flat = true
	for _, f := range t.fields {
		t.flat = t.flat && f.flat
		t.least += int64(len(f.label)) + 1 + f.least
	}
	for _, f := range t.unsaved {
		t.flat = t.flat && f.flat
	}
	return nil
}

const orMarkIt = "or mark it as not saved with the tag `savepoint:\"-\"`"

// addFields adds the fields of typ, which is t's own type or embedded in it.
func (p *planner) addFields(t *Type, typ reflect.Type, offset uintptr, prefix string) *fault {
	for declared := range typ.Fields() {
		f := field{goName: prefix + declared.Name, offset: offset + declared.Offset}
		if p.private {
			f.Type, _ = p.plan(declared.Type) // plain data always has a plan
			t.unsaved = append(t.unsaved, f)
			continue
		}
		if declared.Name == "_" || declared.Tag.Get("savepoint") == "-" {
			f.Type = copyPlan(declared.Type)
			t.unsaved = append(t.unsaved, f)
			continue
		}
		name, err := storedName(declared)
		switch {
		case err != nil:
		case name == "" && declared.Anonymous && isOrdinaryStruct(declared.Type):
			if err := p.addFields(t, declared.Type, f.offset, f.goName+"."); err != nil {
				return err
			}
			continue
		case !declared.IsExported():
			err = refuse("it is unexported, so it would be lost; export it, %s", orMarkIt)
		default:
			f.Type, err = p.plan(declared.Type)
		}
		if err != nil {
			return err.in("." + f.goName)
		}
		if f.name = name; name == "" {
			f.name = declared.Name
		}
		if other, taken := t.byName[f.name]; taken {
			return refuse("it is stored as %q, and so is %s; give one of them another name or tag", f.name, t.fields[other].goName).in("." + f.goName)
		}
		f.label = string(AppendString(nil, f.name))
		t.byName[f.name] = len(t.fields)
		t.fields = append(t.fields, f)
	}
	return nil
}

// storedName returns the name that a field's tags give it, if any. Options
// such as omitempty are ignored: a zero that is left out would load as the default.
func storedName(f reflect.StructField) (string, *fault) {
	for _, key := range []string{"savepoint", "cbor", "json"} {
		tag := f.Tag.Get(key)
		if tag == "-" {
			return "", refuse("its tag `%s:\"-\"` hides it; to save it, name it with a tag such as `savepoint:%q`, %s", key, f.Name, orMarkIt)
		}
		if name, _, _ := strings.Cut(tag, ","); name != "" {
			return name, nil
		}
	}
	return "", nil
}

func isOrdinaryStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !t.ConvertibleTo(timeType) && !isMessage(t) && marshallerOf(t) == nil
}

// copyPlan returns a plan that can only copy: deeply if the type is plain data,
// and otherwise by assignment, since it may lead to the game's live objects.
func copyPlan(typ reflect.Type) *Type {
	if !isPlainData(typ, map[reflect.Type]bool{}) {
		return &Type{typ: typ, size: typ.Size(), flat: true}
	}
	t, _ := (&planner{plans: map[reflect.Type]*Type{}, private: true}).plan(typ)
	return t
}

// isPlainData reports whether nothing in a type has an identity to preserve.
func isPlainData(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || t == timeType {
		return true
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return false
	case reflect.Map:
		return isPlainData(t.Key(), seen) && isPlainData(t.Elem(), seen)
	case reflect.Slice, reflect.Array:
		return isPlainData(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if !isPlainData(f.Type, seen) {
				return false
			}
		}
	}
	return true
}

func refuse(format string, args ...any) *fault {
	return &fault{sentinel: errs.InvalidInput, cause: fmt.Errorf(format, args...)}
}
