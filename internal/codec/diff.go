package codec

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
)

// Patcher writes patches into Out. It can be reused.
type Patcher struct {
	Writer
	// Dropped is about how many bytes of the old content the patch makes useless.
	Dropped int

	most    int
	failed  bool
	digests digests
}

// Begin starts a patch, which is given up if it gets longer than most bytes.
func (p *Patcher) Begin(most int) { p.Out, p.Dropped, p.most, p.failed = p.Out[:0], 0, most, false }

// GivenUp reports whether the patch is too long, or could not be written. The
// caller then encodes the whole value, and so also gets any error.
// Once true it stays so, since the comparison then skips the rest, even if Out shrinks again.
func (p *Patcher) GivenUp() bool {
	pause.Step() // every loop of a comparison asks
	p.failed = p.failed || len(p.Out) > p.most
	return p.failed
}

// Values writes the patch between two values of a Plain type, or nothing if they
// are equal. It encodes only what differs, and returns the Digest of each.
func (p *Patcher) Values(t *Type, before, after unsafe.Pointer) (ofBefore, ofAfter uint64) {
	p.diff(t, before, after, 0)
	ofBefore, ofAfter = p.digests.of(t, before, 1, copyDepth), p.digests.of(t, after, 1, copyDepth)
	clear(p.digests)
	return ofBefore, ofAfter
}

// Row adds a row to a patch of a table's rows. encode appends its new value to
// Out, or nothing to delete it. EndRows follows the last.
func (p *Patcher) Row(id string, encode func() error) {
	start := len(p.Out)
	p.Out = AppendString(p.Out, id)
	p.enclose(start, stepKey)
	start = len(p.Out)
	p.failed = p.failed || encode() != nil
	p.enclose(start, stepSet)
}

// EndRows ends a patch of a table's rows.
func (p *Patcher) EndRows() { p.enclose(0, stepKeys) }

// enclose makes a step of what has been written since start.
func (p *Patcher) enclose(start int, kind stepKind) {
	p.Out = slices.Insert(p.Out, start, appendStep(make([]byte, 0, 10), kind, len(p.Out)-start)...)
}

// encloseAny is enclose, unless nothing has been written.
func (p *Patcher) encloseAny(start int, kind stepKind) {
	if len(p.Out) > start {
		p.enclose(start, kind)
	}
}

func (p *Patcher) encode(t *Type, value unsafe.Pointer, depth int) {
	p.entries = p.entries[:0]
	p.failed = p.failed || p.value(t, value, MaxDepth-depth) != nil
}

// drop counts a value that the patch leaves out. Numbers are too small to matter.
func (p *Patcher) drop(t *Type, value unsafe.Pointer, depth int) {
	if t.kind < kindString {
		p.Dropped++
		return
	}
	start := len(p.Out)
	p.encode(t, value, depth)
	p.Dropped, p.Out = p.Dropped+len(p.Out)-start, p.Out[:start]
}

func (p *Patcher) set(t *Type, value unsafe.Pointer, depth int) {
	start := len(p.Out)
	p.encode(t, value, depth)
	p.enclose(start, stepSet)
}

// alike reports whether two values of a Plain type are saved alike.
func (t *Type) alike(a, b unsafe.Pointer) bool {
	return bytes.Equal(memory(a, t.size), memory(b, t.size)) || t.kind >= kindString && (*comparison)(nil).equal(t, a, b, compareDepth)
}

// minDiffedBytes is the length from which a byte string is worth going into.
const minDiffedBytes = 32

