package codec

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"sync"
	"unicode/utf8"
	"unsafe"
)

// Variant is a concrete type that interfaces may hold, and its stored name.
type Variant struct {
	Name string
	Type reflect.Type
}

// variants are the types that one interface type may hold. Only these are ever
// put into it, so no record can make a value of the wrong type.
type variants struct {
	all    []*variant
	byName map[string]*variant
	byType map[reflect.Type]*variant
}

type variant struct {
	*Type
	name string
	head string // what is written before the value
	// implied types are stored with no name, since their CBOR tells them apart.
	implied bool
}

// builtinNesting is how many slices and maps deep the built-in types go. They
// are a fixed list, since Go never frees a type that is made while it runs.
const builtinNesting = 3

// builtins are the types that need no naming, under their names in Go.
var builtins = sync.OnceValue(func() []Variant {
	var level []Variant
	for _, value := range []any{
		false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0), uintptr(0),
		float32(0), 0.0, complex64(0), 0i,
	} {
		level = append(level, Variant{reflect.TypeOf(value).Name(), reflect.TypeOf(value)})
	}
	level = append(level, Variant{"time.Time", timeType})
	all := slices.Clone(level)
	level = append(level, Variant{"any", reflect.TypeFor[any]()})
	for range builtinNesting {
		var outer []Variant
		for _, v := range level {
			outer = append(outer, Variant{"[]" + v.Name, reflect.SliceOf(v.Type)},
				Variant{"map[string]" + v.Name, reflect.MapOf(reflect.TypeFor[string](), v.Type)})
		}
		all, level = append(all, outer...), outer
	}
	return all
})

var builtinTypes = sync.OnceValue(func() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, v := range builtins() {
		types[v.Name] = v.Type
	}
	return types
})

var impliedNames = []string{"bool", "int", "float64", "string", "[]uint8", "time.Time", "[]any", "map[string]any"}

// impliedName returns the type that an item with no name has in an interface.
func impliedName(it item) string {
	switch major := it.major(); {
	case it.first == itemTrue, it.first == itemFalse:
		return "bool"
	case it.first == itemFloat32, it.first == itemFloat64:
		return "float64"
	case major == majorUint && it.n > math.MaxInt:
		return "uint64"
	case major == majorUint, major == majorNegative:
		return "int"
	case major == majorText, it.isTag(tagText):
		return "string"
	case major == majorBytes:
		return "[]uint8"
	case major == majorArray:
		return "[]any"
	case major == majorMap, it.isTag(tagReference):
		return "map[string]any"
	case it.isTag(tagTime):
		return "time.Time"
	}
	return ""
}

// dynamic plans an interface type, with every type that it may hold.
func (p *planner) dynamic(t *Type) (faults *fault) {
	t.kind, t.variants = kindInterface, &variants{byName: map[string]*variant{}, byType: map[reflect.Type]*variant{}}
	cannotHold := func(v Variant) bool { return v.Type.Kind() == reflect.Interface || !v.Type.Implements(t.typ) }
	named := slices.DeleteFunc(slices.Clone(p.Variants), cannotHold)
	if p.basic || len(named) == 0 && t.typ.NumMethod() > 0 {
		return refuse("no type is named for the interface %s; give the part an option Variant[T](name) for each type that it may hold, %s", t.typ, orMarkIt)
	}
	for _, given := range append(slices.DeleteFunc(slices.Clone(builtins()), cannotHold), named...) {
		plan, err := p.plan(given.Type)
		faults = faults.and(err.in(".(" + given.Type.String() + ")"))
		v := &variant{Type: plan, name: given.Name, implied: slices.Contains(impliedNames, given.Name)}
		v.head = string(AppendString(appendHead(appendHead(nil, majorTag, tagVariant), majorArray, 2), given.Name))
		t.variants.all = append(t.variants.all, v)
		t.variants.byName[v.name], t.variants.byType[given.Type] = v, v
	}
	return faults
}

// checkVariants checks the game's list, once the part's types are planned. A
// variant that no interface can hold is no fault, so that parts can share a list.
func (p *planner) checkVariants() (faults *fault) {
	for i, v := range p.Variants {
		twin := slices.IndexFunc(p.Variants[:i], func(other Variant) bool { return (other.Name == v.Name) != (other.Type == v.Type) })
		switch {
		case v.Type.Kind() == reflect.Interface:
			faults = faults.and(refuse("Variant[%s] is an interface; name each concrete type", v.Type))
		case v.Name == "" || builtinTypes()[v.Name] != nil:
			faults = faults.and(refuse("Variant[%s] has the name %q, which is empty or a built-in type's; choose another", v.Type, v.Name))
		case twin >= 0:
			faults = faults.and(refuse("Variant[%s](%q) clashes with Variant[%s](%q); give each type one name of its own",
				v.Type, v.Name, p.Variants[twin].Type, p.Variants[twin].Name))
		case !p.holds(v.Type) && p.holds(reflect.PointerTo(v.Type)):
			faults = faults.and(refuse("only a pointer to %s has the methods of the part's interfaces; write Variant[*%[1]s](%q)", v.Type, v.Name))
		case p.plans[v.Type] != nil:
			p.plans[v.Type].variantName = v.Name
		}
	}
	return faults
}

