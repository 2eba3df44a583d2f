// Package folder keeps records in a folder, as two checksummed files each.
//
// A lone or large save goes straight to the older of its record's files. Small
// saves that come together, deletes, and commits of several records go to a
// journal that shares one sync, and are folded into their files later. A Close
// with very many waiting leaves them in a sealed log: the files named log*.go.
//
// Local records are the ones that cloud sync brings from other machines. Each of
// their versions starts with its ancestry, and the files named local_*.go choose
// among them. Those named stray*.go find what a sync has done to accounts and worlds.
// docs/folder-store.md describes the files.
package folder

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path/filepath"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Store keeps records in one folder.
type Store struct {
	dir    string
	limits limits
	open   bool
	doubts *doubts

	layout  layout
	fs      vfs.FS
	options storage.Options
	locals  *locals
	indexes *indexes

	// A read-only store has a follower, and none of what comes after it.
	follower *follower

	place     atomic.Pointer[place]
	records   *cache
	live      *liveIndex
	journal   *journal
	log       atomic.Pointer[sealedLog] // nil if there is none
	upkeep    *upkeep
	snapshots *snapshots
	traces    *traces
	era       *era
	// inherited counts the copies from before Open that were synced one by one.
	inherited    atomic.Int64
	volumeSynced atomic.Bool
	// displaced says that the folder was not at its path when the store last looked.
	displaced atomic.Bool
	// leftOpen says that the last process did not close the store.
	leftOpen atomic.Bool
	// closing keeps a few files from being synced along with all other programs' writes.
	closing atomic.Bool
	// astray says that taking the place again has failed part of the way.
	astray atomic.Bool
	erased erasures
}

var _ interface {
	storage.Store
	storage.Measurer
	storage.Copier
	storage.Scrubber
	storage.Snapshotter
	storage.Synced
} = (*Store)(nil)

// New returns a store in dir, which Open makes if need be. The folder and its
// subfolders must be on one file system.
func New(dir string) *Store { return &Store{dir: dir, limits: defaultLimits, doubts: &doubts{}} }

// PerUserStore is a Store that also gives each person a folder of their own.
type PerUserStore struct{ *Store }

var _ storage.PerUser = (*PerUserStore)(nil)

// PerUser returns a store that keeps people apart, in subfolders of dir.
func PerUser(dir string) *PerUserStore { return &PerUserStore{New(dir)} }

// ForUser implements storage.PerUser.
func (s *PerUserStore) ForUser(person string) storage.Store {
	if s.dir == "" {
		return New("")
	}
	user := New(filepath.Join(s.dir, personPrefix+names.Safe(person)))
	user.doubts = s.doubts
	return user
}

// Dir returns the folder, as it was given.
func (s *Store) Dir() string { return s.dir }

// Open implements storage.Store.
func (s *Store) Open(ctx context.Context, options storage.Options) error {
	options.Namespace = cmp.Or(options.Namespace, storage.DefaultNamespace)
	if options.MaxRecordSize <= 0 {
		options.MaxRecordSize = math.MaxInt64
	}
	switch {
	case s.open:
		return errs.New(errs.InUse, "the store in %q is open already; close it first", s.dir)
	case s.dir == "":
		return errs.New(errs.InvalidInput, `the save folder has no name; give one, or "." for the current folder`)
	case !isNamespace(options.Namespace):
		return errs.New(errs.InvalidInput, `the namespace %q must be 1 to 64 of A-Z, a-z, 0-9, "_" and "-"`, options.Namespace)
	}
	s.fs, s.options, s.follower = vfs.From(ctx), options, nil
	root, err := vfs.Anchor(s.fs, s.dir)
	if err = cmp.Or(err, ctx.Err()); err == nil {
		s.layout = layout{root: root, namespace: options.Namespace}
		s.locals, s.indexes = newLocals(s), newIndexes(s)
		if options.ReadOnly {
			err = s.openFollower()
		} else {
			err = s.openWriter(ctx)
		}
	}
	if s.open = err == nil; s.open && !options.ReadOnly {
		_ = s.locals.look() // a read tries again, and tells its caller
		s.beginSweep()
		if err = s.indexes.open(); err != nil {
			err = errors.Join(err, s.Close(ctx))
		}
	}
	return failure(err, "opening", s.dir)
}

func (s *Store) openWriter(ctx context.Context) error {
	if err := vfs.MkdirAll(s.fs, s.layout.root); err != nil {
		return err
	}
	s.place.Store(nil)
	if err := s.takePlace(); err != nil {
		return err
	}
	if err := s.checkEra(); err != nil {
		return errors.Join(err, s.place.Load().unlock())
	}
	s.records, s.live, s.snapshots = newCache(s.limits.cachedRecords), newLiveIndex(), newSnapshots()
	s.journal, s.upkeep = newJournal(s.fs, s.layout), newUpkeep(s.limits.patience(s.options.Gap))
	s.traces = newTraces(s)
	s.closing.Store(false)
	s.astray.Store(false)
	s.inherited.Store(0)
	s.volumeSynced.Store(false)
	s.displaced.Store(false)
	if err := s.recoverJournal(ctx); err != nil {
		s.journal.closeFiles()
		s.closeLog()
		return errors.Join(err, s.place.Load().unlock())
	}
	s.startUpkeep()
	return nil
}

