// Package schema turns stored records into state and back, for one kind of
// holder at the game's data version.
package schema

import (
	"bytes"
	"fmt"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Schema is what a kind of record holds.
type Schema struct {
	Kind    event.Kind
	Layout  *state.Layout
	Version int64
	// ReadableBy, unless nil, is the oldest version that can read this one's records.
	ReadableBy *int64
	Migrations []Migration // by rising To
	Limit      int64
	// IndexValues is nil if there are no indexes. Call it through WorkOutIndexes.
	IndexValues func(*Schema, *state.Root) []byte
	// Diagnose, unless nil, hears of stored fields that a load found no place for.
	Diagnose func(code event.Code, subject, format string, args ...any)
}

// Migration is a step that brings records to a version.
type Migration struct {
	To   int64
	Step state.Step
}

// WorkOutIndexes returns what an account's header holds for the indexes. With nil
// for a root, that says that it has no values.
func (s *Schema) WorkOutIndexes(root *state.Root) []byte { return s.IndexValues(s, root) }

// Parse verifies a record, and that this build can read it.
func (s *Schema) Parse(data []byte) (*record.Record, error) {
	parsed, err := record.Parse(data, s.Limit)
	if err != nil {
		return nil, err
	}
	return parsed, s.Check(parsed.Header)
}

// CheckKind refuses a record of another kind.
func (s *Schema) CheckKind(header *messages.Header) error {
	if kind := event.Kind(header.GetKind()); kind != s.Kind {
		return errs.New(errs.InvalidInput, "it is a %v, not a %v", kind, s.Kind)
	}
	return nil
}

// Check refuses a record of another kind, or of a data version too new to read.
func (s *Schema) Check(header *messages.Header) error {
	if err := s.CheckKind(header); err != nil {
		return err
	}
	if header.GetDataVersion() > s.Version && (header.ReadableBy == nil || header.GetReadableBy() > s.Version) {
		return errs.New(errs.NewerVersion, "its data version is %d and this build's is %d; update the game", header.GetDataVersion(), s.Version)
	}
	return nil
}

// Decode returns a parsed record's state, migrated.
func (s *Schema) Decode(parsed *record.Record) (*state.Root, error) { return s.DecodeWithin(parsed, 0) }

// DecodeWithin refuses values that take more than memory bytes, unless that is zero.
func (s *Schema) DecodeWithin(parsed *record.Record, memory int64) (*state.Root, error) {
	stored := parsed.Header.GetDataVersion()
	options := state.DecodeOptions{Level: parsed.Header.GetSlot().GetLevel(), Newer: stored > s.Version, Memory: memory}
	for _, migration := range s.Migrations {
		if migration.To > stored {
			options.Steps = append(options.Steps, migration.Step)
		}
	}
	root, err := s.Layout.Decode(parsed.Body, options)
	if err != nil || s.Diagnose == nil {
		return root, err
	}
	for _, u := range root.Unplaced() {
		// Once for a type change, and not for each of the players that it touches.
		s.Diagnose(event.FieldUnplaced, fmt.Sprint(s.Kind, u.Part, u.Fields),
			"a %v has the stored fields %q in %s, whose type has no place for them; they are carried along where possible, and kept in history; "+
				"if they were removed on purpose, give the part the option Dropped", s.Kind, u.Fields, u.Part)
	}
	return root, nil
}

// Load is Parse and Decode. The record is nil only if it cannot be parsed.
func (s *Schema) Load(data []byte) (*state.Root, *record.Record, error) {
	parsed, err := s.Parse(data)
	if parsed == nil {
		return nil, nil, err
	}
	var root *state.Root
	if err == nil {
		root, err = s.Decode(parsed)
	}
	return root, parsed, err
}

// Stamp sets the kind and data version of a save whose state was loaded from
// origin, or from nothing. State from a newer build keeps that build's version,
// as it keeps its fields.
func (s *Schema) Stamp(header, origin *messages.Header) {
	header.Kind = messages.RecordKind(s.Kind)
	header.DataVersion, header.ReadableBy = s.Version, s.ReadableBy
	if origin.GetDataVersion() > s.Version {
		header.DataVersion, header.ReadableBy = origin.GetDataVersion(), origin.ReadableBy
	}
}

// OldestReader returns the oldest data version that can read what this one writes.
func (s *Schema) OldestReader() int64 {
	if s.ReadableBy != nil {
		return *s.ReadableBy
	}
	return s.Version
}

// Record returns the bytes of a record that holds root, and stamps header for it.
func (s *Schema) Record(header *messages.Header, thumbnail []byte, root *state.Root) ([]byte, error) {
	body, err := new(state.Encoder).Encode(root, s.Limit)
	if err != nil {
		return nil, err
	}
	s.Stamp(header, nil)
	pieces, err := record.Build(header, thumbnail, body, s.Limit)
	return bytes.Join(pieces, nil), err
}
