package rules

import (
	"math"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Sharing are the settings for exports.
type Sharing struct {
	// HasFiles says that there is a folder for exports, and players can reach it.
	HasFiles bool
	// Documents, unless empty, is the game's folder in the player's documents.
	Documents         string
	Folder, Extension string
	MaxImportSize     int64
}

// MaxSharedHeader is far less than a header of our own may take, since every
// list of slots or exports reads it again.
const MaxSharedHeader = 64 << 10

// MaxLevelName is in bytes.
const MaxLevelName = 1024

// mostCounted leaves what a stranger's save counts so much room that it never wraps.
const mostCounted = math.MaxInt64 / 2

// MaxUnpacked bounds what an import unpacks to.
func (s Sharing) MaxUnpacked() int64 { return 2 * s.MaxImportSize }

// MaxMemory bounds what an import's values take once loaded.
func (s Sharing) MaxMemory() int64 { return 4 * s.MaxImportSize }

// CheckImportSize refuses an import past the limit, before it is read.
func (s Sharing) CheckImportSize(size int64) error {
	if size > s.MaxImportSize {
		return errs.New(errs.InvalidInput, "the save has %d bytes, and Sharing.MaxImportSize is %d", size, s.MaxImportSize)
	}
	return nil
}

// CheckSharedHeader refuses an export whose header ends past the limit.
func CheckSharedHeader(end int) error {
	if end > MaxSharedHeader {
		return errs.New(errs.InvalidInput, "its title, tags and other details take %d bytes, and those of a shared save may take %d", end, MaxSharedHeader)
	}
	return nil
}

// CheckStranger refuses a shared save's header if no game writes the like, or
// if it is newer than version. Its claim that older builds can read it counts
// for nothing: later saves would keep its version, and so miss their migrations.
func CheckStranger(header *messages.Header, version int64) error {
	slot := header.GetSlot()
	switch {
	case header.GetDataVersion() < 0, slot.GetPlayTime() < 0, slot.GetPlayTime() > mostCounted, slot.GetRunSave() > mostCounted:
		return errs.New(errs.Damaged, "its data version, play time or count of saves is impossible")
	case len(slot.GetLevel()) > MaxLevelName:
		return errs.New(errs.Damaged, "its level's name is over %d bytes long", MaxLevelName)
	case header.GetDataVersion() > version:
		return errs.New(errs.NewerVersion, "its data version is %d and this build's is %d; update the game", header.GetDataVersion(), version)
	}
	return nil
}

// MarkImported makes a renewed header that of an import by a profile. fresh is
// random. It keeps the import from passing for a playthrough that is here, or
// for the copy of its run that is being played.
func MarkImported(header *messages.Header, profileKey string, fresh uint64, now time.Time) {
	header.SavedAt = max(0, min(header.GetSavedAt(), now.UnixNano()))
	slot := header.GetSlot()
	slot.Kind, slot.ProfileKey = messages.SlotKind_SLOT_KIND_IMPORTED, profileKey
	if slot.GetRunSave() > 0 {
		slot.RunCopy = fresh
	} else {
		slot.Playthrough = fresh
	}
}
