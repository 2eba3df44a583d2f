package codec

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unsafe"
)

// Unplaced tells of stored fields that found no place in their types. It leaves
// out zeros, unless a default may have taken their place.
type Unplaced struct {
	// Fields names the first few.
	Fields []string
	// NeedsHistory says that some were not being carried yet, or cannot be. The
	// stored version may then be the only one that will ever have them.
	NeedsHistory bool
}

const maxUnplacedNamed = 8

func (u *Unplaced) add(name []byte) {
	if len(u.Fields) == maxUnplacedNamed {
		return
	}
	if name = name[:min(len(name), maxNameShown)]; !slices.Contains(u.Fields, string(name)) {
		u.Fields = append(u.Fields, string(name))
	}
}

const maxNameShown = 80

func quoted(name []byte) string { return fmt.Sprintf("%.*q", maxNameShown, name) }

// keepUnplaced refuses or carries each stray of a family that found no place.
func (r *Reader) keepUnplaced(first, firstStray int, open []vacancy) *fault {
	p := &r.placer
	strays := p.strays[firstStray:]
	// An embedded struct that has lost fields to the family cannot be carried whole.
	// One that has not is, and then its fields need no care of their own.
	for i := len(strays) - 1; i >= 0; i-- {
		if s := strays[i]; s.within > 0 && s.settled {
			p.strays[s.within-1].settled = true
		}
	}
	knowsNone := !slices.Contains(p.filled[p.sites[first].filled:], true)
	for _, s := range strays {
		goesWithOuter := s.within > 0 && !p.strays[s.within-1].settled
		if s.settled || goesWithOuter && s.opened {
			continue
		}
		fill := r.fillOf(s.at)
		var fitting []vacancy
		if !s.carried {
			fitting = r.likelyPlaces(s, fill, open)
		}
		matters := fill != zero || len(fitting) > 0
		if matters && !s.carried && !r.Lenient {
			if err := r.refuseRenamed(s, fitting, knowsNone && fill == full); err != nil {
				return err
			}
		}
		if goesWithOuter {
			continue
		}
		if matters {
			r.Unplaced.add(s.bareName())
			r.Unplaced.NeedsHistory = r.Unplaced.NeedsHistory || !s.carried || s.shadowed
			p.incomplete = p.incomplete || s.shadowed
		}
		if s.shadowed {
			continue
		}
		if err := r.Memory.take(uint64(len(s.name)+s.end-s.at), 2); err != nil {
			return err
		}
		f := &carriedField{name: string(s.name), value: bytes.Clone(r.data[s.at:s.end]), marked: s.carried || !r.Migrating, isZero: !matters}
		site := &p.sites[s.site]
		site.notes = cmp.Or(site.notes, new(note))
		site.notes.fields, p.carried = append(site.notes.fields, f), append(p.carried, f)
	}
	return nil
}

// likelyPlaces returns the vacancies that a stray would fit, and make a difference to.
func (r *Reader) likelyPlaces(s stray, fill fill, open []vacancy) (fitting []vacancy) {
	for _, v := range open {
		// Zeros inside are a zero struct or array, but no zero list or map.
		isZero := fill == zero || fill == blank && (v.kind == kindStruct || v.kind == kindArray || v.kind == kindByteArray)
		if at := &r.placer.sites[v.site]; !at.wasNil && (!isZero || at.hasDefault(v.field)) && r.fits(v.Type, s.at) {
			fitting = append(fitting, v)
		}
	}
	return fitting
}

// hasDefault reports whether a field that was not stored will be other than zero.
func (s *site) hasDefault(f *field) bool {
	return s.p != nil && !f.holdsNothing(f.in(s.p)) || s.t.nestsDefault && !f.holdsNothing(f.in(s.t.initial))
}

// refuseRenamed refuses a stray that the game probably means to keep.
func (r *Reader) refuseRenamed(s stray, fitting []vacancy, knowsNone bool) *fault {
	t, name := r.placer.sites[s.site].t, s.bareName()
	dropIt := fmt.Sprintf("if it was removed, give the part the option Dropped(%s)", quoted(name))
	var namesakes []string
	for _, v := range fitting {
		if v.answersTo(name, otherCase) {
			namesakes = append(namesakes, r.placer.pathTo(v))
		}
	}
	switch {
	case len(namesakes) > 1:
		return needsMigration("the stored field %s could be %s in %s; tag each that it is not with another stored name, or move it in a migration",
			quoted(name), strings.Join(namesakes, " or "), t.typ)
	case len(fitting) > 0:
		v, others := fitting[0], ""
		if len(fitting) > 1 {
			others = " (or likewise another of its new fields)"
		}
		return needsMigration("the stored field %s has no place in %s, whose new field %s it would fit; if it was renamed, tag that `savepoint:\"%s,was=%.80s\"`%s; %s",
			quoted(name), t.typ, v.goName, v.name, name, others, dropIt)
	case knowsNone:
		return needsMigration("%s has none of the stored fields, such as %s; if that was renamed, tag its field `savepoint:\"NewName,was=%.80s\"`; %s; or convert it in a migration",
			t.typ, quoted(name), name, dropIt)
	}
	return nil
}

