package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A backup that is copied over a folder replaces files and removes none. So a record that
// had one file in the backup keeps its later second file, which outranks the first, while
// other records go back. A game's folder avoids that by giving each record both files.
//
// A server's cannot afford them, and notices the copy instead. Each run that saves raises
// the folder's era, a number that is kept in the contents of one file and then in the name
// of another. Only a copy of older files leaves the contents behind the name.

// The contents also list the eras before. A name that they lack is that of another machine's
// run, whose files have been merged with these.
const erasListed = 64

// copyEra is that of a large store which Savepoint has copied or recovered. It is before
// all others, since the time of a recovery says nothing of its records' age.
const copyEra = 1

// writeSecondCopy follows the fold of a guarded record, and repeats it in a file that is missing.
func (s *Store) writeSecondCopy(folded *entry, pieces [][]byte) error {
	r := s.records.hold(folded.key)
	defer r.release()
	other := r.kept.other()
	if r.keptID != folded.id || r.unsure[other] {
		return nil
	}
	path := s.layout.paths(r.key)[other]
	if _, err := s.fs.Identify(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.seen[other] = folded.id
	return s.writeWhole(path, pieces)
}

// mendDeeds gives an account back the unique values that a copy has left with no owner.
// A folder with an era needs none of this, since it refuses the copy.
func (s *Store) mendDeeds(ctx context.Context, key storage.Key) error {
	if key.Space != storage.Accounts || s.era.found {
		return nil
	}
	// The first look only spares the commits a wait.
	if writes, _ := unique.LostDeeds(ctx, s, key); writes == nil {
		return nil
	}
	return s.snapshots.between(func() error {
		writes, err := unique.LostDeeds(ctx, s, key)
		if err != nil || writes == nil {
			return err
		}
		return s.apply([]storage.Commit{{ID: newCommitID(), Writes: writes}}, true, nil)[0]
	})
}

// era is what a writer knows of its folder's era.
type era struct {
	// found says that the folder had one at Open, and so may have records with one file.
	found         bool
	begun, failed atomic.Bool
}

func (l layout) eraNamed(number uint64) string {
	return l.work(fmt.Sprintf("%s%016x.sav", eraPrefix, number))
}

func (s *Store) eraNames() (names []uint64) {
	entries, _ := s.fs.ReadDir(s.layout.root)
	for _, entry := range entries {
		rest, isEra := strings.CutPrefix(entry.Name, s.layout.namespace+workMark+eraPrefix)
		digits, isSav := strings.CutSuffix(rest, ".sav")
		if number, err := strconv.ParseUint(digits, 16, 63); isEra && isSav && err == nil {
			names = append(names, number)
		}
	}
	return names
}

// eraContents returns the latest era first, and nil if the file is missing or damaged.
func (s *Store) eraContents() (contents []uint64) {
	if data, _ := vfs.ReadFile(s.fs, s.layout.work(eraName)); len(data)%8 == 4 && isSealed(data, len(data)) {
		for word := range slices.Chunk(data[:len(data)-4], 8) {
			contents = append(contents, le.Uint64(word))
		}
	}
	return contents
}

// checkEra is part of Open, and changes no file.
func (s *Store) checkEra() error {
	names := s.eraNames()
	s.era = &era{found: names != nil}
	if names == nil {
		return nil
	}
	contents := s.eraContents() // after the names, so that a writer at work cannot make them seem behind
	if len(names) > 1 {         // a copy has brought another folder's saves, and not its indexes
		s.indexes.distrusted.Store(true)
	}
	if contents == nil {
		return nil
	} else if contents[0] >= slices.Max(names) && (contents[0] != copyEra || !s.hasSpares()) {
		s.reportRivalEras(contents, names)
		return nil
	}
	return errs.New(errs.OlderCopy, "older files have been copied over the saves in %q, so its accounts and worlds are of two times; "+
		"put the backup into an empty folder instead, or to go on with this one as it is, remove %q", s.dir, s.layout.work(eraName))
}

func (s *Store) reportRivalEras(contents, names []uint64) {
	isRival := func(name uint64) bool {
		return !slices.Contains(contents, name) && (len(contents) < erasListed || name > contents[len(contents)-1])
	}
	if slices.ContainsFunc(names, isRival) {
		s.notify(storage.Notice{Kind: storage.JournalDamaged, Err: errs.New(errs.StorageFailed,
			"two servers have each saved in a copy of %q, and their files have been merged; where both saved an account, one's progress may be gone, "+
				"so recover it from a backup, and let only one machine write to a server's folder", s.dir)})
	}
}

// hasSpares gives away a folder whose runs were all too small for an era, since a copy gets no spares.
func (s *Store) hasSpares() bool {
	entries, _ := s.fs.ReadDir(filepath.Join(s.layout.root, tracesDir))
	return slices.ContainsFunc(entries, func(e vfs.Entry) bool { return spareTrace.MatchString(e.Name) })
}

// beginEra precedes a run's first save that a copy could mix up. No save depends on it.
func (s *Store) beginEra() {
	if !s.era.begun.Swap(true) {
		s.era.failed.Store(s.raiseEra() != nil)
	}
}

// retryEra is part of Close.
func (s *Store) retryEra() {
	if s.era.failed.Load() {
		_ = s.raiseEra()
	}
}

func (s *Store) raiseEra() error {
	// Either tells of the last era, should the other be unreadable.
	contents, names := s.eraContents(), s.eraNames()
	// The time, so that of two machines' files the newer has the higher number.
	number := uint64(max(time.Now().UnixMicro(), copyEra+1))
	for _, old := range slices.Concat(contents, names) {
		number = max(number, old+1)
	}
	if s.options.Copying {
		number = copyEra
	}
	earlier := slices.Compact(slices.Sorted(slices.Values(slices.Concat(contents, names))))
	slices.Reverse(earlier)
	listed := append([]uint64{number}, earlier[:min(len(earlier), erasListed-1)]...)
	if err := s.writeWhole(s.layout.work(eraName), [][]byte{seal(appendWords(nil, listed...))}); err != nil {
		return err
	}
	if err := s.writeWhole(s.layout.eraNamed(number), [][]byte{[]byte("era\n")}); err != nil {
		return err
	}
	for _, old := range names {
		if old != number {
			_ = s.fs.Remove(s.layout.eraNamed(old)) // or else the next run does
		}
	}
	return nil
}
