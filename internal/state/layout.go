// Package state holds the game's saved values: typed parts and tables, the
// immutable roots that they are published in, the drafts that change them, and
// their way into and out of a record's body.
package state

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Options are the settings of a part or table.
type Options struct {
	// PerLevel keeps a value for each level, in place of carrying one along.
	PerLevel bool
}

// Definition is a *Part or a *Table.
type Definition interface {
	Name() string
	untyped() *definition
}

// definition is a part or table without its Go type. Values are pointers to
// that type; a table's are those of its rows.
type definition struct {
	name     string
	perLevel bool
	isTable  bool
	plan     *codec.Type
	initial  unsafe.Pointer // the default, never changed
	clone    func(unsafe.Pointer) (unsafe.Pointer, error)
	problem  error // why the type cannot be saved

	valueType reflect.Type
}

func define[T any](name string, initial *T, o Options, isTable bool) definition {
	def := definition{name: name, perLevel: o.PerLevel, isTable: isTable, valueType: reflect.TypeFor[T]()}
	plan, err := codec.Compile(reflect.TypeFor[T]())
	if err != nil {
		def.problem = def.blame(err)
		return def
	}
	// A table of empty rows still saves its ids: it is a set.
	if !isTable && plan.Empty() {
		def.problem = errs.New(errs.InvalidInput, "%s: %s has nothing to save; give it an exported field", &def, reflect.TypeFor[T]())
		return def
	}
	zero := unsafe.Pointer(new(T))
	def.plan, def.initial = plan, zero
	def.clone = func(value unsafe.Pointer) (unsafe.Pointer, error) {
		clone := new(T)
		if value == zero {
			return unsafe.Pointer(clone), nil
		}
		return unsafe.Pointer(clone), codec.Copy(plan, clone, (*T)(value))
	}
	if initial != nil {
		subject := "the default of " + def.String()
		def.problem = errs.Guard(errs.InvalidInput, "copying "+subject, func() (err error) {
			if def.initial, err = def.clone(unsafe.Pointer(initial)); err != nil {
				return errs.New(errs.InvalidInput, "%s: %w", subject, err)
			}
			return nil
		})
	}
	return def
}

// Name returns the name under which the part or table is stored.
func (def *definition) Name() string { return def.name }

// PerLevel reports whether each level has a value of its own.
func (def *definition) PerLevel() bool { return def.perLevel }

func (def *definition) untyped() *definition { return def }

func (def *definition) String() string {
	if def.isTable {
		return fmt.Sprintf("table %q", def.name)
	}
	return fmt.Sprintf("part %q", def.name)
}

func (def *definition) blame(err error) error { return codec.Blame(err, def.String()) }

func (def *definition) blameRow(err error, id string) error {
	return codec.Blame(err, fmt.Sprintf("%s, row %.80q", def, id))
}

// copyOf returns a deep copy, and panics if the value holds a cycle.
func (def *definition) copyOf(value unsafe.Pointer) unsafe.Pointer {
	clone, err := def.clone(value)
	if err != nil {
		panic(def.blame(err))
	}
	return clone
}

// Layout is the checked list of the parts and tables of one kind of holder.
type Layout struct {
	holder   string
	defs     []*definition
	index    map[*definition]int
	defaults Root
}

// Compile checks that the definitions can be saved together without loss.
// holder, such as "Profile", is for messages.
func Compile(holder string, defs []Definition) (*Layout, error) {
	l := &Layout{holder: holder, index: make(map[*definition]int, len(defs))}
	l.defaults = Root{layout: l, aside: &aside{}}
	names := map[string]bool{}
	for i, given := range defs {
		if given == nil || reflect.ValueOf(given).IsZero() {
			return nil, errs.New(errs.InvalidInput, "%s schema: entry %d is nil; make it with NewPart or NewTable", holder, i+1)
		}
		def := given.untyped()
		switch {
		case def.name == "":
			return nil, errs.New(errs.InvalidInput, "%s schema: entry %d has no name; give it one", holder, i+1)
		case def.problem != nil:
			return nil, fmt.Errorf("%s schema: %w", holder, def.problem)
		case names[def.name]:
			return nil, errs.New(errs.InvalidInput, "%s schema: two parts are named %q; rename one", holder, def.name)
		}
		names[def.name], l.index[def] = true, i
		l.defs = append(l.defs, def)
		value := def.initial
		if def.isTable {
			value = unsafe.Pointer(new(rows))
		}
		l.defaults.values = append(l.defaults.values, value)
	}
	return l, nil
}

// Defaults returns the state of a holder that has never been saved.
func (l *Layout) Defaults() *Root { return &l.defaults }

// Has reports whether def is in the layout.
func (l *Layout) Has(def Definition) bool {
	_, has := l.index[def.untyped()]
	return has
}

func (l *Layout) lacks(def *definition) error {
	return errs.New(errs.InvalidInput, "%s is not in the %s schema; add it there, or use it on the holder that has it", def, l.holder)
}