// Close implements storage.Store. Whatever cannot be folded, or not before ctx
// ends, stays safe in the journal for the next Open.
func (s *Store) Close(ctx context.Context) error {
	if !s.open {
		return nil
	}
	s.indexes.stopAudit()
	s.open = false
	if s.follower != nil {
		return nil
	}
	s.traces.endSweep()
	s.closing.Store(true)
	displaced := s.ensurePlace(ctx)
	s.upkeep.stop()
	if displaced == nil {
		s.indexes.close()
		s.finish(ctx)
	}
	s.journal.closeFiles()
	s.journal.dropBuffers()
	s.closeLog()
	s.records, s.live, s.indexes = newCache(0), newLiveIndex(), newIndexes(s)
	return failure(errors.Join(displaced, s.place.Load().unlock()), "closing", s.dir)
}

// finish leaves only the records in the folder, if it can: in their own files, or in a sealed log.
func (s *Store) finish(ctx context.Context) {
	err := s.settleDoubts()
	s.retryEra()
	s.reportUpkeep(s.leaveLog(ctx))
	err = errors.Join(err, s.pass(ctx, foldAll))
	s.reportSpares(errors.Join(s.locals.putAway(), s.traces.replaceSpares(nil)))
	s.journal.closeFiles()
	if err == nil {
		err = s.secureLeftovers(ctx)
	}
	if err == nil && !s.nearlyFull() {
		err = s.journal.removeFiles()
	}
	s.reportUpkeep(err)
}

// secureLeftovers syncs all that a killed process may have left: once the
// journal's files are gone, nothing tells that there was one. Very many files
// are left to the system, unless one call can sync them.
func (s *Store) secureLeftovers(ctx context.Context) error {
	if !s.leftOpen.Load() || s.volumeSynced.Load() {
		return nil
	}
	var paths []string
	for _, space := range storage.Spaces() {
		if err := s.listFiles(ctx, scope{space: space}, func(key storage.Key) bool {
			both := s.layout.paths(key)
			paths = append(paths, both[:]...)
			return len(paths) < s.limits.closingFiles
		}); err != nil {
			return err
		}
	}
	f := s.beginFlush(len(paths))
	defer f.close()
	if len(paths) >= s.limits.closingFiles {
		paths = nil
	}
	failures := make([]error, len(paths))
	f.each(len(paths), func(i int) { failures[i] = f.secure(paths[i]) })
	f.renamed(s.layout.work(lockName)) // for the files that it removed
	return cmp.Or(cmp.Or(failures...), f.sync())
}

// nearlyFull says that the next Open might find no room for a journal, and so
// none to record a delete in.
func (s *Store) nearlyFull() bool {
	free, err := s.fs.FreeSpace(s.layout.root)
	return err == nil && free < 2*reservedSize
}

// FreeBytes implements storage.Measurer.
func (s *Store) FreeBytes(context.Context) (uint64, error) {
	if err := s.usable(); err != nil {
		return 0, err
	}
	return s.fs.FreeSpace(s.layout.root)
}

func (s *Store) usable() error {
	if !s.open {
		return errs.New(errs.Closed, "the store in %q is not open", s.dir)
	}
	return nil
}

func (s *Store) writable() error {
	if s.follower != nil {
		return errs.New(errs.InvalidInput, "the store in %q was opened read-only", s.dir)
	}
	return s.usable()
}

func (s *Store) notify(notice storage.Notice) {
	s.indexes.heard(notice)
	if s.options.Notify != nil {
		s.options.Notify(notice)
	}
}

var explained = [...]error{
	errs.NotFound, errs.Damaged, errs.NewerVersion, errs.InvalidInput, errs.StorageFailed,
	errs.LowStorage, errs.InUse, errs.Conflict, errs.Closed, errs.OlderCopy,
}

// failure gives an error of the file system its sentinel and its way out.
func failure[Subject string | storage.Key](err error, doing string, subject Subject) error {
	if err == nil {
		return nil
	}
	for _, sentinel := range explained {
		if errors.Is(err, sentinel) {
			return err
		}
	}
	if vfs.IsFull(err) {
		return errs.New(errs.LowStorage, "%s %q: %w; free some space and try again", doing, subject, err)
	}
	return errs.New(errs.StorageFailed, "%s %q: %w; check the disk and the folder's permissions, then try again", doing, subject, err)
}
