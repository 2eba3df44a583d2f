package indextable

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
	"strings"

	"github.com/savepoint-runtime/savepoint/storage"
)

// runLength is the most items in a run. A change moves half a run, and the first
// query after it adds up the lengths of all runs.
const runLength = 256

// mostWaiting is the most items that a query may have to sort into one run.
const mostWaiting = 16

// item is an entry in an order. It has the first eight bytes of its value, which
// decide most comparisons, in two halves so that it needs no padding.
type item struct{ low, high, number uint32 }

func (i item) head() uint64 { return uint64(i.high)<<32 | uint64(i.low) }

// value is an index value. A number is all in head, and has no text.
type value struct {
	head uint64
	text string
}

// bound is a place in an order: that of an entry, or before or after all the
// entries with a value.
type bound struct {
	value
	side    int // -1 before all, +1 after all, 0 at account
	account string
	// number tells apart two records that claim one key, as a copied file does.
	number int64
	// isEntry says that account has yet to be looked up by number. Only a tie needs it.
	isEntry bool
}

// order is the entries that have a value, lowest first and then by account, in
// runs that are never empty.
type order struct {
	runs []run
	// lasts has each run's highest item, so that a search touches only one run.
	lasts []item
	// starts has the position of each run, and then the length. A change empties it.
	starts []int
}

// run is a stretch of an order. A new item waits at its end until a query needs the
// run sorted. Those who play change their values again and again, so most items
// leave from there, and the rest of the run, which is seldom in the cache, is not touched.
type run struct {
	items  []item
	sorted int // how many at the start are in order
}

func sortedRun(items []item) run { return run{items, len(items)} }

// isBefore reports whether an item comes before a bound.
func (x *index) isBefore(i item, b *bound) bool {
	if head := i.head(); head != b.head {
		return head < b.head
	}
	if x.Type.IsText() {
		if c := strings.Compare(x.texts[i.number], b.text); c != 0 {
			return c < 0
		}
	}
	if b.side != 0 {
		return b.side > 0
	}
	if b.isEntry {
		b.account, b.isEntry = x.accountOrder(uint32(b.number)), false
	}
	return cmp.Or(strings.Compare(x.accountOrder(i.number), b.account), cmp.Compare(int64(i.number), b.number)) < 0
}

func (x *index) accountOrder(number uint32) string {
	return storage.AccountOrder(x.accounts.rows[number].account())
}

// runOf returns the run of the first item that is not before a bound, or else the
// last run. There must be a run.
func (x *index) runOf(b *bound) int { return x.firstFrom(x.lasts[:len(x.lasts)-1], b) }

// firstFrom returns the place of the first item that is not before a bound.
func (x *index) firstFrom(items []item, b *bound) int {
	low := firstWithHead(items, b.head)
	if low == len(items) || items[low].head() != b.head {
		return low
	}
	return low + sort.Search(len(items)-low, func(i int) bool { return !x.isBefore(items[low+i], b) })
}

// firstWithHead returns the place of the first item whose head is not below one. It
// does arithmetic in place of branching, since half of such branches are mispredicted.
func firstWithHead(items []item, head uint64) (low int) {
	for left := len(items); left > 0; left /= 2 {
		_, below := bits.Sub64(items[low+left/2].head(), head, 0)
		low += (left + 1) / 2 & -int(below)
	}
	return low
}

// sorted returns the items of a run, once those that wait are in their places.
func (x *index) sorted(at int) []item {
	r := &x.runs[at]
	for ; r.sorted < len(r.items); r.sorted++ {
		waiting := r.items[r.sorted]
		b := x.boundOf(waiting.number)
		place := x.firstFrom(r.items[:r.sorted], &b)
		copy(r.items[place+1:], r.items[place:r.sorted])
		r.items[place] = waiting
	}
	return r.items
}

func (x *index) boundOf(number uint32) bound {
	return bound{value: x.valueOf(number), number: int64(number), isEntry: true}
}

func (x *index) itemOf(number uint32) item {
	head := x.valueOf(number).head
	return item{uint32(head), uint32(head >> 32), number}
}

// insert puts an account into the order, at the value that it has now.
func (x *index) insert(number uint32) {
	added, b := x.itemOf(number), x.boundOf(number)
	if x.starts = x.starts[:0]; len(x.runs) == 0 {
		x.runs, x.lasts = []run{sortedRun([]item{added})}, []item{added}
		return
	}
	at := x.runOf(&b)
	r := &x.runs[at]
	if len(r.items) == cap(r.items) {
		// append would double it, and most runs never need that room.
		r.items = append(make([]item, 0, len(r.items)+runLength/8), r.items...)
	}
	r.items = append(r.items, added)
	if x.isBefore(x.lasts[at], &b) {
		x.lasts[at] = added
	}
	switch half := len(r.items) / 2; {
	case len(r.items) > runLength:
		items := x.sorted(at)
		*r = sortedRun(slices.Clone(items[half:]))
		x.runs = slices.Insert(x.runs, at, sortedRun(slices.Clone(items[:half])))
		x.lasts = slices.Insert(x.lasts, at, items[half-1])
	case len(r.items)-r.sorted > mostWaiting:
		x.sorted(at)
	}
}

// withdraw takes an account out of the order, before its value changes.
func (x *index) withdraw(number uint32) {
	b := x.boundOf(number)
	at := x.runOf(&b)
	r, wasLast := &x.runs[at], x.lasts[at].number == number
	x.starts = x.starts[:0]
	place := r.sorted + slices.IndexFunc(r.items[r.sorted:], func(i item) bool { return i.number == number })
	if place < r.sorted {
		place = x.firstFrom(r.items[:r.sorted], &b)
		r.sorted--
	}
	r.items = slices.Delete(r.items, place, place+1)
	// Short runs join, or scores that only rise would leave a trail of them.
	switch next := at + 1; {
	case next < len(x.runs) && len(r.items)+len(x.runs[next].items) <= runLength/2:
		*r = sortedRun(append(x.sorted(at), x.sorted(next)...))
		x.runs, x.lasts = slices.Delete(x.runs, next, next+1), slices.Delete(x.lasts, at, next)
	case len(r.items) == 0:
		x.runs, x.lasts = slices.Delete(x.runs, at, next), slices.Delete(x.lasts, at, next)
	case wasLast:
		x.lasts[at] = x.sorted(at)[len(r.items)-1]
	}
}

// length returns the number of items. It must precede position and at.
func (o *order) length() int {
	if len(o.starts) == 0 {
		o.starts = append(o.starts, 0)
		for i, run := range o.runs {
			o.starts = append(o.starts, o.starts[i]+len(run.items))
		}
	}
	return o.starts[len(o.runs)]
}

// position returns the number of items before a bound.
func (x *index) position(b bound) int {
	if len(x.runs) == 0 {
		return 0
	}
	at := x.runOf(&b)
	return x.starts[at] + x.firstFrom(x.sorted(at), &b)
}

// at returns the account at a position.
func (x *index) at(position int) uint32 {
	at := sort.SearchInts(x.starts, position+1) - 1
	return x.sorted(at)[position-x.starts[at]].number
}
