package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Encoding says how to read a section's content.
type Encoding uint8

// The encodings.
const (
	Bytes    Encoding = iota + 1 // as they are
	Protobuf                     // one message
	CBOR                         // one value
	Rows                         // a run of a table's rows: a CBOR map by id
)

// Label says what a section holds. The sections of one table share a label.
type Label struct {
	Name     string
	Level    string // only if PerLevel
	PerLevel bool
	Encoding Encoding
	// Format1 says that the content was written in format 1, whose builds dropped
	// the fields that they lacked. It stays when the section is only passed on.
	Format1 bool
}

// Section is an immutable, framed and perhaps compressed piece of a body.
type Section struct {
	Label
	packed bool
	sum    [sumSize]byte // the frame's start, to spare each save a read of every unchanged frame
	size   int           // of the content
	stored []byte        // the frame, and the payload unless that is shared
	shared []byte        // a payload that is the caller's own slice
	framed int           // the frame's length
}

const (
	flagPacked   = 1 << 0
	flagPerLevel = 1 << 1
	flagFormat1  = 1 << 2

	sumSize      = 4
	minFrameSize = sumSize + 5
	// sectionCost counts toward the size limit for each section, so that the
	// limit bounds the memory that a flood of empty ones takes.
	sectionCost = 128

	minPacked = 64  // shorter content gains nothing from compression
	minShared = 256 // shorter content is cheaper to copy than to track
	maxHasty  = 32 << 10
	maxPooled = 4 << 20 // larger scratch space is left to the collector
)

var scratchPool = sync.Pool{New: func() any { return new([]byte) }}

// Pack returns a section with a copy of content.
func Pack(label Label, content []byte) *Section { return newSection(label, content, false, true) }

// Share is Pack for content that never changes, which the section may alias.
func Share(label Label, content []byte) *Section {
	share := len(content) >= minShared
	return newSection(label, content, share, !share || !looksRandom(content))
}

// ShareInHaste is Share for when the processor is scarcer than the disk. It
// compresses only content that would fill many blocks.
func ShareInHaste(label Label, content []byte) *Section {
	if len(content) > maxHasty {
		return Share(label, content)
	}
	return newSection(label, content, len(content) >= minShared, false)
}

func newSection(label Label, content []byte, share, compress bool) *Section {
	payload, packed := content, false
	if room := s2.MaxEncodedLen(len(content)); room > 0 && compress && len(content) >= minPacked {
		scratch := new([]byte)
		if room <= maxPooled {
			scratch = scratchPool.Get().(*[]byte)
			defer scratchPool.Put(scratch)
		}
		*scratch = compressed(*scratch, content)
		if len(*scratch) <= len(content)-len(content)/8 {
			payload, packed, share = *scratch, true, false
		}
	}

	var s *Section
	if share {
		both := &struct {
			Section
			frame [24]byte
		}{Section: Section{Label: label, size: len(content), shared: payload}}
		s = &both.Section
		s.stored = s.appendFrame(both.frame[:0], len(payload))
	} else {
		s = &Section{Label: label, size: len(content), packed: packed}
		s.stored = bytes.Join([][]byte{s.appendFrame(make([]byte, 0, 96), len(payload)), payload}, nil)
	}
	s.framed = len(s.stored) + len(s.shared) - len(payload)
	s.seal()
	return s
}

// seal sets the checksum of a section that is being made.
func (s *Section) seal() {
	le.PutUint32(s.sum[:], pause.Checksum(checksum(s.stored[sumSize:]), castagnoli, s.shared))
	copy(s.stored, s.sum[:])
}

// looksRandom spots encrypted or already compressed bytes, from how many
// different values a sample has: random bytes give 101, give or take 4. For large
// content a wrong guess would waste much, so S2 has the last word: it strides ever
// faster over data without matches.
func looksRandom(content []byte) bool {
	const runs, run, atLeast, maxSampled = 16, 8, 88, 128 << 10
	var sample [runs][run]byte // gathered first, so that the cache misses overlap
	for i := range sample {
		sample[i] = [run]byte(content[i*(len(content)-run)/(runs-1):])
	}
	var seen [256]byte
	for i := range sample {
		for _, b := range sample[i] {
			seen[b] = 1
		}
	}
	return bytes.Count(seen[:], []byte{1}) >= atLeast && (len(content) <= maxSampled || s2.EstimateBlockSize(content) < 0)
}

