package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/messages"
)

const (
	hoursKept = 4
	// The versions that are not timed share these places.
	newestUntimed, longestUntimed = 10, 10
)

// played returns how much play a version holds.
func played(version *messages.Header) time.Duration {
	return time.Duration(cmp.Or(version.GetSlot().GetPlayTime(), version.GetTimeInUse()))
}

// ThinTimed returns those of a record's timed versions, given newest first, that
// history no longer keeps. It never asks what time it is now, so neither a long
// absence nor a wrong clock makes versions expire.
func (h History) ThinTimed(versions []*messages.Header) (surplus []*messages.Header) {
	hours, days := hoursKept, h.Days
	for i := 1; i < len(versions); i++ {
		version, newer := versions[i], versions[i-1]
		keep := i < h.Kept
		if !keep && hours > 0 && !sameHourOfPlay(version, newer) {
			keep, hours = true, hours-1
		}
		if days > 0 && dayOf(version) != dayOf(newer) {
			keep, days = true, days-1
		}
		if !keep {
			surplus = append(surplus, version)
		}
	}
	return surplus
}

func sameHourOfPlay(a, b *messages.Header) bool {
	return a.GetSlot().GetPlaythrough() == b.GetSlot().GetPlaythrough() && played(a)/time.Hour == played(b)/time.Hour
}

// dayOf returns the date of a save in this machine's time zone.
func dayOf(version *messages.Header) string {
	return time.Unix(0, version.GetSavedAt()).Format(time.DateOnly)
}

// ThinUntimed is ThinTimed for the versions that were kept for other reasons.
// Half of the places go to those with the most play, so that any number of games
// that were begun and dropped cannot push out a long one.
func ThinUntimed(versions []*messages.Header) (surplus []*messages.Header) {
	if len(versions) <= newestUntimed+longestUntimed {
		return nil
	}
	older := slices.Clone(versions[newestUntimed:])
	slices.SortStableFunc(older, func(a, b *messages.Header) int { return cmp.Compare(played(b), played(a)) })
	return older[longestUntimed:]
}
