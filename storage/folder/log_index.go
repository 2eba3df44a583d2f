package folder

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// The sealed log is one file of whole records, which a Close leaves in place of
// folding very many. It has its index at both ends, in blocks that each have a
// checksum. So damage to the index costs nothing unless it hits both copies of a
// block, and a file that is cut short still says which records it has lost.

const (
	logMagic      = "SAVEPL\r\n"
	logHeaderSize = preambleSize + 6*8
	logBlockRoom  = blockSize - logHeaderSize - 4
	// mostLogBlocks is far more than memory could hold the records for.
	mostLogBlocks = 1 << 22
)

// logHeader is what each block of the index says of the whole log.
type logHeader struct {
	salt   uint64 // random, so that no block of another log can pass as one of this
	size   int64
	blocks int
}

// The two copies of the index. The one at the rear runs backwards from the end of the file.
const (
	front = sideA
	rear  = sideB
)

func (h logHeader) offset(at side, block int) int64 {
	if at == front {
		return int64(block) * blockSize
	}
	return h.size - int64(block+1)*blockSize
}

// block returns a block of the index. Its serial only serves to make it differ from the last.
func (h logHeader) block(number int, serial uint64, entries []byte) []byte {
	data := appendPreamble(make([]byte, 0, blockSize), logMagic)
	data = appendWords(data, h.salt, serial, uint64(h.size), uint64(h.blocks), uint64(number), uint64(len(entries)))
	return seal(append(data, entries...)[:blockSize-4])
}

func parseLogBlock(data []byte, number int) (h logHeader, entries []byte, err error) {
	if err := checkHeader(data, logMagic, blockSize); err != nil {
		return h, nil, err
	}
	size, blocks, length := le.Uint64(data[32:]), le.Uint64(data[40:]), le.Uint64(data[56:])
	if le.Uint64(data[48:]) != uint64(number) || blocks <= uint64(number) || blocks > mostLogBlocks ||
		int64(size) < int64(2*blocks*blockSize) || length > logBlockRoom {
		return h, nil, errBadHeader
	}
	return logHeader{le.Uint64(data[16:]), int64(size), int(blocks)}, data[logHeaderSize:][:length], nil
}

// logIndex is the index as it was read. Only struck changes afterwards.
type logIndex struct {
	logHeader
	fileSize int64
	// entries are in the order of the file, each with its data's offset as its body.
	entries []entry
	// struck marks those whose records no longer need them.
	struck []atomic.Bool
	// starts has the position of each block's first entry, and then the count of all.
	starts    []int
	positions map[storage.Key]int
	items     map[scope][]int // by name, in the spaces that have items
	// unsound has, for each block whose copies differ, the one that cannot be relied on.
	unsound map[int]side
	// lost says that both copies of some block are unreadable.
	lost bool
}

// readLogIndex reads none of the records.
func readLogIndex(file vfs.File, path string) (*logIndex, error) {
	x := &logIndex{items: map[scope][]int{}, unsound: map[int]side{}}
	var err error
	if x.fileSize, err = file.Size(); err != nil {
		return nil, err
	}
	if x.logHeader, err = findLogHeader(file, x.fileSize); errors.Is(err, errNewerFormat) {
		return nil, errs.New(errs.NewerVersion, "the sealed log %q has a newer format; open the folder with the build that wrote it", path)
	} else if err != nil {
		return nil, err
	}
	// A bad sector in one copy is what the other is for.
	length := int64(x.blocks) * blockSize
	fronts, frontErr := readWithin(file, x.fileSize, 0, length)
	rears, rearErr := readWithin(file, x.fileSize, x.size-length, length)
	x.entries, x.lost = make([]entry, 0, len(fronts)/100), x.blocks == 0
	x.positions = make(map[storage.Key]int, cap(x.entries))
	for number := range x.blocks {
		x.starts = append(x.starts, len(x.entries))
		x.addBlock(number, fronts[min(number*blockSize, len(fronts)):], rears[min((x.blocks-1-number)*blockSize, len(rears)):])
	}
	if err := cmp.Or(frontErr, rearErr); err != nil && x.lost {
		return nil, err
	}
	x.starts, x.struck = append(x.starts, len(x.entries)), make([]atomic.Bool, len(x.entries))
	return x, nil
}

// readWithin returns as much of a stretch as lies in a file of some size.
func readWithin(file vfs.File, size, offset, length int64) ([]byte, error) {
	if offset < 0 || offset >= size {
		return nil, nil
	}
	data := make([]byte, min(length, size-offset))
	if err := file.ReadAt(offset, data); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return data, nil
}

// findLogHeader takes it from the first sound block at either end. Without any, it is zero.
func findLogHeader(file vfs.File, size int64) (logHeader, error) {
	for number := 0; int64(number) < size/blockSize; number++ {
		var failed error
		for _, at := range sides {
			data, err := readWithin(file, size, logHeader{size: size}.offset(at, number), blockSize)
			if h, _, flaw := parseLogBlock(data, number); flaw == nil || errors.Is(flaw, errNewerFormat) {
				return h, flaw
			}
			failed = cmp.Or(failed, err)
		}
		if failed != nil {
			return logHeader{}, failed
		}
	}
	return logHeader{}, nil
}

