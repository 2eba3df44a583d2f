// Package lineage says what a version of a local record descends from, and which
// versions belong together when a folder holds those of several machines. It
// does no I/O and reads no clock.
package lineage

import (
	"cmp"
	"slices"
)

// Machine stands for one folder on one computer. 0 is whichever wrote the
// versions of the first file format, which do not say.
type Machine uint64

// Save names one save of a record. A machine numbers its saves of a record upwards.
type Save struct {
	Machine Machine
	Number  uint64
}

// stretch is saves of one machine, with all the numbers from first to last.
type stretch struct {
	machine     Machine
	first, last uint64
}

// Tie says that a version was committed with a save of another record, or
// descends from one that was.
type Tie struct {
	Record string
	Save   Save
}

// Ancestry is what a version knows of itself. Nobody changes one that is in use.
type Ancestry struct {
	// Stem is how the names of the record's files began when it was written.
	Stem string
	Own  Save
	// Computer is the name that people know Own.Machine by.
	Computer string
	// Depth counts the saves that have led to it.
	Depth uint64
	// Deleted says that it is the marker of a delete.
	Deleted bool
	// Placed says that it was written during a conflict, and that its ties tell
	// which side it is on.
	Placed bool
	// Ties are newest first.
	Ties []Tie
	// stretches hold its own save and those of all its ancestors, oldest first.
	stretches []stretch
	// overruled are the saves of sides that it, or an ancestor, was chosen over, latest first.
	overruled []stretch
}

const (
	// mostStretches is for each machine, which begins one in each session.
	mostStretches = 16
	mostTies      = 32
	mostOverruled = 16
)

// OfFirstFormat stands in for the ancestry that the first file format lacks. The
// version descends from those of a lower sequence, and its id tells it from
// others of the same.
func OfFirstFormat(sequence, id uint64) *Ancestry {
	const idBits = 16
	below := sequence << idBits
	own := below | id&(1<<idBits-1) | 1
	return &Ancestry{Own: Save{Number: own}, Depth: sequence, stretches: []stretch{{0, 0, below}, {0, own, own}}}
}

// Has reports whether a save is the version's own or an ancestor's. a may be nil.
func (a *Ancestry) Has(save Save) bool {
	return a != nil && slices.ContainsFunc(a.stretches, save.isIn)
}

func (save Save) isIn(s stretch) bool {
	return s.machine == save.Machine && s.first <= save.Number && save.Number <= s.last
}

// Overruling returns a with a rival that it is chosen over. a may be nil.
func (a *Ancestry) Overruling(rival *Ancestry) *Ancestry {
	both := *cmp.Or(a, &Ancestry{}).With(rival)
	for _, lost := range rival.stretches {
		if a.Has(Save{lost.machine, lost.last}) {
			continue
		}
		for _, shared := range cmp.Or(a, &Ancestry{}).stretches {
			if (Save{shared.machine, shared.last}).isIn(lost) {
				lost.first = shared.last + 1
			}
		}
		both.overruled = append([]stretch{lost}, both.overruled...)
	}
	return &both
}

// HasOverruled reports whether a save was the last of a session on a side that has lost to a.
func (a *Ancestry) HasOverruled(save Save) bool {
	return slices.ContainsFunc(a.overruled, func(s stretch) bool { return save == Save{s.machine, s.last} })
}

// IsPlainDelete reports whether it is the marker of a delete that was no choice of a side.
func (a *Ancestry) IsPlainDelete() bool { return a.Deleted && len(a.overruled) == 0 }

// Follows reports whether a descends from another version.
func (a *Ancestry) Follows(other *Ancestry) bool { return a.Has(other.Own) && !other.Has(a.Own) }

// Highest returns the number of a machine's last save in the ancestry, or 0.
func (a *Ancestry) Highest(machine Machine) (number uint64) {
	for _, s := range a.stretches {
		if s.machine == machine {
			number = max(number, s.last)
		}
	}
	return number
}

// With returns an ancestry that has all the saves of both. Either may be nil.
func (a *Ancestry) With(other *Ancestry) *Ancestry {
	if a == nil || other == nil {
		return cmp.Or(a, other)
	}
	both := *a
	both.Depth, both.stretches = max(a.Depth, other.Depth), slices.Clone(a.stretches)
	for _, s := range other.stretches {
		both.add(s)
	}
	return &both
}

// add puts a stretch last, joined with those that it touches.
func (a *Ancestry) add(added stretch) {
	a.stretches = slices.DeleteFunc(a.stretches, func(s stretch) bool {
		touches := s.machine == added.machine && s.first <= added.last+1 && added.first <= s.last+1
		if touches {
			added.first, added.last = min(added.first, s.first), max(added.last, s.last)
		}
		return touches
	})
	a.stretches = append(a.stretches, added)
}

// Descend makes a, which has its Own save, the child of parent, or of nothing if
// that is nil. rivals are the known versions that it does not descend from. A
// delete that is no choice of a side forgets what has lost, as it does all history.
func (a *Ancestry) Descend(parent *Ancestry, rivals []*Ancestry, isChoice bool) {
	a.Depth = 1
	if parent != nil {
		a.Depth, a.stretches = parent.Depth+1, slices.Clone(parent.stretches)
	}
	if parent != nil && (!a.Deleted || isChoice) {
		a.overruled = parent.overruled[:min(len(parent.overruled), mostOverruled)]
	}
	a.add(stretch{a.Own.Machine, a.Own.Number, a.Own.Number})
	a.closeOldGaps(rivals)
}

// closeOldGaps bounds the size. A gap between two stretches nearly always holds no
// save at all. One that holds a save of a rival stays open.
func (a *Ancestry) closeOldGaps(rivals []*Ancestry) {
	own := slices.DeleteFunc(slices.Clone(a.stretches), func(s stretch) bool { return s.machine != a.Own.Machine })
	slices.SortFunc(own, func(x, y stretch) int { return cmp.Compare(x.first, y.first) })
	for i := 0; i+mostStretches < len(own); i++ {
		gap := stretch{a.Own.Machine, own[i].last + 1, own[i+1].first - 1}
		endsInGap := func(s stretch) bool { return s.machine == gap.machine && gap.first <= s.last && s.last <= gap.last }
		if slices.ContainsFunc(rivals, func(rival *Ancestry) bool { return slices.ContainsFunc(rival.stretches, endsInGap) }) {
			continue
		}
		// It keeps its place among the oldest, where departure looks first.
		at := slices.IndexFunc(a.stretches, func(s stretch) bool { return s.machine == gap.machine && s.last == own[i].last })
		if at < 0 || gap.first > gap.last {
			return // the stretches of a forged file may overlap
		}
		a.stretches[at].last = own[i+1].last
		a.stretches = slices.DeleteFunc(a.stretches, func(s stretch) bool { return s == own[i+1] })
	}
}

// TieTo adds ties that are older than those it has. Each record gets one at most.
func (a *Ancestry) TieTo(ties ...Tie) {
	for _, tie := range ties {
		if len(a.Ties) < mostTies && !slices.ContainsFunc(a.Ties, func(have Tie) bool { return have.Record == tie.Record }) {
			a.Ties = append(a.Ties, tie)
		}
	}
}

// departure returns a save from the session in which a parted from its rivals.
// There is none if it is an ancestor of one of them.
func (a *Ancestry) departure(rivals []*Version) (save Save, found bool) {
	for _, s := range a.stretches {
		save = Save{s.machine, s.last}
		if !slices.ContainsFunc(rivals, func(rival *Version) bool { return rival.Ancestry != a && rival.Has(save) }) {
			return save, true
		}
	}
	return Save{}, false
}
