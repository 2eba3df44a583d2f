package commit

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// afterwards collects what is decided under the queue's lock and told after it.
// Owners hear before operations end, so an event is out when its Op is done.
type afterwards struct {
	calls    []func()
	outcomes []told
	ends     []end
}

var spareAfterwards = sync.Pool{New: func() any { return new(afterwards) }}

type told struct {
	owner   Owner
	outcome Outcome
}

type end struct {
	op  *supervisors.Op
	err error
}

func (a *afterwards) do(call func()) { a.calls = append(a.calls, call) }

func (a *afterwards) run() {
	for _, call := range a.calls {
		call()
	}
	for i := range a.outcomes {
		a.outcomes[i].owner.Saved(a.outcomes[i].outcome)
	}
	for _, e := range a.ends {
		e.op.Finish(e.err)
	}
}

// finish takes the store's results, or nil for jobs that sent nothing.
func (q *Queue) finish(jobs []*Job, results []error) {
	if len(jobs) == 0 {
		return
	}
	later := spareAfterwards.Get().(*afterwards)
	now := q.clock.Now()
	q.mu.Lock()
	for i, j := range jobs {
		if results != nil && results[i] != nil {
			q.fail(j, results[i], later)
			continue
		}
		if results != nil {
			q.count(j, now)
		}
		q.answer(j, later)
		if q.release(j, j.err == nil); j.recycle {
			*j = Job{}
			spareJobs.Put(j)
		}
	}
	q.summon()
	q.mu.Unlock()
	later.run()
	clear(later.outcomes)
	clear(later.ends)
	*later = afterwards{outcomes: later.outcomes[:0], ends: later.ends[:0]}
	spareAfterwards.Put(later)
}

func (q *Queue) count(j *Job, now time.Time) {
	q.counters.CountCommit(len(j.commit.Writes), j.size, now.Sub(j.asked))
}

func (q *Queue) fail(j *Job, err error, later *afterwards) {
	j.err = err
	var refused *storage.RefusedError
	if !errors.As(err, &refused) {
		// A slot's caller reads it next, so it hears only once the doubt is gone.
		if j.phase = inDoubt; len(j.Writes) == 0 {
			q.answer(j, later)
		}
		if len(j.Writes) > 0 || len(j.parked) > 0 {
			q.settleSoon(j)
		}
		return
	}
	if j.doubtAfter(refused) {
		q.startOver(j)
		return
	}
	var atFault []*Entry
	for i := range j.pins {
		if e := j.pins[i].entry; slices.Contains(refused.Keys, e.Key) {
			atFault = append(atFault, e)
		}
	}
	if len(atFault) > 0 && len(atFault) == len(refused.Keys) {
		q.resumed.Push(j)
	} else {
		q.answer(j, later)
	}
	q.release(j, false)
	for _, e := range atFault {
		e.refused(refused.Reason, later)
	}
}

// refused readies an entry for the next try at a commit that it stopped.
func (e *Entry) refused(reason error, later *afterwards) {
	if errors.Is(reason, errs.Conflict) && e.version != storage.AnyVersion {
		// Something outside, such as cloud sync, changed the record. Play goes
		// on, and what it wrote goes into history.
		e.version, e.pieces = storage.AnyVersion, nil
		e.owed.keep, e.owed.rewrite = rules.LostFork, true
		later.do(e.Owner.Forked)
		return
	}
	lost := errs.New(errs.TakenOver, "another server has %q now", e.Name)
	if e.lose(lost) {
		later.do(func() { e.Owner.Lost(lost) })
	}
}

// answer tells the owners and ends the job's Op with j.err.
func (q *Queue) answer(j *Job, later *afterwards) {
	j.tell(later)
	later.ends = append(later.ends, end{j.Op, j.Entry.explain(j.err)})
	j.Op = nil
	if q.open.remove(j); q.open.len == 0 {
		q.drained.Broadcast()
	}
}

func (j *Job) tell(later *afterwards) {
	toldEntry := j.Entry == nil || j.Discard && j.err == nil
	for i := range j.pins {
		p := &j.pins[i]
		toldEntry = toldEntry || p.entry == j.Entry
		if err := cmp.Or(p.err, j.err); p.write || len(p.owed.writes) > 0 || p.entry == j.Entry || err == nil {
			later.outcomes = append(later.outcomes, told{p.entry.Owner, Outcome{
				Cause: j.Cause, Wrote: p.write, Asked: p.entry == j.Entry, PinnedAt: j.pinned,
				HeavyPart: p.heavy, Carried: p.owed.writes, Err: p.entry.explain(err),
			}})
		}
	}
	if !toldEntry {
		later.outcomes = append(later.outcomes, told{j.Entry.Owner, Outcome{Cause: j.Cause, Asked: true, Err: j.Entry.explain(j.err)}})
	}
}

// refuse ends a job that holds no records.
func (q *Queue) refuse(j *Job, err error, later *afterwards) {
	j.err, j.pins = err, nil
	j.stopWanting()
	q.answer(j, later)
	q.resume(j)
}

func (q *Queue) resume(j *Job) {
	for _, parked := range j.parked {
		q.resumed.Push(parked)
	}
	j.parked = nil
}

// release frees the job's records. Those that did not land are as unsaved, and
// as grouped, as they were.
func (q *Queue) release(j *Job, landed bool) {
	for i := range j.pins {
		p := &j.pins[i]
		e := p.entry
		e.flight = nil
		q.letGo(p.owed.writes)
		if !landed || p.err != nil {
			p.owed.add(e.owed)
			if e.owed = p.owed; p.members != nil {
				join(p.members[0], e)
			}
			continue
		}
		if e.stored = p.root; p.write {
			e.version, e.pieces, e.size, e.stale = j.commit.ID, p.pieces, p.size, false
			e.header.Store(p.header)
		}
		q.noteStored(j, p)
	}
	q.letGo(j.Writes)
	j.phase = waiting
	q.resume(j)
}

// settleSoon has a job in doubt decided. It needs q.mu.
func (q *Queue) settleSoon(j *Job) {
	if j.phase == inDoubt {
		j.phase = settling
		q.settlers.Schedule(func() { q.settle(j) })
	}
}

func (q *Queue) settle(j *Job) {
	landed, err := q.vault.Settle(j.commit)
	landed = landed && err == nil
	now := q.clock.Now()
	var later afterwards
	q.mu.Lock()
	if landed {
		j.err = nil
		q.count(j, now)
	}
	if j.Op != nil {
		q.answer(j, &later)
	} else if landed {
		j.tell(&later)
	}
	if err == nil {
		q.release(j, landed)
	} else {
		parked := j.parked
		j.phase, j.parked = inDoubt, nil
		for _, other := range parked {
			q.refuse(other, err, &later)
		}
	}
	q.summon()
	q.mu.Unlock()
	later.run()
}
