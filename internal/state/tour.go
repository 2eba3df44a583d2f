package state

import (
	"maps"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// tour is what one migration step has done with per-level parts. A step that
// converts them at one level and forgets the others would leave those to load as
// zero, or be removed.
type tour struct {
	// levels has the levels that each per-level part had values for when the step first used it.
	levels  map[string][]string
	visited map[string]bool
	// changed says that the step has written a per-level part, or removed one that it had used.
	changed bool
}

func (t *tour) visit(level string) {
	if t.visited == nil {
		t.levels, t.visited = map[string][]string{}, map[string]bool{}
	}
	t.visited[level] = true
}

func (m *Migration) usePerLevel(at address, use use) {
	t := &m.tour
	t.visit(at.level)
	t.changed = t.changed || use != toRead
	if t.levels[at.name] != nil {
		return
	}
	levels := []string{at.level}
	for other := range m.entries {
		if other.name == at.name && other.perLevel {
			levels = append(levels, other.level)
		}
	}
	t.levels[at.name] = levels
}

func (t *tour) check() error {
	if !t.changed {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(t.levels)) {
		missed := slices.DeleteFunc(t.levels[name], func(level string) bool { return t.visited[level] })
		if len(missed) > 0 {
			slices.Sort(missed)
			return errs.New(errs.MigrationFailed, "a step changed per-level parts, and never visited the levels %.80q, which have part %q too; "+
				"call old.InLevel for each of old.Levels()", missed, name)
		}
	}
	return nil
}
