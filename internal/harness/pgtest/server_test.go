package pgtest

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestServerKeepsDataOverARestartAndLeavesNothing(t *testing.T) {
	server, err := Start()
	require(t, err)
	url := server.Database(t)
	require(t, Exec(url, "CREATE TABLE kept ()"))
	require(t, server.Stop())
	if Exec(url, "TABLE kept") == nil {
		t.Error("a stopped server answered")
	}
	require(t, server.Restart())
	require(t, Exec(url, "TABLE kept"))

	proxy := NewProxy(t, url)
	proxy.Cut()
	if Exec(proxy.URL, "TABLE kept") == nil {
		t.Error("a client that is cut off got through")
	}
	proxy.Restore()
	require(t, Exec(proxy.URL, "TABLE kept"))

	require(t, server.Close())
	if _, err := os.Stat(server.dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the server's folder after Close: %v", err)
	}
}
