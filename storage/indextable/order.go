package indextable

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/savepoint-runtime/savepoint/storage"
)

// runLength is the most items in a run. A change moves half a run, and the first
// query after it adds up the lengths of all runs.
const runLength = 256

// item is an entry in an order. It has the first eight bytes of its value, which
// decide most comparisons, in two halves so that it needs no padding.
type item struct{ high, low, number uint32 }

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
}

// order is the entries that have a value, lowest first and then by account, in
// runs that are never empty.
type order struct {
	runs [][]item
	// lasts has each run's last item, so that a search touches only one run.
	lasts []item
	// starts has the position of each run, and then the length. A change empties it.
	starts []int
}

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
	account := storage.AccountOrder(x.accounts.rows[i.number].account())
	return cmp.Or(strings.Compare(account, b.account), cmp.Compare(int64(i.number), b.number)) < 0
}

// search returns the run and the place in it of the first item that is not before
// a bound, or else the end of the last run. There must be a run.
func (x *index) search(b *bound) (run, place int) {
	run = x.firstFrom(x.lasts[:len(x.lasts)-1], b)
	// A run is seldom in the cache. Going down it a line at a time lets the loads overlap,
	// as a binary search's cannot, and fetches just the part that a change has to move.
	const perLine = 5
	items, low := x.runs[run], 0
	for len(items) > perLine && items[len(items)-perLine].head() > b.head {
		items = items[:len(items)-perLine]
	}
	if len(items) > perLine && items[len(items)-perLine].head() < b.head {
		low = len(items) - perLine
	}
	return run, low + x.firstFrom(items[low:], b)
}

func (x *index) firstFrom(items []item, b *bound) int {
	low, high := 0, len(items)
	for low < high {
		middle := int(uint(low+high) / 2)
		if head := items[middle].head(); head < b.head || head == b.head && x.isBefore(items[middle], b) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (x *index) boundOf(number uint32) bound {
	return bound{value: x.valueOf(number), account: storage.AccountOrder(x.accounts.rows[number].account()), number: int64(number)}
}

func (x *index) itemOf(number uint32) item {
	head := x.valueOf(number).head
	return item{uint32(head >> 32), uint32(head), number}
}

// insert puts an account into the order, at the value that it has now.
func (x *index) insert(number uint32) {
	added, b := x.itemOf(number), x.boundOf(number)
	if x.starts = x.starts[:0]; len(x.runs) == 0 {
		x.runs, x.lasts = [][]item{{added}}, []item{added}
		return
	}
	at, place := x.search(&b)
	run := x.runs[at]
	if len(run) == cap(run) {
		// append would double it, and most runs never need that room.
		run = append(make([]item, 0, len(run)+runLength/8), run...)
	}
	run = slices.Insert(run, place, added)
	if half := len(run) / 2; len(run) > runLength {
		x.runs = slices.Insert(x.runs, at, slices.Clone(run[:half]))
		x.lasts = slices.Insert(x.lasts, at, run[half-1])
		at, run = at+1, slices.Clone(run[half:])
	}
	x.runs[at], x.lasts[at] = run, run[len(run)-1]
}

// withdraw takes an account out of the order, before its value changes.
func (x *index) withdraw(number uint32) {
	b := x.boundOf(number)
	at, place := x.search(&b)
	run := slices.Delete(x.runs[at], place, place+1)
	x.starts = x.starts[:0]
	// Short runs join, or scores that only rise would leave a trail of them.
	if next := at + 1; next < len(x.runs) && len(run)+len(x.runs[next]) <= runLength/2 {
		run = append(run, x.runs[next]...)
		x.runs, x.lasts = slices.Delete(x.runs, next, next+1), slices.Delete(x.lasts, next, next+1)
	}
	if len(run) == 0 {
		x.runs, x.lasts = slices.Delete(x.runs, at, at+1), slices.Delete(x.lasts, at, at+1)
		return
	}
	x.runs[at], x.lasts[at] = run, run[len(run)-1]
}

// length returns the number of items. It must precede position and at.
func (o *order) length() int {
	if len(o.starts) == 0 {
		o.starts = append(o.starts, 0)
		for i, run := range o.runs {
			o.starts = append(o.starts, o.starts[i]+len(run))
		}
	}
	return o.starts[len(o.runs)]
}

// position returns the number of items before a bound.
func (x *index) position(b bound) int {
	if len(x.runs) == 0 {
		return 0
	}
	run, place := x.search(&b)
	return x.starts[run] + place
}

// at returns the account at a position.
func (o *order) at(position int) uint32 {
	run := sort.SearchInts(o.starts, position+1) - 1
	return o.runs[run][position-o.starts[run]].number
}
