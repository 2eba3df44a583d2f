package state_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

const limit = 256 << 20

type purse struct{ Gold int }

var (
	wallet = state.NewPart[purse]("wallet", nil, state.Options{})
	blob   = state.NewPart[[]byte]("blob", nil, state.Options{})
	scores = state.NewTable[int]("scores", nil, state.Options{})
	doors  = state.NewTable[bool]("doors", nil, state.Options{PerLevel: true})
	clock  = state.NewPart("clock", new(12), state.Options{PerLevel: true})
)

// tester is what testing.T, testing.B and rapid.T share.
type tester interface {
	Helper()
	Fatalf(string, ...any)
}

func part[T any](name string) *state.Part[T]   { return state.NewPart[T](name, nil, state.Options{}) }
func table[T any](name string) *state.Table[T] { return state.NewTable[T](name, nil, state.Options{}) }

func succeeds(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func layoutOf(t tester, defs ...state.Definition) *state.Layout {
	t.Helper()
	layout, err := state.Compile("Profile", defs)
	succeeds(t, err)
	return layout
}

func update(base *state.Root, change func(*state.Draft)) *state.Root {
	d := new(state.Draft)
	d.Begin(base, true)
	change(d)
	return d.End()
}

func view(root *state.Root) *state.Draft {
	d := new(state.Draft)
	d.Begin(root, false)
	return d
}

func encode(t tester, e *state.Encoder, root *state.Root) record.Body {
	t.Helper()
	body, err := e.Encode(root, limit)
	succeeds(t, err)
	return body
}

func pieces(t tester, e *state.Encoder, root *state.Root) [][]byte {
	t.Helper()
	built, err := record.Build(&messages.Header{}, nil, encode(t, e, root), limit)
	succeeds(t, err)
	return built
}

// save takes a root through the bytes of a record.
func save(t tester, root *state.Root) record.Body {
	t.Helper()
	parsed, err := record.Parse(bytes.Join(pieces(t, new(state.Encoder), root), nil), limit)
	succeeds(t, err)
	succeeds(t, state.Verify(parsed.Body))
	return parsed.Body
}

// saved returns the record of a new holder of defs after one change.
func saved(t tester, change func(*state.Draft), defs ...state.Definition) record.Body {
	t.Helper()
	return save(t, update(layoutOf(t, defs...).Defaults(), change))
}

func load(t tester, body record.Body, o state.DecodeOptions, defs ...state.Definition) *state.Root {
	t.Helper()
	root, err := layoutOf(t, defs...).Decode(body, o)
	succeeds(t, err)
	return root
}

func equal[T any](t tester, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func fails(t tester, err, sentinel error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, sentinel) {
		t.Fatalf("got %v, want %v", err, sentinel)
	}
	for _, word := range mentions {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("%q does not mention %q", err, word)
		}
	}
}

func panics(t tester, mention string, run func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if cause := recover(); cause == nil || !strings.Contains(fmt.Sprint(cause), mention) {
			t.Fatalf("got panic %v, want one that mentions %q", cause, mention)
		}
	}()
	run()
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}
