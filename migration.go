package savepoint

import (
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// Migration brings records of older data versions to version To. A nil step
// means no change. Steps run in order, on a copy, when a record is loaded; one
// that fails gives [ErrMigrationFailed] and leaves the storage untouched.
type Migration struct {
	To                             int
	Profile, Game, World, Settings func(*OldRecord) error
	// OlderBuildsCanRead lets builds that can read the version before To read
	// this one too, as in a rolling deploy. They keep the fields and the version
	// number that they do not know. Set it where To only adds parts and fields.
	OlderBuildsCanRead bool
}

// OldRecord is a record on its way through a [Migration].
type OldRecord struct {
	// State takes any Part or Table, in the schema or not. So read a value
	// through a part of its old type, and Set it through the new one, under the
	// same name or another.
	State *State

	migration *state.Migration
}

func migrationStep(step func(*OldRecord) error) state.Step {
	return func(m *state.Migration) error {
		scope := new(live.Scope)
		m.Bind(scope.Draft())
		return step(&OldRecord{asState(scope), m})
	}
}

// Has reports whether the record holds a part or table of that name.
func (r *OldRecord) Has(name string) bool { return r.migration.Has(name) }

// Rename gives a part or table another name. It never overwrites.
func (r *OldRecord) Rename(from, to string) error { return r.migration.Rename(from, to) }

// Remove drops a part or table. Otherwise one that no schema has is kept for ever.
func (r *OldRecord) Remove(name string) { r.migration.Remove(name) }

// Levels returns the levels that the game was saved in or has [PerLevel] parts for.
func (r *OldRecord) Levels() []string { return r.migration.Levels() }

// InLevel chooses the level that [PerLevel] parts refer to. A step starts in
// the one that the game was saved in.
func (r *OldRecord) InLevel(level string) { r.migration.InLevel(level) }
