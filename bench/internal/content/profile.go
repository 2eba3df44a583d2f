package content

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unsafe"

	"github.com/savepoint-runtime/savepoint/internal/codec"
)

// Profile is a player's state as a game without Savepoint holds it: plain
// values that change in place.
type Profile struct {
	kind   *Kind
	values []unsafe.Pointer
}

// New returns an empty profile.
func (k *Kind) New() Profile {
	values := make([]unsafe.Pointer, len(k.parts))
	for i, p := range k.parts {
		values[i] = p.plan.New()
	}
	return Profile{k, values}
}

// Change makes a step, and returns the parts that it changed.
func (p Profile) Change(step Step) Parts {
	changed := p.kind.changedBy(step)
	for i := range changed.Each() {
		p.kind.parts[i].change(p.values[i], step, diceFor(step, i))
	}
	return changed
}

// Check compares the profile with what the steps up to last must have made.
func (p Profile) Check(last Step) error {
	want := p.kind.New()
	for version := 1; p.kind.cumulative && version < last.Version; version++ {
		want.Change(Step{last.Player, version})
	}
	want.Change(last)
	for i, part := range p.kind.parts {
		if !part.plan.Equal(p.values[i], want.values[i]) {
			return fmt.Errorf("part %q of %v is not what was saved", part.definition.Name(), last)
		}
	}
	return nil
}

// Encode returns some parts in Savepoint's codec. The result is the profile's
// own bytes if that is all it holds, and otherwise in w.
func (p Profile) Encode(w *codec.Writer, parts Parts) ([]byte, error) {
	if data, ok := p.kind.parts[0].plan.Bytes(p.values[0]); ok {
		return data, nil
	}
	w.Out = w.Out[:0]
	for i := range parts.Each() {
		start := len(w.Out)
		w.Out = le.AppendUint32(w.Out, 0)
		if err := w.Value(p.kind.parts[i].plan, p.values[i]); err != nil {
			return nil, err
		}
		le.PutUint32(w.Out[start:], uint32(len(w.Out)-start-4))
	}
	return w.Out, nil
}

// Decode reads what Encode made of the same parts, and keeps nothing of data.
func (p Profile) Decode(data []byte, parts Parts) error {
	if p.kind.parts[0].plan.IsBytes() {
		*(*[]byte)(p.values[0]) = append([]byte{}, data...)
		return nil
	}
	r := codec.Reader{Budget: 1 << 30}
	for i := range parts.Each() {
		if len(data) < 4 || int(le.Uint32(data)) > len(data)-4 {
			return fmt.Errorf("part %d is cut off", i)
		}
		end := 4 + le.Uint32(data)
		if err := r.Value(p.kind.parts[i].plan, p.values[i], data[4:end]); err != nil {
			return err
		}
		data = data[end:]
	}
	return nil
}

// AppendJSON appends the whole profile as one JSON array of its parts.
func (p Profile) AppendJSON(out []byte) ([]byte, error) {
	text := bytes.NewBuffer(out)
	encoder, separator := json.NewEncoder(text), byte('[')
	for i, part := range p.kind.parts {
		text.WriteByte(separator)
		if err := part.toJSON(encoder, p.values[i]); err != nil {
			return nil, err
		}
		separator = ','
	}
	return append(text.Bytes(), ']'), nil
}

// DecodeJSON reads what AppendJSON made.
func (p Profile) DecodeJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for i := 0; err == nil && i < len(p.values); i++ {
		err = p.kind.parts[i].fromJSON(decoder, p.values[i])
	}
	return err
}
