package folder

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// diskCopy is what one of a record's files holds.
type diskCopy struct {
	envelope // zero unless the header is sound
	exists   bool
	flaw     error  // why it cannot be read
	data     []byte // nil unless it was asked for
}

func (c *diskCopy) valid() bool   { return c.exists && c.flaw == nil }
func (c *diskCopy) newer() bool   { return errors.Is(c.flaw, errNewerFormat) }
func (c *diskCopy) damaged() bool { return c.flaw != nil && !c.newer() }

// survey is what a record's files hold.
type survey struct {
	copies [2]diskCopy
	best   side
}

func (v *survey) forked() bool {
	if v.best == noSide {
		return false
	}
	best, other := &v.copies[v.best], &v.copies[v.best.other()]
	return other.valid() && other.id != best.sibling && other.id != best.id
}

func (v *survey) recovered() bool {
	if v.best == noSide {
		return false
	}
	best, other := &v.copies[v.best], &v.copies[v.best.other()]
	return other.damaged() && (other.id == storage.Absent || other.outranks(&best.envelope))
}

// whole, in place of a count of bytes, asks for a record that is verified in full.
const whole = -1

// query says how much a survey reads.
type query struct {
	bytes int   // of the best copy
	limit int64 // refuses to read more than this
	both  bool  // read the other copy too, even if it is plainly older
	skip  [2]bool
}

var (
	bestCopy   = query{bytes: whole, limit: math.MaxInt64}
	bothCopies = query{bytes: whole, limit: math.MaxInt64, both: true}
)

// probeSize is the first read of a file, which takes in all of a small record.
const probeSize = 8 << 10

var probeBuffers = sync.Pool{New: func() any { return new([2][probeSize]byte) }}

// survey reads a record's files. An I/O error on either fails it, since the
// unread one may be the newer.
func (s *Store) survey(key storage.Key, q query) (survey, error) {
	v := survey{best: noSide}
	buffers := probeBuffers.Get().(*[2][probeSize]byte)
	defer probeBuffers.Put(buffers)
	var probes [2]probe
	defer probes[sideA].close()
	defer probes[sideB].close()
	for i, path := range s.layout.paths(key) {
		if q.skip[i] {
			continue
		}
		if err := probes[i].open(s.fs, path, buffers[i][:], &v.copies[i]); err != nil {
			return v, err
		}
	}
	first := sideA
	if v.copies[sideB].outranks(&v.copies[sideA].envelope) {
		first = sideB
	}
	for _, at := range [...]side{first, first.other()} {
		c := &v.copies[at]
		if !c.valid() || v.best != noSide && !q.both && !v.forked() {
			continue
		}
		if err := checkLimit(key, c.length, q); err != nil {
			return v, err
		}
		if err := probes[at].load(c, q.bytes); err != nil {
			return v, err
		}
		if c.valid() && v.best == noSide {
			v.best = at
		}
	}
	return v, nil
}

func wanted(size int64, bytes int) int64 {
	if bytes == whole {
		return size
	}
	return min(size, int64(bytes))
}

func checkLimit(key storage.Key, size int64, q query) error {
	if wanted(size, q.bytes) > q.limit {
		return errs.New(errs.InvalidInput, "%q has %d bytes, over the limit of %d; raise MaxRecordSize to read it", key, size, q.limit)
	}
	return nil
}

// probe is an open file whose start has been read.
type probe struct {
	file  vfs.File
	start []byte // what follows the envelope
}

func (p *probe) close() {
	if p.file != nil {
		_ = p.file.Close()
	}
}

func (p *probe) open(fsys vfs.FS, path string, buffer []byte, c *diskCopy) (err error) {
	if p.file, err = fsys.Open(path, vfs.Read); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	c.exists = true
	// A small file that ends just where its envelope says needs no call for its size.
	start := vfs.ReadSome(p.file, buffer)
	if e, flaw := parseEnvelope(start); flaw == nil && len(start) < len(buffer) && e.length == int64(len(start)-envelopeSize) {
		c.envelope, p.start = e, start[envelopeSize:]
		return nil
	}
	size, err := p.file.Size()
	if err != nil {
		return err
	}
	buffer = buffer[:min(size, probeSize)]
	if len(start) < len(buffer) {
		if err := p.read(c, 0, buffer); err != nil || c.flaw != nil {
			return err
		}
	}
	if c.envelope, c.flaw = parseEnvelope(buffer); c.flaw == nil {
		p.start = buffer[envelopeSize:]
		if c.length != size-envelopeSize {
			c.flaw = errBadLength
		}
	}
	return nil
}

// read takes a file that has shrunk for a flawed one: a writer may be at work.
func (p *probe) read(c *diskCopy, offset int64, buffer []byte) error {
	err := p.file.ReadAt(offset, buffer)
	if errors.Is(err, io.EOF) {
		c.flaw = errBadLength
		return nil
	}
	return err
}

// load reads the start of a record, or all of it. What it does not read in full
// it checks by the tail, which a torn write rarely gets right.
func (p *probe) load(c *diskCopy, count int) (err error) {
	size := wanted(c.length, count)
	sound := false
	if int64(len(p.start)) == c.length {
		c.data, sound = bytes.Clone(p.start[:size]), checksum(p.start) == c.body
	} else {
		c.data = make([]byte, size)
		have := copy(c.data, p.start)
		if have < len(c.data) {
			err = p.read(c, int64(envelopeSize+have), c.data[have:])
		}
		if size == c.length {
			sound = checksum(c.data) == c.body
		} else if err == nil {
			tail := p.start[:tailSize]
			err = p.read(c, envelopeSize+c.length-tailSize, tail)
			sound = checksum(tail) == c.tailSum
		}
	}
	if !sound && c.flaw == nil {
		c.flaw = errBadChecksum
	}
	return err
}
