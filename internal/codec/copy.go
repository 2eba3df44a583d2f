package codec

import (
	"bytes"
	"reflect"
	"unsafe"

	"google.golang.org/protobuf/proto"
)

// copyDepth is well past MaxDepth, so that a value too deep to save can still
// be edited back into shape.
const copyDepth = 10 * MaxDepth

// Flat reports whether assignment makes a deep copy.
func (t *Type) Flat() bool { return t.flat }

// Copy makes *dst a deep copy of *src. t is the plan of T, and dst is zero.
func Copy[T any](t *Type, dst, src *T) error {
	if !t.pinned {
		*dst = *src
	}
	if t.flat {
		return nil
	}
	return t.detach(unsafe.Pointer(dst), unsafe.Pointer(src), copyDepth).asError()
}

// Assign makes a shallow copy.
func (t *Type) Assign(dst, src unsafe.Pointer) { t.at(dst).Set(t.at(src)) }

// copy makes the zero value at dst a deep copy of src.
func (t *Type) copy(dst, src unsafe.Pointer, room int) *fault {
	if !t.pinned {
		t.Assign(dst, src)
	}
	return t.detach(dst, src, room)
}

// detach finishes a copy: dst has been assigned from src, or is zero if the
// type is pinned, and now gets its own copy of everything that src refers to.
func (t *Type) detach(dst, src unsafe.Pointer, room int) *fault {
	if t.flat {
		return nil
	}
	if room == 0 {
		return tooDeep()
	}
	switch t.kind {
	case kindBytes:
		*(*[]byte)(dst) = bytes.Clone(*(*[]byte)(src))
	case kindSlice, kindArray:
		return t.detachElements(dst, src, room-1)
	case kindMap:
		return t.detachMap(dst, src, room-1)
	case kindPointer:
		if target := *(*unsafe.Pointer)(src); target != nil {
			clone := t.elem.New()
			*(*unsafe.Pointer)(dst) = clone
			return t.elem.copy(clone, target, room)
		}
	case kindStruct:
		if err := t.detachFields(t.fields, dst, src, room-1); err != nil {
			return err
		}
		return t.detachFields(t.unsaved, dst, src, room-1)
	case kindProto:
		if t.recursive() && !fitsDepth(t.message(src).ProtoReflect(), room) {
			return tooDeep()
		}
		proto.Merge(t.message(dst), t.message(src))
	case kindSelf:
		if t.inside != nil {
			return t.inside.detach(dst, src, room)
		}
		data, err := t.marshal(src)
		if err != nil {
			return err
		}
		return t.unmarshal(dst, data)
	}
	return nil
}

func (t *Type) detachFields(fields []field, dst, src unsafe.Pointer, room int) (err *fault) {
	for i := range fields {
		f := &fields[i]
		if t.pinned {
			err = f.copy(f.in(dst), f.in(src), room)
		} else if !f.flat {
			err = f.detach(f.in(dst), f.in(src), room)
		}
		if err != nil {
			return err.in("." + f.goName)
		}
	}
	return nil
}

func (t *Type) detachElements(dst, src unsafe.Pointer, room int) *fault {
	from, n := t.elements(src)
	if from == nil {
		return nil
	}
	if t.kind == kindSlice {
		if slice := t.makeSlice(dst, n); !t.elem.pinned {
			reflect.Copy(slice, t.at(src))
		}
	}
	to, _ := t.elements(dst)
	for i := 0; i < n && !t.elem.flat; i++ {
		if err := t.elem.detach(t.elem.index(to, i), t.elem.index(from, i), room); err != nil {
			return err.in("[]")
		}
	}
	return nil
}

// makeSlice sets the slice at p to n new zero elements; it is never nil.
func (t *Type) makeSlice(p unsafe.Pointer, n int) reflect.Value {
	*(*[]struct{})(p) = []struct{}{}
	slice := t.at(p)
	slice.Grow(n) // one allocation fewer than reflect.MakeSlice
	slice.SetLen(n)
	return slice
}

func (t *Type) detachMap(dst, src unsafe.Pointer, room int) *fault {
	from := t.at(src)
	if from.IsNil() {
		return nil
	}
	to := reflect.MakeMapWithSize(t.typ, from.Len())
	t.at(dst).Set(to)
	if from.Len() == 0 {
		return nil
	}
	// Keys are comparable, so they hold no map or slice to copy.
	key, value := t.key.newCell(), t.elem.newCell()
	clone := value
	if !t.elem.flat {
		clone = t.elem.newCell()
	}
	for entries := from.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		value.SetIterValue(entries)
		if !t.elem.flat {
			clone.SetZero()
			if err := t.elem.copy(clone.p, value.p, room); err != nil {
				return err.in("[]")
			}
		}
		to.SetMapIndex(key.Value, clone.Value)
	}
	return nil
}

// cell is a variable through which map entries, which have no address, pass.
type cell struct {
	reflect.Value
	p unsafe.Pointer
}

func (t *Type) newCell() cell {
	pointer := reflect.New(t.typ)
	return cell{pointer.Elem(), pointer.UnsafePointer()}
}
