// Package platform describes what the host provides: users, lifecycle moments,
// the clock and free space. A console port implements Platform.
package platform

import "context"

// Moment is a point in the life of the game's process.
type Moment uint8

// The moments.
const (
	Background Moment = iota + 1 // suspended or minimised; it may never return
	Foreground                   // back again; saves nothing
	FocusLost                    // still running, behind another window
	Quit                         // about to exit
	SessionEnd                   // the user is logging off or shutting down
)

func (m Moment) String() string {
	if m < Background || m > SessionEnd {
		return "unknown moment"
	}
	return [...]string{"background", "foreground", "focus lost", "quit", "session end"}[m-1]
}

// Source tells the runtime of what happens on the host.
type Source interface {
	// Watch reports to listener until stop is called.
	Watch(listener Listener) (stop func())
}

// Platform is a host with users of its own.
type Platform interface {
	// Source's Watch reports everybody who is signed in before it returns.
	Source
	// PrimaryPlace returns the place of the user who started the game.
	PrimaryPlace() int
	// HasFiles reports whether players can reach files, to share their saves.
	HasFiles() bool
}

// Listener is the runtime, as a Source sees it. A place is the platform's user
// index, from 0. Its methods are safe from any goroutine, and run no hooks.
type Listener interface {
	// Moment saves what the moment calls for, and waits up to its limit.
	Moment(context.Context, Moment) error
	// SignedIn says that a person, by any stable id, is now at a place.
	SignedIn(place int, person string)
	// SigningOut is the warning that some platforms give while the user's
	// storage can still be written. It saves, and waits as for SessionEnd.
	SigningOut(ctx context.Context, place int) error
	// SignedOut says that the place is empty and its storage out of reach.
	SignedOut(place int)
}
