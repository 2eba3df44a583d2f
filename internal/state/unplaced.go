package state

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/codec"
)

// Unplaced tells of the stored fields of a part or table that are not zero, and
// that its type has no place for.
type Unplaced struct {
	// Part is as a message names it, such as `table "bag"`.
	Part string
	codec.Unplaced
}

func (d *decoder) noteUnplaced(def *definition) {
	if len(d.Unplaced.Fields) > 0 {
		d.root.aside.unplaced = append(d.root.aside.unplaced, Unplaced{def.String(), d.Unplaced})
	}
}

// unread is the stored fields of a cell that a migration step has not seen.
type unread struct {
	byType codec.Unplaced // those that the cell's present type lacks
	step   int            // the last that read the cell
	byStep []string       // those that every type lacks through which that step read it
}

func (u *unread) noteReading(step int) {
	switch {
	case !u.byType.NeedsHistory: // the game has been told already, and Set is how it ends the carrying
		u.byStep = nil
	case u.step != step:
		u.byStep = slices.Clone(u.byType.Fields)
	default:
		u.byStep = slices.DeleteFunc(u.byStep, func(name string) bool { return !slices.Contains(u.byType.Fields, name) })
	}
	u.step = step
}

// maxDropped bounds the reports of one load, since each row of a table could add its own.
const maxDropped = 64

// noteDropped notes what a Set drops. A step that sets a value without reading it
// means to replace all of it.
func (m *Migration) noteDropped(def *definition, u unread) {
	if u.step != m.step || len(u.byStep) == 0 || len(m.dropped) == maxDropped {
		return
	}
	part := def.String() + " as a migration step reads it before a Set"
	if !slices.ContainsFunc(m.dropped, func(d Unplaced) bool { return d.Part == part && slices.Equal(d.Fields, u.byStep) }) {
		m.dropped = append(m.dropped, Unplaced{part, codec.Unplaced{Fields: u.byStep, NeedsHistory: true}})
	}
}

// Unplaced returns what the load that this state descends from found no place for.
func (r *Root) Unplaced() []Unplaced { return r.aside.unplaced }

// NeedsHistory reports whether the stored version that this state was loaded from
// must go into history before it is replaced, since a save may lose fields of it.
// It is false for nil.
func (r *Root) NeedsHistory() bool {
	return r != nil && slices.ContainsFunc(r.aside.unplaced, func(u Unplaced) bool { return u.NeedsHistory })
}

// Foreign returns the names of the stored parts that the layout lacks.
func (r *Root) Foreign() (names []string) {
	for _, section := range r.aside.foreign {
		names = append(names, section.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
