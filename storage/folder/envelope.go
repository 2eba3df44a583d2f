package folder

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	formatVersion = 2
	recordMagic   = "SAVEPT\r\n"
	preambleSize  = 16
	envelopeSize  = 68
	// tailSize is how much of a record's end has a checksum of its own, for Peek.
	tailSize = 512
)

var (
	errNewerFormat = errors.New("it has a newer file format")
	errBadHeader   = errors.New("its header is damaged")
	errBadLength   = errors.New("it is cut short or too long")
	errBadChecksum = errors.New("its contents fail their checksum")

	le = binary.LittleEndian
)

// checksum has the IEEE polynomial, for which Go reads memory in order: on a large
// record that is not in the cache, that is twice as fast as Castagnoli's.
func checksum(data []byte) uint32 { return extendChecksum(0, data) }

func extendChecksum(sum uint32, data []byte) uint32 { return crc32.Update(sum, crc32.IEEETable, data) }

func checksumOf(pieces [][]byte) (sum uint32) {
	for _, piece := range pieces {
		sum = extendChecksum(sum, piece)
	}
	return sum
}

// joinChecksums returns the checksum of two runs of bytes, one after the other. The
// second moves the first's up by its length, which is a product of polynomials.
func joinChecksums(first, second uint32, secondLength int) uint32 {
	const xToThe8th = 1 << (31 - 8) // the highest bit is the lowest power
	for power := uint32(xToThe8th); secondLength > 0 && first != 0; secondLength >>= 1 {
		if secondLength&1 != 0 {
			first = multiplyPolynomials(first, power)
		}
		power = multiplyPolynomials(power, power)
	}
	return first ^ second
}

func multiplyPolynomials(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.IEEE&-(b&1)
	}
	return product
}

// seal appends the checksum of all that is in header.
func seal(header []byte) []byte { return le.AppendUint32(header, checksum(header)) }

func isSealed(data []byte, size int) bool {
	return len(data) >= size && le.Uint32(data[size-4:]) == checksum(data[:size-4])
}

// appendPreamble starts a header. The preamble is the same in every format
// version and has its own checksum, which tells a newer file from a damaged one.
func appendPreamble(empty []byte, magic string) []byte {
	return seal(le.AppendUint32(append(empty, magic...), formatVersion))
}

func checkHeader(data []byte, magic string, size int) error {
	if !isSealed(data, preambleSize) || string(data[:len(magic)]) != magic {
		return errBadHeader
	}
	version := le.Uint32(data[len(magic):])
	if version > formatVersion {
		return errNewerFormat
	}
	if version == 0 || !isSealed(data, size) {
		return errBadHeader
	}
	return nil
}

func appendWords(to []byte, words ...uint64) []byte {
	for _, word := range words {
		to = le.AppendUint64(to, word)
	}
	return to
}

// stamp says which state of a record something is.
type stamp struct {
	sequence uint64
	id, base storage.Version
}

// envelope is the header of a record's file.
type envelope struct {
	stamp
	sibling       storage.Version // the copy that this one was written beside
	length        int64
	body, tailSum uint32
}

// enclose returns the pieces of a record's file.
func enclose(s *state, sibling storage.Version) [][]byte {
	header := appendPreamble(make([]byte, 0, envelopeSize), recordMagic)
	header = appendWords(header, s.sequence, uint64(s.id), uint64(s.base), uint64(sibling), uint64(s.size))
	header = le.AppendUint32(header, checksumOf(s.pieces))
	header = le.AppendUint32(header, tailChecksum(s.pieces))
	return append(append(make([][]byte, 0, 1+len(s.pieces)), seal(header)), s.pieces...)
}

func tailChecksum(pieces [][]byte) uint32 {
	for i, wanted := len(pieces)-1, tailSize; i >= 0; i-- {
		if len(pieces[i]) >= wanted {
			sum := checksum(pieces[i][len(pieces[i])-wanted:])
			for _, piece := range pieces[i+1:] {
				sum = extendChecksum(sum, piece)
			}
			return sum
		}
		wanted -= len(pieces[i])
	}
	return checksumOf(pieces)
}

func parseEnvelope(data []byte) (envelope, error) {
	if err := checkHeader(data, recordMagic, envelopeSize); err != nil {
		return envelope{}, err
	}
	e := envelope{
		stamp:   stamp{le.Uint64(data[16:]), storage.Version(le.Uint64(data[24:])), storage.Version(le.Uint64(data[32:]))},
		sibling: storage.Version(le.Uint64(data[40:])),
		length:  int64(le.Uint64(data[48:])),
		body:    le.Uint32(data[56:]),
		tailSum: le.Uint32(data[60:]),
	}
	if !isCommitID(e.id) {
		return envelope{}, errBadHeader
	}
	return e, nil
}

func isCommitID(id storage.Version) bool { return id != storage.Absent && id != storage.AnyVersion }

// outranks orders two copies. The id only breaks the tie of a fork.
func (e *envelope) outranks(other *envelope) bool {
	return e.sequence > other.sequence || e.sequence == other.sequence && e.id > other.id
}
