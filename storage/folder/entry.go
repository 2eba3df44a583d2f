package folder

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/savepoint-runtime/savepoint/storage"
)

// entry is one write in the journal.
type entry struct {
	key storage.Key
	stamp
	kept       storage.Version // the newest copy in the record's files at the time
	deleted    bool
	voidsFiles bool // the record's files are from before a delete, or unreadable
	// spans, unless empty, make the record from its base and the literals.
	spans       []span
	literals    [][]byte
	literalSize int64
	// body, unless zero, numbers the file that holds the literals.
	body    uint64
	bodySum uint32
	// superseded says that a reader has let go of the data for a later entry's.
	superseded bool
}

// span is a run of bytes of the base, or the next bytes of the literals.
type span struct{ offset, length uint64 }

const (
	literal = math.MaxUint64 // as a span's offset

	entryHeaderSize = 48
	spanSize        = 16
	bodyRefSize     = 12

	flagDeleted    = 1
	flagVoidsFiles = 2
	flagBody       = 4
)

var errBadEntry = errors.New("an entry is malformed")

func (e *entry) encodedSize() int {
	size := entryHeaderSize + len(e.key.Name) + len(e.key.Item) + spanSize*len(e.spans)
	if e.body != 0 {
		return size + bodyRefSize
	}
	return size + int(e.literalSize)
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
	to = append(to, flags, byte(e.key.Space), byte(len(e.key.Name)), byte(len(e.key.Item)))
	to = le.AppendUint32(to, uint32(len(e.spans)))
	to = appendWords(to, e.sequence, uint64(e.id), uint64(e.base), uint64(e.kept), uint64(e.literalSize))
	to = append(append(to, e.key.Name...), e.key.Item...)
	for _, s := range e.spans {
		to = appendWords(to, s.offset, s.length)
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
func parseEntries(data []byte) ([]entry, error) {
	var entries []entry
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
		if e.literalSize < 0 || nameSize+itemSize+spans*spanSize+stored > uint64(len(data)) {
			return nil, errBadEntry
		}
		e.key.Name, e.key.Item = string(data[:nameSize]), string(data[nameSize:nameSize+itemSize])
		data = data[nameSize+itemSize:]
		for range spans {
			e.spans, data = append(e.spans, span{le.Uint64(data), le.Uint64(data[8:])}), data[spanSize:]
		}
		if flags&flagBody != 0 {
			e.body, e.bodySum = le.Uint64(data), le.Uint32(data[8:])
		} else {
			e.literals = [][]byte{bytes.Clone(data[:stored])}
		}
		data = data[stored:]
		if flags >= 2*flagBody || (flags&flagBody != 0) != (e.body != 0) || checkKey(e.key) != nil || !isCommitID(e.id) {
			return nil, errBadEntry
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// applyTo makes the state of a parsed entry from its base, without copying data.
// The spans may take no more from the base than it has, so that no chain of
// entries can stand for more bytes than it holds.
func (e *entry) applyTo(base *state) (next state, fits bool) {
	ends := make([]uint64, len(base.pieces))
	var size uint64
	for i, piece := range base.pieces {
		size += uint64(len(piece))
		ends[i] = size
	}
	literals, allowance := e.literals[0], size
	next.stamp = e.stamp
	for _, s := range e.spans {
		next.size += int64(s.length)
		if s.offset == literal && s.length <= uint64(len(literals)) {
			next.pieces, literals = append(next.pieces, literals[:s.length]), literals[s.length:]
			continue
		}
		if s.length > allowance || s.offset > size-s.length {
			return state{}, false
		}
		allowance -= s.length
		for i := sort.Search(len(ends), func(i int) bool { return ends[i] > s.offset }); s.length > 0; i++ {
			piece := base.pieces[i]
			piece = piece[uint64(len(piece))-(ends[i]-s.offset):]
			piece = piece[:min(uint64(len(piece)), s.length)]
			next.pieces = append(next.pieces, piece)
			s = span{s.offset + uint64(len(piece)), s.length - uint64(len(piece))}
		}
	}
	return next, true
}

// difference turns a whole entry into one that names the pieces that it shares
// with its base, if that at least halves it. The rest are left whole, since a
// whole entry can spare its record a fold.
func (e *entry) difference(previous [][]byte, baseSize int64) {
	index := indexPieces(previous)
	if index.size != uint64(baseSize) {
		return
	}
	spans, literals := make([]span, 0, 16), make([][]byte, 0, 16) // on the stack
	var shared uint64
	for _, piece := range e.literals {
		if len(piece) == 0 {
			continue
		}
		next := span{index.offsetOf(piece), uint64(len(piece))}
		if next.offset == literal || shared+next.length > index.size {
			next.offset, literals = literal, append(literals, piece)
		} else {
			shared += next.length
		}
		if last := len(spans) - 1; last >= 0 && spans[last].runsInto(next) {
			spans[last].length += next.length
		} else {
			spans = append(spans, next)
		}
	}
	if saved := int64(shared) - int64(spanSize*len(spans)); saved > 0 && 2*saved >= e.literalSize {
		e.spans, e.literals, e.literalSize = slices.Clone(spans), slices.Clone(literals), e.literalSize-int64(shared)
	}
}

func (s span) runsInto(next span) bool {
	if s.offset == literal || next.offset == literal {
		return s.offset == next.offset
	}
	return s.offset+s.length == next.offset
}

// pieceIndex finds pieces by address and length.
type pieceIndex struct {
	pieces  [][]byte
	offsets map[pieceID]uint64 // only where there are too many to search
	size    uint64
}

type pieceID struct {
	start  *byte
	length int
}

func idOf(piece []byte) pieceID {
	if len(piece) == 0 {
		return pieceID{}
	}
	return pieceID{&piece[0], len(piece)}
}

func indexPieces(pieces [][]byte) pieceIndex {
	const searchable = 64
	index := pieceIndex{pieces: pieces}
	if len(pieces) > searchable {
		index.offsets = make(map[pieceID]uint64, len(pieces))
	}
	for _, piece := range pieces {
		if index.offsets != nil {
			index.offsets[idOf(piece)] = index.size
		}
		index.size += uint64(len(piece))
	}
	return index
}

// offsetOf returns literal for a piece that is not there.
func (x *pieceIndex) offsetOf(piece []byte) uint64 {
	id := idOf(piece)
	if x.offsets != nil {
		if offset, found := x.offsets[id]; found {
			return offset
		}
		return literal
	}
	var offset uint64
	for _, candidate := range x.pieces {
		if idOf(candidate) == id {
			return offset
		}
		offset += uint64(len(candidate))
	}
	return literal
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
