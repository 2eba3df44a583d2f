package state

import (
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// Excerpt is a body that may lack rows, so that a page need not encode a whole world.
type Excerpt struct {
	record.Body
	// lengths has the true number of rows of each table that was cut short, by marked name.
	lengths map[string]int
}

// Excerpt encodes the state of a profile or world, with at most count rows of each
// table. Those of the table that a path leads into start at the path's row.
func (r *Root) Excerpt(path Path, count int, limit int64) (e Excerpt, err error) {
	cut := r.decoded().fork()
	e.lengths = map[string]int{}
	for i, def := range r.layout.defs {
		if !def.isTable {
			continue
		}
		table, name, first := (*rows)(cut.values[i]), codec.MarkKey(def.name), ""
		if len(path) > 1 && path[0] == name {
			first = codec.UnmarkKey(path[1])
		}
		var kept []item
		for id, value := range table.between(first, "") {
			if kept = append(kept, item{id: id, pointer: value}); len(kept) == count {
				break
			}
		}
		cut.values[i], e.lengths[name] = unsafe.Pointer(&rows{treeOf(kept), table.carried}), table.size
	}
	e.Body, err = new(Encoder).Encode(cut, limit)
	return e, err
}

// Browse is Browse of the body, whose tables tell their true length.
func (e Excerpt) Browse() (Branch, error) {
	top, err := Browse(e.Body)
	for i := range top.parts {
		top.parts[i].rows = e.lengths[top.parts[i].Key]
	}
	return top, err
}
