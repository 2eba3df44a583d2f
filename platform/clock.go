package platform

import "time"

// Clock is the time as the runtime sees it: for autosaves, retries, play time
// and the limits on waiting.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f after d, never from within AfterFunc itself.
	AfterFunc(d time.Duration, f func()) Timer
}

// Timer is a call that a Clock has yet to make.
type Timer interface {
	// Stop cancels the call and reports whether that was in time.
	Stop() bool
}

// SystemClock is the time of package time, which testing/synctest makes virtual.
type SystemClock struct{}

// Now returns time.Now().
func (SystemClock) Now() time.Time { return time.Now() }

// AfterFunc calls time.AfterFunc.
func (SystemClock) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }
