package folder

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
)

// erasures are the names of the records deleted since Open. They are noted only
// while the folder has journals that were set aside.
type erasures struct {
	mu      sync.Mutex
	watched bool
	names   []string
}

func (e *erasures) watch(watched bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.watched = watched
}

func (e *erasures) add(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watched && !slices.Contains(e.names, name) {
		e.names = append(e.names, name)
	}
}

func (e *erasures) all() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.names)
}

// Scrub implements storage.Scrubber.
func (s *Store) Scrub(ctx context.Context) error {
	err := s.writable()
	if err == nil {
		err = s.ensurePlace(ctx)
	}
	if err == nil {
		err = s.scrub(ctx)
	}
	return failure(err, "clearing the journal in", s.dir)
}

func (s *Store) scrub(ctx context.Context) error {
	s.snapshots.enter()
	defer s.snapshots.leave()
	// To fold the log removes it. Whatever stops that, such as a full disk, blankLog makes up for.
	for s.log.Load() != nil {
		if s.pass(ctx, foldSealed) != nil {
			break
		}
	}
	// On a disk that was full at Open the journal may never have begun, and then holds nothing.
	if err := s.pass(ctx, foldAndWipe); err != nil && (!vfs.IsFull(err) || s.journalHoldsData()) {
		return err
	}
	if err := s.blankLog(); err != nil {
		return err
	}
	if err := errors.Join(s.scrubSetAside(), s.indexes.scrub()); err != nil {
		return err
	}
	return s.fs.SyncDir(s.layout.root)
}

func (s *Store) journalHoldsData() bool {
	var isUnused bool
	if s.journal.locked(func() { isUnused = s.journal.lastWrite.IsZero() }); !isUnused {
		return true
	}
	for index := range 2 {
		data, err := vfs.ReadFile(s.fs, s.layout.journal(index))
		if vfs.IgnoreMissing(err) != nil || len(bytes.Trim(data[min(firstGroup, len(data)):], "\x00")) > 0 {
			return true
		}
	}
	return false
}

func (s *Store) isSetAside(entry vfs.Entry) bool {
	return strings.HasPrefix(entry.Name, s.options.Namespace+workMark+damagedPrefix)
}

// scrubSetAside removes each journal that was set aside and that names a deleted
// record. The others stay, since they may be the only place that holds some saves.
func (s *Store) scrubSetAside() error {
	names := s.erased.all()
	if len(names) == 0 {
		return nil
	}
	entries, err := s.fs.ReadDir(s.layout.root)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry vfs.Entry) bool { return !s.isSetAside(entry) })
	// Bodies go first, so that after a crash the journal still tells whose they are.
	slices.SortFunc(entries, func(a, b vfs.Entry) int { return strings.Compare(a.Name, b.Name) })
	for _, journal := range entries {
		// A log is set aside because it cannot say whose records it holds.
		if strings.HasSuffix(journal.Name, "-"+logStem) {
			if err := vfs.IgnoreMissing(s.fs.Remove(filepath.Join(s.layout.root, journal.Name))); err != nil {
				return err
			}
			continue
		}
		at := strings.LastIndex(journal.Name, journalPrefix)
		if at < len(s.options.Namespace) {
			continue
		}
		data, err := vfs.ReadFile(s.fs, filepath.Join(s.layout.root, journal.Name))
		if vfs.IgnoreMissing(err) != nil {
			return err
		}
		if !slices.ContainsFunc(names, func(name string) bool { return bytes.Contains(data, []byte(name)) }) {
			continue
		}
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name, journal.Name[:at]) {
				continue
			}
			if err := vfs.IgnoreMissing(s.fs.Remove(filepath.Join(s.layout.root, entry.Name))); err != nil {
				return err
			}
		}
	}
	return nil
}
