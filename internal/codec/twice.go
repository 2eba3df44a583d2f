package codec

import (
	"reflect"
	"unsafe"
)

// ChangedTwice reports whether some field or map entry differs between a and b,
// and again between b and c. A shared value counts only for the first field that
// leads to it, which keeps the time linear.
func (t *Type) ChangedTwice(a, b, c unsafe.Pointer) bool {
	var h threeWay
	h.first.pair(a, b)
	h.second.pair(b, c)
	return h.changedTwice(t, [3]unsafe.Pointer{a, b, c}, inlineDepth)
}

type threeWay struct {
	first, second comparison
	entered       addresses[struct{}] // the maps of the middle value
}

// changedTwice takes nil for an entry that a map lacks.
func (h *threeWay) changedTwice(t *Type, at [3]unsafe.Pointer, room int) bool {
	switch {
	case at[0] == nil || at[1] == nil || at[2] == nil || room == 0:
	case t.kind == kindStruct:
		for i := range t.fields {
			if f := &t.fields[i]; h.changedTwice(f.Type, [3]unsafe.Pointer{f.in(at[0]), f.in(at[1]), f.in(at[2])}, room-1) {
				return true
			}
		}
		return false
	case t.kind == kindMap:
		return h.entries(t, [3]reflect.Value{t.at(at[0]), t.at(at[1]), t.at(at[2])}, room-1)
	}
	return h.first.differ(t, at[0], at[1]) && h.second.differ(t, at[1], at[2])
}

func (h *threeWay) entries(t *Type, maps [3]reflect.Value, room int) bool {
	if _, again := h.entered.at(maps[1].UnsafePointer()); again && !maps[1].IsNil() {
		return false
	}
	// An entry that only the last map has was not changed before it.
	for side, keyed := range maps[:2] {
		for key := range keyed.Seq() {
			var at [3]unsafe.Pointer
			for i, m := range maps {
				if entry := m.MapIndex(key); entry.IsValid() {
					value := t.elem.newCell()
					value.Set(entry)
					at[i] = value.p
				}
			}
			if (side == 0 || at[0] == nil) && h.changedTwice(t.elem, at, room) {
				return true
			}
		}
	}
	return false
}

func (c *comparison) differ(t *Type, a, b unsafe.Pointer) bool {
	if a == nil || b == nil {
		return a != b
	}
	return !c.whole(t, a, b)
}
