package savepoint

import "github.com/savepoint-runtime/savepoint/internal/errs"

// Every error wraps one of these, or its context's error. Test with [errors.Is].
var (
	// ErrBusy: a load is under way. Wait for it.
	ErrBusy = errs.Busy
	// ErrNotFound: there is no such slot, profile, version or file.
	ErrNotFound = errs.NotFound
	// ErrInvalidInput: a name, value or setting breaks a rule, which the text gives.
	ErrInvalidInput = errs.InvalidInput
	// ErrDamaged: no copy passes its checksums. Nothing automatic replaces it.
	ErrDamaged = errs.Damaged
	// ErrNewerVersion: a newer build wrote it. It is left as it is.
	ErrNewerVersion = errs.NewerVersion
	// ErrMigrationFailed: a migration or Adopt failed, or a stored value does not fit its type.
	ErrMigrationFailed = errs.MigrationFailed
	// ErrStorageFailed: the disk or database failed. A save is tried again.
	ErrStorageFailed = errs.StorageFailed
	// ErrLowStorage: there is no room. A save is tried again; earlier ones still load.
	ErrLowStorage = errs.LowStorage
	// ErrSignedOut: the user whose storage it needs has signed out, or changed.
	ErrSignedOut = errs.SignedOut
	// ErrSlotExists: a rename or import never overwrites.
	ErrSlotExists = errs.SlotExists
	// ErrNameCollision: a file that is no export has the export's name.
	ErrNameCollision = errs.NameCollision
	// ErrRunEnded: the save is of a run that has ended.
	ErrRunEnded = errs.RunEnded
	// ErrOlderCopy: the run has been saved since this copy was. From Open: older
	// files have been copied over a server's folder.
	ErrOlderCopy = errs.OlderCopy
	// ErrBlocked: the game holds a save block.
	ErrBlocked = errs.Blocked
	// ErrInUse: another process has the folder, or another player or server the record.
	ErrInUse = errs.InUse
	// ErrTakenOver: a later Join, here or on another server, has the record.
	ErrTakenOver = errs.TakenOver
	// ErrNoGame: no game has been begun or loaded.
	ErrNoGame = errs.NoGame
	// ErrOverloaded: too much is waiting, or a mailbox is full. Try again later.
	ErrOverloaded = errs.Overloaded
	// ErrNotDurable: a Transact or an edit has taken effect, and its save has failed. It
	// comes together with the cause. The save is tried again, so do not repeat the change.
	// It is lost if the server stops or loses the record first: see [Runtime.EditAccount].
	ErrNotDurable = errs.NotDurable
	// ErrPending: the Op has not ended, or the Answer has not come.
	ErrPending = errs.Pending
	// ErrClosed: the runtime or world has been closed, or the player has left.
	ErrClosed = errs.Closed
)
