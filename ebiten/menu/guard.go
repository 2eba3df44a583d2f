package menu

import "time"

const (
	// doubleClickTime is a little more than desktops allow between the two clicks.
	doubleClickTime = 600 * time.Millisecond
	// longestFrame is the most that one frame counts for, since the second click
	// may be waiting behind a slow one.
	longestFrame = 100 * time.Millisecond
)

// clickGuard keeps the pointer off a screen until the clicks that opened it have
// stopped, since any of its buttons may have come up under the pointer. The zero
// value lets everything through.
type clickGuard struct {
	left      time.Duration
	lastFrame time.Time
}

func (g *clickGuard) filter(in Input) Input {
	now := time.Now()
	if g.left > 0 && !g.lastFrame.IsZero() {
		g.left -= min(now.Sub(g.lastFrame), longestFrame)
	}
	g.lastFrame = now
	if g.left <= 0 || in.Point == nil {
		return in
	}
	if in.Accept {
		g.left = doubleClickTime
	}
	in.Point, in.Accept = nil, false
	return in
}
