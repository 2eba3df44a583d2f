package saves

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Summary is what a header says of a version, or why it cannot be read.
type Summary struct {
	SavedAt     time.Time `json:"savedAt,omitzero"`
	Revision    uint64    `json:"revision"`
	DataVersion int64     `json:"dataVersion"`
	Size        int64     `json:"size"`
	// Label is a slot's title, a named profile's name or a letter's kind.
	Label    string `json:"label,omitempty"`
	SlotKind string `json:"slotKind,omitempty"`
	Level    string `json:"level,omitempty"`
	Location string `json:"location,omitempty"`
	// PlayTime is in whole seconds.
	PlayTime int64  `json:"playTime,omitempty"`
	IsRun    bool   `json:"isRun,omitempty"`
	Error    string `json:"error,omitempty"`
}

func summarise(head record.Head, err error) Summary {
	header, slot := head.Header, head.Header.GetSlot()
	summary := Summary{
		Revision: header.GetRevision(), DataVersion: header.GetDataVersion(), Size: head.Size,
		Label: cmp.Or(slot.GetTitle(), header.GetLabel()), Level: slot.GetLevel(), IsRun: slot.GetRunSave() > 0,
		Location: slot.GetLocation(), PlayTime: slot.GetPlayTime() / int64(time.Second),
	}
	if header.GetSavedAt() != 0 {
		summary.SavedAt = time.Unix(0, header.GetSavedAt()).UTC()
	}
	if slot != nil {
		summary.SlotKind = strings.ToLower(strings.TrimPrefix(slot.GetKind().String(), "SLOT_KIND_"))
	}
	if err != nil {
		summary.Error = err.Error()
	}
	return summary
}

// Entry is a record in a list.
type Entry struct {
	Place
	Record Ref  `json:"record"`
	Kind   Kind `json:"kind"`
	// Name is exactly as the game gave it, if that is known.
	Name string `json:"name,omitempty"`
	Summary
	RunEnded bool `json:"runEnded,omitempty"`

	slot *messages.Header // nil for other kinds, of which there may be millions
}

// KeysOfKinds returns the keys of the records of some kinds.
func (s *Store) KeysOfKinds(ctx context.Context, kinds ...Kind) ([]storage.Key, error) {
	var keys []storage.Key
	for _, space := range storage.Spaces() {
		if !slices.ContainsFunc(kindRules, func(rule kindRule) bool { return rule.space == space && slices.Contains(kinds, rule.kind) }) {
			continue
		}
		listed, err := s.List(ctx, space, "")
		if err != nil {
			return nil, err
		}
		keys = append(keys, slices.DeleteFunc(listed, func(key storage.Key) bool { return !slices.Contains(kinds, ruleOf(key).kind) })...)
	}
	return keys, nil
}

// Entries lists the records of some kinds from their headers: slots newest
// first, and the rest by name.
func (s *Store) Entries(ctx context.Context, progress backup.Progress, kinds ...Kind) ([]Entry, error) {
	keys, err := s.KeysOfKinds(ctx, kinds...)
	if err != nil {
		return nil, err
	}
	keys = slices.DeleteFunc(keys, unique.IsKey)
	entries, step := make([]Entry, len(keys)), progress("listing", len(keys))
	err = bare.SideBySide(ctx, len(keys), func(i int) error {
		defer step()
		if head, err := s.Head(ctx, keys[i], false); !errors.Is(err, errs.NotFound) {
			entries[i] = s.entryOf(ctx, keys[i], head, err)
		}
		return nil
	})
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Kind == "" })
	nameOwnSlots(entries)
	slices.SortFunc(entries, func(a, b Entry) int {
		if a.Kind != b.Kind {
			return cmp.Compare(a.Kind.rank(), b.Kind.rank())
		}
		return cmp.Or(rules.NewestFirst(a.slot, b.slot), strings.Compare(a.Record.Name, b.Record.Name))
	})
	return entries, err
}

// nameOwnSlots shows a profile's own slot by its name in place of its ID, unless another slot has that name too.
func nameOwnSlots(entries []Entry) {
	uses := map[string]int{}
	for _, entry := range entries {
		if entry.slot != nil {
			uses[names.Fold(entry.Name)]++
		}
	}
	for i, entry := range entries {
		if entry.slot != nil && rules.IsOwnSlot(names.Slot(entry.Record.Name), entry.slot) && uses[names.Fold(entry.Name)] == 1 {
			entries[i].Record.Name = entry.Name
		}
	}
}

func (s *Store) entryOf(ctx context.Context, key storage.Key, head record.Head, err error) Entry {
	entry := Entry{Place: s.Place, Record: refOf(key, head.Header), Kind: ruleOf(key).kind, Name: head.Header.GetName(), Summary: summarise(head, err)}
	if entry.Kind == Slot {
		entry.slot = head.Header
		entry.RunEnded = errors.Is(s.CheckRun(ctx, head.Header.GetSlot(), false), errs.RunEnded)
	}
	return entry
}

func noProgress(string, int) func() { return func() {} }
