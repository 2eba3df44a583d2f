package folder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

const tracesDir = "traces"

var (
	spareTrace  = regexp.MustCompile(`^(spare|passed)-([0-9a-f]{32})@([0-9a-f]{16})-([0-9a-f]{16})-([0-9a-f]{16})\.sav$`)
	markerTrace = regexp.MustCompile(`^(deleted|delivered)-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{16})\.sav$`)
)

// traces are the files that tell what became of accounts and worlds. Their names say all
// that is needed, so one listing of one folder finds it out, and no join looks for them.
//
// A sync can replace both copies of a record at any moment. So a game's saves go into
// the journal, whose entries then rest on no file, and each fold leaves a spare copy.
// A save on top of that version, on any machine, ends the spare. So one that is still
// there, beside a record that has come from something else, is progress that a sync
// has overwritten. A server cannot afford this, and is told by how many it saves.
//
// A delete leaves a marker. Both kinds are named by a hash of their record, so that
// nothing of an erased account stays.
type traces struct {
	store    *Store
	dir      string
	endSweep func()
	// isServer is set for good once more accounts or worlds are saved than the limits spare.
	// outgrown is set with it, until the journal has given up the records that it guarded.
	isServer, outgrown atomic.Bool

	// markers go by hash, as the spares do, and are nil until they have been listed. Whoever changes
	// them has both the turn and markersMu. Every join looks for one, and waiting in line for the turn
	// left a processor idle.
	markersMu sync.RWMutex
	markers   map[string]*marker

	// turn guards the rest. It is held while files are changed, so it is a channel, which
	// lets virtual time pass. Hold no record while taking it, except to ask for a marker.
	turn   chan struct{}
	listed bool
	spares map[string][]spare
	// unsynced says that the removal of a spare copy may not be durable.
	unsynced bool
	// saved has what has been saved since Open, until isServer is set. worlds counts those among it.
	saved  map[storage.Key]bool
	worlds int
	// owed has the folds whose spare copies could not be written, for the next fold or Close.
	owed map[storage.Key]*entry
}

func newTraces(s *Store) *traces {
	return &traces{store: s, dir: filepath.Join(s.layout.root, tracesDir), turn: make(chan struct{}, 1), saved: map[storage.Key]bool{}, owed: map[storage.Key]*entry{}}
}

func (t *traces) lock()   { t.turn <- struct{}{} }
func (t *traces) unlock() { <-t.turn }

// IsServer implements storage.Synced.
func (s *Store) IsServer() bool { return !s.traces.keepsSpares() }

func (t *traces) keepsSpares() bool { return !t.isServer.Load() }

// guards reports whether a record's saves must outlast the loss of its two copies.
func (t *traces) guards(key storage.Key) bool { return hasStrays(key.Space) && t.keepsSpares() }

// count needs the turn.
func (t *traces) count(key storage.Key) {
	if !t.keepsSpares() || t.saved[key] || checkKey(key) != nil {
		return
	}
	if t.saved[key] = true; key.Space == storage.Worlds {
		t.worlds++
	}
	if limits := &t.store.limits; len(t.saved)-t.worlds > limits.spared || t.worlds > limits.sparedWorlds {
		t.isServer.Store(true)
		t.outgrown.Store(len(t.saved) > 1) // or it has guarded none
	}
}

// countSaved empties the journal if commits show the store to be a server's, and before
// they fill it. A large record that is saved all the time would otherwise never get out.
// It begins an era then too, or at the first save in a folder that has been a server's.
func (s *Store) countSaved(ctx context.Context, commits []storage.Commit) {
	t := s.traces
	if t.keepsSpares() {
		counted := false
		t.lock()
		for _, commit := range commits {
			for _, w := range commit.Writes {
				if hasStrays(w.Key.Space) && !w.Delete {
					t.count(w.Key)
					counted = true
				}
			}
		}
		t.unlock()
		if counted && (s.era.found || !t.keepsSpares()) {
			s.beginEra()
		}
	}
	if t.outgrown.Load() && t.outgrown.Swap(false) {
		s.beginEra() // a fold may have done the counting
		s.foldAllNow(ctx)
	}
}

func (s *Store) foldAllNow(ctx context.Context) {
	_ = s.snapshots.between(func() error {
		s.runPass(ctx, foldAll)
		return nil
	})
}

func (t *traces) hashOf(key storage.Key) string {
	sum := sha256.Sum256([]byte(spaceDirs[key.Space] + "/" + t.store.locals.stem(key) + key.Item))
	return fmt.Sprintf("%x", sum[:16])
}

