// Package document shows a record as JSON, and compares two.
package document

import (
	"encoding/json"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// Document is all that a record holds.
type Document struct {
	SavedAt   time.Time       `json:"savedAt,omitzero"`
	Header    json.RawMessage `json:"header"`
	Thumbnail []byte          `json:"thumbnail,omitempty"`
	Parts     Parts           `json:"parts"`
	// Levels are the parts that are kept per level.
	Levels map[string]Parts `json:"levels,omitempty"`
}

// Parts are values by name.
type Parts map[string]json.RawMessage

// Of returns a record's document.
func Of(parsed *record.Record) (*Document, error) {
	dumped, err := state.Dump(parsed.Body)
	if err != nil {
		return nil, err
	}
	d := &Document{Thumbnail: parsed.Thumbnail, Parts: Parts{}, Levels: map[string]Parts{}}
	if at := parsed.Header.GetSavedAt(); at != 0 {
		d.SavedAt = time.Unix(0, at).UTC()
	}
	for _, part := range dumped {
		parts := d.Parts
		if part.PerLevel {
			level := codec.MarkKey(part.Level)
			if d.Levels[level] == nil {
				d.Levels[level] = Parts{}
			}
			parts = d.Levels[level]
		}
		parts[codec.MarkKey(part.Name)] = part.JSON
	}
	d.Header, err = protojson.Marshal(parsed.Header)
	return d, err
}
