package folder

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	format "github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Accounts and worlds are too many, and saved too often, for each to have an ancestry.
// What a sync does to them is found by a sweep of their
// folders instead, which no save or join waits for. A stray is a version that lies
// outside its record's two copies: in a conflict copy, or in a trace.

const (
	// A store whose accounts fill more subfolders than this is swept sweepDelay after
	// Open, when the rush of joins is over. A smaller one is swept by Open.
	fewShards  = 32
	sweepDelay = time.Minute
)

func hasStrays(space storage.Space) bool { return space == storage.Accounts || space == storage.Worlds }

// beginSweep follows Open. After a failure, the next Look or Open finds what it has missed.
func (s *Store) beginSweep() {
	t := s.traces
	ctx, cancel := context.WithCancel(context.Background())
	t.endSweep = cancel
	if shards, _ := s.fs.ReadDir(s.layout.spaceDir(storage.Accounts)); len(shards) <= fewShards {
		_ = s.sweep(ctx)
		return
	}
	done := make(chan struct{})
	timer := time.AfterFunc(sweepDelay, func() {
		defer close(done)
		if s.holdsLock() {
			_ = s.sweep(ctx)
		}
	})
	t.endSweep = func() {
		if cancel(); !timer.Stop() {
			<-done
		}
	}
}

// sweep puts the strays that are rivals into History, and removes what deletes have ended.
func (s *Store) sweep(ctx context.Context) error {
	err := s.traces.reload()
	if err != nil {
		return err
	}
	if x := s.indexes; x.active.Load() && x.isSmall() {
		x.distrusted.Store(true) // accounts may have come and gone
	}
	takeIn := func(key storage.Key, path string, isSpare bool) {
		s.snapshots.enter()
		defer s.snapshots.leave()
		err = cmp.Or(err, s.takeInStray(key, path, isSpare))
	}
	orphans := s.traces.allOwnSpares()
	for _, space := range [...]storage.Space{storage.Accounts, storage.Worlds} {
		failed := walk(s.fs, s.layout.root, space, func(dir string, entries []vfs.Entry) bool {
			for _, entry := range entries {
				switch key, isCopy, ok := s.recordOf(space, entry); {
				case !ok:
				case isCopy:
					_, failed := s.dropEnded(key)
					err = cmp.Or(err, failed, s.mendDeeds(ctx, key))
					for _, path := range s.traces.ownSpares(key) {
						delete(orphans, path)
						takeIn(key, path, true)
					}
				default:
					takeIn(key, filepath.Join(dir, entry.Name), false)
				}
			}
			return ctx.Err() == nil
		})
		err = cmp.Or(err, failed)
	}
	err = cmp.Or(err, s.sweepEndedItems(ctx))
	// These records have no copy left, unless the journal has them.
	for path := range orphans {
		if key, found := s.recordOfSpare(path); found && ctx.Err() == nil {
			takeIn(key, path, true)
		}
	}
	return err
}

// reportOverwritten tells a reader of the saves that a writer's sweep would put into
// History. Until then they are in no record, and so in no copy of the store.
func (s *Store) reportOverwritten() {
	if s.traces.reload() != nil {
		return
	}
	for path := range s.traces.allOwnSpares() {
		key, found := s.recordOfSpare(path)
		if !found {
			continue
		}
		if c, isRival, _ := s.judgeStray(key, path, true); isRival && !s.isShelved(key, c.id) {
			s.notify(storage.Notice{Kind: storage.JournalDamaged, Key: key, Err: errs.New(errs.StorageFailed,
				"a sync has overwritten this machine's last save of %q, which is only in %q; start the game once, which puts it into history", key, path)})
		}
	}
}

// recordOfSpare goes by the header of a spare copy, whose name has only a hash.
func (s *Store) recordOfSpare(path string) (key storage.Key, found bool) {
	c, _ := s.readFile(path, whole) // the next sweep tries again
	head, _, _ := format.ParseHead(c.data)
	for _, key := range [...]storage.Key{names.Account(head.Header.GetName()), names.World(head.Header.GetName())} {
		if slices.Contains(s.traces.ownSpares(key), path) {
			return key, true
		}
	}
	return key, false
}

