package lineage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// State has a version for each record, by its name. Nil or a marker means absent.
type State map[string]*Version

// Side is one way in which a conflict can be settled.
type Side struct {
	// ID stays the same while the conflict lasts.
	ID string
	// Versions has the records in which the sides differ.
	Versions State
	InUse    bool
	// Incomplete says that some of it has not arrived.
	Incomplete bool

	state     State
	departure Save
	putBack   bool
	// isAncestor says that it was built on a version which another descends from.
	isAncestor bool
}

// Outcome is what a folder's versions come to.
type Outcome struct {
	// InUse has the versions that load.
	InUse State
	// Sides is empty unless there is a conflict.
	Sides []Side
	// Rivals has the versions of each record that has several to choose from.
	Rivals map[string][]*Version
	// Late has the versions of slots that belong to a side which had lost before they arrived.
	Late map[string][]*Version
	// Incomplete says that part of another machine's commit has not arrived.
	Incomplete bool

	// ended has the runs that have ended on any side. It is set only in a conflict.
	ended map[uint64]bool
}

// HasEnded reports whether a side's version, which may be nil, is of a run that has ended.
func (o *Outcome) HasEnded(v *Version) bool { return v != nil && v.Run != 0 && o.ended[v.Run] }

// folder is the working of one Decide.
type folder struct {
	here    Machine
	records map[string]*Record
	// withLate is records before the late versions are taken out. A side that goes back to
	// a profile which had lost needs that profile's slots.
	withLate map[string]*Record
	names    []string
	rivals   map[string][]*Version
	newest   State
}

// Decide chooses the versions that load. They are the newest, unless that would
// mix two sides or take half of a commit.
func Decide(records map[string]*Record, here Machine) Outcome {
	f := folder{here, maps.Clone(records), records, slices.Sorted(maps.Keys(records)), map[string][]*Version{}, make(State, len(records))}
	outcome := Outcome{InUse: f.newest, Rivals: f.rivals, Late: map[string][]*Version{}}
	for name, r := range records {
		if r.Kind != Slot {
			f.weigh(name)
		}
	}
	for name, r := range records {
		if r.Kind != Slot {
			continue
		}
		if isLate := func(v *Version) bool { return v.ID != r.Used && f.hasLost(v) }; slices.ContainsFunc(r.Versions, isLate) {
			rest := *r
			rest.Versions = slices.DeleteFunc(slices.Clone(r.Versions), isLate)
			// Without a late copy, the other must not pass for a backup that was put back.
			rest.BothCopies = r.BothCopies && !slices.ContainsFunc(r.Versions, func(v *Version) bool { return v.InCopies && isLate(v) })
			f.records[name] = &rest
			outcome.Late[name] = slices.DeleteFunc(r.Heads(here), func(v *Version) bool { return !isLate(v) })
		}
		f.weigh(name)
	}
	outcome.Sides = f.sides()
	outcome.Incomplete = f.isIncomplete(f.newest) || slices.ContainsFunc(outcome.Sides, func(side Side) bool { return side.Incomplete })
	switch {
	case len(outcome.Sides) > 0:
		best := 0
		outcome.ended = f.endedRuns()
		for i := range outcome.Sides {
			if slices.Compare(f.rank(&outcome, i), f.rank(&outcome, best)) > 0 {
				best = i
			}
		}
		outcome.Sides[best].InUse, outcome.InUse = true, outcome.Sides[best].state
	case outcome.Incomplete:
		outcome.InUse = f.lastWhole()
	}
	return outcome
}

// weigh finds a record's rivals, and its newest version.
func (f *folder) weigh(name string) {
	r := f.records[name]
	rivals := r.rivals(f.here)
	if len(rivals) > 0 {
		f.newest[name] = rivals[0]
	}
	if len(rivals) > 1 {
		f.rivals[name] = rivals
	}
	if len(rivals) > 1 && r.Kind == Merged {
		f.newest[name] = cmp.Or(r.putBack(f.here), slices.MaxFunc(rivals, func(a, b *Version) int { return cmp.Compare(a.SavedAt, b.SavedAt) }))
	}
}

