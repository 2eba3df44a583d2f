package postgres

import (
	"encoding/binary"
	"math"

	"github.com/savepoint-runtime/savepoint/storage/internal/delta"
)

// A delta is stored as its own length in four bytes, and then steps. A step starts
// with a varint of twice its size, plus one if it copies. A copy goes on with a varint
// of its offset in the earlier version; any other step with its bytes. The first
// step is the record's first piece, so that a header can be read without the rest.

const (
	lengthSize = 4
	// firstStepAt is the latest offset at which the bytes of the first step begin.
	firstStepAt = lengthSize + binary.MaxVarintLen32
)

// makeDelta returns the delta from a record of oldSize to another, both in pieces. It
// gives nil if that would take more than room bytes.
func makeDelta(old, fresh [][]byte, oldSize, room int) []byte {
	if len(fresh) == 0 {
		return nil
	}
	d, ok := delta.Between(old, fresh[1:], int64(oldSize), delta.Delta{Spans: make([]delta.Span, 0, 16), Literals: make([][]byte, 0, 16)})
	size := len(fresh[0])
	for _, literal := range d.Literals {
		size += len(literal)
	}
	if !ok || size > room {
		return nil
	}
	out := make([]byte, lengthSize, firstStepAt+size+8*len(d.Spans))
	out = append(binary.AppendUvarint(out, uint64(len(fresh[0]))<<1), fresh[0]...)
	for _, s := range d.Spans {
		if s.Offset != delta.Literal {
			out = binary.AppendUvarint(binary.AppendUvarint(out, s.Length<<1|1), s.Offset)
			continue
		}
		out = binary.AppendUvarint(out, s.Length<<1)
		for end := len(out) + int(s.Length); len(out) < end; d.Literals = d.Literals[1:] {
			out = append(out, d.Literals[0]...)
		}
	}
	if len(out) > room {
		return nil
	}
	binary.LittleEndian.PutUint32(out, uint32(len(out)))
	return out
}

// parseDelta reads the steps of a delta on a version of some size, and returns the size that they make.
func parseDelta(rest []byte, earlierSize int64) (r delta.Recipe, size int64, ok bool) {
	var spans []delta.Span
	literals := make([]byte, 0, len(rest))
	for len(rest) > 0 {
		head, n := binary.Uvarint(rest)
		if n <= 0 || head>>1 > math.MaxInt32 {
			return nil, 0, false
		}
		step := delta.Span{Offset: delta.Literal, Length: head >> 1}
		if rest = rest[n:]; head&1 != 0 {
			step.Offset, n = binary.Uvarint(rest)
			ok = n > 0 && step.Offset != delta.Literal
		} else if n, ok = int(step.Length), int(step.Length) <= len(rest); ok {
			literals = append(literals, rest[:n]...)
		}
		if !ok {
			return nil, 0, false
		}
		spans, rest = append(spans, step), rest[n:]
	}
	return delta.Check(spans, literals, earlierSize)
}
