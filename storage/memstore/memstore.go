// Package memstore is a storage.Store in memory, with all the logic of a store
// and none of the durability. Use it in tests, or start a store of your own from
// it: it imports only public packages, so a copy builds anywhere.
//
// It starts no goroutine and no timer, so it works under testing/synctest.
package memstore

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"sync"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/indextable"
)

// Store keeps its records from one Open to the next. Its methods beyond the
// storage interfaces may be called at any time, from any goroutine.
type Store struct {
	mu      sync.Mutex
	records map[address]entry
	landed  map[storage.Version]bool     // false: settled as never landing
	tables  map[string]*indextable.Table // by namespace
	used    uint64
	quota   uint64
	hooks   Hooks
	options storage.Options
	open    bool
}

type address struct {
	namespace string
	key       storage.Key
}

type entry struct {
	version storage.Version
	data    []byte
	damaged bool
}

// New returns an empty store with no quota.
func New() *Store {
	return &Store{
		records: map[address]entry{},
		landed:  map[storage.Version]bool{},
		tables:  map[string]*indextable.Table{},
		quota:   math.MaxInt64,
		options: storage.Options{Namespace: storage.DefaultNamespace},
	}
}

// Open implements storage.Store. A store that is open gives ErrInUse.
func (s *Store) Open(_ context.Context, options storage.Options) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open {
		return fmt.Errorf("%w: the store in memory is already open; close it first", storage.ErrInUse)
	}
	options.Namespace = cmp.Or(options.Namespace, storage.DefaultNamespace)
	s.options, s.open = options, true
	if table := s.tables[options.Namespace]; table != nil {
		table.Reopen()
	}
	return nil
}

// Close implements storage.Store.
func (s *Store) Close(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = false
	return nil
}

// Clone returns a closed store with the records that a crash at this instant
// would leave, and no hooks or quota.
func (s *Store) Clone() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	clone := New()
	clone.records, clone.used, clone.options = maps.Clone(s.records), s.used, s.options
	for namespace, table := range s.tables {
		clone.tables[namespace] = table.Clone()
	}
	return clone
}

// Commit implements storage.Store.
func (s *Store) Commit(ctx context.Context, commits []storage.Commit) []error {
	results := make([]error, len(commits))
	for i, commit := range commits {
		results[i] = s.currentHooks().BeforeCommit.run(ctx, commit)
		if results[i] == nil {
			results[i] = s.apply(commit)
		}
		if results[i] == nil {
			results[i] = s.currentHooks().AfterCommit.run(ctx, commit)
		}
	}
	return results
}

func (s *Store) apply(commit storage.Commit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.open || s.options.ReadOnly {
		return fmt.Errorf("%w: the store in memory is not open for writing", storage.ErrInvalidInput)
	}
	if landed, known := s.landed[commit.ID]; known && !landed {
		return fmt.Errorf("%w: commit %x was settled as failed; use a new id", storage.ErrInvalidInput, commit.ID)
	}
	var conflicts []storage.Key
	used := s.used
	for _, write := range commit.Writes {
		old := s.records[s.address(write.Key)]
		if write.Base != storage.AnyVersion && write.Base != old.version {
			conflicts = append(conflicts, write.Key)
		}
		used -= uint64(len(old.data))
		if !write.Delete {
			used += uint64(write.Size())
		}
	}
	if conflicts != nil {
		return &storage.RefusedError{Keys: conflicts, Reason: storage.ErrConflict}
	}
	if used > s.quota && used > s.used {
		return fmt.Errorf("%w: %d bytes do not fit the quota of %d", storage.ErrLowStorage, used, s.quota)
	}
	for _, write := range commit.Writes {
		if write.Delete {
			delete(s.records, s.address(write.Key))
		} else {
			s.records[s.address(write.Key)] = entry{version: commit.ID, data: bytes.Join(write.Data, nil)}
		}
	}
	s.index(commit)
	s.used, s.landed[commit.ID] = used, true
	return nil
}

// Settle implements storage.Store.
func (s *Store) Settle(ctx context.Context, commit storage.Commit) (bool, error) {
	if err := s.currentHooks().Settle.run(ctx, commit); err != nil {
		return false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	landed := s.landed[commit.ID]
	s.landed[commit.ID] = landed
	return landed, nil
}

// SetQuota limits the total size of the records. A commit that would grow them
// past it fails with ErrLowStorage.
func (s *Store) SetQuota(bytes uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quota = bytes
}

// FreeBytes implements storage.Measurer.
func (s *Store) FreeBytes(context.Context) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.quota - min(s.used, s.quota), nil
}

// Damage makes a record read as ErrDamaged until it is written again, and
// reports whether there is such a record.
func (s *Store) Damage(key storage.Key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	record, found := s.records[s.address(key)]
	if found {
		record.damaged = true
		s.records[s.address(key)] = record
	}
	return found
}

func (s *Store) address(key storage.Key) address { return address{s.options.Namespace, key} }
