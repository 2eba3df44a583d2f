package codec

import (
	"bytes"
	"time"
	"unsafe"
)

// Equal reports whether two values would be saved alike. Values that cannot be
// saved are equal to nothing.
func (t *Type) Equal(a, b unsafe.Pointer) bool { return t.equal(a, b, MaxDepth) }

func (t *Type) equal(a, b unsafe.Pointer, room int) bool {
	if room < 0 {
		return false
	}
	switch t.kind {
	case kindString:
		return *(*string)(a) == *(*string)(b)
	case kindBytes:
		x, y := *(*[]byte)(a), *(*[]byte)(b)
		return (x == nil) == (y == nil) && bytes.Equal(x, y)
	case kindSlice, kindArray:
		return t.equalElements(a, b, room-1)
	case kindMap:
		return t.equalMaps(a, b, room-1)
	case kindPointer:
		x, y := *(*unsafe.Pointer)(a), *(*unsafe.Pointer)(b)
		return x == y || (x != nil && y != nil && t.elem.equal(x, y, room))
	case kindStruct:
		for i := range t.fields {
			if f := &t.fields[i]; !f.equal(f.in(a), f.in(b), room-1) {
				return false
			}
		}
		return true
	case kindTime:
		return momentOf(*(*time.Time)(a)) == momentOf(*(*time.Time)(b))
	case kindProto, kindSelf:
		x, errX := t.marshal(a)
		y, errY := t.marshal(b)
		return errX == nil && errY == nil && bytes.Equal(x, y)
	}
	// By bits, so that NaN equals itself and the two zeros differ.
	return bytes.Equal(memory(a, t.size), memory(b, t.size))
}

func memory(p unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }

func (t *Type) equalElements(a, b unsafe.Pointer, room int) bool {
	x, n := t.elements(a)
	y, m := t.elements(b)
	if n != m || (x == nil) != (y == nil) {
		return false
	}
	for i := range n {
		if !t.elem.equal(t.elem.index(x, i), t.elem.index(y, i), room) {
			return false
		}
	}
	return true
}

func (t *Type) equalMaps(a, b unsafe.Pointer, room int) bool {
	x, y := t.at(a), t.at(b)
	if x.Len() != y.Len() || x.IsNil() != y.IsNil() {
		return false
	}
	key, left, right := t.key.newCell(), t.elem.newCell(), t.elem.newCell()
	for entries := x.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		other := y.MapIndex(key.Value)
		if !other.IsValid() {
			return false
		}
		left.SetIterValue(entries)
		right.Set(other)
		if !t.elem.equal(left.p, right.p, room) {
			return false
		}
	}
	return true
}
