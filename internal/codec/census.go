package codec

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
)

// inlineDepth is how deep any walk follows shared pointers and maps by
// recursion. It puts deeper ones off, so a chain of any length needs little stack.
const inlineDepth = 64

// plainDepth is more than any type nests that is not recursive.
const plainDepth = 100

// census is a walk that finds which pointers and maps a value holds twice, and
// whether the value can be saved.
type census struct {
	// thorough also looks for what the writer finds by itself, or takes on trust.
	thorough bool
	// isGraph says that the value cannot be written as a tree. tall says that it
	// nests so deep that nothing shared has room to be written in place.
	isGraph, tall bool

	seen  addresses[sighting]
	later []reference
	base  int // how deep the pointer or map that is being walked lies
	spans []span
	// intruder, unless zero, is the target of a pointer whose field is wanted.
	intruder uintptr
	scratch  []byte
}

// reference is a pointer or map that is not nil.
type reference struct {
	t      *Type
	target unsafe.Pointer
}

// mapValue returns the map. It is boxed by hand, which is how Go keeps a map in
// an interface, because a variable to hold it would cost an allocation.
func (r reference) mapValue() reflect.Value {
	boxed := r.t.nilMap
	(*[2]unsafe.Pointer)(unsafe.Pointer(&boxed))[1] = r.target
	return reflect.ValueOf(boxed)
}

// step starts the path of a fault in a target that was put off.
func (r reference) step() string { return "(" + r.t.typ.String() + ")" }

// sighting is what is known of a pointer's or map's target.
type sighting struct {
	class *Type
	twice bool
	// listed says that the writer has given it a number.
	listed bool
	number uint32
}

// span is the memory of a pointer's target, or of a slice's elements.
type span struct {
	start, end uintptr
	intrudes   bool
}

var censuses = sync.Pool{New: func() any { return new(census) }}

// CanFail reports whether the type has values that Check refuses.
func (t *Type) CanFail() bool { return t.reaches&unsavables != 0 }

// Check returns why the value at p cannot be saved. Only the size limit and the
// game's own marshallers can still refuse a value that it passes.
func (t *Type) Check(p unsafe.Pointer) error {
	if !t.CanFail() {
		return nil
	}
	c := censuses.Get().(*census)
	defer censuses.Put(c)
	defer c.reset()
	c.thorough = true
	if err := c.take(t, p); err != nil {
		return err
	}
	intruder := c.findIntruder()
	if intruder == 0 {
		return nil
	}
	c.reset()
	c.intruder = intruder
	return cmp.Or(c.take(t, p), pointsInside())
}

func (c *census) reset() {
	c.seen.reset()
	*c = census{seen: c.seen, later: emptied(c.later), spans: emptied(c.spans), scratch: emptied(c.scratch)}
}

// take walks the value at p, which counts as the target of a pointer.
func (c *census) take(t *Type, p unsafe.Pointer) *fault {
	root, _ := c.seen.at(p)
	root.class = t
	c.addSpan(t, p, false)
	err := c.walk(t, p, MaxDepth)
	for i := 0; i < len(c.later) && err == nil; i++ {
		next := c.later[i]
		if err := c.enter(next, MaxDepth); err != nil {
			return err.in(next.step())
		}
	}
	return err
}

func (c *census) walk(t *Type, p unsafe.Pointer, room int) *fault {
	pause.Step()
	if !c.matters(t, room) {
		return nil
	}
	switch t.kind {
	case kindPointer, kindMap:
		return c.follow(reference{t, targetOf(p)}, room)
	case kindProto:
		var err *fault
		if c.thorough {
			c.scratch, err = t.checkMessage(c.scratch, p)
		}
		return err
	case kindBytes:
		start, n := t.elements(p)
		c.addElements(t, start, n)
	case kindSlice, kindArray, kindStruct, kindInterface:
		if err := c.descend(room); err != nil {
			return err
		}
		return c.container(t, p, room-1)
	}
	return nil
}

