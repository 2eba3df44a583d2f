// Package hooks holds work until the game's own goroutine comes for it.
package hooks

import (
	"sync"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Line is the work that waits for Poll, in order.
type Line struct {
	clock  platform.Clock
	report *report.Reporter
	due    chan struct{}

	mu      sync.Mutex
	tasks   supervisors.Line[task]
	polling bool
	overdue platform.Timer
	closed  error
}

type task struct {
	op  *supervisors.Op
	run func()
}

// NewLine returns an empty line.
func NewLine(clock platform.Clock, reporter *report.Reporter) *Line {
	return &Line{clock: clock, report: reporter, due: make(chan struct{}, 1)}
}

// Add queues run, which sees to it that op ends. If the line is closed first,
// op ends with the reason.
func (l *Line) Add(op *supervisors.Op, run func()) {
	l.mu.Lock()
	closed := l.closed
	if closed == nil {
		l.tasks.Push(task{op, run})
		if l.overdue == nil {
			l.overdue = l.clock.AfterFunc(rules.PollMissingAfter, l.diagnose)
		}
	}
	l.mu.Unlock()
	if closed != nil {
		op.Finish(closed)
	}
	select {
	case l.due <- struct{}{}:
	default:
	}
}

func (l *Line) diagnose() {
	l.report.Diagnose(event.PollMissing, "",
		"a save or load has waited %v for its hook; call Runtime.Poll once a frame, or Flush in place of Wait", rules.PollMissingAfter)
}

// Len returns the number of tasks that wait.
func (l *Line) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tasks.Len()
}

// Due returns a channel that is ready when Poll may have work.
func (l *Line) Due() <-chan struct{} { return l.due }

// Poll runs all that waits. A call from inside a hook does nothing.
func (l *Line) Poll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.polling {
		return
	}
	l.polling = true
	defer func() { l.polling = false }()
	for l.tasks.Len() > 0 {
		l.runUnlocked(l.tasks.Pop().run)
	}
	l.stopTimer()
}

func (l *Line) runUnlocked(run func()) {
	l.mu.Unlock()
	defer l.mu.Lock()
	run()
}

func (l *Line) stopTimer() {
	if l.overdue != nil {
		l.overdue.Stop()
		l.overdue = nil
	}
}

// Close ends what waits, and all that is added later, with reason.
func (l *Line) Close(reason error) {
	l.mu.Lock()
	l.closed = reason
	tasks := l.tasks.Drain()
	l.stopTimer()
	l.mu.Unlock()
	for _, t := range tasks {
		t.op.Finish(reason)
	}
}
