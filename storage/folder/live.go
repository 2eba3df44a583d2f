package folder

import (
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/storage"
)

// liveIndex says of each record in the journal whether it exists, which its
// files may not show yet.
type liveIndex struct {
	mu sync.Mutex
	// groups has a list per space, and where there are items a list per name.
	groups map[scope][]*record
}

// listing is a record's part of the index. It changes only while the record is
// held and the index locked, but for position, which needs just the lock.
type listing struct {
	indexed, exists bool
	position        int32
}

func newLiveIndex() *liveIndex { return &liveIndex{groups: map[scope][]*record{}} }

func groupOf(space storage.Space, name string) scope {
	if hasItems(space) {
		return scope{space, name}
	}
	return scope{space: space}
}

// set needs the record held.
func (x *liveIndex) set(r *record, exists bool) {
	if r.listing.indexed && r.listing.exists == exists {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if r.listing.exists = exists; !r.listing.indexed {
		at := groupOf(r.key.Space, r.key.Name)
		group := x.groups[at]
		r.listing.indexed, r.listing.position = true, int32(len(group))
		x.groups[at] = append(group, r)
	}
}

// remove needs the record held, and in the index.
func (x *liveIndex) remove(r *record) {
	x.mu.Lock()
	defer x.mu.Unlock()
	at := groupOf(r.key.Space, r.key.Name)
	group := x.groups[at]
	last := len(group) - 1
	group[last].listing.position = r.listing.position
	group[r.listing.position], r.listing = group[last], listing{}
	if x.groups[at] = slices.Delete(group, last, last+1); last == 0 {
		delete(x.groups, at)
	}
}

func (x *liveIndex) within(c scope) map[storage.Key]bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	found := map[storage.Key]bool{}
	collect := func(group []*record) {
		for _, r := range group {
			if c.holds(r.key) {
				found[r.key] = r.listing.exists
			}
		}
	}
	if !hasItems(c.space) || c.name != "" {
		collect(x.groups[groupOf(c.space, c.name)])
		return found
	}
	for at, group := range x.groups {
		if at.space == c.space {
			collect(group)
		}
	}
	return found
}

// enlist notes that a held record has an entry in a generation, and reports
// whether that is its first there.
func (s *Store) enlist(r *record, g *segment, exists bool) bool {
	s.live.set(r, exists)
	first := r.generation != g.generation
	r.generation = g.generation
	return first
}
