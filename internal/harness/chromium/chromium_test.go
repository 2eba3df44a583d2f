//go:build !wasm

package chromium_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/chromium"
)

func TestRunsAPagesScript(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<html><script>document.write("<p>" + 6*7)</script>`)
	}))
	defer site.Close()
	if got := chromium.Start(t).MustPage(site.URL).MustElement("p").MustText(); got != "42" {
		t.Errorf("the page shows %q, want 42", got)
	}
}
