package state

import (
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// address tells the stored values of a record apart.
type address struct {
	name     string
	level    string
	perLevel bool
}

func addressOf(s *record.Section) address { return address{s.Name, s.Level, s.PerLevel} }

func (a address) label() record.Label {
	return record.Label{Name: a.name, Level: a.level, PerLevel: a.perLevel}
}

// stored is the sections of one part or table: a run of a body's.
type stored []*record.Section

func (s stored) isTable() bool { return s[0].Encoding == record.Rows }

// likelyRows is a capacity for a table's rows, in proportion to its stored size.
func (s stored) likelyRows() (n int) {
	const usualRow = 64
	for _, section := range s {
		n += 1 + section.Size()/usualRow
	}
	return n
}

// eachStored calls visit with each run of sections that share an address.
func eachStored(sections []*record.Section, visit func(stored) error) error {
	for len(sections) > 0 {
		n := 1
		for n < len(sections) && stored(sections).isTable() && sections[n].Label == sections[0].Label {
			n++
		}
		if err := visit(sections[:n:n]); err != nil {
			return err
		}
		sections = sections[n:]
	}
	return nil
}

// storedIndex is made by its user, so that a small one can stay on the stack.
type storedIndex map[address]stored

func (index storedIndex) add(sections []*record.Section) error {
	return eachStored(sections, func(s stored) error {
		if index[addressOf(s[0])] != nil {
			return errs.New(errs.Damaged, "part %.80q is stored twice", s[0].Name)
		}
		index[addressOf(s[0])] = s
		return nil
	})
}

// locate returns the address of def's value at level, in a record saved at
// home. A part may have been stored before it became per level, or after it
// ceased to be: a carried value belongs to the level at which it was saved.
func locate[V any](index map[address]V, def *definition, level, home string) address {
	carried, local := address{name: def.name}, address{def.name, level, true}
	_, hasCarried := index[carried]
	if def.perLevel {
		if hasCarried && level == home {
			return carried
		}
		return local
	}
	if _, hasLocal := index[local]; hasLocal && !hasCarried {
		return local
	}
	return carried
}

// asCBOR returns a part's content as one CBOR value.
func asCBOR(s *record.Section, content []byte) []byte {
	if s.Encoding == record.CBOR {
		return content
	}
	return codec.AppendBytes(make([]byte, 0, len(content)+9), content)
}

// rowError is the error of a visitor of rows, which has said what it is about.
type rowError struct{ error }

// eachRow calls visit with a table's rows, by id. unpack gives a section's content.
func (s stored) eachRow(unpack func(*record.Section) ([]byte, error), visit func(id string, value []byte) error) error {
	previous, first := "", true
	for _, section := range s {
		content, err := unpack(section)
		if err != nil {
			return err
		}
		err = codec.EachRow(content, func(id, value []byte) error {
			if !first && string(id) <= previous {
				return errs.New(errs.Damaged, "its rows are out of order")
			}
			previous, first = string(id), false
			if err := visit(previous, value); err != nil {
				return rowError{err}
			}
			return nil
		})
		if visited, ok := errors.AsType[rowError](err); ok {
			return visited.error
		}
		if err != nil {
			return blameStored(err, section)
		}
	}
	return nil
}

// unpacker unpacks one section at a time into a buffer that it reuses.
type unpacker struct{ buffer []byte }

func (u *unpacker) unpack(s *record.Section) ([]byte, error) {
	content, err := s.Content(u.buffer)
	if s.Packed() {
		u.buffer = content
	}
	return content, err
}

func unpackToKeep(s *record.Section) ([]byte, error) { return s.Content(nil) }

// Verify checks what record.Parse leaves to loading and needs no schema: that
// every section unpacks, is well formed and within the nesting limit.
func Verify(body record.Body) error { return VerifyWithin(body, 0) }

// What loading and migrating a section or a row takes, besides its values.
const sectionMemory, rowMemory = 2048, 128

// VerifyWithin also refuses more sections and rows than fit in memory bytes,
// unless that is zero.
func VerifyWithin(body record.Body, memory int64) error {
	allowance := codec.NewAllowance(memory)
	if err := allowance.Take(len(body.Sections), sectionMemory); err != nil {
		return codec.Blame(err, "its many parts")
	}
	if err := (storedIndex{}).add(body.Sections); err != nil {
		return err
	}
	var u unpacker
	return eachStored(body.Sections, func(s stored) error {
		if s.isTable() {
			return s.eachRow(u.unpack, func(string, []byte) error { return blameStored(allowance.Take(1, rowMemory), s[0]) })
		}
		content, err := u.unpack(s[0])
		if err != nil || s[0].Encoding != record.CBOR {
			return err
		}
		return blameStored(codec.Check(content), s[0])
	})
}

// blameStored names the section in an error of the codec's, unless that is nil.
func blameStored(err error, s *record.Section) error {
	if err == nil {
		return nil
	}
	return codec.Blame(err, fmt.Sprintf("part %.80q", s.Name))
}
