package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"reflect"
	"strconv"
	"time"
	"unsafe"
)

// Reader decodes the values of one record.
type Reader struct {
	// Budget bounds what the values would take if they were saved again. Without
	// it, each one-byte empty struct of a hostile record could stand for a huge one.
	Budget int64
	// Memory bounds what they take once decoded.
	Memory *Allowance
	// Lenient carries a field even if it looks renamed, where it would be refused.
	Lenient bool
	// Migrating is for what a migration step reads. The step's type may well lack
	// fields that the game's has, so they do not count as carried once it is done.
	Migrating bool
	// Swappable says that the game may put another value in this one's place, as
	// it may with the rows of a table.
	Swappable bool

	// Carried has the last value's fields that its type lacks, or is nil.
	Carried *Carried
	// Unplaced tells of such fields in all the values so far.
	Unplaced Unplaced

	reader
	// unclaimed is the bytes of the value that no slice or map has counted on.
	// Without it, nested lists could each claim, and allocate for, all the rest.
	unclaimed       uint64
	withoutDefaults bool
	graph           graphReader
	placer          placer
	// note has the carried fields in the value that was just read. Whatever holds
	// that value takes it.
	note *note
}

// Value decodes data over the value at p, which is the caller's own copy of the
// default. Struct fields that data lacks stay. The result does not alias data.
func (r *Reader) Value(t *Type, p unsafe.Pointer, data []byte) error {
	r.reader, r.unclaimed, r.Carried, r.note = reader{data: data}, uint64(len(data)), nil, nil
	r.placer.begin()
	err := r.spend(t, 1)
	switch {
	case err != nil:
	case r.skipTag(tagGraph):
		defer func() { r.graph = graphReader{} }()
		err = r.wholeGraph(t, p)
	default:
		err = r.value(t, p, MaxDepth)
	}
	if err == nil {
		err = r.end()
	}
	if err == nil && (r.placer.carried != nil || r.placer.incomplete) {
		err = r.carry(t, p)
	}
	return err.asError()
}

func (r *Reader) spend(t *Type, count uint64) *fault {
	if t.least > 0 && count > uint64(r.Budget/t.least) {
		return tooLarge()
	}
	r.Budget -= int64(count) * t.least
	return nil
}

// claim accounts for the elements of a slice or map, before they are allocated.
func (r *Reader) claim(elem *Type, count uint64) *fault {
	if count > r.unclaimed {
		return malformed()
	}
	r.unclaimed -= count
	return r.spend(elem, count)
}

func (r *Reader) value(t *Type, p unsafe.Pointer, room int) *fault {
	it, err := r.head()
	if err != nil {
		return err
	}
	if it.major() == majorTag {
		return r.item(t, p, it, room)
	}
	return r.content(t, p, it, room)
}

// item decodes the item whose head was just read.
func (r *Reader) item(t *Type, p unsafe.Pointer, it item, room int) *fault {
	switch {
	case t.kind == kindInterface:
	case it.isTag(tagReference):
		return r.reference(t, p, room)
	case it.isTag(tagVariant) && (t.kind != kindPointer || t.elem.kind != kindInterface):
		return r.unwrap(t, p, room-1)
	}
	return r.content(t, p, it, room)
}

// content is item for an item that is the value itself, and stands for no other.
func (r *Reader) content(t *Type, p unsafe.Pointer, it item, room int) *fault {
	switch major := it.major(); {
	case t.kind == kindInt, t.kind == kindUint:
		return storeInteger(t, p, it)
	case t.kind == kindString && it.isString():
		*(*string)(p) = string(r.take(it))
	case t.kind == kindFloat:
		return storeFloat(t, p, it)
	case t.kind == kindBool && (it.first == itemTrue || it.first == itemFalse):
		*(*bool)(p) = it.first == itemTrue
	case t.kind == kindPointer:
		return r.pointer(t, p, it, room)
	case t.kind == kindStruct && major == majorMap:
		return r.fields(t, p, it.n, room-1)
	case (t.kind == kindSlice || t.kind == kindArray) && major == majorArray:
		return r.elements(t, p, int(it.n), room-1)
	case t.kind == kindMap && major == majorMap:
		initial := reference{t, targetOf(p)}
		if err := r.newMap(t, p, it.n); err != nil {
			return err
		}
		return r.entries(t.at(p), initial, it.n, room-1)
	case t.kind == kindInterface:
		return r.dynamic(t, p, it, room-1)
	case t.kind == kindEnum:
		return r.enum(t, p, it)
	case t.kind == kindString && it.isTag(tagText):
		text, err := r.text()
		*(*string)(p) = string(text)
		return err
	case (t.kind == kindSlice || t.kind == kindMap || t.kind == kindBytes) && it.isNil():
		t.at(p).SetZero()
	case it.isString() && t.kind == kindBytes, major == majorBytes && t.kind == kindSlice && t.holdsByteEnums():
		*(*[]byte)(p) = bytes.Clone(r.take(it))
		return r.Memory.take(it.n, 1)
	case it.n <= uint64(t.length) && (it.isString() && t.kind == kindByteArray || major == majorBytes && t.holdsByteEnums()):
		copy(memory(p, t.size), r.take(it))
	case t.kind == kindTime && major == majorTag && it.n == tagTime:
		m, err := r.moment()
		*(*time.Time)(p) = m.time()
		return cmp.Or(err, r.Memory.takeZone(*(*time.Time)(p)))
	case t.kind == kindSelf && t.self.form == asCBOR:
		if major != majorTag || it.n != tagEmbedded {
			return misfit(it.String(), t)
		}
		data, err := r.text()
		if err != nil {
			return err
		}
		return r.marshalled(t, p, data)
	case (t.kind == kindSelf || t.kind == kindProto) && it.isString():
		return r.marshalled(t, p, r.take(it))
	default:
		return misfit(it.String(), t)
	}
	return nil
}

