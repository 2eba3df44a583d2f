package rules

import (
	"slices"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// profile is a record that is saved under the default rules. Its revisions
// count the minutes played.
type profile struct {
	now      time.Time
	stored   *messages.Header
	versions []*messages.Header
}

func newProfile() *profile { return &profile{now: time.Date(2030, 1, 1, 8, 0, 0, 0, time.Local)} }

func (p *profile) play(minutes int) {
	h := History{Kept: 5, Days: 7, Gap: DefaultGap}
	for range minutes {
		p.now = p.now.Add(time.Minute)
		reason := h.Keep(storage.Local, p.stored, 0, p.now)
		if reason == KeptByTime {
			p.versions = slices.Insert(p.versions, 0, p.stored)
			surplus := h.ThinTimed(p.versions)
			p.versions = slices.DeleteFunc(p.versions, func(v *messages.Header) bool { return slices.Contains(surplus, v) })
		}
		next := NextHeader(p.stored, "", reason, p.now)
		h.NoteSave(storage.Local, next, p.stored, reason)
		p.stored = next
	}
}

func (p *profile) keeps(t *testing.T, want ...uint64) {
	t.Helper()
	var got []uint64
	for _, version := range p.versions {
		got = append(got, version.GetRevision())
	}
	if !slices.Equal(got, want) {
		t.Errorf("history has minutes %v, want %v", got, want)
	}
}

func TestHistoryThinsToFiveVersionsFourHoursAndSevenDays(t *testing.T) {
	p := newProfile()
	for range 10 {
		p.play(600)
		p.now = p.now.Add(38 * time.Hour)
	}
	p.play(400)
	p.keeps(t, 6396, 6391, 6386, 6381, 6376, 6316, 6256, 6196, 6136, 6000, 5400, 4800, 4200, 3600, 3000, 2400)
}

func TestTheLengthOfAPauseDoesNotChangeWhichHoursAreKept(t *testing.T) {
	for _, pause := range []time.Duration{10 * time.Minute, 6 * time.Hour} {
		p := newProfile()
		p.play(200)
		p.now = p.now.Add(pause)
		p.play(60)
		p.keeps(t, 256, 251, 246, 241, 236, 180, 120, 60)
	}
}

func TestAClockSetFarAheadOrBackNeitherStopsNorWipesHistory(t *testing.T) {
	for _, years := range []int{-50, 50} {
		p := newProfile()
		for range 3 {
			p.play(10)
			p.now = p.now.AddDate(0, 0, 1)
		}
		p.now = p.now.AddDate(years, 0, 0)
		p.play(10)
		p.now = p.now.AddDate(-years, 0, 0)
		p.play(30)
		p.keeps(t, 66, 61, 56, 51, 46, 40, 30, 20, 10)
	}
}

func TestTwentyUntimedVersionsAreTheNewestAndTheLongestPlayed(t *testing.T) {
	var versions []*messages.Header
	for i := range 40 {
		versions = append(versions, &messages.Header{Slot: &messages.SlotHeader{PlayTime: int64(i)}})
	}
	surplus := ThinUntimed(versions)
	if slices.Reverse(surplus); !slices.Equal(surplus, versions[10:30]) {
		t.Errorf("the surplus is %v", surplus)
	}
}
