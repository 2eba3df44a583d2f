package storagetest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint/storage"
)

// subject is an open store under test.
type subject struct {
	*testing.T
	store  storage.Store
	isOpen bool
}

func open(t *testing.T, store storage.Store) *subject {
	s := &subject{T: t, store: store}
	t.Cleanup(s.close)
	s.reopen(storage.Options{})
	return s
}

func (s *subject) close() {
	if s.isOpen {
		s.isOpen = false
		s.must("Close", s.store.Close(context.Background()))
	}
}

func (s *subject) reopen(options storage.Options) {
	s.Helper()
	s.close()
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	s.must("Open", s.store.Open(ctx, options))
	s.isOpen = true
}

// lasting runs a check now, and again after the store is closed and opened.
func (s *subject) lasting(check func()) {
	check()
	s.reopen(storage.Options{})
	check()
}

func (s *subject) must(what string, err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%s: %v", what, err)
	}
}

func (s *subject) try(commit storage.Commit) error {
	s.Helper()
	results := s.store.Commit(s.Context(), []storage.Commit{commit})
	if len(results) != 1 {
		return errors.New("one commit did not give one result")
	}
	return results[0]
}

func (s *subject) commit(writes ...storage.Write) storage.Version {
	s.Helper()
	commit := newCommit(writes...)
	s.must("Commit", s.try(commit))
	return commit.ID
}

func (s *subject) wantRecord(key storage.Key, version storage.Version, data string) {
	s.Helper()
	s.wantIn(s.store, key, version, data)
}

func (s *subject) wantAbsent(key storage.Key) {
	s.Helper()
	s.wantIn(s.store, key, storage.Absent, "")
}

func (s *subject) wantIn(reader storage.Reader, key storage.Key, version storage.Version, data string) {
	s.Helper()
	record, err := reader.Read(s.Context(), key)
	switch {
	case version == storage.Absent:
		s.wantError("Read of absent "+key.String(), err, storage.ErrNotFound)
	case err != nil:
		s.Errorf("Read of %v: %v", key, err)
	case record.Version != version || string(record.Data) != data || record.Size != int64(len(data)):
		s.Errorf("%v is %.20q, of size %d and version %x; want %.20q, %d and %x",
			key, record.Data, record.Size, record.Version, data, len(data), version)
	case record.Recovered || record.Forked:
		s.Errorf("%v is reported as recovered or forked", key)
	}
}

func (s *subject) wantError(what string, got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Errorf("%s gave %v, want %v", what, got, want)
	}
}

func (s *subject) wantRefused(err, reason error, key storage.Key) {
	s.Helper()
	refused, ok := errors.AsType[*storage.RefusedError](err)
	if !ok || !errors.Is(err, reason) || !slices.Equal(refused.Keys, []storage.Key{key}) {
		s.Errorf("Commit gave %v, want a *RefusedError for %v: %v", err, key, reason)
	}
}

func (s *subject) wantList(reader storage.Reader, space storage.Space, name string, want ...storage.Key) {
	s.Helper()
	seen := map[storage.Key]int{}
	listed := 0
	for key, err := range reader.List(s.Context(), space, name) {
		s.must("List", err)
		seen[key]++
		listed++
	}
	if listed != len(want) {
		s.Errorf("List(%d, %q) gave %d keys, want %d", space, name, listed, len(want))
	}
	for _, key := range want {
		if seen[key] != 1 {
			s.Errorf("List(%d, %q) gave %v %d times", space, name, key, seen[key])
		}
	}
}

// optional returns the store as T, or skips the check.
func optional[T any](s *subject) T {
	store, ok := s.store.(T)
	if !ok {
		s.Skip("the store does not implement this optional interface")
	}
	return store
}

func newCommit(writes ...storage.Write) storage.Commit {
	return storage.Commit{ID: 1 + rand.N(storage.AnyVersion-1), Writes: writes}
}

// put writes data in three pieces, one of them empty.
func put(key storage.Key, base storage.Version, data string) storage.Write {
	half := len(data) / 2
	return storage.Write{Key: key, Base: base, Data: [][]byte{[]byte(data[:half]), nil, []byte(data[half:])}}
}

func remove(key storage.Key, base storage.Version) storage.Write {
	return storage.Write{Key: key, Base: base, Delete: true}
}

func local(name string) storage.Key   { return storage.Key{Space: storage.Local, Name: name} }
func account(name string) storage.Key { return storage.Key{Space: storage.Accounts, Name: name} }

// noise returns bytes that do not compress, the same for the same size.
func noise(size int) string {
	random := rand.New(rand.NewPCG(uint64(size), 0))
	var data bytes.Buffer
	for range size {
		data.WriteByte(byte(random.Uint32()))
	}
	return data.String()
}
