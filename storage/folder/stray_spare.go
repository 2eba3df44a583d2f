package folder

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// spare is a machine's spare copy of an account or world.
//
// A folder that is copied by hand, or by a sync that carries no removals, brings back
// spare copies that had ended. So that they do not pass for overwritten progress, each
// has a higher number than its machine's last, and whoever saves on top of another
// machine's leaves a note of that in its place.
type spare struct {
	path    string
	machine string
	number  uint64
	id      storage.Version
	isOwn   bool
	// isPassed says that the file is only such a note.
	isPassed bool
	// outdated says that a save has been made on top of it.
	outdated bool
}

func without(spares []spare, one spare) []spare {
	return slices.DeleteFunc(slices.Clone(spares), func(other spare) bool { return other.path == one.path })
}

// standing returns those of a record's spare copies that no other file has ended.
func standing(spares []spare) []spare {
	return slices.DeleteFunc(slices.Clone(spares), func(one spare) bool {
		return slices.ContainsFunc(spares, func(other spare) bool {
			return other.machine == one.machine && (other.number > one.number || other.isPassed && other.id == one.id && other.number == one.number)
		})
	})
}

// named gives a spare its path.
func (t *traces) named(key storage.Key, one spare) spare {
	kind := "spare"
	if one.isPassed {
		kind = "passed"
	}
	one.path = filepath.Join(t.dir, fmt.Sprintf("%s-%s@%s-%016x-%016x.sav", kind, t.hashOf(key), one.machine, one.number, uint64(one.id)))
	return one
}

// pass notes that another machine's spare copy has ended. Without the note there is at
// worst a needless version in History, so no save fails for it. It needs the turn.
func (t *traces) pass(key storage.Key, one spare) {
	if one.isOwn || !t.keepsSpares() {
		return
	}
	one.isPassed = true
	note, hash := t.named(key, one), t.hashOf(key)
	if t.writeNote(t.store.beginFlush(0), note.path, "passed\n") {
		t.spares[hash] = append(without(t.spares[hash], note), note)
	}
}

// writeNote makes a file whose name is all that counts, and reports whether it is there.
// The name will do on a full disk, and the text is for sync clients that pass over empty files.
func (t *traces) writeNote(f *flush, path, text string) bool {
	file, err := f.open(path, false)
	if err == nil {
		_ = errors.Join(file.WriteAt(0, []byte(text)), file.Close())
	}
	return err == nil
}

// revive makes this machine's spare copy the record again, if that has begun anew since
// its delete, and older files have taken its place. It reports whether it has.
func (s *Store) revive(key storage.Key, spare *diskCopy) (bool, error) {
	if m, err := s.traces.markerOf(key); err != nil || m == nil {
		return false, err
	}
	if _, err := s.read(key, s.query(0)); !errors.Is(err, errs.NotFound) {
		return false, nil // it goes into history instead
	}
	write := storage.Write{Key: key, Base: storage.Absent, Data: [][]byte{spare.data}}
	err := s.apply([]storage.Commit{{ID: newCommitID(), Writes: []storage.Write{write}}}, false, nil)[0]
	if errors.Is(err, errs.Conflict) {
		return false, nil
	}
	s.indexes.doubt(key)
	return err == nil, err
}

// moves reports whether a commit deletes one account and writes another.
func moves(commit storage.Commit) bool {
	has := func(deletes bool) bool {
		return slices.ContainsFunc(commit.Writes, func(w storage.Write) bool { return w.Key.Space == storage.Accounts && w.Delete == deletes })
	}
	return has(true) && has(false)
}
