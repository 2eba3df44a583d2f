package live

import (
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/storage"
)

// Index is where the actors of one storage publish which holders are in memory.
// Only a holder's parent actor adds it. The zero value is empty.
type Index struct {
	mu    sync.Mutex
	byKey map[storage.Key]*Holder
	// all is roughly in the order of opening, which is that of their memory too.
	all []*Holder
}

// Add lists a holder. One that has no record can be found only through All.
func (x *Index) Add(h *Holder) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.byKey == nil {
		x.byKey = map[storage.Key]*Holder{}
	}
	if h.Key != (storage.Key{}) {
		x.byKey[h.Key] = h
	}
	h.position, x.all = int32(len(x.all)), append(x.all, h)
}

// Remove takes a listed holder off the list.
func (x *Index) Remove(h *Holder) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.byKey, h.Key)
	last := len(x.all) - 1
	x.all[h.position] = x.all[last]
	x.all[h.position].position = h.position
	x.all = slices.Delete(x.all, last, last+1)
}

// Find returns the holder of a record, or nil.
func (x *Index) Find(key storage.Key) *Holder {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.byKey[key]
}

// All returns every holder.
func (x *Index) All() []*Holder {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.all)
}
