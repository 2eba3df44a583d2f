package savepoint

import (
	"time"

	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Version is an earlier version of a slot, profile or world.
type Version struct {
	// ID is what Pin and Restore take.
	ID string
	// Reason is why it was kept: "timed", "migration", "reset", "restore",
	// "replaced", "left", "fork" or "repair".
	Reason      string
	Pinned      bool
	SavedAt     time.Time
	DataVersion int
	Size        int64
	// PlayTime, Level and Location are a slot's, as in [SlotInfo].
	PlayTime        time.Duration
	Level, Location string
	// Err says why it cannot be restored.
	Err error
}

func versionsOf(kept []history.Version) []Version {
	versions := make([]Version, len(kept))
	for i, v := range kept {
		slot := v.Header.GetSlot()
		versions[i] = Version{
			ID: v.ID, Reason: string(v.Reason), Pinned: v.Pinned, SavedAt: savedAt(v.Header),
			DataVersion: int(v.Header.GetDataVersion()), Size: v.Size, Err: v.Err,
			PlayTime: time.Duration(slot.GetPlayTime()), Level: slot.GetLevel(), Location: slot.GetLocation(),
		}
	}
	return versions
}

func savedAt(header *messages.Header) time.Time {
	if header.GetSavedAt() == 0 {
		return time.Time{}
	}
	return time.Unix(0, header.GetSavedAt())
}
