package codec

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
)

// CBOR's major types, in place in an item's first byte.
const (
	majorUint byte = iota << 5
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple

	majorMask = majorSimple
)

// First bytes of major type 7.
const (
	itemFalse     = 0xf4
	itemTrue      = 0xf5
	itemNull      = 0xf6
	itemUndefined = 0xf7 // a pointer to a nil slice or map
	itemFloat32   = 0xfa
	itemFloat64   = 0xfb
)

const (
	tagEmbedded  = 24   // RFC 8949: a byte string that holds CBOR
	tagVariant   = 27   // on a list of a type's name and its value
	tagReference = 39   // on the number of a value in the graph's list
	tagTime      = 1001 // RFC 9581

	// These are Savepoint's own.
	tagGraph   = 0x5350 // on a list of a value, and the shared values that it refers to
	tagCarried = 0x5351 // on the name of a field that the build that saved it lacked
	tagText    = 0x5352 // on the text of a string type, to tell it from the string itself
)

var be = binary.BigEndian

func appendHead(out []byte, major byte, n uint64) []byte {
	switch {
	case n < 24:
		return append(out, major|byte(n))
	case n <= math.MaxUint8:
		return append(out, major|24, byte(n))
	case n <= math.MaxUint16:
		return be.AppendUint16(append(out, major|25), uint16(n))
	case n <= math.MaxUint32:
		return be.AppendUint32(append(out, major|26), uint32(n))
	}
	return be.AppendUint64(append(out, major|27), n)
}

func appendInt(out []byte, n int64) []byte {
	if n < 0 {
		return appendHead(out, majorNegative, uint64(^n))
	}
	return appendHead(out, majorUint, uint64(n))
}

// AppendBytes appends a byte string.
func AppendBytes(out, data []byte) []byte {
	return append(appendHead(out, majorBytes, uint64(len(data))), data...)
}

// AppendString appends text, or a byte string if s is not UTF-8.
func AppendString(out []byte, s string) []byte {
	major := majorText
	if !utf8.ValidString(s) {
		major = majorBytes
	}
	return append(appendHead(out, major, uint64(len(s))), s...)
}

// AppendMapHead starts a map of n entries.
func AppendMapHead(out []byte, n int) []byte { return appendHead(out, majorMap, uint64(n)) }

// item is the head of a CBOR item.
type item struct {
	first byte
	n     uint64 // its value, length, tag number or a float's bits
}

func (i item) major() byte    { return i.first & majorMask }
func (i item) isString() bool { return i.major() == majorText || i.major() == majorBytes }

func (i item) isNil() bool           { return i.first == itemNull || i.first == itemUndefined }
func (i item) isTag(tag uint64) bool { return i.major() == majorTag && i.n == tag }

func (i item) String() string {
	if i.isTag(tagVariant) {
		return "value of an interface"
	}
	switch i.first {
	case itemFalse, itemTrue:
		return "boolean"
	case itemNull, itemUndefined:
		return "nil"
	}
	return [...]string{"integer", "negative integer", "byte string", "string", "list", "map or struct", "time or self-marshalled value", "floating-point number"}[i.first>>5]
}

// reader reads some CBOR. It moves an offset and not a slice, since writing a
// pointer is slow while the collector runs.
type reader struct {
	data []byte
	at   int
	// ends, unless nil, has where the larger items that were skipped end, by
	// their start. It keeps nested items that are each skipped first and read
	// later from taking quadratic time. steps counts the items that it lacks.
	ends  map[int]int
	steps int
}

// stepsWorthRemembering is how many items a skip must pass to get into ends.
const stepsWorthRemembering = 64

func (r *reader) rest() []byte { return r.data[r.at:] }

// head reads an item's head. A length that it returns is no more than the
// bytes that are left, so allocating by it is in proportion to the input.
func (r *reader) head() (item, *fault) {
	rest := r.rest()
	if len(rest) == 0 {
		return item{}, malformed()
	}
	it := item{first: rest[0], n: uint64(rest[0] &^ majorMask)}
	size := 1
	if it.n >= 24 {
		if size += 1 << (it.n - 24); it.n > 27 || len(rest) < size {
			return item{}, malformed()
		}
		argument := rest[1:]
		if len(argument) < 8 {
			argument = append(make([]byte, 0, 8), argument...)[:8]
		}
		it.n = be.Uint64(argument) >> (8 * (9 - size))
	}
	r.at += size
	if it.first >= majorBytes && it.first < majorTag && it.n > uint64(len(rest)-size) {
		return item{}, malformed()
	}
	return it, nil
}

