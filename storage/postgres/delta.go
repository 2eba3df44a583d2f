package postgres

import (
	"bytes"
	"encoding/binary"
)

// A delta makes one version of a record out of the one before. It is its own
// length in four bytes, and then steps. A step starts with a varint of twice its
// size, plus one if it copies. A copy goes on with a varint of its offset in the
// earlier version; any other step with its bytes. The first step never copies.

const (
	lengthSize = 4
	// blockSize is the least that is worth a copy, inside a piece that has changed.
	blockSize = 64
	// nearby is how many pieces are searched for an unchanged one, before all are indexed.
	nearby = 12
)

// differ builds a delta.
type differ struct {
	out  []byte
	room int // what out may grow to; negative once the delta has not fitted
	// The copy that has yet to be written, which the next may extend.
	copyFrom, copySize int

	old   [][]byte
	index map[*byte]int // of old, by address; made when first needed
}

// makeDelta returns the delta from one record to another, both in pieces, and the
// size of the first. It gives nil if that would take more than room bytes.
func makeDelta(old, fresh [][]byte, room int) (delta []byte, oldSize int) {
	if len(fresh) == 0 {
		return nil, 0
	}
	d := differ{out: make([]byte, lengthSize, 512), room: room, old: old}
	d.add(fresh[0]) // whole, so that a header can be read without the rest
	fresh = fresh[1:]
	first := true
	for at := 0; (at < len(old) || len(fresh) > 0) && d.room >= 0; first = false {
		gone, added := d.nextUnchanged(at, fresh)
		replaced := old[at : at+gone]
		if first && gone > 0 {
			oldSize, replaced = len(replaced[0]), replaced[1:]
		}
		oldSize = d.replace(oldSize, replaced, fresh[:added])
		at, fresh = at+gone, fresh[added:]

		run, size := 0, 0
		for rest := old[at:]; run < len(rest) && run < len(fresh) && samePiece(rest[run], fresh[run]); run++ {
			size += len(rest[run])
		}
		d.keep(oldSize, size)
		at, fresh, oldSize = at+run, fresh[run:], oldSize+size
	}
	if d.flush(); len(d.out) > d.room {
		return nil, 0
	}
	binary.LittleEndian.PutUint32(d.out, uint32(len(d.out)))
	return d.out, oldSize
}

func samePiece(a, b []byte) bool { return len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] }

// nextUnchanged returns how many pieces of either record come before one that
// both have, or else all that are left.
func (d *differ) nextUnchanged(at int, fresh [][]byte) (gone, added int) {
	old := d.old[at:]
	for distance := range nearby {
		for gone := range min(distance+1, len(old)) {
			if added := distance - gone; added < len(fresh) && samePiece(old[gone], fresh[added]) {
				return gone, added
			}
		}
	}
	if len(old)+len(fresh) <= nearby {
		return len(old), len(fresh)
	}
	if d.index == nil {
		d.index = make(map[*byte]int, len(old))
		for i, piece := range old {
			if len(piece) > 0 {
				d.index[&piece[0]] = at + i
			}
		}
	}
	for added, piece := range fresh {
		if len(piece) == 0 {
			continue
		}
		if i, found := d.index[&piece[0]]; found && i >= at && samePiece(d.old[i], piece) {
			return i - at, added
		}
	}
	return len(old), len(fresh)
}

// replace writes pieces that take the place of others, which begin at an offset.
// It returns the offset after those.
func (d *differ) replace(offset int, gone, added [][]byte) int {
	for i, piece := range added {
		if len(gone) == len(added) {
			d.rework(offset, gone[i], piece)
			offset += len(gone[i])
		} else {
			d.add(piece)
		}
	}
	for i := 0; len(gone) != len(added) && i < len(gone); i++ {
		offset += len(gone[i])
	}
	return offset
}

// rework writes a piece that may be much like the one that it replaces, as a run of
// large rows is. It copies the blocks that are as far from the start as they were,
// or as far from the end.
func (d *differ) rework(offset int, was, piece []byte) {
	written, copied := 0, 0
	for at := 0; at+blockSize <= len(piece) && d.room >= 0; at += blockSize {
		for _, from := range [...]int{at, at + len(was) - len(piece)} {
			if from >= copied && from+blockSize <= len(was) && bytes.Equal(piece[at:at+blockSize], was[from:from+blockSize]) {
				if written < at {
					d.add(piece[written:at])
				}
				d.keep(offset+from, blockSize)
				written, copied = at+blockSize, from+blockSize
				break
			}
		}
	}
	if written < len(piece) {
		d.add(piece[written:])
	}
}

func (d *differ) add(data []byte) {
	if d.flush(); len(d.out)+len(data) > d.room {
		d.room = -1
		return
	}
	d.out = append(binary.AppendUvarint(d.out, uint64(len(data))<<1), data...)
}

func (d *differ) keep(offset, size int) {
	if d.copySize == 0 || d.copyFrom+d.copySize != offset {
		d.flush()
		d.copyFrom = offset
	}
	d.copySize += size
}

func (d *differ) flush() {
	if d.copySize > 0 {
		d.out = binary.AppendUvarint(binary.AppendUvarint(d.out, uint64(d.copySize)<<1|1), uint64(d.copyFrom))
		d.copySize = 0
	}
}
