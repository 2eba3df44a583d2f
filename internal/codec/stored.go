package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Stored is one encoded value that Check has passed, to be read without its type.
type Stored []byte

// Form is the kind of a stored value, as people are told it.
type Form string

// The forms.
const (
	Boolean Form = "boolean"
	Integer Form = "integer"
	Number  Form = "number"
	Text    Form = "text"
	Time    Form = "time"
	Bytes   Form = "bytes"
	Nil     Form = "nil"
	List    Form = "list"
	// Map is a struct too, since only the game's type tells the two apart.
	Map Form = "map"
	// Graph is a part or row with the values that it shares.
	Graph     Form = "shared values"
	Reference Form = "reference"
	// Opaque is a value that marshals itself.
	Opaque Form = "opaque value"
)

// IsPlain reports whether a value of the form can be typed as one word or line.
func (f Form) IsPlain() bool {
	return f == Boolean || f == Integer || f == Number || f == Text || f == Time
}

// HasMembers reports whether a value of the form holds others.
func (f Form) HasMembers() bool { return f == List || f == Map || f == Graph }

// Variant returns the name of an interface's type, or "", and the value without it.
func (v Stored) Variant() (name string, bare Stored) {
	r := reader{data: v}
	if !r.skipTag(tagVariant) {
		return "", v
	}
	text, err := r.variantName()
	if err != nil {
		return "", v
	}
	return string(text), r.rest()
}

// Form returns the kind of the value. That of no value at all is Nil.
func (v Stored) Form() Form {
	_, bare := v.Variant()
	r := reader{data: bare}
	switch it, err := r.head(); {
	case err != nil, it.isNil():
		return Nil
	case it.major() == majorUint, it.major() == majorNegative:
		return Integer
	case it.major() == majorText && utf8.Valid(r.take(it)), it.isTag(tagText):
		return Text
	case it.isString():
		return Bytes
	case it.major() == majorArray:
		return List
	case it.major() == majorMap:
		return Map
	case it.isTag(tagTime):
		return Time
	case it.isTag(tagGraph):
		return Graph
	case it.isTag(tagReference):
		return Reference
	case it.first == itemTrue, it.first == itemFalse:
		return Boolean
	case it.first == itemFloat32, it.first == itemFloat64:
		return Number
	}
	return Opaque
}

// inside returns the head of the value, and a reader that has just read it.
func (v Stored) inside() (item, reader) {
	_, bare := v.Variant()
	r := reader{data: v, at: len(v) - len(bare)}
	_ = r.skipTag(tagGraph) || r.skipTag(tagText)
	it, _ := r.head()
	return it, r
}

// Len returns how many members a value has, or how many bytes a string has.
func (v Stored) Len() int {
	if it, _ := v.inside(); it.isString() || v.Form().HasMembers() {
		return int(it.n)
	}
	return 0
}

// Content returns the bytes of a value whose form is Text or Bytes.
func (v Stored) Content() []byte {
	if it, r := v.inside(); it.isString() {
		return r.take(it)
	}
	return nil
}

// Member is a value inside another.
type Member struct {
	// Key is a list's index, or a map's key as AppendJSONKey marks it.
	Key   string
	Value Stored

	start      int // of Value, in the value that holds it
	encodedKey []byte
}

// Members yields what a value holds, in stored order.
func (v Stored) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		form := v.Form()
		if !form.HasMembers() {
			return
		}
		it, r := v.inside()
		for i := range int(it.n) {
			var m Member
			var err *fault
			switch {
			case form == Map:
				m.encodedKey, _ = r.skip(MaxDepth)
				m.Key = keyOf(m.encodedKey)
			case form == List:
				m.Key = strconv.Itoa(i)
			case i == 0:
				m.Key = "$value"
			default:
				m.Key = "$shared" + strconv.Itoa(i)
			}
			m.start = r.at
			if m.Value, err = r.skip(MaxDepth); err != nil || !yield(m) {
				return
			}
		}
	}
}

// Member returns the member that has a key.
func (v Stored) Member(key string) (Member, bool) {
	for m := range v.Members() {
		if m.Key == key {
			return m, true
		}
	}
	return Member{}, false
}

// With returns the value with another in place of the one that keys lead to.
func (v Stored) With(keys []string, other Stored) (changed Stored, found bool) {
	if len(keys) == 0 {
		return other, true
	}
	m, found := v.Member(keys[0])
	if found {
		other, found = m.Value.With(keys[1:], other)
	}
	if !found {
		return nil, false
	}
	return slices.Concat(v[:m.start], other, v[m.start+len(m.Value):]), true
}

func keyOf(encoded []byte) string {
	r := reader{data: encoded}
	_ = r.skipTag(tagCarried) || r.skipTag(tagText)
	key := r.rest()
	it, _ := r.head()
	if n, isInt := it.int64(); isInt {
		return strconv.FormatInt(n, 10)
	} else if it.isString() {
		return MarkKey(string(r.take(it)))
	}
	return "$key:" + diagnose(key)
}

const bytesMark = "$bytes:"

// MarkKey returns a row's id or a map's key as valid UTF-8. A key that starts
// with "$" gets a second, so that none is taken for one of our forms.
func MarkKey(key string) string {
	switch {
	case !utf8.ValidString(key):
		return bytesMark + base64.StdEncoding.EncodeToString([]byte(key))
	case strings.HasPrefix(key, "$"):
		return "$" + key
	}
	return key
}

// UnmarkKey undoes MarkKey. It leaves alone what MarkKey cannot have made.
func UnmarkKey(marked string) string {
	if encoded, found := strings.CutPrefix(marked, bytesMark); found {
		if key, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return string(key)
		}
	}
	if strings.HasPrefix(marked, "$$") {
		return marked[1:]
	}
	return marked
}

// unescapeHTML undoes what encoding/json does for the sake of web pages.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// JSON returns the value as AppendJSON gives it, for people to read.
func (v Stored) JSON() string {
	text, _ := AppendJSON(nil, v) // it has passed Check
	return unescapeHTML.Replace(string(text))
}

// Typed returns the value as a person would type it, which Parse reads back.
func (v Stored) Typed() string {
	form := v.Form()
	if form.IsPlain() {
		_, v = v.Variant()
	}
	text := v.JSON()
	var words string
	if (form == Text || form == Time) && json.Unmarshal([]byte(text), &words) == nil &&
		!strings.HasPrefix(words, `"`) && !strings.ContainsFunc(words, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return words
	}
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(text), "", "  ") != nil {
		return text
	}
	return indented.String()
}