// peek returns the next head without reading it; a zero if it is malformed.
func (r *reader) peek() item {
	it, _ := (&reader{data: r.rest()}).head()
	return it
}

// skipTag reads the given tag if it comes next, and reports whether it did.
func (r *reader) skipTag(tag uint64) bool {
	if r.at == len(r.data) || r.data[r.at]&majorMask != majorTag || !r.peek().isTag(tag) {
		return false
	}
	_, _ = r.head()
	return true
}

// take returns the content of the string whose head was just read.
func (r *reader) take(it item) []byte {
	content := r.rest()[:it.n:it.n]
	r.at += len(content)
	return content
}

func (r *reader) text() ([]byte, *fault) {
	it, err := r.head()
	if err != nil || !it.isString() {
		return nil, malformed()
	}
	return r.take(it), nil
}

// leafDepth is the nesting that a time adds to the depth of its Go value.
const leafDepth = 2

// skip reads one whole item, and returns its encoding.
func (r *reader) skip(room int) ([]byte, *fault) {
	if room < -leafDepth {
		return nil, tooDeep()
	}
	start := r.at
	it, err := r.head()
	var inner uint64
	switch it.major() {
	case majorBytes, majorText:
		r.take(it)
	case majorArray:
		inner = it.n
	case majorMap:
		inner = 2 * it.n
	case majorTag:
		// A tag is no level of its own, unless tags are piled on each other.
		if inner = 1; r.peek().major() != majorTag {
			room++
		}
	}
	if inner > 0 && r.ends != nil {
		err = r.skipRemembering(start, inner, room-1)
		inner = 0
	}
	for ; inner > 0 && err == nil; inner-- {
		_, err = r.skip(room - 1)
	}
	return r.data[start:r.at], err
}

// skipRemembering skips the count items inside the one at start, by way of ends.
func (r *reader) skipRemembering(start int, count uint64, room int) *fault {
	if end, known := r.ends[start]; known {
		r.at = end
		return nil
	}
	before := r.steps
	for range count {
		if _, err := r.skip(room); err != nil {
			return err
		}
	}
	if r.steps += int(count); r.steps-before >= stepsWorthRemembering {
		r.ends[start], r.steps = r.at, before
	}
	return nil
}

// skipValue skips a whole part or row, whose graph adds no level to its values.
func (r *reader) skipValue() ([]byte, *fault) {
	if r.at < len(r.data) && r.data[r.at]&majorMask == majorTag && r.peek().isTag(tagGraph) {
		return r.skip(MaxDepth + 1)
	}
	return r.skip(MaxDepth)
}

func (r *reader) end() *fault {
	if r.at < len(r.data) {
		return malformed()
	}
	return nil
}

// Check verifies, without a type, that data is one value within MaxDepth.
func Check(data []byte) error {
	r := reader{data: data}
	if _, err := r.skipValue(); err != nil {
		return err
	}
	return r.end().asError()
}

// EachRow calls visit with every id and encoded value of a map by strings.
func EachRow(data []byte, visit func(id, value []byte) error) error {
	r := reader{data: data}
	it, err := r.head()
	if err != nil || it.major() != majorMap {
		return malformed()
	}
	for range it.n {
		id, err := r.text()
		if err != nil {
			return err
		}
		value, err := r.skipValue()
		if err != nil {
			return err
		}
		if err := visit(id, value); err != nil {
			return err
		}
	}
	return r.end().asError()
}

// RowsIn returns the ids and values of a map by strings, for NextRow.
func RowsIn(data []byte) ([]byte, error) {
	r := reader{data: data}
	if it, err := r.head(); err != nil || it.major() != majorMap {
		return nil, malformed()
	}
	return r.rest(), nil
}

// NextRow splits the first id and value off some rows.
func NextRow(rows []byte) (id, value, rest []byte, _ error) {
	r := reader{data: rows}
	id, err := r.text()
	if err == nil {
		value, err = r.skipValue()
	}
	return id, value, r.rest(), err.asError()
}
