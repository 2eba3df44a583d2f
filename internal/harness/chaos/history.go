package chaos

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// The most versions that one record's history holds, besides pinned ones and forks.
const (
	mostTimed  = 16
	mostOthers = 20
)

// ownSlots lists the slots that a name can mean now, newest first. It reports whether the model could ask.
func (j *judge) ownSlots() ([]savepoint.SlotInfo, bool) {
	first := j.slotsOwner()
	slots, err := j.session.Slots()
	return slices.DeleteFunc(slots, func(s savepoint.SlotInfo) bool {
		return first != everybody && owner(s.ProfileKey) != first
	}), err == nil && first != somebody
}

// versionsOf returns the versions in the histories of some slots, each once.
func (j *judge) versionsOf(slots []savepoint.SlotInfo) (all []savepoint.Version, known bool) {
	for _, slot := range slots {
		versions, err := sim.Glance(j.session, func(ctx context.Context, rt *savepoint.Runtime) ([]savepoint.Version, error) {
			return rt.Game().History(ctx, slot.Name)
		})
		if err != nil {
			return nil, false
		}
		for _, v := range versions {
			if !slices.ContainsFunc(all, func(other savepoint.Version) bool { return other.ID == v.ID }) {
				all = append(all, v)
			}
		}
	}
	return all, true
}

// noteLeftLine follows the load of a slot. If an automatic slot holds a newer
// save, play leaves that one behind.
func (j *judge) noteLeftLine(l load) {
	g, newest := &j.game, l.newest[l.reader]
	if !l.Has("slot") || !j.calm() || j.damage || j.copies || newest == empty || g.trail[newest].sight == g.trail[g.now].sight {
		return
	}
	slots, known := j.ownSlots()
	if !known || len(slots) == 0 {
		return
	}
	if strings.HasPrefix(slots[0].Name, "@") && slots[0].Name != l.Arg("slot") {
		g.left = &slots[0]
	}
}

// lookAtLeftLine checks that the save which play left behind is still in its
// slot, or else in history.
func (j *judge) lookAtLeftLine() {
	g := &j.game
	if g.left == nil || g.moved || j.slotsOwner() != j.gameOwner() {
		return
	}
	slots, known := j.ownSlots()
	if !known || slices.ContainsFunc(slots, func(s savepoint.SlotInfo) bool { return s.Name == g.left.Name && s.SavedAt.Equal(g.left.SavedAt) }) {
		return
	}
	versions, known := j.versionsOf(slots)
	if known && !slices.ContainsFunc(versions, func(v savepoint.Version) bool { return v.SavedAt.Equal(g.left.SavedAt) }) {
		j.object(fmt.Errorf("play went on from an older save, and the newest, in %s, was replaced without going into history", g.left.Name))
	}
	g.left = nil
}

// lookAtHistories checks the length of every history within reach. A fault may
// keep an old version from being removed, so it looks only if there was none.
func (j *judge) lookAtHistories() {
	if j.everFailed || j.damage || !j.calm() {
		return
	}
	for _, s := range j.seats {
		if versions, err := j.session.History(s.Name); err == nil {
			j.object(checkLength(s.Name, versions))
		}
	}
	slots, _ := j.ownSlots()
	records := map[string][]savepoint.SlotInfo{}
	for _, slot := range slots {
		name := "slot " + slot.Name
		if slot.Kind == savepoint.SlotAutosave && strings.HasPrefix(slot.Name, "@") { // a run's slot has that kind too
			name = "the autosaves"
		}
		records[name] = append(records[name], slot)
	}
	for name, slots := range records {
		versions, _ := j.versionsOf(slots)
		j.object(checkLength(name, versions))
	}
}

func checkLength(record string, versions []savepoint.Version) error {
	timed, others := 0, 0
	for _, v := range versions {
		switch {
		case v.Pinned || v.Reason == "fork":
		case v.Reason == "timed":
			timed++
		default:
			others++
		}
	}
	if timed > mostTimed || others > mostOthers {
		return fmt.Errorf("the history of %s has %d timed versions and %d others; the bounds are %d and %d", record, timed, others, mostTimed, mostOthers)
	}
	return nil
}
