// Package commit holds the queue that orders, merges and groups the writes to
// one store. It lives outside the actors.
//
// A job takes its records, pins their state, and holds them until its commit
// has landed or is known not to have. So a record is in one commit at a time,
// and records that were changed together are never written apart.
package commit

import (
	"sync"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

const sideWorkers = 16

// Queue is the way by which all writes reach one store.
type Queue struct {
	Shelf history.Shelf

	vault    *vault.Vault
	clock    platform.Clock
	counters *report.Counters
	listener Listener
	// Keepers wait for encoders and writers, and those for settlers, so each has its own pool.
	encoders, writers stage
	keepers, settlers *supervisors.Pool

	mu         sync.Mutex
	waiting    supervisors.Line[*Job]
	resumed    supervisors.Line[*Job] // were parked, and go first
	ready      supervisors.Line[*Job] // are encoded
	readyBytes int
	pace       rules.Pace
	writing    map[storage.Key]*Job
	unsavable  map[*Entry]error
	landings   uint64 // counts the times that a record was seen to be stored
	open       backlog
	drained    sync.Cond
	shut       error
}

// Listener hears of each call of the store that has written.
type Listener interface{ Committed() }

// NewQueue returns a vault's queue. listener may be nil.
func NewQueue(v *vault.Vault, settings *rules.Settings, clock platform.Clock, counters *report.Counters, listener Listener) *Queue {
	q := &Queue{
		vault: v, clock: clock, counters: counters, listener: listener,
		keepers:   supervisors.NewPool(sideWorkers),
		settlers:  supervisors.NewPool(sideWorkers),
		writing:   map[storage.Key]*Job{},
		unsavable: map[*Entry]error{},
	}
	q.encoders, q.writers, q.drained.L = newStage(q.encodeWaiting), newStage(q.writeReady), &q.mu
	q.Shelf = history.Shelf{Vault: v, Rules: settings.History, Limit: settings.MaxRecordSize, AutosaveSlots: settings.Slots.AutosaveSlots, Writer: q}
	return q
}

// Submit puts a job in line. Its Op ends with the result.
func (q *Queue) Submit(j *Job) {
	j.asked = q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	j.landings = q.landings
	q.open.add(j)
	q.waiting.Push(j)
	q.summon()
}

var spareJobs = sync.Pool{New: func() any { return new(Job) }}

// Save is Submit for the commonest job, which takes no new memory.
func (q *Queue) Save(e *Entry, mark *uint32, cause event.Cause, op *supervisors.Op) {
	j := spareJobs.Get().(*Job)
	j.Entry, j.Mark, j.Cause, j.Op, j.recycle = e, mark, cause, op, true
	q.Submit(j)
}

// Do runs a job and waits for its result.
func (q *Queue) Do(j *Job) error {
	op := &supervisors.Op{}
	j.Op = op
	q.Submit(j)
	return op.Result()
}

// Write commits writes together and waits for the result.
func (q *Queue) Write(writes ...storage.Write) error { return q.Do(&Job{Writes: writes}) }

// Shut ends with reason the jobs that have not begun, and all later ones.
func (q *Queue) Shut(reason error) {
	var later afterwards
	q.mu.Lock()
	q.shut = reason
	for _, j := range append(q.resumed.Drain(), q.waiting.Drain()...) {
		q.refuse(j, reason, &later)
	}
	q.mu.Unlock()
	// The caller may hold locks that the owners need.
	q.settlers.Schedule(later.run)
}

// Close waits for the jobs of a queue that is shut.
func (q *Queue) Close() {
	q.mu.Lock()
	for q.open.len > 0 {
		q.drained.Wait()
	}
	q.mu.Unlock()
	q.keepers.Close()
	q.encoders.pool.Close()
	q.writers.pool.Close()
	q.settlers.Close()
}
