package folder

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// doubts are the copies whose sync has failed, and that were not removed at once.
// Such a copy reads back whole, and a later sync succeeds without making it durable.
// The list only grows, and outlives a Close, as at a sign-out, since a failing disk
// may not be able to keep it.
type doubts struct {
	mu     sync.Mutex
	copies map[storage.Version]storage.Key
}

func (d *doubts) add(id storage.Version, key storage.Key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.copies == nil {
		d.copies = map[storage.Version]storage.Key{}
	}
	d.copies[id] = key
}

func (d *doubts) has(id storage.Version) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, found := d.copies[id]
	return found
}

func (d *doubts) keys() []storage.Key {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.copies))
}

// doubt notes a copy whose sync has failed, also in a file for later runtimes. That
// needs no sync: after a power cut, a copy that still reads back is on the disk.
func (s *Store) doubt(id storage.Version, key storage.Key) {
	s.doubts.add(id, key)
	if file, err := s.fs.Open(s.layout.numbered(doubtPrefix, uint64(id)), vfs.Create); err == nil {
		note := entry{key: key, stamp: stamp{id: id}}
		_ = errors.Join(file.WriteAt(0, note.appendTo(nil)), file.Close())
	}
}

// recallDoubts takes over those of earlier runtimes, and drops the ones whose copy is gone.
func (s *Store) recallDoubts(entries []vfs.Entry) {
	for _, number := range s.workFiles(entries, doubtPrefix) {
		id, path := storage.Version(number), s.layout.numbered(doubtPrefix, number)
		data, _ := vfs.ReadFile(s.fs, path)
		var key storage.Key
		if notes, _ := parseEntries(data); len(notes) == 1 {
			key = notes[0].key
			if v, err := s.survey(key, query{both: true}); err == nil && v.holding(id) == noSide {
				_ = s.fs.Remove(path)
				continue
			}
		}
		s.doubts.add(id, key)
	}
}

// settleDoubts is the last try at removing the copies of writes that failed.
func (s *Store) settleDoubts() (err error) {
	for _, key := range s.doubts.keys() {
		r := s.records.hold(key)
		if failed := r.settle(); failed != nil {
			err = failed
		}
		r.release()
	}
	return err
}
