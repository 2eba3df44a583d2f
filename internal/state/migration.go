package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// Step brings a record one data version forward.
type Step func(*Migration) error

// Migration is a record as a step sees it. In its draft any part or table
// works, whatever its type: a value is decoded when it is read, as the type
// that reads it, and Set replaces it unread. Edit keeps the fields that its
// type lacks.
type Migration struct {
	entries map[address]*entry
	home    string // the level at which the record was saved
	level   string
	drafts  []*Draft // those of the running step
	reader  codec.Reader
	tour    tour  // of the running step
	step    int32 // its number, from 1
	// dropped has the stored fields that a Set replaced although its step had not read them.
	dropped []Unplaced
}

// entry is a part or table: as stored, and once it is used, taken apart.
type entry struct {
	stored  stored
	part    *cell
	table   *rows // of cells
	changed bool
}

// cell is a part's or row's value, which may pass through several types.
type cell struct {
	migration *Migration
	id        string // of a row
	data      []byte // its CBOR, or nil for the default
	def       *definition
	value     unsafe.Pointer // data as def's type
	carried   *codec.Carried // the fields in data that def lacks
	edited    bool           // value is newer than data
	readIn    int32          // the last step that read it
	unread    *unread        // nil until a type lacks some of its fields
}

type use uint8

const (
	toRead use = iota
	toEdit
	toReplace
)

// failure carries an error out through the game's step, as a panic.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func migrate(body record.Body, o DecodeOptions) (record.Body, []Unplaced, error) {
	index := storedIndex{}
	err := index.add(body.Sections)
	if err != nil {
		return record.Body{}, nil, err
	}
	m := &Migration{entries: make(map[address]*entry, len(index)), home: o.Level, reader: codec.Reader{Lenient: true, Migrating: true}}
	for at, s := range index {
		m.entries[at] = &entry{stored: s}
	}
	for _, step := range o.Steps {
		m.reader.Budget, m.reader.Memory = budgetOf(body), codec.NewAllowance(o.Memory)
		if err := m.run(step); err != nil {
			return record.Body{}, nil, asMigrationFailure(err)
		}
	}
	err = m.run(func(m *Migration) (err error) {
		body.Sections, err = m.sections(body.Limit)
		return err
	})
	if err != nil {
		return record.Body{}, nil, asMigrationFailure(err)
	}
	return body, m.dropped, nil
}

func asMigrationFailure(err error) error {
	if errors.Is(err, errs.MigrationFailed) {
		return err
	}
	return fmt.Errorf("%w: %w", errs.MigrationFailed, err)
}

func (m *Migration) run(step Step) (err error) {
	m.level, m.tour, m.step = m.home, tour{}, m.step+1
	defer func() {
		for _, d := range m.drafts {
			d.End()
		}
		m.drafts = nil
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			err = fmt.Errorf("a step panicked: %v", cause)
		}
	}()
	if err := step(m); err != nil {
		return err
	}
	return m.tour.check()
}

// Bind opens d on the record, until the step returns.
func (m *Migration) Bind(d *Draft) {
	d.loose = m
	m.drafts = append(m.drafts, d)
}

// Draft returns a draft of the record, open until the step returns.
func (m *Migration) Draft() *Draft {
	if len(m.drafts) == 0 {
		m.Bind(new(Draft))
	}
	return m.drafts[0]
}

// Has reports whether the record has a part or table of that name, at any level.
func (m *Migration) Has(name string) bool {
	for at := range m.entries {
		if at.name == name {
			return true
		}
	}
	return false
}

// Rename gives a part or table another name, at every level. It never
// overwrites, and does nothing if the record has no such part.
func (m *Migration) Rename(from, to string) error {
	switch {
	case from == to || !m.Has(from):
		return nil
	case to == "" || m.Has(to):
		return errs.New(errs.InvalidInput, "part %q cannot be renamed %q, which is empty or taken; remove that part first", from, to)
	}
	for at, e := range maps.Clone(m.entries) {
		if at.name == from {
			delete(m.entries, at)
			at.name = to
			m.entries[at] = e
		}
	}
	return nil
}

// Remove drops a part or table, at every level.
func (m *Migration) Remove(name string) {
	m.tour.changed = m.tour.changed || m.tour.levels[name] != nil
	maps.DeleteFunc(m.entries, func(at address, _ *entry) bool { return at.name == name })
}

// Levels returns, sorted, the level at which the record was saved and every
// level for which it has a value.
func (m *Migration) Levels() []string {
	levels := []string{m.home}
	for at := range m.entries {
		if at.perLevel {
			levels = append(levels, at.level)
		}
	}
	slices.Sort(levels)
	return slices.Compact(levels)
}

// InLevel chooses the level that per-level parts refer to. Each step starts at
// the level at which the record was saved.
func (m *Migration) InLevel(level string) {
	m.level = level
	m.tour.visit(level)
}

