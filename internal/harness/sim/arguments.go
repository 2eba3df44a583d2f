package sim

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/platform"
)

// The holders that need no introduction.
const (
	GameName     = "game"
	SettingsName = "settings"
)

const (
	maxNumber   = 1_000_000
	maxPlace    = 15
	maxDuration = 30 * 24 * time.Hour
)

// argumentKinds check each <argument>, and return it in its one spelling.
var argumentKinds = map[string]func(string) (string, error){
	"name": newName, "player": name, "world": name, "holder": name, "other": name,

	"account": text, "person": text, "profile": text, "new-name": text, "slot": text, "level": text,
	"file": text, "key": text, "title": text, "value": text,

	"amount": number(-maxNumber, maxNumber), "place": number(0, maxPlace), "version": number(1, maxNumber),
	"count": number(0, maxNumber), "calls": number(0, maxNumber), "times": number(1, maxNumber),
	"bytes": number(0, 1<<30), "duration": duration, "debris": debris,

	"item": oneOf(Items), "setting": keyOf(settings), "moment": keyOf(moments), "error": keyOf(sentinels),
	"event": oneOf(eventNames), "notice": oneOf(notices), "diagnostic": oneOf(diagnostics),
	"actor": keyOf(actorKinds), "switch": oneOf([]string{"on", "off"}), "copy": oneOf([]string{"newer", "older", "each"}),
	"machine": oneOf(machineNames), "side": oneOf([]string{"in-use", "other"}),
	"hook": oneOf([]string{BeforeSave, AfterLoad}), "status": oneOf([]Status{Loading, Playing, SignedOut, Unusable, Gone}),
}

func text(word string) (string, error) { return word, nil }

var namePattern = regexp.MustCompile(`^\pL[\pL\pM\pN_-]{0,31}$`)

func name(word string) (string, error) {
	if !namePattern.MatchString(word) {
		return "", fmt.Errorf("%q is no name; use up to 32 letters, digits, _ and -, starting with a letter", word)
	}
	return strings.ToLower(word), nil
}

func newName(word string) (string, error) {
	word, err := name(word)
	if word == GameName || word == SettingsName {
		return "", fmt.Errorf("%q is taken; choose another name", word)
	}
	return word, err
}

func number(least, most int) func(string) (string, error) {
	return func(word string) (string, error) {
		if n, err := strconv.Atoi(word); err != nil || n < least || n > most {
			return "", fmt.Errorf("%q is no whole number from %d to %d", word, least, most)
		}
		return word, nil
	}
}

func duration(word string) (string, error) {
	word = strings.ToLower(word)
	if d, err := time.ParseDuration(word); err != nil || d < 0 || d > maxDuration {
		return "", fmt.Errorf("%q is no time up to 720h; write it as 500ms, 10s, 5m or 2h", word)
	}
	return word, nil
}

var debrisSeeds = map[string]uint64{
	"nothing": crashfs.DropAll, "everything": crashfs.KeepAll, "zeros": crashfs.ZeroData, "data": crashfs.KeepData,
}

func debris(word string) (string, error) {
	if _, err := number(0, 1<<30)(word); err == nil {
		return word, nil
	}
	word, err := keyOf(debrisSeeds)(word)
	return strconv.FormatUint(debrisSeeds[word], 10), err
}

var unhyphenated = strings.NewReplacer("-", "", "_", "")

// oneOf also takes a choice as Go spells it: ErrSignedOut for signed-out.
func oneOf[T ~string](choices []T) func(string) (string, error) {
	words, bySpelling := make([]string, len(choices)), map[string]string{}
	for i, choice := range choices {
		words[i], bySpelling[unhyphenated.Replace(string(choice))] = string(choice), string(choice)
	}
	return func(word string) (string, error) {
		if choice, found := bySpelling[strings.TrimPrefix(unhyphenated.Replace(strings.ToLower(word)), "err")]; found {
			return choice, nil
		}
		return "", fmt.Errorf("%q is unknown; did you mean %q? The choices are %s", word, nearest(word, words), strings.Join(words, ", "))
	}
}

func keyOf[V any](choices map[string]V) func(string) (string, error) {
	return oneOf(slices.Sorted(maps.Keys(choices)))
}

var moments = map[string]platform.Moment{
	"background": platform.Background, "foreground": platform.Foreground, "focus-lost": platform.FocusLost,
	"quit": platform.Quit, "session-end": platform.SessionEnd,
}

// notDurable always comes with a cause, which is the better name for the error.
const notDurable = "not-durable"

var sentinels = map[string]error{
	"busy": savepoint.ErrBusy, "not-found": savepoint.ErrNotFound, "invalid-input": savepoint.ErrInvalidInput,
	"damaged": savepoint.ErrDamaged, "newer-version": savepoint.ErrNewerVersion,
	"migration-failed": savepoint.ErrMigrationFailed, "storage-failed": savepoint.ErrStorageFailed,
	"low-storage": savepoint.ErrLowStorage, "signed-out": savepoint.ErrSignedOut, "slot-exists": savepoint.ErrSlotExists,
	"name-collision": savepoint.ErrNameCollision, "run-ended": savepoint.ErrRunEnded, "older-copy": savepoint.ErrOlderCopy,
	"blocked": savepoint.ErrBlocked, "in-use": savepoint.ErrInUse, "taken-over": savepoint.ErrTakenOver,
	"no-game": savepoint.ErrNoGame, "overloaded": savepoint.ErrOverloaded, "pending": savepoint.ErrPending,
	"closed": savepoint.ErrClosed, "timed-out": errTimedOut, "hook-failed": ErrHookFailed, notDurable: savepoint.ErrNotDurable,
}

// ErrorName returns the name by which a scenario expects an error, or "".
func ErrorName(err error) (found string) {
	if err == nil {
		return ""
	}
	for name, sentinel := range sentinels {
		if name != notDurable && errors.Is(err, sentinel) && (found == "" || name < found) {
			found = name
		}
	}
	return found
}

var notices = []event.NoticeKind{event.NoticeLowStorage, event.NoticeSavingPaused, event.NoticeSaveFailed, event.NoticeRecovered,
	event.NoticeConflict, event.NoticeSyncPending, event.NoticeFilesMissing}

var diagnostics = []event.Code{
	event.SettingOutOfRange, event.RecordUnusable, event.UpdateStuck, event.HeavyPart, event.PollMissing,
	event.NoProvider, event.ProviderKeyEmpty, event.ProviderKeyInvalid, event.SavingPaused, event.NotInPlay,
	event.WaitLimitPassed, event.LedgerEscapable, event.RunUnrecorded, event.MailUndeliverable,
	event.ExportNameInvalid, event.ExportNameTaken, event.NoFiles, event.AnswererReplaced, event.HookOverwroteUpdate,
}
