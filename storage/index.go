package storage

import (
	"context"
	"crypto/sha256"
	"iter"
)

// Indexer is a store that keeps accounts in order, by values that travel in
// their records. [IndexedIn] reads those from a write. For each declared index,
// and all or nothing with the commit:
//
//   - a write that has a value for the index, or says that there is none, sets
//     the account's entry, which is stale if it was worked out at another data
//     version than the index's;
//   - any other write to Accounts keeps the entry's value, and marks it stale;
//   - a delete removes the entry.
//
// A store with one writer can leave all of this to package indextable.
type Indexer interface {
	// Indexes lists the indexes, in the order in which they were first declared.
	Indexes(context.Context) ([]Index, error)

	// Find returns entries, stale ones too. Like Rank it gives ErrBusy for an
	// index that has never been whole, or has not been declared.
	Find(context.Context, Query) ([]IndexEntry, error)

	// Rank returns an account's entry, and its place in the order HighestFirst,
	// from 1. It gives ErrNotFound if the account has no value.
	Rank(ctx context.Context, index IndexID, account Key) (int, IndexEntry, error)

	// Declare makes the indexes that do not exist yet. All their entries, and those of
	// others that were worked out at another data version, are stale from then on. Among
	// the servers of a Shared store, the highest version of a live one counts.
	Declare(ctx context.Context, version int64, indexes ...IndexID) error

	// Drop removes an index, if there is one.
	Drop(context.Context, IndexID) error

	// Stale returns up to n accounts whose entries a build at a data version
	// should mend. The index is whole, for good, once this has given none. A
	// Shared store gives a server of a lower version none, with no such effect.
	Stale(ctx context.Context, index IndexID, version int64, n int) ([]Key, error)

	// Mend sets stale entries, durably, and touches no record and no other entry.
	// If a record is no longer at the Version that was read, its entries take
	// the values and stay stale, so that a busy player holds up no build.
	Mend(context.Context, []Mend) error

	// Mended yields the entries that are not stale and came from Mend. The
	// records do not have them, so a copy of the store needs them too.
	Mended(context.Context, IndexID) iter.Seq2[Mend, error]
}

// IndexID tells indexes apart. One that changes its type is another index.
type IndexID struct {
	// Name is 1 to 64 of A-Z, a-z, 0-9, "_" and "-".
	Name string
	Type IndexType
}

// Index is an index that has been declared.
type Index struct {
	IndexID
	// Version is the data version that its entries should be of.
	Version int64
	// Whole says that its first build has finished, so that it can be queried.
	Whole bool
}

// IndexEntry is an account's place in an index.
type IndexEntry struct {
	Account string // its key, as the game knows it
	Value   IndexValue
}

// Order is an order of entries.
type Order uint8

// The orders. In the first two, equal values go by [AccountOrder].
const (
	HighestFirst Order = iota
	LowestFirst
	Upward // HighestFirst in reverse
)

// Query asks for a page of entries.
type Query struct {
	Index IndexID
	Order Order
	// From and To, unless nil, are the lowest and the highest value to give.
	From, To *IndexValue
	// After, unless nil, is the entry that the page follows. It need not exist.
	After *IndexEntry
	// Limit is the most entries to give.
	Limit int
}

// Mend is index values that were worked out from a stored record.
type Mend struct {
	Key Key
	// Version is that of the record, or AnyVersion if it was too damaged to tell.
	Version Version
	Account string
	Values  IndexValues
	// Skip says that this build cannot load the record, and another may. Values
	// only names the indexes. The entries keep their values, and Stale leaves them
	// out until the record is written or the store is opened again. A Shared store
	// gives them again whenever a server with the index comes or goes.
	Skip bool
	// Carried says that the record has been copied from a store whose Mended gave these
	// values. They replace the entries, stale or not, whatever the record's version is.
	// Its header may have values from before its index was dropped and built again.
	Carried bool
}

// orderedBytes, with MaxIndexValue, keeps an entry within what a database's index takes.
const orderedBytes = 1024

// AccountOrder returns the bytes by which accounts with equal values are sorted:
// the account's key, with a hash in place of anything past its first 1,024 bytes.
func AccountOrder(account string) string {
	if len(account) <= orderedBytes {
		return account
	}
	sum := sha256.Sum256([]byte(account))
	return account[:orderedBytes] + string(sum[:16])
}
