package codec

import (
	"fmt"
	"hash/fnv"
	"hash/maphash"
	"io"
	"unsafe"
)

// Plain reports whether the type's values can be compared to make a patch: they
// share no pointers or maps, and none of the game's code takes part in saving them.
func (t *Type) Plain() bool { return t.reaches&(sharing|marshalling) == 0 }

// Shape returns a number that stands for all that decides how values of the type
// are encoded, so that what one type wrote is sure to load into another of its
// shape. It is 0 if nothing can be sure, since the game's code or protobuf takes part.
func (t *Type) Shape() uint64 {
	if t.reaches&marshalling != 0 {
		return 0
	}
	hash := fnv.New64a()
	t.describe(hash, map[*Type]int{})
	return hash.Sum64() | 1
}

func (t *Type) describe(to io.Writer, seen map[*Type]int) {
	if n, known := seen[t]; known {
		_, _ = fmt.Fprintf(to, "#%d ", n)
		return
	}
	seen[t] = len(seen)
	_, _ = fmt.Fprintf(to, "%s %d %t %t", t.typ.Kind(), t.length, t.kind == kindTime, t.shared)
	for _, f := range t.fields {
		_, _ = fmt.Fprintf(to, " %q", f.label)
	}
	_, _ = io.WriteString(to, "(")
	for _, inner := range t.inner() {
		inner.describe(to, seen)
	}
	_, _ = io.WriteString(to, ")")
}

var digestSeed = maphash.MakeSeed()

// Digest returns a hash of the very memory of a Plain value. It changes if the
// game writes to a value that is published, as through a pointer that it has kept
// from Edit. A patch from such a value would not fit what is stored.
func (t *Type) Digest(p unsafe.Pointer) uint64 { return digests(nil).of(t, p, 1, copyDepth) }

// digests has the digests of some maps, by address, that are known already.
type digests map[unsafe.Pointer]uint64

// of covers n values that lie side by side.
func (known digests) of(t *Type, start unsafe.Pointer, n, room int) uint64 {
	sum := maphash.Bytes(digestSeed, memory(start, uintptr(n)*t.size))
	for i := 0; i < n && !t.flat; i++ {
		sum = chain(sum, known.beyond(t, t.index(start, i), room))
	}
	return sum
}

func chain(sum, next uint64) uint64 { return sum*0x9e3779b97f4a7c15 + next }

// beyond covers what a value refers to.
func (known digests) beyond(t *Type, p unsafe.Pointer, room int) (sum uint64) {
	if t.flat || room == 0 || !t.isSet(p) {
		return 0
	}
	switch t.kind {
	case kindStruct:
		for i := range t.fields {
			sum = chain(sum, known.beyond(t.fields[i].Type, t.fields[i].in(p), room-1))
		}
	case kindPointer:
		sum = known.of(t.elem, targetOf(p), 1, room-1)
	case kindMap:
		if sum, has := known[targetOf(p)]; has {
			return sum
		}
		key, value := t.key.newCell(), t.elem.newCell()
		for entries := t.at(p).MapRange(); entries.Next(); {
			key.SetIterKey(entries)
			value.SetIterValue(entries)
			sum += t.key.keyDigest(key.p) * known.of(t.elem, value.p, 1, room-1) // in any order
		}
	default:
		start, n := t.elements(p)
		sum = known.of(t.elem, start, n, room-1)
	}
	return sum
}

// keyDigest is odd, so that it loses nothing of what it is multiplied with. It is
// the same for equal strings at different addresses.
func (t *Type) keyDigest(p unsafe.Pointer) uint64 {
	if t.kind == kindString {
		return maphash.String(digestSeed, *(*string)(p)) | 1
	}
	return t.Digest(p) | 1
}