// recordOf returns the record that a file is named after, and whether it is one of its two copies.
func (s *Store) recordOf(space storage.Space, entry vfs.Entry) (key storage.Key, isCopy, ok bool) {
	stem, isCopy := cutSide(entry)
	if !isCopy {
		match := alteredName.FindStringSubmatch(entry.Name)
		if match == nil || entry.IsDir || strings.HasSuffix(entry.Name, ".tmp") {
			return key, false, false
		}
		stem = match[1]
	}
	namespace, name, ok := parseStem(stem)
	return storage.Key{Space: space, Name: name}, isCopy, ok && namespace == s.layout.namespace
}

// takeInStray puts a stray into History, unless its record has come from it or a delete
// has ended it. Then it removes the file, but for a spare copy that is still of use.
// It has to count as a commit for the snapshots.
func (s *Store) takeInStray(key storage.Key, path string, isSpare bool) error {
	c, isRival, err := s.judgeStray(key, path, isSpare)
	var revived bool
	if err == nil && isRival && isSpare {
		revived, err = s.revive(key, c)
	}
	if err == nil && isRival && !revived {
		err = s.shelveStray(key, c)
	}
	if err != nil || c == nil || !strings.HasSuffix(path, ".sav") { // a person's backup, perhaps
		return err
	}
	return s.removeDurably(path)
}

// judgeStray returns a stray and whether it is a rival, or nil if it is to be left alone.
func (s *Store) judgeStray(key storage.Key, path string, isSpare bool) (stray *diskCopy, isRival bool, err error) {
	// The record before the stray: a spare copy is gone before the record forgets its version.
	known, err := s.recentVersions(key)
	if err != nil || known == nil {
		return nil, false, err
	}
	c, err := s.readFile(path, 0)
	isKnown := slices.Contains(known, c.id)
	if err != nil || !c.valid() || isKnown && isSpare {
		return nil, false, err
	}
	if c, err = s.readFile(path, whole); err != nil || !c.valid() {
		return nil, false, err
	}
	marker, err := s.traces.markerOf(key)
	if err != nil {
		return nil, false, err
	}
	ended, err := s.traces.ends(marker, &c)
	if err != nil {
		return nil, false, err
	}
	return &c, !isKnown && !ended, nil
}

// recentVersions returns the ids that a record's copies have, or have directly come from.
// It returns nil if one is damaged, and so might have been any version.
func (s *Store) recentVersions(key storage.Key) ([]storage.Version, error) {
	top, err := s.read(key, s.query(0))
	if errors.Is(err, errs.Damaged) || errors.Is(err, errs.NewerVersion) {
		return nil, nil
	} else if err != nil && !errors.Is(err, errs.NotFound) {
		return nil, err
	}
	v, err := s.survey(key, query{both: true})
	known := []storage.Version{top.Version}
	for _, c := range v.copies {
		if c.flaw != nil {
			return nil, err
		}
		known = append(known, c.id, c.base, c.sibling)
	}
	return known, err
}

func (s *Store) isShelved(key storage.Key, id storage.Version) bool {
	_, err := s.read(forkKey(key, id), s.query(0))
	return err == nil
}

func (s *Store) shelveStray(key storage.Key, c *diskCopy) error {
	if s.isShelved(key, c.id) {
		return nil // and somebody was told then
	}
	if err := s.shelve(key, new(c.state())); err != nil {
		return err
	}
	head, _, _ := format.ParseHead(c.data)
	s.notify(storage.Notice{Kind: storage.Outdone, Key: key, Name: head.Header.GetName()})
	return nil
}

// removeConflictCopies is part of a delete, which leaves nothing of its record.
func (s *Store) removeConflictCopies(key storage.Key) error {
	dir := s.layout.dir(key)
	entries, err := s.fs.ReadDir(dir)
	err = vfs.IgnoreMissing(err)
	for _, entry := range entries {
		if of, isCopy, ok := s.recordOf(key.Space, entry); ok && of == key && !isCopy && strings.HasSuffix(entry.Name, ".sav") {
			err = cmp.Or(err, s.removeDurably(filepath.Join(dir, entry.Name)))
		}
	}
	return err
}
