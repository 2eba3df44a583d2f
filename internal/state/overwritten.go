package state

import (
	"reflect"
	"unsafe"
)

// Overwritten returns the name of a part in which some value changed from seen
// to base, and again from base to after; or "". seen may be nil. It goes down to
// single fields and map entries, since two writers may share a part.
func Overwritten(seen, base, after *Root) string {
	if seen == nil || after == nil || seen.Level() != base.Level() {
		return ""
	}
	for i, def := range base.layout.defs {
		a, b, c := seen.values[i], base.values[i], after.values[i]
		if a != b && b != c && def.changedTwice(a, b, c) {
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
	at := func(value unsafe.Pointer) reflect.Value { return reflect.NewAt(def.valueType, value).Elem() }
	same := func(a, b unsafe.Pointer) bool { return a == b || a != nil && b != nil && def.plan.Equal(a, b) }
	return !same(a, b) && !same(b, c) && changedTwice(at(a), at(b), at(c))
}

func changedTwice(a, b, c reflect.Value) bool {
	switch {
	case !a.IsValid() || !b.IsValid() || !c.IsValid():
	case a.Kind() == reflect.Struct && hasOnlyExportedFields(a.Type()):
		for i := range a.NumField() {
			if changedTwice(a.Field(i), b.Field(i), c.Field(i)) {
				return true
			}
		}
		return false
	case a.Kind() == reflect.Map:
		for _, key := range append(a.MapKeys(), b.MapKeys()...) {
			if changedTwice(a.MapIndex(key), b.MapIndex(key), c.MapIndex(key)) {
				return true
			}
		}
		return false
	}
	return differ(a, b) && differ(b, c)
}

func hasOnlyExportedFields(t reflect.Type) bool {
	for field := range t.Fields() {
		if !field.IsExported() {
			return false
		}
	}
	return true
}

func differ(a, b reflect.Value) bool {
	return a.IsValid() != b.IsValid() || a.IsValid() && !reflect.DeepEqual(a.Interface(), b.Interface())
}
