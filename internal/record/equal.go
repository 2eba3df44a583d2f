package record

import (
	"bytes"
	"slices"
)

// Equal reports whether two sections are stored as the same pieces.
func (s *Section) Equal(other *Section) bool {
	var mine, theirs [3][]byte
	return slices.EqualFunc(s.appendPieces(mine[:0]), other.appendPieces(theirs[:0]), bytes.Equal)
}
