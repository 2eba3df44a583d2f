package state

import (
	"bytes"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// DecodeOptions say how to read a body.
type DecodeOptions struct {
	// Level is the level at which the record was saved.
	Level string
	// Steps migrate the body first, in order.
	Steps []Step
	// Newer says that the record is of a newer data version. Its fields that this
	// build lacks are carried, even those that look renamed.
	Newer bool
	// Memory, unless zero, bounds what the values take, and what each step reads.
	Memory int64
}

// Decode returns the state that a body holds. Parts that it lacks have their
// defaults, and those that the layout lacks pass through to every later save.
func (l *Layout) Decode(body record.Body, o DecodeOptions) (*Root, error) {
	var dropped []Unplaced
	if len(o.Steps) > 0 {
		var err error
		if body, dropped, err = migrate(body, o); err != nil {
			return nil, err
		}
	}
	index := make(storedIndex, min(len(body.Sections), len(l.defs)))
	err := index.add(body.Sections)
	if err != nil {
		return nil, err
	}
	d := decoders.Get().(*decoder)
	defer d.release()
	d.Budget, d.newer, d.alone = budgetOf(body), o.Newer, len(body.Sections) == 1
	d.Memory = codec.NewAllowance(o.Memory)
	d.root = &Root{layout: l, values: slices.Clone(l.defaults), aside: &aside{level: o.Level, unplaced: dropped}}

	for i, def := range l.defs {
		at := locate(index, def, o.Level, o.Level)
		switch s := index[at]; {
		case s == nil:
			continue
		case o.Memory == 0 && !at.perLevel && def.isSureOf(s) && i < mostAsLoaded:
			err = d.root.keepAsLoaded(i, &loaded{def: def, stored: s, budget: budgetOf(body), alone: d.alone})
		default:
			d.root.values[i], err = d.value(d.root.placeOf(i), s)
		}
		if err != nil {
			return nil, err
		}
		delete(index, at)
	}
	if len(index) > 0 {
		err = eachStored(body.Sections, func(s stored) error {
			if index[addressOf(s[0])] == nil {
				return nil
			}
			return d.setAside(s)
		})
	}
	if err != nil {
		return nil, err
	}
	return d.root, nil
}

func budgetOf(body record.Body) int64 {
	if body.Limit > 0 {
		return body.Limit
	}
	return math.MaxInt64
}

type decoder struct {
	codec.Reader
	unpacker
	root  *Root
	newer bool
	alone bool // the record has one section, so aliasing it wastes nothing
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func (d *decoder) release() {
	if *d = (decoder{unpacker: d.unpacker}); cap(d.buffer) <= maxPooled {
		decoders.Put(d)
	}
}

// setAside takes in a value of another level, or one that the layout lacks.
func (d *decoder) setAside(s stored) error {
	rest := d.root.aside
	i := slices.IndexFunc(d.root.layout.defs, func(def *definition) bool { return def.perLevel && def.name == s[0].Name })
	switch {
	case i < 0:
		for _, section := range s {
			rest.foreign = append(rest.foreign, section.Clone())
		}
	case s[0].Level != rest.level: // at this level, a carried value has superseded it
		at := place{i, s[0].Level}
		value, err := d.value(at, s)
		if err != nil {
			return err
		}
		put(&rest.away, at, value)
	}
	return nil
}

func put[V any](m *map[place]V, at place, value V) {
	if *m == nil {
		*m = map[place]V{}
	}
	(*m)[at] = value
}

func (d *decoder) value(at place, s stored) (unsafe.Pointer, error) {
	def := d.root.layout.defs[at.index]
	d.Lenient, d.Swappable, d.Unplaced = d.newer || s[0].Format1, d.root.layout.swappable(def), codec.Unplaced{}
	defer d.noteUnplaced(def)
	switch {
	case def.isTable != s.isTable():
		return nil, def.otherShape()
	case def.isTable:
		return d.table(def, s, nil)
	}
	value, err := d.part(def, s[0])
	if err == nil && d.Carried != nil {
		put(&d.root.aside.carried, at, d.Carried)
	}
	return value, err
}

func (d *decoder) part(def *definition, section *record.Section) (unsafe.Pointer, error) {
	d.Carried = nil
	if section.Encoding == record.Bytes && def.plan.IsBytes() {
		data, err := unpackToKeep(section)
		if !section.Packed() && !d.alone {
			data = bytes.Clone(data)
		}
		if data == nil {
			data = []byte{}
		}
		return unsafe.Pointer(&data), err
	}
	content, err := d.unpack(section)
	if err != nil {
		return nil, err
	}
	value, err := def.decode(&d.Reader, asCBOR(section, content))
	return value, def.blameValue(err, "")
}

// table decodes rows. If runs is not nil, it gets those of the sections that have any.
func (d *decoder) table(def *definition, s stored, runs *[]run) (unsafe.Pointer, error) {
	var carried []item
	var begun *record.Section
	values := make([]item, 0, s.likelyRows())
	unpack := func(section *record.Section) ([]byte, error) {
		begun = section
		return d.unpack(section)
	}
	err := s.eachRow(unpack, func(id string, data []byte) error {
		if runs != nil {
			if begun != nil {
				*runs, begun = append(*runs, run{from: id, section: begun}), nil
			}
			(*runs)[len(*runs)-1].rows++
		}
		value, err := def.decode(&d.Reader, data)
		if err != nil {
			return def.blameValue(err, id)
		}
		values = append(values, item{id: id, pointer: value})
		if d.Carried != nil {
			carried = append(carried, item{id: id, pointer: unsafe.Pointer(d.Carried)})
		}
		return nil
	})
	return unsafe.Pointer(&rows{treeOf(values), treeOf(carried)}), err
}

// decode reads one value over a copy of the default.
func (def *definition) decode(r *codec.Reader, data []byte) (unsafe.Pointer, error) {
	if err := r.Memory.TakeCopy(def.plan, def.initial); err != nil {
		return nil, err
	}
	value, err := def.clone(def.initial)
	if err != nil {
		return nil, err
	}
	return value, r.Value(def.plan, value, data)
}

func (def *definition) otherShape() error {
	was := "table"
	if def.isTable {
		was = "single value"
	}
	return errs.New(errs.MigrationFailed, "%s is stored as a %s; convert it in a migration", def, was)
}