func (p *Patcher) diff(t *Type, a, b unsafe.Pointer, depth int) {
	if bytes.Equal(memory(a, t.size), memory(b, t.size)) {
		return
	}
	start := len(p.Out)
	switch bothSet := t.isSet(a) && t.isSet(b); {
	case depth == patchDepth || !bothSet:
	case t.kind == kindStruct:
		p.fields(t, a, b, depth+1)
		p.encloseAny(start, stepItems)
		return
	case t.kind == kindSlice, t.kind == kindArray:
		p.elements(t, a, b, depth+1)
		p.encloseAny(start, stepItems)
		return
	case t.kind == kindMap && !t.collides:
		p.mapEntries(t, a, b, depth+1)
		p.encloseAny(start, stepKeys)
		return
	case t.kind == kindPointer && t.elem.kind == kindStruct:
		p.diff(t.elem, targetOf(a), targetOf(b), depth)
		return
	case (t.kind == kindBytes || t.kind == kindByteArray) && len(t.bytesAt(a)) >= minDiffedBytes:
		p.byteSteps(t.bytesAt(a), t.bytesAt(b))
		p.encloseAny(start, stepItems)
		return
	}
	if !t.alike(a, b) {
		p.drop(t, a, depth)
		p.set(t, b, depth)
	}
}

// isSet is false for a nil pointer, slice or map, each of which starts with its address.
func (t *Type) isSet(p unsafe.Pointer) bool {
	return t.kind != kindPointer && t.kind != kindMap && t.kind != kindSlice && t.kind != kindBytes || targetOf(p) != nil
}

func (t *Type) bytesAt(p unsafe.Pointer) []byte {
	start, n := t.elements(p)
	return memory(start, uintptr(n))
}

// keep writes that some items stay, and returns how many are then pending: none.
func (p *Patcher) keep(pending int) int {
	if pending > 0 {
		p.Out = appendStep(p.Out, stepKeep, pending)
	}
	return 0
}

// item patches the item that follows the pending ones, or makes it one of them.
func (p *Patcher) item(pending int, t *Type, a, b unsafe.Pointer, depth int) int {
	start := len(p.Out)
	p.keep(pending)
	kept := len(p.Out)
	if p.diff(t, a, b, depth); len(p.Out) > kept {
		return 0
	}
	p.Out = p.Out[:start]
	return pending + 1
}

func (p *Patcher) fields(t *Type, a, b unsafe.Pointer, depth int) {
	pending := 0
	for i := 0; i < len(t.fields) && !p.GivenUp(); i++ {
		f := &t.fields[i]
		pending = p.item(pending, f.Type, f.in(a), f.in(b), depth)
	}
}

// list is what is left to compare of a slice or array.
type list struct {
	elem   *Type
	start  unsafe.Pointer
	at, to int
}

func (l list) len() int                  { return l.to - l.at }
func (l list) item(i int) unsafe.Pointer { return l.elem.index(l.start, l.at+i) }
func (l list) memory() []byte {
	return memory(l.start, uintptr(l.to)*l.elem.size)[uintptr(l.at)*l.elem.size:]
}

// meets reports whether two lists go on alike, for two items or to the end of both,
// after leaving out some items of each.
func (l list) meets(other list, mine, theirs int) bool {
	if mine >= l.len() || theirs >= other.len() {
		return mine == l.len() && theirs == other.len()
	}
	return l.elem.alike(l.item(mine), other.item(theirs)) &&
		(mine+1 == l.len() || theirs+1 == other.len() || l.elem.alike(l.item(mine+1), other.item(theirs+1)))
}

// shift looks for items that were removed or inserted at the start of a list.
func (l list) shift(after list) (removed, inserted int) {
	const farthest = 32
	if longer := l.len() - after.len(); longer != 0 && l.meets(after, max(longer, 0), max(-longer, 0)) {
		return max(longer, 0), max(-longer, 0)
	}
	for n := 1; n <= farthest && n < max(l.len(), after.len()); n++ {
		if l.meets(after, n, 0) {
			return n, 0
		} else if l.meets(after, 0, n) {
			return 0, n
		}
	}
	return 0, 0
}

