package savepoint

import (
	"math"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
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
// the one that the game was saved in. One that changes such a part must visit
// every level that has it, or it fails.
func (r *OldRecord) InLevel(level string) { r.migration.InLevel(level) }

// OldSave describes a save from before the game used Savepoint. Any field may be zero.
type OldSave struct {
	// Level is the level that the save is in, and that [PerLevel] parts refer to.
	Level           string
	Title, Location string
	SavedAt         time.Time
	PlayTime        time.Duration
	Thumbnail       []byte
}

// Adopt brings an existing save into a slot that is free ([ErrSlotExists]), as
// Config.Adopt brings in a profile. fill runs at once, on the game's defaults; its
// error or panic is [ErrMigrationFailed]. The game in play is left alone.
//
// The save is stored as an import is, within the same limits, and becomes the
// newest of those. So adopt the oldest first.
func (g *Game) Adopt(slot string, old OldSave, fill func(*State) error) *Op {
	if len(old.Level) > rules.MaxLevelName || old.PlayTime < 0 {
		return ended(errs.New(errs.InvalidInput, "an old save's Level may have %d bytes, and its PlayTime must not be negative", rules.MaxLevelName))
	}
	var root *state.Root
	err := errs.Guard(errs.InvalidInput, "its function", func() (err error) {
		root, err = live.Detached(g.schema.Layout.Defaults().AtLevel(old.Level), true, onScope(fill))
		return err
	})
	if err != nil {
		return ended(errs.New(errs.MigrationFailed, "adopting a save into slot %q: %w", slot, err))
	}
	savedAt := int64(math.MaxInt64) // an import is dated no later than now
	if !old.SavedAt.IsZero() {
		savedAt = old.SavedAt.UnixNano()
	}
	data, err := g.schema.Record(&messages.Header{
		SavedAt: savedAt,
		Slot:    &messages.SlotHeader{Level: old.Level, Title: old.Title, Location: old.Location, PlayTime: int64(old.PlayTime)},
	}, old.Thumbnail, root)
	if err != nil {
		return ended(err)
	}
	return g.ImportBytes(slot, data)
}