// list needs the turn.
func (t *traces) list() error {
	if t.listed {
		return nil
	}
	entries, err := t.store.fs.ReadDir(t.dir)
	if vfs.IgnoreMissing(err) != nil {
		return err
	}
	t.listed, t.unsynced = true, err == nil
	markers := map[string]*marker{}
	t.spares = map[string][]spare{}
	number := func(digits string) uint64 {
		n, _ := strconv.ParseUint(digits, 16, 64) // the patterns allow nothing else
		return n
	}
	for _, entry := range entries {
		path := filepath.Join(t.dir, entry.Name)
		if match := markerTrace.FindStringSubmatch(entry.Name); match != nil {
			found := &marker{path: path, sequence: number(match[3]), savedAt: int64(number(match[4])), ofLetter: match[1] == "delivered"}
			if other := markers[match[2]]; other == nil || other.sequence < found.sequence {
				markers[match[2]] = found
			}
		} else if match := spareTrace.FindStringSubmatch(entry.Name); match != nil {
			t.spares[match[2]] = append(t.spares[match[2]], spare{
				path: path, machine: match[3], number: number(match[4]), id: storage.Version(number(match[5])),
				isOwn: match[3] == t.store.Machine(), isPassed: match[1] == "passed",
			})
		}
	}
	t.changeMarkers(func() { t.markers = markers })
	return nil
}

// reload lists the traces again.
func (t *traces) reload() error {
	t.lock()
	defer t.unlock()
	t.listed = false
	return t.list()
}

// sparesOf needs the turn.
func (t *traces) sparesOf(key storage.Key) []spare {
	if len(t.spares) == 0 {
		return nil
	}
	return t.spares[t.hashOf(key)]
}

// ownSpares returns the paths of this machine's spare copies of a record.
func (t *traces) ownSpares(key storage.Key) (paths []string) {
	t.lock()
	defer t.unlock()
	for _, one := range standing(t.sparesOf(key)) {
		if one.isOwn {
			paths = append(paths, one.path)
		}
	}
	return paths
}

// allOwnSpares returns the paths of all this machine's spare copies.
func (t *traces) allOwnSpares() map[string]bool {
	t.lock()
	defer t.unlock()
	paths := map[string]bool{}
	for _, spares := range t.spares {
		for _, one := range standing(spares) {
			if one.isOwn {
				paths[one.path] = true
			}
		}
	}
	return paths
}

// commit has apply write commits, and keeps the traces of their records in step.
func (t *traces) commit(commits []storage.Commit, apply func([]storage.Commit) []error) []error {
	deleted, suspects, err := t.makeWay(commits)
	for i := 0; i < len(suspects) && err == nil; i++ {
		err = t.store.takeInStray(suspects[i].key, suspects[i].path, true)
	}
	if err == nil && suspects != nil {
		err = t.outdate(suspects)
	}
	markers := make([]*marker, len(deleted))
	for i := 0; i < len(deleted) && err == nil; i++ {
		markers[i], err = t.store.readyDelete(deleted[i].key, commits[deleted[i].commit].Writes)
	}
	if err != nil {
		return slices.Repeat([]error{failure(err, "saving in", t.store.dir)}, len(commits))
	}
	results := apply(commits)
	for i, one := range deleted {
		if results[one.commit] == nil {
			t.mark(one.key, markers[i])
		}
	}
	if len(deleted) > 0 {
		t.thinMarkers()
	}
	return results
}

type deletion struct {
	commit int
	key    storage.Key
}

// suspect is a spare copy of this machine's that a save may not have come from.
type suspect struct {
	key storage.Key
	spare
}

// makeWay deals with the spare copies that commits are about to outdate, and returns
// their deletes. A sync may have come since the last sweep, so it also returns suspects.
func (t *traces) makeWay(commits []storage.Commit) (deleted []deletion, suspects []suspect, err error) {
	t.lock()
	defer t.unlock()
	for i := range commits {
		for k := range commits[i].Writes {
			w := &commits[i].Writes[k]
			if w.Delete && t.marks(w.Key) {
				deleted = append(deleted, deletion{i, w.Key})
			}
			if !hasStrays(w.Key.Space) {
				continue
			}
			err = t.list()
			spares := t.sparesOf(w.Key)
			if !w.Delete {
				spares = standing(spares)
			}
			for _, one := range spares {
				switch {
				case w.Delete:
					err = cmp.Or(err, t.empty(one))
				case one.id == w.Base || one.outdated:
					err = cmp.Or(err, t.buildOn(w.Key, one))
				case one.isOwn:
					suspects = append(suspects, suspect{w.Key, one})
				}
			}
			if err = cmp.Or(err, t.sync()); err != nil {
				return nil, nil, err
			}
		}
	}
	return deleted, suspects, nil
}

