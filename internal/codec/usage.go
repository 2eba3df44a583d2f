package codec

import (
	"cmp"
	"slices"
)

// usage is what follows from the places that a type has in its part. It lets
// every walk leave out the work that the part's values can never need.
type usage struct {
	// count is how often one value of the part can hold the type: 1 or many.
	count uint8
	// shared is set for a pointer or map that one value can hold twice.
	shared bool
	// class is the same for pointer or map types that can hold the same address.
	class *Type
	// intrudes is set for a pointer that can point into another value, and
	// hosts for a type that such a pointer can point into.
	intrudes, hosts bool
	// collides is set for a map in which two keys can be stored alike.
	collides bool
	// reaches has the traits of the type, and of all that it can lead to.
	reaches traits
}

const many = 2

type traits uint8

const (
	sharing     traits = 1 << iota // shared pointers or maps
	intrusion                      // pointers that can point into other values
	hosting                        // values that such pointers can point into
	unsavables                     // values that cannot be saved
	marshalling                    // values that the game's own code, its variants or protobuf have a say in
)

// inner returns the types that a value holds or refers to directly.
func (t *Type) inner() (types []*Type) {
	switch t.kind {
	case kindBytes, kindByteArray, kindSlice, kindArray, kindPointer:
		return []*Type{t.elem}
	case kindMap:
		return []*Type{t.key, t.elem}
	case kindStruct:
		for _, f := range t.fields {
			types = append(types, f.Type)
		}
	case kindInterface:
		for _, v := range t.variants.all {
			types = append(types, v.Type)
		}
	}
	return types
}

// addressable returns the types that a value holds where a pointer can reach them.
func (t *Type) addressable() []*Type {
	if t.kind == kindPointer || t.kind == kindMap || t.kind == kindInterface {
		return nil
	}
	types := t.inner()
	for _, e := range t.embeds {
		types = append(types, e.Type)
	}
	return types
}

// analyse sets the usage of root, and of every type in it.
func analyse(root *Type) {
	types := root.tally(false, nil)
	// An embedded struct is no place of its own, but its default is copied by its plan.
	for i := 0; i < len(types); i++ {
		for _, e := range types[i].embeds {
			if !slices.Contains(types, e.Type) {
				types = append(types, e.Type)
			}
		}
	}
	var targets []*Type // of the pointers that intrude
	for _, t := range types {
		switch t.kind {
		case kindPointer:
			if t.analysePointer(types); t.intrudes {
				targets = append(targets, t.elem)
			}
		case kindMap:
			t.analyseMap(types)
		case kindStruct:
			t.naming = t.findNaming()
		}
	}
	for _, t := range types {
		t.hosts = slices.ContainsFunc(targets, t.canHost)
		t.reaches = t.ownTraits()
	}
	for changed := true; changed; {
		changed = false
		for _, t := range slices.Backward(types) {
			for _, inner := range t.inner() {
				changed = changed || inner.reaches&^t.reaches != 0
				t.reaches |= inner.reaches
			}
		}
	}
}

// tally counts one more place for t, or many, and adds the types that are new to the list.
func (t *Type) tally(repeats bool, types []*Type) []*Type {
	switch t.count {
	case many:
		return types
	case 0:
		types = append(types, t)
	}
	if t.count++; repeats {
		t.count = many
	}
	repeats = t.count == many || t.kind != kindStruct && t.kind != kindPointer && t.kind != kindInterface
	for _, inner := range t.inner() {
		types = inner.tally(repeats, types)
	}
	return types
}

// sameMemory reports whether a pointer to one type converts to a pointer to the other.
func sameMemory(a, b *Type) bool {
	return a == b || a.typ.Kind() == b.typ.Kind() && a.kind != kindInterface && a.typ.ConvertibleTo(b.typ)
}

func (t *Type) analysePointer(types []*Type) {
	t.class = t.elem
	if t.elem.size == 0 {
		return // all empty values may have one address
	}
	t.intrudes = slices.ContainsFunc(types, func(host *Type) bool { return host.canHost(t.elem) })
	// Converted, it may have the target of another type of pointer, or the part itself.
	converts := func(other *Type) bool { return other != t.elem && sameMemory(other, t.elem) }
	t.intrudes = t.intrudes || converts(types[0]) ||
		slices.ContainsFunc(types, func(other *Type) bool { return other.kind == kindPointer && converts(other.elem) })
	t.shared = t.elem.count == many || t.intrudes || t.pointsAtReference()
}

// pointsAtReference reports whether a pointer's target may be stored as a bare
// reference. The pointer then needs one of its own, to tell the two apart.
func (t *Type) pointsAtReference() bool {
	return t.kind == kindPointer && (t.elem.kind == kindMap || t.elem.kind == kindInterface)
}

// canHost reports whether a pointer to target can point into a t, or into its
// elements if it is a slice.
func (t *Type) canHost(target *Type) bool {
	return slices.ContainsFunc(t.addressable(), func(inner *Type) bool {
		return sameMemory(inner, target) || inner.kind != kindSlice && inner.kind != kindBytes && inner.canHost(target)
	})
}

func (t *Type) analyseMap(types []*Type) {
	places := 0
	for _, other := range types {
		if other.kind == kindMap && other.key == t.key && other.elem == t.elem {
			t.class = cmp.Or(t.class, other.class)
			places += int(other.count)
		}
	}
	// The map's own type cannot serve, being the class of pointers to the map.
	t.class = cmp.Or(t.class, new(Type))
	t.shared, t.collides = places >= many, t.key.hidesDifferences()
}

// hidesDifferences reports whether two keys that differ in Go can be stored
// alike: as NaNs, by a monotonic clock reading, or in a field that is not saved.
func (t *Type) hidesDifferences() bool {
	return t.kind == kindFloat || t.kind == kindTime || len(t.unsaved) > 0 || slices.ContainsFunc(t.inner(), (*Type).hidesDifferences)
}

func (t *Type) ownTraits() (own traits) {
	if t.shared {
		own |= sharing
	}
	if t.hosts {
		own |= hosting
	}
	if t.kind == kindEnum || t.kind == kindSelf || t.kind == kindProto || t.kind == kindInterface {
		own |= marshalling
	}
	if t.intrudes {
		own |= intrusion | unsavables
	}
	if t.kind == kindInterface || t.kind == kindProto || t.collides || t.kind == kindSlice && t.nestsIn(t, map[*Type]bool{}) {
		own |= unsavables
	}
	return own
}

// nestsIn reports whether outer can hold t with no pointer or map between them.
func (t *Type) nestsIn(outer *Type, seen map[*Type]bool) bool {
	if seen[outer] {
		return false
	}
	seen[outer] = true
	return slices.ContainsFunc(outer.addressable(), func(inner *Type) bool { return inner == t || t.nestsIn(inner, seen) })
}
