package rules

import "time"

// Pace decides when compressing costs more time than it saves: under a heavy
// load, on a store that is fast.
type Pace struct{ fastAt time.Time }

// Committed notes a call of the store.
func (p *Pace) Committed(jobs, bytes int, began, ended time.Time) {
	// Several calls share the store, so each sees only a part of its speed.
	const manyJobs, fastBytesPerSecond = 128, 200e6
	if took := ended.Sub(began); jobs >= manyJobs && float64(bytes) >= fastBytesPerSecond*took.Seconds() {
		p.fastAt = ended
	}
}

// Hasty reports whether to leave out compression that gains little.
func (p *Pace) Hasty(now time.Time) bool {
	const lasts = 500 * time.Millisecond
	return !p.fastAt.IsZero() && now.Sub(p.fastAt).Abs() < lasts
}
