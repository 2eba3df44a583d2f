package folder

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// leaveLog spares a Close the fold of very many records: it leaves them in a sealed
// log, with those that the last log still has. If few are waiting, it folds the last
// log instead. What it leaves in the journal, after an error too, is the next pass's.
func (s *Store) leaveLog(ctx context.Context) error {
	old, index, err := s.logIndex()
	if err != nil || s.journal.damage != nil {
		return err
	}
	sealable, others := s.sortForLog()
	waiting := index.without(sealable, others)
	switch {
	case len(sealable)+len(waiting) <= s.limits.closingFolds || old != nil && index.lost:
		return s.foldWholeLog(ctx)
	case len(sealable) <= s.limits.closingFolds && old != nil:
		return nil
	}
	entries := slices.Grow(waiting, len(sealable))
	for _, r := range sealable {
		r.hold()
		entries = append(entries, r.entryFor(&r.state))
		r.release()
	}
	if !s.hasPlaceForLog(entries) {
		return nil
	}
	// The others' entries in the last log go with it, and their later ones may rest on those.
	if _, err := s.fold(ctx, others, 0); err != nil {
		return err
	}
	if err := s.replaceLog(ctx, entries); err != nil {
		return err
	}
	for _, r := range sealable {
		r.hold()
		r.unfolded, r.pieces = false, nil // the pass has nothing to do for it
		r.release()
	}
	return nil
}

// sortForLog divides the journal's records. Those whose files need more than a
// later version, such as a removal, a spare copy or the end of a fold that was cut off, are others.
func (s *Store) sortForLog() (sealable, others []*record) {
	for _, g := range [...]*segment{s.journal.other, s.journal.active} {
		for _, r := range g.records {
			r.hold()
			switch {
			case r.generation != g.generation: // it is in the other list too
			case r.key.Space != storage.Local && !s.traces.guards(r.key) && r.unfolded && !r.deleted && !r.mustFold && len(r.rivals) == 0:
				sealable = append(sealable, r)
			default:
				others = append(others, r)
			}
			r.release()
		}
	}
	return sealable, others
}

// without returns the entries that are left, but for those of some records.
func (x *logIndex) without(lists ...[]*record) (entries []entry) {
	if x == nil {
		return nil
	}
	passed := make([]bool, len(x.entries))
	for _, r := range slices.Concat(lists...) {
		if i, found := x.positions[r.key]; found {
			passed[i] = true
		}
	}
	for i := range x.entries {
		if !passed[i] && !x.struck[i].Load() {
			entries = append(entries, x.entries[i])
		}
	}
	return entries
}

// hasPlaceForLog says that a log would leave room for its own fold, and would not
// replace one that somebody has put there since Open.
func (s *Store) hasPlaceForLog(entries []entry) bool {
	var size uint64
	for i := range entries {
		size += uint64(entries[i].literalSize + roundUp(envelopeSize+entries[i].literalSize) + blockSize)
	}
	if free, err := s.fs.FreeSpace(s.layout.root); err == nil && free < size {
		return false
	}
	found, err := s.fs.Identify(s.layout.work(logName))
	if old := s.log.Load(); old != nil {
		return err == nil && found == old.identity
	}
	return errors.Is(err, fs.ErrNotExist)
}

func (s *Store) replaceLog(ctx context.Context, entries []entry) error {
	temp := s.layout.numbered(tempPrefix, rand.Uint64())
	file, err := s.fs.Open(temp, vfs.Create)
	if err != nil {
		return err
	}
	if err = s.writeLog(ctx, file, entries); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		// Windows replaces no open file. If this fails, the last log stays known, and
		// since nothing can be struck from it now, the journal stays too.
		if old := s.log.Load(); old != nil {
			_ = old.file.Close()
		}
		err = s.fs.Rename(temp, s.layout.work(logName))
	}
	if err != nil {
		_ = s.fs.Remove(temp)
		return err
	}
	if err = s.fs.SyncDir(s.layout.root); err == nil {
		s.log.Store(nil)
		s.witnessLog()
	}
	return err
}

// writeLog gives each entry its place as its body.
func (s *Store) writeLog(ctx context.Context, file vfs.File, entries []entry) error {
	var blocks [][]entry
	var total int64
	first, room := 0, logBlockRoom
	for i := range entries {
		total += entries[i].literalSize
		size := entryHeaderSize + len(entries[i].key.Name) + len(entries[i].key.Item) + bodyRefSize
		if room -= size; room < 0 {
			blocks, first, room = append(blocks, entries[first:i]), i, logBlockRoom-size
		}
	}
	blocks = append(blocks, entries[first:])

	indexSize := int64(len(blocks)) * blockSize
	out, end := bufio.NewWriterSize(&appender{ctx, file, indexSize}, s.logWriteSize(total)), indexSize
	for i := range entries {
		e := &entries[i]
		if err := s.fetch(e); err != nil {
			return err
		}
		for _, piece := range e.literals {
			if _, err := out.Write(piece); err != nil {
				return err
			}
		}
		e.literals, e.body, end = nil, uint64(end), end+e.literalSize
	}
	if err := out.Flush(); err != nil {
		return err
	}

	header := logHeader{salt: rand.Uint64(), size: roundUp(end) + indexSize, blocks: len(blocks)}
	index, payload := make([][]byte, len(blocks)), make([]byte, 0, logBlockRoom)
	for number, block := range blocks {
		payload = payload[:0]
		for i := range block {
			payload = block[i].appendTo(payload)
		}
		index[number] = header.block(number, 0, payload)
	}
	if err := file.WriteAt(0, index...); err != nil {
		return err
	}
	slices.Reverse(index)
	return file.WriteAt(header.size-indexSize, index...)
}

// logWriteSize returns how much of a log is written at once. Writes of whole blocks go
// past the page cache, and others through it. Players will ask for these records as soon
// as the game is back, but filling the cache with a large log takes longer than the disk does.
func (s *Store) logWriteSize(total int64) int {
	const wholeBlocks = 1 << 20
	if total > s.limits.cachedLog {
		return wholeBlocks
	}
	return wholeBlocks - 1
}

// appender is an io.Writer that goes on from an offset in a file, until its context ends.
type appender struct {
	ctx    context.Context
	file   vfs.File
	offset int64
}

func (a *appender) Write(data []byte) (int, error) {
	if err := errors.Join(a.ctx.Err(), a.file.WriteAt(a.offset, data)); err != nil {
		return 0, err
	}
	a.offset += int64(len(data))
	return len(data), nil
}

// fetch readies an entry's data and checksum. One from the last log keeps its
// checksum, so that damage there still shows.
func (s *Store) fetch(e *entry) error {
	if !e.inLog {
		e.bodySum = checksumOf(e.literals)
		return nil
	}
	old := s.log.Load()
	err := old.index.Load().readData(old.file, e)
	if size := int64(len(e.literals[0])); size != e.literalSize {
		e.literalSize, e.bodySum = size, ^checksum(e.literals[0])
	}
	return err
}
