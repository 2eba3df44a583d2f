//go:build !js

package pause

// Needed says whether this platform pauses at all.
const Needed = false

// Allow lets this goroutine pause, until Restore is given the result. It must
// hold nothing meanwhile that the game's goroutine may wait for.
func Allow() (was bool) { return false }

// Restore undoes an Allow.
func Restore(bool) {}

// PageIsHidden reports whether the page draws no frames, and may be ended at any moment.
func PageIsHidden() bool { return false }

// Step marks a tiny piece of work, such as one element of a slice.
func Step() {}

// Point marks a larger piece of work.
func Point() {}
