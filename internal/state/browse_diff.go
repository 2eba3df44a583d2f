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

// rowCursor goes through a table run by run.
type rowCursor struct {
	table stored
	next  int   // run
	rows  []row // those left of the last one
}

func (r *rowCursor) atRun() bool { return len(r.rows) == 0 && r.next < r.table.runs() }

// peek returns the next row, or nil at the end.
func (r *rowCursor) peek() (_ *row, err error) {
	for ; r.atRun() && err == nil; r.next++ {
		r.rows, err = r.table.run(r.next)
	}
	if len(r.rows) == 0 {
		return nil, err
	}
	return &r.rows[0], err
}

func (c *comparison) tables(at Path, from, to *rowCursor) {
	for !c.done() {
		// Two versions of a large table have most of their runs in common.
		if from.atRun() && to.atRun() && from.table.sameRun(from.next, to.table, to.next) {
			from.next++
			to.next++
			continue
		}
		a, errA := from.peek()
		b, errB := to.peek()
		switch c.err = cmp.Or(errA, errB); {
		case a == nil && b == nil:
			return
		case b == nil || a != nil && a.id < b.id:
			c.branches(at.Then(codec.MarkKey(a.id)), new(a.branch()), nil)
			from.rows = from.rows[1:]
		case a == nil || b.id < a.id:
			c.branches(at.Then(codec.MarkKey(b.id)), nil, new(b.branch()))
			to.rows = to.rows[1:]
		default:
			if !bytes.Equal(a.value, b.value) {
				c.branches(at.Then(codec.MarkKey(a.id)), new(a.branch()), new(b.branch()))
			}
			from.rows, to.rows = from.rows[1:], to.rows[1:]
		}
	}
}

// sameRun reports whether two runs are sure to hold the same rows.
func (s stored) sameRun(i int, other stored, k int) bool { return s[i].Equal(other[k]) }
