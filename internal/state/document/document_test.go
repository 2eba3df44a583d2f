package document_test

import (
	"reflect"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/state/document"
	"github.com/savepoint-runtime/savepoint/messages"
)

type sword struct {
	Wear  int
	Owner *hero
}

type hero struct {
	Bag  []any
	Held *sword
}

func documentOfHero(t *testing.T, wear int) *document.Document {
	t.Helper()
	part := state.NewPart[hero]("hero", nil, state.Options{Options: codec.Options{
		Variants: []codec.Variant{{Name: "sword", Type: reflect.TypeFor[*sword]()}},
	}})
	layout, err := state.Compile("Profile", []state.Definition{part})
	if err != nil {
		t.Fatal(err)
	}
	var d state.Draft
	d.Begin(layout.Defaults(), true)
	h := part.Edit(&d)
	h.Held = &sword{wear, h}
	h.Bag = []any{h.Held, &sword{}, int8(3), "note"}
	body, err := new(state.Encoder).Encode(d.End(), 0)
	if err != nil {
		t.Fatal(err)
	}
	shown, err := document.Of(&record.Record{Header: new(messages.Header), Body: body})
	if err != nil {
		t.Fatal(err)
	}
	return shown
}

func TestVariantsSharedValuesAndCyclesAreShownOnceEach(t *testing.T) {
	const want = `{"Bag":[{"$type":"sword","$ref":1},{"$type":"sword","Wear":0,"Owner":null},{"$type":"int8","$value":3},"note"],` +
		`"Held":{"$ref":1},"$shared":{"1":{"Wear":7,"Owner":{"$ref":0}}}}`
	if got := string(documentOfHero(t, 7).Parts["hero"]); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAChangeToASharedValueIsOneDifference(t *testing.T) {
	changes, err := document.Diff(documentOfHero(t, 7), documentOfHero(t, 8))
	if err != nil || len(changes) != 1 || changes[0].Path != `.parts.hero["$shared"]["1"].Wear` {
		t.Errorf("got %+v, %v", changes, err)
	}
}
