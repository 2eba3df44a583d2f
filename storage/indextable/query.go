package indextable

import (
	"math"

	"github.com/savepoint-runtime/savepoint/storage"
)

func (t *Table) whole(id storage.IndexID) (*index, error) {
	if x := t.index(id); x != nil && x.Whole {
		return x, nil
	}
	return nil, storage.NotWhole(id)
}

// group returns the positions between which the entries with a value lie.
func (x *index) group(v value) (start, end int) {
	return x.position(bound{value: v, side: -1}), x.position(bound{value: v, side: +1})
}

// Rank returns an account's rank and entry, as [storage.Indexer] describes.
func (t *Table) Rank(id storage.IndexID, account storage.Key) (int, storage.IndexEntry, error) {
	x, err := t.whole(id)
	if err != nil {
		return 0, storage.IndexEntry{}, err
	}
	number, found := t.accounts.find(account.Name)
	if !found || x.marks[number]&hasValue == 0 {
		return 0, storage.IndexEntry{}, storage.NoEntry(id, account)
	}
	length := x.length()
	start, end := x.group(x.valueOf(number))
	higher, equalBefore := length-end, x.position(x.boundOf(number))-start
	return higher + equalBefore + 1, x.entryOf(number), nil
}

// page gathers the answer to a query from the positions low to high.
type page struct {
	*index
	low, high, limit int
	entries          []storage.IndexEntry
}

func (p *page) hasRoom() bool { return len(p.entries) < p.limit }

func (p *page) forwards(start, end int) {
	for i := max(start, p.low); i < min(end, p.high) && p.hasRoom(); i++ {
		p.entries = append(p.entries, p.entryOf(p.at(i)))
	}
}

func (p *page) backwards(start, end int) {
	for i := min(end, p.high) - 1; i >= max(start, p.low) && p.hasRoom(); i-- {
		p.entries = append(p.entries, p.entryOf(p.at(i)))
	}
}

// Find returns a page of entries, as [storage.Indexer] describes.
func (t *Table) Find(q storage.Query) ([]storage.IndexEntry, error) {
	x, err := t.whole(q.Index)
	if err != nil {
		return nil, err
	}
	p := page{index: x, high: x.length(), limit: q.Limit}
	if q.From != nil {
		p.low, _ = x.group(x.parse(*q.From))
	}
	if q.To != nil {
		_, p.high = x.group(x.parse(*q.To))
	}
	p.entries = make([]storage.IndexEntry, 0, max(0, min(q.Limit, p.high-p.low)))
	// The page follows the entries from before to past, in the group from start to end.
	start, before, past, end := p.low, p.low, p.low, p.low
	if q.After != nil {
		last := bound{value: x.parse(q.After.Value), account: storage.AccountOrder(q.After.Account)}
		start, end = x.group(last.value)
		before, last.number = x.position(last), math.MaxInt64
		past = x.position(last)
	} else if q.Order == storage.HighestFirst {
		start = p.high
	}
	// Accounts run one way whichever way the values do, so two orders go group by group.
	switch q.Order {
	case storage.LowestFirst:
		p.forwards(past, p.high)
	case storage.HighestFirst:
		p.forwards(past, end)
		for start = min(start, p.high); start > p.low && p.hasRoom(); {
			start, end = x.group(x.valueOf(x.at(start - 1)))
			p.forwards(start, end)
		}
	case storage.Upward:
		p.backwards(start, before)
		for end = max(end, p.low); end < p.high && p.hasRoom(); {
			start, end = x.group(x.valueOf(x.at(end)))
			p.backwards(start, end)
		}
	}
	return p.entries, nil
}
