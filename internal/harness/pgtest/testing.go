package pgtest

import (
	"errors"
	"os"
	"sync"
	"testing"
)

// New starts a server for one test, which may stop and restart it. Without
// PostgreSQL the test is skipped, or fails if SAVEPOINT_REQUIRE_POSTGRES is 1.
func New(t testing.TB, settings ...string) *Server {
	t.Helper()
	server, err := Start(settings...)
	require(t, err)
	t.Cleanup(func() { require(t, server.Close()) })
	return server
}

// Database is NewDatabase for a test.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	url, err := s.NewDatabase()
	require(t, err)
	return url
}

var common = sync.OnceValues(func() (*Server, error) { return Start("max_connections = 300") })

// Database returns the URL of an empty database on a server that the tests of
// this process share, and that ends with it. It skips or fails as New does.
func Database(t testing.TB) string {
	t.Helper()
	server, err := common()
	require(t, err)
	return server.Database(t)
}

func require(t testing.TB, err error) {
	t.Helper()
	if (errors.Is(err, ErrAbsent) || errors.Is(err, errNoPooler)) && os.Getenv("SAVEPOINT_REQUIRE_POSTGRES") != "1" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
