package codec

import (
	"bytes"
	"slices"
	"strings"
	"unsafe"
)

// placer is the state of reading structs whose stored fields are not simply
// their own in order. Its lists are stacks: a struct uses their tops, above what
// the structs that hold it use.
type placer struct {
	sites  []site
	filled []bool // for each field of each site, whether a stored field went there
	strays []stray
	// yielding has the fields that hold a zero which was carried. The build that
	// carried it may have kept the real value under another name.
	yielding []vacancy

	// carried has all the fields that are carried in the value being read.
	// incomplete says that it has others too, which can stay in history only.
	carried    []*carriedField
	incomplete bool
}

func (p *placer) begin() {
	if len(p.sites) > 0 || p.carried != nil || p.incomplete {
		*p = placer{}
	}
}

// site is a struct that stored fields can go into. A struct and those that it
// embeds by pointer are sites of one family, and fields can move between them.
type site struct {
	t *Type
	p unsafe.Pointer // nil for an embedded struct that was not stored
	// An embedded struct is the field number via of the site number parent.
	embedded    bool
	parent, via int
	// wasNil is set for an embedded struct that was stored as nil. Nothing tells
	// whether its fields are new.
	wasNil bool
	filled int // where its flags start
	notes  *note
}

// stray is a stored field whose name is not that of a field in its struct.
type stray struct {
	name     []byte
	at, end  int // of its value
	site     int
	room     int
	carried  bool // the build that saved it lacked it too
	settled  bool // it has found a place, or was dropped on purpose
	shadowed bool // it cannot be carried, since its name is or may be in use
	opened   bool // it was an embedded struct, and its fields are strays too
	// within is set for a field inside a stray embedded struct: that one's index, plus one.
	within int
}

// vacancy is a field that no stored field has gone into.
type vacancy struct {
	*field
	site, index int
}

// place decodes the rest of a struct whose first done fields have been read.
func (r *Reader) place(outer site, done int, count uint64, room int) *fault {
	p := &r.placer
	first, firstFlag, firstStray := len(p.sites), len(p.filled), len(p.strays)
	firstYielding := len(p.yielding)
	p.addSite(outer)
	for i := range done {
		p.filled[firstFlag+i] = true
	}
	err := r.gather(first, count, room)
	if err == nil && len(p.strays) > firstStray {
		err = r.settle(first, firstStray, slices.Clone(p.yielding[firstYielding:]))
	}
	if err == nil {
		err = r.fillMissing(outer.t, outer.p, func(i int) bool { return p.filled[firstFlag+i] })
	}
	if err != nil {
		return err
	}
	for i := len(p.sites) - 1; i > first; i-- {
		if s := &p.sites[i]; s.notes != nil {
			r.note = s.notes
			p.sites[s.parent].notes = r.moveNote(p.sites[s.parent].notes, step{index: s.via})
		}
	}
	r.note = p.sites[first].notes
	p.yielding = slices.Delete(p.yielding, firstYielding, len(p.yielding))
	clear(p.sites[first:])
	clear(p.strays[firstStray:])
	p.sites, p.filled, p.strays = p.sites[:first], p.filled[:firstFlag], p.strays[:firstStray]
	return nil
}

func (p *placer) addSite(s site) int {
	s.filled = len(p.filled)
	p.filled = append(p.filled, make([]bool, len(s.t.fields))...)
	p.sites = append(p.sites, s)
	return len(p.sites) - 1
}

