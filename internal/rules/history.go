package rules

import (
	"time"

	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// History are the settings for earlier versions. Kept of zero turns off those
// kept by time, and no others.
type History struct {
	Kept, Days int
	// Gap is for slots and local profiles, and ServerGap for accounts and worlds.
	Gap, ServerGap time.Duration
}

// DefaultGap is the Gap of a game that sets none.
const DefaultGap = 5 * time.Minute

func (h History) gapIn(space storage.Space) time.Duration {
	if space == storage.Local {
		return h.Gap
	}
	return h.ServerGap
}

// Reason says why a version is put into history. Empty means that it is not.
type Reason string

// The reasons. They are stored, in the names of versions.
const (
	KeptByTime      Reason = "timed"
	BeforeMigration Reason = "migration"
	BeforeReset     Reason = "reset"
	BeforeRestore   Reason = "restore"
	BeforeEdit      Reason = "edit"     // of a value, by a person
	Replaced        Reason = "replaced" // by another playthrough, or unreadable
	LeftBehind      Reason = "left"     // play went on from an older save
	Reverted        Reason = "reverted" // held in memory when the record went back to what is stored
	LostFork        Reason = "fork"
)

// Keep says whether the stored version of a record in a space goes into history
// before a save at dataVersion replaces it.
func (h History) Keep(space storage.Space, stored *messages.Header, dataVersion int64, now time.Time) Reason {
	switch {
	case stored.GetRevision() == 0, stored.GetSlot().GetRunSave() > 0, stored.GetKind() == messages.RecordKind_RECORD_KIND_LEDGER:
		return ""
	case stored.GetDataVersion() < dataVersion:
		return BeforeMigration
	case h.Kept == 0, stored.GetKind() == messages.RecordKind_RECORD_KIND_SETTINGS:
		return ""
	}
	sinceKept := between(stored.GetKeptSavedAt(), stored.GetSavedAt())
	if stored.GetKeptSavedAt() == 0 {
		sinceKept = between(stored.GetCreatedAt(), now.UnixNano())
	}
	pause := between(stored.GetSavedAt(), now.UnixNano())
	if max(sinceKept, pause) >= h.gapIn(space) {
		return KeptByTime
	}
	return ""
}

// between returns how far apart two times are, in either order. Otherwise one
// save under a clock far ahead would stop history for good.
func between(a, b int64) time.Duration { return time.Duration(b - a).Abs() }

// NoteSave brings the fields that space out history up to date in next, the
// header of the save that follows last. kept is why last went into history.
func (h History) NoteSave(space storage.Space, next, last *messages.Header, kept Reason) {
	if last == nil {
		return
	}
	since, gap := between(last.GetSavedAt(), next.GetSavedAt()), h.gapIn(space)
	switch {
	case kept != KeptByTime:
		next.KeptSavedAt = last.GetKeptSavedAt()
	case since >= gap:
		next.KeptSavedAt = next.GetSavedAt() // a pause is no part of the next gap
	default:
		next.KeptSavedAt = last.GetSavedAt()
	}
	// Nobody knows how much of a pause was played. However long it was, it
	// counts as a few minutes.
	if since >= max(gap, DefaultGap) {
		since = DefaultGap
	}
	if next.GetSlot() == nil {
		next.TimeInUse += int64(since)
	}
}

// NextHeader returns the header of the save that follows stored, which is nil
// for a record's first. Its maps and lists are shared with stored's.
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
		PaidRuns:      stored.GetPaidRuns(),
		CounterLeap:   stored.GetCounterLeap(),
		Partners:      PartnersOf(stored),
		MovedFrom:     stored.GetMovedFrom(),
		TimeInUse:     stored.GetTimeInUse(),
	}
	if stored == nil {
		next.CreatedAt = next.SavedAt
	}
	if kept == BeforeReset {
		next.TimeInUse = 0 // so that many resets cannot push the first one's version out
	}
	return next
}
