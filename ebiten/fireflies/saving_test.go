//go:build display

// Ebitengine needs a display as soon as it is imported, so package playtest runs this file.

package main

import (
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func TestOtherPlayersLeaveTheRecordsAlone(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	g := &game{}
	config := g.config()
	config.App, config.Storage = "", memstore.New()
	rt, err := savepoint.Open(t.Context(), config)
	must(err)
	join := func(who savepoint.Who) {
		t.Helper()
		p := rt.Join(who)
		must(rt.Flush(t.Context()))
		must(p.Loaded().Wait(t.Context()))
	}
	join(savepoint.LocalUser(0))
	g.records[0].delivered = 50
	for _, who := range []savepoint.Who{savepoint.Guest(), savepoint.LocalUser(2)} {
		if join(who); g.records[0].delivered != 50 {
			t.Errorf("once %v has joined, the first player has delivered %d, want 50", who, g.records[0].delivered)
		}
	}
	must(rt.Close(t.Context()))
}
