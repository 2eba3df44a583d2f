package folder

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	format "github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder/internal/lineage"
)

// An ancestry is expected to be this small, and is allowed to be this large.
const usualAncestry, largestAncestry = 2 << 10, 1 << 20

// queryOf is query with room for a local record's ancestry.
func (s *Store) queryOf(key storage.Key, bytes int) query {
	q := s.query(bytes)
	if key.Space == storage.Local {
		q.limit = min(q.limit, math.MaxInt64-largestAncestry) + largestAncestry
	}
	return q
}

// withoutAncestry reads a record, or its first bytes, with read, and takes off its ancestry.
func (s *Store) withoutAncestry(key storage.Key, bytes int, read func(query) (storage.Record, error)) (storage.Record, error) {
	if key.Space != storage.Local {
		return read(s.query(bytes))
	}
	for room := usualAncestry; ; {
		q := s.queryOf(key, bytes)
		if bytes != whole {
			q.bytes = min(bytes, math.MaxInt-room) + room
		}
		found, err := read(q)
		size := lineage.Size(found.Data)
		switch {
		case err != nil:
			return found, err
		case int64(size) > found.Size:
			return storage.Record{}, errs.New(errs.Damaged, "%q cannot be read: %w", key, lineage.ErrDamaged)
		case size > room && bytes != whole:
			room = size
			continue
		}
		found.Size -= int64(size)
		found.Data = found.Data[size:][:wanted(found.Size, bytes)]
		return found, checkLimit(key, found.Size, s.query(bytes))
	}
}

// read returns the version of a record that is in use.
func (l *locals) read(key storage.Key, bytes int) (storage.Record, error) {
	s := l.store
	top, topErr := s.withoutAncestry(key, bytes, func(q query) (storage.Record, error) { return s.read(key, q) })
	if errors.Is(topErr, errs.Damaged) {
		top.Version = storage.AnyVersion
	} else if topErr != nil && !errors.Is(topErr, errs.NotFound) {
		return storage.Record{}, topErr
	}
	l.lock()
	defer l.unlock()
	r := l.record(key.Name)
	if r.busy && topErr == nil && top.Version == r.pending.id {
		top.Forked = false
		return top, nil
	}
	// Without its copies, a record may still have arrived in some other file.
	if isStale := !l.scanned || r.top != top.Version || r.err != nil; !r.busy && (isStale || topErr != nil) {
		if err := cmp.Or(l.scan(isStale), r.err); err != nil {
			return storage.Record{}, err
		}
	}
	for {
		v := l.inUse(r)
		found, err := l.readVersion(r, v, bytes, top, topErr)
		if errors.Is(err, errs.Damaged) && isPresent(v) {
			r.forget(v)
			l.decide()
			continue
		}
		if bytes == whole && (err == nil || errors.Is(err, errs.NotFound)) {
			r.given = rules.With(r.given, found.Version, ancestryOf(v))
			l.noteVanished(r, v, top.Version)
			if v != nil {
				r.Used, r.usedSave = v.ID, v.Own
				found.Foreign = err == nil && v.Own.Machine != l.here
			}
		}
		return found, err
	}
}

// readVersion reads v, given what a read of the two copies has found.
func (l *locals) readVersion(r *local, v *lineage.Version, bytes int, top storage.Record, topErr error) (found storage.Record, err error) {
	switch {
	case v == nil && len(r.Versions) == 0 && topErr != nil:
		return found, topErr
	case !isPresent(v):
		return found, &notFoundError{r.key}
	case top.Version == publicID(v):
		// Only the first format, which has no ancestry, forks record by record.
		found = top
		found.Forked = top.Forked && !slices.ContainsFunc(r.Versions, func(v *lineage.Version) bool { return v.Own.Machine != 0 })
	default:
		found, err = l.store.withoutAncestry(r.key, bytes, func(q query) (storage.Record, error) { return l.load(r, v, q) })
		// Both copies are damaged, and either may be newer. An older save of a run must not pass for that.
		head, _, _ := format.ParseHead(found.Data)
		found.Recovered = top.Version == storage.AnyVersion && head.Header.GetSlot().GetRunSave() == 0
	}
	if err != nil || !l.differs(r) {
		return found, err
	}
	data, changed, err := l.reconciled(r, v)
	if changed {
		// It is another version to whoever has read it without these rivals.
		found.Data, found.Size = data[:wanted(int64(len(data)), bytes)], int64(len(data))
		for _, rival := range l.outcome.Rivals[r.key.Name] {
			found.Version += storage.Version(rival.ID >> 1)
		}
	}
	return found, err
}