// gather decodes the stored fields that a site has by name, and sets the others aside.
func (r *Reader) gather(at int, count uint64, room int) *fault {
	p := &r.placer
	t, flags := p.sites[at].t, p.sites[at].filled
	for range count {
		s, err := r.fieldName(t)
		if err != nil {
			return err
		}
		s.site, s.room = at, room
		index, known := t.byName[string(s.name)]
		if !known {
			index, known = t.byName[string(s.bareName())]
		}
		// What was carried from long ago must not keep a new field of that name from loading.
		s.shadowed = known && (p.filled[flags+index] || s.carried && !r.fits(t.fields[index].Type, s.at))
		if !known || s.shadowed {
			err = r.setAside(s)
		} else {
			err = r.decodeField(vacancy{&t.fields[index], at, index}, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fieldName reads the name of a stored field.
func (r *Reader) fieldName(t *Type) (s stray, err *fault) {
	s.carried = r.skipTag(tagCarried)
	it, err := r.head()
	if err != nil {
		return s, err
	}
	if !it.isString() {
		return s, misfit("map", t)
	}
	s.name = r.take(it)
	s.at = r.at
	return s, nil
}

func (s *stray) bareName() []byte { return bytes.TrimPrefix(s.name, []byte(embeddedMark)) }

// setAside skips the value of a stray, to come back to it.
func (r *Reader) setAside(s stray) *fault {
	if r.ends == nil && r.peek().major() >= majorArray && r.peek().major() <= majorTag {
		r.ends = map[int]int{}
	}
	if _, err := r.skip(s.room); err != nil {
		return err
	}
	s.end = r.at
	r.placer.strays = append(r.placer.strays, s)
	return r.Memory.take(1, strayCost)
}

// decodeField decodes the value that comes next into a vacancy.
func (r *Reader) decodeField(v vacancy, s stray) *fault {
	p := &r.placer
	base, err := r.addressOf(v.site)
	if err != nil {
		return err
	}
	p.filled[p.sites[v.site].filled+v.index] = true
	lenient := r.Lenient
	r.Lenient = lenient || s.carried
	if next := r.peek(); v.embedded && (next.major() == majorMap || next.first == itemNull) {
		err = r.decodeEmbedded(v, v.in(base), s.room-1)
	} else {
		err = r.value(v.Type, v.in(base), s.room)
	}
	r.Lenient = lenient
	if err != nil {
		return err.in("." + v.goName)
	}
	if s.carried && !v.embedded && r.note == nil && v.holdsNothing(v.in(base)) {
		p.yielding = append(p.yielding, v)
	}
	if r.note != nil {
		p.sites[v.site].notes = r.moveNote(p.sites[v.site].notes, step{index: v.index})
	}
	return nil
}

// holdsNothing reports whether the value at p is zero, or an empty slice or map.
func (t *Type) holdsNothing(p unsafe.Pointer) bool {
	if t.kind == kindSlice || t.kind == kindMap || t.kind == kindBytes {
		return t.at(p).Len() == 0
	}
	return t.at(p).IsZero()
}

// decodeEmbedded makes an embedded pointer's struct one more site of the family.
func (r *Reader) decodeEmbedded(v vacancy, pointer unsafe.Pointer, room int) *fault {
	it, _ := r.head()
	inner := site{t: v.elem, embedded: true, parent: v.site, via: v.index}
	if it.first == itemNull {
		setTarget(pointer, nil)
		inner.wasNil = true
		r.placer.addSite(inner)
		return nil
	}
	if room < 0 {
		return tooDeep()
	}
	if err := r.newEmbedded(v.Type, pointer); err != nil {
		return err
	}
	inner.p = targetOf(pointer)
	return r.gather(r.placer.addSite(inner), it.n, room)
}

func (r *Reader) newEmbedded(t *Type, pointer unsafe.Pointer) *fault {
	if err := r.newTarget(t, pointer); err != nil || !t.elem.defaulted || r.withoutDefaults {
		return err
	}
	return t.elem.fillIn(targetOf(pointer), r.Memory)
}

// addressOf returns a site's struct, and makes an embedded one that was not stored.
func (r *Reader) addressOf(at int) (unsafe.Pointer, *fault) {
	s := r.placer.sites[at]
	if s.p != nil {
		return s.p, nil
	}
	base, err := r.addressOf(s.parent)
	if err != nil {
		return nil, err
	}
	f := &r.placer.sites[s.parent].t.fields[s.via]
	if err := r.newEmbedded(f.Type, f.in(base)); err != nil {
		return nil, err
	}
	r.placer.sites[at].p = targetOf(f.in(base))
	return targetOf(f.in(base)), nil
}

// vacancies lists the fields of a family that are not filled. An embedded
// pointer that was not stored becomes a site, so that its fields are among them.
func (p *placer) vacancies(first int) (found []vacancy) {
	for at := first; at < len(p.sites); at++ {
		s := p.sites[at]
		for i := range s.t.fields {
			f := &s.t.fields[i]
			switch {
			case p.filled[s.filled+i]:
			case !f.embedded || len(f.was) > 0:
				found = append(found, vacancy{f, at, i})
			case !p.leadsFrom(at, f.elem):
				p.addSite(site{t: f.elem, embedded: true, parent: at, via: i, wasNil: s.wasNil})
			}
		}
	}
	return found
}

// leadsFrom reports whether a site is a t, or is embedded in one.
func (p *placer) leadsFrom(at int, t *Type) bool {
	s := &p.sites[at]
	return s.t == t || s.embedded && p.leadsFrom(s.parent, t)
}

// likeness is a way in which a stored name can be a field's. The first that finds a field counts.
type likeness uint8

const (
	sameName likeness = iota
	earlierName
	sameGoName
	otherCase
	likenesses
)

func (f *field) answersTo(name []byte, by likeness) bool {
	switch by {
	case sameName:
		return f.name == string(name)
	case earlierName:
		return slices.Contains(f.was, string(name))
	case sameGoName:
		return f.declaredName() == string(name)
	}
	folds := func(own string) bool { return strings.EqualFold(own, string(name)) }
	return folds(f.name) || folds(f.declaredName()) || slices.ContainsFunc(f.was, folds)
}

// settle finds places for the strays of a family, and then deals with those that have none.
func (r *Reader) settle(first, firstStray int, yielding []vacancy) *fault {
	p := &r.placer
	end, open := r.at, p.vacancies(first)
	for from := firstStray; from < len(p.strays); {
		to := len(p.strays)
		for by := range likenesses {
			for i := from; i < to; i++ {
				var err *fault
				if open, err = r.settleBy(by, i, open); err == nil && !p.strays[i].carried {
					yielding, err = r.settleBy(by, i, yielding)
				}
				if err != nil {
					return err
				}
			}
		}
		for ; from < to; from++ {
			if err := r.lookInside(from); err != nil {
				return err
			}
		}
	}
	r.at = end
	return r.keepUnplaced(first, firstStray, open)
}

// settleBy puts a stray into the one vacancy that answers to it, and returns the rest.
func (r *Reader) settleBy(by likeness, at int, open []vacancy) ([]vacancy, *fault) {
	p := &r.placer
	s := p.strays[at]
	if s.settled || s.shadowed && s.within == 0 {
		return open, nil
	}
	// The game's own word goes before the likenesses that are only guesses.
	if dropped := p.sites[s.site].t.dropped; by == sameGoName && (dropped[string(s.name)] || dropped[string(s.bareName())]) {
		p.strays[at].settled = true
		return open, nil
	}
	answers := func(v vacancy) bool { return v.answersTo(s.bareName(), by) }
	i := slices.IndexFunc(open, answers)
	if i < 0 || slices.ContainsFunc(open[i+1:], answers) {
		return open, nil
	}
	v := open[i]
	if (s.carried || r.Lenient && by != earlierName) && !r.fits(v.Type, s.at) {
		return open, nil
	}
	p.strays[at].settled, r.at = true, s.at
	return slices.Delete(open, i, i+1), r.decodeField(v, s)
}

// lookInside adds the fields of a stray that was an embedded pointer to the strays.
func (r *Reader) lookInside(at int) *fault {
	outer := r.placer.strays[at]
	t := r.placer.sites[outer.site].t
	if outer.settled || outer.room <= 0 || !bytes.HasPrefix(outer.name, []byte(embeddedMark)) && !t.embedsByValue(outer.name) {
		return nil
	}
	if r.at = outer.at; r.skipTag(tagReference) {
		number, err := r.nodeNumber()
		if err == nil {
			r.at, err = r.openNode(number)
		}
		if err != nil {
			return err
		}
	}
	it, _ := r.head()
	r.placer.strays[at].opened = it.major() == majorMap
	for i := uint64(0); it.major() == majorMap && i < it.n; i++ {
		s, err := r.fieldName(t)
		if err != nil {
			return err
		}
		s.site, s.room, s.within, s.shadowed = outer.site, outer.room-1, at+1, true
		s.carried = s.carried || outer.carried
		if err := r.setAside(s); err != nil {
			return err
		}
	}
	return nil
}

// embedsByValue reports whether the struct embeds one of that name. Format 1 did
// not mark embedded pointers, so this is how one that became a value is known.
func (t *Type) embedsByValue(name []byte) bool {
	return slices.ContainsFunc(t.fields, func(f field) bool {
		return len(f.goName) > len(name) && f.goName[len(name)] == '.' && f.goName[:len(name)] == string(name)
	})
}
