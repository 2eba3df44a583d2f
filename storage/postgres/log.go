package postgres

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/internal/delta"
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
	// indexed is the version's index values, if it was this session that sent them.
	indexed storage.IndexValues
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
	return makeDelta(write.Previous, write.Data, int(l.size), room)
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
	recipes, made := make([]delta.Recipe, len(deltas)), int64(len(base))
	slices.Reverse(deltas)
	for i, stored := range deltas {
		var ok bool
		if recipes[i], made, ok = parseDelta(stored[lengthSize:], made); !ok {
			return nil, false
		}
		baseSum = crc32.Update(baseSum, castagnoli, stored)
	}
	if baseSum != sum || made != int64(size) {
		return nil, false
	}
	return slices.Concat(delta.Apply([][]byte{base}, recipes)...), true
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
