package codec

import (
	"cmp"
	"slices"
	"unsafe"
)

// A value that holds a pointer or map twice, or a long chain of them, is stored
// as a graph: a flat list of the value itself and those targets, which refer to
// each other by their numbers in it. Any other value is stored as a plain tree.

// graphWriter is the state of writing one value that may be a graph.
type graphWriter struct {
	census
	// list has the targets that were given numbers, from 1.
	list []listed
	// cyclic says that the value itself, number 0, is referred to.
	cyclic bool
}

// listed is a target in the graph's list, or else what a carried field refers to.
type listed struct {
	reference
	position position
	carried  []byte
}

func (w *Writer) wholeGraph(t *Type, p unsafe.Pointer) *fault {
	g := &w.graph
	defer func() {
		g.reset()
		g.list, g.cyclic = emptied(g.list), false
	}()
	// A part's own pointer is left out, so that it loads the same without one.
	throughPointer := t.kind == kindPointer && t.shared && targetOf(p) != nil
	root := reference{t, p}
	if throughPointer {
		root = reference{t.elem, targetOf(p)}
	}
	if t.reaches&sharing != 0 {
		if err := g.take(root.t, root.target); err != nil {
			return err
		}
	}
	if !g.isGraph {
		root = reference{t, p}
	}
	seen, _ := g.seen.at(root.target)
	seen.listed = true
	w.outline.reach(root.target)

	start := len(w.Out)
	err := w.value(root.t, root.target, MaxDepth)
	for i := 0; i < len(g.list) && err == nil; i++ {
		err = w.listedValue(g.list[i])
	}
	if err != nil {
		return err
	}
	w.outline.finish(w.Out, start)
	if len(g.list) > 0 || g.cyclic {
		head := appendHead(appendHead(nil, majorTag, tagGraph), majorArray, uint64(1+len(g.list)))
		w.Out = slices.Insert(w.Out, start, head...)
	}
	return nil
}

func (w *Writer) listedValue(next listed) *fault {
	if next.carried != nil {
		w.appendCarried(next.carried)
		return nil
	}
	w.outline.resume(next.position, len(w.Out))
	if err := w.target(next.reference, MaxDepth); err != nil {
		return err.in(next.step())
	}
	return nil
}

// refer writes a reference to r's target, unless that can be written in place.
func (w *Writer) refer(r reference, room int) bool {
	g := &w.graph
	seen, _ := g.seen.at(r.target)
	if !seen.twice && !g.tall && MaxDepth-room < inlineDepth && !r.t.pointsAtReference() {
		return false
	}
	if !seen.listed {
		g.list = append(g.list, listed{reference: r, position: w.outline.here()})
		seen.listed, seen.number = true, uint32(len(g.list))
	}
	g.cyclic = g.cyclic || seen.number == 0
	start := len(w.Out)
	w.Out = appendReference(w.Out, int(seen.number))
	w.outline.refer(int(seen.number), start, len(w.Out))
	return true
}

func appendReference(out []byte, number int) []byte {
	return appendHead(appendHead(out, majorTag, tagReference), majorUint, uint64(number))
}

// graphReader is the state of reading one graph.
type graphReader struct {
	nodes []node
	// others has the targets made of a node by types after its first. A target is
	// only ever given to the class of type that it was made for.
	others map[nodeAs]unsafe.Pointer
	later  []unread
	base   int // how deep the node that is being read lies
	// notes has the carried fields in each node, by its target.
	notes map[unsafe.Pointer]*note
}

// node is a value in a graph's list.
type node struct {
	start, end int
	made       clone // of the first pointer or map that referred to it
	read       bool
}

type nodeAs struct {
	number int
	class  *Type
}

// unread is a new target, which has yet to be decoded.
type unread struct {
	reference
	at      int
	initial unsafe.Pointer // the default that a map replaces
	lenient bool
}

