package rules

import "time"

const measureEvery = time.Minute

// Space follows one storage's free space.
type Space struct {
	measuredAt time.Time
	near, low  bool
}

// Due reports whether to measure after a commit.
func (s *Space) Due(now time.Time) bool {
	return s.near || s.measuredAt.IsZero() || now.Sub(s.measuredAt) >= measureEvery
}

// Measured takes a measurement, nil for unknown, and reports whether to warn.
func (s *Space) Measured(free *uint64, threshold uint64, now time.Time) (warn bool) {
	s.measuredAt = now
	if s.near = free != nil && *free/2 < threshold; free == nil {
		return false
	}
	wasLow := s.low
	s.low = *free < threshold || wasLow && *free == threshold
	return s.low && !wasLow
}
