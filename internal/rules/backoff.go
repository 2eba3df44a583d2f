package rules

import "time"

// Backoff is a delay that doubles with each failure in a row, up to a cap.
type Backoff struct{ First, Longest time.Duration }

// After returns the delay after a number of failures in a row, from 1.
func (b Backoff) After(failures int) time.Duration {
	const mostDoublings = 20
	return min(b.First<<min(max(failures-1, 0), mostDoublings), b.Longest)
}
