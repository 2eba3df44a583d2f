package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A record's entry in the sealed log comes before its entries in the journal. It
// is struck out of the index once the record has been folded, and always before
// those later entries retire, so it can never pass for the record's last word.
// Until then the record is saved only through the journal. The file goes with its
// last entry.

// logGeneration is the generation of a record whose only entry is in the log.
const logGeneration = math.MaxUint64

// sealedLog is the log that a writer has found.
type sealedLog struct {
	file     vfs.File
	identity vfs.Identity
	size     int64
	openedAt time.Time
	// index is read at its first use, so that Open takes no longer for a large log.
	index atomic.Pointer[logIndex]
	// synced is set before the index is. Without it, no change may rest on the log.
	synced bool
	// askedAt is when a record was last read while there was a log, or nil.
	askedAt atomic.Pointer[time.Time]
	// leaving says that nothing needs the file any more.
	leaving atomic.Bool

	// turn guards the rest, and the index's unsound blocks. Take it after holding a record.
	turn   chan struct{}
	left   int // entries that are not struck
	cursor int // where the next fold begins
}

func (l *sealedLog) lock()   { l.turn <- struct{}{} }
func (l *sealedLog) unlock() { <-l.turn }

func (s *Store) openLog() error {
	path := s.layout.work(logName)
	file, err := s.fs.Open(path, vfs.Update)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		// Parting it from its other hard links takes room, and reading takes none.
		file, err = s.fs.Open(path, vfs.Read)
	}
	if err != nil {
		return vfs.IgnoreMissing(err)
	}
	l := &sealedLog{file: file, openedAt: time.Now(), turn: make(chan struct{}, 1)}
	if l.size, err = file.Size(); err == nil {
		l.identity, err = s.fs.Identify(path)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	s.log.Store(l)
	return nil
}

func (s *Store) closeLog() {
	if l := s.log.Swap(nil); l != nil {
		_ = l.file.Close()
	}
}

// reportOtherLogs tells of a sync client's conflict copies of the log, which are not read.
func (s *Store) reportOtherLogs(entries []vfs.Entry) {
	own := s.options.Namespace + workMark + logName
	for _, entry := range entries {
		if entry.Name != own && strings.HasPrefix(entry.Name, strings.TrimSuffix(own, ".sav")) && strings.HasSuffix(entry.Name, ".sav") {
			s.notify(storage.Notice{Kind: storage.JournalDamaged, Err: errs.New(errs.StorageFailed,
				"%q in %q is a copy of a sealed log, and is not read; remove it, or to take in its saves, name it %q while the game is closed and there is no such file",
				entry.Name, s.dir, own)})
		}
	}
}

// logIndex returns the log and its index, or nil for both if there is none.
func (s *Store) logIndex() (*sealedLog, *logIndex, error) {
	l := s.log.Load()
	if l == nil {
		return nil, nil, nil
	}
	if x := l.index.Load(); x != nil {
		return l, x, nil
	}
	l.lock()
	defer l.unlock()
	if l.index.Load() == nil {
		// Whoever copied it here, or was killed while writing it, may not have synced it.
		l.synced = l.file.Sync() == nil && s.fs.SyncDir(s.layout.root) == nil
		x, err := readLogIndex(l.file, s.layout.work(logName))
		if err != nil {
			return nil, nil, err
		}
		l.left = len(x.entries)
		l.index.Store(x)
		if s.reportLogDamage(x); x.lost {
			s.erased.watch(true)
		}
	}
	return l, l.index.Load(), nil
}

// putOffLog follows a read. The rush of joins after a start has the processor to itself.
func (s *Store) putOffLog() {
	if l := s.log.Load(); l != nil {
		l.askedAt.Store(new(time.Now()))
	}
}

// logDueAt returns from when the log is to be folded, or zero if there is none.
func (s *Store) logDueAt() time.Time {
	l := s.log.Load()
	if l == nil {
		return time.Time{}
	}
	quiet := cmp.Or(l.askedAt.Load(), &l.openedAt).Sub(l.openedAt) + s.limits.quiet
	return l.openedAt.Add(min(quiet, max(lightLoadAge, s.limits.quiet), s.upkeep.patience))
}

// logIsInPlace reports whether the next Open would find the log, if that is needed.
func (s *Store) logIsInPlace() bool {
	l := s.log.Load()
	return l == nil || s.leadsTo(s.layout.work(logName), l.identity) || l.leaving.Load()
}