func (p *Patcher) elements(t *Type, a, b unsafe.Pointer, depth int) {
	before, after := list{elem: t.elem}, list{elem: t.elem}
	before.start, before.to = t.elements(a)
	after.start, after.to = t.elements(b)
	// misses keeps a list in which everything has changed from being searched at each item.
	pending, misses := 0, 0
	for before.len() > 0 && after.len() > 0 && !p.GivenUp() {
		same := 0
		if t.elem.flat && t.elem.size > 0 {
			same = commonPrefix(before.memory(), after.memory()) / int(t.elem.size)
		}
		if same == 0 && t.elem.alike(before.item(0), after.item(0)) {
			same = 1
		}
		if same > 0 {
			before.at, after.at, pending, misses = before.at+same, after.at+same, pending+same, 0
			continue
		}
		if misses++; misses <= 2 && !before.meets(after, 1, 1) {
			if removed, inserted := before.shift(after); removed+inserted > 0 {
				pending = p.splice(pending, &before, &after, removed, inserted, depth)
				continue
			}
		}
		pending = p.item(pending, t.elem, before.item(0), after.item(0), depth)
		before.at, after.at = before.at+1, after.at+1
	}
	if before.len()+after.len() > 0 && !p.GivenUp() {
		p.splice(pending, &before, &after, before.len(), after.len(), depth)
	}
}

// splice removes and inserts items after the pending ones.
func (p *Patcher) splice(pending int, before, after *list, removed, inserted, depth int) int {
	pending = p.keep(pending)
	if removed > 0 {
		p.Out = appendStep(p.Out, stepDrop, removed)
	}
	for i := range removed {
		p.drop(before.elem, before.item(i), depth)
	}
	start := len(p.Out)
	for i := 0; i < inserted && !p.GivenUp(); i++ {
		p.encode(after.elem, after.item(i), depth)
	}
	p.encloseAny(start, stepInsert)
	before.at, after.at = before.at+removed, after.at+inserted
	return pending
}

func (p *Patcher) key(t *Type, key unsafe.Pointer, depth int) {
	start := len(p.Out)
	p.encode(t, key, depth)
	p.enclose(start, stepKey)
}

func (p *Patcher) mapEntries(t *Type, a, b unsafe.Pointer, depth int) {
	before, after := t.at(a), t.at(b)
	key, old, value := t.key.newCell(), t.elem.newCell(), t.elem.newCell()
	stayed, oldSum, sum := 0, uint64(0), uint64(0)
	// Going through a map is slow, so where it can, this pass also makes both digests.
	digests := t.elem.flat && t.key.kind <= kindString
	for entries := after.MapRange(); entries.Next() && !p.GivenUp(); {
		key.SetIterKey(entries)
		value.SetIterValue(entries)
		var ofKey, ofEntry uint64
		if digests {
			ofKey = t.key.keyDigest(key.p)
			ofEntry = ofKey * t.elem.Digest(value.p)
			sum += ofEntry
		}
		found := before.MapIndex(key.Value)
		if !found.IsValid() {
			p.key(t.key, key.p, depth)
			p.set(t.elem, value.p, depth)
			continue
		}
		stayed++
		old.Set(found)
		if digests && !bytes.Equal(memory(old.p, t.elem.size), memory(value.p, t.elem.size)) {
			ofEntry = ofKey * t.elem.Digest(old.p)
		}
		if oldSum += ofEntry; !t.elem.alike(old.p, value.p) {
			p.key(t.key, key.p, depth)
			start := len(p.Out)
			p.diff(t.elem, old.p, value.p, depth)
			p.failed = p.failed || len(p.Out) == start // a key must have a patch
		}
	}
	if digests && !p.GivenUp() {
		put(&p.digests, targetOf(b), sum)
	}
	if stayed == before.Len() {
		if digests {
			put(&p.digests, targetOf(a), oldSum)
		}
		return
	}
	for entries := before.MapRange(); entries.Next() && !p.GivenUp(); {
		if key.SetIterKey(entries); !after.MapIndex(key.Value).IsValid() {
			old.SetIterValue(entries)
			p.drop(t.elem, old.p, depth)
			p.key(t.key, key.p, depth)
			p.Out = appendStep(p.Out, stepSet, 0)
		}
	}
}
