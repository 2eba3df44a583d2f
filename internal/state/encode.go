package state

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// Encoder turns the successive roots of one record into bodies. Parts and runs
// of rows that have not changed come out as the very same sections.
type Encoder struct {
	// Hasty leaves small parts of bytes uncompressed.
	Hasty bool

	layout   *Layout
	cache    []encoded // in the order of Root.all
	sections int       // in the last body
	heavy    string
}

// encoded is a value as it was last encoded.
type encoded struct {
	at      place
	value   unsafe.Pointer
	carried *codec.Carried
	section *record.Section // of a part, or an empty table
	chunks  *[]chunk        // of a table with rows
	streak  int             // encodes in a row that found the part heavy and changed
}

// chunk is a table's leaf and its section.
type chunk struct {
	leaf    *node
	section *record.Section
}

// A part of heavySize that changes between heavyStreak saves in a row is heavy.
const heavySize, heavyStreak = 256 << 10, 5

// Reset drops what the encoder remembers.
func (e *Encoder) Reset() { *e = Encoder{} }

// HeavyPart names a large part that changes with every save and would be
// cheaper as a table, or returns "".
func (e *Encoder) HeavyPart() string { return e.heavy }

// Encode returns the body of r. The limit is on its unpacked size; zero means none.
func (e *Encoder) Encode(r *Root, limit int64) (record.Body, error) {
	if e.layout != r.layout {
		*e = Encoder{Hasty: e.Hasty, layout: r.layout}
	}
	e.align(r)
	w := newWriter(limit)
	defer w.release()
	w.hasty = e.Hasty

	i := 0
	for at, value := range r.all {
		entry, def := &e.cache[i], r.layout.defs[at.index]
		i++
		if err := entry.update(w, def, value, r.aside.carried[at]); err != nil {
			return record.Body{}, err
		}
		if entry.streak >= heavyStreak {
			e.heavy = def.name
		}
	}
	return e.collect(r.aside.foreign, limit)
}

// collect returns the cached sections and the foreign ones. Most are not in the
// processor's cache, and in a loop this short their reads overlap.
func (e *Encoder) collect(foreign []*record.Section, limit int64) (record.Body, error) {
	sections := make([]*record.Section, 0, max(e.sections, len(e.cache)+len(foreign)))
	var size int64
	for i := range e.cache {
		first := len(sections)
		sections = e.cache[i].appendSections(sections)
		size += costOf(sections[first:])
		if err := record.CheckSize(size, limit); err != nil {
			return record.Body{}, e.layout.defs[e.cache[i].at.index].blame(err)
		}
	}
	if err := record.CheckSize(size+costOf(foreign), limit); err != nil {
		return record.Body{}, err
	}
	sections = append(sections, foreign...)
	e.sections = len(sections)
	return record.Body{Sections: sections, Limit: limit}, nil
}

func costOf(sections []*record.Section) (cost int64) {
	for _, section := range sections {
		cost += section.Cost()
	}
	return cost
}

// align gives the cache one entry for each value of r, in order.
func (e *Encoder) align(r *Root) {
	count := len(r.values) + len(r.aside.away)
	aligned, i := len(e.cache) == count, 0
	for at := range r.all {
		aligned = aligned && e.cache[i].at == at
		i++
	}
	if aligned {
		return
	}
	earlier := make(map[place]encoded, len(e.cache))
	for _, entry := range e.cache {
		earlier[entry.at] = entry
	}
	e.cache = make([]encoded, 0, count)
	for at := range r.all {
		entry := earlier[at]
		entry.at = at
		e.cache = append(e.cache, entry)
	}
}

// update encodes what differs from last time. On an error the entry stays as it was.
func (c *encoded) update(w *writer, def *definition, value unsafe.Pointer, carried *codec.Carried) error {
	if c.value == value && c.carried == carried {
		c.streak = 0
		return nil
	}
	label := record.Label{Name: def.name, Level: c.at.level, PerLevel: def.perLevel}
	if def.isTable {
		return c.updateTable(w, def, label, (*rows)(value))
	}
	section, err := w.part(def, label, value, carried)
	if err == nil {
		err = w.count(def, section)
	}
	if err != nil {
		return err
	}
	c.value, c.carried, c.section = value, carried, section
	if c.streak++; section.Size() < heavySize || section.Encoding == record.Bytes {
		c.streak = 0
	}
	return nil
}

