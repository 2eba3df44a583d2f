// Package state holds the game's saved values: typed parts and tables, the
// immutable roots that they are published in, the drafts that change them, and
// their way into and out of a record's body.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Options are the settings of a part or table.
type Options struct {
	// PerLevel keeps a value for each level, in place of carrying one along.
	PerLevel bool
	codec.Options
}

// Definition is a *Part or a *Table.
type Definition interface {
	Name() string
	PerLevel() bool
	untyped() *definition
}

// definition is a part or table without its Go type. Values are pointers to
// that type; a table's are those of its rows.
type definition struct {
	name     string
	perLevel bool
	isTable  bool
	plan     *codec.Type
	shape    uint64 // the plan's
	typ      reflect.Type
	initial  unsafe.Pointer // the default, never changed
	clone    func(unsafe.Pointer) (unsafe.Pointer, error)
	problem  error // why the type cannot be saved
}

func define[T any](name string, initial *T, o Options, isTable bool) definition {
	def := definition{name: name, perLevel: o.PerLevel, isTable: isTable, typ: reflect.TypeFor[T]()}
	if initial != nil {
		o.Defaults = append(slices.Clip(o.Defaults), reflect.ValueOf(initial).Elem())
	}
	var given unsafe.Pointer
	plan, err := o.Compile(def.typ)
	if err == nil {
		given, err = plan.Initial()
	}
	if err != nil {
		def.problem = def.blame(err)
		return def
	}
	// A table of empty rows still saves its ids: it is a set.
	if !isTable && plan.Empty() {
		def.problem = errs.New(errs.InvalidInput, "%s: %s has nothing to save; give it an exported field", &def, def.typ)
		return def
	}
	zero := unsafe.Pointer(new(T))
	def.plan, def.shape, def.initial = plan, plan.Shape(), cmp.Or(given, zero)
	def.clone = func(value unsafe.Pointer) (unsafe.Pointer, error) {
		clone := new(T)
		if value == zero {
			return unsafe.Pointer(clone), nil
		}
		return unsafe.Pointer(clone), codec.Copy(plan, clone, (*T)(value))
	}
	return def
}

// Name returns the name under which the part or table is stored.
func (def *definition) Name() string { return def.name }

// PerLevel reports whether each level has a value of its own.
func (def *definition) PerLevel() bool { return def.perLevel }

// empty returns the value of a holder that has never been saved.
func (def *definition) empty() unsafe.Pointer {
	if def.isTable {
		return unsafe.Pointer(new(rows))
	}
	return def.initial
}

func (def *definition) untyped() *definition { return def }

func (def *definition) String() string {
	if def.isTable {
		return fmt.Sprintf("table %q", def.name)
	}
	return fmt.Sprintf("part %q", def.name)
}

func (def *definition) blame(err error) error { return codec.Blame(err, def.String()) }

// blameValue names the part, or the table and row, in an error that may be nil.
func (def *definition) blameValue(err error, id string) error {
	switch {
	case err == nil:
		return nil
	case def.isTable:
		return codec.Blame(err, fmt.Sprintf("%s, row %.80q", def, id))
	}
	return def.blame(err)
}

// Layout is the checked list of the parts and tables of one kind of holder.
type Layout struct {
	holder   string
	defs     []*definition
	index    map[*definition]int
	defaults []unsafe.Pointer
	// fallible has the indexes of the definitions whose values must be checked.
	fallible []int
}

// Compile checks that the definitions can be saved together without loss, and
// reports all that is wrong with them. holder, such as "Profile", is for messages.
func Compile(holder string, defs []Definition) (*Layout, error) {
	l := &Layout{holder: holder, index: make(map[*definition]int, len(defs))}
	names := map[string]bool{}
	var problems []error
	for i, given := range defs {
		if given == nil || reflect.ValueOf(given).IsZero() {
			problems = append(problems, errs.New(errs.InvalidInput, "%s schema: entry %d is nil; make it with NewPart or NewTable", holder, i+1))
			continue
		}
		def := given.untyped()
		if def.name == "" {
			problems = append(problems, errs.New(errs.InvalidInput, "%s schema: entry %d has no name; give it one", holder, i+1))
		} else if names[def.name] {
			problems = append(problems, errs.New(errs.InvalidInput, "%s schema: two parts are named %q; rename one", holder, def.name))
		}
		if def.problem != nil {
			problems = append(problems, fmt.Errorf("%s schema: %w", holder, def.problem))
		} else if def.plan.CanFail() {
			l.fallible = append(l.fallible, i)
		}
		names[def.name], l.index[def] = true, i
		l.defs = append(l.defs, def)
		l.defaults = append(l.defaults, def.empty())
	}
	if problems != nil {
		return nil, errors.Join(problems...)
	}
	return l, nil
}

// swappable reports whether the game can put a value of another row or part
// where one of def's was.
func (l *Layout) swappable(def *definition) bool {
	return def.isTable || slices.ContainsFunc(l.defs, func(other *definition) bool { return other != def && other.typ == def.typ })
}

// Has reports whether def is in the layout.
func (l *Layout) Has(def Definition) bool {
	_, has := l.index[def.untyped()]
	return has
}

// blame names a part or table in an error, if the layout has it.
func (l *Layout) blame(err error, name string) error {
	if i := slices.IndexFunc(l.defs, func(def *definition) bool { return def.name == name }); i >= 0 {
		return l.defs[i].blame(err)
	}
	return err
}

func (l *Layout) lacks(def *definition) error {
	return errs.New(errs.InvalidInput, "%s is not in the %s schema; add it there, or use it on the holder that has it", def, l.holder)
}
