package rules

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// AutomaticSlot returns the name of one of the runtime's own slots. number,
// from 1, counts autosave slots; owner, unless empty, is a profile's key.
func AutomaticSlot(target messages.Target, number int, owner string) string {
	name := "@autosave-" + strconv.Itoa(number)
	switch target {
	case messages.Target_TARGET_CHECKPOINT_SLOT:
		name = "@checkpoint"
	case messages.Target_TARGET_RESUME_SLOT:
		name = "@resume"
	}
	if owner != "" {
		name += ":" + names.Safe(owner)
	}
	return name
}

var automatic = regexp.MustCompile(`^@(autosave-[0-9]+|checkpoint|resume)(:.*)?$|^-(autosave-[0-9]+|checkpoint|resume)[a-z0-9-]*_[0-9a-f]{32}$`)

// IsAutomatic reports whether a name leads to one of the runtime's own slots.
func IsAutomatic(name string) bool { return automatic.MatchString(names.Fold(name)) }

// SlotLabel returns a slot's name as a menu should show it.
func SlotLabel(name string) string {
	if !IsAutomatic(name) {
		return name
	}
	match := automatic.FindStringSubmatch(names.Fold(name))
	kind := cmp.Or(match[1], match[3]) // the second form is the name of a slot that cannot be read
	return strings.ToUpper(kind[:1]) + strings.Replace(kind[1:], "-", " ", 1)
}

// ThumbnailWait is how long a save waits for a fresh thumbnail.
const ThumbnailWait = 500 * time.Millisecond

// WantsFreshThumbnail reports whether a save that was given no picture asks for
// one. At a quit, or on leaving play, there may be no further frame to take it from.
func WantsFreshThumbnail(cause messages.Cause) bool {
	return cause == messages.Cause_CAUSE_TIMER || cause == messages.Cause_CAUSE_CHECKPOINT
}

// MostAutosaveSlots bounds Slots.AutosaveSlots.
const MostAutosaveSlots = 100

var (
	autosaveName = regexp.MustCompile(`^@autosave-[0-9]+(:.*)?$`)
	autosaveStem = regexp.MustCompile(`^-autosave-[0-9]+[a-z0-9-]*_[0-9a-f]{32}$`)
)

// IsAutosave reports whether key has the form of an autosave slot's.
func IsAutosave(key storage.Key) bool {
	stem, isSlot := names.SlotStem(key)
	return isSlot && autosaveStem.MatchString(stem)
}

// AutosavesWith returns the first count autosave slots of a slot's owner, or
// none if it is no autosave slot.
func AutosavesWith(slot string, count int) (keys []storage.Key) {
	match := autosaveName.FindStringSubmatch(names.Fold(slot))
	for number := 1; match != nil && number <= count; number++ {
		keys = append(keys, names.Slot(AutomaticSlot(messages.Target_TARGET_AUTOSAVES, number, "")+match[1]))
	}
	return keys
}

// CheckSlot refuses a bad slot name.
func CheckSlot(name string) error { return names.Check("slot name", name, names.MaxSlotName) }

// CheckOwnSlot also refuses a name that automatic saves would overwrite.
func CheckOwnSlot(name string) error {
	if err := CheckSlot(name); err != nil || !IsAutomatic(name) {
		return err
	}
	return errs.New(errs.InvalidInput, "the slot name %q is kept for automatic saves; choose another", name)
}

// OwnSlots reports whether each profile has automatic slots of its own, so that
// people who share a machine do not overwrite each other's.
func (p Profiles) OwnSlots() bool { return p.Keys != ByUser }

// IsOwnSlot reports whether a record is named for the slot and the profile in its header, which may be nil.
func IsOwnSlot(key storage.Key, header *messages.Header) bool {
	return names.OwnSlot(header.GetName(), header.GetSlot().GetProfileKey()) == key
}

// SlotKind returns the kind of a save to a target.
func SlotKind(target messages.Target, cause messages.Cause) messages.SlotKind {
	switch {
	case cause == messages.Cause_CAUSE_REQUEST:
		return messages.SlotKind_SLOT_KIND_MANUAL
	case cause == messages.Cause_CAUSE_CHECKPOINT:
		return messages.SlotKind_SLOT_KIND_CHECKPOINT
	case target == messages.Target_TARGET_RESUME_SLOT:
		return messages.SlotKind_SLOT_KIND_RESUME
	}
	return messages.SlotKind_SLOT_KIND_AUTOSAVE
}

// NewestFirst orders slots' headers, which may be nil.
func NewestFirst(a, b *messages.Header) int {
	return cmp.Or(cmp.Compare(b.GetSlot().GetCounter(), a.GetSlot().GetCounter()), cmp.Compare(a.GetName(), b.GetName()))
}

// CounterLeap returns a slot counter that is above those which cannot be read:
// further from the highest one known than counting reaches. The clock covers
// leaps that are not known either.
func CounterLeap(known uint64, now time.Time) uint64 {
	const beyondCounting = 1 << 32
	return max(known+beyondCounting, uint64(max(0, now.UnixNano())))
}

// SetCurrentSlot returns the change to the settings that makes slot an
// owner's current one; with "" there is none.
func SetCurrentSlot(owner, slot string) func(*messages.Header) {
	return func(settings *messages.Header) {
		if settings.CurrentSlots = With(settings.GetCurrentSlots(), owner, slot); slot == "" {
			delete(settings.CurrentSlots, owner)
		}
	}
}

// Occupant is what a save finds in its slot.
type Occupant struct {
	Header     *messages.Header // nil if there is none, or it cannot be read
	Unreadable bool
	// Keep, unless empty, puts it into history whatever its age.
	Keep Reason
}

// Follows reports whether one save, which may be nil, comes after another in the
// same line of play.
func Follows(later, earlier *messages.SlotHeader) bool {
	return later.GetPlaythrough() == earlier.GetPlaythrough() && later.GetLine() == earlier.GetLine() && later.GetCounter() > earlier.GetCounter()
}

// RemoveAccount takes an account's key, which is not for strangers, out of a slot's
// header. The name of an automatic slot holds it too.
func RemoveAccount(header *messages.Header) {
	key := header.GetSlot().GetProfileKey()
	if _, isUser := names.UserKeyOf(names.Local(key)); key == "" || isUser || names.IsNamedKey(key) {
		return
	}
	if header.Slot.ProfileKey = ""; IsAutomatic(header.GetName()) {
		header.Name = ""
	}
}
