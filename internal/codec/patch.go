package codec

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A patch turns one encoded value into another, and is applied without the
// value's type. It is one step. A step starts with a varint that has its kind in
// the low three bits and a number above them. docs/format.md has the rest.
type stepKind uint8

const (
	stepKeep   stepKind = iota // that many items stay
	stepDrop                   // that many items go
	stepInsert                 // from here on, the number is the length of a body: the new items
	stepKey                    // an encoded key, whose value the next step patches
	stepSet                    // the new value; nothing removes a key
	stepItems                  // steps through a list's elements, a struct's fields or a byte string's bytes
	stepKeys                   // keys of a map, each with its patch
	stepBytes                  // steps through the bytes of a whole section

	stepKindBits = 3
	// patchDepth is how deep a patch goes into a value. Below that it replaces.
	patchDepth = 16
)

type patchStep struct {
	kind stepKind
	n    int
	body []byte
}

func appendStep(out []byte, kind stepKind, n int) []byte {
	return binary.AppendUvarint(out, uint64(n)<<stepKindBits|uint64(kind))
}

func nextStep(data []byte) (s patchStep, rest []byte, err *fault) {
	word, size := binary.Uvarint(data)
	if size <= 0 {
		return s, nil, malformed()
	}
	s, rest = patchStep{kind: stepKind(word & (1<<stepKindBits - 1)), n: int(word >> stepKindBits)}, data[size:]
	if s.kind < stepInsert {
		return s, rest, nil
	}
	if s.n > len(rest) {
		return s, nil, malformed()
	}
	s.body = rest[:s.n]
	return s, rest[s.n:], nil
}

// IsBytewise reports whether a patch is one of Patcher.Bytes. Those cannot be
// mixed with other patches of the same content.
func IsBytewise(patch []byte) bool { return stepKind(patch[0]&(1<<stepKindBits-1)) == stepBytes }

// Apply appends to out what the patches, in turn, make of content. However many
// they are, it passes through content once. isRows says that content is a table's
// rows, which are in the order of their ids and not of their encoded keys.
func Apply(out, content []byte, patches [][]byte, isRows bool) ([]byte, error) {
	steps := make([]patchStep, len(patches))
	for i, patch := range patches {
		step, rest, err := nextStep(patch)
		if err != nil || len(rest) > 0 {
			return nil, malformed()
		}
		steps[i] = step
	}
	a, r := applier{out: out, isRows: isRows}, &reader{data: content}
	var err *fault
	if len(steps) > 0 && steps[0].kind == stepBytes {
		err = a.items(r, item{first: majorBytes, n: uint64(len(content))}, steps, stepBytes, 0)
	} else if err = a.value(r, steps, patchDepth); err == nil {
		err = r.end()
	}
	return a.out, err.asError()
}

type applier struct {
	out    []byte
	isRows bool
}

// value reads a value from r, which is nil if there is none, and writes it patched.
func (a *applier) value(r *reader, patches []patchStep, room int) *fault {
	for i, patch := range slices.Backward(patches) {
		if patch.kind != stepSet {
			continue
		}
		if r != nil {
			if _, err := r.skipValue(); err != nil {
				return err
			}
		}
		replacement := &reader{data: patch.body}
		if err := a.value(replacement, patches[i+1:], room); err != nil {
			return err
		}
		return replacement.end()
	}
	if r == nil || room == 0 && len(patches) > 0 {
		return malformed()
	}
	if len(patches) == 0 {
		kept, err := r.skipValue()
		a.out = append(a.out, kept...)
		return err
	}
	head, err := r.head()
	switch major := head.major(); {
	case err != nil:
		return err
	case patches[0].kind == stepKeys && major == majorMap:
		return a.keys(r, head, patches, room)
	case major == majorMap, major == majorArray, major == majorBytes:
		return a.items(r, head, patches, stepItems, room)
	}
	return malformed()
}

// source is items that a result draws on: those of the old value, or inserted
// ones. Patches move nothing, so each source is read from its start to its end.
type source struct {
	*reader
	major  byte
	passed int
}

// upTo returns the items from the last one passed up to the nth.
func (s *source) upTo(n int) ([]byte, *fault) {
	start, count := s.at, n-s.passed
	s.passed = n
	switch s.major {
	case majorBytes:
		s.at += count
		count = 0
	case majorMap:
		count *= 2
	}
	for range count {
		if _, err := s.skipValue(); err != nil {
			return nil, err
		}
	}
	return s.data[start:s.at], nil
}

// stretch is items of a source that lie side by side in the result. One that has
// patches is a single item.
type stretch struct {
	*source
	from, n int
	patches []patchStep
}

