package record

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
)

// compressed returns content as one S2 block, in scratch if that has room.
func compressed(scratch, content []byte) []byte {
	if pause.Needed {
		return compressedInPieces(scratch, content)
	}
	return s2.Encode(scratch, content)
}

// compressedInPieces can pause as it goes. A block is its unpacked length and then
// instructions that look only backwards, so those of several blocks can be joined.
func compressedInPieces(scratch, content []byte) []byte {
	block := binary.AppendUvarint(scratch[:0], uint64(len(content)))
	for piece := range slices.Chunk(content, pause.Piece) {
		pause.Point()
		room := s2.MaxEncodedLen(len(piece))
		block = slices.Grow(block, room)
		packed := s2.Encode(block[len(block):len(block)+room], piece)
		_, lengthSize := binary.Uvarint(packed)
		block = append(block, packed[lengthSize:]...)
	}
	return block
}
