package browser

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"syscall/js"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Store is one game's records in the browser's storage for this site.
//
// A page that is being closed may start a transaction, but gets no answer. For a
// save to get that far, the reads before it must not wait. So the store, being the
// only writer, keeps every record's head in memory, and a few records whole.
type Store struct {
	app     string
	options storage.Options
	unlock  func()

	// A page has one thread, so these change under a goroutine only while it waits.
	db    *database
	heads map[storage.Key]*head
	held  map[storage.Key]heldRecord

	// writing is shared by commits, and held alone to connect or to list the heads again.
	writing sync.RWMutex
}

// New returns the store of the game with that name, not yet open.
func New(app string) *Store { return &Store{app: app} }

func (s *Store) name() string { return "savepoint/" + s.app + "/" + s.options.Namespace }

// Open implements storage.Store. It gives ErrInUse while another tab has the
// store open, and asks the browser never to clear the site's data by itself.
func (s *Store) Open(ctx context.Context, options storage.Options) error {
	if s.unlock != nil {
		return errs.New(errs.InUse, "the browser store is already open; close it first")
	}
	if !js.Global().Get("indexedDB").Truthy() || !js.Global().Get("navigator").Truthy() {
		return errs.New(errs.StorageFailed, "there is no IndexedDB here; outside a browser, set Config.Storage")
	}
	options.Namespace = cmp.Or(options.Namespace, storage.DefaultNamespace)
	s.options, s.unlock, s.held = options, func() {}, map[storage.Key]heldRecord{}
	err := try("opening the saves", func() error {
		if options.ReadOnly {
			return s.connect(ctx)
		}
		unlock, err := lock(ctx, s.name())
		if err != nil {
			return err
		}
		s.unlock = unlock
		askToPersist()
		return s.connect(ctx)
	})
	if err != nil {
		return errors.Join(err, s.Close(ctx))
	}
	s.holdLocalRecords(ctx)
	return nil
}

// askToPersist does not wait for the answer, which Firefox leaves to the player.
func askToPersist() {
	if manager := js.Global().Get("navigator").Get("storage"); manager.Truthy() && manager.Get("persist").Truthy() {
		go await(context.Background(), "asking to persist", manager.Call("persist")) //nolint:errcheck // Saving works either way.
	}
}

// connect opens the database unless it is open, and reads the heads afresh.
func (s *Store) connect(ctx context.Context) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return try("opening IndexedDB", func() error {
		if s.db != nil && !s.db.closed {
			return s.readHeads(s.db)
		}
		db, err := openDatabase(ctx, s.name(), s.options.ReadOnly)
		if err != nil {
			return err
		}
		before := s.heads
		if err := s.readHeads(db); err != nil {
			db.close()
			return err
		}
		s.db = db
		if len(s.heads) == 0 && len(before) > 0 && s.options.Notify != nil {
			s.options.Notify(storage.Notice{Kind: storage.Vanished, Err: errs.New(errs.StorageFailed, "the browser has cleared this site's data, and the saves with it")})
			s.options.Notify(storage.Notice{Kind: storage.Retaken})
		}
		return nil
	})
}

func (s *Store) readHeads(db *database) error {
	all, err := db.allHeads()
	if err == nil {
		s.heads = all
		maps.DeleteFunc(s.held, func(key storage.Key, held heldRecord) bool { return held.version != s.versionOf(key) })
	}
	return err
}

// ready makes sure that the heads in memory are those in the database.
func (s *Store) ready(ctx context.Context) error {
	if s.db.closed || s.options.ReadOnly {
		return s.connect(ctx)
	}
	return nil
}

func (s *Store) versionOf(key storage.Key) storage.Version {
	if h := s.heads[key]; h != nil {
		return h.version
	}
	return storage.Absent
}

// Close implements storage.Store.
func (s *Store) Close(context.Context) error {
	if s.db != nil {
		s.db.close()
	}
	if s.unlock != nil {
		s.unlock()
	}
	s.db, s.heads, s.held, s.unlock = nil, nil, nil, nil
	return nil
}

// Commit implements storage.Store. Only in a page that is being unloaded for good
// does it return before the commits are durable, since no answer would ever come.
func (s *Store) Commit(ctx context.Context, commits []storage.Commit) []error {
	defer pause.Restore(pause.Allow())
	results := make([]error, len(commits))
	refusal := s.ready(ctx)
	if s.options.ReadOnly {
		refusal = errs.New(errs.InvalidInput, "the browser store is open for reading only")
	}
	s.writing.RLock()
	defer s.writing.RUnlock()
	var sound []storage.Commit
	for i, commit := range commits {
		if results[i] = cmp.Or(refusal, s.checkBases(commit)); results[i] == nil {
			sound = append(sound, commit)
		}
	}
	err := s.write(sound)
	for i := range commits {
		switch {
		case results[i] != nil:
		case errors.Is(err, errs.LowStorage) && len(sound) > 1:
			results[i] = s.write(commits[i : i+1]) // a delete or a small save may still fit
		default:
			results[i] = err
		}
	}
	return results
}

func (s *Store) checkBases(commit storage.Commit) error {
	var conflicts []storage.Key
	for _, write := range commit.Writes {
		if write.Base != storage.AnyVersion && write.Base != s.versionOf(write.Key) {
			conflicts = append(conflicts, write.Key)
		}
	}
	if conflicts != nil {
		return &storage.RefusedError{Keys: conflicts, Reason: storage.ErrConflict}
	}
	return nil
}

// write puts commits into one transaction.
func (s *Store) write(commits []storage.Commit) error {
	var changes []change
	for _, commit := range commits {
		for _, write := range commit.Writes {
			next := change{Write: write}
			if !write.Delete {
				next.head = headOf(commit.ID, write)
			}
			changes = append(changes, next)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	pause.Point()
	if err := s.db.write(changes); err != nil {
		return err
	}
	for _, write := range changes {
		delete(s.held, write.Key)
		if write.Delete {
			delete(s.heads, write.Key)
		} else {
			s.heads[write.Key] = write.head
			s.hold(write.Key, write.Data)
		}
	}
	return nil
}

// Settle implements storage.Store. Commit has waited for its transaction to end,
// so what the database holds now is final.
func (s *Store) Settle(ctx context.Context, commit storage.Commit) (landed bool, err error) {
	if err := s.connect(ctx); err != nil {
		return false, err
	}
	for _, write := range commit.Writes {
		want := commit.ID
		if write.Delete {
			want = storage.Absent
		}
		if s.versionOf(write.Key) != want {
			return false, nil
		}
	}
	return true, nil
}

// FreeBytes implements storage.Measurer, by the browser's estimate.
func (s *Store) FreeBytes(ctx context.Context) (free uint64, err error) {
	const what = "estimating the room that is left"
	manager := js.Global().Get("navigator").Get("storage")
	if !manager.Truthy() || !manager.Get("estimate").Truthy() {
		return 0, errs.New(errs.StorageFailed, "%s: this browser cannot", what)
	}
	estimate, err := await(ctx, what, manager.Call("estimate"))
	if err != nil {
		return 0, err
	}
	return uint64(max(0, estimate.Get("quota").Float()-estimate.Get("usage").Float())), nil
}
