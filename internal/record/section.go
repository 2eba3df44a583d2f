package record

import (
	"bytes"
	"encoding/binary"
	"errors"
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
	packed  bool
	sum     [sumSize]byte // the frame's start, to spare each save a read of every unchanged frame
	size    int           // of the content
	stored  []byte        // the frame, and the payload unless that is shared
	shared  []byte        // a payload that is the caller's own slice
	framed  int           // the frame's length
	shape   uint64
	patches patches
}

const (
	flagPacked   = 1 << 0
	flagPerLevel = 1 << 1
	flagFormat1  = 1 << 2
	flagShaped   = 1 << 3

	sumSize      = 4
	shapeSize    = 8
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

func borrowScratch(size int) *[]byte {
	if size > maxPooled {
		return new([]byte)
	}
	return scratchPool.Get().(*[]byte)
}

func returnScratch(scratch *[]byte) {
	if cap(*scratch) <= maxPooled {
		scratchPool.Put(scratch)
	}
}

// Packing says how to make a section.
type Packing struct {
	// Shape, unless zero, is that of the type which the content was encoded from.
	Shape uint64
	// Share says that the content never changes, so the section may alias it.
	Share bool
	// Hasty is for when the processor is scarcer than the disk. Shared content
	// is then compressed only if it would fill many blocks.
	Hasty bool
}

// Pack returns a section with a copy of content.
func Pack(label Label, content []byte) *Section { return Packing{}.Section(label, content) }

// Share is Pack for content that never changes, which the section may alias.
func Share(label Label, content []byte) *Section { return Packing{Share: true}.Section(label, content) }

// Section returns a section of content.
func (p Packing) Section(label Label, content []byte) *Section {
	share := p.Share && len(content) >= minShared
	hasty := p.Share && p.Hasty && len(content) <= maxHasty
	compress := len(content) >= minPacked && !hasty && (!share || !looksRandom(content))
	payload, packed := content, false
	if room := s2.MaxEncodedLen(len(content)); room > 0 && compress {
		scratch := borrowScratch(room)
		defer returnScratch(scratch)
		*scratch = compressed(*scratch, content)
		if len(*scratch) <= len(content)-len(content)/8 {
			payload, packed, share = *scratch, true, false
		}
	}

	var s *Section
	if share {
		both := &struct {
			Section
			frame [32]byte
		}{Section: Section{Label: label, size: len(content), shared: payload, shape: p.Shape}}
		s = &both.Section
		s.stored = s.appendFrame(both.frame[:0], len(payload))
	} else {
		s = &Section{Label: label, size: len(content), packed: packed, shape: p.Shape}
		s.stored = bytes.Join([][]byte{s.appendFrame(make([]byte, 0, 96), len(payload)), payload}, nil)
	}
	s.framed = len(s.stored) + len(s.shared) - len(payload)
	s.seal()
	return s
}

// seal sets the checksum of a section that is being made.
func (s *Section) seal() {
	le.PutUint32(s.sum[:], s.ownSum())
	copy(s.stored, s.sum[:])
}

func (s *Section) ownSum() uint32 {
	return pause.Checksum(checksum(s.stored[sumSize:]), castagnoli, s.shared)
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
	if s.shape != 0 {
		flags |= flagShaped
	}
	frame = append(frame, 0, 0, 0, 0, byte(s.Encoding), flags)
	if s.shape != 0 {
		frame = le.AppendUint64(frame, s.shape)
	}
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
	var shape uint64
	if flags&flagShaped != 0 {
		if len(rest) < shapeSize {
			return nil, errors.New("is cut off")
		}
		shape, rest = le.Uint64(rest), rest[shapeSize:]
	}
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
	s.Encoding, s.PerLevel, s.shape = encoding, flags&flagPerLevel != 0, shape
	s.Format1 = version == 1 || flags&flagFormat1 != 0
	// A table's many sections share their strings.
	if s.Name != string(name) || s.Level != string(level) {
		s.Name, s.Level = string(name), string(level)
	}
	if encoding < Bytes || encoding > Rows || flags > flagPacked|flagPerLevel|flagFormat1|flagShaped || (s.Level != "" && !s.PerLevel) {
		return nil, errors.New("is of an unknown kind")
	}
	if s.packed {
		if s.size, err = s2.DecodedLen(payload); err != nil {
			return nil, errors.New("has no valid unpacked size")
		}
	}
	return s.patches.parse(rest)
}

// Content returns the unpacked and patched content, which nobody may change. If
// Packed, it is in scratch where that has room; otherwise it aliases the section.
func (s *Section) Content(scratch []byte) ([]byte, error) {
	if s.IsPatched() {
		return s.patchedContent(scratch)
	}
	return s.unpack(scratch)
}

func (s *Section) unpack(scratch []byte) ([]byte, error) {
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
	clone.stored, clone.patches.frames = bytes.Clone(s.stored), bytes.Clone(s.patches.frames)
	if s.lacksFlag() {
		clone.stored[sumSize+1] |= flagFormat1
		clone.seal()
	}
	return &clone
}

// lacksFlag reports whether the section came out of a record of format 1, and so
// must be cloned before it goes into one of a later format.
func (s *Section) lacksFlag() bool { return s.Format1 && s.stored[sumSize+1]&flagFormat1 == 0 }

// Packed reports whether the content is stored compressed or patched.
func (s *Section) Packed() bool { return s.packed || s.IsPatched() }

// Shape returns that of the type which the content was encoded from, or 0.
func (s *Section) Shape() uint64 { return s.shape }

// Size returns the length of the content, with that of its patches added.
func (s *Section) Size() int { return s.size + len(s.patches.frames) }

// StoredSize returns the bytes that the section takes in a record.
func (s *Section) StoredSize() int { return len(s.stored) + len(s.shared) + len(s.patches.frames) }

// Cost returns what the section counts toward the size limit.
func (s *Section) Cost() int64 { return int64(sectionCost + len(s.Name) + len(s.Level) + s.Size()) }

func (s *Section) appendPieces(pieces [][]byte) [][]byte {
	pieces = append(pieces, s.stored)
	if s.shared != nil {
		pieces = append(pieces, s.shared)
	}
	if frames := s.patches.frames; frames != nil {
		pieces = append(pieces, frames[:len(frames):len(frames)])
	}
	return pieces
}

func countPieces(sections []*Section) int {
	count := len(sections)
	for _, s := range sections {
		if s.shared != nil {
			count++
		}
		if s.IsPatched() {
			count++
		}
	}
	return count
}

// appendSums appends what the checksum of the list of sections covers of this one.
func (s *Section) appendSums(sums []byte) []byte {
	sums = append(sums, s.sum[:]...)
	if s.IsPatched() {
		sums = le.AppendUint32(sums, s.patches.sum)
	}
	return sums
}

func sumOfList(sections []*Section) uint32 {
	scratch := borrowScratch(0)
	defer returnScratch(scratch)
	sums := (*scratch)[:0]
	for _, s := range sections {
		sums = s.appendSums(sums)
	}
	*scratch = sums
	return checksum(sums)
}
