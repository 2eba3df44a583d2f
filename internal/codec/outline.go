package codec

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// outline follows a writer, and lists the structs in the value with what tells
// them apart. The methods that every write calls do nothing on nil.
type outline struct {
	top      *instance // holds the outermost structs
	position position
	count    int
	events   []event
	// listedNotes are the notes of the graph's nodes, by their targets.
	listedNotes map[unsafe.Pointer]*note
	memory      *Allowance
	exhausted   *fault

	// additions are the fields to write into each struct, by its number. They refer
	// to nodes, which get new numbers.
	additions map[int][]*carriedField
	nodes     map[uint64][]byte
	numbers   map[uint64]int
}

// instance is one struct in a value.
type instance struct {
	t      *Type
	number int // in the order of writing
	place  place
	index  uint64 // a hash of the indexes in slices that lead to it from its parent
	// content is a hash of all that the type knows of it, and name of its naming field.
	content, name uint64
	parent        *instance
	children      []*instance
	fields        []*carriedField
	// carries says that it, or a struct inside it, has carried fields.
	carries bool
}

// place is where a struct lies within the nearest struct that holds it.
type place struct {
	// path is a hash of the steps that lead to it, less the indexes in slices.
	path uint64
	kind placeKind
}

type placeKind uint8

const (
	atTop    placeKind = iota // it is the part or row itself
	embedded                  // behind an embedded pointer
	inField                   // in a field, or at a position in an array
	underKey                  // in a map
	inSlice                   // anywhere under a slice, whose indexes mean nothing
)

// position is where the writer is.
type position struct {
	parent *instance
	place  place
	index  uint64
	note   *note
}

// event is a point in the output at which hashing starts, stops or skips.
type event struct {
	at, end  int
	opens    *instance
	closes   bool
	refersTo int // a node's number plus one
	nextNode bool
}

var seed = maphash.MakeSeed()

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

func newOutline(root *note, listedNotes map[unsafe.Pointer]*note) *outline {
	top := new(instance)
	return &outline{top: top, position: position{parent: top, note: root}, listedNotes: listedNotes}
}

func (o *outline) here() position {
	if o == nil {
		return position{}
	}
	return o.position
}

// charge accounts for more things in the outline of a stranger's value.
func (o *outline) charge(count int) *fault {
	if o == nil {
		return nil
	}
	if o.exhausted == nil {
		o.exhausted = o.memory.take(uint64(count), outlineCost)
	}
	return o.exhausted
}

// move goes one step in from outer.
func (o *outline) move(outer position, s step, name string, kind placeKind) {
	if outer.place.kind == inSlice {
		kind = inSlice
	}
	o.position = position{outer.parent, place{mix(outer.place.path, maphash.String(seed, name)), kind}, outer.index, outer.note.at(s)}
}

func (o *outline) toElement(outer position, t *Type, i int) {
	if t.kind == kindSlice {
		o.move(outer, step{index: i}, "", inSlice)
		o.position.index = mix(outer.index, uint64(i))
	} else {
		o.move(outer, step{index: i}, strconv.Itoa(i), inField)
	}
}

func (o *outline) toEntry(outer position, key string) { o.move(outer, step{key: key}, key, underKey) }

// reach takes up the notes of a target that was stored as a node.
func (o *outline) reach(target unsafe.Pointer) {
	if o != nil && o.listedNotes[target] != nil {
		o.position.note = o.listedNotes[target]
	}
}

// resume goes back to where a node was first referred to, to write it.
func (o *outline) resume(first position, at int) {
	if o != nil {
		o.position, o.events = first, append(o.events, event{at: at, end: at, nextNode: true})
	}
}

func (o *outline) refer(number, start, end int) {
	if o != nil && o.charge(1) == nil {
		o.events = append(o.events, event{at: start, end: end, refersTo: number + 1})
	}
}

