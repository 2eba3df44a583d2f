package savepoint

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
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
	Name string
	// ID is set under named or provider keys, where names may repeat. All calls but
	// saves take it in place of Name, and reach this very slot whoever the first player is.
	ID              string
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

// Label returns the name as a menu should show it: as it was typed, or for the
// runtime's own slots "Autosave 2", "Checkpoint" or "Resume". To translate those, go by Kind.
func (s SlotInfo) Label() string { return rules.SlotLabel(s.Name) }

func slotInfoOf(listed actors.ListedSlot) SlotInfo {
	details := listed.Header.GetSlot()
	return SlotInfo{
		Name: listed.Name, ID: listed.ID, Title: details.GetTitle(), Kind: SlotKind(details.GetKind()), Cause: event.Cause(details.GetCause()),
		Level: details.GetLevel(), Location: details.GetLocation(),
		SavedAt: savedAt(listed.Header), PlayTime: time.Duration(details.GetPlayTime()),
		DataVersion: int(listed.Header.GetDataVersion()), Size: listed.Size,
		ProfileKey: details.GetProfileKey(), Tags: maps.Clone(details.GetTags()),
		HasThumbnail: listed.ThumbnailEnd > 0, IsRun: details.GetRunSave() > 0, RunEnded: listed.RunEnded, Err: listed.Err,
	}
}

