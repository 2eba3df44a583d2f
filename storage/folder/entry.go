package folder

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/internal/delta"
)

// entry is one write in the journal.
type entry struct {
	key storage.Key
	stamp
	kept       storage.Version // the newest copy in the record's files at the time
	deleted    bool
	voidsFiles bool // the record's files are from before a delete, or unreadable
	// spans, unless empty, make the record from its base and the literals.
	spans       []delta.Span
	literals    [][]byte
	literalSize int64
	// body, unless zero, numbers the file that holds the literals.
	body    uint64
	bodySum uint32
	// superseded says that a reader has let go of the data for a later entry's.
	superseded bool
	// inLog says that it is from the sealed log, and that body is its data's offset
	// there. ruined says that the data has been read, and is damaged.
	inLog, ruined bool
}

const (
	entryHeaderSize = 48
	wideSpanSize    = 16
	bodyRefSize     = 12

	flagDeleted    = 1
	flagVoidsFiles = 2
	flagBody       = 4
	// flagShortSpans says that the spans are varints. The first format had only wide ones.
	flagShortSpans = 8
	knownFlags     = flagDeleted | flagVoidsFiles | flagBody | flagShortSpans
)

var errBadEntry = errors.New("an entry is malformed")

func (e *entry) encodedSize() int {
	size := entryHeaderSize + len(e.key.Name) + len(e.key.Item) + sizeOfSpans(e.spans)
	if e.body != 0 {
		return size + bodyRefSize
	}
	return size + int(e.literalSize)
}

func sizeOfSpans(spans []delta.Span) (size int) {
	for _, s := range spans {
		size += (bits.Len64((s.Offset+1)|1)+6)/7 + (bits.Len64(s.Length|1)+6)/7
	}
	return size
}

func (e *entry) appendTo(to []byte) []byte {
	var flags byte
	if e.deleted {
		flags |= flagDeleted
	}
	if e.voidsFiles {
		flags |= flagVoidsFiles
	}
	if e.body != 0 {
		flags |= flagBody
	}
	if len(e.spans) > 0 {
		flags |= flagShortSpans
	}
	to = append(to, flags, byte(e.key.Space), byte(len(e.key.Name)), byte(len(e.key.Item)))
	to = le.AppendUint32(to, uint32(len(e.spans)))
	to = appendWords(to, e.sequence, uint64(e.id), uint64(e.base), uint64(e.kept), uint64(e.literalSize))
	to = append(append(to, e.key.Name...), e.key.Item...)
	for _, s := range e.spans {
		to = binary.AppendUvarint(binary.AppendUvarint(to, s.Offset+1), s.Length) // a literal's offset wraps to 0
	}
	if e.body != 0 {
		return le.AppendUint32(le.AppendUint64(to, e.body), e.bodySum)
	}
	for _, piece := range e.literals {
		to = append(to, piece...)
	}
	return to
}

// parseEntries reads a group's payload. The entries share no memory with it.
func parseEntries(data []byte) ([]entry, error) { return appendParsed(nil, data) }

func appendParsed(entries []entry, data []byte) ([]entry, error) {
	for len(data) > 0 {
		if len(data) < entryHeaderSize {
			return nil, errBadEntry
		}
		flags, nameSize, itemSize := data[0], uint64(data[2]), uint64(data[3])
		spans, literalSize := uint64(le.Uint32(data[4:])), le.Uint64(data[40:])
		e := entry{
			key:     storage.Key{Space: storage.Space(data[1])},
			stamp:   stamp{le.Uint64(data[8:]), storage.Version(le.Uint64(data[16:])), storage.Version(le.Uint64(data[24:]))},
			kept:    storage.Version(le.Uint64(data[32:])),
			deleted: flags&flagDeleted != 0, voidsFiles: flags&flagVoidsFiles != 0, literalSize: int64(literalSize),
		}
		data = data[entryHeaderSize:]
		stored := literalSize
		if flags&flagBody != 0 {
			stored = bodyRefSize
		}
		if e.literalSize < 0 || nameSize+itemSize > uint64(len(data)) {
			return nil, errBadEntry
		}
		e.key.Name, e.key.Item = string(data[:nameSize]), string(data[nameSize:nameSize+itemSize])
		data = data[nameSize+itemSize:]
		for range spans {
			s, size := parseSpan(data, flags&flagShortSpans != 0)
			if size == 0 {
				return nil, errBadEntry
			}
			e.spans, data = append(e.spans, s), data[size:]
		}
		if stored > uint64(len(data)) {
			return nil, errBadEntry
		}
		if flags&flagBody != 0 {
			e.body, e.bodySum = le.Uint64(data), le.Uint32(data[8:])
		} else {
			e.literals = [][]byte{bytes.Clone(data[:stored])}
		}
		data = data[stored:]
		if flags&^knownFlags != 0 || (flags&flagBody != 0) != (e.body != 0) || checkKey(e.key) != nil || !isCommitID(e.id) {
			return nil, errBadEntry
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// parseSpan returns the span that data starts with and its size, which is 0 if there is none.
func parseSpan(data []byte, short bool) (delta.Span, int) {
	if !short {
		if len(data) < wideSpanSize {
			return delta.Span{}, 0
		}
		return delta.Span{Offset: le.Uint64(data), Length: le.Uint64(data[8:])}, wideSpanSize
	}
	offset, first := binary.Uvarint(data)
	length, second := binary.Uvarint(data[max(first, 0):])
	if first <= 0 || second <= 0 {
		return delta.Span{}, 0
	}
	return delta.Span{Offset: offset - 1, Length: length}, first + second
}

// extend adds an entry to a record's chain, and lets go of the data that it
// makes needless.
func extend(chain []entry, e entry) []entry {
	if len(e.spans) == 0 {
		for i := range slices.Backward(chain) {
			if old := &chain[i]; old.superseded {
				break
			} else if old.sequence < e.sequence {
				old.superseded, old.spans, old.literals = true, nil, nil
			}
		}
	}
	return append(chain, e)
}
