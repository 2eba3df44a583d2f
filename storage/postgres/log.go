package postgres

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"sort"

	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A record is stored as a base, and a log of the deltas since, newest first. The
// two together never take more than twice the record's size. A write that would
// pass that is a new base, which empties the log.

// pieceSize is that of savepoint_piece. A record that fits one is always written whole.
const pieceSize = 3750

// layout is how one version of a record is stored. The zero value takes no delta.
type layout struct {
	version         storage.Version
	size, base, log int32
	// sum is the base's checksum, continued through the deltas from the oldest.
	sum uint32
}

// takesDeltas reports whether a base that starts like this may get a log. The
// first release knows of no log, and would take a base that it can read for the record.
func takesDeltas(start []byte) bool {
	const firstFormat = record.Magic + "\x01\x00\x00\x00"
	return len(start) < len(firstFormat) || string(start[:len(firstFormat)]) != firstFormat
}

// deltaFor returns a write of some size as a delta on this layout, or nil if it has to be whole.
func (l layout) deltaFor(write *storage.Write, size int) []byte {
	if l.version == storage.Absent || l.version != write.Base || write.Previous == nil || size <= pieceSize {
		return nil
	}
	room := min(size/2, min(2*size, maxCommitBytes)-int(l.base)-int(l.log))
	delta, was := makeDelta(write.Previous, write.Data, room)
	if was != int(l.size) {
		return nil
	}
	return delta
}

// extent is a step of a delta. One that copies has no data.
type extent struct {
	data       []byte
	from, size int
	end        int // in the version that the delta makes
}

// replay returns the record that a base and its log make, if they fit their
// checksums and make one of that size.
func replay(base, log []byte, baseSum, sum uint32, size int) ([]byte, bool) {
	var deltas [][]byte
	for len(log) > 0 {
		if len(log) < lengthSize {
			return nil, false
		}
		length := int(binary.LittleEndian.Uint32(log))
		if length < lengthSize || length > len(log) {
			return nil, false
		}
		deltas, log = append(deltas, log[:length]), log[length:]
	}
	versions := [][]extent{{{data: base, size: len(base), end: len(base)}}}
	for _, delta := range slices.Backward(deltas) {
		steps, ok := parseDelta(delta[lengthSize:], sizeOf(versions[len(versions)-1]))
		if !ok {
			return nil, false
		}
		versions, baseSum = append(versions, steps), crc32.Update(baseSum, castagnoli, delta)
	}
	if baseSum != sum || sizeOf(versions[len(versions)-1]) != size {
		return nil, false
	}
	data := make([]byte, 0, size)
	for _, step := range flatten(versions) {
		data = append(data, step.data...)
	}
	return data, true
}

func sizeOf(steps []extent) int {
	if len(steps) == 0 {
		return 0
	}
	return steps[len(steps)-1].end
}

// parseDelta refuses copies that go back, since those could make a record of any size.
func parseDelta(rest []byte, earlierSize int) (steps []extent, ok bool) {
	for copied := 0; len(rest) > 0; {
		head, n := binary.Uvarint(rest)
		if n <= 0 || head>>1 > math.MaxInt32 {
			return nil, false
		}
		rest = rest[n:]
		step := extent{size: int(head >> 1)}
		if head&1 == 0 {
			if step.size > len(rest) {
				return nil, false
			}
			step.data, rest = rest[:step.size], rest[step.size:]
		} else {
			from, n := binary.Uvarint(rest)
			if n <= 0 || from > math.MaxInt32 || int(from) < copied || int(from)+step.size > earlierSize {
				return nil, false
			}
			step.from, copied, rest = int(from), int(from)+step.size, rest[n:]
		}
		steps = appendExtent(steps, step)
	}
	return steps, true
}

func appendExtent(steps []extent, step extent) []extent {
	if step.size == 0 {
		return steps
	}
	step.end = sizeOf(steps) + step.size
	return append(steps, step)
}

// flatten returns one delta that does what a row of them does. It halves the row,
// since applying thousands one by one would take time by the square of their number.
func flatten(deltas [][]extent) []extent {
	if len(deltas) == 1 {
		return deltas[0]
	}
	earlier, later := flatten(deltas[:len(deltas)/2]), flatten(deltas[len(deltas)/2:])
	steps := make([]extent, 0, len(earlier)+len(later))
	for _, step := range later {
		if step.data != nil {
			steps = appendExtent(steps, step)
			continue
		}
		at, end := step.from, step.from+step.size
		for i := sort.Search(len(earlier), func(i int) bool { return earlier[i].end > at }); at < end; i++ {
			source := earlier[i]
			skip, size := at-(source.end-source.size), min(end, source.end)-at
			if source.data != nil {
				source.data = source.data[skip : skip+size]
			}
			steps, at = appendExtent(steps, extent{data: source.data, from: source.from + skip, size: size}), at+size
		}
	}
	return steps
}

// firstPiece returns up to n bytes of a record's first piece, from the start of its log.
func firstPiece(log []byte, n int) ([]byte, bool) {
	if len(log) < lengthSize {
		return nil, n == 0
	}
	head, length := binary.Uvarint(log[lengthSize:])
	if length <= 0 || head&1 != 0 {
		return nil, false
	}
	data, size := log[lengthSize+length:], int(min(head>>1, uint64(n)))
	return data[:min(size, len(data))], size <= len(data)
}
