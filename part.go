package savepoint

import (
	"errors"
	"iter"
	"reflect"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// Schema lists the parts and tables of one kind of holder.
type Schema []Definition

// Definition is a [*Part] or a [*Table].
type Definition interface {
	// Name returns the name under which it is stored.
	Name() string
	definition() (state.Definition, error)
}

var errNilPart = errs.New(errs.InvalidInput, "a schema holds a nil part; make it with NewPart or NewTable")

// definitions also returns, with the error, those that can still be checked further.
func (schema Schema) definitions() ([]state.Definition, error) {
	var all []state.Definition
	var problems []error
	for _, part := range schema {
		if part == nil {
			problems = append(problems, errNilPart)
			continue
		}
		def, err := part.definition()
		if problems = append(problems, err); def != nil {
			all = append(all, def)
		}
	}
	return all, errors.Join(problems...)
}

// PartOption is an option of [NewPart] or [NewTable].
type PartOption func(*partOptions)

type partOptions struct{ state.Options }

// Default gives a part, or a table's new rows, a value other than zero. It also
// fills the fields that were added since a value was saved.
//
// T may be any struct type inside the part instead, and a part may have a Default
// for each. That fills added fields wherever a T is, as in the elements of a slice.
func Default[T any](value T) PartOption {
	return func(o *partOptions) { o.Defaults = append(o.Defaults, reflect.ValueOf(&value).Elem()) }
}

// PerLevel keeps a part of the game for each level, so that a level is found as
// it was left. Other parts are carried from level to level.
func PerLevel() PartOption { return func(o *partOptions) { o.PerLevel = true } }

// Variant names a concrete type that the part's interfaces may hold. The name is
// stored, so it must stay when the type is renamed. T and *T are different types.
//
// Go's basic types, time.Time, and slices and string-keyed maps of them or of
// any need no name.
func Variant[T any](name string) PartOption {
	return func(o *partOptions) {
		o.Variants = append(o.Variants, codec.Variant{Name: name, Type: reflect.TypeFor[T]()})
	}
}

// Unexported saves the unexported fields of the part's types too. To save just
// one, give it a savepoint tag.
func Unexported() PartOption { return func(o *partOptions) { o.Unexported = true } }

// Dropped lists fields that were removed on purpose from any struct in the part,
// by their stored names. A load then discards their values, with no diagnostic.
func Dropped(fields ...string) PartOption {
	return func(o *partOptions) { o.Dropped = append(o.Dropped, fields...) }
}

// applyOptions leaves its complaint to Open, since parts are package variables.
func applyOptions(name string, opts []PartOption) (options state.Options, complaint error) {
	var o partOptions
	for _, apply := range opts {
		apply(&o)
	}
	if strings.HasPrefix(name, "savepoint.") {
		complaint = errs.New(errs.InvalidInput, "part %q has a name that is kept for the runtime; choose another", name)
	}
	return o.Options, complaint
}

// Part is one saved value of type T.
//
// A protobuf message is stored as protobuf, a []byte as it is, and anything
// else as CBOR. [Open] refuses a type that would lose data, such as one with an
// unexported field and no [Unexported]. The tag `savepoint:"-"` marks a field as
// not saved, and `savepoint:"Health,was=HP"` as renamed. Pointers and maps that
// are the same within the part stay the same, cycles included.
//
// Its methods panic on a State whose holder's schema lacks it, or whose callback
// has returned; Edit and Set also panic in a View.
type Part[T any] struct {
	part      *state.Part[T]
	complaint error
}

// NewPart defines a part. The name is stored, so changing it takes a migration.
func NewPart[T any](name string, opts ...PartOption) *Part[T] {
	options, complaint := applyOptions(name, opts)
	return &Part[T]{state.NewPart[T](name, nil, options), complaint}
}

// Name returns the name under which the part is stored.
func (p *Part[T]) Name() string { return p.part.Name() }

func (p *Part[T]) definition() (state.Definition, error) {
	if p == nil {
		return nil, errNilPart
	}
	return p.part, p.complaint
}

// Edit returns the value, to change until the callback returns. Whatever is put
// into it belongs to the runtime from then on.
func (p *Part[T]) Edit(s *State) *T { return p.part.Edit(s.draft()) }

// Get returns the caller's own deep copy of the value.
func (p *Part[T]) Get(s *State) T { return p.part.Get(s.draft()) }

// Peek returns the value with no copy. It must not be changed.
func (p *Part[T]) Peek(s *State) *T { return p.part.Peek(s.draft()) }

// Set stores a deep copy of value.
func (p *Part[T]) Set(s *State, value T) { p.part.Set(s.draft(), value) }

// Table is saved values of type T, by id. An Update copies only the rows that
// it edits, and a save encodes little more. Otherwise it is like a [Part].
type Table[T any] struct {
	table     *state.Table[T]
	complaint error
}

// NewTable defines a table. The name is stored, so changing it takes a migration.
func NewTable[T any](name string, opts ...PartOption) *Table[T] {
	options, complaint := applyOptions(name, opts)
	return &Table[T]{state.NewTable[T](name, nil, options), complaint}
}

// Name returns the name under which the table is stored.
func (t *Table[T]) Name() string { return t.table.Name() }

func (t *Table[T]) definition() (state.Definition, error) {
	if t == nil {
		return nil, errs.New(errs.InvalidInput, "a schema holds a nil table; make it with NewTable")
	}
	return t.table, t.complaint
}

// Edit returns a row, to change until the callback returns. It makes the row
// where there is none.
func (t *Table[T]) Edit(s *State, id string) *T { return t.table.Edit(s.draft(), id) }

// Get returns the caller's own deep copy of a row, and whether there is one.
func (t *Table[T]) Get(s *State, id string) (T, bool) { return t.table.Get(s.draft(), id) }

// Peek returns a row with no copy, or nil. It must not be changed.
func (t *Table[T]) Peek(s *State, id string) *T { return t.table.Peek(s.draft(), id) }

// Set stores a deep copy of value as a row.
func (t *Table[T]) Set(s *State, id string, value T) { t.table.Set(s.draft(), id, value) }

// Has reports whether there is such a row.
func (t *Table[T]) Has(s *State, id string) bool { return t.table.Has(s.draft(), id) }

// Len returns the number of rows.
func (t *Table[T]) Len(s *State) int { return t.table.Len(s.draft()) }

// Delete removes a row, if it is there.
func (t *Table[T]) Delete(s *State, id string) { t.table.Delete(s.draft(), id) }

// All yields a deep copy of each row, by id. The table may be changed meanwhile.
func (t *Table[T]) All(s *State) iter.Seq2[string, T] { return t.table.All(s.draft()) }
