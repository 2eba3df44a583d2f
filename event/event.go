// Package event holds what a runtime tells its game. Runtime.Events delivers
// these types by value; tell them apart with a type switch.
package event

// Event is one of the types in this package.
type Event interface{ event() }

// Cause is what started a save.
type Cause uint8

// The causes.
const (
	Request    Cause = iota + 1 // the game called Save or Transact
	Timer                       // an autosave
	Checkpoint                  // the game called Checkpoint
	Lifecycle                   // a moment, or Close
	Leave                       // a player, or play, or a level was left
	Retry                       // an earlier save had failed
)

func (c Cause) String() string {
	if c < Request || c > Retry {
		return "unknown"
	}
	return [...]string{"request", "timer", "checkpoint", "lifecycle", "leave", "retry"}[c-1]
}

// Record says which record an event is about.
type Record struct {
	Kind Kind
	// Key is the profile's key, or the name of the world or slot.
	Key string
	// Person owns the storage that it is in, where users are kept apart.
	Person string
}

// Kind is a kind of record.
type Kind uint8

// The kinds of record.
const (
	Slot Kind = iota + 1
	Profile
	World
	Settings
	Ledger
	Letter
)

func (k Kind) String() string {
	if k < Slot || k > Letter {
		return "record"
	}
	return [...]string{"slot", "profile", "world", "settings", "run ledger", "mail"}[k-1]
}

// Loaded follows every load of a profile, world, slot or the settings.
type Loaded struct {
	Record
	IsNew bool
	Err   error
}

// Saved follows every save of a profile, world or the settings. After a
// failure the changes stay in memory and are tried again.
type Saved struct {
	Record
	Cause Cause
	Err   error
}

// SlotSaveStarted marks the start of a save of the game: show the indicator.
type SlotSaveStarted struct {
	Cause Cause
}

// SlotSaveEnded marks the end of a save of the game. A save that was refused has
// no SlotSaveStarted before it.
type SlotSaveEnded struct {
	Slot  string // empty if an automatic save failed before it had one
	Cause Cause
	Err   error
}

// Recovered says that a record's newest copy is damaged and the other was loaded.
type Recovered struct {
	Record
	// CommittedWith names the records that changed together with this one since
	// the loaded copy, newest first and at most 100. They are ahead of it now.
	// If the damaged copy's header is lost too, the names are a guess.
	CommittedWith []string
}

// Restored says that a record went back to a version in history.
type Restored struct {
	Record
	// CommittedWith names the records that changed together with this one since
	// the restored version, newest first and at most 100. They did not go back.
	CommittedWith []string
}

// Forked says that a record had two rival copies, and that the loser is in its
// history. It comes for an account or world after cloud sync, for a slot or the
// settings that two servers have saved, and when the files of a deleted slot or
// profile come back. Rival copies of other local records make a conflict instead.
type Forked struct{ Record }

// Vanished says that files of a local record are gone or damaged, and that no
// delete explains it. Err says whether a spare copy was loaded, or history has one.
type Vanished struct {
	Person string
	Err    error
}

// Reverted says that a record went back to what is stored. Either the database has
// failed over or been restored, or this server has lost a record that had to be saved
// together with this one. The state that it had is in its history.
type Reverted struct {
	Record
	Group []string
}

// EditLost says that a change by EditAccount or EditWorld was dropped before it
// was saved, as when another server took the record while this one was out of
// touch. It comes for each record that the edit changed, whichever error it gave.
type EditLost struct{ Record }

// TakenOver says that a later Join, here or on another server, has the record.
type TakenOver struct{ Record }

// Failed reports a failure that no other event covers.
type Failed struct {
	What string
	Err  error
}

// JournalDamaged says that the folder store found its journal or sealed log damaged,
// cut short or gone, or two servers' files merged. Err says what was set aside or lost.
type JournalDamaged struct{ Err error }

// LowStorage says that free space has fallen below the warning threshold.
type LowStorage struct {
	Person          string
	Free, Threshold uint64
}

// SignedIn says that a person is at a place. A Loaded event follows if a player is there.
type SignedIn struct {
	Place  int
	Person string
}

// SignedOut says that a person has left a place.
type SignedOut struct {
	Place  int
	Person string
	// Profile is the key of the profile of the player at that place, if any.
	Profile       string
	WasSavingUser bool
}

// SavingUserChanged says that slots now live in another storage.
type SavingUserChanged struct {
	Place  int
	Person string
}

// ActorRestarted says that an actor panicked, and went on from the state that it had. Nothing is lost.
type ActorRestarted struct {
	Actor string
	Err   error
}

// Dropped says how many events a subscriber missed by being too slow.
type Dropped struct{ Count int }

func (Loaded) event()            {}
func (Saved) event()             {}
func (SlotSaveStarted) event()   {}
func (SlotSaveEnded) event()     {}
func (Recovered) event()         {}
func (Restored) event()          {}
func (Forked) event()            {}
func (Vanished) event()          {}
func (Reverted) event()          {}
func (EditLost) event()          {}
func (TakenOver) event()         {}
func (Failed) event()            {}
func (JournalDamaged) event()    {}
func (LowStorage) event()        {}
func (SignedIn) event()          {}
func (SignedOut) event()         {}
func (SavingUserChanged) event() {}
func (ActorRestarted) event()    {}
func (Dropped) event()           {}
func (Diagnostic) event()        {}
func (Notice) event()            {}
