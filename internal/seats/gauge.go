package seats

import (
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/rules"
)

// Gauge is the space monitor's memory of one home.
type Gauge struct {
	mu               sync.Mutex
	space            rules.Space
	measuring, again bool
}

// Begin reports whether to measure now, after a commit.
func (g *Gauge) Begin(now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.again = g.measuring; g.measuring {
		return false
	}
	g.measuring = g.space.Due(now)
	return g.measuring
}

// Measured takes a measurement, nil for unknown, and reports whether to warn.
func (g *Gauge) Measured(free *uint64, threshold uint64, now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.space.Measured(free, threshold, now)
}

// End reports whether a commit came while measuring.
func (g *Gauge) End() (again bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.measuring = false
	return g.again
}
