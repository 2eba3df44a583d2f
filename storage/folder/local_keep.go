package folder

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	format "github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder/internal/lineage"
)

// A version is put by in a file that is named after this machine and that version.
// No other machine writes that name, and no backup holds it with other contents,
// so neither a sync nor a copy overwrites it.

func (l *locals) keptName(key storage.Key, id storage.Version) string {
	return fmt.Sprintf("%s%016x.sav", l.keptPrefix(key), uint64(id))
}

// putBy writes a version, which starts with its ancestry, to a file of this machine.
func (s *Store) putBy(key storage.Key, version *state) error {
	return s.writeWhole(filepath.Join(s.layout.root, s.locals.keptName(key, version.id)), enclose(version, storage.Absent))
}

// foldMarker removes a record's copies for good, and then puts by the marker of its
// delete. So copies beside that marker have come back since, and a replay of the
// journal must leave them for shelveReturned.
func (s *Store) foldMarker(key storage.Key, marker *state) error {
	there, err := s.readFile(filepath.Join(s.layout.root, s.locals.keptName(key, marker.id)), headSize)
	if err == nil && !there.valid() {
		f, paths := s.beginFlush(0), s.layout.paths(key)
		err = errors.Join(f.remove(paths[sideA]), f.remove(paths[sideB]), f.sync())
	}
	if err != nil {
		return err
	}
	return s.putBy(key, marker)
}

func (s *Store) isUnfolded(key storage.Key) bool {
	r := s.records.hold(key)
	defer r.release()
	return r.unfolded
}

// writeWhole durably makes a file, which no crash leaves torn.
func (s *Store) writeWhole(path string, pieces [][]byte) error {
	f, temp := s.beginFlush(0), s.layout.numbered(tempPrefix, rand.Uint64())
	err := f.create(temp, pieces)
	if err == nil {
		f.renamed(path)
		err = f.inFolder(path, func() error { return s.fs.Rename(temp, path) })
	}
	if err != nil {
		_ = s.fs.Remove(temp)
		return err
	}
	return f.sync()
}

// stateOf returns the whole of a version, with its ancestry.
func (l *locals) stateOf(r *local, v *lineage.Version) (*state, error) {
	if from := r.sources[v.ID]; from != nil && from.pieces != nil {
		return &from.state, nil
	}
	found, err := l.load(r, v, bestCopy)
	if err != nil {
		return nil, err
	}
	return &state{stamp: r.sources[v.ID].stamp, pieces: [][]byte{found.Data}, size: found.Size}, nil
}

func (l *locals) putBy(r *local, v *lineage.Version) error {
	version, err := l.stateOf(r, v)
	if err == nil {
		err = l.store.putBy(r.key, version)
	}
	if err != nil {
		return err
	}
	name, from := l.keptName(r.key, version.id), r.sources[v.ID]
	r.addOther(name)
	from.PutBy, from.KeptHere = true, true
	if path := filepath.Join(l.store.layout.root, name); !slices.Contains(from.paths, path) {
		from.paths = append(from.paths, path)
	}
	return nil
}

// putByTheSideInUse precedes a save during a conflict. The other machine may turn this side
// down meanwhile, and remove its files, and the play here is no whole side without them.
func (l *locals) putByTheSideInUse() {
	for _, side := range l.outcome.Sides {
		for name, v := range side.Versions {
			if r := l.records[name]; side.InUse && isPresent(v) && !r.busy && r.sources[v.ID] != nil && !r.sources[v.ID].KeptHere {
				_ = l.putBy(r, v) // the save matters more, and the next one tries again
			}
		}
	}
}

// shelve puts a version that has lost into History. The ledger loses nothing.
func (l *locals) shelve(r *local, v *lineage.Version) error {
	if v.Deleted || r.key == names.Ledger || r.shelved[v.ID] {
		return nil
	}
	data, err := l.contents(r, v)
	if errors.Is(err, errs.Damaged) {
		return nil
	} else if err == nil {
		err = l.store.shelve(r.key, &state{stamp: stamp{id: publicID(v)}, pieces: [][]byte{data}})
	}
	if err == nil {
		r.shelved = rules.With(r.shelved, v.ID, true)
	}
	return err
}

