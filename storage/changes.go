package storage

import "context"

// Stamp stands for the contents of one record: while a key has the same stamp, it
// has the same contents. The stamp may also change when they do not.
type Stamp uint64

// NoStamp says that only reading the record can tell whether it has changed.
const NoStamp Stamp = 0

// Stamped is a record's key with its stamp.
type Stamped struct {
	Key   Key
	Stamp Stamp
}

// Tracker is a Snapshotter that can tell which records have changed without
// reading them, so that a backup costs little when little has.
type Tracker interface {
	// Changes calls take with every record of one instant, and a view of that
	// instant. known gives the stamp of the copy that the caller has. Where that
	// is still the record's stamp, the view may give a later state.
	//
	// Before that it may call take with records that are not of one instant, and
	// may be gone when they are read, so that fewer are left for the last call.
	// It does not call known while take runs.
	Changes(ctx context.Context, known func(Key) Stamp, take func(view Reader, records []Stamped) error) error
}

// Loader is a store that has a faster way than commits to fill a copy.
type Loader interface {
	// Load stores records that the store lacks, and has not been asked about since
	// Open. They are durable when it returns nil. After an error or a crash, any of
	// them may be there, or be damaged.
	Load(ctx context.Context, records Commit) error
}
