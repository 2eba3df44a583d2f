package pages

import (
	"slices"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A store gives a record only whole. So that paging through a large one does not
// read it for every page, the last few are kept for a short while.
const (
	largeKept    = 2 // the two sides of a comparison
	largeKeptFor = time.Minute
)

// largeRecords are those that were read last. Nobody changes them.
type largeRecords struct {
	mu   sync.Mutex
	kept []*largeRecord
}

type largeRecord struct {
	key     storage.Key
	version storage.Version
	parsed  *record.Record
}

func (l *largeRecords) find(key storage.Key) *largeRecord {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at := slices.IndexFunc(l.kept, func(r *largeRecord) bool { return r.key == key }); at >= 0 {
		return l.kept[at]
	}
	return nil
}

func (l *largeRecords) keep(added *largeRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kept = append(slices.DeleteFunc(l.kept, func(r *largeRecord) bool { return r.key == added.key }), added)
	l.kept = slices.Delete(l.kept, 0, max(len(l.kept)-largeKept, 0))
	key, version := added.key, added.version // the timer must not keep the record alive
	time.AfterFunc(largeKeptFor, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.kept = slices.DeleteFunc(l.kept, func(r *largeRecord) bool { return r.key == key && r.version == version })
	})
}

// read returns what is stored at key now.
func (v *visit) read(key storage.Key) (*record.Record, error) {
	if kept := v.large.find(key); kept != nil && v.isStored(key, kept.version) {
		return kept.parsed, nil
	}
	stored, err := v.Shelf.Vault.Read(v.ctx, key)
	if err != nil {
		return nil, err
	}
	parsed, err := record.Parse(stored.Data, v.Shelf.Limit)
	if err == nil && len(stored.Data) > smallRecord {
		v.large.keep(&largeRecord{key, stored.Version, parsed})
	}
	return parsed, err
}

func (v *visit) isStored(key storage.Key, version storage.Version) bool {
	stored, err := v.Shelf.Vault.Version(v.ctx, key)
	return err == nil && stored == version
}

// lastSave is read for the record that a page is about. If that is large and open
// on this server, it comes from memory.
func (v *visit) lastSave(h *heading) (*record.Record, error) {
	if v.game != nil && h.Size > smallRecord {
		if last, version := v.game.LastSave(h.key); last != nil && v.isStored(h.key, version) {
			return last, nil
		}
	}
	return v.read(h.key)
}
