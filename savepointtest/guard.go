package savepointtest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// guard watches every holder's values for changes from outside an Update.
type guard struct {
	mu      sync.Mutex
	watches map[event.Record]*state.Watch
}

func (g *guard) see(holder event.Record, root *state.Root) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.watches == nil {
		g.watches = map[event.Record]*state.Watch{}
	}
	if g.watches[holder] == nil {
		g.watches[holder] = new(state.Watch)
	}
	g.watches[holder].See(root)
}

// report fails the test for each value that has changed since the last report.
func (g *guard) report(t testing.TB) {
	t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	var changed []string
	for holder, watch := range g.watches {
		name := report.Name(holder)
		if holder.Kind == event.Slot {
			name = "the game"
		}
		for _, value := range watch.TakeChanged() {
			changed = append(changed, fmt.Sprintf("%s: %s", name, value))
		}
	}
	slices.Sort(changed)
	for _, value := range slices.Compact(changed) {
		t.Errorf("savepointtest: %s was changed outside an Update, so a save can miss or tear the change; "+
			"write only through Edit or Set, and keep no pointer, slice or map from Edit or Peek (Get and Set copy)", value)
	}
}
