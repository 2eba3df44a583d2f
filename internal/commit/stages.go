package commit

import (
	"cmp"
	"runtime"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// A job is encoded as soon as it can be, and then waits to share a call of the
// store. So encoding goes on while every writer waits for the disk.

const (
	fewestWorkers = 6
	batchJobs     = 256
	batchBytes    = 8 << 20
	// mostReadyBytes stops the encoders while the store lags, so that saves merge.
	mostReadyBytes = 2 * batchBytes
	// wakeAtOnce keeps the run queues short. Go has no priorities, so behind a
	// whole batch of woken callers the next sync, or the game's tick, would wait.
	wakeAtOnce = 16
)

// stage is workers that take jobs from a line. Queue.mu guards it.
type stage struct {
	pool     *supervisors.Pool
	work     func()
	summoned bool // a worker is about to take from the line
}

func newStage(work func()) stage {
	return stage{pool: supervisors.NewPool(max(fewestWorkers, runtime.GOMAXPROCS(0))), work: work}
}

func (s *stage) summonIf(needed bool) {
	if needed && !s.summoned {
		s.summoned = true
		s.pool.Schedule(s.work)
	}
}

// summon needs q.mu.
func (q *Queue) summon() {
	q.writers.summonIf(q.ready.Len() > 0)
	q.encoders.summonIf(q.canEncode())
}

func (q *Queue) canEncode() bool {
	return q.waiting.Len()+q.resumed.Len() > 0 && (q.shut != nil || q.readyBytes < mostReadyBytes)
}

// encodeWaiting begins a few jobs, and encodes them.
func (q *Queue) encodeWaiting() {
	const fewJobs, fewBytes = 16, 128 << 10
	var later afterwards
	jobs, now := make([]*Job, 0, fewJobs), q.clock.Now()
	q.mu.Lock()
	for size := 0; len(jobs) < fewJobs && size < fewBytes && q.canEncode(); {
		line := &q.waiting
		if q.resumed.Len() > 0 {
			line = &q.resumed
		}
		switch j := line.Pop(); {
		case q.shut != nil:
			q.refuse(j, q.shut, &later)
		case !q.begin(j, now, &later):
		case j.readsFirst():
			q.keepers.Schedule(func() {
				if q.checkStored(j) {
					q.rewriteVanished(j)
					q.keepHistory(j)
					q.encode([]*Job{j})
				}
			})
		default:
			jobs, size = append(jobs, j), size+j.size
		}
	}
	q.encoders.summoned = false
	q.summon()
	q.mu.Unlock()
	later.run()
	q.encode(jobs)
}

// encode readies the jobs that write something, and ends the others.
func (q *Queue) encode(jobs []*Job) {
	var unsent []*Job
	sent := jobs[:0]
	for _, j := range jobs {
		if j.encode() {
			sent = append(sent, j)
		} else {
			unsent = append(unsent, j)
		}
	}
	q.finish(unsent, nil)
	q.mu.Lock()
	for _, j := range sent {
		q.ready.Push(j)
		q.readyBytes += j.size
	}
	// With no other job open there is nothing to encode meanwhile, and waking a writer would only add to the wait.
	alone := len(sent) > 0 && len(sent) == q.open.len && !q.writers.summoned
	q.writers.summoned = q.writers.summoned || alone
	q.summon()
	q.mu.Unlock()
	if alone {
		q.writeReady()
	}
}

// writeReady commits what is encoded, in one call of the store.
func (q *Queue) writeReady() {
	q.mu.Lock()
	batch := make([]*Job, 0, min(batchJobs, q.ready.Len()))
	commits := make([]storage.Commit, 0, cap(batch))
	size := 0
	for len(batch) < cap(batch) && size < batchBytes {
		j := q.ready.Pop()
		batch, commits = append(batch, j), append(commits, j.commit)
		size += j.size
		q.readyBytes -= j.size
	}
	q.writers.summoned = false
	q.summon()
	q.mu.Unlock()
	began := q.clock.Now()
	results := q.vault.Commit(commits)
	if cmp.Or(results...) == nil { // a full disk refuses quickly, and needs compression most
		q.mu.Lock()
		q.pace.Committed(len(batch), size, began, q.clock.Now())
		q.mu.Unlock()
	}
	for len(batch) > wakeAtOnce {
		q.finish(batch[:wakeAtOnce], results[:wakeAtOnce])
		batch, results = batch[wakeAtOnce:], results[wakeAtOnce:]
		runtime.Gosched()
	}
	q.finish(batch, results)
	if q.listener != nil {
		q.listener.Committed()
	}
}
