package folder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	format "github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A sync or a backup can bring back the files of what was deleted. The marker of an
// account or world ends those, and its history with them, unless that may be a living account's.
//
// Letters have markers of their own, since one that this machine has never seen must not
// be lost. Those count only once the account that had the letter has been erased or moved. Until then its
// profile knows which letters it has had, also after it has gone back to a backup.
//
// Two records of an account's have no time of creation to say whose they are: the list of its
// unique values, and the forwarding of its mail. Each has a marker of its own, which always counts.

// mostLetterMarkers bounds the files that mail leaves in a game's folder. A server's gets none.
const mostLetterMarkers = 1000

// marker describes the last version of a record that was deleted.
type marker struct {
	path     string
	sequence uint64
	savedAt  int64
	ofLetter bool
	// created has the times of creation that a new marker is to list. A stored one has them in its file.
	created []string
}

// ends reports whether a copy is no later than the deleted version, by either count. The time
// alone would trust two clocks, and the sequence alone would end a record that another
// machine has begun anew. Nor does it end another machine's own account of that key, which
// was created at a time that the marker does not list. m may be nil.
func (t *traces) ends(m *marker, c *diskCopy) (bool, error) {
	if m == nil || !c.valid() || c.sequence > m.sequence {
		return false, nil
	}
	head, _, _ := format.ParseHead(c.data)
	if head.Header.GetSavedAt() > m.savedAt {
		return false, nil
	}
	known, err := t.createdIn(m)
	created := head.Header.GetCreatedAt()
	return err == nil && (len(known) == 0 || created == 0 || slices.Contains(known, fmt.Sprint(created))), err
}

// createdIn returns the times that a stored marker lists: none if a full disk had no room for them.
func (t *traces) createdIn(m *marker) ([]string, error) {
	text, err := vfs.ReadFile(t.store.fs, m.path)
	if words := strings.Fields(string(text)); len(words) > 0 && bytes.HasSuffix(text, []byte("\n")) {
		return words[1:], err
	}
	return nil, vfs.IgnoreMissing(err)
}

// cover returns a marker that ends all that either does. Both may be nil.
func (m *marker) cover(other *marker) *marker {
	if m == nil || other == nil {
		return cmp.Or(m, other)
	}
	return &marker{sequence: max(m.sequence, other.sequence), savedAt: max(m.savedAt, other.savedAt), created: slices.Concat(m.created, other.created)}
}

// marks reports whether the delete of a record leaves a marker.
func (t *traces) marks(key storage.Key) bool {
	return (hasStrays(key.Space) || standsAlone(key) || key.Space == storage.Mail && t.keepsSpares()) && checkKey(key) == nil
}

// standsAlone reports whether a record in History goes by its own marker, and not by its account's.
func standsAlone(key storage.Key) bool { return names.IsForwarding(key) || names.IsUniqueList(key) }

// markerOf returns the marker that ends older files of a record, or nil.
func (t *traces) markerOf(key storage.Key) (*marker, error) {
	found, isInForce, err := t.lastMarker(key)
	if !isInForce || found == nil {
		return nil, err
	} else if !found.ofLetter {
		return found, nil
	}
	words, err := t.createdIn(found)
	if successor, failed := t.successorWord(key); err != nil || failed != nil || slices.Contains(words, successor) {
		return nil, cmp.Or(err, failed)
	}
	return found, nil
}

// successorWord is what a letter's marker says if it went to the account that has begun
// since the last one under its key was erased or moved. It is "" if none has been.
func (t *traces) successorWord(letter storage.Key) (string, error) {
	erased, _, err := t.lastMarker(names.Owner(letter.Name))
	if erased == nil {
		return "", err
	}
	return fmt.Sprintf("after-%x", erased.sequence), nil
}

// lastMarker is markerOf, but also returns that of a letter whose account is still there.
func (t *traces) lastMarker(key storage.Key) (found *marker, isInForce bool, err error) {
	owner := key
	if !standsAlone(key) {
		if hasItems(key.Space) {
			owner = names.Owner(key.Name)
		}
		if !hasStrays(owner.Space) {
			return nil, false, nil
		}
	}
	if err := t.listOnce(); err != nil {
		return nil, false, err
	}
	t.markersMu.RLock()
	defer t.markersMu.RUnlock()
	if len(t.markers) == 0 {
		return nil, false, nil
	}
	found = t.markers[t.hashOf(owner)]
	if isInForce = found != nil; key.Space == storage.Mail {
		found = t.markers[t.hashOf(key)]
	}
	return found, isInForce, nil
}

