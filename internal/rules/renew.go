package rules

import (
	"cmp"
	"time"

	"github.com/savepoint-runtime/savepoint/messages"
)

// Renewed returns the header for a record that is imported or restored over
// another, which may be nil. The record keeps its data version, its save time
// and its details; the rest goes on from over, so a ledger is never rewound. A
// slot becomes the newest through counter.
func Renewed(was, over *messages.Header, name string, counter uint64, now time.Time) *messages.Header {
	header := NextHeader(over, name, "", now)
	header.Kind, header.DataVersion, header.ReadableBy = was.GetKind(), was.GetDataVersion(), was.ReadableBy
	header.SavedAt = was.GetSavedAt()
	if was.GetKind() == messages.RecordKind_RECORD_KIND_SLOT {
		header.Slot = cmp.Or(was.GetSlot(), &messages.SlotHeader{})
		// As the newest of its old line, it would hide that the line was left.
		header.Slot.Counter, header.Slot.Line = counter, counter
	}
	return header
}
