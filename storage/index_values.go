package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
)

// IndexType is the Go type, or underlying type, of an index's values: "string",
// "float32", "float64", or an integer type such as "int" or "uint16".
type IndexType string

// IndexValue is a value in a form that sorts as bytes: a string as it is, and a
// number as eight bytes.
type IndexValue string

// MaxIndexValue is the length, in bytes, of the longest IndexValue.
const MaxIndexValue = 1024

const signBit = 1 << 63

const textType = "string"

// UintValue returns the IndexValue of an unsigned integer.
func UintValue(n uint64) IndexValue {
	var encoded [8]byte
	binary.BigEndian.PutUint64(encoded[:], n)
	return IndexValue(encoded[:])
}

// IntValue returns the IndexValue of a signed integer.
func IntValue(n int64) IndexValue { return UintValue(uint64(n) ^ signBit) }

// FloatValue returns the IndexValue of a float that is not NaN. Both zeros give the same.
func FloatValue(f float64) IndexValue {
	if f < 0 {
		return UintValue(^math.Float64bits(f))
	}
	return UintValue(math.Float64bits(f) | signBit)
}

// Uint undoes UintValue.
func (v IndexValue) Uint() uint64 {
	var first [8]byte
	copy(first[:], v)
	return binary.BigEndian.Uint64(first[:])
}

// Int undoes IntValue.
func (v IndexValue) Int() int64 { return int64(v.Uint() ^ signBit) }

// Float undoes FloatValue.
func (v IndexValue) Float() float64 {
	bits := v.Uint()
	if bits&signBit == 0 {
		return math.Float64frombits(^bits)
	}
	return math.Float64frombits(bits ^ signBit)
}

// IsText reports whether the values are strings.
func (t IndexType) IsText() bool { return t == textType }

func (t IndexType) is(family string) bool { return strings.HasPrefix(string(t), family) }

func (t IndexType) floatBits() int {
	if t == "float32" {
		return 32
	}
	return 64
}

// Format returns a value as people read it, and as Parse takes it.
func (t IndexType) Format(v IndexValue) string {
	switch {
	case t.is("int"):
		return strconv.FormatInt(v.Int(), 10)
	case t.is("uint"):
		return strconv.FormatUint(v.Uint(), 10)
	case t.is("float"):
		return strconv.FormatFloat(v.Float(), 'g', -1, t.floatBits())
	}
	return string(v)
}

// Parse returns the value that somebody has typed, or ErrInvalidInput.
func (t IndexType) Parse(text string) (value IndexValue, err error) {
	switch number := strings.TrimSpace(text); {
	case t.is("int"):
		var n int64
		n, err = strconv.ParseInt(number, 10, 64)
		value = IntValue(n)
	case t.is("uint"):
		var n uint64
		n, err = strconv.ParseUint(strings.TrimPrefix(number, "+"), 10, 64)
		value = UintValue(n)
	case t.is("float"):
		var f float64
		if f, err = strconv.ParseFloat(number, t.floatBits()); math.IsNaN(f) {
			err = strconv.ErrSyntax
		}
		value = FloatValue(f)
	default:
		value = IndexValue(text)
	}
	if err != nil {
		why := "not a number"
		if errors.Is(err, strconv.ErrRange) {
			why = "out of the range"
		}
		return "", errs.New(errs.InvalidInput, "%.80q is %s of the index's type, %s", text, why, t)
	}
	return value, nil
}

// IndexValues are one account's values, as its header holds them. The nil value
// says nothing about any index.
type IndexValues []byte

// NewIndexValues starts the values that a build at a data version has worked
// out, with room for a few.
func NewIndexValues(version int64) IndexValues {
	return binary.AppendUvarint(make([]byte, 0, 64), uint64(version))
}

// With appends an index's value, or without has, the fact that there is none.
func (v IndexValues) With(index IndexID, value IndexValue, has bool) IndexValues {
	v = append(append(v, byte(len(index.Name))), index.Name...)
	v = append(append(v, byte(len(index.Type))), index.Type...)
	if !has {
		return append(v, 0)
	}
	return append(binary.AppendUvarint(v, uint64(len(value))+1), value...)
}

// Version returns the data version at which the values were worked out.
func (v IndexValues) Version() int64 {
	version, _ := binary.Uvarint(v)
	return int64(version)
}

// indexField is an index's name, type and value, which alias the IndexValues.
type indexField struct{ name, kind, value []byte }

// fields yields what With has appended, up to anything that is malformed.
func (v IndexValues) fields(yield func(indexField) bool) {
	_, n := binary.Uvarint(v)
	if n <= 0 {
		return
	}
	rest, ok := []byte(v[n:]), true
	// A value's length is stored one too high, which leaves 0 for none.
	next := func(bias uint64) (field []byte) {
		length, n := binary.Uvarint(rest)
		if ok = ok && n > 0 && length <= uint64(len(rest)-n)+bias; !ok {
			return nil
		}
		if rest = rest[n:]; length >= bias {
			field, rest = rest[:length-bias], rest[length-bias:]
		}
		return field
	}
	for len(rest) > 0 {
		f := indexField{next(0), next(0), next(1)}
		fits := f.value == nil || len(f.value) == 8 || len(f.value) <= MaxIndexValue && string(f.kind) == textType
		if !ok || !fits || !yield(f) {
			return
		}
	}
}

// Of returns the bytes of an index's IndexValue, which are nil for none, and
// whether the index is among the values at all.
func (v IndexValues) Of(index IndexID) (value []byte, known bool) {
	for f := range v.fields {
		if string(f.name) == index.Name && IndexType(f.kind) == index.Type {
			return f.value, true
		}
	}
	return nil, false
}

// All yields each index that is among the values, with what Of gives for it.
func (v IndexValues) All() iter.Seq2[IndexID, []byte] {
	return func(yield func(IndexID, []byte) bool) {
		for f := range v.fields {
			if !yield(IndexID{string(f.name), IndexType(f.kind)}, f.value) {
				return
			}
		}
	}
}

// IndexedIn returns the account's key and the index values in a record, given in
// pieces that reach at least to the end of its header. The results alias those.
// There are no values if the record has none, or has been changed since they
// were worked out.
func IndexedIn(data ...[]byte) (account []byte, values IndexValues) {
	if len(data) == 0 {
		return nil, nil
	}
	account, values, cut := record.Indexed(data[0])
	if cut && len(data) > 1 {
		account, values, _ = record.Indexed(bytes.Join(data, nil))
	}
	return account, values
}
