package savepoint

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vfs/place"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

const mebibyte = 1 << 20

// findings are the diagnostics of a Config.
type findings []event.Diagnostic

func (f *findings) add(code event.Code, format string, args ...any) {
	*f = append(*f, event.Diagnostic{Code: code, Text: fmt.Sprintf(format, args...)})
}

type number interface{ ~int | ~int64 | ~uint8 }

// inRange returns a setting's value, or its default if that is zero or out of range.
func inRange[T number](f *findings, name string, value, standard, least, most T) T {
	if value != 0 && (value < least || value > most) {
		bounds := fmt.Sprintf("outside %v to %v", least, most)
		if int64(most) == math.MaxInt64 {
			bounds = fmt.Sprintf("under %v", least)
		}
		f.add(event.SettingOutOfRange, "%s is %v, %s; %v is used", name, value, bounds, standard)
		return standard
	}
	return cmp.Or(value, standard)
}

// orOff is inRange for a setting that a negative value turns off, to zero.
func orOff[T number](f *findings, name string, value, standard, least, most T) T {
	if value < 0 {
		return 0
	}
	return inRange(f, name, value, standard, least, most)
}

// timeLimit is inRange with the nearest bound for a value out of range.
func timeLimit(f *findings, name string, value, standard time.Duration) time.Duration {
	const least, most = 100 * time.Millisecond, time.Hour
	return inRange(f, name, value, min(max(cmp.Or(value, standard), least), most), least, most)
}

// settings fills in the defaults.
func (c *Config) settings(f *findings) (*rules.Settings, error) {
	namespace, err := names.Namespace(cmp.Or(c.FilePrefix, storage.DefaultNamespace), c.Instance)
	if c.App != "" {
		err = cmp.Or(names.CheckFile("name in Config.App", c.App), err)
	}
	s := &rules.Settings{
		Namespace:         namespace,
		MaxRecordSize:     inRange(f, "MaxRecordSize", c.MaxRecordSize, 256*mebibyte, 1<<10, 2048*mebibyte),
		LowStorageWarning: uint64(orOff(f, "LowStorageWarning", c.LowStorageWarning, 100*mebibyte, 1, math.MaxInt64)),
		Profiles:          c.profileSettings(f),
		Users: rules.Users{
			PrimarySaves: c.Users.PrimarySaves, Follow: c.Users.Follow,
			Prepare: !c.Users.SkipPrepare, PlatformInterface: c.Users.PlatformSaveInterface,
			SaveIcon: c.Users.SaveIcon, ReservedSize: inRange(f, "Users.ReservedSize", c.Users.ReservedSize, 0, 0, math.MaxInt64),
		},
		Slots: rules.Slots{
			AutosaveEvery:       orOff(f, "Slots.AutosaveEvery", c.Slots.AutosaveEvery, time.Minute, time.Second, math.MaxInt64),
			AutosaveSlots:       inRange(f, "Slots.AutosaveSlots", c.Slots.AutosaveSlots, 3, 1, rules.MostAutosaveSlots),
			CheckpointToCurrent: c.Slots.CheckpointToCurrentSlot,
			LedgerInProfile:     c.Slots.LedgerInProfile,
		},
		History:   c.History.settings(f),
		Lifecycle: c.Lifecycle.settings(f),
		Sharing:   c.Sharing.settings(f),
	}
	s.Lifecycle.HasGame = len(c.Game) > 0
	if s.Slots.LedgerInProfile && s.Profiles.Keys != rules.ByUser {
		f.add(event.LedgerEscapable, "with Slots.LedgerInProfile, a player who switches profiles escapes the run ledger; use the shared one")
	}
	return s, err
}

