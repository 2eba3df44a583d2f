package rules

import "github.com/savepoint-runtime/savepoint/internal/errs"

// Sharing are the settings for exports.
type Sharing struct {
	// HasFiles says that there is a folder for exports, and players can reach it.
	HasFiles bool
	// Documents, unless empty, is the game's folder in the player's documents.
	Documents         string
	Folder, Extension string
	MaxImportSize     int64
}

// maxSharedHeader is far less than a header of our own may take, since every
// list of slots or exports reads it again.
const maxSharedHeader = 64 << 10

// CheckImportSize refuses an import past the limit, before it is read.
func (s Sharing) CheckImportSize(size int64) error {
	if size > s.MaxImportSize {
		return errs.New(errs.InvalidInput, "the save has %d bytes, and Sharing.MaxImportSize is %d", size, s.MaxImportSize)
	}
	return nil
}

// CheckSharedHeader refuses an export whose header ends past the limit.
func CheckSharedHeader(end int) error {
	if end > maxSharedHeader {
		return errs.New(errs.InvalidInput, "its title, tags and other details take %d bytes, and those of a shared save may take %d", end, maxSharedHeader)
	}
	return nil
}
