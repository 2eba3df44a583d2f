package state

import (
	"maps"
	"reflect"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
)

// The codec follows carried fields within one part or row. If two of those have
// the same name, or none, it would take a swap between them for an edit of each.
// Only the draft that changed both can tell.

// revision is a part or row that a draft has changed.
type revision struct {
	change
	index int // in the layout
}

// leaveMovedToHistory ends the carrying in each part or row that has taken the
// value which another had, or whose value another has taken.
func (d *Draft) leaveMovedToHistory() {
	carrying := map[reflect.Type]bool{}
	for i, def := range d.base.layout.defs {
		if d.next.values[i] != d.base.values[i] && d.base.carries(i) {
			carrying[def.typ] = true
		}
	}
	for typ := range carrying {
		for _, r := range d.movedAmong(d.revisionsOf(typ)) {
			d.next.stopCarrying(r)
		}
	}
}

func (r *Root) carries(i int) bool {
	if r.layout.defs[i].isTable {
		return (*rows)(r.value(i)).carried.size > 0
	}
	return r.aside.carried[r.placeOf(i)] != nil
}

func (d *Draft) revisionsOf(typ reflect.Type) (all []revision) {
	for i, def := range d.base.layout.defs {
		switch after := d.next.values[i]; {
		case def.typ != typ || after == d.base.values[i]:
		case def.isTable:
			for _, row := range (*rows)(after).changesSince(&(*rows)(d.base.value(i)).tree) {
				all = append(all, revision{row, i})
			}
		default:
			all = append(all, revision{change{before: d.base.value(i), after: after}, i})
		}
	}
	return all
}

func (d *Draft) movedAmong(revisions []revision) (moved []revision) {
	if len(revisions) < 2 {
		return nil
	}
	var w codec.Writer
	gone, come := map[string][]revision{}, map[string][]revision{}
	for _, r := range revisions {
		plan := d.base.layout.defs[r.index].plan
		// A hook sets every row again, and comparing is cheaper than encoding.
		if r.before != nil && r.after != nil && plan.Equal(r.before, r.after) {
			continue
		}
		if before, after := contentOf(&w, plan, r.before), contentOf(&w, plan, r.after); before != after {
			gone[before], come[after] = append(gone[before], r), append(come[after], r)
		}
	}
	for content, from := range gone {
		if to := come[content]; content != "" && to != nil {
			moved = append(append(moved, from...), to...)
		}
	}
	return moved
}

// contentOf returns a value encoded, or "" if there is none or its marshaller fails.
func contentOf(w *codec.Writer, plan *codec.Type, value unsafe.Pointer) string {
	if w.Out = w.Out[:0]; value == nil || w.Value(plan, value) != nil {
		return ""
	}
	return string(w.Out)
}

// stopCarrying changes a root that is not published yet.
func (r *Root) stopCarrying(moved revision) {
	if r.layout.defs[moved.index].isTable {
		(*rows)(r.values[moved.index]).carried.delete(moved.id)
	} else if r.carries(moved.index) {
		r.aside = r.fork().aside
		r.aside.carried = maps.Clone(r.aside.carried)
		delete(r.aside.carried, r.placeOf(moved.index))
	}
}
