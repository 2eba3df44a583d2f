package vault

import (
	"context"
	"iter"
	"slices"

	"github.com/savepoint-runtime/savepoint/storage"
)

// finder fetches one page of an index, as [storage.Indexer.Find] does.
type finder = func(context.Context, storage.Query) ([]storage.IndexEntry, error)

// Entries yields all the entries that a query leads to, and fetches Limit of
// them at a time. An account whose value changes meanwhile may come twice, or not at all.
func Entries(ctx context.Context, find finder, query storage.Query) iter.Seq2[storage.IndexEntry, error] {
	return func(yield func(storage.IndexEntry, error) bool) {
		for next := query; ; {
			page, err := find(ctx, next)
			if err != nil {
				yield(storage.IndexEntry{}, err)
				return
			}
			for _, entry := range page {
				if !yield(entry, nil) {
					return
				}
			}
			if len(page) == 0 || len(page) < query.Limit {
				return
			}
			next.After = &page[len(page)-1]
		}
	}
}

// Around returns an entry with up to n on either side of it, highest first, and
// how many of them come before it.
func Around(ctx context.Context, find finder, index storage.IndexID, own storage.IndexEntry, n int) (entries []storage.IndexEntry, above int, err error) {
	var sides [2][]storage.IndexEntry
	for i, order := range [...]storage.Order{storage.Upward, storage.HighestFirst} {
		if sides[i], err = find(ctx, storage.Query{Index: index, Order: order, After: &own, Limit: n}); err != nil {
			return nil, 0, err
		}
		// Its own value may have changed meanwhile.
		sides[i] = slices.DeleteFunc(sides[i], func(e storage.IndexEntry) bool { return e.Account == own.Account })
	}
	slices.Reverse(sides[0])
	return slices.Concat(sides[0], []storage.IndexEntry{own}, sides[1]), len(sides[0]), nil
}