// load reads a version with its ancestry, from wherever it is still sound.
func (l *locals) load(r *local, v *lineage.Version, q query) (storage.Record, error) {
	from := r.sources[v.ID]
	if from == nil {
		return storage.Record{}, errs.New(errs.Damaged, "a version of %q has gone", r.key)
	}
	if err := checkLimit(r.key, from.size, q); err != nil {
		return storage.Record{}, err
	}
	if from.pieces != nil {
		return storage.Record{Version: from.id, Data: join(from.pieces, wanted(from.size, q.bytes)), Size: from.size}, nil
	}
	for _, path := range from.paths {
		c, err := l.store.readFile(path, q.bytes)
		if err != nil {
			return storage.Record{}, err
		}
		if c.valid() && c.id == from.id {
			return storage.Record{Version: c.id, Data: c.data, Size: c.length}, nil
		}
	}
	return storage.Record{}, errs.New(errs.Damaged, "a version of %q is damaged or has gone", r.key)
}

// contents returns the whole of a version, without its ancestry.
func (l *locals) contents(r *local, v *lineage.Version) ([]byte, error) {
	found, err := l.load(r, v, bestCopy)
	return found.Data[lineage.Size(found.Data):], err
}

// differs reports whether a record has rivals, or is not the same on all sides.
func (l *locals) differs(r *local) bool {
	return len(l.outcome.Rivals[r.key.Name]) > 0 || slices.ContainsFunc(l.outcome.Sides, func(side lineage.Side) bool { return side.Versions[r.key.Name] != nil })
}

// newestSave returns the number of a run's last save on any side, or 0. The other
// side may have renamed or deleted the run's slot, so all records are asked.
func (l *locals) newestSave(run uint64) (number uint64) {
	for _, r := range l.records {
		for _, v := range r.Versions {
			number = max(number, v.RunSaves[run])
		}
	}
	return number
}

// reconciled returns a version's contents, with what other sides know of runs and of chosen profiles.
func (l *locals) reconciled(r *local, v *lineage.Version) (data []byte, changed bool, err error) {
	if data, err = l.contents(r, v); err != nil {
		return nil, false, err
	}
	if r.Kind == lineage.Slot && r.IsFollowed(v) {
		return data, false, nil // a run that was put back from a backup stays an older copy until it is chosen
	}
	rivals := slices.DeleteFunc(slices.Clone(l.outcome.Rivals[r.key.Name]), func(rival *lineage.Version) bool { return rival.ID == v.ID })
	return l.reconcile(r, data, rivals)
}

func (l *locals) reconcile(r *local, data []byte, rivals []*lineage.Version) (_ []byte, changed bool, err error) {
	parsed, err := format.Parse(data, 0)
	if err != nil {
		return data, false, nil //nolint:nilerr // whoever decodes it says what is wrong
	}
	// A run counts the saves of the side that went further, so that the merged ledger lets either load.
	if slot := parsed.Header.GetSlot(); slot.GetRunSave() > 0 {
		newest := l.newestSave(slot.GetPlaythrough())
		slot.RunSave, changed = max(slot.GetRunSave(), newest), newest > slot.GetRunSave()
	}
	for _, rival := range rivals {
		theirs, err := l.contents(r, rival)
		if err != nil && !errors.Is(err, errs.Damaged) {
			return nil, false, err
		}
		head, _, _ := format.ParseHead(theirs)
		changed = rules.MergeRuns(parsed.Header, head.Header) || changed
		changed = rules.MergeChoices(parsed.Header, head.Header) || changed
	}
	if !changed {
		return data, false, nil
	}
	pieces, err := format.Build(parsed.Header, parsed.Thumbnail, parsed.Body, 0)
	return bytes.Join(pieces, nil), err == nil, err
}

// noteVanished tells, once, of a record whose files have gone with no marker.
func (l *locals) noteVanished(r *local, v *lineage.Version, top storage.Version) {
	var err error
	// The copies may hold another machine's version with the same contents, as after the same choice on both.
	isInCopies := isPresent(v) && (top == publicID(v) || v.Contents != [32]byte{} && r.sources[uint64(top)] != nil && r.sources[uint64(top)].Contents == v.Contents)
	switch {
	case r.told || r.busy:
	case isPresent(v) && v.Own.Machine == l.here && !isInCopies && len(l.outcome.Rivals[r.key.Name]) == 0 && !r.IsFollowed(v):
		err = errs.New(errs.Damaged, "the newest copy of %q is gone or damaged; this machine's spare copy is used", r.key)
	case r.Kind == lineage.Profile && l.lacksOwnSave(r):
		err = errs.New(errs.Damaged, "the last save of %q is gone, though a slot was saved with it; an earlier one is used, if there is one", r.key)
	case len(r.Versions) == 0 && r.Kind == lineage.Slot && l.lacksOwnSave(r):
		err = errs.New(errs.Damaged, "the files of %q are gone, though it was never deleted; its history may have a version to restore", r.key)
	case len(r.Versions) == 0 && r.Kind != lineage.Merged && l.hasHistory(r.key):
		err = errs.New(errs.Damaged, "the files of %q are gone, though it was never deleted; its history has a version to restore", r.key)
	}
	if err != nil {
		r.told = true
		l.store.notify(storage.Notice{Kind: storage.Vanished, Key: r.key, Err: err})
	}
}

