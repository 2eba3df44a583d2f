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