// pathTo names a vacancy with the embedded pointers that lead to it.
func (p *placer) pathTo(v vacancy) string {
	path := v.goName
	for s := p.sites[v.site]; s.embedded; s = p.sites[s.parent] {
		path = p.sites[s.parent].t.fields[s.via].goName + "." + path
	}
	return path
}

// fill says how much a stored value holds, as far as that shows without its type.
type fill uint8

const (
	zero  fill = iota
	blank      // a struct, list or map with nothing but zeros in it
	full
)

func (r *Reader) fillOf(at int) fill { return (&reader{data: r.data, at: at}).fill() }

// fill reads a value that has been skipped before, as far as it must.
func (r *reader) fill() fill {
	it, _ := r.head()
	switch major := it.major(); {
	case it.isNil(), it.first == itemFalse, it.n == 0 && major != majorNegative && major != majorTag:
		return zero
	case it.isTag(tagTime):
		if m, err := r.moment(); err == nil && time.Unix(m.seconds, m.nanos).IsZero() {
			return zero
		}
	case major == majorBytes:
		if len(bytes.Trim(r.take(it), "\x00")) == 0 {
			return blank
		}
	case major == majorArray, major == majorMap:
		for range it.n {
			if major == majorMap {
				_, _ = r.skip(MaxDepth)
			}
			if r.fill() == full {
				return full
			}
		}
		return blank
	}
	return full
}

// fits reports whether the stored value at an offset looks like a t. It goes by
// the first element of each list and map, and allocates nothing.
func (r *Reader) fits(t *Type, at int) bool {
	const levels, namesTried = 8, 64
	in := reader{data: r.data, at: at, ends: r.ends}
	for range levels {
		it, err := in.head()
		if err != nil {
			return false
		}
		if t.kind == kindPointer && it.first != itemNull {
			t = t.elem
		}
		if t.kind == kindEnum && !it.isString() && !it.isTag(tagText) {
			t = t.elem
		}
		switch major := it.major(); {
		case it.isTag(tagReference):
			number, _ := in.head()
			if number.n >= uint64(len(r.graph.nodes)) {
				return false
			}
			in.at = r.graph.nodes[number.n].start
		case it.isTag(tagVariant):
			name, _ := in.variantName()
			if t.kind == kindInterface || !t.takesVariant(name) {
				return t.kind == kindInterface && t.variants.byName[string(name)] != nil
			}
		case t.kind == kindStruct && major == majorMap:
			return in.namesFieldOf(t, min(it.n, namesTried))
		case t.kind == kindMap && major == majorMap, t.kind == kindSlice && major == majorArray,
			t.kind == kindArray && major == majorArray && it.n <= uint64(t.length):
			if it.n == 0 {
				return true
			}
			if t.kind == kindMap {
				in.skipTag(tagCarried)
				if !r.fits(t.key, in.at) {
					return false
				}
				_, _ = in.skip(MaxDepth)
			}
			t = t.elem
		default:
			return t.takes(it)
		}
	}
	return true
}

// namesFieldOf reports whether any of the next count stored fields is one of t's.
func (r *reader) namesFieldOf(t *Type, count uint64) bool {
	for range count {
		r.skipTag(tagCarried)
		name, err := r.text()
		if err != nil {
			return false
		}
		name = bytes.TrimPrefix(name, []byte(embeddedMark))
		if slices.ContainsFunc(t.fields, func(f field) bool { return f.answersTo(name, otherCase) }) {
			return true
		}
		if _, err := r.skip(MaxDepth); err != nil {
			return false
		}
	}
	return count == 0
}

// takes is fits for an item that holds no others.
func (t *Type) takes(it item) bool {
	var scratch uint64
	switch t.kind {
	case kindBool:
		return it.first == itemTrue || it.first == itemFalse
	case kindInt, kindUint:
		return storeInteger(t, unsafe.Pointer(&scratch), it) == nil
	case kindFloat:
		return storeFloat(t, unsafe.Pointer(&scratch), it) == nil
	case kindString, kindEnum:
		return it.isString() || it.isTag(tagText)
	case kindBytes:
		return it.isString() || it.isNil()
	case kindByteArray:
		return it.isString() && it.n <= uint64(t.length)
	case kindSlice, kindArray, kindMap, kindPointer:
		return it.isNil() && t.kind != kindArray || it.major() == majorBytes && t.holdsByteEnums()
	case kindInterface:
		return it.isNil() || t.variants.byName[impliedName(it)] != nil
	case kindTime:
		return it.isTag(tagTime)
	case kindSelf:
		return t.self.form == asCBOR && it.isTag(tagEmbedded) || t.self.form != asCBOR && it.isString()
	}
	return t.kind == kindProto && it.major() == majorBytes
}
