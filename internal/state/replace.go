package state

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// Replacement puts one value in the place of another, from outside the game.
type Replacement struct {
	Path     Path
	From, To codec.Stored
}

// ErrChanged says that a replacement did not find the value that it was meant for.
var ErrChanged = errs.New(errs.Conflict, "it has changed since you looked, so nothing was done; look again")

// unit is the part or row that holds a value: what is encoded, and decoded, as one.
type unit struct {
	part  Branch
	value Branch // the part itself, or the row
	rest  Path   // from there on
}

func unitAt(body record.Body, path Path) (u unit, err error) {
	top, err := Browse(body)
	if err != nil {
		return u, err
	}
	steps := min(path.partSteps(), len(path))
	if u.part, err = top.Find(path[:steps]); err != nil {
		return u, err
	}
	if u.part.IsTable() {
		steps = min(steps+1, len(path))
	}
	if u.value, err = top.Find(path[:steps]); err == nil && u.value.Value == nil {
		err = errs.New(errs.InvalidInput, "a whole table or record cannot be replaced; give the path of a value in it")
	}
	u.rest = path[steps:]
	return u, err
}

func (u unit) label() record.Label {
	label := addressOf(u.part.sections[0]).label()
	label.Format1, label.Encoding = u.part.sections[0].Format1, record.CBOR
	if u.part.IsTable() {
		label.Encoding = record.Rows
	}
	return label
}

func packRun(label record.Label, rows []row) *record.Section {
	content := codec.AppendMapHead(nil, len(rows))
	for _, r := range rows {
		content = append(codec.AppendString(content, r.id), r.value...)
	}
	return record.Pack(label, content)
}

// Narrow returns a body that has nothing but the part or row that a path leads
// into, so that it is quick to decode however large the record is.
func Narrow(body record.Body, path Path) (record.Body, error) {
	u, err := unitAt(body, path)
	if err != nil {
		return body, err
	}
	section := record.Pack(u.label(), u.value.Value)
	if u.part.IsTable() {
		section = packRun(u.label(), []row{{codec.UnmarkKey(u.value.Key), u.value.Value}})
	}
	return record.Body{Sections: []*record.Section{section}, Limit: body.Limit}, nil
}

// InBody returns a body with the replacement made. Nothing tells whether that loads.
func (r Replacement) InBody(body record.Body) (record.Body, error) {
	u, err := unitAt(body, r.Path)
	var found Branch
	if err == nil {
		found, err = u.value.Find(u.rest)
	}
	if errors.Is(err, errs.NotFound) || err == nil && !bytes.Equal(found.Value, r.From) {
		return body, ErrChanged
	} else if err != nil {
		return body, err
	}
	value, _ := u.value.Value.With(u.rest, r.To)
	if err := codec.Check(value); err != nil {
		return body, codec.Blame(err, "the new value")
	}
	sections := stored{record.Pack(u.label(), value)}
	if u.part.IsTable() {
		if sections, err = u.part.sections.withRow(u.label(), row{codec.UnmarkKey(u.value.Key), value}); err != nil {
			return body, err
		}
	}
	changed := record.Body{Limit: body.Limit}
	err = eachStored(body.Sections, func(s stored) error {
		if addressOf(s[0]) == addressOf(sections[0]) {
			s = sections
		}
		changed.Sections = append(changed.Sections, s...)
		return nil
	})
	return changed, err
}

// withRow returns a table's sections with another value in a row that it has.
func (s stored) withRow(label record.Label, changed row) (stored, error) {
	run, err := s.runOf(changed.id)
	if err != nil {
		return nil, err
	}
	rows, err := s.run(run)
	if err != nil {
		return nil, err
	}
	rows[slices.IndexFunc(rows, func(r row) bool { return r.id == changed.id })] = changed
	return slices.Concat(s[:run], stored{packRun(label, rows)}, s[run+1:]), nil
}

// decodeUnit decodes a narrow body. A field that the type lacks is carried.
func (l *Layout) decodeUnit(narrow record.Body) (*Root, error) {
	return l.Decode(narrow, DecodeOptions{Level: narrow.Sections[0].Level, Newer: true})
}

// Resave returns the part or row at a path as this build would save it, in a narrow body.
func (l *Layout) Resave(body record.Body, path Path) (record.Body, error) {
	narrow, err := Narrow(body, path)
	if err != nil {
		return body, err
	}
	root, err := l.decodeUnit(narrow)
	if err != nil {
		return body, err
	}
	return root.encodeUnit(path, body.Limit)
}

