package folder

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// change is one write on its way.
type change struct {
	entry
	record *record // set once it is marked as being written
	state  state
	// changed is the size of the least entry that would do.
	changed int64
	// What was true of the record when the write was checked:
	keptSide       side
	durable        [2]bool
	inherited      bool // it builds on a copy from before Open, which may not be durable
	outsideJournal bool
	onlyInLog      bool // it has an entry in the sealed log, and none in the journal
	readable       bool // or absent
	touched        bool // a direct write may have changed its file
}

var spareChanges = sync.Pool{New: func() any { return new([]change) }}

// plan is one commit on its way.
type plan struct {
	changes []change
	direct  bool
	err     error
}

func deletes(commit *storage.Commit) bool {
	return slices.ContainsFunc(commit.Writes, func(w storage.Write) bool { return w.Delete })
}

// Commit implements storage.Store.
func (s *Store) Commit(ctx context.Context, commits []storage.Commit) []error {
	err := errors.Join(s.writable(), ctx.Err())
	if err == nil && !s.holdsLock() {
		err = s.ensurePlace(ctx)
	}
	if err != nil {
		return slices.Repeat([]error{failure(err, "saving in", s.dir)}, len(commits))
	}
	results := s.commit(ctx, commits)
	// A sync would carry the removal of the old files at once, and after a crash nothing in their place.
	if s.traces.keepsSpares() && slices.ContainsFunc(commits, moves) {
		s.foldAllNow(ctx)
	}
	// A save counts only if it lies where the next Open will look.
	if err := s.ensurePlace(ctx); err != nil {
		for i := range results {
			results[i] = cmp.Or(results[i], failure(err, "saving in", s.dir))
		}
	}
	return results
}

func (s *Store) commit(ctx context.Context, commits []storage.Commit) []error {
	s.countSaved(ctx, commits)
	alone := s.snapshots.enter()
	defer s.snapshots.leave()
	s.makeRoom(ctx)
	backlog := s.admit(ctx)
	apply := func(commits []storage.Commit) []error { return s.apply(commits, alone && len(commits) == 1, backlog) }
	return s.indexes.around(commits, func(commits []storage.Commit) []error {
		if slices.ContainsFunc(commits, hasLocal) {
			return s.traces.commit(commits, func(commits []storage.Commit) []error { return s.locals.commit(commits, apply) })
		}
		return s.traces.commit(commits, apply)
	})
}

// apply commits. A backlog fails those that would add to it and delete nothing.
func (s *Store) apply(commits []storage.Commit, lone bool, backlog error) []error {
	writes := 0
	for i := range commits {
		writes += len(commits[i].Writes)
	}
	room := spareChanges.Get().(*[]change)
	defer spareChanges.Put(room)
	*room = slices.Grow((*room)[:0], writes)[:writes]
	defer clear(*room)
	plans, changes := make([]plan, len(commits)), *room
	journalled := make([]*plan, 0, len(commits))
	var direct []*plan
	for i := range commits {
		p, count := &plans[i], len(commits[i].Writes)
		p.changes, changes = changes[:count], changes[count:]
		p.err = s.prepare(&commits[i], p.changes)
		p.direct = count == 1 && s.goesDirect(&p.changes[0], lone)
		if p.err == nil && count > 0 && !p.direct && backlog != nil && !deletes(&commits[i]) {
			p.err = backlog
		}
	}
	s.secure(plans)
	for i := range plans {
		switch p := &plans[i]; {
		case p.err != nil || len(p.changes) == 0:
		case p.direct:
			direct = append(direct, p)
		default:
			journalled = append(journalled, p)
		}
	}
	s.writeJournalled(journalled)
	s.writeDirect(direct)

	results := make([]error, len(commits))
	for i := range plans {
		p := &plans[i]
		if p.err == nil {
			continue
		}
		if vfs.IsFull(p.err) {
			s.shortOfSpace()
			if deletes(&commits[i]) && p.changes[len(p.changes)-1].record != nil {
				s.deleteOnFullDisk(p)
			}
		}
		if p.err != nil {
			p.abandon()
			results[i] = failure(p.err, "saving", commits[i].Writes[0].Key)
		}
	}
	return results
}

