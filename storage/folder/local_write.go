package folder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder/internal/lineage"
)

// successor is a local record's next version, before it is written.
type successor struct {
	record *local
	write  storage.Write
	// parent is what it builds on, and overruled the versions that it ends as well.
	parent    *lineage.Ancestry
	overruled []*lineage.Version
	isRepeat  bool // it has its parent's contents
	// renamed is the version of another slot that it takes the place of, or nil.
	renamed *lineage.Ancestry
}

func isLocal(w storage.Write) bool { return w.Key.Space == storage.Local }

func hasLocal(commit storage.Commit) bool { return slices.ContainsFunc(commit.Writes, isLocal) }

// commit gives the local writes their ancestry, and has apply write them.
func (l *locals) commit(commits []storage.Commit, apply func([]storage.Commit) []error) []error {
	results := make([]error, len(commits))
	var ready []storage.Commit
	l.lock()
	for i, commit := range commits {
		if commit, results[i] = l.prepare(commit); results[i] == nil {
			ready = append(ready, commit)
		}
	}
	drafts := l.draftsOf(ready)
	l.unlock()
	var applied []error
	drafts = l.store.whileDrafting(drafts, func() { applied = apply(ready) })
	l.finish(ready, applied, drafts)
	for i := range results {
		if results[i] == nil {
			results[i], applied = applied[0], applied[1:]
		}
	}
	return results
}

// prepare returns a commit as it is written, and makes its local records busy.
func (l *locals) prepare(commit storage.Commit) (storage.Commit, error) {
	var next []successor
	var conflicts []storage.Key
	for _, w := range commit.Writes {
		if !isLocal(w) {
			continue
		}
		n, err := l.successorOf(w)
		if errors.Is(err, errs.Conflict) {
			conflicts = append(conflicts, w.Key)
		} else if err != nil {
			return commit, failure(err, "saving", w.Key)
		}
		next = append(next, n)
	}
	if conflicts != nil {
		return commit, &storage.RefusedError{Keys: conflicts, Reason: errs.Conflict}
	}
	if len(next) == 0 {
		return commit, nil
	}
	noteRename(next)
	l.putByTheSideInUse()
	stamped, err := l.stamp(commit.ID, next, len(l.outcome.Sides) > 0)
	writes := slices.Clone(commit.Writes)
	for i := range writes {
		if err == nil && isLocal(writes[i]) {
			writes[i], stamped = stamped[0], stamped[1:]
		}
	}
	return storage.Commit{ID: commit.ID, Writes: writes}, failure(err, "saving", next[0].write.Key)
}

// successorOf finds what a write builds on.
func (l *locals) successorOf(w storage.Write) (n successor, err error) {
	if err := checkKey(w.Key); err != nil {
		return n, err
	}
	r := l.record(w.Key.Name)
	if r.busy {
		return n, errs.New(errs.StorageFailed, "%q is in two commits at once; try again", w.Key)
	}
	if err := l.refresh(r); err != nil {
		return n, err
	}
	if len(r.Versions) == 0 && r.Kind == lineage.Profile && described(w).IsChoice {
		r.Kind = lineage.Merged
	}
	n = successor{record: r, write: w}
	inUse := l.inUse(r)
	given, wasGiven := r.given[w.Base]
	switch {
	case w.Base != storage.AnyVersion && r.top == storage.AnyVersion && (len(r.Versions) == 0 || !wasGiven):
		return n, errs.Conflict // what cannot be read is replaced only on purpose
	case w.Base == storage.AnyVersion && (!w.Delete || l.hasBeenOvertaken(r)):
		n.parent = r.seen
	case wasGiven:
		n.parent = given
	case w.Base == storage.AnyVersion || w.Base == publicID(inUse):
		n.parent = ancestryOf(inUse)
	default:
		return n, errs.Conflict
	}
	if inUse != nil && (inUse.Deleted && !w.Delete && n.parent == nil || n.parent != nil && inUse.Own == n.parent.Own) {
		n.parent = inUse.Ancestry // which has that of its twins too
	}
	if r.Kind != lineage.Merged || w.Delete {
		return n, nil
	}
	// It makes no conflict: a write takes in all its versions.
	n.overruled = slices.DeleteFunc(r.Heads(l.here), func(head *lineage.Version) bool { return n.parent.Has(head.Own) })
	if len(n.overruled) > 0 {
		var data []byte
		data, _, err = l.reconcile(r, bytes.Join(w.Data, nil), n.overruled)
		n.write.Data = [][]byte{data}
	}
	return n, err
}

