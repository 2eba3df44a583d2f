package folder

import (
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
)

const (
	// reserve is the room that a journal file keeps ahead of its groups, so that
	// deletes can be recorded on a full disk.
	reserve      = 32 << 10
	reservedSize = firstGroup + reserve
	// growth is how far a file grows past that, once it is in steady use. A sync
	// is quicker where the size stays.
	growth     = 96 << 10
	largeGroup = 16 << 10
	maxPadding = blockSize + reserve + growth
)

var zeros [maxPadding]byte

// segment is one of the two journal files, and the generation in it. The files
// are reused in turn, since overwriting syncs faster than appending.
type segment struct {
	fs    vfs.FS
	path  string
	index int
	file  vfs.File
	// identity is the open file's, or nil. Anybody may read it.
	identity atomic.Pointer[vfs.Identity]

	header     journalHeader // the last that is known to be durable
	generation uint64
	started    bool // header is this generation's
	named      bool // the file's name is durable
	size, end  int64
	priorEnd   int64
	// doubtful says that a group whose write failed may lie at end.
	doubtful bool

	// The journal's mutex guards the rest.
	bytes       int64 // of its groups and their bodies
	records     []*record
	bodies      []uint64
	unpublished int // batches whose records do not show their entries yet
}

func (g *segment) open(mode vfs.Mode) (err error) {
	if g.file, err = g.fs.Open(g.path, mode); err != nil {
		return err
	}
	identity, _ := g.fs.Identify(g.path) // without one, the file counts as replaced
	g.identity.Store(&identity)
	return nil
}

// start begins an empty generation, which retires the one before it for good.
func (g *segment) start(generation uint64) error {
	if g.file == nil {
		if err := g.open(vfs.Create); err != nil {
			return err
		}
	}
	if g.size < reservedSize {
		// A full disk may still have room for the header and a group.
		if err := g.writeZeros(g.size, reservedSize); err != nil && !vfs.IsFull(err) {
			return err
		}
	}
	header := journalHeader{serial: g.header.serial + 1, generation: generation, salt: rand.Uint64(), retiredEnd: g.end}
	if err := g.file.WriteAt(header.offset(), header.block()); err != nil {
		return err
	}
	g.size = max(g.size, header.offset()+blockSize) // without the zeros, void would cut it off
	if err := g.file.Sync(); err != nil {
		return err
	}
	if !g.named {
		if err := g.fs.SyncDir(filepath.Dir(g.path)); err != nil {
			return err
		}
	}
	g.header, g.started, g.named, g.end = header, true, true, firstGroup
	return nil
}

func (g *segment) ensureStarted() error {
	if g.started {
		return nil
	}
	return g.start(g.generation)
}

func (g *segment) writeZeros(from, to int64) error {
	if err := g.file.WriteAt(from, zeros[:to-from]); err != nil {
		return err
	}
	g.size = max(g.size, to)
	return nil
}

// write adds a group durably. Buffer has room for its header, then the entries,
// and the capacity for maxPadding. Only an urgent group may use up the reserve.
func (g *segment) write(buffer []byte, sum uint32, urgent bool) error {
	if err := g.ensureStarted(); err != nil {
		return err
	}
	entries := buffer[groupHeaderSize:]
	header := groupHeader{sum, g.header.salt, g.generation, g.end, int64(len(entries)), g.priorEnd}
	header.appendTo(buffer[:0])
	end := header.end()
	padded := end
	if !urgent && g.size < end+reserve {
		// Zeros ahead of large groups would have the disk take much of the journal twice.
		if end-g.end >= largeGroup && vfs.Allocate(g.file, g.end, end+reserve+growth-g.end) {
			g.size = end + reserve + growth
		} else {
			padded += reserve + min(end-firstGroup, growth)
		}
	}
	g.doubtful = true
	if err := vfs.WriteDurably(g.file, g.end, append(buffer, zeros[:padded-g.end-int64(len(buffer))]...)); err != nil {
		_ = g.void()
		return err
	}
	g.doubtful, g.end, g.size = false, end, max(g.size, padded)
	return nil
}

// void makes sure that a group whose write failed can never be read.
func (g *segment) void() error {
	if !g.doubtful {
		return nil
	}
	// Overwriting keeps the reserve. Where even that needs room, truncating needs none.
	if g.size < g.end+blockSize || g.writeZeros(g.end, g.end+blockSize) != nil {
		if err := g.truncate(min(g.size, g.end)); err != nil {
			return err
		}
	}
	if err := g.file.Sync(); err != nil {
		return err
	}
	g.doubtful = false
	return nil
}

func (g *segment) truncate(size int64) error {
	if err := g.file.Truncate(size); err != nil {
		return err
	}
	g.size = size
	return nil
}

// wipe shrinks an empty file to its reserve, and leaves no old entry in it.
func (g *segment) wipe() error {
	size := min(max(g.size, firstGroup), reservedSize)
	if err := g.truncate(size); err != nil {
		return err
	}
	if err := g.writeZeros(firstGroup, size); err != nil {
		return err
	}
	return g.file.Sync()
}

func (g *segment) close() {
	if g.file != nil {
		_ = g.file.Close()
		g.file = nil
		g.identity.Store(nil)
	}
}
