package live

import (
	"slices"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/platform"
)

// watchdog finds Updates that are stuck. One timer serves all the holders that
// start one within its span.
type watchdog struct {
	mu      sync.Mutex
	holders []*Holder
	timer   platform.Timer
}

// watch notes the start of an Update.
func (h *Holder) watch(now Uptime) {
	h.mu.Lock()
	watched := h.watched
	h.began, h.watched = now, true
	h.mu.Unlock()
	if watched {
		return
	}
	r := h.Shared
	r.watchdog.mu.Lock()
	defer r.watchdog.mu.Unlock()
	if r.watchdog.holders = append(r.watchdog.holders, h); r.watchdog.timer == nil {
		r.checkStuckIn(rules.StuckAfter)
	}
}

// checkStuckIn needs the watchdog's lock.
func (r *Shared) checkStuckIn(delay time.Duration) {
	if r.Err() == nil {
		r.watchdog.timer = r.Clock.AfterFunc(delay, r.checkStuck)
	}
}

func (r *Shared) checkStuck() {
	w, now, next := &r.watchdog, r.Uptime(), rules.StuckAfter
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holders = slices.DeleteFunc(w.holders, func(h *Holder) bool {
		left := h.untilStuck(now)
		if left > 0 {
			next = min(next, left)
		}
		return left <= 0
	})
	if w.timer = nil; len(w.holders) > 0 {
		r.checkStuckIn(next)
	}
}

// untilStuck returns how much longer the running Update may take. Unless that
// is positive, the holder is no longer watched.
func (h *Holder) untilStuck(now Uptime) (left time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.began != 0 {
		if left = rules.StuckAfter - time.Duration(now-h.began); left <= 0 {
			name := report.Name(h.Record())
			h.Shared.Report.Diagnose(event.UpdateStuck, name,
				"an Update of %s has run for %v; do not block, wait for an Op or nest an Update inside one", name, rules.StuckAfter)
		}
	}
	h.watched = left > 0
	return left
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
}
