package folder

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// place is the folder that a writer has opened, and its lock. People and programs
// may remove or replace either at any time.
type place struct {
	folder, lockFile vfs.Identity
	lockPath         string
	// lock is nil if the disk had no room for its file.
	lock io.Closer
}

var errDisplaced = errors.New("the folder or its lock has been removed or replaced")

func (p *place) unlock() error {
	if p.lock == nil {
		return nil
	}
	return p.lock.Close()
}

// takePlace locks the folder, and lets go of any lock from before.
func (s *Store) takePlace() (err error) {
	path := s.layout.work(lockName)
	p := &place{lockPath: path}
	if p.folder, err = s.fs.Identify(s.layout.root); err != nil {
		return err
	}
	p.lock, err = s.fs.Lock(path)
	switch {
	case errors.Is(err, vfs.ErrLocked):
		return errs.New(errs.InUse, "another process or runtime has the saves in %q open; close it, or give this one its own folder or instance", s.dir)
	case vfs.IsFull(err):
		// Nobody holds a lock that has no file, and the player must be able to delete saves.
		p.lock = nil
	case err != nil:
		return err
	default:
		p.lockFile, _ = s.fs.Identify(path) // without one, the lock counts as replaced
	}
	if old := s.place.Swap(p); old != nil {
		_ = old.unlock()
	}
	return nil
}

func (s *Store) leadsTo(path string, want vfs.Identity) bool {
	found, err := s.fs.Identify(path)
	return err == nil && found == want
}

// checkFolder returns nil if the path still leads to the folder that a writer opened.
func (s *Store) checkFolder() error {
	displaced := s.follower == nil && !s.leadsTo(s.layout.root, s.place.Load().folder)
	if s.displaced.Store(displaced); displaced {
		return s.errMoved()
	}
	return nil
}

// Displaced implements storage.Synced.
func (s *Store) Displaced() error {
	if s.displaced.Load() {
		return s.errMoved()
	}
	return nil
}

func (s *Store) errMoved() error {
	return errs.New(errs.StorageFailed, "the save folder %q has been moved, removed or replaced since it was opened; put it back, or start the game again", s.dir)
}

// HasVanished implements storage.Synced. With the folder, all its records have.
func (s *Store) HasVanished(ctx context.Context, key storage.Key) bool {
	if _, err := s.Peek(ctx, key, 0); !errors.Is(err, errs.NotFound) {
		return errors.Is(err, errs.StorageFailed) && s.checkFolder() != nil
	}
	if key.Space != storage.Local {
		listErr := s.traces.reload() // the marker may have just arrived
		marker, err := s.traces.markerOf(key)
		return marker == nil && listErr == nil && err == nil
	}
	s.locals.lock()
	defer s.locals.unlock()
	return len(s.locals.record(key.Name).Versions) == 0
}

// holdsLock reports whether no other writer can have the folder.
func (s *Store) holdsLock() bool {
	p := s.place.Load()
	if p.lock != nil {
		return s.leadsTo(p.lockPath, p.lockFile)
	}
	_, err := s.fs.Identify(p.lockPath)
	return errors.Is(err, fs.ErrNotExist) && s.checkFolder() == nil
}

// isInPlace reports whether the next Open would find this store's journal and log.
func (s *Store) isInPlace() bool {
	// A file that holds no saves is checked once it does.
	var segments []*segment
	s.journal.locked(func() {
		segments = slices.DeleteFunc([]*segment{s.journal.active, s.journal.other}, func(g *segment) bool { return g.bytes == 0 })
	})
	for _, g := range segments {
		if opened := g.identity.Load(); opened != nil && !s.leadsTo(g.path, *opened) {
			return false
		}
	}
	return !s.astray.Load() && s.logIsInPlace() && s.holdsLock()
}

// ensurePlace takes the place again if the lock or the journal has been removed
// or replaced. It never takes another folder for the one that was opened: that
// would lack the records which are not in memory.
func (s *Store) ensurePlace(ctx context.Context) error {
	isSound := func() bool { return s.isInPlace() && (s.place.Load().lock != nil || s.nearlyFull()) }
	if isSound() {
		s.displaced.Store(false)
		return nil
	}
	return s.snapshots.between(func() error {
		if isSound() {
			return nil
		}
		if err := s.checkFolder(); err != nil {
			return err
		}
		if wasInPlace := s.isInPlace(); s.place.Load().lock == nil || !s.holdsLock() {
			if err := s.takePlace(); err != nil || wasInPlace {
				return err
			}
		}
		err := s.retake(ctx)
		s.astray.Store(err != nil)
		return err
	})
}

// retake stores what the old journal held, and takes over whichever is there now.
// Another writer may have had the folder, so nothing that is known of files counts.
func (s *Store) retake(ctx context.Context) error {
	s.upkeep.stop()
	defer s.startUpkeep()
	j := s.journal
	for _, r := range s.records.all() {
		r.hold()
		if r.unfolded {
			r.chain, r.unfolded = []entry{r.entryFor(&r.state)}, false
			r.chain[0].literals = [][]byte{join(r.pieces, r.size)}
			s.upkeep.overlay.Add(-r.size)
		}
		r.loaded = false
		r.release()
	}
	for _, g := range [...]*segment{j.active, j.other} {
		if _, err := s.fold(ctx, g.records, 0); err != nil {
			return err
		}
	}
	// The log is still open, even if it has been removed.
	if err := s.foldWholeLog(ctx); err != nil {
		return err
	}
	for _, r := range s.records.all() {
		r.hold()
		r.tookFromLog, r.loaded = false, false // another may be there now
		r.release()
	}
	if err := j.dismissWitness(); err != nil {
		return err
	}
	for _, g := range [...]*segment{j.active, j.other} {
		s.discharge(g.records, g.generation)
	}
	j.closeFiles()
	j.locked(j.reset)
	s.volumeSynced.Store(false)
	if err := s.recoverJournal(ctx); err != nil {
		return err
	}
	s.notify(storage.Notice{Kind: storage.Retaken})
	return s.locals.putAway()
}
