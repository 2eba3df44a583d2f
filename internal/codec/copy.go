package codec

import (
	"bytes"
	"reflect"
	"sync"
	"unsafe"

	"google.golang.org/protobuf/proto"
)

// copyDepth is well past MaxDepth, so that Check is the one to refuse a value.
const copyDepth = 10 * MaxDepth

// Flat reports whether assignment makes a deep copy.
func (t *Type) Flat() bool { return t.flat }

// Copy makes *dst a deep copy of *src. t is the plan of T, and dst is zero.
// Pointers back to src become pointers to dst.
func Copy[T any](t *Type, dst, src *T) error {
	if !t.pinned {
		*dst = *src
	}
	if t.flat {
		return nil
	}
	return t.detachRoot(unsafe.Pointer(dst), unsafe.Pointer(src), nil).asError()
}

// Take is Copy for a value that the game has passed by value, and that will be
// moved from dst to home. The game's own variable is then at another address
// than src, and is known by its contents: pointers back to it will lead to home.
func (t *Type) Take(dst, src, home unsafe.Pointer) error {
	// A copy would hide a pointer into another value, by parting the two.
	if t.reaches&intrusion != 0 {
		if err := t.Check(src); err != nil {
			return err
		}
	}
	if !t.pinned {
		t.Assign(dst, src)
	}
	return t.detachRoot(dst, src, home).asError()
}

// Assign makes a shallow copy.
func (t *Type) Assign(dst, src unsafe.Pointer) { t.at(dst).Set(t.at(src)) }

// copier makes one deep copy. It is nil for types that share nothing.
type copier struct {
	clones addresses[clone]
	later  []unfilled
	// root is the value being copied. Unless home is nil, the first value that
	// is identical to it is taken for it.
	root reference
	home unsafe.Pointer
}

type clone struct {
	class  *Type
	target unsafe.Pointer
}

// unfilled is a new target, which has yet to get the contents of the original.
type unfilled struct {
	original reference
	target   unsafe.Pointer
}

var copiers = sync.Pool{New: func() any { return new(copier) }}

func (t *Type) detachRoot(dst, src, home unsafe.Pointer) *fault {
	if t.reaches&sharing == 0 {
		return (*copier)(nil).detach(t, dst, src, copyDepth)
	}
	c := copiers.Get().(*copier)
	defer c.release()
	root, _ := c.clones.at(src)
	*root, c.root, c.home = clone{t, dst}, reference{t, src}, home
	err := c.detach(t, dst, src, copyDepth)
	for i := 0; i < len(c.later) && err == nil; i++ {
		next := c.later[i]
		if err := c.fill(next, copyDepth); err != nil {
			return err.in(next.original.step())
		}
	}
	return err
}

func (c *copier) release() {
	c.clones.reset()
	*c = copier{clones: c.clones, later: emptied(c.later)}
	copiers.Put(c)
}

// copy makes the zero value at dst a deep copy of src.
func (c *copier) copy(t *Type, dst, src unsafe.Pointer, room int) *fault {
	if !t.pinned {
		t.Assign(dst, src)
	}
	return c.detach(t, dst, src, room)
}

// detach finishes a copy: dst has been assigned from src, or is zero if the
// type is pinned, and now gets its own copy of everything that src refers to.
func (c *copier) detach(t *Type, dst, src unsafe.Pointer, room int) *fault {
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
		return c.elements(t, dst, src, room-1)
	case kindPointer, kindMap:
		return c.follow(reference{t, targetOf(src)}, dst, room)
	case kindStruct:
		if err := c.fields(t, t.fields, dst, src, room-1); err != nil {
			return err
		}
		return c.fields(t, t.unsaved, dst, src, room-1)
	case kindInterface:
		return c.dynamic(t, dst, src, room-1)
	case kindProto:
		if t.recursive() && !fitsDepth(t.message(src).ProtoReflect(), room) {
			return tooDeep()
		}
		proto.Merge(t.message(dst), t.message(src))
	case kindSelf:
		if !t.plainData {
			if data, err := t.marshal(src); err == nil && t.unmarshal(dst, data) == nil {
				return nil
			}
			// The save reports the failure. The game must still be able to edit the
			// value, to mend it.
			t.Assign(dst, src)
		}
		return c.detach(t.inside, dst, src, room)
	}
	return nil
}

