// Package postgres keeps records in PostgreSQL, for one game server or a fleet.
//
// The store makes its own tables and procedures, named savepoint_*, in the
// first schema of the connection's search path. One server at a time owns a
// profile or world, and the database checks that with every write.
package postgres

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Store is a storage.Store that is also storage.Fleet and storage.Snapshotter.
type Store struct {
	config     func() (*pgxpool.Config, error) // a function, so that printing a Store shows no password
	hintConfig func() (*pgxpool.Config, error) // nil unless notifications have a URL of their own
	name       string
	lease      time.Duration
	lifecycle  sync.Mutex
	session    atomic.Pointer[session]
}

var _ interface {
	storage.Store
	storage.Fleet
	storage.Snapshotter
} = (*Store)(nil)

// Option changes a setting of a Store.
type Option func(*Store)

// WithLease sets how long a server that has died or lost touch keeps its
// records: 10 s by default, from 1 s to 1 h. Zero means the default.
func WithLease(lease time.Duration) Option {
	return func(s *Store) { s.lease = lease }
}

// WithServerName sets the name under which the fleet knows this server, such as
// the address that players reach it at. By default it is the host's name and the
// process's number.
func WithServerName(name string) Option {
	return func(s *Store) { s.name = name }
}

// WithNotificationURL gives a way to the same database that goes past a pooler,
// for the one connection that listens. Without it a store behind a pooler polls,
// so handovers and mail take longer. An empty URL changes nothing.
func WithNotificationURL(url string) Option {
	return func(s *Store) {
		if url != "" {
			s.hintConfig = func() (*pgxpool.Config, error) { return parseURL(url) }
		}
	}
}

// New returns a store for a URL such as postgres://user@host/database, or any other
// connection string that pgxpool takes. The password can be in PGPASSWORD or
// ~/.pgpass, and so stay off the command line. It connects at Open.
func New(url string, options ...Option) *Store {
	s := &Store{config: func() (*pgxpool.Config, error) { return parseURL(url) }}
	for _, option := range options {
		option(s)
	}
	return s
}

// Open implements storage.Store. With ReadOnly, a database that was never
// opened for writing is ErrNotFound.
func (s *Store) Open(ctx context.Context, options storage.Options) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.session.Load() != nil {
		return errs.New(errs.InUse, "this PostgreSQL store is already open; call postgres.New for each runtime")
	}
	opened, err := openSession(ctx, s, options)
	s.session.Store(opened)
	return err
}

// Close implements storage.Store. It releases every claim; after an error they
// are free once the lease has lapsed.
func (s *Store) Close(ctx context.Context) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if open := s.session.Swap(nil); open != nil {
		return open.close(ctx)
	}
	return nil
}

var (
	errClosed   = errs.New(errs.StorageFailed, "the PostgreSQL store is not open")
	errReadOnly = errs.New(errs.InvalidInput, "the PostgreSQL store was opened read-only")
)

func (s *Store) writer() (*session, error) {
	open := s.session.Load()
	switch {
	case open == nil:
		return nil, errClosed
	case open.options.ReadOnly:
		return nil, errReadOnly
	}
	return open, nil
}

// Read implements storage.Reader.
func (s *Store) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	if open := s.session.Load(); open != nil {
		return open.reader.Read(ctx, key)
	}
	return storage.Record{}, errClosed
}

// Peek implements storage.Reader.
func (s *Store) Peek(ctx context.Context, key storage.Key, n int) (storage.Record, error) {
	if open := s.session.Load(); open != nil {
		return open.reader.Peek(ctx, key, n)
	}
	return storage.Record{}, errClosed
}

// List implements storage.Reader.
func (s *Store) List(ctx context.Context, space storage.Space, name string) iter.Seq2[storage.Key, error] {
	if open := s.session.Load(); open != nil {
		return open.reader.List(ctx, space, name)
	}
	return func(yield func(storage.Key, error) bool) { yield(storage.Key{}, errClosed) }
}

// Snapshot implements storage.Snapshotter.
func (s *Store) Snapshot(ctx context.Context, read func(storage.Reader) error) error {
	if open := s.session.Load(); open != nil {
		return open.snapshot(ctx, read)
	}
	return errClosed
}

// Commit implements storage.Store. One commit holds at most 960 MiB.
func (s *Store) Commit(ctx context.Context, commits []storage.Commit) []error {
	results := make([]error, len(commits))
	if open, err := s.writer(); err == nil {
		open.commit(ctx, commits, results)
	} else {
		for i := range results {
			results[i] = err
		}
	}
	return results
}

// Settle implements storage.Store.
func (s *Store) Settle(ctx context.Context, commit storage.Commit) (landed bool, err error) {
	open := s.session.Load()
	if open == nil {
		return false, errClosed
	}
	if open.options.ReadOnly {
		return false, nil
	}
	return open.settle(ctx, commit)
}

// Claim implements storage.Shared. It fails while Leased does.
func (s *Store) Claim(ctx context.Context, key storage.Key, ask bool) (storage.Record, error) {
	if ask {
		return s.claim(ctx, key, asking)
	}
	return s.claim(ctx, key, taking)
}

// Borrow implements storage.Fleet.
func (s *Store) Borrow(ctx context.Context, key storage.Key) (storage.Record, error) {
	return s.claim(ctx, key, borrowing)
}

func (s *Store) claim(ctx context.Context, key storage.Key, how manner) (storage.Record, error) {
	open, err := s.writer()
	if err != nil {
		return storage.Record{}, err
	}
	return open.claim(ctx, key, how)
}

// Owner implements storage.Fleet.
func (s *Store) Owner(ctx context.Context, key storage.Key) (storage.Owner, error) {
	if open := s.session.Load(); open != nil {
		return open.owner(ctx, key)
	}
	return storage.Owner{}, errClosed
}

// Renew implements storage.Fleet.
func (s *Store) Renew(ctx context.Context) error {
	open, err := s.writer()
	if err != nil {
		return err
	}
	return open.extend(ctx)
}

// Release implements storage.Shared.
func (s *Store) Release(ctx context.Context, key storage.Key) error {
	open, err := s.writer()
	if err != nil {
		return err
	}
	return open.release(ctx, key)
}

// Leased implements storage.Shared. A read-only store needs no lease.
func (s *Store) Leased() error {
	open := s.session.Load()
	switch {
	case open == nil:
		return errClosed
	case open.options.ReadOnly:
		return nil
	}
	return open.lease.check()
}
