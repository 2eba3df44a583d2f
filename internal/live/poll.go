package live

import (
	"sync"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// PollQueue holds work, in order, until the game's own goroutine comes for it.
type PollQueue struct {
	clock  platform.Clock
	report *report.Reporter

	mu      sync.Mutex
	tasks   supervisors.Line[task]
	waiting chan struct{} // closed while tasks wait
	polling bool
	overdue platform.Timer
	closed  error
}

type task struct {
	op  *supervisors.Op
	run func() error
}

// NewPollQueue returns an empty queue.
func NewPollQueue(clock platform.Clock, reporter *report.Reporter) *PollQueue {
	return &PollQueue{clock: clock, report: reporter, waiting: make(chan struct{})}
}

// Add has the next Poll end op with the result of run. If the queue is closed
// first, op ends with the reason.
func (l *PollQueue) Add(op *supervisors.Op, run func() error) {
	l.mu.Lock()
	closed := l.closed
	if closed == nil {
		l.tasks.Push(task{op, run})
		if l.overdue == nil && !l.polling {
			close(l.waiting)
			l.overdue = l.clock.AfterFunc(rules.PollMissingAfter, l.diagnose)
		}
	}
	l.mu.Unlock()
	if closed != nil {
		op.Finish(closed)
	}
}

func (l *PollQueue) diagnose() {
	l.report.Diagnose(event.PollMissing, "",
		"a save or load has waited %v for its hook; call Runtime.Poll once a frame, or Flush in place of Wait", rules.PollMissingAfter)
}

// Waiting returns a channel that is closed once Poll has work.
func (l *PollQueue) Waiting() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.waiting
}

// Poll runs all that waits. A call from inside a hook does nothing.
func (l *PollQueue) Poll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.polling {
		return
	}
	l.polling = true
	defer func() { l.polling = false }()
	l.stopTimer()
	for l.tasks.Len() > 0 {
		l.runUnlocked(l.tasks.Pop())
	}
}

// Polling reports whether a Poll is running.
func (l *PollQueue) Polling() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.polling
}

func (l *PollQueue) runUnlocked(t task) {
	l.mu.Unlock()
	defer l.mu.Lock()
	t.op.Run(t.run)
}

func (l *PollQueue) stopTimer() {
	if l.overdue != nil {
		l.overdue.Stop()
		l.overdue, l.waiting = nil, make(chan struct{})
	}
}

// Close ends what waits, and all that is added later, with reason.
func (l *PollQueue) Close(reason error) {
	l.mu.Lock()
	l.closed = reason
	tasks := l.tasks.Drain()
	l.stopTimer()
	l.mu.Unlock()
	for _, t := range tasks {
		t.op.Finish(reason)
	}
}