// takeFromLog starts a held record's chain with its entry in the log, once.
func (s *Store) takeFromLog(r *record) error {
	if r.tookFromLog || r.unfolded || r.key.Space == storage.Local {
		return nil
	}
	_, x, err := s.logIndex()
	if e := x.find(r.key); e != nil {
		r.chain, r.tookFromLog = slices.Insert(r.chain, 0, *e), true
		r.generation = cmp.Or(r.generation, logGeneration)
		s.live.set(r, exists(r.chain))
	}
	return err
}

// readFromLog reads the data of a held record's first entry, if that is in the log.
func (s *Store) readFromLog(r *record) error {
	if !r.chain[0].inLog {
		return nil
	}
	l, x, err := s.logIndex()
	if err != nil {
		return err
	}
	return x.readData(l.file, &r.chain[0])
}

// onlyInLog reads a held record that nothing has touched since the log was sealed, and
// remembers nothing of it. Otherwise the joins after a restart would fill memory with
// what the log has anyway. It leaves all that is unusual, errors too, to look.
func (s *Store) onlyInLog(r *record) (d verdict, found bool) {
	if r.loaded || r.chain != nil || r.generation != 0 || r.tookFromLog || r.key.Space == storage.Local || s.leftOpen.Load() {
		return d, false
	}
	l, x, _ := s.logIndex()
	listed := x.find(r.key)
	if listed == nil {
		return d, false
	}
	e := *listed
	if x.readData(l.file, &e) != nil || e.ruined {
		return d, false
	}
	v, err := s.survey(r.key, query{})
	return verdict{state: state{stamp: e.stamp, pieces: e.literals, size: e.literalSize}}, err == nil && v.isUntouchedSince(&e)
}

// mayRestOnLog says that a change need not be written whole for the log's sake.
func (s *Store) mayRestOnLog(r *record) bool {
	l := s.log.Load()
	return !r.tookFromLog || l == nil || l.synced
}

// foldLog folds some more of the log's records: few enough that the journal's own
// passes need not wait long, and that they take little memory.
func (s *Store) foldLog(ctx context.Context) error {
	l, x, err := s.logIndex()
	if l == nil {
		return err
	}
	var records []*record
	for _, key := range l.nextKeys(x) {
		r := s.records.hold(key)
		_ = s.takeFromLog(r) // it fails only at reading the index
		r.release()
		records = append(records, r)
	}
	failures := s.foldDue(ctx, records, 0)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failed := map[*record]bool{}
	for _, f := range failures {
		failed[f.record], err = true, f.err
	}
	records = slices.DeleteFunc(records, func(r *record) bool { return failed[r] })
	if err := s.strikeOut(l, x, records); err != nil {
		return err
	}
	s.discharge(records, logGeneration)
	return err
}

// nextKeys goes round the log, so that records which cannot be folded hold up no others.
func (l *sealedLog) nextKeys(x *logIndex) (keys []storage.Key) {
	const mostBytes = 64 << 20
	l.lock()
	defer l.unlock()
	for size := int64(0); len(keys) < min(l.left, foldLanes*foldChunk) && size < mostBytes; l.cursor = (l.cursor + 1) % len(x.entries) {
		if e := &x.entries[l.cursor]; !x.struck[l.cursor].Load() {
			keys, size = append(keys, e.key), size+min(e.literalSize, mostBytes)
		}
	}
	return keys
}

// foldWholeLog returns nil once there is no log. No pass may run beside it.
func (s *Store) foldWholeLog(ctx context.Context) (err error) {
	for err == nil && s.log.Load() != nil {
		err = s.foldLog(ctx)
	}
	return err
}

// foldRuined turns a held record's damaged entry in the log into a damaged copy.
// The record then goes on loading as recovered, or as damaged, and never as new.
func (s *Store) foldRuined(r *record) error {
	e, target := r.ruined, r.kept.other()
	f := s.beginFlush(0)
	file, err := f.open(s.layout.paths(r.key)[target], false)
	if err != nil {
		return err
	}
	// The envelope claims one byte more than there is, so that no reader takes the copy for sound.
	cutShort := state{stamp: e.stamp, pieces: e.literals, size: int64(len(e.literals[0])) + 1}
	if err := cmp.Or(f.fill(file, enclose(&cutShort, r.keptID)), f.sync()); err != nil {
		return err
	}
	r.ruined = nil
	return nil
}

