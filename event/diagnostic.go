package event

// Diagnostic is a message for the developer about the game's set-up. It is
// logged and sent once per cause.
type Diagnostic struct {
	Code Code
	Text string
}

// Code identifies a kind of Diagnostic. Codes are stable.
type Code string

// The codes.
const (
	SettingOutOfRange   Code = "setting-out-of-range"  // a setting took its default, or its nearest bound
	RecordUnusable      Code = "record-unusable"       // a load failed; Reload or Reset the record
	FieldUnplaced       Code = "field-unplaced"        // a load found stored fields that their type lacks
	UpdateStuck         Code = "update-stuck"          // an Update has run for 10 s
	HeavyPart           Code = "heavy-part"            // a large Part is edited often; use a Table
	PollMissing         Code = "poll-missing"          // hooks wait for a call to Poll
	HookOverwroteUpdate Code = "hook-overwrote-update" // a before-save hook undid an Update that the objects never saw
	NoProvider          Code = "no-provider"           // ByProvider without a function
	ProviderKeyEmpty    Code = "provider-key-empty"    // the provider gave no key
	ProviderKeyInvalid  Code = "provider-key-invalid"  // the provider's key is too long, or not text
	SavingPaused        Code = "saving-paused"         // slots cannot be saved for the saving user
	NotInPlay           Code = "not-in-play"           // a lifecycle save found no game in play
	WaitLimitPassed     Code = "wait-limit-passed"     // a lifecycle save outlasted its limit
	LedgerEscapable     Code = "ledger-escapable"      // switching profiles escapes a ledger kept in one
	RunUnrecorded       Code = "run-unrecorded"        // a run was saved without a usable ledger
	MailUndeliverable   Code = "mail-undeliverable"    // a letter cannot be applied, and stays in its mailbox
	IndexFailed         Code = "index-failed"          // an account has no entry, since an index's function panicked or its profile cannot be loaded
	ExportNameInvalid   Code = "export-name-invalid"   // an export's name breaks the name rule
	ExportNameTaken     Code = "export-name-taken"     // a file that is no export has that name
	NoFiles             Code = "no-files"              // this platform has no files to export or import
	AnswererReplaced    Code = "answerer-replaced"     // the game answers the platform's list of saves itself
)

// Notice is a message for the player.
type Notice struct {
	Kind NoticeKind
	Text string
}

// NoticeKind identifies a Notice. Config.NoticeTexts replaces texts by kind.
type NoticeKind string

// The kinds of notice.
const (
	NoticeLowStorage   NoticeKind = "low-storage"
	NoticeSavingPaused NoticeKind = "saving-paused"
	NoticeSaveFailed   NoticeKind = "save-failed"
	NoticeRecovered    NoticeKind = "recovered"
	NoticeConflict     NoticeKind = "conflict"      // Runtime.Conflicts has something to choose from
	NoticeSyncPending  NoticeKind = "sync-pending"  // part of another machine's save has not arrived
	NoticeFilesMissing NoticeKind = "files-missing" // comes with a Vanished event
)
