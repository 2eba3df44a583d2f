package commit

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/storage"
)

// group is entries that were changed together, and so are saved together.
type group struct{ members []*Entry }

// Change is a new state for an entry, and what must be committed with it.
type Change struct {
	Entry *Entry
	// Root replaces Base. Both are nil to leave the state as it is.
	Base, Root *state.Root
	Writes     []storage.Write
	Amend      Amend
	// Keep puts the stored record into history first.
	Keep rules.Reason
}

// Publish replaces base with root, unless something else has replaced base.
// The caller has the entry's turn.
func (e *Entry) Publish(base, root *state.Root) bool {
	if e.grouped.Load() {
		// A group is pinned under this lock, at one instant.
		e.Queue.mu.Lock()
		defer e.Queue.mu.Unlock()
	}
	e.changedAt.Store(e.reverts.Load())
	return e.root.CompareAndSwap(base, root)
}

// Publish makes all the changes at one instant and joins their entries into a
// group. It makes none, and returns the entry at fault, if one is not loaded
// or not at its Base. The caller has the turn of each entry that has a Root.
func (q *Queue) Publish(changes ...Change) (stale *Entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, change := range changes {
		if root := change.Entry.root.Load(); root == nil || change.Root != nil && root != change.Base {
			return change.Entry
		}
	}
	for _, change := range changes {
		e := change.Entry
		if change.Root != nil {
			e.root.Store(change.Root)
		}
		e.changedAt.Store(e.reverts.Load())
		e.owed.add(owed{writes: change.Writes, keep: change.Keep, rewrite: change.Keep != ""})
		if change.Amend != nil {
			e.owed.amends = append(e.owed.amends, change.Amend)
		}
		join(changes[0].Entry, e)
	}
	return nil
}

// join puts two entries, with their groups, into one group.
func join(a, b *Entry) {
	if a == b || a.group != nil && a.group == b.group {
		return
	}
	if a.groupSize() < b.groupSize() {
		a, b = b, a
	}
	if a.group == nil {
		a.setGroup(&group{members: []*Entry{a}})
	}
	for _, member := range b.members(nil) {
		member.setGroup(a.group)
		a.group.members = append(a.group.members, member)
	}
}

func (e *Entry) setGroup(g *group) {
	e.group = g
	e.grouped.Store(g != nil)
}

func (e *Entry) groupSize() int {
	if e.group == nil {
		return 1
	}
	return len(e.group.members)
}

// members returns the entry's group, using spare if it is alone.
func (e *Entry) members(spare []*Entry) []*Entry {
	if e.group == nil {
		return append(spare, e)
	}
	return e.group.members
}

// othersOf names the rest of a group, sorted. It stops at rules.MostPartners, or
// the headers would grow with the square of a group's size.
func othersOf(members []*Entry, self *Entry) []string {
	var others []string
	for _, member := range members {
		if member != self && member.Name != "" {
			if others = append(others, member.Name); len(others) == rules.MostPartners {
				break
			}
		}
	}
	slices.Sort(others)
	return others
}

// revert takes the members that are not lost back to what is stored.
func revert(members []*Entry, later *afterwards) {
	for _, e := range members {
		e.setGroup(nil)
		if e.lost == nil {
			e.Owner.Unhook()
			held := Held{Header: e.header.Load()}
			held.Root = e.goBack()
			e.reverts.Add(1)
			later.do(func() { e.Owner.Reverted(othersOf(members, e), held) })
		}
	}
}

// goBack returns the state that it has dropped, or nil if that was the stored one.
func (e *Entry) goBack() (dropped *state.Root) {
	if e.version == storage.AnyVersion {
		e.stored = nil // what is stored is not known, and has to be read again
	}
	e.owed = owed{doubt: e.owed.doubt}
	e.takeSetback()
	e.NextSave.Store(nil)
	if dropped = e.root.Swap(e.stored); dropped == e.stored {
		return nil
	}
	return dropped
}
