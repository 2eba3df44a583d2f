package live

import (
	"time"

	"github.com/savepoint-runtime/savepoint/platform"
)

// Uptime is a time, as how long after the runtime's start it was. Zero stands for none.
type Uptime time.Duration

// UseClock starts the runtime's time, just before now, so that now is not zero.
func (r *Shared) UseClock(clock platform.Clock) {
	r.Clock, r.began = clock, clock.Now().Add(-time.Nanosecond)
}

// UptimeAt returns a time of the runtime's clock as an Uptime.
func (r *Shared) UptimeAt(t time.Time) Uptime { return Uptime(max(t.Sub(r.began), 1)) }

// Uptime returns the time now.
func (r *Shared) Uptime() Uptime {
	// Each Update asks. time.Now reads two of the system's clocks, which is a fifth
	// of the time of a small one, and time.Since only one.
	if _, isSystems := r.Clock.(platform.SystemClock); isSystems {
		return Uptime(max(time.Since(r.began), 1))
	}
	return r.UptimeAt(r.Clock.Now())
}
