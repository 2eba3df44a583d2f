// Package errs holds the sentinel errors that every layer shares. The root
// package exports and documents them.
package errs

import (
	"errors"
	"fmt"
)

// The sentinels. Callers wrap them with the record, the cause and the way out.
var (
	Busy            = errors.New("busy")
	NotFound        = errors.New("not found")
	InvalidInput    = errors.New("invalid input")
	Damaged         = errors.New("damaged")
	NewerVersion    = errors.New("saved by a newer version")
	MigrationFailed = errors.New("migration failed")
	StorageFailed   = errors.New("storage failed")
	LowStorage      = errors.New("not enough storage space")
	SignedOut       = errors.New("signed out")
	SlotExists      = errors.New("slot exists")
	NameCollision   = errors.New("name collision")
	RunEnded        = errors.New("run has ended")
	OlderCopy       = errors.New("older copy")
	Blocked         = errors.New("saving is blocked")
	InUse           = errors.New("in use")
	TakenOver       = errors.New("taken over")
	NoGame          = errors.New("no game")
	Overloaded      = errors.New("overloaded")
	NotDurable      = errors.New("not durable yet")
	Pending         = errors.New("still pending")
	Closed          = errors.New("closed")
	Crashed         = errors.New("an actor kept crashing")
	Conflict        = errors.New("changed by another writer")
)

// New wraps sentinel with a formatted explanation, which may wrap a cause too.
func New(sentinel error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", sentinel, fmt.Errorf(format, args...))
}

// While says what was being done when err, which may be nil, came about.
func While(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}

// Guard runs the game's code and turns its panic into an error that wraps
// sentinel, so that only the one operation fails.
func Guard(sentinel error, what string, run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = New(sentinel, "%s panicked: %v", what, cause)
		}
	}()
	return run()
}