// hasLost reports whether a slot's version is tied to a side that was turned down.
// If that side has been played on, it is a rival that has overruled nothing, and the ties decide.
func (f *folder) hasLost(v *Version) bool {
	return !v.Deleted && slices.ContainsFunc(v.Ties, func(t Tie) bool {
		upholds := func(rival *Version) bool { return !slices.ContainsFunc(rival.overruled, t.Save.isIn) }
		return f.isOverruled(f.newest, t) && !slices.ContainsFunc(f.rivals[t.Record], upholds)
	})
}

func (f *folder) isOverruled(state State, tie Tie) bool {
	chosen := state[tie.Record]
	return chosen != nil && f.records[tie.Record].Kind == Profile && slices.ContainsFunc(chosen.overruled, tie.Save.isIn)
}

func (f *folder) isContested(name string) bool {
	return len(f.rivals[name]) > 0 && f.records[name].Kind != Merged
}

// isIncomplete reports whether a version from elsewhere is tied to a save that is not here.
func (f *folder) isIncomplete(state State) bool {
	for _, v := range state {
		if v != nil && v.Own.Machine != f.here && slices.ContainsFunc(v.Ties, func(t Tie) bool { return !f.records[t.Record].Knows(t.Save) }) {
			return true
		}
	}
	return false
}

// stepBack replaces each version that does not fit with the next of its record's
// line, until all fit or none is left.
func (f *folder) stepBack(state State, lines map[string][]*Version, fits func(name string, v *Version) bool) {
	for changed := true; changed; {
		changed = false
		for _, name := range f.names {
			for state[name] != nil && len(lines[name]) > 0 && !fits(name, state[name]) {
				state[name], lines[name], changed = lines[name][0], lines[name][1:], true
			}
		}
	}
}

// fallbacks returns a record's versions besides some, newest first. A slot's end with nil.
func (r *Record) fallbacks(besides ...*Version) []*Version {
	line := slices.DeleteFunc(r.newestFirst(), func(v *Version) bool {
		return slices.ContainsFunc(besides, func(other *Version) bool { return other.ID == v.ID })
	})
	if r.Kind == Slot {
		line = append(line, nil)
	}
	return line
}

// lastWhole returns the newest state in which every tie holds. It gives up no save
// of this machine, and where no such state is left it returns the newest.
func (f *folder) lastWhole() State {
	state, lines := maps.Clone(f.newest), map[string][]*Version{}
	for name, v := range state {
		lines[name] = f.records[name].fallbacks(v)
	}
	isWhole := func(v *Version) bool {
		return !slices.ContainsFunc(v.Ties, func(t Tie) bool {
			isLost := v.Own.Machine == f.here && !f.records[t.Record].Knows(t.Save)
			return !isLost && (state[t.Record] == nil || !state[t.Record].Has(t.Save))
		})
	}
	f.stepBack(state, lines, func(_ string, v *Version) bool { return v.Own.Machine == f.here || isWhole(v) })
	for _, v := range state {
		if v != nil && !isWhole(v) {
			return f.newest
		}
	}
	// A slot that was copied here by itself would wait for its profile for ever.
	for name, v := range f.newest {
		isAwaited := func(t Tie) bool {
			return f.records[t.Record].hasMet(t.Save.Machine) && (state[t.Record] == nil || !state[t.Record].Has(t.Save))
		}
		if state[name] == nil && !slices.ContainsFunc(v.Ties, isAwaited) {
			state[name] = v
		}
	}
	return state
}

