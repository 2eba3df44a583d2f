package state

import (
	"slices"
	"unsafe"
)

// change is a row that differs between two versions of a table. A nil value is no row.
type change struct {
	id            string
	before, after unsafe.Pointer
}

// changesSince returns the rows that are not the very same as in old, by id. Versions
// share the nodes that did not change, so the time it takes follows the changes.
func (t *tree) changesSince(old *tree) []change {
	var before, after []*node
	if old.root != nil {
		before = append(before, old.root)
	}
	if t.root != nil {
		after = append(after, t.root)
	}
	for {
		// A node that both have lies at the same height in both.
		was, is := heightOf(before), heightOf(after)
		if was == is {
			before, after = withoutShared(before, after)
		}
		if max(was, is) == 0 {
			return changedRows(before, after)
		}
		if was >= is {
			before = childrenOf(before)
		}
		if is >= was {
			after = childrenOf(after)
		}
	}
}

// heightOf returns how far the nodes of one level are above the leaves.
func heightOf(level []*node) (height int) {
	if len(level) == 0 {
		return 0
	}
	for n := level[0]; !n.leaf; n = n.child(0) {
		height++
	}
	return height
}

func childrenOf(level []*node) []*node {
	children := make([]*node, 0, len(level)*fanout)
	for _, n := range level {
		for i := range n.len() {
			children = append(children, n.child(i))
		}
	}
	return children
}

// withoutShared removes the nodes that are in both lists.
func withoutShared(a, b []*node) (onlyA, onlyB []*node) {
	// Unless rows have come or gone, each is in the same place in both.
	if len(a) == len(b) {
		kept := 0
		for i := range a {
			if a[i] != b[i] {
				a[kept], b[kept], kept = a[i], b[i], kept+1
			}
		}
		a, b = a[:kept], b[:kept]
	}
	shared := make(map[*node]bool, len(a))
	for _, n := range a {
		shared[n] = false
	}
	b = slices.DeleteFunc(b, func(n *node) bool {
		_, inA := shared[n]
		if inA {
			shared[n] = true
		}
		return inA
	})
	return slices.DeleteFunc(a, func(n *node) bool { return shared[n] }), b
}

// cursor goes through the rows of some leaves.
type cursor struct {
	leaves []*node
	i      int
}

func (c *cursor) ended() bool { return len(c.leaves) == 0 }
func (c *cursor) id() string  { return c.leaves[0].id(c.i) }

func (c *cursor) take() unsafe.Pointer {
	value := c.leaves[0].at(c.i)
	if c.i++; c.i == c.leaves[0].len() {
		c.leaves, c.i = c.leaves[1:], 0
	}
	return value
}

func changedRows(oldLeaves, newLeaves []*node) (changes []change) {
	before, after := cursor{leaves: oldLeaves}, cursor{leaves: newLeaves}
	for !before.ended() || !after.ended() {
		if !before.ended() && !after.ended() && before.i+after.i == 0 && before.leaves[0].ids == after.leaves[0].ids {
			old, leaf := before.leaves[0], after.leaves[0]
			for i := range leaf.len() {
				if old.at(i) != leaf.at(i) {
					changes = append(changes, change{leaf.id(i), old.at(i), leaf.at(i)})
				}
			}
			before.leaves, after.leaves = before.leaves[1:], after.leaves[1:]
			continue
		}
		var row change
		if after.ended() || !before.ended() && before.id() <= after.id() {
			row.id = before.id()
			row.before = before.take()
		}
		if !after.ended() && (row.before == nil || after.id() == row.id) {
			row.id = after.id()
			row.after = after.take()
		}
		if row.before != row.after {
			changes = append(changes, row)
		}
	}
	return changes
}
