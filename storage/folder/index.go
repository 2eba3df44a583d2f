package folder

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/indextable"
)

// The indexes are in memory, and follow from the accounts' records. One file
// spares the next Open from reading every record (index_file.go), and whatever
// that file may have missed is read again (index_check.go).

var _ storage.Indexer = (*Store)(nil)

// indexes is the indexes of an open store. Until there is one, a commit only looks at active.
type indexes struct {
	store  *Store
	active atomic.Bool
	// distrusted has every account checked before the next answer.
	distrusted atomic.Bool
	// writing and checking are mutexes that may be held during I/O. Both are taken before tableMu.
	writing, checking chan struct{}
	file              indexFile // guarded by writing
	stopAudit         func()
	// beganEmpty says that the folder had no account at Open, so all their headers are the running game's.
	beganEmpty bool

	// tableMu is taken before mu. A commit takes only mu, and so need not wait while the table takes in the last.
	tableMu sync.Mutex
	table   *indextable.Table
	// taken is the writes that the table is taking in.
	taken []indextable.Landed

	mu sync.Mutex
	// landed has the writes that the table has yet to take in.
	landed []indextable.Landed
	// underWay counts the calls that commit, and summoned says that a goroutine is about to take in landed.
	underWay int
	summoned bool
	// partial says that the table has yet to hear of every account, and must not be stored.
	partial bool
	// recent has the accounts for which the file is not up to date.
	recent map[string]*recent
	// arrivals counts those that have joined recent since it was last thinned.
	arrivals int
	// unnoted are in commits that wait for the file to name them.
	unnoted []string
	// unsure are read again before the next answer.
	unsure map[string]bool
	// deletes lets a check see that a record may have come and gone while it read.
	deletes uint64
}

// recent is an account that has changed lately.
type recent struct {
	noted   bool // the file names it as one to read again after a crash
	flying  bool // it is in a commit that is under way, or has failed and is not settled
	touched bool // it was written since recent was last thinned
}

func newIndexes(s *Store) *indexes {
	return &indexes{
		store: s, writing: make(chan struct{}, 1), checking: make(chan struct{}, 1), stopAudit: func() {},
		table: indextable.New(), recent: map[string]*recent{}, unsure: map[string]bool{},
	}
}

// lock gives the caller the table, up to date, and all else that the two mutexes guard.
func (x *indexes) lock() {
	x.tableMu.Lock()
	x.takeIn() // most of it, while commits go on
	x.mu.Lock()
	x.apply(&x.landed)
}

func (x *indexes) unlock() {
	x.mu.Unlock()
	x.tableMu.Unlock()
}

func (x *indexes) locked(run func()) {
	x.lock()
	defer x.unlock()
	run()
}

// recentOf needs the lock.
func (x *indexes) recentOf(name string) *recent {
	r := x.recent[name]
	if r == nil {
		r = &recent{}
		x.recent[name] = r
		x.arrivals++
	}
	return r
}

// settled follows the Settle of a commit, which may have landed after all.
func (x *indexes) settled(commit storage.Commit) {
	x.lock()
	defer x.unlock()
	for _, w := range commit.Writes {
		if x.active.Load() && isAccount(w.Key) {
			x.recentOf(w.Key.Name).flying, x.unsure[w.Key.Name] = false, true
		}
	}
}

// answer runs use on the table, once that agrees with the records.
func (s *Store) answer(ctx context.Context, use func(*indextable.Table) error) (err error) {
	if err = s.usable(); err == nil {
		err = failure(s.indexes.catchUp(ctx), "checking the indexes of", s.dir)
	}
	if err == nil {
		s.indexes.locked(func() { err = use(s.indexes.table) })
	}
	return err
}

// queryIndex is answer for an index, without waiting for the first reading of every account.
func (s *Store) queryIndex(ctx context.Context, index storage.IndexID, use func(*indextable.Table) error) error {
	if err := s.usable(); err != nil {
		return err
	}
	var partial bool
	if s.indexes.locked(func() { partial = s.indexes.partial }); partial {
		return storage.NotWhole(index)
	}
	return s.answer(ctx, use)
}

