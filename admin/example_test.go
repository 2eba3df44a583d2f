package admin_test

import (
	"context"
	"log"
	"net/http"
	"slices"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
)

func ExampleNew() {
	rt, err := savepoint.Open(context.Background(), savepoint.Config{Dir: "saves"})
	if err != nil {
		log.Fatal(err)
	}
	editors, mux := []string{"edith@example.com"}, http.NewServeMux()

	pages, err := admin.New(rt, func(r *http.Request) admin.Visitor {
		// Your sign-in proxy sets this header, and is the only way to this port.
		name := r.Header.Get("X-Forwarded-Email")
		if slices.Contains(editors, name) {
			return admin.Visitor{Name: name, Role: admin.Editor}
		}
		return admin.Visitor{Name: name, Role: admin.Viewer}
	})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/admin/", pages)
}
