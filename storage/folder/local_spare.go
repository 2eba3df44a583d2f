package folder

import (
	"cmp"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/storage"
)

// A sync can replace both copies of a record at any moment after a save, so the save
// does not end before its spare copy is durable. To keep that out of the save's time,
// the spare is drafted under a temporary name while the commit is written, and gets
// its name while the commit is folded. Whatever this misses, tidy puts by.

// draft is the spare copy of a write whose commit may yet fail.
type draft struct {
	commit  int // its place among the commits
	key     storage.Key
	written *source
	temp    string
	err     error
}

// draftsOf returns what the commits' local records are about to hold. It needs the turn.
func (l *locals) draftsOf(commits []storage.Commit) (drafts []draft) {
	for i, commit := range commits {
		for _, w := range commit.Writes {
			if isLocal(w) && !w.Delete {
				drafts = append(drafts, draft{commit: i, key: w.Key, written: l.records[w.Key.Name].pending})
			}
		}
	}
	return drafts
}

// whileDrafting writes the drafts beside the commit, and returns those that it has tried.
func (s *Store) whileDrafting(drafts []draft, commit func()) []draft {
	if !s.hasRoomFor(drafts) {
		commit()
		return nil
	}
	f := s.beginFlush(0)
	sideBySide(1+len(drafts), syncWorkers, func(i int) {
		if i == 0 {
			commit()
			return
		}
		d := &drafts[i-1]
		d.temp = s.layout.numbered(draftPrefix, rand.Uint64())
		d.err = f.create(d.temp, enclose(&d.written.state, storage.Absent))
	})
	return drafts
}

// hasRoomFor reports whether drafts leave the commit room for its journal entries and its copies.
func (s *Store) hasRoomFor(drafts []draft) bool {
	needed := uint64(4 * maxPadding)
	for _, d := range drafts {
		needed += 4 * uint64(d.written.size)
	}
	if len(drafts) == 0 {
		return false
	}
	free, err := s.fs.FreeSpace(s.layout.root)
	return err != nil || free >= needed
}

// whileNaming makes spare copies of the drafts whose commits have landed, beside the
// fold, and removes the others. It returns the records that have their spare copy.
func (s *Store) whileNaming(drafts []draft, results []error, fold func()) (spared []storage.Key) {
	var naming sync.WaitGroup
	naming.Go(func() {
		f := s.beginFlush(0)
		for _, d := range drafts {
			path, err := filepath.Join(s.layout.root, s.locals.keptName(d.key, d.written.id)), cmp.Or(results[d.commit], d.err)
			if err == nil {
				f.renamed(path)
				err = s.fs.Rename(d.temp, path)
			}
			if err != nil {
				_ = s.fs.Remove(d.temp) // or the next Open does
				continue
			}
			spared = append(spared, d.key)
		}
		if f.sync() != nil {
			spared = nil
		}
	})
	fold()
	naming.Wait()
	return spared
}

// putByHeld tries again to put by the last saves that have no spare copy.
func (l *locals) putByHeld() {
	l.lock()
	defer l.unlock()
	held := slices.DeleteFunc(l.sorted(), func(r *local) bool { return r.last == nil || r.busy })
	if len(held) > 0 && l.store.holdsLock() && l.scan(true) == nil {
		_ = l.tidyAfterSave(held) // the save has told of it
	}
	if slices.ContainsFunc(held, func(r *local) bool { return r.last != nil }) {
		l.retry.Reset(longestRetry)
	}
}

// tidyAfterSave returns why one of the records is left without a spare copy of its
// last save. What else it fails at is left to Close.
func (l *locals) tidyAfterSave(records []*local) (failed error) {
	for _, r := range records {
		wasHeld := r.last != nil
		if err := l.tidy(r); r.last != nil {
			failed = cmp.Or(failed, err)
		} else if wasHeld {
			_ = l.refresh(r) // to let go of the save's bytes
		}
		// A first save writes one copy. A backup of that, put back, would leave the later
		// play in the other, and nothing would tell that it had been put back.
		if r.missing != [2]bool{} && l.completeCopies(r) == nil {
			_ = l.refresh(r)
		}
	}
	return failed
}

func (s *Store) reportSpares(err error) {
	if err != nil {
		s.notify(storage.Notice{Kind: storage.UpkeepFailed, Err: failure(err, "making spare copies of the saves in", s.dir)})
	}
}
