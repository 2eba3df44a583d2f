package codec

import "slices"

// follow returns the carried fields for each struct of the value as it is now,
// by the struct's number.
//
// Values have no identity, so it goes by evidence, from the outside in: the
// structs directly inside one that has been found are compared with those that
// were there at the load. Where the evidence allows two readings, a struct stays
// unmatched, and its carried fields are left to history.
//
// A migration step fails instead, since its type may lack fields that the game's has.
func (c *Carried) follow(now *instance) (map[int][]*carriedField, *fault) {
	additions := map[int][]*carriedField{}
	m := matcher{Carried: c, queue: [][2]*instance{{c.loaded, now}}, taken: map[*instance]bool{}}
	for i := 0; i < len(m.queue); i++ {
		before, after := m.queue[i][0], m.queue[i][1]
		if len(before.fields) > 0 {
			additions[after.number] = before.fields
		}
		// A step needs to know of every struct whether it is accounted for.
		if before.childrenCarry() || c.migrating {
			m.match(before.children, after.children)
		}
	}
	if c.migrating {
		return additions, m.refuseLoss(now)
	}
	return additions, nil
}

// refuseLoss refuses an edit that has parted a struct from its stored fields. A
// struct counts as removed only if no unmatched one of its type could be it.
func (m *matcher) refuseLoss(now *instance) *fault {
	unmatched := map[*Type]bool{}
	for s := range now.all {
		unmatched[s.t] = unmatched[s.t] || !m.taken[s]
	}
	doubtful := map[*instance]bool{}
	for s := range m.loaded.all {
		doubtful[s] = s != m.loaded && (doubtful[s.parent] || !m.taken[s] && unmatched[s.t])
		// A marked field went into history when a build first found no place for it.
		if i := slices.IndexFunc(s.fields, func(f *carriedField) bool { return !f.marked }); i >= 0 && doubtful[s] {
			return needsMigration("%s lacks the stored field %s, and after this Edit it cannot be told which value that belongs to; "+
				"give the step's type the field, or if it was removed, give the step's part the option Dropped(%[2]s)", s.t.typ, quoted([]byte(s.fields[i].name)))
		}
	}
	return nil
}

// all yields the struct and all those inside it, each after its parent.
func (s *instance) all(yield func(*instance) bool) {
	// A chain of pointers can be longer than the stack is deep.
	for queue := []*instance{s}; len(queue) > 0 && yield(queue[0]); {
		queue = append(queue[1:], queue[0].children...)
	}
}

func (s *instance) childrenCarry() bool {
	return slices.ContainsFunc(s.children, func(child *instance) bool { return child.carries })
}

type matcher struct {
	*Carried
	queue [][2]*instance // the pairs that were found, and that need a look inside
	taken map[*instance]bool

	// Of the siblings being matched:
	sides [2][]*instance
	// moved has those that look as if they came from, or went to, another place.
	moved map[*instance]bool
}

// trait is what the structs of one group have in common.
type trait struct {
	t     *Type
	place place
	hash  uint64
}