// addBlock prefers the front copy, which a strike writes first.
func (x *logIndex) addBlock(number int, copies ...[]byte) {
	var payloads [2][]byte
	for at, data := range copies {
		if h, payload, err := parseLogBlock(data, number); err == nil && h == x.logHeader {
			payloads[at] = payload
		}
	}
	used := front
	if payloads[front] == nil {
		used = rear
	}
	entries, err := appendParsed(x.entries[len(x.entries):], payloads[used]) // where most of them will stay
	isOdd := func(e entry) bool {
		return e.body == 0 || e.deleted || len(e.spans) > 0 || e.key.Space == storage.Local
	}
	if payloads[used] == nil || err != nil || slices.ContainsFunc(entries, isOdd) {
		x.lost = true
		return
	}
	if other := payloads[used.other()]; other == nil || !bytes.Equal(other, payloads[used]) {
		x.unsound[number] = used.other()
	}
	for _, e := range entries {
		if _, twice := x.positions[e.key]; twice {
			x.lost = true
			continue
		}
		if name := (scope{e.key.Space, e.key.Name}); hasItems(e.key.Space) {
			x.items[name] = append(x.items[name], len(x.entries))
		}
		e.inLog, x.positions[e.key] = true, len(x.entries)
		x.entries = append(x.entries, e)
	}
}

// find returns a record's entry, or nil. So does a nil index.
func (x *logIndex) find(key storage.Key) *entry {
	if x == nil {
		return nil
	}
	if i, found := x.positions[key]; found && !x.struck[i].Load() {
		return &x.entries[i]
	}
	return nil
}

// list adds the records in a scope to live, unless that has later news of them.
func (x *logIndex) list(c scope, live map[storage.Key]bool) {
	add := func(key storage.Key) {
		if _, known := live[key]; !known && c.holds(key) && x.find(key) != nil {
			live[key] = true
		}
	}
	switch {
	case x == nil || c.space == storage.Local:
	case c.name == "":
		for i := range x.entries {
			add(x.entries[i].key)
		}
	case hasItems(c.space):
		for _, i := range x.items[c] {
			add(x.entries[i].key)
		}
	default:
		add(storage.Key{Space: c.space, Name: c.name})
	}
}

// readData gives a copy of one of the index's entries its data, or as much as is there.
func (x *logIndex) readData(file vfs.File, e *entry) error {
	data, err := readWithin(file, x.fileSize, int64(e.body), e.literalSize)
	e.literals, e.ruined = [][]byte{data}, int64(len(data)) != e.literalSize || checksum(data) != e.bodySum
	return err
}

// reportLogDamage tells of what the index shows. Damage to a record shows when that is read.
func (s *Store) reportLogDamage(x *logIndex) {
	switch path := s.layout.work(logName); {
	case x == nil:
	case x.lost:
		s.notify(storage.Notice{Kind: storage.JournalDamaged, Err: errs.New(errs.StorageFailed,
			"the sealed log %q is damaged: part of its index is unreadable; those records load as they were before it, and a writer keeps the file as %q",
			path, s.options.Namespace+workMark+damagedPrefix+"*")})
	case x.fileSize < x.size:
		s.notify(storage.Notice{Kind: storage.JournalDamaged, Err: errs.New(errs.StorageFailed,
			"the sealed log %q has been cut short; any record that it lacks loads as it was before it", path)})
	}
}

// lose makes a verdict say that a later version, in the log, is damaged.
func (d *verdict) lose(ruined *entry) {
	if d.unreadable != nil || d.sequence >= ruined.sequence {
		return
	}
	d.recovered, d.highest = true, max(d.highest, ruined.sequence)
	if d.unfolded {
		return
	}
	if d.ruined = ruined; d.deleted {
		d.unreadable = errs.New(errs.Damaged, "the only copy of %q, in the sealed log, is damaged; restore it from history or a backup", ruined.key)
	}
}

// isUntouchedSince says that the files are just as they were when an entry of the log was written.
func (v *survey) isUntouchedSince(e *entry) bool {
	sound := v.copies[sideA].flaw == nil && v.copies[sideB].flaw == nil && !v.forked()
	return sound && !e.voidsFiles && (v.best == noSide || v.copies[v.best].id == e.kept)
}

// hasMovedOn says that the files hold a later version which plainly descends from
// an entry, as they do if an old log has been put back beside them.
func (v *survey) hasMovedOn(e *entry) bool {
	follows := func(c diskCopy) bool { return c.valid() && (c.id == e.id || c.base == e.id || c.sibling == e.id) }
	return v.best != noSide && v.copies[v.best].sequence > e.sequence && slices.ContainsFunc(v.copies[:], follows)
}