func (t *traces) listOnce() error {
	t.markersMu.RLock()
	listed := t.markers != nil
	t.markersMu.RUnlock()
	if listed {
		return nil
	}
	t.lock()
	defer t.unlock()
	return t.list()
}

// readyDelete returns the marker for a record that is about to be deleted along with
// some writes, or nil if there is nothing for it to end.
func (s *Store) readyDelete(key storage.Key, along []storage.Write) (*marker, error) {
	m, err := s.markerFor(key)
	receives := func(w storage.Write) bool { return w.Key == names.Owner(key.Name) && !w.Delete }
	if m != nil && key.Space == storage.Mail && slices.ContainsFunc(along, receives) {
		var word string
		if word, err = s.traces.successorWord(key); word != "" {
			m.created = append(m.created, word)
		}
	}
	if err != nil || !hasStrays(key.Space) {
		return m, err
	}
	for _, w := range along {
		if !w.Delete || !hasItems(w.Key.Space) || w.Key.Name != key.Name || checkKey(w.Key) != nil {
			continue
		}
		item := &marker{} // which ends no file, and puts the letter's own in force
		if w.Key.Space == storage.History {
			if item, err = s.markerFor(w.Key); err != nil {
				return nil, err
			}
		}
		m = m.cover(item)
	}
	return m, s.removeConflictCopies(key)
}

func (s *Store) markerFor(key storage.Key) (*marker, error) {
	r := s.records.hold(key)
	defer r.release()
	d, err := s.look(r, bestCopy)
	if err != nil || d.deleted || d.unreadable != nil {
		return nil, err
	}
	head, _, _ := format.ParseHead(join(d.pieces, d.size))
	return &marker{sequence: d.highest, savedAt: head.Header.GetSavedAt(), created: []string{fmt.Sprint(head.Header.GetCreatedAt())}}, nil
}

// mark follows a delete, since a marker beside a record that is still there would end
// it. The delete stands without one.
func (t *traces) mark(key storage.Key, m *marker) {
	t.lock()
	defer t.unlock()
	delete(t.owed, key)
	for _, one := range t.sparesOf(key) {
		_ = t.remove(key, one) // it is empty
	}
	if m == nil || t.list() != nil {
		return
	}
	hash, f, kind := t.hashOf(key), t.store.beginFlush(0), "deleted"
	old := t.markers[hash]
	if m = m.cover(old); old != nil {
		earlier, _ := t.createdIn(old) // without them, files of an earlier erasure stay if they come back
		m.created = append(m.created, earlier...)
	}
	created := slices.Compact(slices.Sorted(slices.Values(m.created)))
	m.created = nil
	if m.ofLetter = key.Space == storage.Mail; m.ofLetter {
		kind = "delivered"
	}
	m.path = filepath.Join(t.dir, fmt.Sprintf("%s-%s-%016x-%016x.sav", kind, hash, m.sequence, uint64(m.savedAt)))
	if !t.writeNote(f, m.path, strings.Join(append([]string{kind}, created...), " ")+"\n") {
		return
	}
	// A sync for each letter would slow mail down, and only a second mishap needs the marker.
	if (m.ofLetter || f.sync() == nil) && old != nil && old.path != m.path {
		_ = t.store.fs.Remove(old.path)
	}
	t.changeMarkers(func() { t.markers[hash] = m })
}

// changeMarkers needs the turn.
func (t *traces) changeMarkers(change func()) {
	t.markersMu.Lock()
	defer t.markersMu.Unlock()
	change()
}