func (c *Config) profileSettings(f *findings) rules.Profiles {
	const newName = "Player {Number}"
	p := rules.Profiles{
		Keys:         rules.Keys(inRange(f, "ProfileKeys", c.ProfileKeys, ByUser, ByUser, ByProvider)),
		Autosave:     orOff(f, "Profiles.Autosave", c.Profiles.Autosave, 10*time.Second, 10*time.Millisecond, math.MaxInt64),
		SaveWithGame: !c.Profiles.NotWithGame,
		KeepGuests:   c.Profiles.KeepGuests,
		NewName:      cmp.Or(c.Profiles.NewName, newName),
		MaxNamed:     inRange(f, "Profiles.MaxNamed", c.Profiles.MaxNamed, 8, 1, 64),
		ReuseOldest:  c.Profiles.ReuseOldest,
	}
	if !utf8.ValidString(p.NewName) {
		f.add(event.SettingOutOfRange, "Profiles.NewName is not valid UTF-8; %q is used", newName)
		p.NewName = newName
	}
	if p.Keys == rules.ByProvider && c.Profiles.Provider == nil {
		f.add(event.NoProvider, "ProfileKeys is ByProvider, and Profiles.Provider is nil; platform users' profiles are used")
	}
	return p
}

func (h HistoryConfig) settings(f *findings) rules.History {
	return rules.History{
		Kept:      orOff(f, "History.Kept", h.Kept, 5, 1, 1000),
		Days:      orOff(f, "History.Days", h.Days, 7, 1, 1000),
		Gap:       orOff(f, "History.Gap", h.Gap, rules.DefaultGap, 1, math.MaxInt64),
		ServerGap: orOff(f, "History.Gap", h.Gap, time.Hour, 1, math.MaxInt64),
	}
}

func (l LifecycleConfig) settings(f *findings) rules.Lifecycle {
	return rules.Lifecycle{
		Client:          l.Client,
		SaveOnFocusLoss: l.SaveOnFocusLoss,
		Target:          messages.Target(inRange(f, "Lifecycle.Target", l.Target, ToAutosaves, ToAutosaves, ToResumeSlot)),
		Unsaved:         slices.Clone(l.LevelsWithoutAutosave),
		AnyLevel:        l.SaveInAnyLevel,
		RespectBlocks:   l.RespectSaveBlocks,
		MinimumGap:      orOff(f, "Lifecycle.MinimumGap", l.MinimumGap, 5*time.Second, 1, 600*time.Second),
		BackgroundLimit: timeLimit(f, "Lifecycle.BackgroundLimit", l.BackgroundLimit, 3*time.Second),
		SessionEndLimit: timeLimit(f, "Lifecycle.SessionEndLimit", l.SessionEndLimit, 4*time.Second),
		QuitLimit:       timeLimit(f, "Lifecycle.QuitLimit", l.QuitLimit, 25*time.Second),
	}
}

func (s SharingConfig) settings(f *findings) rules.Sharing {
	const folder, extension = "SaveExports", "savepoint"
	sharing := rules.Sharing{
		Folder: cmp.Or(s.Folder, folder), Extension: cmp.Or(s.Extension, extension),
		MaxImportSize: inRange(f, "Sharing.MaxImportSize", s.MaxImportSize, 64*mebibyte, mebibyte, 2048*mebibyte),
	}
	if err := names.CheckFile("Sharing.Folder", sharing.Folder); err != nil {
		f.add(event.SettingOutOfRange, "%v; %q is used", err, folder)
		sharing.Folder = folder
	}
	if !names.IsExtension(sharing.Extension) {
		f.add(event.SettingOutOfRange, "Sharing.Extension is %q, not 1 to 16 of a-z and 0-9; %q is used", s.Extension, extension)
		sharing.Extension = extension
	}
	if err := names.CheckFile("Sharing.InDocuments", s.InDocuments); err == nil {
		if documents := place.Documents(); documents != "" {
			sharing.Documents = filepath.Join(documents, s.InDocuments)
		}
	} else if s.InDocuments != "" {
		f.add(event.SettingOutOfRange, "%v; exports go by the saves", err)
	}
	return sharing
}