// entry returns def's entry. Only Set may turn a part into a table, or back.
func (m *Migration) entry(def *definition, use use) *entry {
	must(def.problem)
	at := locate(m.entries, def, m.level, m.home)
	if at.perLevel {
		m.usePerLevel(at, use)
	}
	e := m.entries[at]
	if e != nil && def.isTable != e.isTable() {
		if use != toReplace {
			must(def.otherShape())
		}
		e = nil
	}
	if e == nil {
		e = new(entry)
		if use != toRead {
			m.entries[at] = e
		}
	}
	e.changed = e.changed || use != toRead
	return e
}

func (e *entry) isTable() bool { return e.table != nil || (e.stored != nil && e.stored.isTable()) }

func (m *Migration) part(def *definition, use use) *cell {
	e := m.entry(def, use)
	if e.part == nil {
		part := &cell{migration: m}
		if e.stored != nil && use != toReplace {
			content, err := unpackToKeep(e.stored[0])
			must(err)
			part.data = asCBOR(e.stored[0], content)
		}
		e.part = part
	}
	return e.part
}

func (m *Migration) table(def *definition, use use) *rows {
	e := m.entry(def, use)
	if e.table == nil {
		cells := make([]item, 0, e.stored.likelyRows())
		must(e.stored.eachRow(unpackToKeep, func(id string, data []byte) error {
			cells = append(cells, item{id: id, pointer: unsafe.Pointer(&cell{migration: m, id: id, data: data})})
			return nil
		}))
		e.table = &rows{tree: treeOf(cells)}
	}
	return e.table
}

// row returns a table's cell, and makes a missing one.
func (m *Migration) row(table *rows, id string) *cell {
	c := (*cell)(table.get(id))
	if c == nil {
		c = &cell{migration: m, id: id}
		table.add(item{id: id, pointer: unsafe.Pointer(c)})
	}
	return c
}

// as returns the value as def's type.
func (c *cell) as(def *definition, use use) unsafe.Pointer {
	if c.def != def {
		if c.edited {
			var w writer
			must(c.appendTo(&w))
			c.data, c.edited = w.Out, false
		}
		value, err := def.clone(def.initial)
		c.migration.reader.Unplaced = codec.Unplaced{}
		if c.carried = nil; c.data != nil {
			value, err = def.decode(&c.migration.reader, c.data)
			c.carried = c.migration.reader.Carried
		}
		must(def.blameValue(err, c.id))
		c.def, c.value = def, value
		c.noteType(c.migration.reader.Unplaced)
	}
	c.noteReading()
	c.edited = c.edited || use == toEdit
	return c.value
}

func (c *cell) check() error { return c.def.blameValue(c.def.plan.Check(c.value), c.id) }

func (c *cell) appendTo(w *writer) error {
	if !c.edited {
		w.Out = append(w.Out, c.data...)
		return nil
	}
	if err := c.check(); err != nil {
		return err
	}
	return c.def.blameValue(w.Carrying(c.def.plan, c.value, c.carried), c.id)
}

// sections returns the record as the steps left it.
func (m *Migration) sections(limit int64) (sections []*record.Section, err error) {
	w := newWriter(limit)
	defer w.release()
	for _, at := range slices.SortedFunc(maps.Keys(m.entries), func(a, b address) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.level, b.level))
	}) {
		if sections, err = m.entries[at].appendSections(sections, w, at.label()); err != nil {
			return nil, err
		}
	}
	return sections, record.CheckSize(costOf(sections), limit)
}

func (e *entry) appendSections(sections []*record.Section, w *writer, label record.Label) ([]*record.Section, error) {
	// Even an edited part may still hold fields and rows from that time.
	label.Format1 = e.stored != nil && e.stored[0].Format1
	switch {
	case !e.changed:
		for _, section := range e.stored {
			if section.Name != label.Name {
				content, err := unpackToKeep(section)
				if err != nil {
					return nil, err
				}
				label.Encoding = section.Encoding
				section = record.Share(label, content)
			}
			sections = append(sections, section)
		}
	case e.part != nil && e.part.edited:
		if err := e.part.check(); err != nil {
			return nil, err
		}
		content, err := w.part(e.part.def, e.part.value, e.part.carried)
		return append(sections, content.section(label, record.Packing{})), err
	case e.part != nil:
		label.Encoding = record.CBOR
		return append(sections, record.Pack(label, e.part.data)), nil
	case e.table.size == 0:
		return append(sections, emptyTable(label)), nil
	default:
		runs, err := w.runs(nil, label, e.table.root.rows, 1, func(_ string, c unsafe.Pointer) (uint64, error) { return 0, (*cell)(c).appendTo(w) })
		return appendSections(sections, runs), err
	}
	return sections, nil
}