// sides returns enough sides to hold every rival.
func (f *folder) sides() (sides []Side) {
	for _, name := range f.names {
		if !f.isContested(name) {
			continue
		}
		for _, rival := range f.rivals[name] {
			if !slices.ContainsFunc(sides, func(s Side) bool { return s.state[name] == rival }) {
				sides = append(sides, f.sideOf(name, rival))
			}
		}
	}
	// A backup with one copy of a record leaves the other, which then looks put back too.
	// It is only an earlier save of the later play, and needs no side of its own.
	if slices.ContainsFunc(sides, func(s Side) bool { return s.putBack && !f.passesOverBackup(s) }) {
		sides = slices.DeleteFunc(sides, func(s Side) bool { return s.isAncestor && f.passesOverBackup(s) })
	}
	// A side is known by the machine on which it began, and then by when.
	slices.SortStableFunc(sides, func(a, b Side) int {
		return cmp.Or(cmp.Compare(a.departure.Machine, b.departure.Machine), cmp.Compare(a.departure.Number, b.departure.Number))
	})
	nth := map[Machine]int{}
	for i := range sides {
		side := &sides[i]
		nth[side.departure.Machine]++
		side.ID, side.Versions = fmt.Sprintf("%08x-%d", uint32(side.departure.Machine), nth[side.departure.Machine]), State{}
		for _, name := range f.names {
			if slices.ContainsFunc(sides, func(other Side) bool { return other.state[name] != side.state[name] }) {
				side.Versions[name] = side.state[name]
			}
		}
		side.Incomplete = f.isIncomplete(side.Versions)
	}
	return sides
}

// passesOverBackup reports whether a side has the later play of a record that was put back.
func (f *folder) passesOverBackup(side Side) bool {
	return slices.ContainsFunc(f.names, func(name string) bool {
		restored, taken := f.records[name].putBack(f.here), side.state[name]
		return f.isContested(name) && restored != nil && taken != nil && taken.Follows(restored.Ancestry)
	})
}

// origin returns how a rival came to be one. A backup begins here, and last of all.
func (f *folder) origin(name string, rival *Version) (departure Save, putBack bool) {
	departure, found := rival.departure(f.rivals[name])
	if !found {
		departure = Save{f.here, ^uint64(0)}
	}
	restored := f.records[name].putBack(f.here)
	return departure, restored != nil && restored.ID == rival.ID
}

// sideOf builds the side that has one rival: of the other records it takes the
// rivals with the same origin, and nothing that is tied to a rival that it lacks.
func (f *folder) sideOf(seedName string, seed *Version) Side {
	side := Side{state: maps.Clone(f.newest), isAncestor: f.records[seedName].IsFollowed(seed)}
	side.departure, side.putBack = f.origin(seedName, seed)
	lines := map[string][]*Version{}
	for name, newest := range f.newest {
		line := []*Version{newest}
		if f.isContested(name) {
			kinship := func(v *Version) []int64 {
				departure, putBack := f.origin(name, v)
				contradicts := slices.ContainsFunc(seed.Ties, func(t Tie) bool { return t.Record == name && !v.Has(t.Save) })
				return []int64{count(!contradicts), count(putBack == side.putBack), count(departure.Machine == side.departure.Machine)}
			}
			line = slices.SortedStableFunc(slices.Values(f.rivals[name]), func(a, b *Version) int { return slices.Compare(kinship(b), kinship(a)) })
		}
		// A profile with no version on this side ends up with the one that it began with.
		side.state[name], lines[name] = line[0], slices.Concat(line[1:], f.withLate[name].fallbacks(line...), line[:1])
	}
	side.state[seedName], lines[seedName] = seed, nil
	f.holdTo(seedName, side.state, lines)
	keepsTies := func(name string, v *Version) bool {
		return !slices.ContainsFunc(v.Ties, func(t Tie) bool {
			return f.isLeftOut(side.state, t) || f.records[name].Kind == Slot && !v.Deleted && f.isOverruled(side.state, t)
		})
	}
	f.stepBack(side.state, lines, keepsTies)

	// A slot that was saved with no player has no ties, and Continue must not find it on the wrong side.
	var last *Version
	for _, name := range f.names {
		v := side.state[name]
		if v != nil && f.records[name].Kind == Slot && f.belongsOnlyTo(side.state, name, v) && (last == nil || v.Counter > last.Counter) {
			last = v
		}
	}
	if last != nil && !last.Deleted {
		f.stepBack(side.state, lines, func(name string, v *Version) bool {
			outranks := f.records[name].Kind == Slot && !v.Placed && len(v.Ties) == 0 && v.ID != last.ID && v.Owner == last.Owner && v.Counter >= last.Counter
			return keepsTies(name, v) && (!outranks || v.Own.Machine == last.Own.Machine && !side.putBack)
		})
	}
	return side
}

