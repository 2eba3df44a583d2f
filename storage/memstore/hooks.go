package memstore

import (
	"context"

	"github.com/savepoint-runtime/savepoint/storage"
)

// Hook runs inside a call of the store, with no lock held. It stalls the call
// by blocking, and fails it by returning an error. It may be nil.
type Hook[T storage.Key | storage.Commit] func(context.Context, T) error

// Hooks let a test watch, stall or fail a store.
type Hooks struct {
	// Read runs before Read and Peek.
	Read Hook[storage.Key]
	// List runs before List, with its space and name.
	List Hook[storage.Key]
	// BeforeCommit runs before each commit. After its error nothing has landed.
	BeforeCommit Hook[storage.Commit]
	// AfterCommit runs once a commit has landed. Its error is a lost answer.
	AfterCommit Hook[storage.Commit]
	// Settle runs before Settle.
	Settle Hook[storage.Commit]
}

// SetHooks replaces all the hooks.
func (s *Store) SetHooks(hooks Hooks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hooks = hooks
}

func (s *Store) currentHooks() Hooks {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hooks
}

func (h Hook[T]) run(ctx context.Context, subject T) error {
	if h == nil {
		return nil
	}
	return h(ctx, subject)
}
