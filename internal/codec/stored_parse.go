package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Parse reads what a person has typed to take the place of v. That is JSON, except
// that a text or a time needs no quotes. JSON does not say whether a string is a
// time, or a key a number, so v decides: what has not changed keeps its very bytes,
// and what is new is stored as its neighbours are.
//
// A float that was stored in 32 bits may be a float32, which cannot hold 0.1.
// With narrow, a number in its place is rounded to 32 bits.
func (v Stored) Parse(typed string, narrow bool) (Stored, error) {
	if !utf8.ValidString(typed) {
		return nil, errs.New(errs.InvalidInput, "the value is not valid UTF-8")
	}
	form, text := v.Form(), []byte(typed)
	if (form == Text || form == Time) && !strings.HasPrefix(typed, `"`) {
		text = appendQuoted(nil, typed)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil && (form == Integer || form == Number) {
		return nil, errs.New(errs.InvalidInput, "%.40q is not a number; write it like 1500 or -2.5, with no separators and no leading + or 0", typed)
	} else if err != nil {
		return nil, errs.New(errs.InvalidInput, "the value is not JSON: %w", err)
	}
	out, err := parser{narrow}.value(nil, compact.Bytes(), v)
	if err == nil {
		err = Check(out)
	}
	return out, err
}

type parser struct{ narrow bool }

func (v Stored) reads(text []byte) bool {
	return v != nil && v.JSON() == unescapeHTML.Replace(string(text))
}

// value appends compact JSON as CBOR. like is a value of the same type, or nil.
func (p parser) value(out, text []byte, like Stored) ([]byte, error) {
	if like.reads(text) {
		return append(out, like...), nil
	}
	if text[0] == '{' {
		return p.object(out, text, like)
	}
	if _, bare := like.Variant(); like.Form().IsPlain() && text[0] != 'n' {
		out, like = append(out, like[:len(like)-len(bare)]...), bare
	}
	switch text[0] {
	case '[':
		return p.list(out, text, like)
	case '"':
		return appendWords(out, text, like)
	case 't':
		return append(out, itemTrue), nil
	case 'f':
		return append(out, itemFalse), nil
	case 'n':
		return append(out, itemNull), nil
	}
	return p.number(out, string(text), like)
}

func appendWords(out, text []byte, like Stored) ([]byte, error) {
	var words string
	_ = json.Unmarshal(text, &words) // it is a JSON string
	if like.Form() == Time {
		return appendTypedTime(out, words)
	}
	if (&reader{data: like}).skipTag(tagText) {
		out = appendHead(out, majorTag, tagText)
	}
	return AppendString(out, words), nil
}

func appendTypedTime(out []byte, words string) ([]byte, error) {
	at, err := time.ParseInLocation(time.RFC3339Nano, strings.TrimSpace(words), time.UTC)
	if err != nil {
		return nil, errs.New(errs.InvalidInput, "%.40q is not a time; write it like 2027-01-31T18:00:00Z or 2027-01-31T19:00:00+01:00", words)
	}
	return momentOf(at).appendTo(out), nil
}

func (p parser) number(out []byte, text string, like Stored) ([]byte, error) {
	if like.Form() != Number && !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return appendHead(out, majorUint, n), nil
		} else if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return appendInt(out, n), nil
		}
		return nil, errs.New(errs.InvalidInput, "%.40s does not fit in 64 bits", text)
	}
	bits := 64
	if p.narrow && (like.Form() != Number || like[0] == itemFloat32) {
		bits = 32
	}
	wide, err := strconv.ParseFloat(text, bits)
	if err != nil {
		return nil, errs.New(errs.InvalidInput, "%.40s is no number that fits in %d bits", text, bits)
	}
	return appendTypedFloat(out, wide), nil
}

func appendTypedFloat(out []byte, wide float64) []byte {
	if float64(float32(wide)) == wide || math.IsNaN(wide) {
		return be.AppendUint32(append(out, itemFloat32), math.Float32bits(float32(wide)))
	}
	return be.AppendUint64(append(out, itemFloat64), math.Float64bits(wide))
}

func (p parser) list(out, text []byte, like Stored) (_ []byte, err error) {
	var elements []json.RawMessage
	_ = json.Unmarshal(text, &elements) // it is a JSON array
	old, unchanged := slices.Collect(like.Members()), map[string]Stored{}
	for _, m := range old {
		unchanged[m.Value.JSON()] = m.Value
	}
	out = appendHead(out, majorArray, uint64(len(elements)))
	for i, element := range elements {
		// An element that has only moved is found by its text.
		model := unchanged[unescapeHTML.Replace(string(element))]
		if model == nil && len(old) > 0 {
			model = old[min(i, len(old)-1)].Value
		}
		if out, err = p.value(out, element, model); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (p parser) object(out, text []byte, like Stored) (_ []byte, err error) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(text, &members) // it is a JSON object
	_, like = like.Variant()
	var name string
	if json.Unmarshal(members["$type"], &name) == nil {
		out = AppendString(appendHead(appendHead(out, majorTag, tagVariant), majorArray, 2), name)
		if delete(members, "$type"); members["$value"] != nil && len(members) == 1 {
			return p.value(out, members["$value"], like)
		}
	}
	for mark, appendMarked := range marks {
		var words string
		if len(members) == 1 && json.Unmarshal(members[mark], &words) == nil {
			return appendMarked(out, words)
		}
	}
	old := map[string]Member{}
	var neighbour Member
	for neighbour = range like.Members() {
		old[neighbour.Key] = neighbour
	}
	out = AppendMapHead(out, len(members))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		m, known := old[key]
		if !known || m.encodedKey == nil {
			m.Value = neighbour.Value
			if m.encodedKey, err = newKey(key, neighbour.encodedKey); err != nil {
				return nil, err
			}
		}
		if out, err = p.value(append(out, m.encodedKey...), members[key], m.Value); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// marks are the objects of one member that stand for what JSON has no notation for.
var marks = map[string]func(out []byte, words string) ([]byte, error){
	"$time": appendTypedTime,
	"$bytes": func(out []byte, words string) ([]byte, error) {
		data, err := base64.StdEncoding.DecodeString(words)
		if err != nil {
			return nil, errs.New(errs.InvalidInput, "$bytes takes base64: %w", err)
		}
		return AppendBytes(out, data), nil
	},
	"$float": func(out []byte, words string) ([]byte, error) {
		wide, err := strconv.ParseFloat(words, 64)
		if err != nil {
			return nil, errs.New(errs.InvalidInput, "$float takes NaN, +Inf or -Inf, and not %.40q", words)
		}
		return appendTypedFloat(out, wide), nil
	},
}

// newKey encodes a marked key as another key of its map is encoded, if there is one.
func newKey(marked string, like Stored) ([]byte, error) {
	key := UnmarkKey(marked)
	if MarkKey(key) != marked {
		return nil, errs.New(errs.InvalidInput, `%.40q cannot be typed here; for a key that starts with "$", write "$$"`, marked)
	}
	if n, err := strconv.ParseInt(key, 10, 64); err == nil && like.Form() == Integer {
		return appendInt(nil, n), nil
	}
	if (&reader{data: like}).skipTag(tagText) {
		return AppendString(appendHead(nil, majorTag, tagText), key), nil
	}
	return AppendString(nil, key), nil
}
