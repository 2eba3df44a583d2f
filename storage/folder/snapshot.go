package folder

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/storage"
)

// snapshots counts the running commits, so that a snapshot can begin between them.
type snapshots struct {
	mu       sync.Mutex
	changed  sync.Cond
	running  int
	starting int
	open     atomic.Pointer[[]*snapshot]
}

func newSnapshots() *snapshots {
	all := &snapshots{}
	all.changed.L = &all.mu
	all.open.Store(new([]*snapshot))
	return all
}

// enter begins a commit, and reports whether it is the only one.
func (all *snapshots) enter() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	for all.starting > 0 {
		all.changed.Wait()
	}
	all.running++
	return all.running == 1
}

func (all *snapshots) leave() {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.running--; all.running == 0 {
		all.changed.Broadcast()
	}
}

// between runs use while no commit is running.
func (all *snapshots) between(use func() error) error {
	all.mu.Lock()
	for all.starting++; all.running > 0; {
		all.changed.Wait()
	}
	all.running++
	all.mu.Unlock()
	defer func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.starting--
		all.running--
		all.changed.Broadcast()
	}()
	return use()
}

func (all *snapshots) add(view *snapshot) {
	all.mu.Lock()
	defer all.mu.Unlock()
	open := append(slices.Clone(*all.open.Load()), view)
	all.open.Store(&open)
}

func (all *snapshots) remove(view *snapshot) {
	all.mu.Lock()
	defer all.mu.Unlock()
	open := slices.DeleteFunc(slices.Clone(*all.open.Load()), func(other *snapshot) bool { return other == view })
	all.open.Store(&open)
}

// snapshot is a view of one instant: the records that it has saved, over the rest
// of the store, if there is one.
type snapshot struct {
	store *Store
	whole bool // it has saved every record

	mu    sync.Mutex
	saved map[storage.Key]*verdict
}

// Snapshot implements storage.Snapshotter. It keeps in memory the old state of
// each record that changes while read runs. A read-only store cannot tell which
// those will be, and holds all records in memory.
func (s *Store) Snapshot(ctx context.Context, read func(storage.Reader) error) (err error) {
	if err := s.usable(); err != nil {
		return err
	}
	view := &snapshot{store: s, saved: map[storage.Key]*verdict{}, whole: s.follower != nil}
	if view.whole {
		if view.saved, err = s.capture(ctx, nil); err == nil {
			err = s.locals.correct(view.saved)
		}
	} else {
		defer s.snapshots.remove(view)
		err = s.snapshots.between(func() error {
			defer s.snapshots.add(view)
			return s.locals.correct(view.saved)
		})
	}
	if err != nil {
		return failure(err, "taking a snapshot of", s.dir)
	}
	return read(view)
}

// preserve saves a held record for the snapshots, before a commit changes it.
func (s *Store) preserve(r *record) {
	for _, view := range *s.snapshots.open.Load() {
		if view.find(r.key) == nil {
			d, err := s.look(r, s.queryOf(r.key, whole))
			if err != nil {
				d.unreadable = failure(err, "reading", r.key)
			}
			view.mu.Lock()
			view.saved[r.key] = &d
			view.mu.Unlock()
		}
	}
}

func (v *snapshot) find(key storage.Key) *verdict {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.saved[key]
}

func (v *snapshot) Read(_ context.Context, key storage.Key) (storage.Record, error) {
	return v.read(key, whole)
}

func (v *snapshot) Peek(_ context.Context, key storage.Key, n int) (storage.Record, error) {
	return v.read(key, max(n, 0))
}

// read looks for a saved state last, since a commit saves one before it writes.
func (v *snapshot) read(key storage.Key, bytes int) (storage.Record, error) {
	if err := v.store.checkRead(key); err != nil {
		return storage.Record{}, err
	}
	return v.store.withoutAncestry(key, bytes, func(q query) (record storage.Record, err error) {
		if err = (&notFoundError{key}); !v.whole {
			record, err = v.store.read(key, q)
		}
		if d := v.find(key); d != nil {
			return d.record(key, q)
		}
		return record, err
	})
}

func (v *snapshot) List(ctx context.Context, space storage.Space, name string) iter.Seq2[storage.Key, error] {
	return func(yield func(storage.Key, error) bool) {
		var keys []storage.Key
		if !v.whole {
			if err := v.store.list(ctx, scope{space, name}, func(key storage.Key) bool {
				keys = append(keys, key)
				return true
			}); err != nil {
				yield(storage.Key{}, failure(err, "listing", v.store.dir))
				return
			}
		}
		for _, key := range v.asItWas(scope{space, name}, keys) {
			if !yield(key, nil) {
				return
			}
		}
	}
}

func (v *snapshot) asItWas(c scope, keys []storage.Key) []storage.Key {
	v.mu.Lock()
	defer v.mu.Unlock()
	keys = slices.DeleteFunc(keys, func(key storage.Key) bool { return v.saved[key] != nil })
	for key, d := range v.saved {
		if c.holds(key) && (!d.deleted || d.unreadable != nil) {
			keys = append(keys, key)
		}
	}
	return keys
}
