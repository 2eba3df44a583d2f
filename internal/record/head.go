// Package record reads and writes the format of every stored record: a
// checksummed header, an optional thumbnail, and named, checksummed sections.
// docs/format.md describes it byte by byte.
package record

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
)

const (
	// Magic starts every record.
	Magic = "\x89SAVEPT\n"
	// Version is the format that Build writes, and the newest that Parse reads.
	Version = 2
	// MaxHeaderSize bounds the encoded header.
	MaxHeaderSize = 16 << 20
)

// Offsets in the preamble. The bytes before atSize mean the same in every
// version, so that a newer record can be told from a damaged one.
const (
	atVersion       = 8
	atVersionSum    = 12
	atSize          = 16
	atHeaderSize    = 24
	atHeaderSum     = 28
	atThumbnailSize = 32
	atThumbnailSum  = 36
	atSections      = 40
	atSectionsSum   = 44
	atPreambleSum   = 48
	preambleSize    = 52
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

func checksum(data []byte) uint32 { return pause.Checksum(0, castagnoli, data) }

// Head is what a list needs of a record.
type Head struct {
	Header       *messages.Header
	Thumbnail    []byte // nil unless the prefix reaches its end
	ThumbnailEnd int    // 0: the record has no thumbnail
	Size         int64  // of the whole record
}

// ParseHead reads the start of a record. If need is positive, call again with
// at least that many bytes; a record that does not have them is damaged.
func ParseHead(prefix []byte) (head Head, need int, err error) {
	if start := prefix[:min(len(prefix), len(Magic))]; string(start) != Magic[:len(start)] {
		return Head{}, 0, damaged("it does not start as a Savepoint record does")
	}
	if len(prefix) >= atSize {
		if err := checkVersion(prefix); err != nil {
			return Head{}, 0, err
		}
	}
	if len(prefix) < preambleSize {
		return Head{}, preambleSize, nil
	}
	if checksum(prefix[:atPreambleSum]) != le.Uint32(prefix[atPreambleSum:]) {
		return Head{}, 0, damaged("its preamble fails its checksum")
	}
	size := le.Uint64(prefix[atSize:])
	headerEnd := preambleSize + int(le.Uint32(prefix[atHeaderSize:]))
	thumbnailEnd := headerEnd + int(le.Uint32(prefix[atThumbnailSize:]))
	if headerEnd-preambleSize > MaxHeaderSize || size > math.MaxInt64 || uint64(thumbnailEnd) > size {
		return Head{}, 0, damaged("its preamble gives impossible sizes")
	}
	if len(prefix) < headerEnd {
		return Head{}, headerEnd, nil
	}

	head = Head{Header: new(messages.Header), Size: int64(size)}
	header := prefix[preambleSize:headerEnd]
	if checksum(header) != le.Uint32(prefix[atHeaderSum:]) {
		return Head{}, 0, damaged("its header fails its checksum")
	}
	if err := proto.Unmarshal(header, head.Header); err != nil {
		return Head{}, 0, errs.New(errs.Damaged, "its header cannot be read: %w", err)
	}
	if thumbnailEnd == headerEnd {
		return head, 0, nil
	}
	head.ThumbnailEnd = thumbnailEnd
	if len(prefix) >= thumbnailEnd {
		head.Thumbnail = prefix[headerEnd:thumbnailEnd:thumbnailEnd]
		if checksum(head.Thumbnail) != le.Uint32(prefix[atThumbnailSum:]) {
			return Head{}, 0, damaged("its thumbnail fails its checksum")
		}
	}
	return head, 0, nil
}

func checkVersion(prefix []byte) error {
	version := le.Uint32(prefix[atVersion:])
	switch {
	case version == 0 || checksum(prefix[:atVersionSum]) != le.Uint32(prefix[atVersionSum:]):
		return damaged("its format version fails its checksum")
	case version > Version:
		return errs.New(errs.NewerVersion, "it has format version %d and this build reads up to %d; update the game", version, Version)
	}
	return nil
}

func damaged(why string) error { return errs.New(errs.Damaged, "%s", why) }
