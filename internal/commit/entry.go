package commit

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Entry is live state, and what the queue knows of its record.
type Entry struct {
	// Queue is nil for state that no queue saves: the game's, a guest's, a match's.
	Queue *Queue
	// Key is zero for an entry that only carries other records' writes.
	Key    storage.Key
	Name   string
	Person string // whose storage it is in, if anybody's
	Schema *schema.Schema
	Owner  Owner
	Owned  bool
	// NextSave is a save that has not pinned the state yet, which later ones may share.
	NextSave atomic.Pointer[supervisors.Op]

	root    atomic.Pointer[state.Root] // nil: not loaded
	header  atomic.Pointer[messages.Header]
	grouped atomic.Bool
	// reverts counts the times it went back to what is stored; changedAt is
	// that count at its last change.
	reverts, changedAt atomic.Uint32

	// Guarded by Queue.mu.
	stored  *state.Root
	version storage.Version
	stale   bool
	owed    owed
	lost    error
	group   *group
	flight  *Job // under way, or in doubt
	wanted  *Job // waits for several entries, and goes before those that want one
	jobs    int  // of its own, that have not ended
	size    int
	// unplacedIn is the header of a loaded version with fields that the game's
	// types lack. That version goes into history before a save replaces it.
	unplacedIn *messages.Header
	standing

	// Used by the flight, and while there is none guarded by Queue.mu.
	encoder state.Encoder
	builder record.Builder
	pieces  [][]byte
}

// Owner hears what became of an Entry. No lock is held during its calls.
type Owner interface {
	Saved(Outcome)
	// Unhook comes just before the state is reverted. It alone is called under the
	// queue's lock, so that no hook can write the old state over the new.
	Unhook()
	// Reverted says that the state went back to what is stored.
	Reverted(group []string, held Held)
	// Dropped gives state that could not become the entry's, for its history.
	Dropped(Held)
	// Recall turns what a read of the record gave into state.
	Recall(storage.Record, error) (Stored, error)
	// Lost says that another server has the record.
	Lost(error)
	// Forked says that the record was changed from outside, and is overwritten.
	Forked()
	// EditLost says that an edit from outside was dropped unsaved.
	EditLost()
}

// Outcome is the result of a save, for one entry.
type Outcome struct {
	Cause     event.Cause
	Wrote     bool
	Asked     bool // the save was of this entry, not just along with it
	PinnedAt  time.Time
	HeavyPart string
	Carried   []storage.Write // other records' writes that went with it
	Err       error
}

// Amend changes the header of an entry's next save. It replaces the header's
// maps, which are shared, and never writes to them.
type Amend func(*messages.Header)

// owed is what an entry's next commit must do besides storing its state.
type owed struct {
	writes  []storage.Write
	amends  []Amend
	keep    rules.Reason
	rewrite bool
	doubt   Doubt
	edited  bool // an edit from outside is among the changes
}

func (o *owed) add(later owed) {
	o.writes = append(o.writes, later.writes...)
	o.amends = append(o.amends, later.amends...)
	o.rewrite = o.rewrite || later.rewrite
	o.edited = o.edited || later.edited
	o.doubt = max(o.doubt, later.doubt)
	if o.keep == "" {
		o.keep = later.keep
	}
}

func (o *owed) changesRecord() bool { return o.rewrite || len(o.amends) > 0 }

// Record names the entry's record in events.
func (e *Entry) Record() event.Record {
	return event.Record{Kind: e.Schema.Kind, Key: e.Name, Person: e.Person}
}

func (e *Entry) explain(err error) error {
	if err == nil || e == nil {
		return err
	}
	return fmt.Errorf("saving %s: %w", report.Name(e.Record()), err)
}

// Root returns the live state, or nil.
func (e *Entry) Root() *state.Root { return e.root.Load() }

// Header returns the stored header, or nil. Nobody changes it.
func (e *Entry) Header() *messages.Header { return e.header.Load() }

// Version returns the stored version that the state builds on.
func (e *Entry) Version() storage.Version {
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	return e.version
}

// LastSave is an entry's stored state, with an encoder that has that encoded already.
type LastSave struct {
	Stored
	Encoder state.Encoder
}

