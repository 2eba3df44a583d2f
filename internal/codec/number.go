package codec

import (
	"math"
	"unsafe"
)

func (i item) int64() (int64, bool) {
	if i.major() == majorNegative {
		return ^int64(i.n), i.n <= math.MaxInt64
	}
	return int64(i.n), i.major() == majorUint && i.n <= math.MaxInt64
}

func storeInteger(t *Type, p unsafe.Pointer, it item) *fault {
	unused := 64 - 8*t.size
	bits, fits := it.n, it.major() == majorUint && it.n<<unused>>unused == it.n
	if t.kind == kindInt {
		n, isInt := it.int64()
		bits, fits = uint64(n), isInt && n<<unused>>unused == n
	}
	switch {
	case !fits:
		return misfit(it.String(), t)
	case t.size == 8:
		*(*uint64)(p) = bits
	case t.size == 4:
		*(*uint32)(p) = uint32(bits)
	case t.size == 2:
		*(*uint16)(p) = uint16(bits)
	default:
		*(*uint8)(p) = uint8(bits)
	}
	return nil
}

// storeFloat takes any number that the type holds exactly.
func storeFloat(t *Type, p unsafe.Pointer, it item) *fault {
	var wide float64
	switch n, isInt := it.int64(); {
	case it.first == itemFloat32 && t.size == 4:
		*(*uint32)(p) = uint32(it.n) // by bits, which keeps a NaN's payload
		return nil
	case it.first == itemFloat32:
		wide = float64(math.Float32frombits(uint32(it.n)))
	case it.first == itemFloat64:
		wide = math.Float64frombits(it.n)
	case isInt && it.n < 1<<53:
		wide = float64(n)
	default:
		return misfit(it.String(), t)
	}
	switch {
	case t.size == 8:
		*(*float64)(p) = wide
	case float64(float32(wide)) == wide || math.IsNaN(wide):
		*(*float32)(p) = float32(wide)
	default:
		return misfit(it.String(), t)
	}
	return nil
}