func (s *Store) goesDirect(c *change, lone bool) bool {
	if !c.outsideJournal || !c.readable || c.deleted || s.traces.guards(c.key) {
		return false
	}
	smallChangeOfLargeRecord := len(c.spans) > 0 && c.state.size >= int64(s.limits.patched)
	// The journal is faster only while later saves can spare a record its fold.
	large := c.literalSize >= int64(s.limits.body) || c.literalSize >= int64(s.limits.direct) && s.upkeep.overlay.Load() >= s.limits.crowded
	return !smallChangeOfLargeRecord && (lone || large)
}

// prepare checks a commit's writes, and marks their records as being written.
func (s *Store) prepare(commit *storage.Commit, changes []change) error {
	var conflicts []storage.Key
	for i := range commit.Writes {
		w := &commit.Writes[i]
		if !isCommitID(commit.ID) {
			return errs.New(errs.InvalidInput, "the commit of %q has the reserved id %#x; give it a random one", w.Key, commit.ID)
		}
		r := s.records.hold(w.Key)
		err := s.prepareWrite(r, commit.ID, w, &changes[i])
		r.release()
		if errors.Is(err, errs.Conflict) {
			conflicts = append(conflicts, w.Key)
		} else if err != nil {
			return failure(err, "saving", w.Key)
		}
	}
	if conflicts != nil {
		return &storage.RefusedError{Keys: conflicts, Reason: errs.Conflict}
	}
	return nil
}

func (s *Store) prepareWrite(r *record, id storage.Version, w *storage.Write, c *change) error {
	if r.writing {
		return errs.New(errs.StorageFailed, "%q is in two commits at once; try again", w.Key)
	}
	if !r.loaded { // or its key has been checked before
		if err := checkKey(w.Key); err != nil {
			return err
		}
	}
	err := r.settle()
	if err == nil && (!r.loaded || w.Base == storage.AnyVersion) {
		_, err = s.look(r, bestCopy)
	}
	if err != nil {
		return err
	}
	if w.Base != storage.AnyVersion && w.Base != r.current() {
		return errs.Conflict
	}
	if !w.Delete {
		if err := s.keepRivals(r); err != nil {
			return err
		}
	}
	// A record that begins again goes on counting, so that the marker of its delete does not end it.
	if r.deleted || hasItems(w.Key.Space) {
		marker, _, err := s.traces.lastMarker(w.Key)
		if err != nil {
			return err
		} else if marker != nil {
			r.highest = max(r.highest, marker.sequence)
		}
	}
	s.preserve(r)
	r.writing = true
	c.record, c.state = r, state{stamp: stamp{r.highest + 1, id, r.current()}, deleted: w.Delete}
	if !w.Delete || w.Key.Space == storage.Local { // whose delete has its marker for data
		c.state.pieces, c.state.size = w.Data, int64(w.Size())
	}
	if w.Delete && !hasItems(w.Key.Space) {
		s.erased.add(w.Key.Name)
	}
	c.entry = r.entryFor(&c.state)
	if len(w.Previous) > 0 && isCommitID(w.Base) && !w.Delete {
		c.difference(w.Previous, r.size)
	}
	c.changed = int64(entryHeaderSize+sizeOfSpans(c.spans)) + c.literalSize
	if len(c.spans) > 0 && !s.mayRestOn(r) {
		c.entry = r.entryFor(&c.state)
	}
	c.keptSide, c.durable = r.kept, r.durable
	c.inherited = r.inherits()
	c.outsideJournal, c.onlyInLog, c.readable = r.generation == 0, r.generation == logGeneration, r.unreadable == nil
	return nil
}

// mayRestOn says that an entry may leave out what a held record has already. It may
// not if that lies in a file whose sync has failed, that somebody has removed, or
// that a sync client may replace.
func (s *Store) mayRestOn(r *record) bool {
	if s.traces.guards(r.key) && (r.covered == 0 || r.mustFold) {
		return false
	}
	if r.unfolded {
		return s.mayRestOnLog(r)
	}
	if r.keptID != r.id || r.kept == noSide || s.doubts.has(r.id) {
		return false
	}
	_, err := s.fs.Identify(s.layout.paths(r.key)[r.kept])
	return err == nil
}

