package folder

import (
	"maps"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/storage"
)

// doubts are the copies whose sync has failed, and that were not removed at once.
// Such a copy reads back whole, and a later sync succeeds without making it durable.
// The list only grows, and outlives a Close, as at a sign-out, since a failing disk
// cannot keep it.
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
