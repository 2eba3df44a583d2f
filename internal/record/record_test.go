package record

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
)

const limit = 1 << 20

var (
	header    = &messages.Header{Name: "Day 12", Revision: 3}
	thumbnail = []byte("a picture")
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func build(tb testing.TB, body Body) [][]byte {
	tb.Helper()
	pieces, err := Build(header, thumbnail, body, 0)
	if err != nil {
		tb.Fatal(err)
	}
	return pieces
}

func join(pieces [][]byte) []byte { return bytes.Join(pieces, nil) }

func sample(tb testing.TB) [][]byte {
	return build(tb, Body{Sections: []*Section{
		Pack(Label{Name: "packed", Encoding: CBOR}, bytes.Repeat([]byte("ab"), 200)),
		Pack(Label{Name: "rows", Level: "cave", PerLevel: true, Encoding: Rows}, []byte("one")),
		Pack(Label{Name: "rows", Level: "cave", PerLevel: true, Encoding: Rows}, []byte("two")),
	}})
}

func wantError(t *testing.T, data []byte, want error, what ...any) {
	t.Helper()
	if _, err := Parse(data, limit); !errors.Is(err, want) {
		t.Fatalf("%v: got %v, want %v", what, err, want)
	}
}

// reseal corrects the preamble's checksums, as somebody crafting a record would.
func reseal(data []byte) []byte {
	le.PutUint32(data[atVersionSum:], checksum(data[:atVersionSum]))
	le.PutUint32(data[atPreambleSum:], checksum(data[:atPreambleSum]))
	return data
}

func TestWhatIsBuiltParses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var body Body
		var contents [][]byte
		for range rapid.IntRange(0, 5).Draw(t, "sections") {
			label := Label{Name: string(rapid.SliceOf(rapid.Byte()).Draw(t, "name")), Encoding: Encoding(rapid.IntRange(1, 4).Draw(t, "encoding"))}
			if label.PerLevel = rapid.Bool().Draw(t, "per level"); label.PerLevel {
				label.Level = rapid.String().Draw(t, "level")
			}
			content := bytes.Repeat(noise(rapid.IntRange(0, 900).Draw(t, "size")), rapid.IntRange(1, 3).Draw(t, "repeats"))
			body.Sections, contents = append(body.Sections, Share(label, content)), append(contents, content)
		}
		picture := rapid.SliceOf(rapid.Byte()).Draw(t, "thumbnail")
		pieces, err := Build(header, picture, body, limit)
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := Parse(join(pieces), limit)
		if err != nil || !proto.Equal(parsed.Header, header) || !bytes.Equal(parsed.Thumbnail, picture) || len(parsed.Body.Sections) != len(contents) {
			t.Fatalf("got %v, %v", parsed, err)
		}
		for i, section := range parsed.Body.Sections {
			if content, err := section.Content(nil); err != nil || !bytes.Equal(content, contents[i]) || section.Label != body.Sections[i].Label {
				t.Fatalf("section %d came back as %v, %x, %v", i, section.Label, content, err)
			}
		}
	})
}

// The record is the example of docs/format.md.
func TestVersionTwoIsAsDocumented(t *testing.T) {
	const want = "895341564550540a020000007338a14c450000000000000003000000eb04a6df000000000000000001000000b08e722fc24d11e9120161ae894985030004676f6c64000105"
	pieces, err := Build(&messages.Header{Name: "a"}, nil, Body{Sections: []*Section{Pack(Label{Name: "gold", Encoding: CBOR}, []byte{5})}}, 0)
	if got := hex.EncodeToString(join(pieces)); err != nil || got != want {
		t.Fatalf("got %s, %v", got, err)
	}
}

func TestASectionOfFormatOneIsKnownAsSuchAfterItIsPassedOn(t *testing.T) {
	data, _ := hex.DecodeString("895341564550540a010000004ab1832e450000000000000003000000eb04a6df000000000000000001000000b08e722fc24d11e9120161ae894985030004676f6c64000105")
	for range 3 {
		parsed, err := Parse(data, 0)
		if err != nil {
			t.Fatal(err)
		}
		section := parsed.Body.Sections[0]
		if content, _ := section.Content(nil); !section.Format1 || !bytes.Equal(content, []byte{5}) {
			t.Fatalf("got %+v with %x", section.Label, content)
		}
		pieces, err := Build(parsed.Header, nil, parsed.Body, 0)
		if data = join(pieces); err != nil || data[atVersion] != Version {
			t.Fatalf("built %x, %v", data, err)
		}
	}
}

func TestEveryChangedBitAndEveryCutIsDamage(t *testing.T) {
	good := join(sample(t))
	for i := range good {
		wantError(t, good[:i], errs.Damaged, "cut at", i)
		for bit := range 8 {
			bad := bytes.Clone(good)
			bad[i] ^= 1 << bit
			wantError(t, bad, errs.Damaged, "byte", i, "bit", bit)
		}
	}
	wantError(t, append(good, 0), errs.Damaged, "a trailing byte")
	wantError(t, make([]byte, len(good)), errs.Damaged, "zeros")
}