func (r *Root) encodeUnit(path Path, limit int64) (record.Body, error) {
	body, err := new(Encoder).Encode(r, limit)
	if err != nil {
		return body, err
	}
	return Narrow(body, path)
}

// Try makes the replacement in the part or row that it is for, and loads that
// alone. It refuses a value that would not load, or not whole.
func (r Replacement) Try(l *Layout, body record.Body) (*Root, error) {
	narrow, err := Narrow(body, r.Path)
	if errors.Is(err, errs.NotFound) {
		return nil, ErrChanged
	} else if err != nil {
		return nil, err
	}
	before, err := l.decodeUnit(narrow)
	if err != nil {
		return nil, err
	}
	if len(before.Foreign()) > 0 {
		return nil, errs.New(errs.InvalidInput, "this build has no part %.80q, so it cannot check a change to it", before.Foreign()[0])
	}
	if narrow, err = r.InBody(narrow); err != nil {
		return nil, err
	}
	after, err := l.decodeUnit(narrow)
	if err != nil {
		// The cause and its remedy speak of migrations, which is no help to whoever typed the value.
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), errs.MigrationFailed.Error()+": "), "; convert it")
		return nil, errs.New(errs.InvalidInput, "the game could not load that value: %s", cause)
	}
	known := before.unplacedFields()
	for _, field := range after.unplacedFields() {
		if !slices.Contains(known, field) {
			return nil, errs.New(errs.InvalidInput, "the game's type has no field %.80q", field)
		}
	}
	return after, nil
}

func (r *Root) unplacedFields() (fields []string) {
	for _, u := range r.Unplaced() {
		fields = append(fields, u.Fields...)
	}
	return fields
}

// outcome returns the value that the game would save in the place of r.From.
// It can differ from r.To, as when that leaves out a field which has a default.
func (r Replacement) outcome(l *Layout, body record.Body) (codec.Stored, error) {
	after, err := r.Try(l, body)
	if err != nil {
		return nil, err
	}
	if body, err = after.encodeUnit(r.Path, body.Limit); err != nil {
		return nil, err
	}
	return ValueAt(body, r.Path)
}

// ValueAt returns the value at a path.
func ValueAt(body record.Body, path Path) (codec.Stored, error) {
	u, err := unitAt(body, path)
	if err != nil {
		return nil, err
	}
	found, err := u.value.Find(u.rest)
	return found.Value, err
}

// InRoot returns the state of a profile or world with the replacement made. It
// encodes and decodes only the part or row that changes.
func (r Replacement) InRoot(base *Root, limit int64) (*Root, error) {
	alone, err := base.layout.Defaults().withUnit(base, r.Path)
	if err != nil {
		return nil, err
	}
	body, err := new(Encoder).Encode(alone, limit)
	if err != nil {
		return nil, err
	}
	after, err := r.Try(base.layout, body)
	if err != nil {
		return nil, err
	}
	return base.withUnit(after, r.Path)
}

// withUnit returns r with the part or row at a path as it is in from.
func (r *Root) withUnit(from *Root, path Path) (*Root, error) {
	i := slices.IndexFunc(r.layout.defs, func(def *definition) bool { return len(path) > 0 && codec.MarkKey(def.name) == path[0] })
	if i < 0 {
		return nil, errs.New(errs.InvalidInput, "this build has no part for %.200s, so it cannot check a change to it", path)
	}
	def := r.layout.defs[i]
	if !def.isTable || len(path) == 1 {
		return r.WithParts(from, []Definition{def})
	}
	var source, mixed Draft
	source.Begin(from, false)
	theirs, _ := source.readRows(def)
	id := codec.UnmarkKey(path[1])
	value, carried := theirs.get(id), theirs.carried.get(id)
	if value == nil {
		return nil, ErrChanged
	}
	mixed.Begin(r, true)
	table := mixed.writeRows(def, toReplace)
	table.edit(id, func(unsafe.Pointer, bool) unsafe.Pointer { return value })
	if table.carried.delete(id); carried != nil {
		table.carried.edit(id, func(unsafe.Pointer, bool) unsafe.Pointer { return carried })
	}
	err := mixed.Check()
	return mixed.End(), err
}
