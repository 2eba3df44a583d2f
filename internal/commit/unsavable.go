package commit

import (
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/report"
)

// An entry is unsavable while its state cannot be encoded, as when it is too
// large. No retry cures that, and nothing in its group is saved meanwhile.

// noteEncoding remembers whether a pin could be encoded. It needs q.mu.
func (q *Queue) noteEncoding(p *pin, landed bool) {
	if p.unsavable != nil {
		q.unsavable[p.entry] = p.unsavable
	} else if landed || p.pieces != nil {
		delete(q.unsavable, p.entry)
	}
}

// CheckEdit returns an error if another member keeps the entry's group from
// being saved. An entry that is itself at fault passes, so that it can be mended.
func (e *Entry) CheckEdit() error {
	return e.Queue.findUnsavable(func(tied []*Entry) bool {
		return e.Queue.unsavable[e] == nil && slices.Contains(tied, e)
	})
}

// CheckTie returns an error if changing two entries together would bring one of
// them into a group that cannot be saved.
func (e *Entry) CheckTie(other *Entry) error {
	if e.Queue != other.Queue {
		return nil // they form no group
	}
	return e.Queue.findUnsavable(func(tied []*Entry) bool {
		return slices.Contains(tied, e) != slices.Contains(tied, other)
	})
}

// findUnsavable names an unsavable entry whose group matches. q may be nil.
func (q *Queue) findUnsavable(matches func(tied []*Entry) bool) error {
	if q == nil {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for e, cause := range q.unsavable {
		if e.lost == nil && matches(e.tied()) {
			return fmt.Errorf("the edit is refused, since it could be saved only together with %s, which has to be mended first: %w", report.Name(e.Record()), cause)
		}
	}
	return nil
}

// tied returns the entry's group as it will be if the job that has the entry
// fails. A job dissolves the group for as long as it runs. It needs q.mu.
func (e *Entry) tied() []*Entry {
	tied := e.members(nil)
	if e.flight == nil {
		return tied
	}
	for i := range e.flight.pins {
		if p := &e.flight.pins[i]; p.entry == e {
			tied = slices.Clone(tied)
			for _, member := range p.members {
				tied = append(tied, member.members(nil)...)
			}
		}
	}
	return tied
}