// holdTo leaves each record that the seed is tied to, directly or not, only the versions
// that have the save in question. After play on a commit that had only partly arrived,
// no state keeps every tie, and stepping back in search of one would part the seed from
// what it was saved with. So the ties nearest to the seed go before all others.
func (f *folder) holdTo(seedName string, state State, lines map[string][]*Version) {
	held := map[string]bool{seedName: true}
	for ties := slices.Clone(state[seedName].Ties); len(ties) > 0; ties = ties[1:] {
		name, save := ties[0].Record, ties[0].Save
		line := slices.DeleteFunc(slices.Concat([]*Version{state[name]}, lines[name]), func(v *Version) bool { return v == nil || !v.Has(save) })
		if held[name] || len(line) == 0 {
			continue
		}
		// If none fits, the very save stands. Where that is gone, a slot's later ones may all be another side's.
		last := line[0]
		if at := slices.IndexFunc(line, func(v *Version) bool { return v.Own == save }); at >= 0 {
			last, ties = line[at], append(ties, line[at].Ties...)
			// Another machine's play on it that has only partly arrived cannot belong with this machine's own.
			line = slices.DeleteFunc(line, func(v *Version) bool {
				return state[seedName].Own.Machine == f.here && v != last && f.isIncomplete(State{name: v})
			})
		} else if f.records[name].Kind == Slot {
			last = nil
		}
		held[name], state[name], lines[name] = true, line[0], append(line[1:], last)
	}
}

// belongsOnlyTo reports whether a version is a rival, or is tied to a save that some rival lacks.
func (f *folder) belongsOnlyTo(state State, name string, v *Version) bool {
	return f.isContested(name) || slices.ContainsFunc(v.Ties, func(t Tie) bool {
		return state[t.Record] != nil && f.isContested(t.Record) &&
			slices.ContainsFunc(f.rivals[t.Record], func(rival *Version) bool { return !rival.Has(t.Save) })
	})
}

// isLeftOut reports whether a tie is to a save of another side. A save from before
// the sides parted is none, even where its record has no version left to show it.
func (f *folder) isLeftOut(state State, tie Tie) bool {
	taken := state[tie.Record]
	if taken != nil && taken.Has(tie.Save) || !f.records[tie.Record].Knows(tie.Save) {
		return false
	}
	return taken != nil || slices.ContainsFunc(f.records[tie.Record].Versions, func(v *Version) bool { return v.Own == tie.Save })
}

func (f *folder) endedRuns() map[uint64]bool {
	ended := map[uint64]bool{}
	for _, r := range f.records {
		for _, v := range r.Versions {
			for _, run := range slices.Concat(v.EndedRuns, v.PaidRuns) {
				ended[run] = true
			}
		}
	}
	return ended
}

// rank orders the sides. A game that is running stays on its side; then come what
// was put back by hand, a side that has arrived whole, play time, and saves. The time
// in a run that has ended leads nowhere, and counts for less than the run's rewards.
func (f *folder) rank(outcome *Outcome, at int) []int64 {
	side := &outcome.Sides[at]
	var used, playTime, unpaid, saves int64
	for name, v := range side.Versions {
		if v == nil {
			continue
		}
		used += count(v.ID == f.records[name].Used)
		saves += int64(v.Depth) * count(!v.Deleted)
		if outcome.HasEnded(v) {
			unpaid += count(!side.state.hasPaid(v.Run))
		} else {
			playTime = max(playTime, v.PlayTime)
		}
	}
	return []int64{used, count(side.putBack), count(!side.Incomplete), playTime, -unpaid, saves}
}

func (s State) hasPaid(run uint64) bool {
	for _, v := range s {
		if v != nil && slices.Contains(v.PaidRuns, run) {
			return true
		}
	}
	return false
}

func count(is bool) int64 {
	if is {
		return 1
	}
	return 0
}
