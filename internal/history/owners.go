package history

import (
	"context"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Under provider keys a local player is an account. Only a slot's header says whose
// it is, so one whose header cannot be read is nobody's.

// AccountOf returns the account that a slot, or a version of one, belongs to.
func AccountOf(header *messages.Header) (account storage.Key, ok bool) {
	return names.SlotAccount(header.GetSlot().GetProfileKey())
}

// SlotsByAccount returns the slots that belong to accounts.
func SlotsByAccount(ctx context.Context, from *vault.Vault) (map[storage.Key][]vault.Listed, error) {
	heads, err := from.HeadsIn(ctx, storage.Local, "", func(key storage.Key) bool {
		_, isSlot := names.SlotStem(key)
		return isSlot
	})
	all := map[storage.Key][]vault.Listed{}
	for _, head := range heads {
		if head.Err != nil && !vault.Unreadable(head.Err) {
			return nil, head.Err
		} else if account, ok := AccountOf(head.Header); ok {
			all[account] = append(all[account], head)
		}
	}
	return all, err
}

// SlotsOf returns the history of an account's slots, and after that the slots.
func SlotsOf(ctx context.Context, from *vault.Vault, account storage.Key) ([]storage.Key, error) {
	all, err := SlotsByAccount(ctx, from)
	if err != nil {
		return nil, err
	}
	var slots, versions []storage.Key
	var histories []string
	for _, slot := range all[account] {
		slots = append(slots, slot.Key)
		// An autosave slot that has been deleted may have left versions to the others.
		for _, key := range append(rules.AutosavesWith(slot.Header.GetName(), rules.MostAutosaveSlots), slot.Key) {
			histories = append(histories, key.Name)
		}
	}
	slices.Sort(histories)
	for _, name := range slices.Compact(histories) {
		heads, err := from.HeadsIn(ctx, storage.History, name, nil)
		if err != nil {
			return nil, err
		}
		for _, head := range heads {
			// In the first release all profiles shared their slots, so a version may be another's.
			if owner := head.Header.GetSlot().GetProfileKey(); owner == "" || names.Account(owner) == account {
				versions = append(versions, head.Key)
			}
		}
	}
	return append(versions, slots...), nil
}