// outlinedFields writes a struct, and after its own fields those that it carries.
func (w *Writer) outlinedFields(t *Type, p unsafe.Pointer, room int) *fault {
	o := w.outline
	if err := o.charge(1); err != nil {
		return err
	}
	self, notes := o.open(t, len(w.Out)), o.position.note
	// A field that came from higher up in the value may have no room here.
	added := slices.DeleteFunc(slices.Clone(o.additions[self.number]), func(f *carriedField) bool {
		_, err := (&reader{data: f.value}).skip(room)
		return err != nil
	})
	w.Out = AppendMapHead(w.Out, len(t.fields)+len(added))
	for i := range t.fields {
		f, kind := &t.fields[i], inField
		if f.embedded {
			kind = embedded
		}
		w.Out = append(w.Out, f.label...)
		start := len(w.Out)
		o.move(position{parent: self, note: notes}, step{index: i}, f.name, kind)
		if err := w.value(f.Type, f.in(p), room); err != nil {
			return err.in("." + f.goName)
		}
		if i == t.naming.field {
			self.name = maphash.Bytes(seed, w.Out[start:])
		}
	}
	for _, f := range added {
		if f.marked {
			w.Out = appendHead(w.Out, majorTag, tagCarried)
		}
		w.Out = AppendString(w.Out, f.name)
		w.appendCarried(f.value)
	}
	o.events = append(o.events, event{at: len(w.Out), end: len(w.Out), closes: true})
	return nil
}

func (o *outline) open(t *Type, at int) *instance {
	parent := o.position.parent
	self := &instance{t: t, number: o.count, place: o.position.place, index: o.position.index, parent: parent}
	o.count++
	parent.children = append(parent.children, self)
	o.events = append(o.events, event{at: at, end: at, opens: self})
	if notes := o.position.note; notes != nil {
		self.fields = slices.DeleteFunc(slices.Clone(notes.fields), func(f *carriedField) bool { return f.value == nil })
	}
	for holder := self; len(self.fields) > 0 && holder != nil && !holder.carries; holder = holder.parent {
		holder.carries = true
	}
	return self
}

// finish hashes each struct's content, from the output that begins at start.
func (o *outline) finish(out []byte, start int) {
	if o == nil || o.additions != nil || o.exhausted != nil {
		return
	}
	// A node's number changes when others come and go. So a reference counts as
	// the content of its node, in which further references count as nothing.
	if nodes := o.hash(out, start, nil); len(nodes) > 1 {
		o.hash(out, start, nodes)
	}
	o.events = nil
}

// hash sets the content of every struct, and returns that of every node.
func (o *outline) hash(out []byte, at int, referred []uint64) (nodes []uint64) {
	open, sums := []*instance{nil}, []uint64{0}
	add := func(sum uint64) { sums[len(sums)-1] = mix(sums[len(sums)-1], sum) }
	for _, e := range append(o.events, event{at: len(out), nextNode: true}) {
		add(maphash.Bytes(seed, out[at:e.at]))
		switch at = e.end; {
		case e.opens != nil:
			open, sums = append(open, e.opens), append(sums, 0)
		case e.closes:
			last := len(open) - 1
			self := open[last]
			self.content, open, sums = sums[last], open[:last], sums[:last]
			add(self.content)
		case e.nextNode:
			nodes, sums[0] = append(nodes, sums[0]), 0
		case referred != nil:
			add(referred[e.refersTo-1])
		}
	}
	return nodes
}

// naming says which field of a struct tells one value of it from another.
type naming struct {
	field int // -1 if none
	// sure is set if the field is a name or id. Otherwise it is merely the first.
	sure bool
}

func (t *Type) findNaming() naming {
	isScalar := func(f field) bool { return f.kind < kindSlice || f.kind == kindSelf }
	isID := func(f field) bool {
		name := f.declaredName()
		return isScalar(f) && (strings.HasSuffix(name, "ID") || slices.Contains([]string{"id", "key", "name", "kind", "type"}, strings.ToLower(name)))
	}
	isText := func(f field) bool { return f.kind == kindString || f.kind == kindEnum }
	for _, names := range []func(field) bool{isID, isText} {
		if i := slices.IndexFunc(t.fields, names); i >= 0 {
			return naming{i, true}
		}
	}
	if len(t.fields) > 0 && isScalar(t.fields[0]) {
		return naming{field: 0}
	}
	return naming{field: -1}
}