// holds reports whether any interface in the part has methods that typ has.
func (p *planner) holds(typ reflect.Type) bool {
	for planned, t := range p.plans {
		if t.kind == kindInterface && typ.Implements(planned) {
			return true
		}
	}
	return false
}

// held returns the variant in the interface at p, or nil if that is nil.
func (t *Type) held(p unsafe.Pointer) (*variant, *fault) {
	value := t.at(p).Elem()
	if !value.IsValid() {
		return nil, nil
	}
	v := t.variants.byType[value.Type()]
	if v == nil {
		return nil, refuse("it holds a %s, which has no stored name; give the part the option Variant[%[1]s](name)", value.Type())
	}
	return v, nil
}

// unbox returns a shallow copy of what the interface at p holds, which is a v.
func (t *Type) unbox(v *variant, p unsafe.Pointer) cell {
	value := v.newCell()
	value.Set(t.at(p).Elem())
	return value
}

func (v *variant) step() string { return ".(" + v.typ.String() + ")" }

func (w *Writer) dynamic(t *Type, p unsafe.Pointer, room int) *fault {
	v, err := t.held(p)
	if v == nil {
		w.Out = append(w.Out, itemNull)
		return err
	}
	value := t.unbox(v, p)
	if !v.isImplied(value) {
		w.Out = append(w.Out, v.head...)
	}
	if err := w.value(v.Type, value.p, room); err != nil {
		return err.in(v.step())
	}
	return nil
}

// isImplied reports whether a value would load as a v even without its name.
func (v *variant) isImplied(value cell) bool {
	switch {
	case !v.implied:
		return false
	case v.kind == kindString:
		return utf8.ValidString(value.String())
	case v.kind == kindBytes, v.kind == kindSlice, v.kind == kindMap:
		return !value.IsNil()
	}
	return true
}

// variantName reads what lies between a variant's tag and its value.
func (r *reader) variantName() ([]byte, *fault) {
	if pair, err := r.head(); err != nil || pair.major() != majorArray || pair.n != 2 {
		return nil, malformed()
	}
	return r.text()
}

// dynamic decodes the item whose head was just read into an interface.
func (r *Reader) dynamic(t *Type, p unsafe.Pointer, it item, room int) *fault {
	if it.isNil() {
		t.at(p).SetZero()
		return nil
	}
	if room < 0 {
		return tooDeep()
	}
	v := t.variants.byName[impliedName(it)]
	if it.isTag(tagVariant) {
		name, err := r.variantName()
		if err != nil {
			return err
		}
		if v = t.variants.byName[string(name)]; v == nil {
			return needsMigration("the stored variant %.80q is no type that %s may hold; give the part the option Variant[T](%.80[1]q), or convert it in a migration", name, t.typ)
		}
		if it, err = r.head(); err != nil {
			return err
		}
	}
	if v == nil {
		return misfit(it.String(), t)
	}
	// It is decoded in one place, and copied to another when it is put in.
	if err := cmp.Or(r.spend(v.Type, 1), r.Memory.take(2, v.size)); err != nil {
		return err
	}
	value := v.newCell()
	if initial := t.at(p).Elem(); initial.IsValid() && initial.Type() == v.typ {
		value.Set(initial)
	}
	if err := r.item(v.Type, value.p, it, room); err != nil {
		return err.in(v.step())
	}
	t.at(p).Set(value.Value)
	return nil
}

// unwrap decodes a variant into a type that is no longer an interface.
func (r *Reader) unwrap(t *Type, p unsafe.Pointer, room int) *fault {
	name, err := r.variantName()
	switch {
	case err != nil:
		return err
	case room < 0:
		return tooDeep()
	case !t.takesVariant(name):
		return misfit("variant "+quoted(name), t)
	}
	return r.value(t, p, room)
}

// takesVariant reports whether a type that is no interface may try to read a variant.
func (t *Type) takesVariant(name []byte) bool {
	return builtinTypes()[string(name)] != nil || t.variantName != "" && t.variantName == string(name)
}
