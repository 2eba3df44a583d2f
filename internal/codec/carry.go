package codec

import (
	"cmp"
	"unsafe"
)

// Carried is the stored fields of one part or row that its type lacks, with
// enough about the structs that they were in to find those again after edits.
// It never changes.
type Carried struct {
	// loaded is the outline of the value as it was loaded.
	loaded *instance
	// nodes has the shared values that only carried fields refer to, by their stored numbers.
	nodes     map[uint64][]byte
	migrating bool
	swappable bool
	// incomplete says that some fields could not be carried.
	incomplete bool
}

type carriedField struct {
	name  string
	value []byte // nil if it turned out that it cannot be carried
	// marked fields are stored as carried.
	marked bool
	isZero bool
}

// note has the carried fields of a struct that was read, and leads to the notes
// of the values inside it. Pointers and interfaces are no steps.
type note struct {
	fields []*carriedField
	inner  map[step]*note
}

// step is a field's number or an element's index, or else a map's encoded key.
type step struct {
	index int
	key   string
}

func (t *Type) keyStep(key unsafe.Pointer) step {
	var w Writer
	_ = w.value(t.key, key, MaxDepth) // if it fails, so does the outline
	return step{key: string(w.Out)}
}

func (n *note) at(s step) *note {
	if n == nil {
		return nil
	}
	return n.inner[s]
}

// moveNote puts the note of the value just read into outer, which may be nil.
func (r *Reader) moveNote(outer *note, s step) *note {
	if r.Memory.take(1, noteCost) != nil {
		r.Memory.left, r.note = 0, nil // the outline will find no memory left, and fail the load
		return outer
	}
	outer = cmp.Or(outer, new(note))
	put(&outer.inner, s, r.note)
	r.note = nil
	return outer
}

// abandonNote leaves the fields in the value just read to history.
func (r *Reader) abandonNote() {
	for _, f := range r.note.fields {
		r.abandon(f)
	}
	for _, r.note = range r.note.inner {
		r.abandonNote()
	}
	r.note = nil
}

func (r *Reader) abandon(f *carriedField) {
	if f.value = nil; !f.isZero {
		r.placer.incomplete, r.Unplaced.NeedsHistory = true, true
	}
}

// carry sets r.Carried, once the value at p has been read whole.
func (r *Reader) carry(t *Type, p unsafe.Pointer) *fault {
	c := &Carried{nodes: r.carriedNodes(), migrating: r.Migrating, swappable: r.Swappable}
	o := newOutline(r.note, r.graph.notes)
	o.memory = r.Memory
	err := (&Writer{outline: o}).root(t, p)
	if o.exhausted != nil {
		return o.exhausted
	}
	if c.loaded = o.top; err != nil {
		// It loads although it cannot be saved as it is, so that the game can mend it.
		c.loaded = new(instance)
		for _, f := range r.placer.carried {
			r.abandon(f)
		}
	}
	c.incomplete, r.Carried = r.placer.incomplete, c
	return nil
}

// carriedNodes returns the shared values that the carried fields lead to. If the
// type holds one of those too, the game can change or drop it, and a field that
// referred to it could end up referring to another. Then all that refer are abandoned.
func (r *Reader) carriedNodes() (nodes map[uint64][]byte) {
	var referring []*carriedField
	var queue []uint64
	for _, f := range r.placer.carried {
		before := len(queue)
		if queue = appendReferences(queue, f.value); len(queue) > before {
			referring = append(referring, f)
		}
	}
	for i := 0; i < len(queue); i++ {
		number := queue[i]
		if number >= uint64(len(r.graph.nodes)) || r.graph.nodes[number].read {
			for _, f := range referring {
				r.abandon(f)
			}
			return nil
		}
		if n := r.graph.nodes[number]; nodes[number] == nil {
			put(&nodes, number, append([]byte(nil), r.data[n.start:n.end]...))
			queue = appendReferences(queue, nodes[number])
		}
	}
	return nodes
}

// eachReference calls visit with the number and the bounds of each reference in
// a value that has been skipped before.
func eachReference(value []byte, visit func(number uint64, start, end int)) {
	for r := (reader{data: value}); r.at < len(value); {
		start := r.at
		it, _ := r.head()
		if it.isString() {
			r.take(it)
		} else if it.isTag(tagReference) && r.peek().major() == majorUint {
			number, _ := r.head()
			visit(number.n, start, r.at)
		}
	}
}

func appendReferences(numbers []uint64, value []byte) []uint64 {
	eachReference(value, func(number uint64, _, _ int) { numbers = append(numbers, number) })
	return numbers
}

// Carrying is Value, with each field of c in the struct that it was loaded in.
// Where it cannot be told which struct that is now, the field is left out, or a
// migration step fails.
func (w *Writer) Carrying(t *Type, p unsafe.Pointer, c *Carried) error {
	if c == nil {
		return w.Value(t, p)
	}
	if c.migrating && c.incomplete {
		return needsMigration("%s lacks stored fields that cannot be kept through an Edit, such as those that share a pointer with its own; edit it through a type that has them", t.typ)
	}
	defer func() { w.outline = nil }()
	start, now := len(w.Out), newOutline(nil, nil)
	w.outline = now
	if err := w.root(t, p); err != nil {
		return err
	}
	additions, err := c.follow(now.top)
	if err != nil {
		return err
	}
	w.Out, w.outline = w.Out[:start], newOutline(nil, nil)
	w.outline.additions, w.outline.nodes = additions, c.nodes
	return w.root(t, p).asError()
}

// appendCarried appends a carried value, with new numbers for what it refers to.
func (w *Writer) appendCarried(value []byte) {
	o, copied := w.outline, 0
	eachReference(value, func(stored uint64, start, end int) {
		if o.numbers[stored] == 0 {
			w.graph.list = append(w.graph.list, listed{carried: o.nodes[stored]})
			put(&o.numbers, stored, len(w.graph.list))
		}
		w.Out = appendReference(append(w.Out, value[copied:start]...), o.numbers[stored])
		copied = end
	})
	w.Out = append(w.Out, value[copied:]...)
}
