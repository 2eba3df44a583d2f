package codec

import (
	"bytes"
	"slices"
)

// follow returns the carried fields for each struct of the value as it is now,
// by the struct's number.
//
// Values have no identity, so it goes by evidence, from the outside in: the
// structs directly inside one that has been found are compared with those that
// were there at the load. Where the evidence allows two readings, a struct stays
// unmatched, and its carried fields are left to history.
func (c *Carried) follow(now *instance) map[int][]*carriedField {
	additions := map[int][]*carriedField{}
	m := matcher{Carried: c, queue: [][2]*instance{{c.loaded, now}}}
	for i := 0; i < len(m.queue); i++ {
		before, after := m.queue[i][0], m.queue[i][1]
		if len(before.fields) > 0 {
			additions[after.number] = before.fields
		}
		if before.childrenCarry() {
			m.match(before.children, after.children)
		}
	}
	return additions
}

func (s *instance) childrenCarry() bool {
	return slices.ContainsFunc(s.children, func(child *instance) bool { return child.carries })
}

type matcher struct {
	*Carried
	queue [][2]*instance // the pairs that were found, and that carry something

	// Of the siblings being matched:
	sides [2][]*instance
	taken map[*instance]bool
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
	m.sides, m.taken, m.moved = [2][]*instance{before, after}, map[*instance]bool{}, map[*instance]bool{}

	// Unchanged, and where it was.
	m.group(func(s *instance) (trait, bool) { return trait{s.t, s.place, s.content}, s.place.kind != inSlice }, m.pairSingles)
	// Unchanged, in its slice.
	edited := m.editedSlices()
	m.group(func(s *instance) (trait, bool) { return trait{s.t, s.place, s.content}, s.place.kind == inSlice }, func(before, after []*instance) {
		if first := before[0]; first.t.naming.sure || !edited[trait{t: first.t, place: first.place}] || slices.EqualFunc(before, after, sameIndex) {
			m.pairTwins(before, after)
		}
	})
	// Unchanged, and elsewhere. Without a name, it may as well be another that was
	// edited into the same numbers.
	m.group(func(s *instance) (trait, bool) { return trait{t: s.t, hash: s.content}, true }, func(before, after []*instance) {
		if before[0].t.naming.sure {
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
}

func sameIndex(a, b *instance) bool { return a.index == b.index }

// editedSlices returns the slices that have both lost and gained a value. In
// those, a struct with no name may have been edited into what another one was.
func (m *matcher) editedSlices() map[trait]bool {
	balance := map[trait]int{}
	for side, structs := range m.sides {
		for _, s := range structs {
			balance[trait{s.t, s.place, s.content}] += 2*side - 1
		}
	}
	lost, edited := map[trait]bool{}, map[trait]bool{}
	for value, gain := range balance {
		if value.hash = 0; gain < 0 {
			lost[value] = true
		}
	}
	for value, gain := range balance {
		if value.hash = 0; gain > 0 {
			edited[value] = lost[value]
		}
	}
	return edited
}

// staysInPlace reports whether a struct that has changed is still the one that was there.
func (m *matcher) staysInPlace(before, after *instance) bool {
	kind := before.place.kind
	switch {
	// A migration step edits names too, and its type may show little of a struct.
	case m.migrating, kind == embedded, kind == atTop && !m.swappable:
		return true
	case m.moved[before] || m.moved[after] || before.t.naming.sure && before.name != after.name:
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
	if m.taken[before], m.taken[after] = true, true; before.carries {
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
	differs := func(s *instance) bool {
		return s.childrenCarry() || !slices.EqualFunc(s.fields, before[0].fields, func(a, b *carriedField) bool {
			return a.name == b.name && bytes.Equal(a.value, b.value)
		})
	}
	if len(after) > len(before) || len(after) < len(before) && slices.ContainsFunc(before, differs) {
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
