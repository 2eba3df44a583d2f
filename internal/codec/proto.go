package codec

import (
	"iter"
	"reflect"
	"unicode/utf8"
	"unsafe"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

var (
	marshalMessage   = proto.MarshalOptions{AllowPartial: true, Deterministic: true}
	unmarshalMessage = proto.UnmarshalOptions{AllowPartial: true}
)

// isMessage reports whether t is a generated message. A dynamic one, which is
// its own reflection, does not count: its zero value has no descriptor.
func isMessage(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && hasOwn(t, reflect.TypeFor[proto.Message]()) &&
		!reflect.PointerTo(t).Implements(reflect.TypeFor[protoreflect.Message]())
}

func holdsMessage(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return holdsMessage(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if holdsMessage(f.Type) {
				return true
			}
		}
	}
	return isMessage(t)
}

func (t *Type) message(p unsafe.Pointer) proto.Message {
	return reflect.NewAt(t.typ, p).Interface().(proto.Message)
}

func (t *Type) descriptor() protoreflect.MessageDescriptor {
	return t.message(t.New()).ProtoReflect().Descriptor()
}

func (t *Type) marshalMessage(p unsafe.Pointer) ([]byte, *fault) {
	return t.appendMessage(marshalMessage, nil, p)
}

// checkMessage finds whatever would keep a message from saving, or from loading
// again. It returns scratch, which it may have grown.
func (t *Type) checkMessage(scratch []byte, p unsafe.Pointer) ([]byte, *fault) {
	data, err := t.appendMessage(proto.MarshalOptions{AllowPartial: true}, scratch[:0], p)
	if err != nil {
		return scratch, blameText(t.message(p).ProtoReflect(), err)
	}
	if err := t.wireShape().check(data, maxMessageDepth); err != nil {
		return data, refuse("it has unknown protobuf fields that would not load again; discard them (%w)", err)
	}
	return data, nil
}

// blameText adds to err the path of a string that is not UTF-8, which the
// protobuf library does not always name.
func blameText(m protoreflect.Message, err *fault) *fault {
	found := false
	var inspect func(v protoreflect.Value)
	inspect = func(v protoreflect.Value) {
		switch v := v.Interface().(type) {
		case string:
			found = !utf8.ValidString(v)
		case protoreflect.List:
			for i := 0; i < v.Len() && !found; i++ {
				inspect(v.Get(i))
			}
		case protoreflect.Map:
			v.Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
				if inspect(key.Value()); !found {
					inspect(v)
				}
				return !found
			})
		case protoreflect.Message:
			v.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
				if inspect(v); found {
					err = err.in("." + string(f.Name()))
				}
				return !found
			})
		}
	}
	if fitsDepth(m, MaxDepth) {
		inspect(protoreflect.ValueOfMessage(m))
	}
	return err
}

func (t *Type) appendMessage(how proto.MarshalOptions, out []byte, p unsafe.Pointer) (data []byte, f *fault) {
	message := t.message(p)
	if t.recursive() && !fitsDepth(message.ProtoReflect(), MaxDepth) {
		return nil, tooDeep()
	}
	f = guard(errs.InvalidInput, t, func() (err error) {
		data, err = how.MarshalAppend(out, message)
		return err
	})
	return data, f
}

// canRecurse reports whether a message can hold its own kind, or any kind.
// finite remembers the kinds that are done; false marks those on the way down.
func canRecurse(m protoreflect.MessageDescriptor, finite map[protoreflect.FullName]bool) bool {
	if done, seen := finite[m.FullName()]; seen {
		return !done
	}
	if finite == nil {
		finite = map[protoreflect.FullName]bool{}
	}
	finite[m.FullName()] = false
	for i := range m.Fields().Len() {
		if inner := m.Fields().Get(i).Message(); inner != nil && canRecurse(inner, finite) {
			return true
		}
	}
	finite[m.FullName()] = true
	return m.ExtensionRanges().Len() > 0
}

// fitsDepth guards the protobuf library, which follows a cycle until the stack overflows.
func fitsDepth(m protoreflect.Message, room int) bool {
	if room == 0 {
		return false
	}
	if m.Descriptor().ExtensionRanges().Len() > 0 {
		return allFit(m.Range, func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool { return fieldFits(f, v, room) })
	}
	// Range would also fetch every number and string, which takes longer than to encode them.
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		if f := fields.Get(i); f.Message() != nil && m.Has(f) && !fieldFits(f, m.Get(f), room) {
			return false
		}
	}
	return true
}

func fieldFits(f protoreflect.FieldDescriptor, v protoreflect.Value, room int) bool {
	switch {
	case f.IsMap():
		return f.MapValue().Message() == nil ||
			allFit(v.Map().Range, func(_ protoreflect.MapKey, v protoreflect.Value) bool { return fitsDepth(v.Message(), room-1) })
	case f.Message() == nil:
		return true
	case !f.IsList():
		return fitsDepth(v.Message(), room-1)
	}
	list := v.List()
	for i := range list.Len() {
		if !fitsDepth(list.Get(i).Message(), room-1) {
			return false
		}
	}
	return true
}

func allFit[K any](values iter.Seq2[K, protoreflect.Value], fits func(K, protoreflect.Value) bool) bool {
	for key, v := range values {
		if !fits(key, v) {
			return false
		}
	}
	return true
}

// Message returns the protobuf encoding of a value that is a message, or a
// pointer to one that is not nil. For other values ok is false.
func (t *Type) Message(p unsafe.Pointer) (data []byte, ok bool, err error) {
	if t.kind == kindPointer {
		t, p = t.elem, *(*unsafe.Pointer)(p)
	}
	if t.kind != kindProto || p == nil {
		return nil, false, nil
	}
	data, f := t.marshalMessage(p)
	return data, true, f.asError()
}
