package rules

import (
	"time"

	"github.com/savepoint-runtime/savepoint/messages"
)

// History are the settings for earlier versions. Kept of zero turns off those
// kept by time, and no others.
type History struct {
	Kept int
	Gap  time.Duration
}

// Reason says why a version is put into history. Empty means that it is not.
type Reason string

// The reasons. They are stored, in the names of versions.
const (
	KeptByTime      Reason = "timed"
	BeforeMigration Reason = "migration"
	BeforeReset     Reason = "reset"
	BeforeRestore   Reason = "restore"
	Replaced        Reason = "replaced" // by another playthrough, or unreadable
	LostFork        Reason = "fork"
)

// Keep says whether the stored version goes into history before a save at
// dataVersion replaces it.
func (h History) Keep(stored *messages.Header, dataVersion int64, now time.Time) Reason {
	switch {
	case stored.GetRevision() == 0, stored.GetSlot().GetRunSave() > 0, stored.GetKind() == messages.RecordKind_RECORD_KIND_LEDGER:
		return ""
	case stored.GetDataVersion() < dataVersion:
		return BeforeMigration
	case h.Kept == 0, stored.GetKind() == messages.RecordKind_RECORD_KIND_SETTINGS:
		return ""
	}
	apart := stored.GetSavedAt() - stored.GetKeptSavedAt()
	if stored.GetKeptSavedAt() == 0 {
		apart = now.UnixNano() - stored.GetCreatedAt()
	}
	// Either way, or one save under a clock far ahead would stop history for good.
	if max(apart, -apart) >= int64(h.Gap) {
		return KeptByTime
	}
	return ""
}

// NextHeader returns the header of the save that follows stored, which is nil
// for a record's first. Its maps are shared with stored's.
func NextHeader(stored *messages.Header, name string, kept Reason, now time.Time) *messages.Header {
	next := &messages.Header{
		Name:          name,
		Revision:      stored.GetRevision() + 1,
		SavedAt:       now.UnixNano(),
		CreatedAt:     stored.GetCreatedAt(),
		KeptSavedAt:   stored.GetKeptSavedAt(),
		Label:         stored.GetLabel(),
		ChosenProfile: stored.GetChosenProfile(),
		CurrentSlots:  stored.GetCurrentSlots(),
		Runs:          stored.GetRuns(),
		CounterLeap:   stored.GetCounterLeap(),
	}
	if stored == nil {
		next.CreatedAt = next.SavedAt
	}
	if kept == KeptByTime {
		next.KeptSavedAt = stored.GetSavedAt()
	}
	return next
}