// outdate follows the look at suspects, which has kept those that are rivals.
func (t *traces) outdate(suspects []suspect) (err error) {
	t.lock()
	defer t.unlock()
	for _, one := range suspects {
		err = cmp.Or(err, t.buildOn(one.key, one.spare))
	}
	return cmp.Or(err, t.sync())
}

// buildOn needs the turn. This machine's spare copy stays until the fold replaces it, since the save may yet fail.
func (t *traces) buildOn(key storage.Key, one spare) error {
	if !one.isOwn || !t.keepsSpares() {
		t.unsynced = true
		t.pass(key, one)
		return t.remove(key, one)
	}
	if hash := t.hashOf(key); !one.outdated {
		one.outdated = true
		t.spares[hash] = append(without(t.spares[hash], one), one)
	}
	return nil
}

// sync needs the turn.
func (t *traces) sync() error {
	if t.unsynced {
		if err := vfs.IgnoreMissing(t.store.fs.SyncDir(t.dir)); err != nil {
			return err
		}
		t.unsynced = false
	}
	return nil
}

func (t *traces) remove(key storage.Key, one spare) error {
	if err := vfs.IgnoreMissing(t.store.fs.Remove(one.path)); err != nil {
		return err
	}
	hash := t.hashOf(key)
	t.spares[hash] = without(t.spares[hash], one)
	return nil
}

// empty leaves a spare copy its name, which the marker may need on a disk that has no more.
func (t *traces) empty(one spare) error {
	file, err := t.store.fs.Open(one.path, vfs.Update)
	if err != nil {
		return vfs.IgnoreMissing(err)
	}
	return t.store.beginFlush(0).finish(file, file.Truncate(0))
}

// replaceSpares follows a fold, while the journal still has its entries.
func (t *traces) replaceSpares(folded []*entry) error {
	s := t.store
	due, number, err := t.removeOutdated(folded)
	written, failures := make([]spare, len(due)), make([]error, len(due))
	sideBySide(len(due), syncWorkers, func(i int) {
		e := due[i]
		written[i] = t.named(e.key, spare{machine: s.Machine(), number: number, id: e.id, isOwn: true})
		pieces := enclose(&state{stamp: e.stamp, pieces: e.literals, size: e.literalSize}, storage.Absent)
		if !s.options.Copying { // a copy's records are no progress of this machine's
			failures[i] = s.writeWhole(written[i].path, pieces)
		}
		failures[i] = cmp.Or(failures[i], s.writeSecondCopy(e, pieces))
	})
	t.lock()
	defer t.unlock()
	for i, one := range written { // one that has failed may be there all the same
		hash := t.hashOf(due[i].key)
		if t.spares[hash] = append(without(t.spares[hash], one), one); failures[i] != nil {
			t.owed[due[i].key] = due[i]
		}
	}
	return cmp.Or(err, cmp.Or(failures...))
}

// removeOutdated removes this machine's spare copies of folded records, and returns
// those that get a new one, with the number for it.
func (t *traces) removeOutdated(folded []*entry) (due []*entry, number uint64, err error) {
	t.lock()
	defer t.unlock()
	for _, e := range folded {
		if t.keepsSpares() || len(t.sparesOf(e.key)) > 0 {
			t.owed[e.key] = new(*e)
		} else {
			delete(t.owed, e.key)
		}
	}
	if len(t.owed) == 0 {
		return nil, 0, nil
	} else if err := t.list(); err != nil {
		return nil, 0, err
	}
	// The time, since a backup may have taken the folder back past numbers that another machine still has.
	number = uint64(max(time.Now().UnixMicro(), 0))
	for _, e := range t.owed {
		for _, one := range t.sparesOf(e.key) {
			if one.isOwn {
				number = max(number, one.number+1)
				t.unsynced, err = true, cmp.Or(err, t.remove(e.key, one))
			}
		}
		if !e.deleted {
			t.count(e.key) // it may be from the journal of a crash
			due = append(due, e)
		}
	}
	if t.owed = map[storage.Key]*entry{}; !t.keepsSpares() {
		return nil, 0, err
	}
	return due, number, err
}
