package codec

import (
	"bytes"
	"slices"
)

// rivalry is what became of structs that could be taken for each other: those of
// one type and name, or with no name, those of one type in one place.
//
// Once any of them has changed, equal content proves nothing by itself. A stack of
// ten arrows that loses one looks just like the stack of nine beside it.
type rivalry struct {
	// lost and gained say whether any content has gone from among them, or is new.
	lost, gained bool
	growth       int
	// alike says that they all carry the same, so it does not matter which is which.
	alike bool
}

func (r rivalry) disturbed() bool { return r.lost || r.gained }

func kinOf(s *instance) trait {
	if s.t.naming.sure {
		return trait{t: s.t, hash: s.name}
	}
	return trait{t: s.t, place: s.place}
}

// rivalries returns the rivalry of each kin that has unmatched structs on both sides.
func (m *matcher) rivalries() map[trait]rivalry {
	found := map[trait]rivalry{}
	m.group(func(s *instance) (trait, bool) { return kinOf(s), true }, func(before, after []*instance) {
		balance := map[uint64]int{}
		for _, s := range before {
			balance[s.content]--
		}
		for _, s := range after {
			balance[s.content]++
		}
		r := rivalry{growth: len(after) - len(before), alike: carryAlike(before)}
		for _, gain := range balance {
			r.lost, r.gained = r.lost || gain < 0, r.gained || gain > 0
		}
		found[kinOf(before[0])] = r
	})
	return found
}

// carryAlike reports whether the structs all carry the same fields, and none inside them does.
func carryAlike(structs []*instance) bool {
	return !slices.ContainsFunc(structs, func(s *instance) bool {
		return s.childrenCarry() || !slices.EqualFunc(s.fields, structs[0].fields, func(a, b *carriedField) bool {
			return a.name == b.name && bytes.Equal(a.value, b.value)
		})
	})
}
