package supervisors

import "time"

// Backoff is a delay that doubles with each failure in a row, up to a cap.
type Backoff struct{ First, Longest time.Duration }

// After returns the delay after a number of failures in a row, from 1.
func (b Backoff) After(failures int) time.Duration {
	const mostDoublings = 20
	return min(b.First<<min(max(failures-1, 0), mostDoublings), b.Longest)
}

// restarts delays an actor that crashes again and again. It is never given up.
var restarts = Backoff{First: time.Millisecond, Longest: time.Second}

// attempts is how often a message may crash its actor before its request fails.
const attempts = 8
