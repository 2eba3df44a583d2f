package savepoint

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/game"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/slots"
	"github.com/savepoint-runtime/savepoint/messages"
)

// SlotKind says what kind of save a slot holds.
type SlotKind uint8

// The kinds of save.
const (
	SlotManual SlotKind = iota + 1
	SlotAutosave
	SlotCheckpoint
	SlotResume
	SlotImported
)

func (k SlotKind) String() string {
	if k < SlotManual || k > SlotImported {
		return "unknown"
	}
	return [...]string{"manual", "autosave", "checkpoint", "resume", "imported"}[k-1]
}

// SlotInfo is what a slot's header says of it.
type SlotInfo struct {
	// Name is as it was typed. Those of automatic slots start with "@".
	Name            string
	Title           string
	Kind            SlotKind
	Cause           event.Cause
	Level, Location string
	SavedAt         time.Time
	PlayTime        time.Duration
	DataVersion     int
	Size            int64
	// ProfileKey is that of the first local player when it was saved.
	ProfileKey   string
	Tags         map[string]string
	HasThumbnail bool
	IsRun        bool
	// RunEnded says that it is a run that has ended, so a load is [ErrRunEnded].
	// A ledger that is kept in a profile tells that once the profile has loaded.
	RunEnded bool
	// Err says why it cannot be loaded, where its header shows that:
	// [ErrDamaged], [ErrNewerVersion] or [ErrStorageFailed].
	Err error
}

func slotInfoOf(listed slots.Listed) SlotInfo {
	details := listed.Header.GetSlot()
	return SlotInfo{
		Name: listed.Name, Title: details.GetTitle(), Kind: SlotKind(details.GetKind()), Cause: event.Cause(details.GetCause()),
		Level: details.GetLevel(), Location: details.GetLocation(),
		SavedAt: savedAt(listed.Header), PlayTime: time.Duration(details.GetPlayTime()),
		DataVersion: int(listed.Header.GetDataVersion()), Size: listed.Size,
		ProfileKey: details.GetProfileKey(), Tags: maps.Clone(details.GetTags()),
		HasThumbnail: listed.ThumbnailEnd > 0, IsRun: details.GetRunSave() > 0, RunEnded: listed.RunEnded, Err: listed.Err,
	}
}

func slotInfosOf(all []slots.Listed) []SlotInfo {
	infos := make([]SlotInfo, len(all))
	for i, listed := range all {
		infos[i] = slotInfoOf(listed)
	}
	return infos
}

// Slots lists the slots, newest first. It reads their headers only.
func (g *Game) Slots(ctx context.Context) ([]SlotInfo, error) {
	return game.Ask(ctx, g.game, nil, func(w *slots.Writer, first *slots.First) ([]SlotInfo, error) {
		all, err := w.List(ctx)
		return slotInfosOf(w.MarkEnded(first, all)), err
	})
}

// SlotsOf lists the slots that were saved with a profile as the first player's.
func (g *Game) SlotsOf(ctx context.Context, profileKey string) ([]SlotInfo, error) {
	all, err := g.Slots(ctx)
	return slices.DeleteFunc(all, func(info SlotInfo) bool { return info.ProfileKey != profileKey }), err
}

// CurrentSlot returns the slot last loaded or saved by hand, or "". It holds
// across restarts. A new game, or the load of an automatic slot, has none.
func (g *Game) CurrentSlot(ctx context.Context) (string, error) {
	return game.Ask(ctx, g.game, nil, func(w *slots.Writer, first *slots.First) (string, error) { return w.Current(first), nil })
}

// Thumbnail returns a slot's picture, or nil, without reading its body.
func (g *Game) Thumbnail(ctx context.Context, slot string) ([]byte, error) {
	return game.Ask(ctx, g.game, rules.CheckSlot(slot), func(w *slots.Writer, _ *slots.First) ([]byte, error) {
		return w.Thumbnail(ctx, slot)
	})
}

// Delete removes a slot and its history for good. It works on a full disk.
func (g *Game) Delete(slot string) *Op {
	return (*Op)(g.game.Send("delete slot", slot, nil, &messages.DeleteSlot{Slot: slot}, &slots.Cargo{}))
}

// Rename gives a slot another name. It never overwrites ([ErrSlotExists]), and
// refuses a change of case alone.
func (g *Game) Rename(from, to string) *Op { return (*Op)(g.game.Rename(from, to)) }

// History returns a slot's earlier versions, newest first.
func (g *Game) History(ctx context.Context, slot string) ([]Version, error) {
	return game.Ask(ctx, g.game, rules.CheckSlot(slot), func(w *slots.Writer, _ *slots.First) ([]Version, error) {
		versions, err := w.History(ctx, slot)
		return versionsOf(versions), err
	})
}

// Pin keeps a version in a slot's history however old it gets, or stops doing so.
func (g *Game) Pin(slot, versionID string, pinned bool) *Op {
	request := &messages.PinVersion{Slot: slot, Version: versionID, Pinned: pinned}
	return (*Op)(g.game.Send("pin a version of slot", slot, nil, request, &slots.Cargo{}))
}

// Restore puts a version from history back into its slot, and what the slot held
// into history. The game in play is not changed: Load the slot.
func (g *Game) Restore(slot, versionID string) *Op {
	return (*Op)(g.game.Send("restore slot", slot, nil, &messages.RestoreSlot{Slot: slot, Version: versionID}, &slots.Cargo{}))
}