func (m *matcher) match(before, after []*instance) {
	m.sides, m.moved = [2][]*instance{before, after}, map[*instance]bool{}

	// Unchanged, and where it was.
	m.group(func(s *instance) (trait, bool) { return trait{s.t, s.place, s.content}, s.place.kind != inSlice }, m.pairSingles)
	// Unchanged, in its slice.
	rivals := m.rivalries()
	m.group(func(s *instance) (trait, bool) { return trait{s.t, s.place, s.content}, s.place.kind == inSlice }, func(before, after []*instance) {
		r := rivals[kinOf(before[0])]
		if !r.disturbed() || r.alike && !r.gained || r.growth >= 0 && slices.EqualFunc(before, after, sameIndex) {
			m.pairTwins(before, after)
		}
	})
	// Unchanged, and elsewhere. Without a name of its own, it may as well be another
	// that was edited into the same numbers.
	m.group(func(s *instance) (trait, bool) { return trait{t: s.t, hash: s.content}, true }, func(before, after []*instance) {
		if before[0].t.naming.sure && !rivals[kinOf(before[0])].disturbed() {
			m.pairSingles(before, after)
		}
		m.suspectMove(before, after)
	})
	// Changed, but the only one left of its name.
	m.group(func(s *instance) (trait, bool) { return trait{t: s.t, hash: s.name}, s.t.naming.field >= 0 }, func(before, after []*instance) {
		switch {
		case len(before) > 1 || len(after) > 1:
		case before[0].place != after[0].place || !before[0].t.naming.sure && !sameIndex(before[0], after[0]):
			m.suspectMove(before, after)
		case !m.moved[before[0]] && !m.moved[after[0]]:
			m.pairSingles(before, after)
		}
	})
	// Changed, in a place that says which one it is.
	m.group(func(s *instance) (trait, bool) { return trait{t: s.t, place: s.place}, s.place.kind != inSlice }, func(before, after []*instance) {
		if m.staysInPlace(before[0], after[0]) {
			m.pairSingles(before, after)
		}
	})
	if m.migrating {
		m.group(func(s *instance) (trait, bool) { return trait{t: s.t, place: s.place}, s.place.kind == inSlice }, m.pairEditedInPlace)
	}
}

// pairEditedInPlace pairs what a step has left unmatched in a slice, by position. It
// may have sorted them too, so there must be only one, or all must carry the same.
func (m *matcher) pairEditedInPlace(before, after []*instance) {
	if slices.EqualFunc(before, after, sameIndex) && (len(before) == 1 && !m.moved[before[0]] && !m.moved[after[0]] || carryAlike(before)) {
		m.pairTwins(before, after)
	}
}

func sameIndex(a, b *instance) bool { return a.index == b.index }

// staysInPlace reports whether a struct that has changed is still the one that was there.
func (m *matcher) staysInPlace(before, after *instance) bool {
	kind := before.place.kind
	switch {
	case kind == embedded, kind == atTop && !m.swappable:
		return true
	case m.moved[before] || m.moved[after]:
		return false
	case m.migrating: // a step edits names too, and its type may show little of a struct
		return true
	case before.t.naming.sure && before.name != after.name:
		return false
	}
	return kind != inField || before.t.count < many
}

// group calls visit with each set of unmatched structs, on both sides, that share a trait.
func (m *matcher) group(traitOf func(*instance) (trait, bool), visit func(before, after []*instance)) {
	groups := map[trait][2][]*instance{}
	for side, structs := range m.sides {
		for _, s := range structs {
			if key, counts := traitOf(s); counts && !m.taken[s] {
				group := groups[key]
				group[side] = append(group[side], s)
				groups[key] = group
			}
		}
	}
	for _, group := range groups {
		if len(group[0]) > 0 && len(group[1]) > 0 {
			visit(group[0], group[1])
		}
	}
}

func (m *matcher) pair(before, after *instance) {
	if m.taken[before], m.taken[after] = true, true; before.carries || m.migrating {
		m.queue = append(m.queue, [2]*instance{before, after})
	}
}

func (m *matcher) pairSingles(before, after []*instance) {
	if len(before) == 1 && len(after) == 1 {
		m.pair(before[0], after[0])
	}
}

// pairTwins pairs structs that the type cannot tell apart, in order. That is safe
// if none has come or gone, or if some have gone and it makes no difference which.
func (m *matcher) pairTwins(before, after []*instance) {
	if len(after) > len(before) || len(after) < len(before) && !carryAlike(before) {
		return
	}
	for i := range after {
		m.pair(before[i], after[i])
	}
}

func (m *matcher) suspectMove(before, after []*instance) {
	for _, s := range slices.Concat(before, after) {
		m.moved[s] = true
	}
}
