package codec

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// wireShape is how the fields of a protobuf message are encoded. The protobuf
// library sets aside a field that is encoded otherwise, cuts a number that is too
// large, and keeps the last of a list that is no longer one, all without a word.
type wireShape struct {
	fields map[protowire.Number]*wireField
}

type wireField struct {
	protoreflect.FieldDescriptor
	wire     protowire.Type
	repeated bool
	// A varint plus shift is at most limit.
	shift, limit uint64
	message      *wireShape
}

// wireShapes are the shapes made so far, which a recursive message refers back to.
type wireShapes map[protoreflect.FullName]*wireShape

// maxMessageDepth counts a map's entries as messages, which MaxDepth does not.
const maxMessageDepth = 2 * MaxDepth

func wireShapeOf(m protoreflect.MessageDescriptor, made wireShapes) *wireShape {
	if shape := made[m.FullName()]; shape != nil {
		return shape
	}
	shape := &wireShape{fields: map[protowire.Number]*wireField{}}
	made[m.FullName()] = shape
	for i := range m.Fields().Len() {
		declared := m.Fields().Get(i)
		f := &wireField{FieldDescriptor: declared, repeated: declared.Cardinality() == protoreflect.Repeated, limit: math.MaxUint64}
		switch declared.Kind() {
		case protoreflect.BoolKind:
			f.limit = 1
		case protoreflect.Int32Kind, protoreflect.EnumKind:
			f.shift, f.limit = -math.MinInt32, math.MaxUint32
		case protoreflect.Uint32Kind, protoreflect.Sint32Kind:
			f.limit = math.MaxUint32
		case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
			f.wire = protowire.Fixed32Type
		case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
			f.wire = protowire.Fixed64Type
		case protoreflect.StringKind, protoreflect.BytesKind:
			f.wire = protowire.BytesType
		case protoreflect.MessageKind:
			f.wire, f.message = protowire.BytesType, wireShapeOf(declared.Message(), made)
		case protoreflect.GroupKind:
			f.wire = protowire.StartGroupType
		}
		shape.fields[declared.Number()] = f
	}
	return shape
}

// check refuses data in which a known field would not be read as it was saved.
// It leaves malformed data for the protobuf library to refuse.
func (s *wireShape) check(data []byte, room int) *fault {
	if room < 0 {
		return tooDeep()
	}
	var previous protowire.Number
	for number, value := range wireFields(data) {
		f := s.fields[number]
		switch {
		case f == nil:
		case !f.reads(value) || number == previous && !f.repeated:
			return needsMigration("the stored value no longer reads as the protobuf field %s, of type %s; "+
				"give the new type a new field number, or convert it in a migration", f.FullName(), f.Kind())
		case f.message != nil:
			if err := f.message.check(value.data, room-1); err != nil {
				return err
			}
		}
		previous = number
	}
	return nil
}

func (f *wireField) reads(value wireValue) bool {
	packed := f.repeated && value.wire == protowire.BytesType && f.wire != protowire.StartGroupType
	if value.wire != f.wire && !packed {
		return false
	}
	for rest := value.data; f.limit < math.MaxUint64 && len(rest) > 0; {
		n, size := protowire.ConsumeVarint(rest)
		if size < 0 || n+f.shift > f.limit {
			return false
		}
		rest = rest[size:]
	}
	return true
}

// wireValue is an encoded field's value, without its length if it has one.
type wireValue struct {
	wire protowire.Type
	data []byte
}

// wireFields yields the fields of an encoded message, as far as it is well formed.
func wireFields(data []byte) func(yield func(protowire.Number, wireValue) bool) {
	return func(yield func(protowire.Number, wireValue) bool) {
		for {
			number, wire, tag := protowire.ConsumeTag(data)
			if tag < 0 {
				return
			}
			size := protowire.ConsumeFieldValue(number, wire, data[tag:])
			if size < 0 {
				return
			}
			value := wireValue{wire, data[tag : tag+size]}
			if data = data[tag+size:]; wire == protowire.BytesType {
				value.data, _ = protowire.ConsumeBytes(value.data)
			}
			if !yield(number, value) {
				return
			}
		}
	}
}