// items works out which stretches are left after all the patches, and then writes those.
func (a *applier) items(r *reader, head item, patches []patchStep, kind stepKind, room int) (err *fault) {
	old := &source{reader: r, major: head.major()}
	list, spare := []stretch{{source: old, n: int(head.n)}}, []stretch(nil)
	for _, patch := range patches {
		if patch.kind != kind {
			return malformed()
		}
		if spare, err = rearrange(spare[:0], list, patch.body, old.major); err != nil {
			return err
		}
		list, spare = spare, list
	}
	if kind == stepItems {
		total := 0
		for _, s := range list {
			total += s.n
		}
		a.out = appendHead(a.out, old.major, uint64(total))
	}
	for _, s := range list {
		if err := a.stretch(s, room); err != nil {
			return err
		}
	}
	_, err = old.upTo(int(head.n))
	return err
}

func (a *applier) stretch(s stretch, room int) *fault {
	if _, err := s.upTo(s.from); err != nil {
		return err
	}
	if s.patches == nil {
		kept, err := s.upTo(s.from + s.n)
		a.out = append(a.out, kept...)
		return err
	}
	if s.passed++; s.major == majorMap {
		if err := a.value(s.reader, nil, room); err != nil { // the field's name
			return err
		}
	}
	return a.value(s.reader, s.patches, room-1)
}

// rearrange appends to after the stretches that steps make of before, which it uses up.
func rearrange(after, before []stretch, steps []byte, major byte) ([]stretch, *fault) {
	for len(steps) > 0 {
		step, rest, err := nextStep(steps)
		if steps = rest; err != nil {
			return nil, err
		}
		if step.kind == stepInsert {
			count, err := countItems(step.body, major)
			if err != nil {
				return nil, err
			}
			after = append(after, stretch{source: &source{reader: &reader{data: step.body}, major: major}, n: count})
			continue
		}
		isPatch := step.kind > stepInsert
		left := step.n
		if isPatch {
			left = 1
		}
		for left > 0 {
			if len(before) == 0 || isPatch && major == majorBytes {
				return nil, malformed()
			}
			taken := before[0]
			taken.n = min(taken.n, left)
			before[0].from, before[0].n, left = taken.from+taken.n, before[0].n-taken.n, left-taken.n
			if before[0].n == 0 {
				before = before[1:]
			}
			if isPatch {
				taken.patches = append(taken.patches, step)
			}
			if step.kind != stepDrop && taken.n > 0 {
				after = append(after, taken)
			}
		}
	}
	return append(after, before...), nil
}

func countItems(data []byte, major byte) (count int, err *fault) {
	switch major {
	case majorBytes:
		return len(data), nil
	case majorMap:
		return 0, malformed() // a struct gains no fields
	}
	for r := (reader{data: data}); r.at < len(data) && err == nil; count++ {
		_, err = r.skipValue()
	}
	return count, err
}

// keys merges the patched keys, sorted, with those of the map.
func (a *applier) keys(r *reader, head item, patches []patchStep, room int) *fault {
	compare := bytes.Compare
	if a.isRows && room == patchDepth {
		compare = func(x, y []byte) int { return bytes.Compare(idOf(x), idOf(y)) }
	}
	changes, err := changesByKey(patches)
	if err != nil {
		return err
	}
	slices.SortStableFunc(changes, func(x, y keyChange) int { return compare(x.key, y.key) })

	start, count, unread := len(a.out), 0, head.n
	var steps []patchStep
	for unread > 0 || len(changes) > 0 {
		var key []byte
		old, keyStart := r, r.at
		if unread > 0 {
			if key, err = r.skipValue(); err != nil {
				return err
			}
		}
		if unread == 0 || len(changes) > 0 && compare(changes[0].key, key) < 0 {
			key, old, r.at = changes[0].key, nil, keyStart
		} else {
			unread--
		}
		for steps = steps[:0]; len(changes) > 0 && bytes.Equal(changes[0].key, key); changes = changes[1:] {
			steps = append(steps, changes[0].patch)
		}
		switch last := len(steps) - 1; {
		case last < 0 || steps[last].kind != stepSet || steps[last].n > 0:
			a.out, count = append(a.out, key...), count+1
			err = a.value(old, steps, room-1)
		case old != nil:
			_, err = old.skipValue()
		}
		if err != nil {
			return err
		}
	}
	a.out = slices.Insert(a.out, start, AppendMapHead(make([]byte, 0, 9), count)...)
	return nil
}

type keyChange struct {
	key   []byte
	patch patchStep
}

func changesByKey(patches []patchStep) ([]keyChange, *fault) {
	changes := make([]keyChange, 0, len(patches))
	for _, patch := range patches {
		if patch.kind != stepKeys {
			return nil, malformed()
		}
		for steps := patch.body; len(steps) > 0; {
			key, rest, keyErr := nextStep(steps)
			step, rest, err := nextStep(rest)
			if steps = rest; keyErr != nil || err != nil || key.kind != stepKey || Check(key.body) != nil {
				return nil, malformed()
			}
			changes = append(changes, keyChange{key.body, step})
		}
	}
	return changes, nil
}

// idOf returns what an encoded string holds, or nil if the key is none.
func idOf(key []byte) []byte {
	id, _ := (&reader{data: key}).text()
	return id
}
