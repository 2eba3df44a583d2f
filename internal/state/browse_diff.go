package state

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/codec"
)

// Difference is a value in which two records differ. From is nil for one that
// was added, and To for one that was removed.
type Difference struct {
	Path     Path
	From, To *Branch
}

// Compare returns at most limit differences between two branches that are at a
// path, and whether there are more.
func Compare(at Path, from, to Branch, limit int) (found []Difference, more bool, err error) {
	c := comparison{limit: limit + 1}
	c.branches(at, &from, &to)
	return c.found[:min(len(c.found), limit)], len(c.found) > limit, c.err
}

type comparison struct {
	found []Difference
	limit int
	err   error
}

func (c *comparison) done() bool { return len(c.found) >= c.limit || c.err != nil }

func (c *comparison) branches(at Path, from, to *Branch) {
	switch {
	case c.done():
	case from == nil || to == nil || !sameShape(*from, *to):
		c.found = append(c.found, Difference{at, from, to})
	case from.IsTable():
		c.tables(at, &rowCursor{table: from.sections}, &rowCursor{table: to.sections})
	case from.Value != nil && bytes.Equal(from.Value, to.Value):
	case !from.HasMembers():
		c.found = append(c.found, Difference{at, from, to})
	case from.Value.Form() == codec.List && from.Value.Len() != to.Value.Len():
		c.lists(at, *from, *to)
	default:
		c.byKey(at, *from, *to)
	}
}

func sameShape(a, b Branch) bool {
	variantA, _ := a.Value.Variant()
	variantB, _ := b.Value.Variant()
	return a.IsTable() == b.IsTable() && a.HasMembers() == b.HasMembers() && a.Value.Form() == b.Value.Form() && variantA == variantB
}

func (c *comparison) byKey(at Path, from, to Branch) {
	later := slices.Collect(to.members)
	unmatched := make(map[string]*Branch, len(later))
	for i := range later {
		unmatched[later[i].Key] = &later[i]
	}
	for member := range from.members {
		c.branches(at.Then(member.Key), &member, unmatched[member.Key])
		delete(unmatched, member.Key)
	}
	for _, member := range later {
		if added := unmatched[member.Key]; added != nil {
			c.branches(at.Then(member.Key), nil, added)
		}
	}
}

// lists tells which elements came and went. By index, taking out the first would
// show as a change to every other.
func (c *comparison) lists(at Path, from, to Branch) {
	surplus := map[string]int{}
	for m := range from.Value.Members() {
		surplus[string(m.Value)]++
	}
	for m := range to.Value.Members() {
		surplus[string(m.Value)]--
	}
	for member := range from.members {
		if surplus[string(member.Value)] > 0 {
			surplus[string(member.Value)]--
			c.branches(at.Then(member.Key), &member, nil)
		}
	}
	for member := range to.members {
		if surplus[string(member.Value)] < 0 {
			surplus[string(member.Value)]++
			c.branches(at.Then(member.Key), nil, &member)
		}
	}
}

// rowCursor goes through a table's encoded rows, run by run.
type rowCursor struct {
	table stored
	next  int    // run
	rest  []byte // the rows that are left of the last one
}

func (r *rowCursor) atRun() bool { return len(r.rest) == 0 && r.next < r.table.runs() }

// fill opens the next run that has rows, if the last has none left.
func (r *rowCursor) fill() (opened bool, err error) {
	for ; r.atRun() && err == nil; r.next++ {
		if r.rest, err = unpackToKeep(r.table[r.next]); err == nil {
			r.rest, err = codec.RowsIn(r.rest)
		}
		opened, err = true, blameStored(err, r.table[r.next])
	}
	return opened, err
}

// peek returns the next row, or nil at the end, and the rows after it.
func (r *rowCursor) peek() (_ *row, rest []byte, err error) {
	if len(r.rest) == 0 {
		return nil, nil, nil
	}
	id, value, rest, err := codec.NextRow(r.rest)
	return &row{string(id), value}, rest, blameStored(err, r.table[0])
}

func (c *comparison) tables(at Path, from, to *rowCursor) {
	for !c.done() {
		// Two versions of a large table have most of their runs in common.
		if from.atRun() && to.atRun() && from.table[from.next].Equal(to.table[to.next]) {
			from.next++
			to.next++
			continue
		}
		openedA, errA := from.fill()
		openedB, errB := to.fill()
		if c.err = cmp.Or(errA, errB); c.err != nil {
			return
		}
		// Where they are cut into other runs, they still have long stretches of rows in common.
		if n := min(len(from.rest), len(to.rest)); (openedA || openedB) && n > 0 && bytes.Equal(from.rest[:n], to.rest[:n]) {
			from.rest, to.rest = from.rest[n:], to.rest[n:]
			continue
		}
		a, afterA, errA := from.peek()
		b, afterB, errB := to.peek()
		switch c.err = cmp.Or(errA, errB); {
		case a == nil && b == nil:
			return
		case b == nil || a != nil && a.id < b.id:
			c.branches(at.Then(codec.MarkKey(a.id)), new(a.branch()), nil)
			from.rest = afterA
		case a == nil || b.id < a.id:
			c.branches(at.Then(codec.MarkKey(b.id)), nil, new(b.branch()))
			to.rest = afterB
		default:
			if !bytes.Equal(a.value, b.value) {
				c.branches(at.Then(codec.MarkKey(a.id)), new(a.branch()), new(b.branch()))
			}
			from.rest, to.rest = afterA, afterB
		}
	}
}
