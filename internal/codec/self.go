package codec

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"
	"unsafe"

	"github.com/fxamacker/cbor/v2"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// marshaller is one way in which a type can marshal itself.
type marshaller struct {
	writer, reader reflect.Type
	marshal        func(pointer reflect.Value) ([]byte, error)
	unmarshal      func(pointer reflect.Value, data []byte) error
	form           form
	// lastResort ways are often meant for display and lose detail, so they
	// serve only for enums, and where the type's shape cannot be saved.
	lastResort bool
}

type form uint8

const (
	asBytes form = iota
	asText
	asCBOR
)

func way[W, R any](marshal func(W) ([]byte, error), unmarshal func(R, []byte) error, form form, lastResort bool) *marshaller {
	return &marshaller{
		writer: reflect.TypeFor[W](), reader: reflect.TypeFor[R](), form: form, lastResort: lastResort,
		marshal:   func(v reflect.Value) ([]byte, error) { return marshal(v.Interface().(W)) },
		unmarshal: func(v reflect.Value, data []byte) error { return unmarshal(v.Interface().(R), data) },
	}
}

var textMarshaller = way(encoding.TextMarshaler.MarshalText, encoding.TextUnmarshaler.UnmarshalText, asText, true)

// These are package gob's. Importing it would link much of it into every game.
type (
	gobEncoder interface{ GobEncode() ([]byte, error) }
	gobDecoder interface{ GobDecode([]byte) error }
)

// marshallers is in order of preference.
var marshallers = []*marshaller{
	way(marshalBigInt, unmarshalBigInt, asCBOR, false),
	way(cbor.Marshaler.MarshalCBOR, cbor.Unmarshaler.UnmarshalCBOR, asCBOR, false),
	way(encoding.BinaryMarshaler.MarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary, asBytes, false),
	way(gobEncoder.GobEncode, gobDecoder.GobDecode, asBytes, false),
	textMarshaller,
	way(json.Marshaler.MarshalJSON, json.Unmarshaler.UnmarshalJSON, asText, true),
}

func marshallerOf(t reflect.Type) *marshaller {
	for _, m := range marshallers {
		if hasOwn(t, m.writer) && hasOwn(t, m.reader) {
			return m
		}
	}
	return nil
}

// hasOwn reports whether t has the methods, other than from an embedded field:
// a marshaller promoted from one would silently drop the fields beside it.
func hasOwn(t, methods reflect.Type) bool {
	if !reflect.PointerTo(t).AssignableTo(methods) {
		return false
	}
	if t.Kind() != reflect.Struct {
		return true
	}
	for f := range t.Fields() {
		if f.Anonymous && (f.Type.AssignableTo(methods) || reflect.PointerTo(f.Type).AssignableTo(methods)) {
			return false
		}
	}
	return true
}

// marshal returns the bytes of a protobuf message or a self-marshalling value.
func (t *Type) marshal(p unsafe.Pointer) (data []byte, f *fault) {
	if t.kind == kindProto {
		return t.marshalMessage(p)
	}
	f = guard(errs.InvalidInput, t, func() (err error) {
		data, err = t.self.marshal(reflect.NewAt(t.typ, p))
		return err
	})
	return data, f
}

// unmarshal undoes marshal, replacing the whole value.
func (t *Type) unmarshal(p unsafe.Pointer, data []byte) *fault {
	t.at(p).SetZero()
	return guard(errs.MigrationFailed, t, func() error {
		if t.kind == kindProto {
			return unmarshalMessage.Unmarshal(data, t.message(p))
		}
		// The game's code may keep or change what it is given.
		return t.self.unmarshal(reflect.NewAt(t.typ, p), bytes.Clone(data))
	})
}
