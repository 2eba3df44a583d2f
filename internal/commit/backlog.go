package commit

import "time"

// backlog is the jobs that have not ended, in the order asked.
type backlog struct {
	oldest, newest *Job
	len            int
}

func (b *backlog) add(j *Job) {
	if j.older = b.newest; j.older != nil {
		j.older.newer = j
	} else {
		b.oldest = j
	}
	b.newest = j
	b.len++
	if j.Entry != nil {
		j.Entry.jobs++
	}
}

func (b *backlog) remove(j *Job) {
	if j.older != nil {
		j.older.newer = j.newer
	} else {
		b.oldest = j.newer
	}
	if j.newer != nil {
		j.newer.older = j.older
	} else {
		b.newest = j.older
	}
	j.older, j.newer = nil, nil
	b.len--
	if j.Entry != nil {
		j.Entry.jobs--
	}
}

// earlierOfEntry returns a job of the same entry that was asked before j and has not ended, or nil.
func (j *Job) earlierOfEntry() *Job {
	if j.Entry == nil || j.Entry.jobs < 2 {
		return nil
	}
	earlier := j.older
	for earlier != nil && earlier.Entry != j.Entry {
		earlier = earlier.older
	}
	return earlier
}

// Backlog returns the number of jobs that have not ended, and how long the
// oldest has waited.
func (q *Queue) Backlog() (depth int, waited time.Duration) {
	now := q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	if j := q.open.oldest; j != nil {
		waited = now.Sub(j.asked)
	}
	return q.open.len, waited
}