// thinMarkers removes those of the oldest letters, if there are too many.
func (t *traces) thinMarkers() {
	t.lock()
	defer t.unlock()
	if !t.keepsSpares() {
		return
	}
	var hashes []string
	for hash, m := range t.markers {
		if m.ofLetter {
			hashes = append(hashes, hash)
		}
	}
	if len(hashes) <= mostLetterMarkers {
		return
	}
	slices.SortFunc(hashes, func(a, b string) int { return cmp.Compare(t.markers[b].savedAt, t.markers[a].savedAt) })
	for _, hash := range hashes[mostLetterMarkers:] {
		_ = t.store.fs.Remove(t.markers[hash].path) // or else the next Open finds it again
		t.changeMarkers(func() { delete(t.markers, hash) })
	}
}

// endedCopies returns the paths of a record's copies that are from before its delete,
// and whether it has no others. living is the header of the account that it may belong to, or nil.
func (s *Store) endedCopies(key storage.Key, m *marker, living *messages.Header) (paths []string, all bool, err error) {
	all = true
	for _, path := range s.layout.paths(key) {
		c, err := s.readFile(path, 0)
		if err == nil && c.valid() && c.sequence <= m.sequence {
			c, err = s.readFile(path, whole)
		}
		var ended bool
		if err == nil {
			ended, err = s.traces.ends(m, &c)
		}
		switch {
		case err != nil:
			return nil, false, err
		case ended && !mayBelongTo(living, c.data):
			paths = append(paths, path)
		case c.exists:
			all = false
		}
	}
	return paths, all && paths != nil, nil
}

// mayBelongTo goes by the times of creation, where both are known. Another machine may
// have had an account of its own under the key that was erased here.
func mayBelongTo(living *messages.Header, item []byte) bool {
	head, _, _ := format.ParseHead(item)
	created := head.Header.GetCreatedAt()
	return living != nil && (created == 0 || living.GetCreatedAt() == 0 || created == living.GetCreatedAt())
}

// livingOwner returns the header of the account or world that has some history's name now,
// or nil if none has. That of one which cannot be read is empty.
func (s *Store) livingOwner(key storage.Key) (*messages.Header, error) {
	owner := names.Owner(key.Name)
	if key.Space != storage.History || !hasStrays(owner.Space) || standsAlone(key) {
		return nil, nil
	}
	if ended, err := s.dropEnded(owner); err != nil || ended {
		return nil, err
	}
	found, err := s.read(owner, s.query(headerPeek))
	if errors.Is(err, errs.NotFound) {
		return nil, nil
	}
	head, _, _ := format.ParseHead(found.Data)
	return cmp.Or(head.Header, &messages.Header{}), nil
}

// dropEnded reports whether all of a record's files are from before its delete. A writer
// removes any that are.
func (s *Store) dropEnded(key storage.Key) (all bool, err error) {
	m, err := s.traces.markerOf(key)
	if err != nil || m == nil {
		return false, err
	}
	living, err := s.livingOwner(key)
	if err != nil {
		return false, err
	} else if s.follower != nil {
		_, all, err = s.endedCopies(key, m, living)
		return all, err
	}
	r := s.records.hold(key)
	defer r.release()
	if r.generation != 0 || r.writing || r.undo != nil {
		return false, nil // what this process has written comes first
	}
	paths, all, err := s.endedCopies(key, m, living)
	for _, path := range paths {
		r.loaded = false
		err = cmp.Or(err, s.removeDurably(path))
	}
	if paths != nil {
		s.indexes.doubt(key)
	}
	return all, err
}

// sweepEndedItems removes the history and the letters that have come back after an erasure.
func (s *Store) sweepEndedItems(ctx context.Context) (err error) {
	for _, space := range [...]storage.Space{storage.History, storage.Mail} {
		if !s.traces.hasErasures() {
			break
		}
		failed := walk(s.fs, s.layout.root, space, func(_ string, entries []vfs.Entry) bool {
			for _, entry := range entries {
				namespace, name, ok := parseEntry(space, entry)
				if m, _ := s.traces.markerOf(names.Owner(name)); m != nil && ok && namespace == s.layout.namespace {
					err = cmp.Or(err, s.listFiles(ctx, scope{space, name}, func(storage.Key) bool { return true }))
				}
			}
			return ctx.Err() == nil
		})
		err = cmp.Or(err, failed)
	}
	return err
}

func (t *traces) hasErasures() bool {
	t.lock()
	defer t.unlock()
	for _, m := range t.markers {
		if !m.ofLetter {
			return true
		}
	}
	return false
}
