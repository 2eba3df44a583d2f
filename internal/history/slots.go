package history

import (
	"context"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// One owner's autosave slots count as one record. Each version is stored under
// the slot that it was saved to, and their history is all of those together.

// BeforeSlotSave puts into history what a save to a slot calls for. header is the
// save's, complete but for the note of what was kept, which this adds.
func (s *Shelf) BeforeSlotSave(key storage.Key, header *messages.Header, found rules.Occupant) error {
	// The save follows the newest autosave, though it overwrites the oldest.
	lastKey, last := key, found.Header
	autosaves, err := s.Vault.Heads(s.Vault.Context(), rules.AutosavesWith(header.GetName(), s.AutosaveSlots))
	if err != nil {
		return err
	}
	for _, other := range autosaves {
		if other.Header.GetSlot().GetCounter() > last.GetSlot().GetCounter() {
			lastKey, last = other.Key, other.Header
		}
	}
	reason := s.Rules.Keep(storage.Local, last, header.GetDataVersion(), time.Unix(0, header.GetSavedAt()))
	if found.Keep != "" {
		if err := s.Keep(key, found.Keep); err != nil {
			return err
		}
		if lastKey == key {
			reason = ""
		}
	}
	s.Rules.NoteSave(storage.Local, header, last, reason)
	return s.Keep(lastKey, reason)
}

// sharers returns the records that share one history with the record at key,
// itself included, and whether any of the others exists.
func (s *Shelf) sharers(ctx context.Context, key storage.Key) (all []storage.Key, othersExist bool, err error) {
	if !rules.IsAutosave(key) {
		return []storage.Key{key}, false, nil
	}
	existing, err := s.Vault.List(ctx, storage.Local, "")
	if err != nil {
		return nil, false, err
	}
	existing = slices.DeleteFunc(existing, func(other storage.Key) bool { return !rules.IsAutosave(other) })
	own, err := s.Vault.List(ctx, storage.History, key.Name)
	if err != nil {
		return nil, false, err
	}
	// A key holds only a hash of the owner, so the name has to come from a header.
	heads, err := s.Vault.Heads(ctx, slices.Concat(own, existing))
	for _, head := range heads {
		all = rules.AutosavesWith(head.Header.GetName(), rules.MostAutosaveSlots)
		if slices.Contains(all, key) {
			return all, slices.ContainsFunc(existing, func(other storage.Key) bool { return other != key && slices.Contains(all, other) }), nil
		}
	}
	return []storage.Key{key}, false, err
}

// IsShared reports whether the record at key shares its history with one that exists.
func (s *Shelf) IsShared(ctx context.Context, key storage.Key) (bool, error) {
	_, shared, err := s.sharers(ctx, key)
	return shared, err
}
