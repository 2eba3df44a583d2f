package codec

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
)

// Writer encodes values. It can be reused, to save allocations.
type Writer struct {
	// Out is what has been written.
	Out []byte
	// Limit, unless zero, stops a value that takes Out far past this length.
	Limit int64

	entries []entry // of the maps being written
	spare   []byte
	graph   graphWriter
	// outline, unless nil, is told of each struct, and may add fields to it.
	outline *outline
}

// entry is where a map entry is in Out.
type entry struct{ start, keyEnd, end int }

// IsBytes reports whether the type is a byte slice.
func (t *Type) IsBytes() bool { return t.kind == kindBytes }

// Bytes returns a value that is a byte slice and not nil.
func (t *Type) Bytes(p unsafe.Pointer) (data []byte, ok bool) {
	if t.kind != kindBytes {
		return nil, false
	}
	data = *(*[]byte)(p)
	return data, data != nil
}

// Value appends the CBOR of the value at p. Equal values give equal bytes.
func (w *Writer) Value(t *Type, p unsafe.Pointer) error { return w.root(t, p).asError() }

func (w *Writer) root(t *Type, p unsafe.Pointer) *fault {
	w.entries = w.entries[:0]
	if t.reaches&sharing == 0 && w.outline == nil {
		return w.value(t, p, MaxDepth)
	}
	return w.wholeGraph(t, p)
}

func (w *Writer) value(t *Type, p unsafe.Pointer, room int) *fault {
	switch t.kind {
	case kindBool:
		if *(*bool)(p) {
			w.Out = append(w.Out, itemTrue)
		} else {
			w.Out = append(w.Out, itemFalse)
		}
	case kindInt:
		unused := 64 - 8*t.size
		w.Out = appendInt(w.Out, int64(loadBits(p, t.size))<<unused>>unused)
	case kindUint:
		w.Out = appendHead(w.Out, majorUint, loadBits(p, t.size))
	case kindFloat:
		w.float(p, t.size)
	case kindString:
		w.Out = AppendString(w.Out, *(*string)(p))
	case kindEnum:
		return w.enum(t, p)
	case kindBytes, kindByteArray:
		if start, n := t.elements(p); start == nil {
			w.Out = append(w.Out, itemNull)
		} else {
			w.Out = AppendBytes(w.Out, memory(start, uintptr(n)))
		}
	case kindTime:
		w.Out = momentOf(*(*time.Time)(p)).appendTo(w.Out)
	case kindProto, kindSelf:
		return w.marshalled(t, p)
	case kindPointer, kindMap:
		return w.follow(reference{t, targetOf(p)}, room)
	default:
		return w.container(t, p, room)
	}
	return nil
}

func loadBits(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}

func (w *Writer) float(p unsafe.Pointer, size uintptr) {
	bits := loadBits(p, size)
	if size == 8 {
		wide := math.Float64frombits(bits)
		if float64(float32(wide)) != wide {
			w.Out = be.AppendUint64(append(w.Out, itemFloat64), bits)
			return
		}
		bits = uint64(math.Float32bits(float32(wide)))
	}
	w.Out = be.AppendUint32(append(w.Out, itemFloat32), uint32(bits))
}

func (w *Writer) marshalled(t *Type, p unsafe.Pointer) *fault {
	data, err := t.marshal(p)
	if err == nil && t.kind == kindSelf {
		// A value that its own type refuses to read must not replace a good save.
		if err = t.unmarshal(t.New(), data); err != nil {
			err = refuse("it would not load again: %w", err.cause)
		}
	}
	switch {
	case err != nil:
		return err
	case t.kind == kindProto || t.self.form == asBytes:
		w.Out = AppendBytes(w.Out, data)
	case t.self.form == asText:
		w.Out = AppendString(w.Out, string(data))
	default:
		// Embedded, so that whatever the game wrote cannot upset what surrounds it.
		w.Out = AppendBytes(appendHead(w.Out, majorTag, tagEmbedded), data)
	}
	return nil
}

// follow writes a pointer or map in place, unless it belongs in the graph's list.
func (w *Writer) follow(r reference, room int) *fault {
	if r.target == nil {
		w.Out = append(w.Out, itemNull)
		return nil
	}
	if r.t.shared && w.graph.isGraph && w.refer(r, room) {
		return nil
	}
	start := len(w.Out)
	err := w.target(r, room)
	if err == nil && w.Out[start] == itemNull {
		w.Out[start] = itemUndefined
	}
	return err
}

// target writes what a pointer or map leads to.
func (w *Writer) target(r reference, room int) *fault {
	w.outline.reach(r.target)
	if r.t.kind == kindPointer {
		return w.value(r.t.elem, r.target, room)
	}
	if room == 0 {
		return tooDeep()
	}
	m := r.mapValue()
	switch w.Out = AppendMapHead(w.Out, m.Len()); {
	case m.Len() == 0:
		return nil
	case w.graph.isGraph || w.outline != nil:
		return w.entriesInOrder(r.t, m, room-1)
	}
	return w.entriesThenSort(r.t, m, room-1)
}