// strike durably takes the entries of records out of the log.
func (s *Store) strike(records []*record) error {
	if len(records) == 0 {
		return nil
	}
	l, x, err := s.logIndex()
	if l == nil {
		return err
	}
	return s.strikeOut(l, x, records)
}

func (s *Store) strikeOut(l *sealedLog, x *logIndex, records []*record) error {
	l.lock()
	defer l.unlock()
	for _, r := range records {
		if i, found := x.positions[r.key]; found && !x.struck[i].Swap(true) {
			l.left--
			x.touch(sort.SearchInts(x.starts, i+1) - 1)
		}
	}
	// Even the last entries are struck first: if the process is killed before the file's
	// removal is durable, a power cut could bring it back after they have become stale.
	if err := x.rewrite(l.file); l.left > 0 {
		return err
	}
	return s.removeLog(l, x)
}

// touch has a block written again. One whose copies differ keeps its order of writing.
func (x *logIndex) touch(block int) {
	if _, known := x.unsound[block]; !known {
		x.unsound[block] = front
	}
}

// rewrite brings the unsound blocks up to date. It syncs one copy of each before it
// touches the other, and begins with the one that cannot be relied on anyway.
func (x *logIndex) rewrite(file vfs.File) error {
	if len(x.unsound) == 0 {
		return nil
	}
	x.touch(0) // a reader in another process watches it, so it also goes last
	blocks := slices.Sorted(maps.Keys(x.unsound))
	for range sides {
		for _, block := range slices.Backward(blocks) {
			var entries []byte
			for i := x.starts[block]; i < x.starts[block+1]; i++ {
				if !x.struck[i].Load() {
					entries = x.entries[i].appendTo(entries)
				}
			}
			if err := file.WriteAt(x.offset(x.unsound[block], block), x.block(block, rand.Uint64(), entries)); err != nil {
				return err
			}
		}
		if err := file.Sync(); err != nil {
			return err
		}
		for _, block := range blocks {
			x.unsound[block] = x.unsound[block].other()
		}
	}
	clear(x.unsound)
	return nil
}

// removeLog leaves alone a file that somebody has put in the log's place.
func (s *Store) removeLog(l *sealedLog, x *logIndex) error {
	path := s.layout.work(logName)
	if !l.leaving.Swap(true) {
		_ = l.file.Close() // Windows removes no open file
	}
	if err := s.dismissLogWitness(); err != nil {
		return err
	}
	found, err := s.fs.Identify(path)
	switch {
	case err != nil || found != l.identity:
	case x.lost:
		err = s.fs.Rename(path, s.layout.work(fmt.Sprintf("%s%08x-%s", damagedPrefix, rand.Uint32(), logStem)))
	default:
		err = s.fs.Remove(path)
	}
	if err = vfs.IgnoreMissing(err); err == nil {
		err = s.fs.SyncDir(s.layout.root)
	}
	if err == nil {
		s.log.CompareAndSwap(l, nil)
	}
	return err
}

// blankLog overwrites all that is left of the struck entries. That takes no room,
// so a full disk, on which the log cannot be folded, stops no erasure.
func (s *Store) blankLog() error {
	l, x, err := s.logIndex()
	if l == nil {
		return err
	}
	if err := s.strikeOut(l, x, nil); err != nil || l.leaving.Load() {
		return err
	}
	l.lock()
	defer l.unlock()
	from := int64(x.blocks) * blockSize
	for i := 0; i <= len(x.entries); i++ {
		to, next := x.offset(rear, x.blocks-1), int64(0)
		if i < len(x.entries) {
			if x.struck[i].Load() {
				continue
			}
			to, next = int64(x.entries[i].body), int64(x.entries[i].body)+x.entries[i].literalSize
		}
		// Pieces this small go through the page cache, as the reads beside them do.
		for to = min(to, x.fileSize); from < to; from += reserve {
			if err := l.file.WriteAt(from, zeros[:min(to-from, reserve)]); err != nil {
				return err
			}
		}
		from = max(next, int64(x.blocks)*blockSize)
	}
	return l.file.Sync()
}

// deleteFromLog ends a held record whose files are gone, and whose only entry is the log's.
func (s *Store) deleteFromLog(r *record) error {
	if err := s.strike([]*record{r}); err != nil {
		return err
	}
	if r.unfolded {
		s.upkeep.overlay.Add(-r.size)
	}
	r.verdict, r.generation = verdict{}, 0
	r.deletes++
	s.live.remove(r)
	return nil
}
