package rules

import (
	"testing"

	"github.com/savepoint-runtime/savepoint/messages"
)

func TestAnExportedSlotNamesNoAccount(t *testing.T) {
	for _, c := range []struct{ name, key, wantName, wantKey string }{
		{"Day 12", "steam:42", "Day 12", ""},
		{"@autosave-1:steam-42", "steam:42", "", ""},
		{"@autosave-1", "player0", "@autosave-1", "player0"},
	} {
		header := &messages.Header{Name: c.name, Slot: &messages.SlotHeader{ProfileKey: c.key}}
		if RemoveAccount(header); header.GetName() != c.wantName || header.GetSlot().GetProfileKey() != c.wantKey {
			t.Errorf("%q of %q became %v", c.name, c.key, header)
		}
	}
}
