// Package codec checks, copies, compares and encodes the game's values, by a
// plan made once per type.
//
// It writes standard CBOR itself, because saves need what a general encoder
// does not give: every field stored whatever its tags say, defaults for missing
// fields but not for deleted keys, shared values and cycles of any length,
// protobuf messages inside structs, and fields of other builds carried along.
//
// Values are passed as pointers to memory of the plan's type.
package codec

import (
	"reflect"
	"unsafe"
)

// MaxDepth is how deep structs, slices, arrays and interfaces may nest. A
// pointer or map that can be shared starts the count again.
const MaxDepth = 1000

type kind uint8

const (
	kindOpaque kind = iota // not saved, and copied by assignment
	kindBool
	kindInt
	kindUint
	kindFloat
	kindString
	kindEnum // a number or string that is stored by its own text
	kindBytes
	kindByteArray
	kindSlice // from here on, kinds can hold other values
	kindArray
	kindMap
	kindPointer
	kindStruct
	kindInterface
	kindTime
	kindProto
	kindSelf
)

// Type is the plan for one Go type, within one part.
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
	usage

	elem, key *Type // an enum's elem is its plain number or string
	length    int   // of an array
	nilMap    any   // of a map's type

	fields  []field // those that are saved
	unsaved []field
	// embeds has the structs that it embeds by value. Their fields are among its own.
	embeds []field
	byName map[string]int
	naming naming
	// dropped has the names of stored fields that the game removed on purpose.
	dropped map[string]bool
	// initial, unless nil, is the default that the game gave for this struct type.
	initial unsafe.Pointer
	// defaulted types have such a default, or hold a struct by value that has.
	// They are read over a copy of it.
	defaulted bool
	// nestsDefault is set instead for the part's own type, if it can hold itself.
	// Its default may be large, so only the fields that are missing are copied.
	nestsDefault bool

	variants *variants // of an interface
	// variantName is set for a type that the game has named with Variant.
	variantName string

	self *marshaller
	// inside copies a self-marshalling type without its marshaller. Unless the
	// type is plainData, such a copy shares what the type's pointers lead to.
	inside    *Type
	plainData bool
	recursive func() bool       // whether a protobuf message can nest without end
	wireShape func() *wireShape // of a protobuf message
}

type field struct {
	*Type
	name   string   // as stored
	was    []string // earlier stored names
	goName string   // with the names of the embedded structs that lead to it
	label  string   // the encoded name
	offset uintptr
	// start is the label's first eight bytes as a number, and mask picks those that it has.
	start, mask uint64
	// embedded is set for an embedded pointer to a struct.
	embedded bool
}

func (f *field) in(p unsafe.Pointer) unsafe.Pointer { return unsafe.Add(p, f.offset) }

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

// targetOf returns the address that a pointer or map holds. Both are one word.
func targetOf(p unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(p) }

func setTarget(p, target unsafe.Pointer) { *(*unsafe.Pointer)(p) = target }
