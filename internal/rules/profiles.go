package rules

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/messages"
)

// UntilAutosave returns the time until the next autosave of the nth record to
// be opened. Multiples of the golden ratio spread any number of them evenly.
func UntilAutosave(every time.Duration, nth uint64, now time.Time) time.Duration {
	const goldenRatio = 0x9E3779B97F4A7C15 // its fraction, of 2^64
	phase, _ := bits.Mul64(nth*goldenRatio, uint64(every))
	return every - time.Duration((uint64(now.UnixNano())+phase)%uint64(every))
}

// Named describes a named profile.
type Named struct {
	Key, Name string
	SavedAt   time.Time
	InUse     bool
	Err       error
}

const numberMark = "{Number}"

// NameForNew returns the name of a profile made for a player who has not chosen.
func (p Profiles) NameForNew(existing []Named) string {
	// Where the cut removes the number, all get one name, as without a number.
	for number := 1; ; number++ {
		name := []rune(strings.ReplaceAll(p.NewName, numberMark, strconv.Itoa(number)))
		cut := string(name[:min(len(name), names.MaxProfileName)])
		if number > len(existing) || !slices.ContainsFunc(existing, func(n Named) bool { return n.Name == cut }) {
			return cut
		}
	}
}

// CheckRoom refuses another named profile when there are as many as allowed.
func (p Profiles) CheckRoom(existing []Named) error {
	if len(existing) < p.MaxNamed {
		return nil
	}
	return errs.New(errs.InvalidInput, "there are %d named profiles, and Profiles.MaxNamed is %d; use or delete one", len(existing), p.MaxNamed)
}

// Reusable returns the key of the profile to hand out when there is no room
// for another, or "".
func (p Profiles) Reusable(existing []Named) string {
	free := slices.DeleteFunc(slices.Clone(existing), func(n Named) bool { return n.InUse || n.Err != nil })
	if !p.ReuseOldest || len(free) == 0 {
		return ""
	}
	return slices.MinFunc(free, func(a, b Named) int {
		return cmp.Or(a.SavedAt.Compare(b.SavedAt), cmp.Compare(a.Key, b.Key))
	}).Key
}

// ChosenOn returns the named profile that a user's record has for a machine. One that
// has made no choice gets the last that was made anywhere, and then isOwn is false.
// A store that is not synced has one machine, called "".
func ChosenOn(machine string, user *messages.Header) (key string, isOwn bool) {
	if choice := user.GetChoices()[machine]; choice != nil {
		return choice.GetProfile(), true
	}
	return user.GetChosenProfile(), machine == ""
}

// Choose notes a machine's choice in the header that follows was, which may be nil.
func Choose(machine, key string, next, was *messages.Header) {
	next.ChosenProfile = key
	if machine != "" {
		next.Choices = With(was.GetChoices(), machine, &messages.Choice{Profile: key, Number: was.GetChoices()[machine].GetNumber() + 1})
	}
}

// MergeChoices gives a user's record the later choices that a rival has, and reports
// whether there were any.
func MergeChoices(header, rival *messages.Header) (changed bool) {
	for machine, choice := range rival.GetChoices() {
		if len(header.GetChoices()) > 0 && choice.GetNumber() > header.GetChoices()[machine].GetNumber() {
			header.Choices, changed = With(header.GetChoices(), machine, choice), true
		}
	}
	return changed
}
