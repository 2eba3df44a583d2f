package postgres_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// These tests talk to a real database, so their time is real too. patience only
// ends a test that has failed.
const patience = 30 * time.Second

var (
	ann, bob   = account("ann"), account("bob")
	shortLease = postgres.WithLease(time.Second)
	longLease  = postgres.WithLease(time.Hour)
)

// server is an open store and the notices that it has sent.
type server struct {
	*postgres.Store
	t       testing.TB
	mu      sync.Mutex
	notices map[storage.Notice]int
}

func start(t testing.TB, url string, options ...postgres.Option) *server {
	t.Helper()
	s := &server{Store: postgres.New(url, options...), t: t, notices: map[storage.Notice]int{}}
	must(t, s.Open(t.Context(), storage.Options{Notify: func(notice storage.Notice) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.notices[storage.Notice{Kind: notice.Kind, Key: notice.Key}]++
	}}))
	t.Cleanup(func() { _ = s.Close(context.Background()) }) // some tests leave it cut off
	return s
}

// startBehindProxy returns a server whose link can be broken, and one whose link holds.
func startBehindProxy(t testing.TB, options ...postgres.Option) (near *server, link *pgtest.Proxy, other *server) {
	t.Helper()
	url := pgtest.Database(t)
	link = pgtest.NewProxy(t, url)
	return start(t, link.URL, options...), link, start(t, url)
}

func (s *server) heard(kind storage.NoticeKind, key storage.Key) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notices[storage.Notice{Kind: kind, Key: key}]
}

func (s *server) await(kind storage.NoticeKind, key storage.Key) {
	s.t.Helper()
	eventually(s.t, "the notice", func() bool { return s.heard(kind, key) > 0 })
}

// own claims a record, asking for it if need be.
func (s *server) own(key storage.Key) storage.Record {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	record, err := s.Claim(ctx, key, true)
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		s.t.Errorf("Claim of %v: %v", key, err)
	}
	return record
}

func (s *server) tryClaim(key storage.Key) error {
	_, err := s.Claim(s.t.Context(), key, false)
	return err
}

func (s *server) try(commit storage.Commit) error {
	return s.Commit(s.t.Context(), []storage.Commit{commit})[0]
}

func (s *server) save(writes ...storage.Write) storage.Version {
	s.t.Helper()
	commit := commitOf(writes...)
	must(s.t, s.try(commit))
	return commit.ID
}

func (s *server) wantData(key storage.Key, want string) {
	s.t.Helper()
	if record, err := s.Read(s.t.Context(), key); err != nil || string(record.Data) != want {
		s.t.Errorf("%v is %q, %v; want %q", key, record.Data, err, want)
	}
}

func (s *server) wantSettled(commit storage.Commit, want bool) {
	s.t.Helper()
	if landed, err := s.Settle(s.t.Context(), commit); err != nil || landed != want {
		s.t.Errorf("Settle gave %v, %v; want %v", landed, err, want)
	}
}

func account(name string) storage.Key { return storage.Key{Space: storage.Accounts, Name: name} }

func commitOf(writes ...storage.Write) storage.Commit {
	return storage.Commit{ID: 1 + rand.N(storage.AnyVersion-1), Writes: writes}
}

func put(key storage.Key, base storage.Version, data string) storage.Write {
	return storage.Write{Key: key, Base: base, Data: [][]byte{[]byte(data)}}
}

func owned(key storage.Key, base storage.Version, data string) storage.Write {
	write := put(key, base, data)
	write.Owned = true
	return write
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
