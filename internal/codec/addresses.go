package codec

import (
	"math/bits"
	"unsafe"
)

// addresses is a hash table by address. Unlike a Go map it can be emptied in
// time that follows its last use and not its largest, so a walk can reuse one.
type addresses[V any] struct {
	entries []addressed[V]
	// slots have the index of an entry plus one, or zero. Their number is a power of two.
	slots []uint32
}

type addressed[V any] struct {
	address unsafe.Pointer
	value   V
}

// A table starts with leastSlots, and keeps no more than mostKept entries' memory.
const leastSlots, mostKept = 16, 1 << 14

func (a *addresses[V]) slot(address unsafe.Pointer) *uint32 {
	const golden = 0x9e3779b97f4a7c15
	mask := uint64(len(a.slots) - 1)
	for i := uint64(uintptr(address)) * golden >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if slot := &a.slots[i]; *slot == 0 || a.entries[*slot-1].address == address {
			return slot
		}
	}
}

// at returns the value for an address, and whether it was there. A new one is
// zero. The pointer is good until the next call.
func (a *addresses[V]) at(address unsafe.Pointer) (value *V, known bool) {
	if 2*len(a.entries) >= len(a.slots) {
		a.grow()
	}
	slot := a.slot(address)
	if known = *slot != 0; !known {
		a.entries = append(a.entries, addressed[V]{address: address})
		*slot = uint32(len(a.entries))
	}
	return &a.entries[*slot-1].value, known
}

func (a *addresses[V]) grow() {
	a.slots = append(a.slots[:0], make([]uint32, max(leastSlots, 4*len(a.slots)))...)
	for i := range a.entries {
		*a.slot(a.entries[i].address) = uint32(i + 1)
	}
}

func (a *addresses[V]) reset() {
	if a.entries = emptied(a.entries); a.entries == nil {
		a.slots = nil
	}
	a.slots = a.slots[:0]
}

// emptied returns a list for reuse, which keeps nothing alive and is not huge.
func emptied[E any](list []E) []E {
	if cap(list) > mostKept {
		return nil
	}
	clear(list)
	return list[:0]
}
