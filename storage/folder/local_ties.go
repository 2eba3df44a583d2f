package folder

import (
	"maps"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage/folder/internal/lineage"
)

// A new version's ties say which saves of other records it belongs with, and so which side it is on.

// noteRename finds a commit that deletes one slot and writes another.
func noteRename(next []successor) {
	var from, to []*successor
	for i := range next {
		if n := &next[i]; n.record.Kind == lineage.Slot && n.write.Delete {
			from = append(from, n)
		} else if n.record.Kind == lineage.Slot {
			to = append(to, n)
		}
	}
	if len(from) == 1 && len(to) == 1 {
		to[0].renamed = from[0].parent
	}
}

// tie ties a version to the others of its commit, and passes on its parent's ties.
func (l *locals) tie(n successor, a *lineage.Ancestry, together []lineage.Tie, inConflict bool) {
	name := n.record.key.Name
	a.TieTo(slices.DeleteFunc(slices.Clone(together), func(t lineage.Tie) bool { return t.Record == name })...)
	if a.Deleted {
		return
	}
	inherit := func(from *lineage.Ancestry, all bool) {
		for _, t := range from.Ties {
			switch r := l.records[t.Record]; {
			case r == nil || t.Record == name || !r.Knows(t.Save): // another machine would wait for it for ever
			case inConflict && l.outcome.Rivals[t.Record] != nil && !ancestryOf(l.inUse(r)).Has(t.Save):
				// Play on a mix of two sides belongs to the one in use. Tied to both, it would be on neither.
			case all || r.Kind == lineage.Slot && isOfRename(from, r, t):
				a.TieTo(t)
			}
		}
	}
	if n.renamed != nil { // it is on the sides that it was on, whatever has been played since
		a.Placed = n.renamed.Placed
		inherit(n.renamed, true)
	} else {
		l.place(n, a, inConflict)
	}
	// A slot that is saved over keeps nothing of what it was saved with. It stays tied
	// only by a rename, since another machine may play on under the other name.
	if n.parent != nil {
		inherit(n.parent, n.record.Kind != lineage.Slot || n.isRepeat)
	}
}

// isOfRename reports whether a version's tie to another slot has a plain delete at either end.
func isOfRename(from *lineage.Ancestry, to *local, t lineage.Tie) bool {
	return from.IsPlainDelete() || slices.ContainsFunc(to.Versions, func(v *lineage.Version) bool { return v.Own == t.Save && v.IsPlainDelete() })
}

// place ties a slot to its profile. One that is saved during a conflict is tied to the side in
// use: by that profile if it is a rival, and else by all the rivals that Continue could take in its place.
func (l *locals) place(n successor, a *lineage.Ancestry, inConflict bool) {
	// A profile that has not changed is not written with the slot, and belongs with it even so.
	saved := described(n.write)
	if owner := l.records[names.Local(saved.Owner).Name]; owner != nil && owner.Knows(owner.usedSave) {
		a.TieTo(lineage.Tie{Record: owner.key.Name, Save: owner.usedSave})
	}
	if a.Placed = inConflict && n.record.Kind == lineage.Slot; !a.Placed || l.outcome.Rivals[names.Local(saved.Owner).Name] != nil {
		return
	}
	for _, other := range slices.Sorted(maps.Keys(l.outcome.Rivals)) {
		r := l.records[other]
		concerns := !saved.IsOwn || slices.ContainsFunc(r.Versions, func(v *lineage.Version) bool { return v.Owner == saved.Owner })
		if r != n.record && r.Kind != lineage.Merged && l.inUse(r) != nil && concerns {
			a.TieTo(lineage.Tie{Record: other, Save: l.inUse(r).Own})
		}
	}
}
