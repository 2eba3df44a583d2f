package codec

import (
	"bytes"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
)

func TestWhatIsTypedIsStoredLikeTheValueThatItReplaces(t *testing.T) {
	encode := func(value any) Stored {
		data, err := cbor.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	variant := func(name string, value any) Stored {
		return encode(cbor.Tag{Number: tagVariant, Content: []any{name, value}})
	}
	zoned := cbor.RawMessage(momentOf(time.Date(2027, 1, 2, 3, 4, 5, 0, time.FixedZone("Narnia", 3600))).appendTo(nil))
	for name, c := range map[string]struct {
		old   Stored
		typed string
		want  Stored
	}{
		"a float stays one":          {encode(float32(1.5)), "2", encode(float32(2))},
		"a float32 is rounded":       {encode(float32(1.5)), "0.1", encode(float32(0.1))},
		"a float64 is not":           {encode(0.3), "0.1", encode(0.1)},
		"all 64 bits":                {encode(1), "18446744073709551615", encode(uint64(1<<64 - 1))},
		"digits in a text":           {encode("a"), "12", encode("12")},
		"an enum's text":             {encode(cbor.Tag{Number: tagText, Content: "a"}), "b", encode(cbor.Tag{Number: tagText, Content: "b"})},
		"a variant keeps its type":   {variant("int8", 1), "2", variant("int8", 2)},
		"a variant gets a new one":   {variant("int8", 1), `{"$type": "sword", "Wear": 7}`, variant("sword", map[string]int{"Wear": 7})},
		"a key that is a number":     {encode(map[int]bool{1: true}), `{"2": false}`, encode(map[int]bool{2: false})},
		"bytes":                      {encode([]byte{1}), `{"$bytes": "aGk="}`, encode([]byte("hi"))},
		"a time that has only moved": {encode([]any{1, zoned}), `["2027-01-02T03:04:05+01:00"]`, encode([]any{zoned})},
	} {
		if got, err := c.old.Parse(c.typed, true); err != nil || !bytes.Equal(got, c.want) {
			t.Errorf("%s: got %x, %v; want %x", name, []byte(got), err, []byte(c.want))
		}
		if same, err := c.old.Parse(c.old.Typed(), true); err != nil || !bytes.Equal(same, c.old) {
			t.Errorf("%s: %s reads back as %x, %v", name, c.old.Typed(), []byte(same), err)
		}
	}
}
