package state

import (
	"sync/atomic"
	"unsafe"
)

// fanout is the most rows in a leaf. A save encodes a changed leaf whole, so
// small ones keep that cheap.
const fanout = 28

// node is a leaf of a tree, or a parent of nodes. It fills one cache line.
//
// Most versions of a leaf differ from the last in one row. Those share its slots
// and note the difference as a patch, which spares the edit a copy of them.
type node struct {
	// ids are the rows' in a leaf. Above, they part the children: there is a
	// lower bound for each but the first.
	ids        idList
	slots      *[fanout]unsafe.Pointer // values, or children
	patches    [2]unsafe.Pointer       // overrule the slots at patchedAt
	generation uint64
	// private has a bit for each value that the node's generation made.
	private     uint32
	patchedAt   [2]uint8
	patchCount  uint8
	count       uint8
	leaf        bool
	sharesSlots bool
}

// item is a row or a child, while a node is taken apart to change its shape.
type item struct {
	id      string
	pointer unsafe.Pointer
	private bool
}

func (n *node) len() int          { return int(n.count) }
func (n *node) child(i int) *node { return (*node)(n.slots[i]) }

// at returns a value, or a child.
func (n *node) at(i int) unsafe.Pointer {
	for k := range n.patchCount {
		if int(n.patchedAt[k]) == i {
			return n.patches[k]
		}
	}
	return n.slots[i]
}

func (n *node) set(i int, pointer unsafe.Pointer) {
	// A patched slot keeps its old value alive, so only a small share may be.
	if n.sharesSlots && n.leaf && n.len() >= fanout/2 {
		k := uint8(0)
		for k < n.patchCount && int(n.patchedAt[k]) != i {
			k++
		}
		if int(k) < len(n.patches) {
			n.patches[k], n.patchedAt[k], n.patchCount = pointer, uint8(i), max(n.patchCount, k+1)
			return
		}
	}
	n.ownSlots()
	n.slots[i] = pointer
}

// ownSlots leaves the node with slots that it may change, and no patches.
func (n *node) ownSlots() {
	if !n.sharesSlots {
		return
	}
	slots := *n.slots
	for k := range n.patchCount {
		slots[n.patchedAt[k]] = n.patches[k]
	}
	n.slots, n.sharesSlots, n.patches, n.patchCount = &slots, false, [2]unsafe.Pointer{}, 0
}

// clone returns a node that shares the slots of n.
func (n *node) clone() *node {
	clone := *n
	clone.sharesSlots = true
	return &clone
}

func (n *node) id(i int) string {
	switch {
	case n.leaf:
		return n.ids.at(i)
	case i == 0:
		return ""
	}
	return n.ids.at(i - 1)
}

// find returns the position of id in a leaf, or of the child that covers it.
func (n *node) find(id string) (i int, found bool) {
	// These loads have the slots on their way from memory during the search.
	for line := 0; line < fanout; line += 8 {
		atomic.LoadPointer(&n.slots[line])
	}
	i, found = n.ids.search(id)
	if found && n.leaf {
		i--
	}
	return i, found
}

func (n *node) appendItems(items []item) []item {
	for i := range n.len() {
		items = append(items, item{n.id(i), n.at(i), n.private&(1<<i) != 0})
	}
	return items
}

func (n *node) fill(items []item) {
	n.ownSlots()
	n.count, n.private = uint8(len(items)), 0
	for i, it := range items {
		if n.slots[i] = it.pointer; it.private {
			n.private |= 1 << i
		}
	}
	clear(n.slots[len(items):])
	if !n.leaf && len(items) > 0 {
		items = items[1:]
	}
	n.ids = packIDs(items)
}