// Slots lists the slots, newest first. It reads their headers only.
func (g *Game) Slots(ctx context.Context) ([]SlotInfo, error) {
	return actors.Read(ctx, g.game, false, nil, func(w *actors.SlotWork) ([]SlotInfo, error) {
		all, err := w.List(ctx)
		return convert(w.MarkEnded(all), slotInfoOf), err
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
	return actors.Read(ctx, g.game, true, nil, func(w *actors.SlotWork) (string, error) { return w.Current(), nil })
}

// Thumbnail returns a slot's picture, or nil, without reading its body.
func (g *Game) Thumbnail(ctx context.Context, slot string) ([]byte, error) {
	return actors.Read(ctx, g.game, true, rules.CheckSlot(slot), func(w *actors.SlotWork) ([]byte, error) {
		return w.Thumbnail(ctx, slot)
	})
}

// Delete removes a slot and its history for good. It works on a full disk.
func (g *Game) Delete(slot string) *Op {
	return g.askOf("delete slot", slot, nil, &messages.SlotRequest{Action: &messages.SlotRequest_Delete{Delete: &messages.DeleteSlot{Slot: slot}}})
}

// Rename gives a slot another name. It never overwrites ([ErrSlotExists]), and
// refuses a change of case alone.
func (g *Game) Rename(from, to string) *Op {
	fault := rules.CheckOwnSlot(to)
	if fault == nil && names.Slot(from) == names.Slot(to) {
		fault = errs.New(errs.InvalidInput, "%q and %q are one slot: names that differ only in case are the same", from, to)
	}
	rename := &messages.RenameSlot{From: from, To: to}
	return g.askOf("rename slot", from, fault, &messages.SlotRequest{Action: &messages.SlotRequest_Rename{Rename: rename}})
}

func (g *Game) askOf(verb, slot string, fault error, request *messages.SlotRequest) *Op {
	return g.ask(verb, slot, request, cmp.Or(rules.CheckSlot(slot), fault))
}

// History returns a slot's earlier versions, newest first.
func (g *Game) History(ctx context.Context, slot string) ([]Version, error) {
	return actors.Read(ctx, g.game, true, rules.CheckSlot(slot), func(w *actors.SlotWork) ([]Version, error) {
		versions, err := w.History(ctx, slot)
		return convert(versions, versionOf), err
	})
}

// Pin keeps a version in a slot's history however old it gets, or stops doing so.
func (g *Game) Pin(slot, versionID string, pinned bool) *Op {
	pin := &messages.PinSlot{Slot: slot, Version: versionID, Pinned: pinned}
	return g.askOf("pin a version of slot", slot, nil, &messages.SlotRequest{Action: &messages.SlotRequest_Pin{Pin: pin}})
}

// Restore puts a version from history back into its slot, and what the slot held
// into history. The game in play is not changed: Load the slot.
func (g *Game) Restore(slot, versionID string) *Op {
	restore := &messages.RestoreSlot{Slot: slot, Version: versionID}
	return g.askOf("restore slot", slot, nil, &messages.SlotRequest{Action: &messages.SlotRequest_Restore{Restore: restore}})
}

// Conflict means that two machines have each made progress from the same saves.
// Until [Runtime.Resolve] ends it, one side is in use and the others are kept.
type Conflict struct {
	// Person owns the storage, where users are kept apart.
	Person string
	Sides  []Side
}

// Side is one machine's progress in a [Conflict], with what a player needs to choose.
type Side struct {
	// ID stays the same across restarts. Machine is the name of the computer that saved it last.
	ID, Machine string
	InUse       bool
	// Incomplete says that some of its files have not arrived: let the sync finish first.
	Incomplete bool
	// SavedAt is the time of its last save, by that computer's clock.
	SavedAt time.Time
	// PlayTime and the next three are from its newest slot, if it has one.
	PlayTime        time.Duration
	Level, Location string
	Thumbnail       []byte
	// RunEnded says that this slot is of a run that has ended, here or on another side,
	// and that the side has no other to continue.
	RunEnded bool
	// Records are the slots and profiles that it has, of those in which the sides differ.
	// The Key of a profile's own slot reaches it as its SlotInfo.ID does.
	Records []event.Record
}

// Conflicts looks at the folder again, and lists the conflicts that cloud sync or
// a backup has left there: one for each storage at most. It loads nothing.
func (rt *Runtime) Conflicts(ctx context.Context) ([]Conflict, error) {
	found, err := rt.system.Conflicts(ctx)
	var conflicts []Conflict
	for _, one := range found {
		conflict := Conflict{Person: one.Person}
		for _, side := range one.Sides {
			slot := side.Newest.Header.GetSlot()
			conflict.Sides = append(conflict.Sides, Side{
				ID: side.ID, Machine: side.Machine, InUse: side.InUse, Incomplete: side.Incomplete, SavedAt: side.SavedAt,
				PlayTime: time.Duration(slot.GetPlayTime()), Level: slot.GetLevel(), Location: slot.GetLocation(),
				Thumbnail: side.Newest.Thumbnail, RunEnded: side.RunEnded, Records: side.Records,
			})
		}
		conflicts = append(conflicts, conflict)
	}
	return conflicts, err
}

// Resolve ends a conflict in favour of a side, and puts the others into history.
// If that side was not in use, the players' profiles are loaded again, and a game
// that is loaded continues from the side's newest save. An ID that no conflict has
// any longer is [ErrNotFound].
func (rt *Runtime) Resolve(sideID string) *Op { return asOp(rt.system.Resolve(sideID)) }

// HasFiles reports whether Export, Exports and Import work here. They need a
// platform whose players can reach files, and either a storage with a folder or
// Sharing.InDocuments. Otherwise they are [ErrInvalidInput].
func (rt *Runtime) HasFiles() bool { return rt.system.Settings.Sharing.HasFiles }

// Export writes a slot's newest valid copy to a file in the folder of exports,
// whole or not at all. name is 1 to 64 letters, digits, "_", "-" and inner
// spaces. It replaces an earlier export, but no other file ([ErrNameCollision]).
func (g *Game) Export(slot, name string) *Op {
	export := &messages.ExportSlot{Slot: slot, File: name}
	fault := g.checkFile(name, names.CheckFile("export name", name))
	return g.askOf("export slot", slot, fault, &messages.SlotRequest{Action: &messages.SlotRequest_Export{Export: export}})
}

// checkFile returns why a file cannot be used, given the fault in its name.
func (g *Game) checkFile(name string, fault error) error {
	if err := g.game.CheckFiles(); err != nil {
		return err
	}
	if fault != nil {
		g.game.Report.Diagnose(event.ExportNameInvalid, names.Safe(name), "%v", fault)
	}
	return fault
}

// Exports lists the saves among the first 1,000 files in the folder of exports,
// newest first, under the names that Import takes. It reads their headers only.
func (g *Game) Exports(ctx context.Context) ([]SlotInfo, error) {
	return actors.Read(ctx, g.game, false, g.game.CheckFiles(), func(w *actors.SlotWork) ([]SlotInfo, error) {
		all, err := w.Exports(ctx)
		return convert(w.MarkEnded(all), slotInfoOf), err
	})
}

// Import is ImportBytes of a file in the folder of exports.
func (g *Game) Import(slot, name string) *Op {
	// Others name that file, so it need not follow the rule for our own names.
	const longestFileName = 255
	fault := names.Check("export name", name, longestFileName)
	if fault == nil && strings.Contains(filepath.ToSlash(name), "/") {
		fault = errs.New(errs.InvalidInput, "%q is a path; give a name that Exports lists, or read the file and use ImportBytes", name)
	}
	return g.importSlot(&messages.ImportSlot{Slot: slot, File: name}, g.checkFile(name, fault))
}

func (g *Game) importSlot(m *messages.ImportSlot, fault error) *Op {
	fault = cmp.Or(fault, rules.CheckOwnSlot(m.GetSlot()))
	return g.askOf("import into slot", m.GetSlot(), fault, &messages.SlotRequest{Action: &messages.SlotRequest_Import{Import: m}})
}

// ExportBytes returns a slot's newest valid copy, for ImportBytes on any machine.
func (g *Game) ExportBytes(ctx context.Context, slot string) ([]byte, error) {
	return actors.Read(ctx, g.game, true, rules.CheckSlot(slot), func(w *actors.SlotWork) ([]byte, error) {
		pieces, err := w.Export(slot)
		return bytes.Join(pieces, nil), err
	})
}

// ImportBytes stores an exported save in a slot that is free ([ErrSlotExists]).
// It trusts nothing in data, and stores nothing unless every check passes.
func (g *Game) ImportBytes(slot string, data []byte) *Op {
	if err := g.game.Settings.Sharing.CheckImportSize(int64(len(data))); err != nil {
		return g.importSlot(&messages.ImportSlot{Slot: slot}, err)
	}
	return g.importSlot(&messages.ImportSlot{Slot: slot, Data: slices.Clone(data)}, nil)
}
