package storage

import (
	"fmt"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Errors that a store wraps. All but ErrConflict are the root package's errors
// of the same name. The runtime reports any other error as ErrStorageFailed.
var (
	ErrNotFound      = errs.NotFound
	ErrDamaged       = errs.Damaged
	ErrNewerVersion  = errs.NewerVersion
	ErrInvalidInput  = errs.InvalidInput
	ErrStorageFailed = errs.StorageFailed
	ErrLowStorage    = errs.LowStorage
	ErrInUse         = errs.InUse
	ErrTakenOver     = errs.TakenOver
	ErrConflict      = errs.Conflict
	ErrBusy          = errs.Busy
)

// NotWhole returns the ErrBusy that Find and Rank give until an index has been built.
func NotWhole(index IndexID) error {
	return errs.New(errs.Busy, "the index %q has not been built yet; a running game that has it does that, so try again later", index.Name)
}

// NoEntry returns the ErrNotFound that Rank gives for an account with no value.
func NoEntry(index IndexID, account Key) error {
	return errs.New(errs.NotFound, "%v has no value in the index %q", account, index.Name)
}

// RefusedError says that a commit did not land and never can, because of Keys.
// It needs no Settle.
type RefusedError struct {
	Keys []Key
	// Reason is ErrConflict for a wrong Base, or ErrTakenOver for a lost claim.
	Reason error
}

func (e *RefusedError) Error() string { return fmt.Sprintf("%v: %v", e.Keys, e.Reason) }

// Unwrap returns the reason.
func (e *RefusedError) Unwrap() error { return e.Reason }