// wholeGraph decodes what follows a graph's tag.
func (r *Reader) wholeGraph(t *Type, p unsafe.Pointer) *fault {
	g := &r.graph
	list, err := r.head()
	if err != nil || list.major() != majorArray || list.n == 0 {
		return malformed()
	}
	if err := r.Memory.take(list.n, nodeCost); err != nil {
		return err
	}
	g.nodes = make([]node, list.n)
	for i := range g.nodes {
		start := r.at
		if _, err := r.skip(MaxDepth); err != nil {
			return err
		}
		g.nodes[i] = node{start: start, end: r.at}
	}
	end := r.at
	if t.kind == kindPointer {
		err = r.share(t, p, 0, MaxDepth)
	} else {
		g.nodes[0].made = clone{t, p}
		err = r.copyNode(t, p, 0, MaxDepth)
	}
	for i := 0; i < len(g.later) && err == nil; i++ {
		next := g.later[i]
		if err := r.fill(next, 0); err != nil {
			return err.in(next.step())
		}
	}
	r.at = end
	return err
}

// nodeNumber reads what follows a reference's tag.
func (r *Reader) nodeNumber() (int, *fault) {
	it, err := r.head()
	if err != nil || it.major() != majorUint || it.n >= uint64(len(r.graph.nodes)) {
		return 0, malformed()
	}
	return int(it.n), nil
}

// reference decodes what follows a reference's tag. A type that is no longer a
// pointer or map gets a copy of the shared value.
func (r *Reader) reference(t *Type, p unsafe.Pointer, room int) *fault {
	number, err := r.nodeNumber()
	if err != nil {
		return err
	}
	if t.kind == kindPointer || t.kind == kindMap && r.data[r.graph.nodes[number].start]&majorMask == majorMap {
		return r.share(t, p, number, room)
	}
	if room < 0 {
		return tooDeep()
	}
	return r.copyNode(t, p, number, room-1)
}

// openNode returns where a node starts. One that is read again counts as that
// much more input, or a few bytes could stand for an exponential number of copies.
func (r *Reader) openNode(number int) (int, *fault) {
	n := &r.graph.nodes[number]
	if !n.read {
		n.read = true
		return n.start, nil
	}
	size := n.end - n.start
	if r.Budget -= int64(size); r.Budget < 0 {
		r.Budget = 0
		return 0, tooLarge()
	}
	r.unclaimed += uint64(size)
	return n.start, r.Memory.take(uint64(size), 1)
}

func (r *Reader) copyNode(t *Type, p unsafe.Pointer, number, room int) *fault {
	start, err := r.openNode(number)
	if err != nil {
		return err
	}
	return r.valueAt(start, t, p, room)
}

// valueAt decodes a value that lies elsewhere in the data.
func (r *Reader) valueAt(at int, t *Type, p unsafe.Pointer, room int) *fault {
	back := r.at
	r.at = at
	err := r.value(t, p, room)
	r.at = back
	return err
}

// share sets the pointer or map at p to the one target that its class has for a node.
func (r *Reader) share(t *Type, p unsafe.Pointer, number, room int) *fault {
	g := &r.graph
	n, as := &g.nodes[number], nodeAs{number, t.class}
	if n.made.class == t.class {
		setTarget(p, n.made.target)
		return nil
	} else if target := g.others[as]; target != nil {
		setTarget(p, target)
		return nil
	}
	start, err := r.openNode(number)
	if err != nil {
		return err
	}
	initial := targetOf(p)
	if t.kind == kindPointer {
		err = r.newTarget(t, p)
	} else {
		err = r.newMap(t, p, (&reader{data: r.data, at: start}).peek().n)
	}
	if err != nil {
		return err
	}
	next := unread{reference{t, targetOf(p)}, start, initial, r.Lenient}
	if n.made.class == nil {
		n.made = clone{t.class, next.target}
	} else {
		err = r.Memory.take(1, nodeCost)
		put(&g.others, as, next.target)
	}
	depth := g.base + MaxDepth - room
	if depth >= inlineDepth {
		g.later = append(g.later, next)
		return err
	}
	return cmp.Or(err, r.fill(next, depth+1))
}

func (r *Reader) fill(u unread, depth int) (err *fault) {
	g := &r.graph
	back, base, lenient := r.at, g.base, r.Lenient
	r.at, g.base, r.Lenient = u.at, depth, u.lenient
	if u.t.kind == kindPointer {
		err = r.value(u.t.elem, u.target, MaxDepth)
	} else {
		it, _ := r.head()
		err = r.entries(u.mapValue(), reference{u.t, u.initial}, it.n, MaxDepth-1)
	}
	r.at, g.base, r.Lenient = back, base, lenient
	if r.note != nil {
		put(&g.notes, u.target, r.note)
		r.note = nil
	}
	return err
}

func put[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
