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
