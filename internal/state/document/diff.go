package document

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Change is a value that differs. From is nil for one that was added, and To
// for one that was removed.
type Change struct {
	Path string          `json:"path"`
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
}

// absent stands for a value that one side lacks, as opposed to null.
type absent struct{}

// Diff returns the changes that lead from one document to another, by path.
func Diff(from, to *Document) ([]Change, error) {
	var trees [2]any
	for i, d := range []*Document{from, to} {
		text, err := json.Marshal(d)
		if err != nil {
			return nil, err
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&trees[i]); err != nil {
			return nil, err
		}
	}
	d := differ{changes: []Change{}}
	d.compare(trees[0], trees[1])
	return d.changes, nil
}

type differ struct {
	path    []string
	changes []Change
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (d *differ) compare(from, to any) {
	switch from := from.(type) {
	case map[string]any:
		if to, same := to.(map[string]any); same {
			d.compareObjects(from, to)
			return
		}
	case []any:
		if to, same := to.([]any); same {
			for i := range max(len(from), len(to)) {
				d.below("["+strconv.Itoa(i)+"]", element(from, i), element(to, i))
			}
			return
		}
	default:
		if from == to {
			return
		}
	}
	d.changes = append(d.changes, Change{strings.Join(d.path, ""), encode(from), encode(to)})
}

func (d *differ) compareObjects(from, to map[string]any) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		step := "." + key
		if !plainKey.MatchString(key) {
			step = "[" + string(encode(key)) + "]"
		}
		d.below(step, member(from, key), member(to, key))
	}
}

func (d *differ) below(step string, from, to any) {
	d.path = append(d.path, step)
	d.compare(from, to)
	d.path = d.path[:len(d.path)-1]
}

func element(array []any, i int) any {
	if i < len(array) {
		return array[i]
	}
	return absent{}
}

func member(object map[string]any, key string) any {
	if value, found := object[key]; found {
		return value
	}
	return absent{}
}

func encode(value any) json.RawMessage {
	if _, lacking := value.(absent); lacking {
		return nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return bytes.TrimSpace(text.Bytes())
}
