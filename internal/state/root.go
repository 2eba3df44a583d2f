package state

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// Root is one whole, immutable state of a holder.
type Root struct {
	layout *Layout
	values []unsafe.Pointer // by index in the layout; a table's is a *rows
	aside  *aside
	// asLoaded has a bit for each of the values that is a *loaded.
	asLoaded uint64
}

// aside is the immutable rest of a root, which no draft touches.
type aside struct {
	level string
	// away has the per-level values of the other levels.
	away map[place]unsafe.Pointer
	// carried has the stored fields of parts that this build's types lack.
	carried map[place]*codec.Carried
	// unplaced is what the load that began this state found no place for.
	unplaced []Unplaced
	// foreign has the stored sections that the layout lacks.
	foreign []*record.Section

	// start is the root that Defaults made it for, if any.
	start *Root
	// peeked is no part of the state, and alone may grow.
	peeked atomic.Pointer[peekedDefault]
}

// place is a definition's index in the layout, with a level if it is per level.
type place struct {
	index int
	level string
}

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.index, q.index), cmp.Compare(p.level, q.level))
}

// rows is the value of a table.
type rows struct {
	tree
	// carried has a *codec.Carried for each row with stored fields that its type lacks.
	carried tree
}

func (r *Root) placeOf(index int) place {
	if r.layout.defs[index].perLevel {
		return place{index, r.aside.level}
	}
	return place{index: index}
}

// all yields every value of every level, always in the same order. Some may be a *loaded.
func (r *Root) all(yield func(place, unsafe.Pointer) bool) {
	for i, value := range r.values {
		if !yield(r.placeOf(i), value) {
			return
		}
	}
	if len(r.aside.away) == 0 {
		return
	}
	for _, at := range slices.SortedFunc(maps.Keys(r.aside.away), place.compare) {
		if !yield(at, r.aside.away[at]) {
			return
		}
	}
}

// Level returns the level whose per-level values are at hand.
func (r *Root) Level() string { return r.aside.level }

// AtLevel returns the state at another level: per-level values are as that
// level was left, or their defaults, and the others are carried along.
func (r *Root) AtLevel(level string) *Root {
	if level == r.Level() {
		return r
	}
	moved := r.fork()
	moved.aside.level = level
	for i, def := range r.layout.defs {
		if !def.perLevel {
			continue
		}
		initial := r.layout.defaults[i]
		if r.values[i] != initial {
			moved.aside.away[r.placeOf(i)] = r.values[i]
		}
		moved.values[i] = cmp.Or(r.aside.away[moved.placeOf(i)], initial)
		delete(moved.aside.away, moved.placeOf(i))
	}
	return moved
}

// fork returns a copy to change before it is published.
func (r *Root) fork() *Root {
	was := r.aside
	rest := aside{level: was.level, away: make(map[place]unsafe.Pointer, len(was.away)), carried: was.carried, unplaced: was.unplaced, foreign: was.foreign}
	maps.Copy(rest.away, was.away)
	return &Root{layout: r.layout, values: slices.Clone(r.values), aside: &rest, asLoaded: r.asLoaded}
}

// WithParts returns r with the given parts, at every level, as they are in
// from, which has the same layout.
func (r *Root) WithParts(from *Root, defs []Definition) (*Root, error) {
	from = from.decoded().AtLevel(r.Level())
	mixed := r.decoded().fork()
	mixed.aside.carried = map[place]*codec.Carried{}
	maps.Copy(mixed.aside.carried, r.aside.carried)
	for _, def := range defs {
		i, has := r.layout.index[def.untyped()]
		if !has || from.layout != r.layout {
			return nil, r.layout.lacks(def.untyped())
		}
		mixed.values[i] = from.values[i]
		replacePart(mixed.aside.away, from.aside.away, i)
		replacePart(mixed.aside.carried, from.aside.carried, i)
	}
	return mixed, nil
}

func replacePart[V any](to, from map[place]V, index int) {
	maps.DeleteFunc(to, func(at place, _ V) bool { return at.index == index })
	for at, value := range from {
		if at.index == index {
			to[at] = value
		}
	}
}

// Same reports whether a and b are at one level and hold the same saved values.
func Same(a, b *Root) bool {
	if a == b {
		return true
	}
	if a == nil || b == nil || a.layout != b.layout || a.Level() != b.Level() {
		return false
	}
	for i, def := range a.layout.defs {
		if a.values[i] != b.values[i] && !def.same(a.value(i), b.value(i)) {
			return false
		}
	}
	return a.aside == b.aside || (a.awayMatches(b) && b.awayMatches(a) &&
		slices.Equal(a.aside.foreign, b.aside.foreign) && maps.Equal(a.aside.carried, b.aside.carried))
}

func (r *Root) awayMatches(other *Root) bool {
	for at, value := range r.aside.away {
		if !r.layout.defs[at.index].same(value, cmp.Or(other.aside.away[at], r.layout.defaults[at.index])) {
			return false
		}
	}
	return true
}

func (def *definition) same(a, b unsafe.Pointer) bool {
	switch {
	case a == b:
		return true
	case !def.isTable:
		return def.plan.Equal(a, b)
	}
	x, y := (*rows)(a), (*rows)(b)
	return x.equal(&y.tree, def.plan.Equal) &&
		x.carried.equal(&y.carried, func(a, b unsafe.Pointer) bool { return a == b })
}
