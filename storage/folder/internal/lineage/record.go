package lineage

import (
	"cmp"
	"slices"
)

// Version is one version of a record, in however many files it lies.
type Version struct {
	ID uint64
	*Ancestry
	// InCopies says that it is in one of the record's two copies, PutBy that it is in
	// a spare copy, and KeptHere that this machine has made that.
	InCopies, PutBy, KeptHere bool
	// Displaced says that it is in a conflict copy.
	Displaced bool
	// Contents is the same for versions that hold the same. It is needed only of
	// those that Heads returns several of.
	Contents [32]byte
	// SavedAt and the rest are from its header. All but SavedAt are for slots.
	SavedAt, PlayTime int64
	Counter           uint64
	Owner             string
	// IsOwn says that the slot is its owner's alone.
	IsOwn bool
	// Run is the run that a slot holds, or 0. EndedRuns are those that a ledger has as
	// ended, and PaidRuns those whose rewards a profile has had.
	Run                 uint64
	EndedRuns, PaidRuns []uint64
	// RunSaves has the number of the newest save of each run that it holds or is the ledger of.
	RunSaves map[uint64]uint64
	// IsChoice says that it is a user's record that serves to choose a named profile.
	IsChoice bool
}

// Kind says how a record takes part in a conflict.
type Kind uint8

// The kinds of record.
const (
	// Profile is any record that must never seem to be absent while it has a version.
	Profile Kind = iota
	// Slot is absent on a side that has no version of it.
	Slot
	// Merged makes no conflict: its later version is used.
	Merged
)

// Record is all that a folder holds of one record.
type Record struct {
	Kind     Kind
	Versions []*Version
	// BothCopies says that its two copies are sound, and one was written beside the other.
	BothCopies bool
	// Used is the version that this process last read or wrote, or 0.
	Used uint64
}

// Heads returns the versions that no other descends from, and with them one that
// was put back from a backup. The deepest is first.
func (r *Record) Heads(here Machine) []*Version {
	if len(r.Versions) <= 1 {
		return slices.Clone(r.Versions)
	}
	restored := r.putBack(here)
	return slices.DeleteFunc(r.newestFirst(), func(v *Version) bool { return v != restored && r.IsFollowed(v) })
}

// IsFollowed reports whether some version descends from v.
func (r *Record) IsFollowed(v *Version) bool {
	return slices.ContainsFunc(r.Versions, func(later *Version) bool { return later.Follows(v.Ancestry) })
}

func (r *Record) newestFirst() []*Version {
	return slices.SortedFunc(slices.Values(r.Versions), func(a, b *Version) int {
		return cmp.Or(cmp.Compare(b.Depth, a.Depth), cmp.Compare(b.ID, a.ID))
	})
}

// putBack returns the version in the record's copies, if those have left the last
// save that this machine kept: they are older than it, or this machine has played
// on from something else. Unless a conflict copy shows that a sync did it, somebody here has meant it.
func (r *Record) putBack(here Machine) *Version {
	all := r.newestFirst()
	at := slices.IndexFunc(all, func(v *Version) bool { return v.InCopies })
	if at < 0 {
		return nil
	}
	copied := all[at]
	for _, last := range all {
		if !last.KeptHere || last.Displaced || last.Own.Machine != here {
			continue
		}
		if slices.ContainsFunc(all, func(v *Version) bool { return v.InCopies && v.Has(last.Own) }) {
			continue
		}
		// What a delete has ended stays ended, whoever brings its files back.
		isEnded := slices.ContainsFunc(all, func(v *Version) bool { return v.Deleted && v.Has(copied.Own) })
		areOlder := r.BothCopies && !slices.ContainsFunc(all, func(v *Version) bool { return v.InCopies && !last.Has(v.Own) })
		// A backup brings back a spare copy too. A sync has only replaced a copy with the other machine's.
		isBySync := !copied.PutBy && copied.Own.Machine == here &&
			slices.ContainsFunc(all, func(v *Version) bool { return v.InCopies && v.Own.Machine != here && v.Own.Machine != 0 })
		isPlayedOn := !last.Has(copied.Own) && copied.Own.Machine == here && !r.IsFollowed(copied)
		if !isEnded && (areOlder && !isBySync || isPlayedOn) {
			return copied
		}
	}
	return nil
}

// rivals returns Heads, with those that hold the same taken as one: two machines
// that make the same choice, or delete the same slot, have nothing to settle.
func (r *Record) rivals(here Machine) (rivals []*Version) {
	for _, head := range r.Heads(here) {
		twin := slices.IndexFunc(rivals, func(v *Version) bool { return v.Deleted == head.Deleted && v.Contents == head.Contents })
		if twin < 0 {
			rivals = append(rivals, head)
			continue
		}
		both := *rivals[twin]
		if head.ID == r.Used {
			both = *head
		}
		both.Ancestry = both.With(head.Ancestry).With(rivals[twin].Ancestry)
		rivals[twin] = &both
	}
	return rivals
}

// Knows reports whether any version has a save. r may be nil.
func (r *Record) Knows(save Save) bool {
	return r != nil && slices.ContainsFunc(r.Versions, func(v *Version) bool { return v.Has(save) })
}

// hasMet reports whether any version has a save of a machine. r may be nil.
func (r *Record) hasMet(machine Machine) bool {
	return r != nil && slices.ContainsFunc(r.Versions, func(v *Version) bool { return v.Highest(machine) > 0 })
}