// hasBeenOvertaken reports whether another machine's save of a record has arrived since
// play here last went on from it. A delete or a rename must not end that save unseen.
func (l *locals) hasBeenOvertaken(r *local) bool {
	inUse := l.inUse(r)
	return r.seen != nil && !r.seen.Deleted && isPresent(inUse) && inUse.Own.Machine != l.here
}

// stamp returns the writes of successors that are committed together. First it
// makes safe whatever they may overwrite and do not descend from.
func (l *locals) stamp(id storage.Version, next []successor, inConflict bool) ([]storage.Write, error) {
	var together []lineage.Tie
	ancestries := make([]*lineage.Ancestry, len(next))
	for i, n := range next {
		ancestries[i] = l.descend(n)
		if err := l.makeWay(n, ancestries[i]); err != nil {
			return nil, err
		}
		if n.record.Kind != lineage.Merged && (!n.write.Delete || n.parent != nil || n.overruled != nil) {
			together = append(together, lineage.Tie{Record: n.write.Key.Name, Save: ancestries[i].Own})
		}
	}
	writes := make([]storage.Write, len(next))
	for i, n := range next {
		r, a := n.record, ancestries[i]
		if r.Kind != lineage.Merged {
			l.tie(n, a, together, inConflict)
		}
		w := storage.Write{Key: r.key, Base: storage.AnyVersion, Delete: n.write.Delete}
		if !w.Delete {
			w.Data = append([][]byte{a.Encode()}, n.write.Data...)
		} else if a.Depth > 1 { // there is something for a marker to end
			w.Data = [][]byte{a.Encode()}
		}
		r.busy, r.pending = true, &source{
			Version: &lineage.Version{ID: uint64(id), Ancestry: a},
			state:   state{stamp: stamp{id: id, sequence: r.highest + 1}, deleted: w.Delete, pieces: w.Data, size: int64(w.Size())},
		}
		writes[i] = w
	}
	return writes, nil
}

// descend returns a successor's ancestry, without its ties.
func (l *locals) descend(n successor) *lineage.Ancestry {
	r, parent := n.record, n.parent
	a := &lineage.Ancestry{Stem: l.stem(r.key), Computer: l.computer, Deleted: n.write.Delete}
	for _, v := range n.overruled {
		parent = parent.Overruling(v.Ancestry)
	}
	// A session starts its numbers at the time, so that none is used twice even if
	// this machine's later saves are missing from the folder just now.
	if r.issued == 0 {
		r.issued = uint64(max(time.Now().UnixMicro(), 1))
	}
	var rivals []*lineage.Ancestry
	for _, v := range r.Versions {
		if r.issued = max(r.issued, v.Highest(l.here)); !parent.Has(v.Own) {
			rivals = append(rivals, v.Ancestry)
		}
	}
	r.issued++
	a.Own = lineage.Save{Machine: l.here, Number: r.issued}
	a.Descend(parent, rivals, len(n.overruled) > 0)
	return a
}

// described returns what a write's header says.
func described(w storage.Write) (v lineage.Version) {
	describe(&v, join(w.Data, min(int64(w.Size()), headSize)))
	return v
}

// makeWay puts what a successor overrules into History, and puts by the versions
// in the two copies that it must not destroy.
func (l *locals) makeWay(n successor, a *lineage.Ancestry) error {
	r := n.record
	if err := l.shelveReturned(r); err != nil {
		return err
	}
	for _, v := range n.overruled {
		if err := l.shelve(r, v); err != nil {
			return err
		}
	}
	for _, v := range r.Versions {
		// A write spares only the top copy, and a crash in it must leave the parent.
		isParent := n.parent != nil && v.Own == n.parent.Own && publicID(v) != r.top && !a.Deleted
		if v.InCopies && !r.sources[v.ID].PutBy && (isParent || !a.Has(v.Own)) {
			if err := l.putBy(r, v); err != nil && !errors.Is(err, errs.Damaged) {
				return err
			}
		}
	}
	return nil
}

