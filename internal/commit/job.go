package commit

import (
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Job asks for one commit. State is pinned when its turn comes, so waiting
// saves of an entry merge by themselves.
type Job struct {
	// Entry, unless nil, is saved with its group.
	Entry *Entry
	Mark  *uint32 // nil, or what Entry.Mark gave
	// Discard reverts Entry instead. With a group or mail it is saved even so:
	// what moved between records must not come back, or vanish.
	Discard bool
	// Along are saved too, with their groups. One that cannot be fails alone.
	Along []Companion
	// Writes are of records that have no entry.
	Writes []storage.Write
	Cause  event.Cause
	Op     *supervisors.Op

	asked, pinned time.Time
	landings      uint64 // the queue's count when it was asked for
	older, newer  *Job   // in the backlog
	pins          []pin
	firstPin      [1]pin
	commit        storage.Commit
	firstWrite    [1]storage.Write
	hasty         bool
	recycle       bool // nobody outside the queue has it
	size          int  // in bytes; until it is encoded, an estimate
	err           error
	phase         phase
	parked        []*Job // wait for this job's records
}

// Companion is an entry that is saved along with a job.
type Companion struct {
	Entry *Entry
	// Amend, unless nil, takes effect only if this very commit lands.
	Amend Amend
}

type phase uint8

const (
	waiting phase = iota
	flying
	inDoubt // failed, and may have landed
	settling
)

// pin is one entry as a job will write it. The pins of a group are adjacent.
type pin struct {
	entry   *Entry
	members []*Entry // its group, or nil
	needed  bool     // its failure is the job's
	root    *state.Root
	stored  *state.Root
	version storage.Version
	owed    owed
	keep    rules.Reason
	listing []storage.Write // moves the header's earlier partners to their list
	write   bool
	check   bool // what is stored has to be looked at first
	look    bool // its record may have been removed
	header  *messages.Header
	pieces  [][]byte
	size    int
	heavy   string
	err     error
	// unsavable is why its own state could not be encoded.
	unsavable error
}

func (j *Job) eachSeed(visit func(*Entry)) {
	if j.Entry != nil {
		visit(j.Entry)
	}
	for _, companion := range j.Along {
		visit(companion.Entry)
	}
}

// obstacle returns a job that has one of j's records, or nil.
func (q *Queue) obstacle(j *Job) (found *Job) {
	var spare [1]*Entry
	j.eachSeed(func(seed *Entry) {
		for _, e := range seed.members(spare[:0]) {
			if e.flight != nil {
				found = e.flight
			} else if other := q.writerOf(e.owed.writes); other != nil {
				found = other
			}
		}
	})
	if other := q.writerOf(j.Writes); other != nil {
		return other
	}
	if found == nil && len(j.Along) == 0 && j.Entry != nil {
		found = j.Entry.wanted
	}
	if found == nil && (j.Discard || j.Cause == event.Leave) {
		// The state is dropped after this job, so a save that is parked has to go first.
		found = j.earlierOfEntry()
	}
	return found
}

// writerOf returns a job under way that has one of the writes' records, or nil.
func (q *Queue) writerOf(writes []storage.Write) *Job {
	for i := range writes {
		if j := q.writing[writes[i].Key]; j != nil {
			return j
		}
	}
	return nil
}

func (q *Queue) hold(j *Job, writes []storage.Write) {
	for i := range writes {
		q.writing[writes[i].Key] = j
	}
}

func (q *Queue) letGo(writes []storage.Write) {
	for i := range writes {
		delete(q.writing, writes[i].Key)
	}
}

func (j *Job) stopWanting() {
	for _, companion := range j.Along {
		if companion.Entry.wanted == j {
			companion.Entry.wanted = nil
		}
	}
}

// begin takes the job's records and pins their state, or parks the job until
// they are free. It needs q.mu.
func (q *Queue) begin(j *Job, now time.Time, later *afterwards) (begun bool) {
	if other := q.obstacle(j); other != nil {
		for _, companion := range j.Along {
			companion.Entry.wanted = j
		}
		other.parked = append(other.parked, j)
		q.settleSoon(other)
		return false
	}
	j.stopWanting()
	j.hasty = q.pace.Hasty(now)
	j.phase, j.pinned, j.pins, j.err, j.size = flying, now, j.firstPin[:0], nil, 0
	j.eachSeed(func(seed *Entry) {
		if seed.flight == j {
			return
		}
		if err := q.pinGroup(j, seed, later); seed == j.Entry {
			j.err = err
		}
	})
	q.hold(j, j.Writes)
	for i := range j.Writes {
		j.size += j.Writes[i].Size()
	}
	return true
}

var errReverted = errs.New(errs.TakenOver, "it went back to what is stored, after a failover or because its group lost a member to another server")

func (q *Queue) pinGroup(j *Job, seed *Entry, later *afterwards) error {
	var spare [1]*Entry
	var group []*Entry
	if seed.group != nil {
		group = seed.group.members
	}
	members := seed.members(spare[:0])
	for _, e := range members {
		if e.lost != nil || e.setback != nil {
			revert(seed.members(nil), later)
			switch {
			case j.Discard:
				return nil
			case seed.lost != nil:
				return seed.lost
			case e.lost == nil && j.Cause == event.Retry:
				return q.pinGroup(j, seed, later) // it promises nobody the changes that are gone
			}
			return errReverted
		}
	}
	switch {
	case j.Discard && group == nil && len(seed.owed.writes) == 0:
		seed.dropEdits(later)
		seed.goBack()
		return nil
	case seed.root.Load() == nil:
		return errs.New(errs.Busy, "it is not loaded")
	case seed == j.Entry && j.Mark != nil && *j.Mark != seed.reverts.Load():
		return errReverted
	}
	for _, e := range members {
		// Cleared first: whoever still sees it has changes that are in the pin.
		e.NextSave.Store(nil)
		p := pin{entry: e, members: group, needed: seed == j.Entry, root: e.root.Load(), stored: e.stored, version: e.version, owed: e.owed}
		asked := e == j.Entry && j.Cause == event.Request
		p.write = e.Key != storage.Key{} && (p.root != e.stored || e.stale && asked || j.mustWrite(&p))
		p.check, p.look = j.mustCheck(&p), j.mayHaveVanished(&p)
		if p.keep = e.owed.keep; p.keep == "" && e.unplacedIn != nil && e.unplacedIn == e.header.Load() {
			p.keep = rules.BeforeMigration
		} else if p.keep == "" {
			p.keep = q.Shelf.Rules.Keep(e.Key.Space, e.header.Load(), e.Schema.Version, j.pinned)
		}
		q.hold(j, e.owed.writes)
		e.owed, e.flight = owed{}, j
		e.setGroup(nil)
		j.pins = append(j.pins, p)
		j.size += e.size
	}
	return nil
}

func (j *Job) amendOf(e *Entry) Amend {
	for _, companion := range j.Along {
		if companion.Entry == e && companion.Amend != nil {
			return companion.Amend
		}
	}
	return nil
}

// mustWrite reports whether a pin needs writing even with its state unchanged.
// Only its own write keeps a stale owner from sending or removing letters.
func (j *Job) mustWrite(p *pin) bool {
	return p.owed.changesRecord() || j.amendOf(p.entry) != nil || p.entry.Owned && len(p.owed.writes) > 0
}

// readsFirst reports whether the job needs the store before it can be encoded.
func (j *Job) readsFirst() bool {
	for i := range j.pins {
		if p := &j.pins[i]; p.check || p.look || p.write && (p.keep != "" || p.hasManyPartners()) {
			return true
		}
	}
	return false
}

// failGroup fails a pin, with those that cannot be written without it.
func (j *Job) failGroup(failed *pin, err error) {
	for i := range j.pins {
		if p := &j.pins[i]; p == failed || p.members != nil && failed.members != nil && p.members[0] == failed.members[0] {
			p.err = err
		}
	}
	if failed.needed && j.err == nil {
		j.err = err
	}
}
