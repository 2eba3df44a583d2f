package folder

import (
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
)

const (
	// sharedGroup is the room for batches to join each other. More gains no
	// speed, and fresh memory is slow.
	sharedGroup = 4<<20 - groupHeaderSize - maxPadding
	maxKept     = 16 << 20
	// smallGroup is room enough for a game's usual saves.
	smallGroup = 32 << 10
)

// smallBuffer is mostly room for padding. A store that saves now and then drops
// its buffers at every rest, and so would make and clear new ones for each save.
type smallBuffer [groupHeaderSize + smallGroup + maxPadding]byte

var smallBuffers = sync.Pool{New: func() any { return new(smallBuffer) }}

// batch is the entries of one call. They land together.
type batch struct {
	entries []*entry
	size    int
	urgent  bool
	bodies  []uint64
	bulk    int64 // bytes in the bodies

	place   []byte // in a group's buffer
	sum     uint32 // of what it has copied there
	done    bool
	err     error
	segment *segment // where they landed, or may have
}

// group is the batches that share a write and a sync. Each copies itself into
// the buffer, while the group before is still on its way to the disk.
type group struct {
	batches []*batch
	buffer  []byte // room for the header, then the entries
	copying int
	closed  bool // the file is free, and waits only for the copying
}

// fill copies a batch to its place. It sums each stretch while that is still in the
// processor's cache, and so spares the one who writes the group a pass over all of it.
func (b *batch) fill() {
	const stretch = 32 << 10
	summed := 0
	for i, e := range b.entries {
		b.place = e.appendTo(b.place)
		if len(b.place)-summed >= stretch || i == len(b.entries)-1 {
			b.sum, summed = extendChecksum(b.sum, b.place[summed:]), len(b.place)
		}
	}
}

// sum returns the checksum of the entries.
func (g *group) sum() (sum uint32) {
	for _, b := range g.batches {
		sum = joinChecksums(sum, b.sum, b.size)
	}
	return sum
}

func (g *group) room() int { return cap(g.buffer) - len(g.buffer) - maxPadding }

// admit gives places to the batches that are first in line, and returns the rest.
func (g *group) admit(line []*batch) []*batch {
	if len(g.batches) == 0 {
		g.prepare(line)
	}
	admitted := 0
	for _, b := range line {
		if g.closed || b.size > g.room() || len(g.batches) > 0 && b.urgent != g.batches[0].urgent {
			break
		}
		start := len(g.buffer)
		g.batches, g.buffer = append(g.batches, b), g.buffer[:start+b.size]
		b.place = g.buffer[start:start:len(g.buffer)]
		g.copying++
		admitted++
	}
	return slices.Delete(line, 0, admitted)
}

// prepare makes room for the first in line, and for some that come later.
func (g *group) prepare(line []*batch) {
	demand := 0
	for _, b := range line {
		demand += b.size
	}
	first := line[0].size
	switch {
	case g.room() >= max(first, min(2*demand, sharedGroup)):
	case 2*demand <= smallGroup:
		g.buffer = smallBuffers.Get().(*smallBuffer)[:groupHeaderSize]
	default:
		g.buffer = vfs.NewBuffer(groupHeaderSize + max(first, min(4*demand, sharedGroup)) + maxPadding)[:groupHeaderSize]
	}
}

// drop gives up the buffer of a group that has no batches.
func (g *group) drop() {
	if cap(g.buffer) == len(smallBuffer{}) {
		smallBuffers.Put((*smallBuffer)(g.buffer[:cap(g.buffer)]))
	}
	*g = group{}
}

// emptied returns a group with this one's buffer, unless a huge batch made that.
func (g *group) emptied() group {
	if cap(g.buffer) > maxKept {
		return group{}
	}
	return group{buffer: g.buffer[:groupHeaderSize]}
}