// shelveReturned puts into History what a delete has ended, if the record's copies
// are there again. Somebody may have put a backup back, and have no other.
func (l *locals) shelveReturned(r *local) error {
	isEnded := func(v *lineage.Version) bool {
		return !v.Deleted && !r.shelved[v.ID] && slices.ContainsFunc(r.Versions, func(marker *lineage.Version) bool {
			// A marker that is still in memory is of a delete that has yet to clear up.
			return marker.Deleted && marker.Follows(v.Ancestry) && r.sources[marker.ID].pieces == nil
		})
	}
	at := slices.IndexFunc(r.Versions, func(v *lineage.Version) bool { return v.InCopies && isEnded(v) })
	if at < 0 {
		return nil
	}
	if err := l.shelveAndTell(storage.Returned, r, r.Versions[at]); err != nil {
		return err
	}
	for _, v := range r.Versions {
		if !isEnded(v) {
			continue
		}
		if err := l.shelve(r, v); err != nil {
			return err
		}
	}
	return nil
}

// shelveLate puts into History a slot's saves on a side that had lost before they
// arrived. Whoever chose has not seen them, and no list shows them, so somebody is told.
func (l *locals) shelveLate(r *local) error {
	for _, late := range l.outcome.Late[r.key.Name] {
		if err := l.shelveAndTell(storage.Outdone, r, late); err != nil {
			return err
		}
	}
	return nil
}

// shelveAndTell sends no notice for a version that an earlier run has put into History.
func (l *locals) shelveAndTell(kind storage.NoticeKind, r *local, v *lineage.Version) error {
	isKnown := r.shelved[v.ID] || l.store.isShelved(r.key, publicID(v))
	if err := l.shelve(r, v); err != nil || isKnown {
		return err
	}
	if start, err := l.startOf(r, v); err == nil && r.shelved[v.ID] {
		head, _, _ := format.ParseHead(start)
		name := head.Header.GetName()
		if r.Kind == lineage.Slot {
			name = names.SlotID(r.key, name)
		}
		l.store.notify(storage.Notice{Kind: kind, Key: r.key, Name: name})
	}
	return nil
}

// putAway readies the folder for a sync.
func (l *locals) putAway() error {
	l.lock()
	defer l.unlock()
	if err := l.scan(true); err != nil {
		return err
	}
	records := l.sorted()
	failures := make([]error, len(records))
	sideBySide(len(records), syncWorkers, func(i int) {
		failures[i] = cmp.Or(l.tidy(records[i]), l.completeCopies(records[i]))
	})
	l.decide()
	return cmp.Or(failures...)
}

// tidy puts by this machine's last save of a record, and removes the files that
// are of no more use.
func (l *locals) tidy(r *local) error {
	if r.busy || r.err != nil {
		return r.err
	}
	// A marker may need the room that the rest leaves.
	err := l.clearAway(r)
	for _, v := range r.Versions {
		isLast := r.last != nil && r.last.ID == v.ID || v.Own.Machine == l.here && !r.IsFollowed(v)
		// A spare copy that is there for r.last may be one whose name could not be synced.
		if !isLast || v.KeptHere && (r.last == nil || r.last.ID != v.ID || v.Deleted) {
			continue
		}
		if v.Deleted && l.store.isUnfolded(r.key) {
			return err // foldMarker has yet to remove the copies, which would seem to have come back
		}
		if err := l.putBy(r, v); err != nil && !errors.Is(err, errs.Damaged) {
			return err
		}
	}
	r.last = nil
	return cmp.Or(err, l.clearAway(r))
}

