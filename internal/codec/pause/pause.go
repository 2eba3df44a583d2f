// Package pause keeps a save from holding up a game's frames in a browser, where
// all goroutines share the page's one thread and nothing preempts them. Long work
// calls Step or Point as it goes, and these give the thread back to the page once
// the work has had it for a millisecond. On other platforms they compile to nothing.
//
// Only a goroutine that has called Allow ever pauses. The same code also runs on
// the game's goroutine, where waiting for the page could be a deadlock.
package pause

import "hash/crc32"

// Piece is how many bytes are checksummed or compressed between two Points.
const Piece = 32 << 10

// Checksum is crc32.Update, with pauses.
func Checksum(sum uint32, table *crc32.Table, data []byte) uint32 {
	for Needed && len(data) > Piece {
		sum, data = crc32.Update(sum, table, data[:Piece]), data[Piece:]
		Point()
	}
	if Step(); Needed && len(data) > Piece/32 {
		Point()
	}
	return crc32.Update(sum, table, data)
}
