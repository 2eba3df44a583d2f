package state

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"unsafe"
)

// Fingerprint returns a hash of every saved value of r, read afresh, so it
// changes if anybody changes a published value.
func Fingerprint(r *Root) uint64 {
	var w Watch
	w.note(r)
	hash := fnv.New64a()
	for _, m := range w.marks {
		fmt.Fprintln(hash, m, m.sum)
	}
	return hash.Sum64()
}

// Watch finds values that were changed after they were published. The time that
// it takes grows with the changes between roots, not with their size.
type Watch struct {
	seen  map[watched]bool
	marks []mark
	// At this many marks, those of earlier roots are checked and let go.
	crowded int
	found   []string
}

// watched is a value or a table's node. Places can share a default.
type watched struct {
	at      place
	pointer unsafe.Pointer
}

// mark is a value as it was first seen.
type mark struct {
	def       *definition
	level, id string
	value     unsafe.Pointer
	sum       uint64
	// owner is set for a default, of which the game sees only that state's copy.
	owner *aside
}

func (m mark) String() string {
	text := m.def.String()
	if m.def.isTable {
		text += fmt.Sprintf(", row %.80q", m.id)
	}
	if m.def.perLevel {
		text += fmt.Sprintf(", in level %q", m.level)
	}
	return text
}

func (m mark) hash() uint64 {
	hash, w := fnv.New64a(), newWriter(0)
	defer w.release()
	w.Out = w.Out[:0]
	value := m.value
	if m.owner != nil {
		value = cmp.Or(m.owner.peeked.Load().find(m.def), value)
	}
	// How far a failure gets depends on the order of a map.
	if err := w.Value(m.def.plan, value); err == nil {
		hash.Write(w.Out)
	}
	return hash.Sum64()
}

// See starts to watch the values of r.
func (w *Watch) See(r *Root) {
	const fewMarks = 256
	if len(w.marks) < w.crowded {
		w.note(r)
		return
	}
	*w = Watch{found: w.TakeChanged()}
	w.note(r)
	w.crowded = 2*len(w.marks) + fewMarks
}

// TakeChanged names the values that have changed since the last call.
func (w *Watch) TakeChanged() []string {
	found := w.found
	w.found = nil
	for i, m := range w.marks {
		if w.marks[i].sum = m.hash(); w.marks[i].sum != m.sum {
			found = append(found, m.String())
		}
	}
	return found
}

func (w *Watch) note(r *Root) {
	if w.seen == nil {
		w.seen = map[watched]bool{}
	}
	for at, value := range r.decoded().all {
		def := r.layout.defs[at.index]
		switch {
		case def.isTable:
			w.noteRows(def, at, (*rows)(value).root)
		case value == def.initial && w.isNew(at, unsafe.Pointer(r.aside)):
			w.mark(mark{def: def, level: at.level, value: value, owner: r.aside})
		case value != def.initial && w.isNew(at, value):
			w.mark(mark{def: def, level: at.level, value: value})
		}
	}
}

func (w *Watch) noteRows(def *definition, at place, n *node) {
	if n == nil || !w.isNew(at, unsafe.Pointer(n)) {
		return
	}
	for i := range n.len() {
		// All rows of an empty type have one address.
		if !n.leaf {
			w.noteRows(def, at, n.child(i))
		} else if w.isNew(at, n.at(i)) || def.plan.Empty() {
			w.mark(mark{def: def, level: at.level, id: n.id(i), value: n.at(i)})
		}
	}
}

func (w *Watch) isNew(at place, pointer unsafe.Pointer) bool {
	seen := w.seen[watched{at, pointer}]
	w.seen[watched{at, pointer}] = true
	return !seen
}

func (w *Watch) mark(m mark) {
	m.sum = m.hash()
	w.marks = append(w.marks, m)
}