func (s *Section) appendFrame(frame []byte, payloadSize int) []byte {
	var flags byte
	if s.packed {
		flags |= flagPacked
	}
	if s.PerLevel {
		flags |= flagPerLevel
	}
	if s.Format1 {
		flags |= flagFormat1
	}
	frame = append(frame, 0, 0, 0, 0, byte(s.Encoding), flags)
	frame = protowire.AppendString(frame, s.Name)
	frame = protowire.AppendString(frame, s.Level)
	return binary.AppendUvarint(frame, uint64(payloadSize))
}

// parse reads the section at the start of data, and returns what follows it.
func (s *Section) parse(data []byte, previous Label, version uint32) (rest []byte, err error) {
	if len(data) < minFrameSize {
		return nil, errors.New("is cut off")
	}
	encoding, flags := Encoding(data[sumSize]), data[sumSize+1]
	rest = data[sumSize+2:]
	var fields [3][]byte
	for i := range fields {
		field, n := protowire.ConsumeBytes(rest)
		if n < 0 {
			return nil, errors.New("is cut off")
		}
		fields[i], rest = field, rest[n:]
	}
	name, level, payload := fields[0], fields[1], fields[2]
	end := len(data) - len(rest)
	if checksum(data[sumSize:end]) != le.Uint32(data) {
		return nil, errors.New("fails its checksum")
	}

	*s = Section{Label: previous, packed: flags&flagPacked != 0, sum: [sumSize]byte(data), size: len(payload), stored: data[:end:end], framed: end - len(payload)}
	s.Encoding, s.PerLevel = encoding, flags&flagPerLevel != 0
	s.Format1 = version == 1 || flags&flagFormat1 != 0
	// A table's many sections share their strings.
	if s.Name != string(name) || s.Level != string(level) {
		s.Name, s.Level = string(name), string(level)
	}
	if encoding < Bytes || encoding > Rows || flags > flagPacked|flagPerLevel|flagFormat1 || (s.Level != "" && !s.PerLevel) {
		return nil, errors.New("is of an unknown kind")
	}
	if s.packed {
		if s.size, err = s2.DecodedLen(payload); err != nil {
			return nil, errors.New("has no valid unpacked size")
		}
	}
	return rest, nil
}

// Content returns the unpacked content, which nobody may change. If Packed, it
// is in scratch where that has room; otherwise it aliases the section.
func (s *Section) Content(scratch []byte) ([]byte, error) {
	switch {
	case s.shared != nil:
		return s.shared, nil
	case !s.packed:
		return s.stored[s.framed:], nil
	}
	content, err := s2.Decode(scratch, s.stored[s.framed:])
	if err != nil {
		return nil, errs.New(errs.Damaged, "part %.80q cannot be unpacked: %w", s.Name, err)
	}
	return content, nil
}

// Clone returns a section that keeps no parsed record alive.
func (s *Section) Clone() *Section {
	clone := *s
	clone.stored = bytes.Clone(s.stored)
	if s.lacksFlag() {
		clone.stored[sumSize+1] |= flagFormat1
		clone.seal()
	}
	return &clone
}

// lacksFlag reports whether the section came out of a record of format 1, and so
// must be cloned before it goes into one of a later format.
func (s *Section) lacksFlag() bool { return s.Format1 && s.stored[sumSize+1]&flagFormat1 == 0 }

// Packed reports whether the content is stored compressed.
func (s *Section) Packed() bool { return s.packed }

// Size returns the length of the content.
func (s *Section) Size() int { return s.size }

// StoredSize returns the bytes that the section takes in a record.
func (s *Section) StoredSize() int { return len(s.stored) + len(s.shared) }

// Cost returns what the section counts toward the size limit.
func (s *Section) Cost() int64 { return int64(sectionCost + len(s.Name) + len(s.Level) + s.size) }

func (s *Section) appendPieces(pieces [][]byte) [][]byte {
	if s.shared != nil {
		return append(pieces, s.stored, s.shared)
	}
	return append(pieces, s.stored)
}

// addSum folds the section's checksum into that of the list of sections.
func (s *Section) addSum(sum uint32) uint32 {
	return crc32.Update(sum, castagnoli, s.sum[:])
}
