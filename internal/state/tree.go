package state

import (
	"slices"
	"unsafe"
)

// fanout makes a node 256 bytes. Editing a row copies its leaf and a save
// encodes that leaf again, so small nodes keep both cheap.
const fanout = 29

// tree is a copy-on-write B+ tree of values by id. A node's ids are apart from
// its values and shared between versions, so editing a row copies none of them.
type tree struct {
	root *node // nil if empty
	size int
	// generation marks the nodes that this version made, and so may change.
	generation uint64
}

type node struct {
	// ids are the rows' in a leaf. Above, each but the first is a lower bound
	// of its child.
	ids        *[]string
	generation uint64
	// private has a bit for each value that the node's generation made.
	private uint32
	ownsIDs bool
	leaf    bool
	items   [fanout]unsafe.Pointer // values, or children
}

func (n *node) len() int          { return len(*n.ids) }
func (n *node) child(i int) *node { return (*node)(n.items[i]) }

// find returns the position of id in a leaf, or of the child that covers it.
func (n *node) find(id string) (i int, found bool) {
	ids := *n.ids
	low, high := 0, len(ids)
	if !n.leaf {
		low = 1
	}
	for low < high {
		if middle := (low + high) / 2; ids[middle] <= id {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if !n.leaf || (low > 0 && ids[low-1] == id) {
		return low - 1, true
	}
	return low, false
}

// next returns a version that can be changed without changing t.
func (t tree) next() tree {
	t.generation++
	return t
}

func (t *tree) get(id string) unsafe.Pointer {
	for n := t.root; n != nil; {
		i, found := n.find(id)
		if !found {
			break
		}
		if n.leaf {
			return n.items[i]
		}
		n = n.child(i)
	}
	return nil
}

func (t *tree) newNode(leaf bool) *node {
	return &node{ids: new([]string), generation: t.generation, ownsIDs: true, leaf: leaf}
}

func (t *tree) own(n *node) *node {
	if n.generation == t.generation {
		return n
	}
	clone := *n
	clone.generation, clone.private, clone.ownsIDs = t.generation, 0, false
	return &clone
}

func (t *tree) ownChild(n *node, i int) *node {
	child := t.own(n.child(i))
	n.items[i] = unsafe.Pointer(child)
	return child
}

func (n *node) ownIDs() {
	if !n.ownsIDs {
		ids := slices.Clone(*n.ids)
		n.ids, n.ownsIDs = &ids, true
	}
}

func (n *node) insert(i int, id string, item unsafe.Pointer) {
	n.ownIDs()
	copy(n.items[i+1:], n.items[i:n.len()])
	n.items[i] = item
	*n.ids = slices.Insert(*n.ids, i, id)
	below := uint32(1)<<i - 1
	n.private = n.private&below | (n.private&^below)<<1
}

func (n *node) remove(i int) {
	n.ownIDs()
	_ = slices.Delete(n.items[:n.len()], i, i+1)
	*n.ids = slices.Delete(*n.ids, i, i+1)
	below := uint32(1)<<i - 1
	n.private = n.private&below | (n.private>>1)&^below
}

// moveTail moves the items from position i on to the end of another node.
func (n *node) moveTail(i int, to *node) {
	n.ownIDs()
	to.ownIDs()
	copy(to.items[to.len():], n.items[i:n.len()])
	clear(n.items[i:])
	to.private |= n.private >> i << to.len()
	n.private &= 1<<i - 1
	*to.ids = append(*to.ids, (*n.ids)[i:]...)
	*n.ids = slices.Delete(*n.ids, i, n.len())
}

// edit replaces a row's value, nil if there is none, by what change makes of
// it, and returns that. A value that this version made is private to it.
// If change panics, the rows are as they were.
func (t *tree) edit(id string, change func(value unsafe.Pointer, private bool) unsafe.Pointer) unsafe.Pointer {
	if t.root != nil {
		t.root = t.own(t.root)
		n := t.root
		i, found := n.find(id)
		for !n.leaf {
			n = t.ownChild(n, i)
			i, found = n.find(id)
		}
		if found {
			n.items[i] = change(n.items[i], n.private&(1<<i) != 0)
			n.private |= 1 << i
			return n.items[i]
		}
	}
	value := change(nil, false)
	t.add(id, value)
	return value
}

// add makes a row that is not there.
func (t *tree) add(id string, value unsafe.Pointer) {
	if t.root == nil {
		t.root = t.newNode(true)
	}
	t.root = t.own(t.root)
	if right := t.addUnder(t.root, id, value, true); right != nil {
		top := t.newNode(false)
		top.insert(0, "", unsafe.Pointer(t.root))
		top.insert(1, (*right.ids)[0], unsafe.Pointer(right))
		t.root = top
	}
	t.size++
}

// addUnder returns the right half of n, if n had to split.
func (t *tree) addUnder(n *node, id string, item unsafe.Pointer, last bool) (right *node) {
	i := n.len()
	switch {
	case !last || i == 0 || id <= (*n.ids)[i-1]:
		i, _ = n.find(id)
	case !n.leaf: // a load adds ids in order, and need not search
		i--
	}
	if !n.leaf {
		half := t.addUnder(t.ownChild(n, i), id, item, last && i == n.len()-1)
		if half == nil {
			return nil
		}
		i, id, item = i+1, (*half.ids)[0], unsafe.Pointer(half)
	}
	if n.len() == fanout {
		keep := fanout / 2
		right = t.newNode(n.leaf)
		if last && i == fanout {
			keep = fanout // ids that come in order leave full nodes behind
			*right.ids = make([]string, 0, fanout)
		}
		if n.moveTail(keep, right); i >= keep {
			n, i = right, i-keep
		}
	}
	n.insert(i, id, item)
	n.private |= 1 << i
	return right
}

func (t *tree) delete(id string) {
	if t.get(id) == nil {
		return
	}
	t.root = t.own(t.root)
	t.deleteUnder(t.root, id)
	if t.size--; t.size == 0 {
		t.root = nil
	}
	for t.root != nil && !t.root.leaf && t.root.len() == 1 {
		t.root = t.root.child(0)
	}
}

func (t *tree) deleteUnder(n *node, id string) {
	i, _ := n.find(id)
	if n.leaf {
		n.remove(i)
		return
	}
	child := t.ownChild(n, i)
	t.deleteUnder(child, id)
	fitTogether := func(i int) bool {
		return i > 0 && i < n.len() && n.child(i-1).len()+n.child(i).len() <= fanout*2/3
	}
	switch {
	case child.len() == 0:
		n.remove(i)
	case fitTogether(i):
		t.mergeLeft(n, i)
	case fitTogether(i + 1):
		t.mergeLeft(n, i+1)
	}
}

// mergeLeft empties child i of n into the one before it.
func (t *tree) mergeLeft(n *node, i int) {
	left, right := t.ownChild(n, i-1), t.ownChild(n, i)
	if !right.leaf {
		right.ownIDs()
		(*right.ids)[0] = (*n.ids)[i]
	}
	right.moveTail(0, left)
	n.remove(i)
}

// freeze returns a copy of n that later changes by this version leave alone.
func (t *tree) freeze(n *node) *node {
	if n == nil || n.generation != t.generation {
		return n
	}
	n.ownsIDs = false
	frozen := *n
	for i := 0; !n.leaf && i < n.len(); i++ {
		frozen.items[i] = unsafe.Pointer(t.freeze(n.child(i)))
	}
	return &frozen
}

// leaves yields the leaves under n, which may be nil, in order.
func (n *node) leaves(yield func(*node) bool) { n.walk(yield) }

func (n *node) walk(yield func(*node) bool) bool {
	if n == nil {
		return true
	}
	if n.leaf {
		return yield(n)
	}
	for i := range n.len() {
		if !n.child(i).walk(yield) {
			return false
		}
	}
	return true
}

// rows yields the rows under n, which may be nil, in order.
func (n *node) rows(yield func(string, unsafe.Pointer) bool) {
	for leaf := range n.leaves {
		for i, id := range *leaf.ids {
			if !yield(id, leaf.items[i]) {
				return
			}
		}
	}
}

// equal reports whether both trees have the same ids with equal values.
func (t *tree) equal(other *tree, equal func(a, b unsafe.Pointer) bool) bool {
	return t.size == other.size && other.holds(t.root, other.root, equal)
}

// holds reports whether t has all the rows under n. twin is t's node in the
// place of n, for as long as the two trees have the same shape.
func (t *tree) holds(n, twin *node, equal func(a, b unsafe.Pointer) bool) bool {
	if n == twin {
		return true
	}
	for i, id := range *n.ids {
		var item unsafe.Pointer
		switch {
		case twin != nil && twin.leaf == n.leaf && i < twin.len() && (*twin.ids)[i] == id:
			item = twin.items[i]
		case n.leaf:
			item = t.get(id)
		}
		switch {
		case item == n.items[i]:
		case n.leaf && (item == nil || !equal(n.items[i], item)):
			return false
		case !n.leaf && !t.holds(n.child(i), (*node)(item), equal):
			return false
		}
	}
	return true
}
