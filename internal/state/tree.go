package state

import (
	"iter"
	"slices"
	"unsafe"
)

// tree is a copy-on-write B+ tree of values by id. A node's ids are apart from
// its values and shared between versions, so editing a row copies none of them.
type tree struct {
	root *node // nil if empty
	size int
	// generation marks the nodes that this version made, and so may change.
	generation uint64
}

// newNode returns a node of items, as an item for its parent.
func (t *tree) newNode(leaf bool, items []item) item {
	n := &node{generation: t.generation, leaf: leaf, slots: new([fanout]unsafe.Pointer)}
	n.fill(items)
	return item{id: items[0].id, pointer: unsafe.Pointer(n)}
}

// treeOf returns a tree of rows that are in order. It uses up the slice.
func treeOf(items []item) tree {
	t := tree{size: len(items)}
	if t.size == 0 {
		return t
	}
	for leaf := true; leaf || len(items) > 1; leaf = false {
		parents := items[:0]
		for run := range slices.Chunk(items, fanout) {
			parents = append(parents, t.newNode(leaf, run))
		}
		items = parents
	}
	t.root = (*node)(items[0].pointer)
	return t
}

// next returns a version that can be changed without changing t.
func (t *tree) next() tree { return tree{t.root, t.size, t.generation + 1} }

func (t *tree) get(id string) unsafe.Pointer {
	for n := t.root; n != nil; {
		switch i, found := n.find(id); {
		case !n.leaf:
			n = n.child(i)
		case found:
			return n.at(i)
		default:
			return nil
		}
	}
	return nil
}

func (t *tree) own(n *node) *node {
	if n.generation == t.generation {
		return n
	}
	clone := n.clone()
	clone.generation, clone.private = t.generation, 0
	return clone
}

func (t *tree) ownChild(n *node, i int) *node {
	child := t.own(n.child(i))
	if child != n.child(i) {
		n.set(i, unsafe.Pointer(child))
	}
	return child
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
			value := change(n.at(i), n.private&(1<<i) != 0)
			n.set(i, value)
			n.private |= 1 << i
			return value
		}
	}
	value := change(nil, false)
	t.add(item{id, value, true})
	return value
}

// add makes a row that is not there.
func (t *tree) add(row item) {
	if t.size++; t.root == nil {
		t.root = (*node)(t.newNode(true, []item{row}).pointer)
		return
	}
	t.root = t.own(t.root)
	if right, split := t.addUnder(t.root, row, true); split {
		t.root = (*node)(t.newNode(false, []item{{pointer: unsafe.Pointer(t.root)}, right}).pointer)
	}
}

// addUnder returns the right half of n, if n had to split. last says that n
// ends its level of the tree.
func (t *tree) addUnder(n *node, added item, last bool) (right item, split bool) {
	i, _ := n.find(added.id)
	if !n.leaf {
		if added, split = t.addUnder(t.ownChild(n, i), added, last && i == n.len()-1); !split {
			return item{}, false
		}
		i++
	}
	items := slices.Insert(n.appendItems(make([]item, 0, fanout+1)), i, added)
	if len(items) <= fanout {
		n.fill(items)
		return item{}, false
	}
	keep := fanout / 2
	if last && i == fanout {
		keep = fanout // ids that come in order leave full nodes behind
	}
	n.fill(items[:keep])
	return t.newNode(n.leaf, items[keep:]), true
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

func (n *node) remove(i int) {
	n.fill(slices.Delete(n.appendItems(make([]item, 0, fanout)), i, i+1))
}

// mergeLeft empties child i of n into the one before it.
func (t *tree) mergeLeft(n *node, i int) {
	left, right := t.ownChild(n, i-1), t.ownChild(n, i)
	items := right.appendItems(left.appendItems(make([]item, 0, fanout)))
	if !left.leaf {
		items[left.len()].id = n.id(i)
	}
	left.fill(items)
	n.remove(i)
}

// freeze returns a copy of n that later changes by this version leave alone.
func (t *tree) freeze(n *node) *node {
	if n == nil || n.generation != t.generation {
		return n
	}
	frozen := n.clone()
	frozen.ownSlots()
	for i := 0; !n.leaf && i < n.len(); i++ {
		frozen.slots[i] = unsafe.Pointer(t.freeze(n.child(i)))
	}
	return frozen
}

// eachPrivate calls visit with the rows under n whose values this version made.
func (t *tree) eachPrivate(n *node, visit func(id string, value unsafe.Pointer) error) (err error) {
	for i := 0; n != nil && n.generation == t.generation && i < n.len() && err == nil; i++ {
		if !n.leaf {
			err = t.eachPrivate(n.child(i), visit)
		} else if n.private&(1<<i) != 0 {
			err = visit(n.id(i), n.at(i))
		}
	}
	return err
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
		for i := range leaf.len() {
			if !yield(leaf.id(i), leaf.at(i)) {
				return
			}
		}
	}
}

// between yields the rows from one id up to another, in order. An empty end is none.
func (t *tree) between(start, end string) iter.Seq2[string, unsafe.Pointer] {
	return func(yield func(string, unsafe.Pointer) bool) {
		if t.root != nil {
			t.root.walkFrom(start, func(id string, value unsafe.Pointer) bool { return (end == "" || id < end) && yield(id, value) })
		}
	}
}

func (n *node) walkFrom(start string, yield func(string, unsafe.Pointer) bool) bool {
	first, _ := n.find(start)
	for i := first; i < n.len(); i++ {
		if n.leaf && !yield(n.id(i), n.at(i)) || !n.leaf && !n.child(i).walkFrom(start, yield) {
			return false
		}
	}
	return true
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
	for i := range n.len() {
		mine := n.at(i)
		var theirs unsafe.Pointer
		switch {
		case twin != nil && twin.leaf == n.leaf && i < twin.len() && twin.id(i) == n.id(i):
			theirs = twin.at(i)
		case n.leaf:
			theirs = t.get(n.id(i))
		}
		switch {
		case theirs == mine:
		case n.leaf && (theirs == nil || !equal(mine, theirs)):
			return false
		case !n.leaf && !t.holds(n.child(i), (*node)(theirs), equal):
			return false
		}
	}
	return true
}