// matters reports whether a value of the type can change the result. Near the
// limit of nesting, any value can.
func (c *census) matters(t *Type, room int) bool {
	return t.reaches&^hosting != 0 || c.thorough && t.reaches != 0 || room < inlineDepth+plainDepth
}

func (c *census) descend(room int) *fault {
	if room == 0 {
		return tooDeep()
	}
	if room <= inlineDepth {
		c.isGraph, c.tall = true, true
	}
	return nil
}

func (c *census) container(t *Type, p unsafe.Pointer, room int) *fault {
	switch t.kind {
	case kindStruct:
		for i := range t.fields {
			f := &t.fields[i]
			if err := c.walk(f.Type, f.in(p), room); err != nil {
				return err.in("." + f.goName)
			}
		}
	case kindInterface:
		v, err := t.held(p)
		if v == nil || !c.matters(v.Type, room) {
			return err
		}
		if err := c.walk(v.Type, t.unbox(v, p).p, room); err != nil {
			return err.in(v.step())
		}
	default:
		start, n := t.elements(p)
		if t.kind == kindSlice {
			c.addElements(t, start, n)
		}
		for i := 0; i < n && c.matters(t.elem, room); i++ {
			if err := c.walk(t.elem, t.elem.index(start, i), room); err != nil {
				return err.in("[]")
			}
		}
	}
	return nil
}

func (c *census) follow(r reference, room int) *fault {
	switch {
	case r.target == nil:
		return nil
	case !r.t.shared:
		return c.enter(r, room)
	case r.t.intrudes && uintptr(r.target) == c.intruder:
		return pointsInside()
	}
	seen, known := c.seen.at(r.target)
	if known {
		if seen.class != r.t.class {
			return pointsInside()
		}
		seen.twice, c.isGraph = true, true
		return nil
	}
	seen.class = r.t.class
	outer := c.base
	depth := outer + MaxDepth - room
	if depth >= inlineDepth {
		c.later, c.isGraph = append(c.later, r), true
		return nil
	}
	c.base = depth
	err := c.enter(r, MaxDepth)
	c.base = outer
	return err
}

// enter walks what a pointer or map leads to.
func (c *census) enter(r reference, room int) *fault {
	t := r.t
	if t.kind == kindPointer {
		c.addSpan(t.elem, r.target, t.intrudes)
		return c.walk(t.elem, r.target, room)
	}
	if err := c.descend(room); err != nil {
		return err
	}
	checksKeys := c.thorough && t.collides || room < plainDepth
	if !checksKeys && !c.matters(t.elem, room) {
		return nil
	}
	m := r.mapValue()
	if checksKeys {
		if _, err := t.sortedEntries(m, room-1); err != nil {
			return err
		}
	}
	value := t.elem.newCell()
	for entries := m.MapRange(); entries.Next(); {
		value.SetIterValue(entries)
		if err := c.walk(t.elem, value.p, room-1); err != nil {
			return err.in("[]")
		}
	}
	return nil
}

func (c *census) addSpan(t *Type, start unsafe.Pointer, intrudes bool) {
	if c.thorough && (intrudes || t.hosts) {
		c.spans = append(c.spans, span{uintptr(start), uintptr(start) + t.size, intrudes})
	}
}

func (c *census) addElements(slice *Type, start unsafe.Pointer, count int) {
	if c.thorough && slice.hosts {
		c.spans = append(c.spans, span{start: uintptr(start), end: uintptr(start) + uintptr(count)*slice.elem.size})
	}
}

// findIntruder returns the target of a pointer that lies in another span, or zero.
func (c *census) findIntruder() uintptr {
	// Of two spans that start together, the one that holds the other comes first.
	slices.SortFunc(c.spans, func(a, b span) int {
		switch {
		case a.start != b.start:
			return cmp.Compare(a.start, b.start)
		case a.end != b.end || a.intrudes == b.intrudes:
			return cmp.Compare(b.end, a.end)
		case a.intrudes:
			return 1
		}
		return -1
	})
	var covered uintptr
	for _, s := range c.spans {
		if s.intrudes && s.start < covered {
			return s.start
		}
		covered = max(covered, s.end)
	}
	return 0
}
