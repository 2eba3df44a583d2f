package lineage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
)

const (
	magic = "SAVEPA\r\n"
	// frameSize is that of the magic, the size and the checksum.
	frameSize = len(magic) + 8

	flagDeleted = 1
	flagPlaced  = 2
)

var (
	le = binary.LittleEndian

	// ErrDamaged says that an ancestry cannot be read.
	ErrDamaged = errors.New("its ancestry is damaged")
)

// Encode returns the bytes that go before the record.
func (a *Ancestry) Encode() []byte {
	data := make([]byte, frameSize, 512)
	number := func(numbers ...uint64) {
		for _, n := range numbers {
			data = binary.AppendUvarint(data, n)
		}
	}
	text := func(text string) {
		number(uint64(len(text)))
		data = append(data, text...)
	}
	var flags uint64
	if a.Deleted {
		flags |= flagDeleted
	}
	if a.Placed {
		flags |= flagPlaced
	}
	text(a.Stem)
	text(a.Computer)
	number(flags, uint64(a.Own.Machine), a.Own.Number, a.Depth)
	for _, stretches := range [...][]stretch{a.stretches, a.overruled} {
		number(uint64(len(stretches)))
		for _, s := range stretches {
			number(uint64(s.machine), s.first, s.last-s.first)
		}
	}
	number(uint64(len(a.Ties)))
	for _, tie := range a.Ties {
		text(tie.Record)
		number(uint64(tie.Save.Machine), tie.Save.Number)
	}
	return framed(data)
}

// framed fills in the room that data has before its fields.
func framed(data []byte) []byte {
	copy(data, magic)
	le.PutUint32(data[len(magic):], uint32(len(data)))
	le.PutUint32(data[len(magic)+4:], crc32.ChecksumIEEE(data[frameSize:]))
	return data
}

// Size returns how many bytes the ancestry at the start of data takes, or 0 if
// there is none. data need not hold all of them.
func Size(data []byte) int {
	if len(data) < frameSize || !bytes.HasPrefix(data, []byte(magic)) {
		return 0
	}
	return max(int(le.Uint32(data[len(magic):])), frameSize)
}

// Parse reads the ancestry at the start of data.
func Parse(data []byte) (*Ancestry, error) {
	size := Size(data)
	if size == 0 || size > len(data) || le.Uint32(data[len(magic)+4:]) != crc32.ChecksumIEEE(data[frameSize:size]) {
		return nil, ErrDamaged
	}
	r := reader{rest: data[frameSize:size]}
	a := &Ancestry{Stem: r.text(), Computer: r.text()}
	flags := r.number()
	a.Deleted, a.Placed, a.Own, a.Depth = flags&flagDeleted != 0, flags&flagPlaced != 0, r.save(), r.number()
	a.stretches = r.stretches()
	a.overruled = r.stretches()
	for left := r.number(); left > 0 && !r.short; left-- {
		a.Ties = append(a.Ties, Tie{r.text(), r.save()})
	}
	if r.short || !a.Has(a.Own) {
		return nil, ErrDamaged
	}
	return a, nil
}

// reader gives zeros once it has run short, or met nonsense.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) number() uint64 {
	number, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.rest, r.short = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return number
}

func (r *reader) save() Save { return Save{Machine(r.number()), r.number()} }

func (r *reader) stretches() (all []stretch) {
	for left := r.number(); left > 0 && !r.short; left-- {
		first := r.save()
		more := r.number()
		// Numbers near the top would wrap round, and no machine gets there.
		r.short = r.short || max(first.Number, more) > math.MaxUint64/4
		all = append(all, stretch{first.Machine, first.Number, first.Number + more})
	}
	return all
}

func (r *reader) text() string {
	size := r.number()
	if size > uint64(len(r.rest)) {
		r.rest, r.short = nil, true
		return ""
	}
	text := string(r.rest[:size])
	r.rest = r.rest[size:]
	return text
}
