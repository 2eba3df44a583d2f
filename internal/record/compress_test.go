package record

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
)

func TestWhatABrowserCompressesUnpacksAnywhere(t *testing.T) {
	var content []byte
	for i := range 20_000 {
		content = fmt.Appendf(content, "tile %d, ", i%777)
	}
	for _, size := range []int{minPacked, pause.Piece, pause.Piece + 1, len(content)} {
		packed := compressedInPieces(nil, content[:size])
		if got, err := s2.Decode(nil, packed); err != nil || !bytes.Equal(got, content[:size]) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}
}