// Indexes implements storage.Indexer.
func (s *Store) Indexes(ctx context.Context) (all []storage.Index, err error) {
	if err = s.usable(); err == nil && s.follower != nil {
		err = failure(s.indexes.catchUp(ctx), "reading the indexes of", s.dir)
	}
	if err == nil {
		s.indexes.locked(func() { all = s.indexes.table.Indexes() })
	}
	return all, err
}

// Find implements storage.Indexer.
func (s *Store) Find(ctx context.Context, query storage.Query) (entries []storage.IndexEntry, err error) {
	err = s.queryIndex(ctx, query.Index, func(t *indextable.Table) (err error) {
		entries, err = t.Find(query)
		return err
	})
	return entries, err
}

// Rank implements storage.Indexer.
func (s *Store) Rank(ctx context.Context, index storage.IndexID, account storage.Key) (rank int, entry storage.IndexEntry, err error) {
	err = s.queryIndex(ctx, index, func(t *indextable.Table) (err error) {
		rank, entry, err = t.Rank(index, account)
		return err
	})
	return rank, entry, err
}

// Declare implements storage.Indexer. The first index has every account's header read.
func (s *Store) Declare(ctx context.Context, version int64, ids ...storage.IndexID) error {
	if err := s.writable(); err != nil || len(ids) == 0 {
		return err
	}
	x := s.indexes
	if !x.active.Load() {
		_ = s.snapshots.between(func() error {
			x.locked(func() {
				if !x.active.Load() {
					x.partial = true
					x.table.Declare(version, ids...)
					x.distrusted.Store(true)
					x.active.Store(true)
				}
			})
			return nil
		})
	}
	return s.changeIndexes(ctx, func(t *indextable.Table) bool { return t.Declare(version, ids...) })
}

// changeIndexes stores the whole table, if change says that it has changed the list of indexes.
func (s *Store) changeIndexes(ctx context.Context, change func(*indextable.Table) bool) error {
	x, changed := s.indexes, false
	if err := s.answer(ctx, func(*indextable.Table) error { return nil }); err != nil {
		return err
	}
	// The file is held throughout, since what is appended to it has to fit its list of indexes.
	return failure(x.withFile(func() error {
		if x.locked(func() { changed = change(x.table) }); !changed {
			return nil
		}
		return x.rewrite()
	}), "storing the indexes of", s.dir)
}

// Drop implements storage.Indexer.
func (s *Store) Drop(ctx context.Context, index storage.IndexID) error {
	if err := s.writable(); err != nil || !s.indexes.active.Load() {
		return err
	}
	return s.changeIndexes(ctx, func(t *indextable.Table) bool {
		t.Drop(index)
		return true
	})
}

// Stale implements storage.Indexer.
func (s *Store) Stale(ctx context.Context, index storage.IndexID, _ int64, n int) (keys []storage.Key, err error) {
	if err = s.writable(); err == nil {
		err = s.changeIndexes(ctx, func(t *indextable.Table) (becameWhole bool) {
			keys, becameWhole = t.Stale(index, n)
			return becameWhole
		})
	}
	return keys, err
}

// Mend implements storage.Indexer.
func (s *Store) Mend(_ context.Context, mends []storage.Mend) error {
	if err := s.writable(); err != nil {
		return err
	}
	x := s.indexes
	return failure(x.withFile(func() error {
		var changes indexChanges
		x.locked(func() {
			for _, mend := range mends {
				if x.table.Version(mend.Key.Name) == storage.Absent {
					continue
				}
				x.table.Mend(mend)
				if changes.settle(x.table, mend.Key.Name); x.recent[mend.Key.Name] != nil {
					changes.note(mend.Key.Name)
				}
			}
		})
		return x.append(changes)
	}), "storing the indexes of", s.dir)
}

// Mended implements storage.Indexer.
func (s *Store) Mended(ctx context.Context, index storage.IndexID) iter.Seq2[storage.Mend, error] {
	return func(yield func(storage.Mend, error) bool) {
		if err := s.answer(ctx, func(*indextable.Table) error { return nil }); err != nil {
			yield(storage.Mend{}, err)
			return
		}
		for cursor, more := 0, true; more; more = cursor != 0 {
			var mends []storage.Mend
			s.indexes.locked(func() { mends, cursor = s.indexes.table.Mended(index, cursor, accountsAtOnce) })
			for _, mend := range mends {
				if !yield(mend, nil) {
					return
				}
			}
		}
	}
}
