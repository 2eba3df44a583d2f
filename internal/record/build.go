package record

import (
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Build returns a record in pieces to be joined. A section gives the very same
// pieces each time. The limit is on the unpacked size; zero means none.
func Build(h *messages.Header, thumbnail []byte, body Body, limit int64) ([][]byte, error) {
	return new(Builder).Build(h, thumbnail, body, limit)
}

// Builder builds the successive versions of one record. It remembers what it has
// read in each section, since on a server with many players those that have not
// changed are far from the processor's cache, and reading them would be a tenth of a save.
type Builder struct {
	entries []built
	pieces  [][]byte // of those sections
}

// built is what a record needs of a section.
type built struct {
	section          *Section
	size, cost       int64
	sums             [2 * sumSize]byte
	sumsSize, pieces uint8
}

func builtOf(s *Section) built {
	b := built{section: s, size: int64(s.StoredSize()), cost: s.Cost(), pieces: uint8(len(s.appendPieces(make([][]byte, 0, 3))))}
	b.sumsSize = uint8(len(s.appendSums(b.sums[:0])))
	return b
}

// fewSections are cheaper to read again than to remember.
const fewSections = 3

// Build is the package's Build.
func (b *Builder) Build(h *messages.Header, thumbnail []byte, body Body, limit int64) ([][]byte, error) {
	head, err := headOf(h, thumbnail)
	if err != nil {
		return nil, err
	}
	var few [fewSections]built
	entries := few[:min(len(body.Sections), fewSections)]
	if len(body.Sections) > fewSections {
		if len(b.entries) != len(body.Sections) {
			b.entries, b.pieces = make([]built, len(body.Sections)), nil
		}
		entries = b.entries
	}
	pieces := append(make([][]byte, 0, 3+max(len(b.pieces), len(entries))), head)
	if len(thumbnail) > 0 {
		pieces = append(pieces, thumbnail)
	}
	scratch := borrowScratch(0)
	defer returnScratch(scratch)
	size, unpacked := int64(len(head)+len(thumbnail)), int64(len(head)+len(thumbnail))
	first, earlier, sums := len(pieces), b.pieces, (*scratch)[:0]
	for i, section := range body.Sections {
		entry := &entries[i]
		own := earlier[:entry.pieces]
		if earlier = earlier[entry.pieces:]; entry.section == section {
			pieces = append(pieces, own...)
		} else {
			if section.lacksFlag() {
				section = section.Clone()
			}
			*entry, pieces = builtOf(section), section.appendPieces(pieces)
		}
		size, unpacked, sums = size+entry.size, unpacked+entry.cost, append(sums, entry.sums[:entry.sumsSize]...)
	}
	if *scratch = sums; len(entries) > fewSections {
		b.pieces = slices.Clip(pieces[first:])
	} else {
		*b = Builder{}
	}
	if err := CheckSize(unpacked, limit); err != nil {
		return nil, err
	}
	le.PutUint64(head[atSize:], uint64(size))
	le.PutUint32(head[atSections:], uint32(len(entries)))
	le.PutUint32(head[atSectionsSum:], checksum(sums))
	le.PutUint32(head[atPreambleSum:], checksum(head[:atPreambleSum]))
	return pieces, nil
}

// headOf returns the preamble and the header, without what depends on the sections.
func headOf(h *messages.Header, thumbnail []byte) ([]byte, error) {
	headerSize := proto.Size(h)
	if headerSize > MaxHeaderSize || len(thumbnail) > math.MaxUint32 {
		return nil, errs.New(errs.InvalidInput, "a header of %d bytes with a thumbnail of %d is too large to store; use fewer tags or a smaller picture", headerSize, len(thumbnail))
	}
	head := make([]byte, preambleSize, preambleSize+headerSize)
	head, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(head, h)
	if err != nil {
		return nil, errs.New(errs.InvalidInput, "its header cannot be stored: %w", err)
	}
	copy(head, Magic)
	le.PutUint32(head[atVersion:], Version)
	le.PutUint32(head[atVersionSum:], checksum(head[:atVersionSum]))
	le.PutUint32(head[atHeaderSize:], uint32(len(head)-preambleSize))
	le.PutUint32(head[atHeaderSum:], checksum(head[preambleSize:]))
	le.PutUint32(head[atThumbnailSize:], uint32(len(thumbnail)))
	le.PutUint32(head[atThumbnailSum:], checksum(thumbnail))
	return head, nil
}
