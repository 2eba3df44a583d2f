// Package storage defines what Savepoint needs from a place that keeps records.
//
// A store treats records as opaque bytes. It commits a batch of them, all or
// nothing, and answers once they are durable. Ordering, merging and retries
// happen above it. Package storagetest checks a store against this contract.
package storage

import (
	"context"
	"iter"
	"math"
	"time"

	"go.uber.org/zap"
)

// Store keeps records. Between Open and Close every method is safe from any
// goroutine. A closed store can be opened again.
type Store interface {
	Reader

	// Open readies the store. It gives ErrInUse where the store takes one
	// writer and has one. The context bounds only the opening.
	Open(context.Context, Options) error

	// Commit applies each commit all or nothing, independently of the others,
	// and returns one result per commit: nil once it is durable. No key appears
	// twice in a call, or in two calls that run at once. The caller reuses the
	// Writes of a commit that succeeded or was refused.
	//
	// A commit that fails may still have landed. The caller writes none of its
	// keys again until Settle has answered.
	Commit(context.Context, []Commit) []error

	// Settle decides a failed commit for good: either it landed and is durable,
	// or it never will, whatever crash follows. It must work on a full disk,
	// and may be called again after an error.
	Settle(context.Context, Commit) (landed bool, err error)

	// Close releases everything. No other call is running or follows.
	Close(context.Context) error
}

// Reader reads records. It sees every commit that has been acknowledged.
type Reader interface {
	// Read returns the newest valid copy of a record, or ErrNotFound,
	// ErrDamaged, ErrNewerVersion or ErrStorageFailed.
	Read(context.Context, Key) (Record, error)

	// Peek is Read of at most the first n bytes. It does not read, and so need
	// not verify, the rest. Of a record that was written with Previous, it may
	// give no more than the first piece, which holds the header.
	Peek(ctx context.Context, key Key, n int) (Record, error)

	// List yields, in any order, the key of every record in a space, readable
	// or not. A name that is not empty narrows it to the keys with that Name.
	List(ctx context.Context, space Space, name string) iter.Seq2[Key, error]
}

// Options are what the runtime tells a store at Open.
type Options struct {
	// Namespace keeps games or clients that share a place apart: 1 to 64 of
	// A-Z, a-z, 0-9, "_" and "-". Empty means DefaultNamespace.
	Namespace string
	// ReadOnly asks for a store that writes nothing, takes no lock, and works
	// beside a writer in another process.
	ReadOnly bool
	// Copying says that the store is being filled with another's records, which may be old.
	Copying bool
	// MaxRecordSize, unless zero, bounds what Read allocates. A record past it
	// is ErrInvalidInput.
	MaxRecordSize int64
	// ReadableBy is the oldest data version that can read what this runtime writes.
	ReadableBy int64
	// Gap is how far a store that keeps several copies of a record may let one fall
	// behind the saves. Zero means an hour.
	Gap time.Duration
	// Notify, unless nil, takes the store's notices. It does not block.
	Notify func(Notice)
	// Logger may be nil.
	Logger *zap.Logger
}

// DefaultNamespace is the namespace of a game that names none.
const DefaultNamespace = "save"

// Space is a set of records that are listed together.
type Space uint8

// The spaces. Listing one must not get slower as another grows.
const (
	Local    Space = iota + 1 // slots, local profiles, settings, the run ledger
	Accounts                  // account profiles, by the million
	Worlds
	History // earlier versions: Name is the record's, Item tells them apart
	Mail    // letters: Name is the recipient's, Item tells them apart
)

// Spaces lists every space.
func Spaces() []Space { return []Space{Local, Accounts, Worlds, History, Mail} }

// Key names a record. Name has 1 to 120 characters and Item up to 60, all from
// a-z, 0-9, "_" and "-". Item is set in History and Mail, and only there.
type Key struct {
	Space Space
	Name  string
	Item  string
}

// String returns the key as it appears in messages.
func (k Key) String() string {
	if k.Item == "" {
		return k.Name
	}
	return k.Name + "/" + k.Item
}

// Version identifies a commit, and the state in which it left its records. It
// is random, so versions have no order.
type Version uint64

// The two versions that no commit has.
const (
	Absent     Version = 0              // there is no such record
	AnyVersion Version = math.MaxUint64 // whatever is there, damaged or nothing
)

// Record is a stored record.
type Record struct {
	Version Version
	Data    []byte // the caller may keep it, and does not change it
	Size    int64  // of the whole record, also from Peek
	// Recovered says that a copy which may have been newer is damaged.
	Recovered bool
	// Forked says that a rival copy exists, as after cloud sync from two
	// machines. The store keeps the rival in History, under an Item that
	// starts with ForkItem, before anything overwrites it.
	Forked bool
	// Unsynced says that a power cut may yet take this version, since a sync of
	// it has failed. A live record that is loaded from it counts as unsaved.
	Unsynced bool
	// Foreign says that a Synced store has this version from another machine, or
	// cannot tell. Only Read sets it.
	Foreign bool
}

// ForkItem starts the Item of a copy that lost a fork.
const ForkItem = "fork-"

// Commit is a set of writes that land together.
type Commit struct {
	ID     Version
	Writes []Write
}

// Write replaces or deletes one record.
type Write struct {
	Key Key
	// Base is the version that the write builds on. If the record is at
	// another, the commit fails with a *RefusedError for ErrConflict.
	Base Version
	// Data is the record, in pieces to be joined. Nobody ever changes them or
	// this slice, so a store may keep both without a copy.
	Data [][]byte
	// Previous, unless nil, is the record at Base in pieces. A piece of Data
	// that starts at the address of one of these is the same as far as both go,
	// which lets a store write less.
	Previous [][]byte
	// Delete removes the record, if there is one, in place of writing Data.
	Delete bool
	// Owned says that the record was claimed from a Shared store, which must
	// check in the same transaction that the claim still holds.
	Owned bool
}

// Size returns the length of the joined Data.
func (w *Write) Size() int {
	size := 0
	for _, piece := range w.Data {
		size += len(piece)
	}
	return size
}
