// Package commit holds the queue that orders, merges and groups the writes to
// one store. It lives outside the actors.
//
// A job takes its records, pins their state, and holds them until its commit
// has landed or is known not to have. So a record is in one commit at a time,
// and records that were changed together are never written apart.
package commit

import (
	"runtime"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

const (
	batchJobs  = 512
	batchBytes = 8 << 20
	// Several batches at once let encoding overlap the wait for the disk.
	fewestWriters = 4
	sideWorkers   = 16
)

// Queue is the way by which all writes reach one store.
type Queue struct {
	Shelf history.Shelf

	vault     *vault.Vault
	clock     platform.Clock
	counters  *report.Counters
	committed func()
	// Keepers wait for writers, and those for settlers, so each has its own pool.
	writers, keepers, settlers *supervisors.Pool
	write                      func()

	mu       sync.Mutex
	waiting  supervisors.Line[*Job]
	resumed  supervisors.Line[*Job] // were parked, and go first
	ready    supervisors.Line[*Job] // have kept their history
	writing  map[storage.Key]*Job
	open     backlog
	drained  sync.Cond
	summoned bool // a writer is about to take a batch
	shut     error
}

// NewQueue returns a vault's queue. committed is called after commits.
func NewQueue(v *vault.Vault, settings *rules.Settings, clock platform.Clock, counters *report.Counters, committed func()) *Queue {
	q := &Queue{
		vault: v, clock: clock, counters: counters, committed: committed,
		writers:  supervisors.NewPool(max(fewestWriters, runtime.GOMAXPROCS(0))),
		keepers:  supervisors.NewPool(sideWorkers),
		settlers: supervisors.NewPool(sideWorkers),
		writing:  map[storage.Key]*Job{},
	}
	q.write, q.drained.L = q.writeBatch, &q.mu
	q.Shelf = history.Shelf{Vault: v, Rules: settings.History, Limit: settings.MaxRecordSize, Write: q.Write}
	return q
}

// Submit puts a job in line. Its Op ends with the result.
func (q *Queue) Submit(j *Job) {
	j.asked = q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.open.add(j)
	q.waiting.Push(j)
	q.summon()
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

// summon needs q.mu.
func (q *Queue) summon() {
	if !q.summoned && q.waiting.Len()+q.resumed.Len()+q.ready.Len() > 0 {
		q.summoned = true
		q.writers.Schedule(q.write)
	}
}

// writeBatch commits what is waiting, in one call of the store.
func (q *Queue) writeBatch() {
	var later afterwards
	batch := q.take(&later)
	later.run()

	commits := make([]storage.Commit, 0, len(batch))
	sent, unsent := batch[:0], []*Job(nil)
	for _, j := range batch {
		if j.encode() {
			commits, sent = append(commits, j.commit), append(sent, j)
		} else {
			unsent = append(unsent, j)
		}
	}
	q.finish(unsent, nil)
	if len(sent) > 0 {
		q.finish(sent, q.vault.Commit(commits))
		q.committed()
	}
}

func (q *Queue) take(later *afterwards) []*Job {
	now := q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := make([]*Job, 0, min(batchJobs, q.waiting.Len()+q.resumed.Len()+q.ready.Len()))
	for size := 0; len(batch) < batchJobs && size < batchBytes; {
		j := q.next()
		if j == nil {
			break
		}
		if j.phase == waiting {
			switch {
			case q.shut != nil:
				q.refuse(j, q.shut, later)
				continue
			case !q.begin(j, now, later):
				continue
			case j.keepsHistory():
				q.keepers.Schedule(func() { q.keepThenQueue(j) })
				continue
			}
		}
		batch = append(batch, j)
		size += j.size
	}
	q.summoned = false
	q.summon()
	return batch
}

func (q *Queue) next() *Job {
	for _, line := range [...]*supervisors.Line[*Job]{&q.ready, &q.resumed, &q.waiting} {
		if line.Len() > 0 {
			return line.Pop()
		}
	}
	return nil
}

func (q *Queue) keepThenQueue(j *Job) {
	q.keepHistory(j)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ready.Push(j)
	q.summon()
}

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
	q.writers.Close()
	q.settlers.Close()
}
