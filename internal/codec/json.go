package codec

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"
)

// AppendJSON appends one encoded value as JSON, without its type and without
// loss. docs/format.md lists the forms of what JSON has no notation for.
func AppendJSON(out, data []byte) ([]byte, error) {
	if err := Check(data); err != nil {
		return nil, err
	}
	p := printer{reader{data: data}, out}
	whole := p.value
	if p.skipTag(tagGraph) {
		whole = p.graph
	}
	err := whole()
	return p.out, err.asError()
}

// AppendJSONBytes appends bytes as an object with the one given key.
func AppendJSONBytes(out []byte, key string, data []byte) []byte {
	out = append(appendQuoted(append(out, '{'), key), `:"`...)
	return append(base64.StdEncoding.AppendEncode(out, data), `"}`...)
}

// AppendJSONKey appends a row's id or a map's key, as MarkKey gives it, and the colon.
func AppendJSONKey(out []byte, key string) []byte {
	return append(appendQuoted(out, MarkKey(key)), ':')
}

func appendQuoted(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always marshals
	return append(out, quoted...)
}

// printer reads CBOR that Check has passed.
type printer struct {
	reader
	out []byte
}

func (p *printer) value() *fault {
	it, _ := p.head()
	switch it.major() {
	case majorUint:
		p.out = strconv.AppendUint(p.out, it.n, 10)
	case majorNegative:
		n := new(big.Int).SetUint64(it.n)
		p.out = n.Not(n).Append(p.out, 10)
	case majorBytes, majorText:
		if content := p.take(it); it.major() == majorText && utf8.Valid(content) {
			p.out = appendQuoted(p.out, string(content))
		} else {
			p.out = AppendJSONBytes(p.out, "$bytes", content)
		}
	case majorArray:
		return p.list('[', ']', it.n, p.value)
	case majorMap:
		return p.list('{', '}', it.n, p.entry)
	case majorTag:
		return p.tagged(it.n)
	default:
		return p.simple(it)
	}
	return nil
}

func (p *printer) list(open, shut byte, count uint64, each func() *fault) *fault {
	p.out = append(p.out, open)
	err := p.separated(count, each)
	p.out = append(p.out, shut)
	return err
}

func (p *printer) separated(count uint64, each func() *fault) *fault {
	for i := range count {
		if i > 0 {
			p.out = append(p.out, ',')
		}
		if err := each(); err != nil {
			return err
		}
	}
	return nil
}

// members prints the next value inside an object that is open: a struct's or
// map's entries as they are, a reference as "$ref", and anything else under the key "$value".
func (p *printer) members() *fault {
	if p.skipTag(tagReference) {
		p.out = append(p.out, `"$ref":`...)
		return p.value()
	}
	if it := p.peek(); it.major() != majorMap || it.n == 0 {
		p.out = append(p.out, `"$value":`...)
		return p.value()
	}
	it, _ := p.head()
	return p.separated(it.n, p.entry)
}

// graph prints a value, and beside its fields the shared values by their numbers.
func (p *printer) graph() *fault {
	list, _ := p.head()
	if list.major() != majorArray || list.n == 0 {
		return malformed()
	}
	p.out = append(p.out, '{')
	if err := p.members(); err != nil {
		return err
	}
	p.out = append(p.out, `,"$shared":`...)
	number := 0
	err := p.list('{', '}', list.n-1, func() *fault {
		number++
		p.out = AppendJSONKey(p.out, strconv.Itoa(number))
		return p.value()
	})
	p.out = append(p.out, '}')
	return err
}

func (p *printer) variant() *fault {
	name, err := p.variantName()
	if err != nil {
		return err
	}
	p.out = append(appendQuoted(append(p.out, `{"$type":`...), string(name)), ',')
	err = p.members()
	p.out = append(p.out, '}')
	return err
}

func (p *printer) entry() *fault {
	key, _ := p.skip(MaxDepth)
	p.out = append(appendQuoted(p.out, keyOf(key)), ':')
	return p.value()
}

// maxDiagnosed bounds the quadratic cost of printing a huge bignum.
const maxDiagnosed = 4 << 10

// diagnose returns CBOR's own text notation, or failing that the bytes in base64.
func diagnose(data []byte) string {
	if len(data) <= maxDiagnosed {
		if text, err := cbor.Diagnose(data); err == nil {
			return text
		}
	}
	return "b64'" + base64.StdEncoding.EncodeToString(data) + "'"
}

func (p *printer) tagged(tag uint64) *fault {
	switch tag {
	case tagTime:
		m, err := p.moment()
		zone := time.FixedZone("", int(m.offset))
		p.out = appendQuoted(p.out, time.Unix(m.seconds, m.nanos).In(zone).Format(time.RFC3339Nano))
		return err
	case tagVariant:
		return p.variant()
	case tagReference:
		p.out = append(p.out, `{"$ref":`...)
		err := p.value()
		p.out = append(p.out, '}')
		return err
	case tagText:
		return p.value()
	case tagEmbedded:
		data, err := p.text()
		p.out = append(appendQuoted(append(p.out, `{"$cbor":`...), diagnose(data)), '}')
		return err
	}
	return malformed()
}

func (p *printer) simple(it item) *fault {
	wide := math.Float64frombits(it.n)
	switch it.first {
	case itemFalse, itemTrue:
		p.out = strconv.AppendBool(p.out, it.first == itemTrue)
		return nil
	case itemNull, itemUndefined:
		p.out = append(p.out, "null"...)
		return nil
	case itemFloat32:
		wide = float64(math.Float32frombits(uint32(it.n)))
	case itemFloat64:
	default:
		return malformed()
	}
	text := strconv.FormatFloat(wide, 'g', -1, 64)
	if math.IsNaN(wide) || math.IsInf(wide, 0) {
		text = `{"$float":"` + text + `"}`
	}
	p.out = append(p.out, text...)
	return nil
}