func TestMovedSectionsAreDamage(t *testing.T) {
	p := sample(t)
	for _, tail := range [][][]byte{{p[4], p[3]}, {p[3], p[3]}, {p[3]}} {
		wantError(t, join(slices.Concat(p[:3], tail)), errs.Damaged, tail)
	}
}

func TestANewerFormatIsNotDamage(t *testing.T) {
	data := join(sample(t))
	le.PutUint32(data[atVersion:], Version+1)
	wantError(t, reseal(data)[:atSize], errs.NewerVersion)
}

func TestTheHeadIsReadWithoutTheBody(t *testing.T) {
	data := join(sample(t))
	var head Head
	read := 0
	for need := 1; need > 0; {
		var err error
		read = need
		if head, need, err = ParseHead(data[:read]); err != nil || (need > 0 && need <= read) {
			t.Fatalf("with %d bytes: need %d, %v", read, need, err)
		}
	}
	if !proto.Equal(head.Header, header) || head.Size != int64(len(data)) || head.Thumbnail != nil || head.ThumbnailEnd != read+len(thumbnail) {
		t.Fatalf("got %+v after %d bytes", head, read)
	}
	if head, _, err := ParseHead(data[:head.ThumbnailEnd]); err != nil || !bytes.Equal(head.Thumbnail, thumbnail) {
		t.Fatalf("got %+v, %v", head, err)
	}
}

func TestPastTheLimitIsRefusedBeforeAllocation(t *testing.T) {
	empty := Pack(Label{Encoding: Rows}, nil)
	for name, body := range map[string]Body{
		"a small record that unpacks to much": Raw("zeros", make([]byte, 32*limit)),
		"a flood of empty sections":           {Sections: slices.Repeat([]*Section{empty}, 50_000)},
	} {
		if _, err := Build(header, nil, body, limit); !errors.Is(err, errs.InvalidInput) {
			t.Errorf("building %s: %v", name, err)
		}
		data := join(build(t, body))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		wantError(t, data, errs.InvalidInput, name)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; len(data) > limit || allocated > limit/4 {
			t.Errorf("%s: %d bytes allocated for a record of %d", name, allocated, len(data))
		}
	}
}

func TestOnlyWhatShrinksIsCompressed(t *testing.T) {
	random := noise(4096)
	if pieces := build(t, Raw("r", random)); &pieces[len(pieces)-1][0] != &random[0] {
		t.Error("random bytes were copied")
	}
	if size := len(join(build(t, Raw("r", append(noise(2048), make([]byte, 2048)...))))); size > 3000 {
		t.Errorf("4096 bytes, half of them zeros, take %d", size)
	}
}

func TestAHeaderThatCannotBeStoredIsRefused(t *testing.T) {
	for _, name := range []string{"\xff", string(make([]byte, MaxHeaderSize))} {
		if _, err := Build(&messages.Header{Name: name}, nil, Body{}, 0); !errors.Is(err, errs.InvalidInput) {
			t.Errorf("got %v", err)
		}
	}
}

func checkParse(t *testing.T, data []byte) {
	parsed, err := Parse(data, limit)
	if err != nil {
		if !errors.Is(err, errs.Damaged) && !errors.Is(err, errs.NewerVersion) && !errors.Is(err, errs.InvalidInput) {
			t.Fatalf("%v has no sentinel", err)
		}
		return
	}
	for _, section := range parsed.Body.Sections {
		if content, err := section.Content(nil); len(content) > limit || (err == nil && len(content) != section.Size()) {
			t.Fatalf("a section of %d bytes unpacked to %d", section.Size(), len(content))
		}
	}
	if _, err := Parse(join(build(t, parsed.Body)), 0); err != nil {
		t.Fatalf("its body does not survive a new header: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(join(sample(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		checkParse(t, data)
		if len(data) >= preambleSize {
			checkParse(t, reseal(bytes.Clone(data)))
		}
	})
}

// FuzzSection gives any frame correct checksums, to reach what lies behind them.
func FuzzSection(f *testing.F) {
	for _, piece := range sample(f)[2:] {
		f.Add(piece[sumSize:])
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		section := &Section{stored: append(le.AppendUint32(nil, checksum(frame)), frame...)}
		checkParse(t, join(build(t, Body{Sections: []*Section{section}})))
	})
}

func FuzzParseHead(f *testing.F) {
	f.Add(join(sample(f)[:2]))
	f.Fuzz(func(t *testing.T, prefix []byte) {
		if len(prefix) >= preambleSize {
			prefix = reseal(bytes.Clone(prefix))
		}
		head, need, err := ParseHead(prefix)
		switch {
		case err != nil:
		case need > 0 && (need <= len(prefix) || need > preambleSize+MaxHeaderSize):
			t.Fatalf("it has %d bytes and needs %d", len(prefix), need)
		case need == 0 && (head.Header == nil || int64(head.ThumbnailEnd) > head.Size):
			t.Fatalf("got %+v", head)
		}
	})
}
