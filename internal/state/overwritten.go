package state

import "unsafe"

// Overwritten returns the name of a part in which some value changed from seen
// to base, and again from base to after; or "". seen may be nil. It goes down to
// single fields and map entries, since two writers may share a part.
func Overwritten(seen, base, after *Root) string {
	if seen == nil || after == nil || seen.Level() != base.Level() {
		return ""
	}
	for i, def := range base.layout.defs {
		changed := seen.values[i] != base.values[i] && base.values[i] != after.values[i]
		if changed && def.changedTwice(seen.value(i), base.value(i), after.value(i)) {
			return def.name
		}
	}
	return ""
}

func (def *definition) changedTwice(a, b, c unsafe.Pointer) bool {
	if !def.isTable {
		return def.valueChangedTwice(a, b, c)
	}
	x, y, z := (*rows)(a), (*rows)(b), (*rows)(c)
	// A row that only the last state has was not changed before it.
	for _, table := range []*rows{x, y} {
		for id := range table.root.rows {
			if def.valueChangedTwice(x.get(id), y.get(id), z.get(id)) {
				return true
			}
		}
	}
	return false
}

// valueChangedTwice takes nil for a row that is not there.
func (def *definition) valueChangedTwice(a, b, c unsafe.Pointer) bool {
	if a != nil && b != nil && c != nil {
		return def.plan.ChangedTwice(a, b, c)
	}
	same := func(a, b unsafe.Pointer) bool { return a == b || a != nil && b != nil && def.plan.Equal(a, b) }
	return !same(a, b) && !same(b, c)
}
