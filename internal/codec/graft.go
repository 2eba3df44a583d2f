package codec

import "math"

// Graft appends the value fresh, which t encoded, together with the
// struct fields of stored that t lacks. stored is an earlier state of the same
// value that t has decoded.
//
// Struct fields are matched by name, map entries by key, and array elements by
// position. A slice's elements have no identity: one is matched to a stored
// element that is equal in all that t knows, or else to the only stored element
// left that has its first field, which is usually an id.
func (t *Type) Graft(out, fresh, stored []byte) []byte {
	for t.kind == kindPointer {
		t = t.elem
	}
	if t.kind != kindStruct && (t.elem == nil || t.elem.kind < kindSlice) {
		return append(out, fresh...) // no struct is in it
	}
	now, before := split(fresh), split(stored)
	if len(before.items) == 0 || now.major != before.major {
		return append(out, fresh...)
	}
	switch t.kind {
	case kindStruct:
		return t.graftFields(out, now, before)
	case kindMap:
		earlier := before.byKey()
		out = AppendMapHead(out, len(now.items)/2)
		for i := 0; i < len(now.items); i += 2 {
			out = t.elem.Graft(append(out, now.items[i]...), now.items[i+1], earlier[string(now.items[i])])
		}
		return out
	case kindSlice, kindArray:
		earlier := make([][]byte, len(now.items))
		copy(earlier, before.items)
		if t.kind == kindSlice {
			earlier = t.elem.match(now.items, before.items)
		}
		out = appendHead(out, majorArray, uint64(len(now.items)))
		for i, element := range now.items {
			out = t.elem.Graft(out, element, earlier[i])
		}
		return out
	}
	return append(out, fresh...)
}

func (t *Type) graftFields(out []byte, now, before parts) []byte {
	var unknown []byte
	count := len(t.fields)
	for i := 0; i < len(before.items); i += 2 {
		name, _ := (&reader{data: before.items[i]}).text()
		if _, known := t.byName[string(name)]; !known {
			unknown = append(append(unknown, before.items[i]...), before.items[i+1]...)
			count++
		}
	}
	earlier := before.byKey()
	out = AppendMapHead(out, count)
	for i, f := range t.fields {
		out = f.Graft(append(out, f.label...), now.items[2*i+1], earlier[f.label])
	}
	return append(out, unknown...)
}

// match returns for each fresh element its stored self, or nil.
func (t *Type) match(fresh, stored [][]byte) [][]byte {
	known := make([][]byte, len(stored))
	equal := map[string][]int{}
	for i, element := range stored {
		known[i] = t.knownOf(element)
		equal[string(known[i])] = append(equal[string(known[i])], i)
	}
	matched := make([][]byte, len(fresh))
	for i, element := range fresh {
		if left := equal[string(element)]; len(left) > 0 {
			matched[i], equal[string(element)] = stored[left[0]], left[1:]
		}
	}

	type candidates struct{ fresh, stored []int }
	byFirst := map[string]candidates{}
	for _, left := range equal {
		for _, i := range left {
			c := byFirst[firstField(known[i])]
			byFirst[firstField(known[i])] = candidates{stored: append(c.stored, i)}
		}
	}
	for i, element := range fresh {
		if matched[i] == nil {
			c := byFirst[firstField(element)]
			byFirst[firstField(element)] = candidates{append(c.fresh, i), c.stored}
		}
	}
	for _, c := range byFirst {
		if len(c.fresh) == 1 && len(c.stored) == 1 {
			matched[c.fresh[0]] = stored[c.stored[0]]
		}
	}
	return matched
}

// knownOf returns a stored value as t would encode it, or nil.
func (t *Type) knownOf(stored []byte) []byte {
	value, r, w := t.New(), Reader{Budget: math.MaxInt64}, Writer{}
	if r.Value(t, value, stored) != nil || w.Value(t, value) != nil {
		return nil
	}
	return w.Out
}

func firstField(value []byte) string {
	if p := split(value); p.major == majorMap && len(p.items) > 0 {
		return string(p.items[1])
	}
	return ""
}

// parts is an encoded array or map, taken apart; keys and values alternate.
type parts struct {
	major byte
	items [][]byte
}

func split(value []byte) parts {
	r := reader{data: value}
	it, err := r.head()
	if err != nil || (it.major() != majorArray && it.major() != majorMap) {
		return parts{}
	}
	p := parts{major: it.major()}
	for len(r.rest()) > 0 {
		inner, err := r.skip(MaxDepth)
		if err != nil {
			return parts{}
		}
		p.items = append(p.items, inner)
	}
	return p
}

func (p parts) byKey() map[string][]byte {
	values := make(map[string][]byte, len(p.items)/2)
	for i := 0; i < len(p.items); i += 2 {
		values[string(p.items[i])] = p.items[i+1]
	}
	return values
}