// LastSave returns the zero value while a save is under way, since that has the encoder.
func (e *Entry) LastSave() LastSave {
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	if e.flight != nil {
		return LastSave{}
	}
	return LastSave{Stored{Root: e.stored, Header: e.header.Load(), Version: e.version}, e.encoder.Fork()}
}

// SetRoot replaces the state of an entry that has no queue.
func (e *Entry) SetRoot(root *state.Root) { e.root.Store(root) }

// Stored is what a load found.
type Stored struct {
	Root    *state.Root
	Header  *messages.Header // nil if there is no record
	Version storage.Version
	// Pieces, unless nil, is the record, of which the next save may leave pieces as they are.
	Pieces [][]byte
	// Stale has a save that was asked for write it even if unchanged.
	Stale bool
	// Unsynced has it count as unsaved.
	Unsynced bool
}

// Install gives state to an entry that has none, unless its queue is shut.
func (e *Entry) Install(found Stored) {
	var later afterwards
	defer later.run()
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	if e.Queue.shut == nil {
		e.install(found, &later)
	}
}

// Unload frees the state, and reports whether it could: not while any of it is
// unsaved, or its group has yet to hear that it was lost.
func (e *Entry) Unload() bool {
	var later afterwards
	defer later.run()
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	if e.unsaved() || e.flight != nil || e.group != nil {
		return false
	}
	e.install(Stored{}, &later)
	return true
}

func (e *Entry) install(found Stored, later *afterwards) {
	e.dropEdits(later)
	e.stored, e.version, e.stale, e.lost = found.Root, found.Version, found.Stale, nil
	e.owed = owed{rewrite: found.Unsynced, doubt: e.owed.doubt}
	e.beginStint()
	e.setback = nil
	delete(e.Queue.unsavable, e)
	e.noteUnplaced(found)
	e.pieces, e.builder = found.Pieces, record.Builder{}
	e.encoder.Reset(found.Root)
	e.changedAt.Store(e.reverts.Load())
	e.header.Store(found.Header)
	e.root.Store(found.Root)
}

func (e *Entry) noteUnplaced(found Stored) {
	if e.unplacedIn = nil; found.Root.NeedsHistory() {
		e.unplacedIn = found.Header
	}
}

// Lose takes the state away for good. Its group goes back to what is stored
// at the next job on any member. It reports whether there was state to lose.
func (e *Entry) Lose(reason error) bool {
	if q := e.Queue; q != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
	}
	return e.lose(reason)
}

func (e *Entry) lose(reason error) bool {
	had := e.root.Swap(nil) != nil
	if had {
		e.lost = reason
	}
	return had
}

// IsLost reports whether the state was lost since it was installed.
func (e *Entry) IsLost() bool {
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	return e.lost != nil
}

// Unsaved reports whether any change is not known to be durable.
func (e *Entry) Unsaved() bool {
	if e.Queue == nil {
		return false
	}
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	return e.unsaved()
}

func (e *Entry) unsaved() bool {
	root := e.root.Load()
	return root != nil && (root != e.stored || e.flight != nil || e.group != nil ||
		e.owed.changesRecord() || len(e.owed.writes) > 0 || e.owed.doubt != NoDoubt || e.setback != nil)
}

// Grouped reports whether the entry has unsaved changes in common with others,
// or may have in a commit that is under way.
func (e *Entry) Grouped() bool {
	if e.Queue == nil {
		return false
	}
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	return e.group != nil || e.flight != nil && len(e.flight.pins) > 1
}

// Carrying returns the number of other records' writes that wait with the entry.
func (e *Entry) Carrying() int {
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	return len(e.owed.writes)
}

// Carries reports whether a write to a name's mail or history waits with the entry,
// or is in a commit of it that has not landed.
func (e *Entry) Carries(space storage.Space, name string) bool {
	isFor := func(key storage.Key) bool { return key.Space == space && key.Name == name }
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	if e.flight != nil {
		for key, job := range e.Queue.writing {
			if job == e.flight && isFor(key) {
				return true
			}
		}
	}
	return slices.ContainsFunc(e.owed.writes, func(w storage.Write) bool { return isFor(w.Key) })
}

// Mark stands for the changes made so far, for a save that is being asked for.
// It is how often the entry had been reverted when they were made. A job that
// carries it fails if they have been reverted since, which is so told once.
func (e *Entry) Mark() uint32 { return e.changedAt.Swap(e.reverts.Load()) }