func (c *copier) fields(t *Type, fields []field, dst, src unsafe.Pointer, room int) (err *fault) {
	for i := range fields {
		f := &fields[i]
		if t.pinned {
			err = c.copy(f.Type, f.in(dst), f.in(src), room)
		} else if !f.flat {
			err = c.detach(f.Type, f.in(dst), f.in(src), room)
		}
		if err != nil {
			return err.in("." + f.goName)
		}
	}
	return nil
}

func (c *copier) elements(t *Type, dst, src unsafe.Pointer, room int) *fault {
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
		if err := c.detach(t.elem, t.elem.index(to, i), t.elem.index(from, i), room); err != nil {
			return err.in("[]")
		}
	}
	return nil
}

func (c *copier) dynamic(t *Type, dst, src unsafe.Pointer, room int) *fault {
	v, err := t.held(src)
	if v == nil || v.flat {
		return err // nobody can change a flat value inside an interface
	}
	value := v.newCell()
	if err := c.copy(v.Type, value.p, t.unbox(v, src).p, room); err != nil {
		return err.in(v.step())
	}
	t.at(dst).Set(value.Value)
	return nil
}

// follow sets the pointer or map at dst to the copy of r's target.
func (c *copier) follow(r reference, dst unsafe.Pointer, room int) *fault {
	t := r.t
	if r.target == nil {
		return nil
	}
	var made *clone
	if t.shared {
		made, _ = c.clones.at(r.target)
		if made.class == nil && c.home != nil && t.kind == kindPointer && t.elem == c.root.t && t.elem.identical(r.target, c.root.target) {
			*made, c.home = clone{t.class, c.home}, nil
		}
		if made.class == t.class {
			setTarget(dst, made.target)
			return nil
		} else if made.class != nil {
			return pointsInside()
		}
	}
	if t.kind == kindMap {
		setTarget(dst, reflect.MakeMapWithSize(t.typ, r.mapValue().Len()).UnsafePointer())
	} else {
		setTarget(dst, t.elem.New())
	}
	next := unfilled{r, targetOf(dst)}
	if t.shared {
		if *made = (clone{t.class, next.target}); copyDepth-room >= inlineDepth {
			c.later = append(c.later, next)
			return nil
		}
	}
	return c.fill(next, room)
}

func (c *copier) fill(u unfilled, room int) *fault {
	t := u.original.t
	if t.kind == kindPointer {
		return c.copy(t.elem, u.target, u.original.target, room)
	}
	from, to := u.original.mapValue(), reference{t, u.target}.mapValue()
	if from.Len() == 0 {
		return nil
	}
	// Keys are comparable, so they hold no map or slice to copy.
	key, value := t.key.newCell(), t.elem.newCell()
	copied := value
	if !t.elem.flat {
		copied = t.elem.newCell()
	}
	for entries := from.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		value.SetIterValue(entries)
		if !t.elem.flat {
			copied.SetZero()
			if err := c.copy(t.elem, copied.p, value.p, room-1); err != nil {
				return err.in("[]")
			}
		}
		to.SetMapIndex(key.Value, copied.Value)
	}
	return nil
}

// identical reports whether one value could have been assigned from the other.
func (t *Type) identical(a, b unsafe.Pointer) bool {
	if t.kind != kindStruct {
		return !t.pinned && bytes.Equal(memory(a, t.size), memory(b, t.size))
	}
	for i := range t.fields {
		if f := &t.fields[i]; !f.identical(f.in(a), f.in(b)) {
			return false
		}
	}
	return true
}

// makeSlice sets the slice at p to n new zero elements; it is never nil.
func (t *Type) makeSlice(p unsafe.Pointer, n int) reflect.Value {
	*(*[]struct{})(p) = []struct{}{}
	slice := t.at(p)
	slice.Grow(n) // one allocation fewer than reflect.MakeSlice
	slice.SetLen(n)
	return slice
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
