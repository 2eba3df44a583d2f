package state

import (
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Draft is a state as one callback sees and changes it. The root that End
// returns lives inside it, so a Draft that has made one is not begun again.
type Draft struct {
	base     *Root             // nil outside the callback
	next     Root              // without values until the first edit
	few      [4]unsafe.Pointer // those values, unless there are more
	ended    *Root
	loose    *Migration // in place of base
	writable bool
	// rowsCarry says that it has changed a table in which some rows carry fields.
	rowsCarry bool
	// failure is why a value could not be copied, or cannot be saved.
	failure *error
}

// Begin opens the draft on base.
func (d *Draft) Begin(base *Root, writable bool) {
	if d.next.values != nil {
		panic("savepoint: a draft that holds a state cannot be begun again")
	}
	d.base, d.writable, d.ended, d.failure = base, writable, nil, nil
}

// Open reports whether the draft is between its Begin and its End.
func (d *Draft) Open() bool { return d.base != nil || d.loose != nil }

// End closes the draft. It returns the new root, or the base if nothing was
// edited; in a migration, nil.
func (d *Draft) End() *Root {
	switch {
	case d.next.values != nil:
		d.ended = &d.next
		if d.base != nil && d.base.layout.fallible != nil {
			d.checkEdits()
		}
		if d.base != nil && d.failure == nil && (d.rowsCarry || len(d.base.aside.carried) > 0) {
			d.leaveMovedToHistory()
		}
	case d.base != nil:
		d.ended = d.base
	}
	d.base, d.loose = nil, nil
	return d.ended
}

// Check ends the draft if it is open, and returns why its edits cannot be saved.
// Only edits to a part that can hold such a value cost anything to check.
func (d *Draft) Check() error {
	if d.End(); d.failure != nil {
		return *d.failure
	}
	return nil
}

func (d *Draft) checkEdits() {
	for _, i := range d.base.layout.fallible {
		if value := d.next.values[i]; value != d.base.values[i] && d.failure == nil {
			if err := d.base.layout.defs[i].check(value); err != nil {
				d.fail(err)
			}
		}
	}
}

// check checks a part's value, or the rows that the draft of a table has made.
func (def *definition) check(value unsafe.Pointer) error {
	if !def.isTable {
		return def.blameValue(def.plan.Check(value), "")
	}
	table := (*rows)(value)
	return table.eachPrivate(table.root, func(id string, row unsafe.Pointer) error { return def.blameValue(def.plan.Check(row), id) })
}

// copyOf returns a deep copy of a value. If that cannot be made, the draft fails.
func (d *Draft) copyOf(def *definition, value unsafe.Pointer) unsafe.Pointer {
	clone, err := def.clone(value)
	if err != nil {
		d.fail(def.blame(err))
	}
	return clone
}

// fail keeps an error for Check, since Get, Set and Edit cannot return one.
func (d *Draft) fail(err error) {
	switch {
	case d.loose != nil:
		must(err)
	case !d.writable:
		panic(err)
	case d.failure == nil:
		d.failure = new(err)
	}
}

func (d *Draft) indexOf(def *definition) int {
	if d.base == nil {
		panic(errs.New(errs.InvalidInput, "%s was used on a State after its callback had returned; use a State only inside the callback", def))
	}
	i, has := d.base.layout.index[def]
	if !has {
		panic(d.base.layout.lacks(def))
	}
	return i
}

// read returns the current value, and whether this draft made it.
func (d *Draft) read(def *definition) (value unsafe.Pointer, private bool) {
	return d.at(d.indexOf(def))
}

func (d *Draft) at(i int) (value unsafe.Pointer, private bool) {
	if d.next.values != nil && d.next.values[i] != d.base.values[i] {
		return d.next.values[i], true
	}
	if l := d.base.loadedAt(i); l != nil && l.decode() != nil {
		d.fail(l.err)
	}
	return d.base.value(i), false
}

func (d *Draft) checkWritable(def *definition) {
	if d.base != nil && !d.writable {
		panic(errs.New(errs.InvalidInput, "%s was changed in a View, which only reads; use Update", def))
	}
}

// write is read for a value that put is about to replace.
func (d *Draft) write(def *definition) (i int, value unsafe.Pointer, private bool) {
	i = d.indexOf(def)
	d.checkWritable(def)
	value, private = d.at(i)
	return i, value, private
}

func (d *Draft) put(i int, value unsafe.Pointer) unsafe.Pointer {
	if d.next.values == nil {
		d.next = *d.base
		d.next.values = append(d.few[:0], d.base.values...)
	}
	d.next.values[i] = value
	d.next.asLoaded &^= 1 << i
	return value
}

// readRows returns a table's rows, and whether they may change under the reader.
func (d *Draft) readRows(def *definition) (table *rows, private bool) {
	if d.loose != nil {
		return d.loose.table(def, toRead), true
	}
	value, private := d.read(def)
	return (*rows)(value), private
}

func (d *Draft) writeRows(def *definition, use use) *rows {
	if d.loose != nil {
		return d.loose.table(def, use)
	}
	i, value, private := d.write(def)
	if base := (*rows)(value); !private {
		value = d.put(i, unsafe.Pointer(&rows{base.next(), base.carried.next()}))
		d.rowsCarry = d.rowsCarry || base.carried.size > 0
	}
	return (*rows)(value)
}
