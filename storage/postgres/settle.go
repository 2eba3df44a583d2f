package postgres

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/storage"
)

// lanes hands out the rows in which the database notes how each batch ended. A
// lane is used again only once its last batch is decided, so the note is there
// for as long as Settle may need it, whatever becomes of the records.
type lanes struct {
	mu     sync.Mutex
	idle   []int32
	count  int32 // lane 0 is for claims
	turn   int64
	failed map[storage.Version]doubt
}

// attempt is a batch that was sent.
type attempt struct {
	lane     int32
	turn     int64
	commitOf []int32 // for each write, the number of its commit
	over     bool    // it has stopped running, so settling it needs no write

	// Guarded by lanes.mu.
	decided, ran bool
	refused      map[int32]bool // by number
}

// doubt is a failed commit's place in an attempt, which is nil if it surely did not run.
type doubt struct {
	attempt *attempt
	number  int32
}

func (l *lanes) take(commitOf []int32) *attempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.idle) == 0 {
		l.count++
		l.idle = append(l.idle, l.count)
	}
	l.turn++
	last := len(l.idle) - 1
	taken := &attempt{lane: l.idle[last], turn: l.turn, commitOf: commitOf}
	l.idle = l.idle[:last]
	return taken
}

func (l *lanes) free(lane int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = append(l.idle, lane)
}

func (l *lanes) remember(commits []storage.Commit, members []int, sent *attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failed == nil {
		l.failed = map[storage.Version]doubt{}
	}
	for _, i := range members {
		l.failed[commits[i].ID] = doubt{sent, int32(i)}
	}
}

// decide takes savepoint_settle's answer. Only the first counts: a later one
// may be about the lane's next batch.
func (l *lanes) decide(sent *attempt, refused []int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if sent.decided {
		return
	}
	sent.decided, sent.ran, sent.refused = true, refused != nil, map[int32]bool{}
	for _, position := range refused {
		sent.refused[sent.commitOf[max(position, -position)-1]] = true
	}
	l.idle = append(l.idle, sent.lane)
}

// verdict returns whether a failed commit landed, and forgets it; or the attempt
// that must be decided first.
func (l *lanes) verdict(id storage.Version) (landed bool, undecided *attempt, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d, known := l.failed[id]
	if d.attempt != nil && !d.attempt.decided {
		return false, d.attempt, true
	}
	delete(l.failed, id)
	return d.attempt != nil && d.attempt.ran && !d.attempt.refused[d.number], nil, known
}

func (s *session) settle(ctx context.Context, commit storage.Commit) (bool, error) {
	for {
		landed, undecided, known := s.lanes.verdict(commit.ID)
		if !known {
			return s.shows(ctx, commit)
		}
		if undecided == nil {
			return landed, nil
		}
		var refused []int32
		sql := `CALL savepoint_settle($1, $2, $3)`
		if undecided.over {
			sql = `SELECT (SELECT refusals FROM savepoint_lanes WHERE server = $1 AND lane = $2 AND turn = $3)`
		}
		ask := answer(&refused, sql, s.id, undecided.lane, undecided.turn)
		if err := s.onceEntered(ctx, func() error { return s.data.useAgain(ctx, s.timing.call, ask) }); err != nil {
			return false, failure("finding out whether "+describe(commit)+" was saved", err)
		}
		s.lanes.decide(undecided, refused)
	}
}

// shows settles a commit that did not fail here, and so is not on its way: a
// wrapper round the store lost it or its answer. The records tell which.
func (s *session) shows(ctx context.Context, commit storage.Commit) (bool, error) {
	puts := slices.ContainsFunc(commit.Writes, func(w storage.Write) bool { return !w.Delete })
	for _, write := range commit.Writes {
		record, err := s.reader.Peek(ctx, write.Key, 0)
		switch {
		case err != nil && !errors.Is(err, storage.ErrNotFound):
			return false, err
		case record.Version == commit.ID:
			return true, nil
		case write.Delete && record.Version != storage.Absent:
			return false, nil
		}
	}
	return !puts, nil
}
