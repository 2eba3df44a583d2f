package codec

import (
	"math"
	"time"
	"unsafe"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Allowance bounds, roughly, the memory of the values that a stranger's record
// decodes to, which can be thousands of times its size. Nil allows anything.
type Allowance struct {
	left     int64
	defaults map[unsafe.Pointer]uintptr // what a copy of each refers to
}

// What Go and the protobuf library allocate besides the values themselves.
const (
	mapCost, leastMapSlots = 48, 8
	zoneCost               = 192
	messageCost, fieldCost = 64, 24
)

// What this package's own lists take for each thing in them.
const (
	sightingCost = 64  // a pointer that can be shared, in every walk
	nodeCost     = 256 // a value in a graph's list
	strayCost    = 384 // a stored field with no place, besides its name and value
	noteCost     = 512 // a step on the way to a carried field
	outlineCost  = 384 // a struct, reference or map entry in an outline
)

// NewAllowance returns an allowance of so many bytes, or for zero nil.
func NewAllowance(bytes int64) *Allowance {
	if bytes == 0 {
		return nil
	}
	return &Allowance{left: bytes, defaults: map[unsafe.Pointer]uintptr{}}
}

// Take accounts for count things of a size, before they are allocated.
func (a *Allowance) Take(count int, size uintptr) error { return a.take(uint64(count), size).asError() }

func (a *Allowance) take(count uint64, size uintptr) *fault {
	if a == nil || size == 0 {
		return nil
	}
	if count > uint64(a.left)/uint64(size) {
		return refuse("its values would take more memory than an import may; if it is genuine, raise Sharing.MaxImportSize")
	}
	a.left -= int64(count * uint64(size))
	return nil
}

// TakeCopy accounts for a deep copy of the default at p.
func (a *Allowance) TakeCopy(t *Type, p unsafe.Pointer) error { return a.takeCopy(t, p).asError() }

func (a *Allowance) takeCopy(t *Type, p unsafe.Pointer) *fault {
	if a == nil || t.flat {
		return a.take(1, t.size)
	}
	inner, known := a.defaults[p]
	if !known {
		// It is measured by decoding it. One that cannot be saved counts for nothing.
		w, r := Writer{}, Reader{Budget: math.MaxInt64, Memory: NewAllowance(math.MaxInt64), withoutDefaults: true}
		if w.Value(t, p) == nil && r.Value(t, t.New(), w.Out) == nil {
			inner = uintptr(math.MaxInt64 - r.Memory.left)
		}
		a.defaults[p] = inner
	}
	return a.take(1, t.size+inner)
}

func (a *Allowance) takeMap(t *Type, count uint64) *fault {
	if err := a.take(1, mapCost); err != nil || count == 0 {
		return err
	}
	return a.take(max(leastMapSlots, count+count/2), t.key.size+t.elem.size+1)
}

func (a *Allowance) takeZone(t time.Time) *fault {
	if t.Location() == time.UTC {
		return nil
	}
	return a.take(1, zoneCost)
}

// takeMarshalled accounts for what data will unmarshal to. A type of the game's
// own is taken to need no more than its data.
func (a *Allowance) takeMarshalled(t *Type, p unsafe.Pointer, data []byte) *fault {
	if a == nil || t.kind != kindProto {
		return a.take(uint64(len(data)), 1)
	}
	return a.takeMessage(t.message(p).ProtoReflect().Descriptor(), data, MaxDepth)
}

// takeMessage leaves malformed data for the protobuf library to refuse.
func (a *Allowance) takeMessage(m protoreflect.MessageDescriptor, data []byte, room int) *fault {
	if room == 0 {
		return tooDeep()
	}
	err := a.take(1, messageCost+fieldCost*uintptr(m.Fields().Len()))
	for number, field := range wireFields(data) {
		if err != nil {
			break
		}
		value := field.data
		switch f := m.Fields().ByNumber(number); {
		case f != nil && f.Message() != nil:
			err = a.takeMessage(f.Message(), value, room-1)
		case f != nil && f.IsList() && f.Kind() != protoreflect.StringKind && f.Kind() != protoreflect.BytesKind:
			err = a.take(uint64(len(value)), unsafe.Sizeof(int64(0)))
		default:
			err = a.take(1, fieldCost+uintptr(len(value)))
		}
	}
	return err
}