func (r *Reader) marshalled(t *Type, p unsafe.Pointer, data []byte) *fault {
	if err := r.Memory.takeMarshalled(t, p, data); err != nil {
		return err
	}
	if t.kind == kindProto {
		if err := t.wireShape().check(data, maxMessageDepth); err != nil {
			return err
		}
	}
	return t.unmarshal(p, data)
}

func (r *Reader) pointer(t *Type, p unsafe.Pointer, it item, room int) *fault {
	if it.first == itemNull {
		setTarget(p, nil)
		return nil
	}
	if err := r.newTarget(t, p); err != nil {
		return err
	}
	return r.content(t.elem, targetOf(p), it, room)
}

// newTarget gives the pointer at p a target to decode into, which starts as the
// default's. A target that the default may hold twice is left alone.
func (r *Reader) newTarget(t *Type, p unsafe.Pointer) *fault {
	if err := cmp.Or(r.spend(t.elem, 1), r.Memory.take(1, t.elem.size)); err != nil {
		return err
	}
	initial := targetOf(p)
	if initial == nil || t.shared {
		setTarget(p, t.elem.New())
	}
	if !t.shared {
		return nil
	}
	if initial != nil {
		t.elem.Assign(targetOf(p), initial)
	}
	return r.Memory.take(1, sightingCost)
}

func (r *Reader) fields(t *Type, p unsafe.Pointer, count uint64, room int) *fault {
	if room < 0 {
		return tooDeep()
	}
	if t.defaulted && !r.withoutDefaults {
		if err := t.fillIn(p, r.Memory); err != nil {
			return err
		}
	}
	// Fields are nearly always stored in the order of their declaration.
	var notes *note
	next := 0
	for ; count > 0 && next < len(t.fields); count, next = count-1, next+1 {
		f := &t.fields[next]
		if f.embedded || !f.labelStarts(r.rest()) {
			break
		}
		r.at += len(f.label)
		if err := r.value(f.Type, f.in(p), room); err != nil {
			return err.in("." + f.goName)
		}
		if r.note != nil {
			notes = r.moveNote(notes, step{index: next})
		}
	}
	if count > 0 {
		return r.place(site{t: t, p: p, notes: notes}, next, count, room)
	}
	if notes != nil {
		r.note = notes
	}
	if next < len(t.fields) {
		return r.fillMissing(t, p, func(i int) bool { return i < next })
	}
	return nil
}

// labelStarts reports whether data starts with the field's label. Most labels fit
// in a word, which is compared with no call.
func (f *field) labelStarts(data []byte) bool {
	if len(f.label) <= 8 && len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)&f.mask == f.start
	}
	return len(data) >= len(f.label) && string(data[:len(f.label)]) == f.label
}

func (r *Reader) elements(t *Type, p unsafe.Pointer, n, room int) *fault {
	switch {
	case room < 0:
		return tooDeep()
	case t.kind == kindSlice:
		if err := cmp.Or(r.claim(t.elem, uint64(n)), r.Memory.take(uint64(n), t.elem.size)); err != nil {
			return err
		}
		t.makeSlice(p, n)
	case n > t.length:
		return misfit("list of "+strconv.Itoa(n), t)
	}
	start, _ := t.elements(p)
	var notes *note
	for i := range n {
		if err := r.value(t.elem, t.elem.index(start, i), room); err != nil {
			return err.in("[" + strconv.Itoa(i) + "]")
		}
		if r.note != nil {
			notes = r.moveNote(notes, step{index: i})
		}
	}
	r.note = notes
	return nil
}

// maxPresized bounds the map that a stored length alone can have allocated.
const maxPresized = 1 << 12

// newMap replaces the default map, so that deleted keys stay deleted.
func (r *Reader) newMap(t *Type, p unsafe.Pointer, count uint64) *fault {
	if err := cmp.Or(r.claim(t.elem, count), r.Memory.takeMap(t, count)); err != nil {
		return err
	}
	setTarget(p, reflect.MakeMapWithSize(t.typ, int(min(count, maxPresized))).UnsafePointer())
	return nil
}

// entries fills a new map. An entry that the default map has too still gives its
// defaults to fields added since.
func (r *Reader) entries(m reflect.Value, initial reference, count uint64, room int) *fault {
	if room < 0 {
		return tooDeep()
	}
	if count == 0 {
		return nil
	}
	t, defaults := initial.t, initial.mapValue()
	inherit := defaults.Len() > 0
	key, value := t.key.newCell(), t.elem.newCell()
	var notes *note
	for range count {
		key.SetZero()
		r.skipTag(tagCarried) // it may have been a struct
		if err := r.value(t.key, key.p, room); err != nil {
			return err.in("[key]")
		}
		if r.note != nil {
			r.abandonNote()
		}
		value.SetZero()
		if inherit {
			if entry := defaults.MapIndex(key.Value); entry.IsValid() {
				value.Set(entry)
			}
		}
		if err := r.value(t.elem, value.p, room); err != nil {
			return err.in("[]")
		}
		if r.note != nil {
			notes = r.moveNote(notes, t.keyStep(key.p))
		}
		m.SetMapIndex(key.Value, value.Value)
	}
	merged := uint64(m.Len()) != count
	// Only a stranger's record can hold keys that would not save again.
	if t.collides && r.Memory != nil && !merged {
		_, err := t.sortedEntries(m, room)
		merged = err != nil
	}
	if merged {
		return misfit("map, some of whose keys would merge,", t)
	}
	r.note = notes
	return nil
}