// finish moves the local records of the commits that have landed into their own
// files, where a sync finds them, and gives them their spare copies. If that fails
// they are durable all the same, and the upkeep tries again.
func (l *locals) finish(commits []storage.Commit, results []error, drafts []draft) {
	s := l.store
	var journalled []*record
	for i, commit := range commits {
		for _, w := range commit.Writes {
			if results[i] == nil && isLocal(w) {
				r := s.records.hold(w.Key)
				if r.unfolded {
					journalled = append(journalled, r)
				}
				r.release()
			}
		}
	}
	spared := s.whileNaming(drafts, results, func() { s.foldLocal(context.Background(), journalled) })

	l.lock()
	defer l.unlock()
	var saved []*local
	var isDisturbed bool
	for i, commit := range commits {
		for _, w := range commit.Writes {
			if !isLocal(w) {
				continue
			}
			r := l.records[w.Key.Name]
			if r.busy = false; results[i] == nil {
				version := r.pending.version()
				l.landed(r, slices.Contains(spared, r.key))
				saved, isDisturbed = append(saved, r), isDisturbed || r.top != version || r.err != nil
			}
		}
	}
	// Either a read has failed, or a sync is at work and may have changed other records too.
	if !isDisturbed || l.scan(true) != nil {
		l.decide()
	}
	if err := l.tidyAfterSave(saved); err != nil {
		l.retry.Reset(s.limits.quiet)
		s.reportSpares(err)
	}
}

// landed makes a record's pending write its last.
func (l *locals) landed(r *local, hasSpare bool) {
	written, a := r.pending, r.pending.Ancestry
	held := l.store.records.hold(r.key)
	written.sequence = held.highest
	held.release()
	given, seen := map[storage.Version]*lineage.Ancestry{}, a
	if written.chosen != nil {
		// Whoever has read the chosen version goes on from its successor. Whoever has
		// read another begins a new side if they save it, and overwrites nothing.
		follow := func(read *lineage.Ancestry) *lineage.Ancestry {
			if cmp.Or(read, &lineage.Ancestry{}).Own == written.chosen.Own {
				return a
			}
			return read
		}
		for version, read := range r.given {
			given[version] = follow(read)
		}
		if !written.wasInUse {
			seen = follow(r.seen)
		}
	}
	given[written.version()] = a
	r.pending, r.last, r.given, r.seen = nil, written, given, seen
	r.Used, r.usedSave = written.ID, a.Own
	if written.size == 0 {
		r.last, r.seen = nil, nil
		clear(r.given)
	}
	if hasSpare {
		r.last = nil
	}
	// The fold has put a delete's marker by, unless the disk is full.
	if hasSpare || written.deleted {
		r.addOther(l.keptName(r.key, written.id))
	}
	if l.examine(r, true); r.err != nil && r.sources != nil {
		r.addHeld(&written.state) // its files cannot be looked at just now, but this much is known
	}
}

func (r *local) addOther(name string) {
	if at, found := slices.BinarySearch(r.others, name); !found {
		r.others = slices.Insert(r.others, at, name)
	}
}

// settled follows a Settle, and reports whether the commit has landed.
func (l *locals) settled(commit storage.Commit, landed bool) bool {
	l.lock()
	var inDoubt []storage.Write
	for _, w := range commit.Writes {
		r := l.records[w.Key.Name]
		switch {
		case !isLocal(w) || r == nil:
		case r.pending != nil && r.pending.id == commit.ID && landed:
			inDoubt = append(inDoubt, w)
		case w.Delete && isPresent(l.inUse(r)):
			landed = false // its copies were gone already, and no marker ends its other files
		}
	}
	l.unlock()
	if landed {
		l.finish([]storage.Commit{{ID: commit.ID, Writes: inDoubt}}, []error{nil}, nil)
	}
	return landed
}
