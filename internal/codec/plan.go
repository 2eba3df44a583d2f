package codec

import (
	"maps"
	"reflect"
	"sync"
	"time"
)

// Options are what the game has said about the types in a part.
type Options struct {
	// Variants are the named types that the part's interfaces may hold.
	Variants []Variant
	// Unexported saves unexported fields too.
	Unexported bool
	// Dropped are the stored names of fields that were removed on purpose.
	Dropped []string
	// Defaults are addressable values of the part's type, or of structs inside it.
	Defaults []reflect.Value
}

// Compile makes the plan for t with no options.
func Compile(t reflect.Type) (*Type, error) { return Options{}.Compile(t) }

// Compile makes the plan for t, or names every field that would lose data.
func (o Options) Compile(t reflect.Type) (*Type, error) {
	p := &planner{Options: o, plans: map[reflect.Type]*Type{}, dropped: map[string]bool{}}
	for _, name := range o.Dropped {
		p.dropped[name] = true
	}
	root, faults := p.plan(t)
	if faults = faults.and(p.checkVariants()).and(p.checkDefaults(root)); faults != nil {
		return nil, faults
	}
	analyse(root)
	if err := p.setDefaults(root); err != nil {
		return nil, err
	}
	return root, nil
}

type planner struct {
	Options
	plans   map[reflect.Type]*Type
	dropped map[string]bool
	// private plans are only for copying, and take in unexported fields.
	private bool
	// basic plans refuse all interfaces and unexported fields. They decide which
	// types are stored by their text or JSON, so that no option changes that.
	basic bool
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
		t.kind = kindProto
		t.recursive = sync.OnceValue(func() bool { return canRecurse(t.descriptor(), nil) })
		t.wireShape = sync.OnceValue(func() *wireShape { return wireShapeOf(t.descriptor(), wireShapes{}) })
		return t, nil
	}
	self := marshallerOf(typ)
	if self == nil {
		return t, p.byShape(t)
	}
	if self.lastResort && p.basic {
		before := maps.Clone(p.plans)
		if p.byShape(t) == nil {
			return t, nil
		}
		p.plans, *t = before, Type{typ: typ, size: t.size}
	} else if self.lastResort && hasBasicShape(typ) {
		err := p.byShape(t)
		if self == textMarshaller && t.kind >= kindInt && t.kind <= kindString {
			plain := *t
			t.kind, t.elem, t.self = kindEnum, &plain, self
		}
		return t, err
	}
	t.kind, t.self = kindSelf, self
	t.inside, t.plainData = insidePlan(typ), isPlainData(typ, map[reflect.Type]bool{})
	t.flat = t.plainData && t.inside.flat
	return t, nil
}

// hasBasicShape reports whether a type can be saved field by field, with no
// interface or unexported field in it.
func hasBasicShape(typ reflect.Type) bool {
	t, _ := (&planner{basic: true, plans: map[reflect.Type]*Type{}}).plan(typ)
	return t.kind != kindSelf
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
		return p.mapping(t)
	case reflect.Pointer:
		if t.typ.Elem().Kind() == reflect.Pointer {
			return refuse("%s is a pointer to a pointer; use a single one", t.typ)
		}
		t.kind = kindPointer
		t.elem, err = p.plan(t.typ.Elem())
	case reflect.Struct:
		return p.structure(t)
	case reflect.Interface:
		return p.dynamic(t)
	default:
		return refuse("%s is of kind %s, which cannot be saved; save a name or id in its place, %s", t.typ, k, orMarkIt)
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

func (p *planner) mapping(t *Type) *fault {
	t.kind, t.nilMap = kindMap, reflect.Zero(t.typ).Interface()
	key, keyErr := p.plan(t.typ.Key())
	if keyErr = keyErr.in("[key]"); keyErr == nil && key.kind != kindSelf && !isPlainData(key.typ, map[reflect.Type]bool{}) {
		keyErr = refuse("the keys of %s hold pointers or interfaces, which a load cannot restore; key it by an id", t.typ)
	}
	elem, err := p.plan(t.typ.Elem())
	t.key, t.elem = key, elem
	return keyErr.and(err.in("[]"))
}

// insidePlan is copyPlan, field by field: what is plain data in a struct is
// copied deeply, even if other fields are not.
func insidePlan(typ reflect.Type) *Type {
	t := copyPlan(typ)
	if t.kind != kindOpaque || typ.Kind() != reflect.Struct {
		return t
	}
	t.kind, t.flat = kindStruct, false
	for f := range typ.Fields() {
		t.unsaved = append(t.unsaved, field{Type: insidePlan(f.Type), goName: f.Name, offset: f.Offset})
	}
	return t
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
