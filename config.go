package savepoint

import (
	"context"
	"log/slog"
	"time"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Config sets up a runtime. It needs one of App, Dir and Storage; every other zero value is
// a safe default. Where a duration or amount can be off, negative means off. A
// setting out of range takes its default, with a diagnostic.
type Config struct {
	// App is the game's name: 1 to 64 letters, digits, "_", "-" and inner spaces.
	// The saves go under it in the platform's own place for a game's data, which
	// in a browser is IndexedDB. Never change it once the game has shipped.
	App string
	// Dir is the folder for the saves, to use instead of App. It is made if need be.
	Dir string
	// Storage is a store to use instead of App or Dir: folder.PerUser(dir),
	// postgres.New(url), or the game's own.
	Storage storage.Store

	// The parts of each kind of holder.
	Profile, Game, World, Settings Schema
	// Version is the game's data version. Raise it with each Migration.
	Version    int
	Migrations []Migration
	// Adopt brings in a live game's existing data. It runs inside the load of a
	// profile that has no record, on a goroutine of the runtime's. To leave the
	// player new, it changes nothing. Its error fails the load. For slots, see
	// [Game.Adopt].
	Adopt func(ctx context.Context, key string, s *State) error
	// Mail lists the kinds of mail that accounts send and take.
	Mail []MailKind
	// Indexes lists the indexes of accounts.
	Indexes []IndexKind
	// Hooks are for a game that keeps its own objects.
	Hooks Hooks

	// ProfileKeys says how local players' profiles are told apart.
	ProfileKeys ProfileKeys
	Profiles    ProfileConfig
	Users       UserConfig
	Slots       SlotConfig
	History     HistoryConfig
	Lifecycle   LifecycleConfig
	Sharing     SharingConfig

	// FilePrefix ("save") starts every file's name, and Instance follows it.
	// Runtimes that differ in either can share a folder.
	FilePrefix, Instance string
	// MaxRecordSize (256 MiB; 1 KiB to 2 GiB) bounds a record, unpacked.
	MaxRecordSize int64
	// LowStorageWarning (100 MiB; can be off) is the free space, in bytes, under
	// which the game and the player are told.
	LowStorageWarning int64

	// Platform, unless nil, reports the host's users and moments.
	Platform platform.Platform
	// Clock, unless nil, is used instead of the system's clock.
	Clock platform.Clock
	// Logger and Slog each take the logs, which hold no save data. With neither,
	// warnings and errors go to standard error.
	Logger *zap.Logger
	Slog   *slog.Logger
	// NoticeTexts replace the English texts of notices.
	NoticeTexts map[event.NoticeKind]string
}

// Hooks copy a game's own objects into state before each save, and out of it
// after each load. Any may be nil. A before-save hook runs as an Update; an
// after-load hook as a View, also for a new game, a new player and a new level.
//
// They run only inside [Runtime.Poll], Flush, Report and Close, so on the
// game's goroutine. Saves and loads wait for that: call Poll once a frame. In a
// browser they also run when the page is hidden, since no frame comes then.
type Hooks struct {
	BeforeGameSave    func(s *State, cause event.Cause) error
	AfterGameLoad     func(s *State, level string) error
	BeforeProfileSave func(p *Player, s *State, cause event.Cause) error
	AfterProfileLoad  func(p *Player, s *State) error
	BeforeWorldSave   func(w *World, s *State, cause event.Cause) error
	AfterWorldLoad    func(w *World, s *State) error
}

// ProfileKeys says how local players' profiles are told apart.
type ProfileKeys uint8

// The ways to key profiles.
const (
	ByUser     ProfileKeys = iota // one per platform user
	ByName                        // players make and choose named profiles
	ByProvider                    // Profiles.Provider gives an account key
)

// ProfileConfig is the settings for profiles.
type ProfileConfig struct {
	// Autosave (10 s; from 10 ms, or off) is how often a changed profile or
	// world saves itself.
	Autosave time.Duration
	// NotWithGame keeps slot saves from saving the local players too.
	NotWithGame bool
	// KeepGuests stores guests' profiles, with the saving user.
	KeepGuests bool

	// NewName ("Player {Number}") names the profile of a player who has not chosen.
	NewName string
	// MaxNamed (8; 1 to 64) bounds the named profiles of a storage.
	MaxNamed int
	// ReuseOldest gives a player for whom there is no room the unused profile
	// saved longest ago, as it is. Otherwise they are refused until they choose.
	ReuseOldest bool

	// Provider gives the account key of a joining local player, under
	// ByProvider. It runs on a goroutine of the runtime's, and may block.
	Provider func(place int, person string) string
}

// UserConfig is the settings for storage that keeps users apart.
type UserConfig struct {
	// PrimarySaves keeps slots with the platform's primary user, in place of
	// the first local player's.
	PrimarySaves bool
	// Follow lets the loaded game move along when the saving user changes.
	// Otherwise it is not saved until a load or a new game.
	Follow bool
	// SkipPrepare opens a user's storage without preparing it.
	SkipPrepare bool
	// PlatformSaveInterface lets the store show the platform's own save dialogs.
	PlatformSaveInterface bool

	// NoSaveInfo leaves a platform's list of saves to the game. Otherwise the
	// runtime describes its files to a Platform that is a platform.SaveLister.
	NoSaveInfo bool
	// SaveIcon is shown with each file in that list.
	SaveIcon string
	// ReservedSize is the space, in bytes, that the platform sets aside for each
	// file. Zero is the file's own size.
	ReservedSize int64
}

// SlotConfig is the settings for the game's saves.
type SlotConfig struct {
	// AutosaveEvery (60 s; from 1 s, or off) is how often a changed game in play is saved.
	AutosaveEvery time.Duration
	// AutosaveSlots (3; 1 to 100) is how many slots autosaves rotate through.
	AutosaveSlots int
	// CheckpointToCurrentSlot saves checkpoints to the current slot, not to "@checkpoint".
	CheckpointToCurrentSlot bool
	// LedgerInProfile keeps the run ledger in the first local player's profile,
	// in place of a shared record.
	LedgerInProfile bool
}

// HistoryConfig is the settings for earlier versions of slots, profiles and
// worlds. Those from before a migration, reset or restore are kept regardless.
type HistoryConfig struct {
	// Kept (5; 1 to 1,000) is how many of the newest timed versions are kept.
	// Before those, one an hour is kept for four hours of play. Off keeps no
	// timed versions at all.
	Kept int
	// Gap (5 min, and 1 h for accounts and worlds) is the time between timed
	// versions. Off keeps one at every save. The last save before a pause of this
	// length is always kept.
	Gap time.Duration
	// Days (7; 1 to 1,000, or off) is how many days of play each keep their last version.
	Days int
}

// LifecycleTarget is where a lifecycle save goes, outside a run.
type LifecycleTarget uint8

// The targets.
const (
	ToAutosaves   LifecycleTarget = iota // the next autosave slot
	ToCurrentSlot                        // or the next autosave slot, while there is none
	ToResumeSlot                         // a slot of its own
)

// LifecycleConfig is the settings for saves at background, quit and session end.
type LifecycleConfig struct {
	// Source, unless nil, reports moments; platform.Signals{} is one.
	Source platform.Source
	// Client says that another machine hosts the game, so it is never saved
	// automatically here. Profiles are.
	Client bool
	// SaveOnFocusLoss also saves when the window loses focus.
	SaveOnFocusLoss bool
	Target          LifecycleTarget
	// LevelsWithoutAutosave, such as title screens, are never in play; with
	// any listed, all other levels are.
	LevelsWithoutAutosave []string
	// SaveInAnyLevel saves at a moment in every unlisted level, in play or not.
	SaveInAnyLevel bool
	// RespectSaveBlocks has save blocks refuse lifecycle saves too.
	RespectSaveBlocks bool
	// MinimumGap (5 s; up to 600 s, or off) is how long after a lifecycle save a
	// save at focus loss must wait.
	MinimumGap time.Duration
	// How long each moment waits for its saves (3 s, 4 s and 25 s; each 0.1 s
	// to 1 h), unless the caller's context has a deadline.
	BackgroundLimit, SessionEndLimit, QuitLimit time.Duration
}

// SharingConfig is the settings for exports and imports.
type SharingConfig struct {
	// InDocuments, set to the game's name, keeps exports under that name in the
	// player's Documents. Otherwise they are by the saves.
	InDocuments string
	// Folder ("SaveExports") holds the exports. It and InDocuments follow the
	// rule for an export's name.
	Folder string
	// Extension ("savepoint") is 1 to 16 lower-case letters and digits.
	Extension string
	// MaxImportSize (64 MiB; 1 MiB to 2,048 MiB) bounds an import, in bytes.
	MaxImportSize int64
}
