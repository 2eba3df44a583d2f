package state

import (
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// Branch is a stored record, or something in it, read without the game's types.
// A table's rows are unpacked only when they are asked for.
type Branch struct {
	// Key is its step in a Path.
	Key string
	// Value is nil for a table, and for what holds parts.
	Value codec.Stored

	sections stored   // of a part or table
	rows     int      // unless zero, the length of a table of which only an excerpt is here
	parts    []Branch // of the record, of its levels, or of one of those
}

// Browse returns the branch that holds all of a body.
func Browse(body record.Body) (Branch, error) {
	var top Branch
	levels := Branch{Key: Levels}
	err := eachStored(body.Sections, func(s stored) (err error) {
		part := Branch{Key: codec.MarkKey(s[0].Name), sections: s}
		if !s.isTable() {
			if part.Value, err = s.value(); err != nil {
				return err
			}
		}
		holder := &top
		if s[0].PerLevel {
			holder = levels.ensure(codec.MarkKey(s[0].Level))
		}
		holder.parts = append(holder.parts, part)
		return nil
	})
	if levels.parts != nil {
		top.parts = append(top.parts, levels)
	}
	return top, err
}

func (b *Branch) ensure(key string) *Branch {
	i := slices.IndexFunc(b.parts, func(other Branch) bool { return other.Key == key })
	if i < 0 {
		i, b.parts = len(b.parts), append(b.parts, Branch{Key: key})
	}
	return &b.parts[i]
}

// value returns what a part holds.
func (s stored) value() (codec.Stored, error) {
	content, err := unpackToKeep(s[0])
	if err != nil {
		return nil, err
	}
	value := asCBOR(s[0], content)
	return value, blameStored(codec.Check(value), s[0])
}

// IsTable reports whether the branch is a table.
func (b Branch) IsTable() bool { return b.sections != nil && b.sections.isTable() }

// IsProtobuf reports whether the branch is a part whose bytes are a protobuf message.
func (b Branch) IsProtobuf() bool {
	return b.sections != nil && b.sections[0].Encoding == record.Protobuf
}

// HasMembers reports whether the branch can hold others.
func (b Branch) HasMembers() bool { return b.Value == nil || b.Value.Form().HasMembers() }

// bytesCounted is about how much of a table Len unpacks.
const bytesCounted = 1 << 20

// Len returns the number of members. For a large table it is an estimate.
func (b Branch) Len() (count int, exact bool) {
	if !b.IsTable() || b.rows > 0 {
		return b.rows + len(b.parts) + b.Value.Len(), true
	}
	runs := b.sections.runs()
	sampled := min(runs, 1+int(int64(runs)*bytesCounted/costOf(b.sections)))
	for i := range sampled {
		rows, _ := b.sections.run(i * runs / sampled) // Page reports the damage
		count += len(rows)
	}
	return count * runs / sampled, sampled == runs
}

// row is a table's row, as it is stored.
type row struct {
	id    string
	value codec.Stored
}

func (r row) branch() Branch { return Branch{Key: codec.MarkKey(r.id), Value: r.value} }

// runs returns the number of runs that a table's rows are stored in.
func (s stored) runs() int { return len(s) }

// run returns the rows of one run.
func (s stored) run(i int) (rows []row, err error) {
	err = s[i:i+1].eachRow(unpackToKeep, func(id string, value []byte) error {
		rows = append(rows, row{id, value})
		return nil
	})
	return rows, err
}

// runOf returns the run that has a row, or would have it.
func (s stored) runOf(id string) (run int, err error) {
	after := sort.Search(s.runs(), func(i int) bool {
		isAfter := false
		failure := s[i:i+1].eachRow(unpackToKeep, func(first string, _ []byte) error {
			isAfter = first > id
			return io.EOF // the other rows do not matter
		})
		if failure != nil && !errors.Is(failure, io.EOF) {
			err = failure
		}
		return isAfter
	})
	return max(after-1, 0), err
}

// Page returns at most count members, and the one that follows them if there is
// one. It starts at the key from unless that is nil; in a table, at the first id
// that is not before it.
func (b Branch) Page(from *string, count int) (page []Branch, next *string, err error) {
	take := func(member Branch) bool {
		if len(page) == count {
			next = &member.Key
		} else {
			page = append(page, member)
		}
		return next == nil
	}
	if b.IsTable() {
		err = b.eachRowFrom(from, take)
		return page, next, err
	}
	for member := range b.members {
		if (from == nil || page != nil || member.Key == *from) && !take(member) {
			break
		}
	}
	return page, next, nil
}

// members yields those of anything but a table.
func (b Branch) members(yield func(Branch) bool) {
	for _, part := range b.parts {
		if !yield(part) {
			return
		}
	}
	for m := range b.Value.Members() {
		if !yield(Branch{Key: m.Key, Value: m.Value}) {
			return
		}
	}
}

func (b Branch) eachRowFrom(from *string, yield func(Branch) bool) (err error) {
	first, start := "", 0
	if from != nil {
		first = codec.UnmarkKey(*from)
		start, err = b.sections.runOf(first)
	}
	for i := start; i < b.sections.runs() && err == nil; i++ {
		var rows []row
		rows, err = b.sections.run(i)
		for _, r := range rows {
			if r.id >= first && !yield(r.branch()) {
				return nil
			}
		}
	}
	return err
}

// Find returns what a path leads to from the branch, or NotFound.
func (b Branch) Find(path Path) (Branch, error) {
	for i, step := range path {
		page, _, err := b.Page(&step, 1)
		if err != nil {
			return Branch{}, err
		}
		if len(page) == 0 || page[0].Key != step {
			return Branch{}, errs.New(errs.NotFound, "it has no value %.200s", path[:i+1])
		}
		b = page[0]
	}
	return b, nil
}