// clearAway puts a record's overruled versions into History, where the machine
// that chose may never send them, and removes the files that it has no use for.
func (l *locals) clearAway(r *local) error {
	if err := l.shelveReturned(r); err != nil {
		return err
	}
	if err := l.shelveLate(r); err != nil {
		return err
	}
	inUse, rivals := l.inUse(r), l.outcome.Rivals[r.key.Name]
	if inUse == nil {
		return nil
	}
	isSettled := !l.outcome.Incomplete && len(l.outcome.Sides) == 0
	isDeleted := inUse.Deleted && len(rivals) == 0 && (isSettled || inUse.Own.Machine == l.here)
	for _, v := range r.Versions {
		isRival := slices.ContainsFunc(rivals, func(rival *lineage.Version) bool { return rival.ID == v.ID })
		hasLost := inUse.HasOverruled(v.Own) && !isRival
		if hasLost || r.Kind == lineage.Merged && isRival && v.ID != inUse.ID {
			if err := l.shelve(r, v); err != nil {
				return err
			}
		}
		isOnSide := func(side lineage.Side) bool {
			return side.Versions[r.key.Name] != nil && side.Versions[r.key.Name].ID == v.ID
		}
		if v.ID == inUse.ID || slices.ContainsFunc(l.outcome.Sides, isOnSide) {
			continue
		}
		from, isReplaced := r.sources[v.ID], l.isReplaced(r, v)
		for _, path := range slices.Clone(from.paths) {
			name := filepath.Base(path)
			isOurs, isKept := strings.HasPrefix(name, l.keptPrefix(r.key)) && isKeptName(name), isKeptName(name)
			isCopy := path == l.store.layout.paths(r.key)[sideA] || path == l.store.layout.paths(r.key)[sideB]
			switch {
			case !strings.HasSuffix(name, ".sav"): // a person's backup, perhaps
			case hasLost && isKept && !isOurs: // its machine has yet to put it into History, and may be playing on from it
			case isDeleted && !v.Deleted && inUse.Follows(v.Ancestry), isOurs && isReplaced, hasLost && !isKept && !isCopy:
				// A spare copy that has merely been replaced does no harm if a power cut brings it back.
				if err := l.remove(r, path, isDeleted || hasLost); err != nil {
					return err
				}
				from.paths = slices.DeleteFunc(from.paths, func(other string) bool { return other == path })
				from.PutBy, from.KeptHere = from.PutBy && !isOurs, from.KeptHere && !isOurs
			}
		}
		if len(from.paths) == 0 && from.pieces == nil {
			r.forget(v)
		}
	}
	return nil
}

// isReplaced reports whether this machine has no more need to keep a version. Its
// own last save stays however old it is: that is what loads while another
// machine's commit has only partly arrived. A marker stays beside that of a repeated
// delete, since a sync may carry its removal before it carries the other.
func (l *locals) isReplaced(r *local, v *lineage.Version) bool {
	return slices.ContainsFunc(r.Versions, func(later *lineage.Version) bool {
		isRepeat := v.Deleted && later.Deleted && later.Depth == v.Depth+1
		return later.Follows(v.Ancestry) && !isRepeat && (later.KeptHere || r.sources[later.ID].PutBy && v.Own.Machine != l.here)
	})
}

// remove removes one of a record's files, unless the journal has yet to write it.
func (l *locals) remove(r *local, path string, durably bool) (err error) {
	held := l.store.records.hold(r.key)
	defer held.release()
	at := slices.Index(r.others, filepath.Base(path))
	if at < 0 {
		if held.unfolded {
			return nil
		}
		held.loaded = false
	}
	if durably {
		err = l.store.removeDurably(path)
	} else {
		err = vfs.IgnoreMissing(l.store.fs.Remove(path))
	}
	if err == nil && at >= 0 {
		r.others = slices.Delete(r.others, at, at+1)
	}
	return err
}

// completeCopies gives two copies to a record that this machine saved last. It
// leaves a damaged one, which is all that tells of a save that may be lost.
func (l *locals) completeCopies(r *local) error {
	v := l.inUse(r)
	if !isPresent(v) || v.Own.Machine != l.here || r.err != nil || r.missing == [2]bool{} || r.top != publicID(v) && r.IsFollowed(v) {
		return nil
	}
	version, err := l.stateOf(r, v)
	if errors.Is(err, errs.Damaged) {
		return nil
	}
	held := l.store.records.hold(r.key)
	defer held.release()
	for at, path := range l.store.layout.paths(r.key) {
		if err == nil && r.missing[at] && !held.unfolded && held.undo == nil && !l.store.doubts.has(version.id) {
			held.loaded = false
			err = l.store.writeWhole(path, enclose(version, r.top))
		}
	}
	return err
}
