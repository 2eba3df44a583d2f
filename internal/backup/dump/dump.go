// Package dump gives stored records as lines of JSON, without the game's types.
package dump

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state/document"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Line is one record, or an account's places in the indexes. docs/indexes.md describes it.
type Line struct {
	Kind string `json:"kind"`
	// Name is what the game calls the record.
	Name string `json:"name,omitempty"`
	// Record and Item are its key in the store.
	Record string `json:"record"`
	Item   string `json:"item,omitempty"`
	*document.Document
	Indexes map[string]json.RawMessage `json:"indexes,omitempty"`
	Uniques map[string]string          `json:"uniques,omitempty"`
	// Error says why the record cannot be read.
	Error string `json:"error,omitempty"`
}

// Value returns an index value as JSON: a number where JSON has one, and otherwise a string.
func Value(kind storage.IndexType, value storage.IndexValue) json.RawMessage {
	text := kind.Format(value)
	if !kind.IsText() && (!strings.HasPrefix(string(kind), "float") || !math.IsInf(value.Float(), 0)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text) // a string always can be
	return quoted
}

// kindOf takes a nil header for a record that cannot be read.
func kindOf(key storage.Key, header *messages.Header) string {
	isKindless := header.GetKind() == messages.RecordKind_RECORD_KIND_UNSPECIFIED
	switch {
	case key.Space == storage.Accounts:
		return "account"
	case key.Space == storage.Worlds:
		return "world"
	case key.Space == storage.Mail:
		return "letter"
	case key.Item == names.UniquesItem:
		return "uniques"
	case isKindless:
		return "other"
	case key.Space == storage.History:
		return "version"
	}
	return event.Kind(header.GetKind()).String()
}

// lineOf gives a line with an Error for a record that was read and is no use.
func lineOf(ctx context.Context, from *vault.Vault, key storage.Key) (*Line, error) {
	line := &Line{Kind: kindOf(key, nil), Record: key.Name, Item: key.Item}
	stored, err := from.Read(ctx, key)
	var parsed *record.Record
	if err == nil {
		parsed, err = record.Parse(stored.Data, bare.Limit)
	}
	if err == nil {
		header := parsed.Header
		line.Kind, line.Name, line.Uniques = kindOf(key, header), header.GetName(), header.GetUniques()
		header.Indexed, header.IndexedSum, header.Uniques = nil, 0, nil // the line has them in a form that can be read
		line.Document, err = document.Of(parsed)
	}
	switch {
	case errors.Is(err, errs.NotFound):
		return nil, nil
	case vault.Unreadable(err):
		line.Error = err.Error()
	case err != nil:
		return nil, err
	}
	return line, nil
}

// Records gives write the line of each record that is still there, in order. It
// holds only a few in memory, so they are not all of one instant.
func Records(ctx context.Context, from *vault.Vault, keys []storage.Key, write func(*Line) error) error {
	for some := range slices.Chunk(keys, 32) {
		lines := make([]*Line, len(some))
		err := bare.SideBySide(ctx, len(some), func(i int) (err error) {
			lines[i], err = lineOf(ctx, from, some[i])
			return err
		})
		for _, line := range lines {
			if err == nil && line != nil {
				err = write(line)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Held gives write all that is held under a record's name: the record, its history
// and its mail, and an account's slots, unique values and entries. With nothing, it is ErrNotFound.
func Held(ctx context.Context, from *vault.Vault, key storage.Key, write func(*Line) error) error {
	keys := []storage.Key{key}
	for _, space := range []storage.Space{storage.History, storage.Mail} {
		items, err := from.List(ctx, space, key.Name)
		if err != nil {
			return err
		}
		slices.SortFunc(items, func(a, b storage.Key) int { return strings.Compare(a.Item, b.Item) })
		keys = append(keys, items...)
	}
	if key.Space == storage.Accounts {
		slots, err := history.SlotsOf(ctx, from, key)
		if err != nil {
			return err
		}
		keys = append(keys, slots...)
	}
	found := false
	err := Records(ctx, from, keys, func(line *Line) error {
		found = true
		return write(line)
	})
	switch {
	case err == nil && !found:
		return errs.New(errs.NotFound, "nothing is held for it")
	case err != nil || key.Space != storage.Accounts:
		return err
	}
	return entries(ctx, from, key, write)
}

func entries(ctx context.Context, from *vault.Vault, account storage.Key, write func(*Line) error) error {
	indexes, err := from.Indexes(ctx)
	line := &Line{Kind: "entries", Record: account.Name, Indexes: map[string]json.RawMessage{}}
	for _, index := range indexes {
		switch _, entry, err := from.Rank(ctx, index.IndexID, account); {
		case err == nil:
			line.Name, line.Indexes[index.Name] = entry.Account, Value(index.Type, entry.Value)
		case !errors.Is(err, errs.NotFound) && !errors.Is(err, errs.Busy):
			return err
		}
	}
	if err != nil || len(line.Indexes) == 0 {
		return err
	}
	return write(line)
}