// entryFor returns the entry that gives a held record a state in full.
func (r *record) entryFor(s *state) entry {
	return entry{
		key: r.key, stamp: s.stamp, kept: r.keptID, deleted: s.deleted, voidsFiles: r.litter,
		literals: s.pieces, literalSize: s.size,
	}
}

// advance gives a held record the state that a commit has made durable.
func (r *record) advance(to *state) {
	r.state, r.highest, r.writing = *to, to.sequence, false
	r.ruined, r.inLog = nil, false
	r.unreadable, r.rivals, r.recovered, r.forked, r.replayRecovered = nil, nil, false, false, false
}

// abandon ends a commit that failed.
func (p *plan) abandon() {
	for i := range p.changes {
		if r := p.changes[i].record; r != nil {
			r.hold()
			r.writing = false
			r.release()
		}
	}
}

// secure syncs the copies that commits build on and that this process did not
// write: one that a killed process left may read back and yet not be durable.
func (s *Store) secure(plans []plan) {
	if s.volumeSynced.Load() {
		return
	}
	var changes []*change
	var owners []*plan
	for i := range plans {
		for k := range plans[i].changes {
			if c := &plans[i].changes[k]; c.inherited && plans[i].err == nil {
				changes, owners = append(changes, c), append(owners, &plans[i])
			}
		}
	}
	if len(changes) == 0 {
		return
	}
	f := s.beginFlush(int(s.inherited.Add(int64(len(changes)))))
	defer f.close()
	failures := make([]error, len(changes))
	if f.volume == nil {
		f.each(len(changes), func(i int) { failures[i] = f.secure(s.layout.paths(changes[i].key)[changes[i].keptSide]) })
	}
	err := f.sync()
	if err == nil && f.volume != nil {
		s.volumeSynced.Store(true)
	}
	for i, p := range owners {
		if p.err == nil {
			p.err = errors.Join(failures[i], err)
		}
	}
}

// Settle implements storage.Store. A commit that failed is always made void, but
// for a delete that had begun to remove files.
func (s *Store) Settle(ctx context.Context, commit storage.Commit) (bool, error) {
	err := s.writable()
	if err == nil {
		err = s.ensurePlace(ctx)
	}
	if err != nil {
		return false, failure(err, "settling a save in", s.dir)
	}
	s.snapshots.enter()
	defer s.snapshots.leave()
	landed, err := s.settle(commit)
	if err == nil {
		s.indexes.settled(commit)
	}
	if err == nil && hasLocal(commit) {
		landed = s.locals.settled(commit, landed)
	}
	return landed, err
}

func (s *Store) settle(commit storage.Commit) (bool, error) {
	err := s.journal.exclusively((*segment).void)
	if err != nil {
		return false, failure(err, "settling a save in", s.dir)
	}
	landed, p := true, []plan{{}}
	for i := range commit.Writes {
		w := &commit.Writes[i]
		if checkKey(w.Key) != nil {
			return false, nil //nolint:nilerr // a commit with a bad key was never begun
		}
		r := s.records.hold(w.Key)
		if err = r.settle(); err == nil {
			err = s.load(r)
		}
		outcome := state{stamp: stamp{id: commit.ID}, deleted: w.Delete}
		landed = landed && r.current() == outcome.version() && isCommitID(commit.ID)
		p[0].changes = append(p[0].changes, change{entry: entry{key: w.Key}, keptSide: r.kept, inherited: r.inherits()})
		r.release()
		if err != nil {
			return false, failure(err, "settling a save of", w.Key)
		}
	}
	if landed {
		s.secure(p)
	}
	return landed && p[0].err == nil, failure(p[0].err, "settling a save in", s.dir)
}

func (r *record) inherits() bool { return !r.unfolded && r.kept != noSide && !r.durable[r.kept] }

// settle finishes with a held record's direct write, if one has failed.
func (r *record) settle() error {
	if r.undo != nil {
		if err := r.undo(); err != nil {
			return err
		}
		r.undo, r.unsure = nil, [2]bool{}
	}
	return nil
}
