package admin_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func TestTheOverviewChartsTheSaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := gameConfig()
		config.Storage = memstore.New()
		rt, err := savepoint.Open(t.Context(), config)
		must(t, err)
		defer func() { must(t, rt.Close(t.Context())) }()
		pages, err := admin.New(rt, func(*http.Request) admin.Visitor { return admin.Visitor{Name: "Victor", Role: admin.Viewer} })
		must(t, err)

		// Samples are two seconds apart, and these saves fall between two of them.
		s := &server{t: t, Runtime: rt}
		time.Sleep(3 * time.Second)
		for range 14 {
			s.join("ann", int(rt.Stats().Records)+1)
		}
		time.Sleep(4 * time.Second)
		answer := httptest.NewRecorder()
		pages.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		if shown := answer.Body.String(); strings.Count(shown, "<polyline") != 4 || !strings.Contains(shown, "at most 7 a second") {
			t.Errorf("the overview is:\n%s", shown)
		}
	})
}
