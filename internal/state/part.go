package state

import (
	"iter"
	"unsafe"
)

// Part is one saved value.
type Part[T any] struct{ definition }

// NewPart defines a part whose default is a copy of *def, or zero if def is nil.
// Compile reports what is wrong with it.
func NewPart[T any](name string, def *T, o Options) *Part[T] {
	return &Part[T]{define(name, def, o, false)}
}

// Edit returns the value, to change until the draft ends.
func (p *Part[T]) Edit(d *Draft) *T {
	if d.loose != nil {
		return (*T)(d.loose.part(&p.definition, toEdit).as(&p.definition, toEdit))
	}
	i, value, private := d.write(&p.definition)
	if !private {
		value = d.put(i, d.copyOf(&p.definition, value))
	}
	return (*T)(value)
}

// Peek returns the value, only to read.
func (p *Part[T]) Peek(d *Draft) *T {
	value := p.current(d)
	if value == p.initial && d.loose == nil {
		value = d.ownDefault(&p.definition)
	}
	return (*T)(value)
}

// current returns the value, which may be the default that all holders share.
func (p *Part[T]) current(d *Draft) unsafe.Pointer {
	if d.loose != nil {
		return d.loose.part(&p.definition, toRead).as(&p.definition, toRead)
	}
	value, _ := d.read(&p.definition)
	return value
}

// Get returns a deep copy of the value.
func (p *Part[T]) Get(d *Draft) T { return detached(d, &p.definition, (*T)(p.current(d))) }

// Set stores a deep copy of value. What Edit returned earlier stays valid.
func (p *Part[T]) Set(d *Draft, value T) {
	if d.loose != nil {
		setCell(d, d.loose.part(&p.definition, toReplace), &p.definition, value)
		return
	}
	i, old, private := d.write(&p.definition)
	d.put(i, store(d, &p.definition, old, private, value))
}

func detached[T any](d *Draft, def *definition, value *T) T {
	if def.plan.Flat() {
		return *value
	}
	return *(*T)(d.copyOf(def, unsafe.Pointer(value)))
}

// store returns a deep copy of value on the heap. It takes the place of old if
// that is private, since the game may hold it from Edit.
func store[T any](d *Draft, def *definition, old unsafe.Pointer, private bool, value T) unsafe.Pointer {
	fresh := &value
	if !def.plan.Flat() {
		fresh = new(T)
		home := unsafe.Pointer(fresh)
		if private {
			home = old
		}
		if err := def.plan.Take(unsafe.Pointer(fresh), unsafe.Pointer(&value), home); err != nil {
			d.fail(def.blame(err))
		}
	}
	if !private {
		return unsafe.Pointer(fresh)
	}
	*(*T)(old) = *fresh
	return old
}

// setCell is Set in a migration. It ends the carrying of fields.
func setCell[T any](d *Draft, c *cell, def *definition, value T) {
	c.noteDropped(def)
	c.readIn, c.unread = 0, nil
	c.value = store(d, def, c.value, c.def == def && c.edited, value)
	c.def, c.data, c.carried, c.edited = def, nil, nil, true
}

// Table is a set of saved values by id. A change copies and saves only the
// rows near it.
type Table[T any] struct{ definition }

// NewTable defines a table whose new rows are a copy of *def, or zero if def
// is nil. Compile reports what is wrong with it.
func NewTable[T any](name string, def *T, o Options) *Table[T] {
	return &Table[T]{define(name, def, o, true)}
}

// Edit returns a row, to change until the draft ends. It makes a missing one.
func (t *Table[T]) Edit(d *Draft, id string) *T {
	table := d.writeRows(&t.definition, toEdit)
	if d.loose != nil {
		return (*T)(d.loose.row(table, id).as(&t.definition, toEdit))
	}
	return (*T)(table.edit(id, func(value unsafe.Pointer, private bool) unsafe.Pointer {
		switch {
		case private:
			return value
		case value == nil:
			return d.copyOf(&t.definition, t.initial)
		}
		return d.copyOf(&t.definition, value)
	}))
}

// Peek returns a row only to read, or nil if there is none.
func (t *Table[T]) Peek(d *Draft, id string) *T {
	table, _ := d.readRows(&t.definition)
	value := table.get(id)
	if d.loose != nil && value != nil {
		value = (*cell)(value).as(&t.definition, toRead)
	}
	return (*T)(value)
}

// Get returns a deep copy of a row, or zero and false if there is none.
func (t *Table[T]) Get(d *Draft, id string) (row T, ok bool) {
	if value := t.Peek(d, id); value != nil {
		return detached(d, &t.definition, value), true
	}
	return row, false
}

// Set stores a deep copy of value. What Edit returned earlier stays valid.
func (t *Table[T]) Set(d *Draft, id string, value T) {
	table := d.writeRows(&t.definition, toReplace)
	if d.loose != nil {
		setCell(d, d.loose.row(table, id), &t.definition, value)
		return
	}
	table.edit(id, func(old unsafe.Pointer, private bool) unsafe.Pointer {
		return store(d, &t.definition, old, private, value)
	})
}

// Has reports whether there is such a row.
func (t *Table[T]) Has(d *Draft, id string) bool {
	table, _ := d.readRows(&t.definition)
	return table.get(id) != nil
}

// Len returns the number of rows.
func (t *Table[T]) Len(d *Draft) int {
	table, _ := d.readRows(&t.definition)
	return table.size
}

// Delete removes a row, if it is there.
func (t *Table[T]) Delete(d *Draft, id string) {
	d.checkWritable(&t.definition)
	if t.Has(d, id) {
		table := d.writeRows(&t.definition, toEdit)
		table.delete(id)
		table.carried.delete(id)
	}
}

// All yields a deep copy of each row, by id. The table may change meanwhile: a
// row comes as it is when its turn comes, and rows added since do not come.
func (t *Table[T]) All(d *Draft) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		start, private := d.readRows(&t.definition)
		root := start.root
		if private {
			root = start.freeze(root)
		}
		for id, value := range root.rows {
			var row *T
			if _, changed := d.readRows(&t.definition); changed {
				row = t.Peek(d, id)
			} else {
				row = (*T)(value) // never in a migration, whose rows are not of this type yet
			}
			if row != nil && !yield(id, detached(d, &t.definition, row)) {
				return
			}
		}
	}
}
