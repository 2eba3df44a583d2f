package storage

import "context"

// Measurer is a store that knows how much room it has.
type Measurer interface {
	// FreeBytes returns the room left. An error means unknown, never full.
	FreeBytes(context.Context) (uint64, error)
}

// Located is a store in a folder. Exports go into a subfolder of it.
type Located interface {
	Dir() string
}

// PerUser is a store that keeps people apart, as consoles do. The store itself
// holds what belongs to no person: accounts and worlds.
type PerUser interface {
	// ForUser returns a person's own store, not yet open.
	ForUser(person string) Store
}

// Preparer is a person's store that has work to do before Open, such as
// mounting it or fetching it from the cloud.
type Preparer interface {
	// Prepare may show the platform's own save dialogs if platformInterface is set.
	Prepare(ctx context.Context, platformInterface bool) error
}

// Copier is a store that keeps several copies of a record.
type Copier interface {
	// Copies returns every copy, readable or not, the one that Read gives first.
	Copies(context.Context, Key) ([]Copy, error)
}

// Copy is one copy of a record.
type Copy struct {
	Place string // where it is, for people
	Data  []byte // the record, or if Err is set the bytes as they were found
	Err   error  // why it cannot be read
}

// Scrubber is a store in which deleted data can linger, as in a journal.
type Scrubber interface {
	// Scrub removes what is left of every record deleted before the call.
	Scrub(context.Context) error
}

// Snapshotter is a store that can be read as of one instant while in use.
type Snapshotter interface {
	// Snapshot calls read with a view that holds whole commits only. Commits
	// go on meanwhile.
	Snapshot(ctx context.Context, read func(Reader) error) error
}

// Synced is a store whose Local records other machines change too, as cloud sync
// does to a folder. If two machines have changed the same record, the store has a
// conflict, and reads give the records of one side.
//
// A write builds on its Base even if a later version has arrived since that was
// read, and the two are then rivals. A write over AnyVersion builds on what was
// there at Open, at the last CatchUp or at the last write.
type Synced interface {
	// Look takes in what has changed, and returns the sides of the conflict, if any.
	Look(context.Context) ([]Side, error)
	// Resolve ends the conflict in favour of a side, and keeps the others in
	// History. It gives ErrNotFound if there is no such side.
	Resolve(ctx context.Context, sideID string) error
	// HasVanished reports whether nothing is left of a record, not even the marker of
	// a delete. It gives false if it cannot tell.
	HasVanished(context.Context, Key) bool
	// IsContested reports whether the sides of a conflict differ in a local record.
	IsContested(Key) bool
	// CatchUp tells the store that play goes on from the versions that it has now,
	// so later writes and deletes over AnyVersion descend from those.
	CatchUp()
	// Machine returns an id that no other machine's store has. The store must be open.
	Machine() string
	// IsServer reports whether so many accounts are being saved that no other machine
	// is expected to write to the store.
	IsServer() bool
	// Displaced returns nil unless the store was found moved or removed when it last
	// looked. It does no I/O.
	Displaced() error
}

// Side is one machine's part in a conflict.
type Side struct {
	ID string
	// Machine names the computer that saved it last.
	Machine string
	InUse   bool
	// Incomplete says that some of its files have not arrived.
	Incomplete bool
	// Records are those in which the sides differ.
	Records []SideRecord
}

// SideRecord is a record as a side has it.
type SideRecord struct {
	Key Key
	// Start is the record up to the end of its thumbnail, or nil if the side lacks it.
	Start []byte
	// RunEnded says that it is the slot of a run which has ended, on any side.
	RunEnded bool
}

// Shared is a store that several servers use at once. One of them at a time
// owns a record, for as long as it renews its lease.
type Shared interface {
	// Claim takes ownership of a record and reads it. The claim holds after
	// success, ErrNotFound, ErrDamaged and ErrNewerVersion. If a live server
	// owns the record, Claim gives ErrInUse; or, with ask, sends that server a
	// Wanted notice and waits for it to let go or die.
	Claim(ctx context.Context, key Key, ask bool) (Record, error)

	// Release gives up a claim. After an error the store goes on trying.
	Release(context.Context, Key) error

	// Leased returns nil while the lease is sure to hold, and otherwise
	// ErrStorageFailed. It is called for every change, and does no I/O.
	Leased() error
}

// Fleet is a Shared store that can tell which server has a record, and lets servers
// take turns with one. Its Claim waits for a record that is only borrowed.
type Fleet interface {
	Shared

	// Borrow claims a record for a short time, such as one edit. Other servers wait
	// for it, and get it in the order in which they began to wait. It does not ask
	// a server that has claimed the record to let go.
	Borrow(context.Context, Key) (Record, error)

	// Owner returns the live server that has a record, or ErrNotFound.
	Owner(context.Context, Key) (Owner, error)

	// Renew renews the lease now, and returns once it has sent the notices that this brings.
	Renew(context.Context) error
}

// Owner is the server that has a record.
type Owner struct {
	Server     string // its name
	Here       bool   // it is the one that asks
	Brief      bool   // it has only borrowed the record
	ReadableBy int64  // as in its Options
}

// Notice is something that a store found or was told.
type Notice struct {
	Kind NoticeKind
	Key  Key
	Err  error
	// Name is what the game calls the record. Only Returned and Outdone have it.
	Name string
}

// NoticeKind says what a Notice is about.
type NoticeKind uint8

// The kinds of notice. Wanted and MailArrived repeat while they stay true.
const (
	Wanted         NoticeKind = iota + 1 // another server waits for Key
	Lost                                 // another server took Key while the lease had lapsed, or Err says how it was lost
	MailArrived                          // there are letters for Key, a claimed account or world
	LeaseRegained                        // back in touch: failed commits can be tried again
	JournalDamaged                       // Err says what was set aside, is missing, or was copied over
	UpkeepFailed                         // background work failed with Err, and will be tried again
	Overwritten                          // somebody else's copy of Key has gone into History, to make way for a save
	Conflicted                           // a Synced store has a conflict that it did not have
	Incomplete                           // part of another machine's commit has not arrived
	Vanished                             // files of Key are gone, and no delete explains it; Err says more
	Returned                             // files of Key have come back after its delete, and have gone into History
	Outdone                              // a version of Key that a sync has pushed aside has gone into History
	Retaken                              // the store's files were changed under it: records may be gone
	Rewound                              // the store may have lost its latest commits, as in a failover
	Restored                             // the store was put back to an earlier state on purpose
)
