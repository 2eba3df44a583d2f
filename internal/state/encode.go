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
	// Patching adds a patch to the section of what has changed a little, and gives
	// sections their shapes. It is for a record that is saved over and over.
	Patching bool
	// Hasty leaves small parts of bytes uncompressed.
	Hasty bool

	layout   *Layout
	cache    []encoded // in the order of Root.all
	aside    *aside    // that the cache is aligned with
	origin   *Root     // until the first Encode
	sections int       // in the last body
	heavy    string
}

// encoded is a value as it was last encoded.
type encoded struct {
	at      place
	value   unsafe.Pointer
	carried *codec.Carried
	section *record.Section // of a part, or an empty table
	runs    *[]run          // of a table with rows
	cost    int64           // of its sections, or 0 until that is worked out
	digest  uint64          // of a part's value, when it was encoded
	// asLoaded says that value is a *loaded, which has the sections.
	asLoaded bool
	// streak counts the encodes in a row that found the part heavy and changed.
	streak uint8
	// rests is how many more encodes try no patch, and failures how many will after the next that fails.
	rests, failures uint8
}

// A part of heavySize that changes between heavyStreak saves in a row is heavy.
const heavySize, heavyStreak = 256 << 10, 5

// Reset drops what the encoder remembers. origin, unless nil, is a state that has
// just been loaded, whose sections the next body builds on.
func (e *Encoder) Reset(origin *Root) {
	*e = Encoder{Patching: e.Patching, Hasty: e.Hasty, origin: origin}
}

// Fork returns an encoder that starts from what this one remembers, so its bodies share
// sections with this one's. It makes no patches, as only one user of a section may.
func (e *Encoder) Fork() Encoder {
	fork := *e
	fork.Patching, fork.cache = false, slices.Clone(e.cache)
	return fork
}

// HeavyPart names a large part that changes with every save and would be
// cheaper as a table, or returns "".
func (e *Encoder) HeavyPart() string { return e.heavy }

// Encode returns the body of r. The limit is on its unpacked size; zero means none.
func (e *Encoder) Encode(r *Root, limit int64) (record.Body, error) {
	origin := e.origin
	e.origin = nil
	if e.layout != r.layout {
		e.Reset(nil)
		e.layout = r.layout
	}
	e.align(r)
	w := newWriter(limit)
	defer w.release()
	w.patching, w.hasty = e.Patching, e.Hasty

	for i := 0; origin != nil && origin.layout == r.layout && i < len(origin.values); i++ {
		e.cache[i].adopt(origin.loadedAt(i))
	}
	i := 0
	for at, value := range r.all {
		entry, def := &e.cache[i], r.layout.defs[at.index]
		if l := r.loadedAt(i); l != nil {
			entry.adopt(l)
		} else if err := entry.update(w, def, value, r.aside.carried[at]); err != nil {
			return record.Body{}, err
		}
		if i++; entry.streak >= heavyStreak {
			e.heavy, entry.streak = def.name, heavyStreak
		}
	}
	return e.collect(r.aside.foreign, limit)
}

// collect returns the cached sections and the foreign ones.
func (e *Encoder) collect(foreign []*record.Section, limit int64) (body record.Body, err error) {
	sections := make([]*record.Section, 0, max(e.sections, len(e.cache)+len(foreign)))
	cost := costOf(foreign)
	for i := range e.cache {
		entry, first := &e.cache[i], len(sections)
		if sections = entry.appendSections(sections); entry.cost == 0 {
			entry.cost = costOf(sections[first:])
		}
		cost += entry.cost
	}
	body = record.Body{Sections: append(sections, foreign...), Limit: limit}
	e.sections = len(body.Sections)
	if limit == 0 || cost < limit-limit/8 {
		return body, nil
	}
	// Patches count toward the limit, and must not be what takes a record past it.
	if body, err = body.Plain(); err != nil {
		return record.Body{}, err
	}
	var size int64
	for _, section := range body.Sections {
		size += section.Cost()
		if err := record.CheckSize(size, limit); err != nil {
			return record.Body{}, e.layout.blame(err, section.Name)
		}
	}
	return body, nil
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
	if aligned && r.aside == e.aside {
		return
	}
	e.aside = r.aside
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

// adopt takes the sections of a value as it was loaded, unless l is nil.
func (c *encoded) adopt(l *loaded) {
	if l != nil && c.value != unsafe.Pointer(l) {
		*c = encoded{at: c.at, value: unsafe.Pointer(l), asLoaded: true}
	}
}

// update encodes what differs from last time. On an error the entry stays as good as it was.
func (c *encoded) update(w *writer, def *definition, value unsafe.Pointer, carried *codec.Carried) error {
	if c.value == value && c.carried == carried {
		c.streak = 0
		return nil
	}
	if c.asLoaded {
		l := (*loaded)(c.value)
		if *c = (encoded{at: c.at}); l.decode() == nil {
			c.value, c.section, c.runs, c.digest = l.value, l.stored[0], nil, l.digest
			if def.isTable {
				c.runs = new(l.runs)
			}
		}
	}
	label := record.Label{Name: def.name, Level: c.at.level, PerLevel: def.perLevel}
	if !def.isTable {
		return c.updatePart(w, def, label, value, carried)
	}
	table := (*rows)(value)
	if table.size == 0 {
		*c = encoded{at: c.at, value: value, section: emptyTable(label)}
		return nil
	}
	var earlier []run
	if c.runs != nil {
		earlier = *c.runs
	}
	runs, err := tableWriter{w, def, label, table}.update((*rows)(c.value), earlier)
	if err == nil {
		*c = encoded{at: c.at, value: value, runs: &runs}
	}
	return err
}

func (c *encoded) appendSections(sections []*record.Section) []*record.Section {
	switch {
	case c.asLoaded:
		return append(sections, (*loaded)(c.value).stored...)
	case c.runs != nil:
		return appendSections(sections, *c.runs)
	}
	return append(sections, c.section)
}

// writer makes sections.
type writer struct {
	codec.Patcher
	unpacker
	second          codec.Patcher
	size            int64 // of the sections made so far
	patching, hasty bool
}

var writers = sync.Pool{New: func() any { return new(writer) }}

// maxPooled keeps one huge part from leaving its buffer behind.
const maxPooled = 4 << 20

func newWriter(limit int64) *writer {
	w := writers.Get().(*writer)
	w.Limit, w.size, w.patching, w.hasty = limit, 0, false, false
	return w
}

func (w *writer) release() {
	if cap(w.Out)+cap(w.second.Out)+cap(w.buffer) <= maxPooled {
		writers.Put(w)
	}
}

// within stops the encoding once its new sections alone, and so many more bytes, are past the limit.
func (w *writer) within(def *definition, more int) error {
	if err := record.CheckSize(w.size+int64(more), w.Limit); err != nil {
		return def.blame(err)
	}
	return nil
}

// shapeOf returns the shape to give a section. Carried fields are no part of the type's.
func (w *writer) shapeOf(def *definition, carried *codec.Carried) uint64 {
	if !w.patching || carried != nil {
		return 0
	}
	return def.shape
}
