package crashfs

import (
	"bytes"
	"slices"
)

// SectorSize is the unit in which unsynced writes land or are ruined.
const SectorSize = 512

// sector is never changed once a file holds it, so files and their copies share it.
type sector [SectorSize]byte

var blank sector

// contents are the bytes of a file. A sector of zeros is nil, since most of a
// journal is that, and what lies past the size in the last sector is zeros too.
type contents struct {
	sectors []*sector
	size    int
}

func contentsOf(data []byte) (c contents) {
	c.resize(len(data))
	c.write(0, data)
	return c
}

func sectorsIn(size int) int { return (size + SectorSize - 1) / SectorSize }

func (c contents) clone() contents { return contents{slices.Clone(c.sectors), c.size} }

func (c contents) sector(index int) *sector {
	if c.sectors[index] == nil {
		return &blank
	}
	return c.sectors[index]
}

// span returns how many of a sector's bytes lie within the file.
func (c contents) span(index int) int { return min(max(c.size-index*SectorSize, 0), SectorSize) }

// read fills as much of buffer as the file can, and returns how much that is.
func (c contents) read(offset int, buffer []byte) (count int) {
	buffer = buffer[:min(len(buffer), max(c.size-offset, 0))]
	for count < len(buffer) {
		at := offset + count
		count += copy(buffer[count:], c.sector(at / SectorSize)[at%SectorSize:])
	}
	return count
}

// write overwrites bytes that the file has already.
func (c contents) write(offset int, data []byte) {
	for len(data) > 0 {
		index, start := offset/SectorSize, offset%SectorSize
		count := min(len(data), SectorSize-start)
		if old := c.sector(index); !bytes.Equal(old[start:start+count], data[:count]) {
			changed := *old
			copy(changed[start:], data)
			c.sectors[index] = &changed
		}
		offset, data = offset+count, data[count:]
	}
}

// take overwrites one sector with another file's, as far as both files reach.
func (c contents) take(from contents, index int) {
	if count := min(c.span(index), from.span(index)); count == SectorSize || count > 0 && c.size == from.size {
		c.sectors[index] = from.sectors[index]
	} else if count > 0 {
		c.write(index*SectorSize, from.sector(index)[:count])
	}
}

func (c *contents) resize(size int) {
	count := sectorsIn(size)
	if size < c.size {
		c.write(size, blank[:min(c.size, count*SectorSize)-size])
	}
	c.sectors, c.size = resized(c.sectors, count), size
}

func resized[T any](list []T, length int) []T {
	if length <= len(list) {
		return list[:length]
	}
	return append(list, make([]T, length-len(list))...)
}
