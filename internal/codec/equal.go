package codec

import (
	"bytes"
	"time"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
)

// Equal reports whether two values would be saved alike, and so also share
// their pointers and maps alike. Values that cannot be saved are equal to nothing.
func (t *Type) Equal(a, b unsafe.Pointer) bool {
	if t.reaches&sharing == 0 {
		return (*comparison)(nil).equal(t, a, b, compareDepth)
	}
	c := new(comparison)
	c.pair(a, b)
	return c.whole(t, a, b)
}

// whole compares two values, and the targets that are put off on the way.
func (c *comparison) whole(t *Type, a, b unsafe.Pointer) bool {
	c.later = c.later[:0]
	same := c.equal(t, a, b, compareDepth)
	for i := 0; i < len(c.later) && same; i++ {
		same = c.targets(c.later[i][0], c.later[i][1], compareDepth)
	}
	return same
}

// compareDepth leaves room for MaxDepth under the last target that is not put off.
const compareDepth = MaxDepth + inlineDepth

// comparison pairs the targets of two values. It is nil for types that share nothing.
type comparison struct {
	forth, back addresses[unsafe.Pointer]
	later       [][2]reference
}

// pair reports whether two targets can stand for each other, and whether that is news.
func (c *comparison) pair(a, b unsafe.Pointer) (consistent, isNew bool) {
	forth, knownA := c.forth.at(a)
	_, knownB := c.back.at(b)
	if knownA || knownB {
		return *forth == b, false
	}
	*forth = b
	return true, true
}

func (c *comparison) equal(t *Type, a, b unsafe.Pointer, room int) bool {
	pause.Step()
	if room < 0 {
		return false
	}
	switch t.kind {
	case kindString:
		return *(*string)(a) == *(*string)(b)
	case kindEnum:
		return c.equal(t.elem, a, b, room)
	case kindBytes:
		x, y := *(*[]byte)(a), *(*[]byte)(b)
		return (x == nil) == (y == nil) && bytes.Equal(x, y)
	case kindSlice, kindArray:
		return c.elements(t, a, b, room-1)
	case kindPointer, kindMap:
		return c.follow(reference{t, targetOf(a)}, reference{t, targetOf(b)}, room)
	case kindStruct:
		for i := range t.fields {
			if f := &t.fields[i]; !c.equal(f.Type, f.in(a), f.in(b), room-1) {
				return false
			}
		}
		return true
	case kindInterface:
		x, errX := t.held(a)
		y, errY := t.held(b)
		return errX == nil && errY == nil && x == y && (x == nil || c.equal(x.Type, t.unbox(x, a).p, t.unbox(x, b).p, room-1))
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

func (c *comparison) elements(t *Type, a, b unsafe.Pointer, room int) bool {
	x, n := t.elements(a)
	y, m := t.elements(b)
	if n != m || (x == nil) != (y == nil) {
		return false
	}
	for i := range n {
		if !c.equal(t.elem, t.elem.index(x, i), t.elem.index(y, i), room) {
			return false
		}
	}
	return true
}

func (c *comparison) follow(a, b reference, room int) bool {
	if a.target == nil || b.target == nil {
		return a.target == b.target
	}
	if a.t.shared {
		if consistent, isNew := c.pair(a.target, b.target); !isNew {
			return consistent
		}
		if compareDepth-room >= inlineDepth {
			c.later = append(c.later, [2]reference{a, b})
			return true
		}
	}
	return c.targets(a, b, room)
}

func (c *comparison) targets(a, b reference, room int) bool {
	t := a.t
	if t.kind == kindPointer {
		return c.equal(t.elem, a.target, b.target, room)
	}
	x, y := a.mapValue(), b.mapValue()
	if x.Len() != y.Len() {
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
		if !c.equal(t.elem, left.p, right.p, room-1) {
			return false
		}
	}
	return true
}
