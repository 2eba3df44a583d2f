package memstore

import (
	"context"
	"fmt"
	"iter"
	"math"

	"github.com/savepoint-runtime/savepoint/storage"
)

// Read implements storage.Reader. The read methods work on a closed store too,
// in the namespace last opened, so that a test can see what was saved.
func (s *Store) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	record, err := s.Peek(ctx, key, math.MaxInt)
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := s.options.MaxRecordSize; limit > 0 && record.Size > limit {
		return storage.Record{}, fmt.Errorf("%w: %v has %d bytes, past the limit of %d", storage.ErrInvalidInput, key, record.Size, limit)
	}
	return record, err
}

// Peek implements storage.Reader.
func (s *Store) Peek(ctx context.Context, key storage.Key, n int) (storage.Record, error) {
	if err := s.currentHooks().Read.run(ctx, key); err != nil {
		return storage.Record{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	record, found := s.records[s.address(key)]
	switch {
	case !found:
		return storage.Record{}, fmt.Errorf("%w: there is no record %v", storage.ErrNotFound, key)
	case record.damaged:
		return storage.Record{}, fmt.Errorf("%w: %v was damaged on purpose", storage.ErrDamaged, key)
	}
	n = min(n, len(record.data))
	return storage.Record{Version: record.version, Data: record.data[:n:n], Size: int64(len(record.data))}, nil
}

// List implements storage.Reader.
func (s *Store) List(ctx context.Context, space storage.Space, name string) iter.Seq2[storage.Key, error] {
	return func(yield func(storage.Key, error) bool) {
		if err := s.currentHooks().List.run(ctx, storage.Key{Space: space, Name: name}); err != nil {
			yield(storage.Key{}, err)
			return
		}
		for _, key := range s.keys(space, name) {
			if !yield(key, nil) {
				return
			}
		}
	}
}

func (s *Store) keys(space storage.Space, name string) (keys []storage.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at := range s.records {
		if at.namespace == s.options.Namespace && at.key.Space == space && (name == "" || at.key.Name == name) {
			keys = append(keys, at.key)
		}
	}
	return keys
}

// Snapshot implements storage.Snapshotter.
func (s *Store) Snapshot(_ context.Context, read func(storage.Reader) error) error {
	return read(s.Clone())
}