// overLimit is asked at every container and element, so it is also where encoding pauses.
func (w *Writer) overLimit() bool {
	pause.Step()
	return w.Limit > 0 && int64(len(w.Out)) > w.Limit
}

func (w *Writer) container(t *Type, p unsafe.Pointer, room int) *fault {
	switch {
	case room == 0:
		return tooDeep()
	case w.overLimit():
		return tooLarge()
	case t.kind == kindInterface:
		return w.dynamic(t, p, room-1)
	case t.kind != kindStruct:
		return w.elements(t, p, room-1)
	case w.outline != nil:
		return w.outlinedFields(t, p, room-1)
	}
	w.Out = AppendMapHead(w.Out, len(t.fields))
	for i := range t.fields {
		f := &t.fields[i]
		w.Out = append(w.Out, f.label...)
		if err := w.value(f.Type, f.in(p), room-1); err != nil {
			return err.in("." + f.goName)
		}
	}
	return nil
}

func (w *Writer) elements(t *Type, p unsafe.Pointer, room int) *fault {
	start, n := t.elements(p)
	if start == nil {
		w.Out = append(w.Out, itemNull)
		return nil
	}
	w.Out = appendHead(w.Out, majorArray, uint64(n))
	outer := w.outline.here()
	for i := range n {
		if w.outline != nil {
			w.outline.toElement(outer, t, i)
		}
		if err := w.value(t.elem, t.elem.index(start, i), room); err != nil {
			return err.in("[]")
		}
		if w.overLimit() {
			return tooLarge()
		}
	}
	return nil
}

// entriesThenSort writes a map's entries as they come, and sorts their bytes.
func (w *Writer) entriesThenSort(t *Type, m reflect.Value, room int) *fault {
	key, value, outer := t.key.newCell(), t.elem.newCell(), len(w.entries)
	for entries := m.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		value.SetIterValue(entries)
		start := len(w.Out)
		if err := w.value(t.key, key.p, room); err != nil {
			return err.in("[key]")
		}
		keyEnd := len(w.Out)
		if err := w.value(t.elem, value.p, room); err != nil {
			return err.in("[]")
		}
		if w.overLimit() {
			return tooLarge()
		}
		w.entries = append(w.entries, entry{start, keyEnd, len(w.Out)})
	}
	entries := w.entries[outer:]
	w.entries = w.entries[:outer]
	return w.sort(entries)
}

// sort puts the entries that end Out into the order of their encoded keys.
func (w *Writer) sort(entries []entry) *fault {
	if len(entries) == 1 {
		return nil
	}
	start, out := entries[0].start, w.Out
	compare := func(a, b entry) int {
		pause.Step()
		return bytes.Compare(out[a.start:a.keyEnd], out[b.start:b.keyEnd])
	}
	slices.SortFunc(entries, compare)
	w.spare = w.spare[:0]
	for i, e := range entries {
		if i > 0 && compare(entries[i-1], e) == 0 {
			return keysAlike()
		}
		w.spare = append(w.spare, out[e.start:e.end]...)
	}
	copy(out[start:], w.spare)
	return nil
}

func keysAlike() *fault {
	return refuse("two of its keys would be stored alike, so one entry would be lost; key it by an id")
}

// entriesInOrder is the slower way, for when the order in which values are
// written matters: shared values and structs are numbered in that order.
func (w *Writer) entriesInOrder(t *Type, m reflect.Value, room int) *fault {
	if err := w.outline.charge(m.Len()); err != nil {
		return err
	}
	entries, err := t.sortedEntries(m, room)
	if err != nil {
		return err
	}
	outer := w.outline.here()
	for _, e := range entries {
		w.Out = append(w.Out, e.key...)
		if w.outline != nil {
			w.outline.toEntry(outer, string(e.key))
		}
		if err := w.value(t.elem, e.value, room); err != nil {
			return err.in("[]")
		}
		if w.overLimit() {
			return tooLarge()
		}
	}
	return nil
}

// keyed is a map's entry, with its key encoded.
type keyed struct {
	key   []byte
	value unsafe.Pointer
}

func (t *Type) sortedEntries(m reflect.Value, room int) ([]keyed, *fault) {
	var keys Writer
	sorted, key := make([]keyed, 0, m.Len()), t.key.newCell()
	for entries := m.MapRange(); entries.Next(); {
		pause.Step()
		start, value := len(keys.Out), t.elem.newCell()
		key.SetIterKey(entries)
		value.SetIterValue(entries)
		if err := keys.value(t.key, key.p, room); err != nil {
			return nil, err.in("[key]")
		}
		sorted = append(sorted, keyed{keys.Out[start:], value.p})
	}
	slices.SortFunc(sorted, func(a, b keyed) int {
		pause.Step()
		return bytes.Compare(a.key, b.key)
	})
	for i := 1; i < len(sorted); i++ {
		if bytes.Equal(sorted[i-1].key, sorted[i].key) {
			return nil, keysAlike()
		}
	}
	return sorted, nil
}