// noteVanishedSlots tells of the slots that a profile was saved with here, and that have no
// file left. No list shows those, so nobody would read them, and Continue would pass them over.
func (l *locals) noteVanishedSlots() {
	for _, v := range l.outcome.InUse {
		if v == nil {
			continue
		}
		for _, tie := range v.Ties {
			if tie.Save.Machine != l.here || checkKey(storage.Key{Space: storage.Local, Name: tie.Record}) != nil {
				continue
			}
			if r := l.record(tie.Record); r.Kind == lineage.Slot && len(r.Versions) == 0 && r.top == storage.Absent && r.err == nil {
				l.noteVanished(r, nil, r.top)
			}
		}
	}
}

// lacksOwnSave reports whether another record is tied to a later save of this machine than r has.
func (l *locals) lacksOwnSave(r *local) bool {
	var highest uint64
	for _, v := range r.Versions {
		highest = max(highest, v.Highest(l.here))
	}
	isLater := func(t lineage.Tie) bool {
		return t.Record == r.key.Name && t.Save.Machine == l.here && t.Save.Number > highest
	}
	for _, v := range l.outcome.InUse {
		if v != nil && slices.ContainsFunc(v.Ties, isLater) {
			return true
		}
	}
	return false
}

func (l *locals) hasHistory(key storage.Key) bool {
	more, err := l.store.listName(storage.Key{Space: storage.History, Name: key.Name}, func(storage.Key) bool { return false })
	return !more && err == nil
}

// list yields the records that are in use, readable or not.
func (l *locals) list(c scope, yield func(storage.Key) bool) error {
	var keys []storage.Key
	l.lock()
	err := l.scan(true)
	for _, r := range l.sorted() {
		isUnreadable := len(r.Versions) == 0 && (r.top == storage.AnyVersion || r.err != nil)
		if err == nil && c.holds(r.key) && (isPresent(l.inUse(r)) || isUnreadable) {
			keys = append(keys, r.key)
		}
	}
	l.unlock()
	for _, key := range keys {
		if !yield(key) {
			break
		}
	}
	return err
}

// copies returns a record's copies, with the version in use first.
func (l *locals) copies(key storage.Key) ([]storage.Copy, error) {
	inUse, readErr := l.read(key, whole)
	if errors.Is(readErr, errs.NotFound) {
		return nil, nil
	}
	copies, err := l.store.copies(key, l.store.queryOf(key, whole))
	for i := range copies {
		if c := &copies[i]; c.Err == nil {
			c.Data = c.Data[min(lineage.Size(c.Data), len(c.Data)):]
		}
	}
	if err != nil || readErr != nil {
		return copies, err
	}
	first := storage.Copy{Place: l.store.layout.root + separator + l.stem(key) + "*", Data: inUse.Data}
	if at := slices.IndexFunc(copies, func(c storage.Copy) bool { return c.Err == nil && bytes.Equal(c.Data, inUse.Data) }); at >= 0 {
		first = copies[at]
		copies = slices.Delete(copies, at, at+1)
	}
	return slices.Insert(copies, 0, first), nil
}

// correct gives a snapshot the versions in use, where the two copies have others.
func (l *locals) correct(saved map[storage.Key]*verdict) error {
	l.lock()
	defer l.unlock()
	if err := l.scan(true); err != nil {
		return err
	}
	for _, r := range l.records {
		v := l.inUse(r)
		if len(r.Versions) == 0 || r.top == publicID(v) && !l.differs(r) {
			continue
		}
		d := &verdict{state: state{deleted: true}}
		if isPresent(v) {
			data, _, err := l.reconciled(r, v)
			if err != nil {
				return err
			}
			d.state = state{stamp: stamp{id: publicID(v)}, pieces: [][]byte{data}, size: int64(len(data))}
		}
		saved[r.key] = d
	}
	return nil
}
