// Package savepointtest is for a game's own tests: a bare [State] for its rules,
// and a real runtime on a [Machine] whose disk is memory and can fail.
package savepointtest

import (
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/probe"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// State returns a schema's defaults, to read and edit with no runtime. It is one
// long Update, so nothing is undone when a function returns an error. A schema
// that [savepoint.Open] would refuse ends the test, and a value that cannot be
// saved fails it at its end.
func State(t testing.TB, schema savepoint.Schema) *savepoint.State {
	t.Helper()
	definitions := make([]state.Definition, len(schema))
	for i, part := range schema {
		var err error
		definitions[i], err = probe.Define(part)
		must(t, err)
	}
	layout, err := state.Compile("test's", definitions)
	must(t, err)
	scope := live.Bare(layout.Defaults(), true)
	t.Cleanup(func() {
		if err := scope.Draft().Check(); err != nil {
			t.Errorf("savepointtest: an Update would have failed: %v", err)
		}
	})
	return probe.StateOf(scope).(*savepoint.State)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("savepointtest: %v", err)
	}
}