func (c *encoded) updateTable(w *writer, def *definition, label record.Label, table *rows) error {
	if table.size == 0 {
		*c = encoded{at: c.at, value: unsafe.Pointer(table), section: emptyTable(label)}
		return nil
	}
	var earlier []chunk
	if c.chunks != nil {
		earlier = *c.chunks
	}
	chunks := make([]chunk, 0, max(len(earlier), table.size/fanout+1))
	for leaf := range table.root.leaves {
		for len(earlier) > 0 && earlier[0].leaf != leaf && earlier[0].leaf.id(0) < leaf.id(0) {
			earlier = earlier[1:]
		}
		if len(earlier) > 0 && earlier[0].leaf == leaf {
			chunks, earlier = append(chunks, earlier[0]), earlier[1:]
			continue
		}
		section, err := w.chunk(label, leaf, func(id string, value unsafe.Pointer) error {
			return w.row(def, table, id, value)
		})
		if err == nil {
			err = w.count(def, section)
		}
		if err != nil {
			return err
		}
		chunks = append(chunks, chunk{leaf, section})
	}
	*c = encoded{at: c.at, value: unsafe.Pointer(table), chunks: &chunks}
	return nil
}

func (c *encoded) appendSections(sections []*record.Section) []*record.Section {
	if c.chunks == nil {
		return append(sections, c.section)
	}
	sections = slices.Grow(sections, len(*c.chunks))
	for _, chunk := range *c.chunks {
		sections = append(sections, chunk.section)
	}
	return sections
}

// writer makes sections.
type writer struct {
	codec.Writer
	size  int64 // of the sections made so far
	hasty bool
}

var writers = sync.Pool{New: func() any { return new(writer) }}

// maxPooled keeps one huge part from leaving its buffer behind.
const maxPooled = 4 << 20

func newWriter(limit int64) *writer {
	w := writers.Get().(*writer)
	w.Limit, w.size, w.hasty = limit, 0, false
	return w
}

func (w *writer) release() {
	if cap(w.Out) <= maxPooled {
		writers.Put(w)
	}
}

// count stops the encoding once its new sections alone are past the limit.
func (w *writer) count(def *definition, made *record.Section) error {
	w.size += made.Cost()
	if err := record.CheckSize(w.size, w.Limit); err != nil {
		return def.blame(err)
	}
	return nil
}

func (w *writer) row(def *definition, table *rows, id string, value unsafe.Pointer) error {
	return def.blameValue(w.Carrying(def.plan, value, (*codec.Carried)(table.carried.get(id))), id)
}

func (w *writer) part(def *definition, label record.Label, value unsafe.Pointer, carried *codec.Carried) (*record.Section, error) {
	if data, ok := def.plan.Bytes(value); ok {
		if err := record.CheckSize(int64(len(data)), w.Limit); err != nil {
			return nil, def.blame(err)
		}
		if label.Encoding = record.Bytes; w.hasty {
			return record.ShareInHaste(label, data), nil
		}
		return record.Share(label, data), nil
	}
	data, isMessage, err := def.plan.Message(value)
	label.Encoding = record.Protobuf
	if !isMessage {
		w.Out = w.Out[:0]
		err = w.Carrying(def.plan, value, carried)
		data, label.Encoding = w.Out, record.CBOR
	}
	if err != nil {
		return nil, def.blame(err)
	}
	return record.Pack(label, data), nil
}

// chunk makes the section of a leaf, whose values appendRow encodes.
func (w *writer) chunk(label record.Label, leaf *node, appendRow func(id string, value unsafe.Pointer) error) (*record.Section, error) {
	w.Out = codec.AppendMapHead(w.Out[:0], leaf.len())
	for id, value := range leaf.rows {
		w.Out = codec.AppendString(w.Out, id)
		if err := appendRow(id, value); err != nil {
			return nil, err
		}
	}
	label.Encoding = record.Rows
	return record.Pack(label, w.Out), nil
}

func emptyTable(label record.Label) *record.Section {
	label.Encoding = record.Rows
	return record.Pack(label, codec.AppendMapHead(nil, 0))
}
