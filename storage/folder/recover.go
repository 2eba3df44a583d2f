package folder

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// recoverJournal takes over what the last process left. It must read; what it
// then cannot write is left to the upkeep.
func (s *Store) recoverJournal(ctx context.Context) error {
	m := image{fs: s.fs, layout: s.layout}
	if err := m.load(); err != nil {
		return err
	}
	if err := s.openLog(); err != nil {
		return err
	}
	s.leftOpen.Store(m.files[0].exists || m.files[1].exists)
	if s.reportLoss(&m) {
		if err := s.journal.dismissWitness(); err != nil {
			return err
		}
	}
	entries, _ := s.fs.ReadDir(s.layout.root) // what it misses waits for the next Open
	s.recallDoubts(entries)
	s.reportOtherLogs(entries)
	if s.reportMissingLog(entries) {
		_ = s.dismissLogWitness() // or else the next Open reports it again
	}
	s.erased.watch(slices.ContainsFunc(entries, s.isSetAside))
	segments := [2]*segment{s.journal.active, s.journal.other}
	for i, g := range segments {
		if err := g.takeOver(&m.files[i]); err != nil {
			return err
		}
	}
	s.journal.arrange(&m, segments)
	for _, f := range m.trusted() {
		g := segments[0]
		if f == &m.files[1] {
			g = segments[1]
		}
		for key, chain := range f.chains {
			r := s.records.hold(key)
			r.chain = append(r.chain, chain...)
			s.enlist(r, g, exists(r.chain))
			g.records = append(g.records, r)
			r.release()
		}
	}
	if index, damage := m.damage(); damage != nil {
		s.journal.damaged, s.journal.damage = segments[index], s.reportDamage(index, damage)
		s.erased.watch(true)
	} else {
		s.removeOrphans(entries, slices.Concat(m.files[0].bodies, m.files[1].bodies))
	}
	s.runPass(ctx, foldAll)
	if s.journal.damage == nil {
		s.journal.openWitness()
		// Without room for the reserve, the first write tries again.
		_ = s.journal.active.ensureStarted()
		_ = s.journal.other.ensureStarted()
	}
	return nil
}

func (s *Store) reportDamage(index int, damage error) error {
	err := errs.New(errs.StorageFailed, "the journal %q is damaged: %w; the saves before that point are used, and a writer keeps the file as %q",
		s.layout.journal(index), damage, s.options.Namespace+workMark+damagedPrefix+"*")
	s.notify(storage.Notice{Kind: storage.JournalDamaged, Err: err})
	return err
}

// takeOver opens a file that was found, and syncs it: a killed process may have
// left groups that read back but are not durable.
func (g *segment) takeOver(f *fileImage) error {
	if !f.exists {
		return nil
	}
	if err := g.open(vfs.Update); err != nil {
		return err
	}
	g.header, g.generation, g.size, g.end, g.priorEnd = f.header, f.header.generation, f.size, f.end, f.last.priorEnd
	g.bytes, g.bodies = f.end-firstGroup, f.bodies
	// A group is written only after its header and the file's name are durable.
	g.started, g.named = !f.empty(), !f.empty()
	return g.file.Sync()
}

// arrange makes the last generation with groups the active one.
func (j *journal) arrange(m *image, segments [2]*segment) {
	earlier, later := m.order()
	j.active, j.other = segments[later], segments[earlier]
	if m.files[later].empty() && !m.files[earlier].empty() {
		j.active, j.other = j.other, j.active
	}
	j.active.generation = max(j.active.generation, 1)
	if !j.other.started {
		j.other.generation = j.active.generation + 1
	}
}

// workFiles returns the numbers of the namespace's files with a prefix.
func (s *Store) workFiles(entries []vfs.Entry, prefix string) (numbers []uint64) {
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name, s.options.Namespace+workMark+prefix)
		if number, err := strconv.ParseUint(digits, 16, 64); ok && err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// removeOrphans removes the files of saves that were cut off. Any that stay only
// take room, until the next Open.
func (s *Store) removeOrphans(entries []vfs.Entry, needed []uint64) {
	slices.Sort(needed)
	for _, prefix := range [...]string{tempPrefix, draftPrefix, bodyPrefix} {
		for _, number := range s.workFiles(entries, prefix) {
			if _, found := slices.BinarySearch(needed, number); !found {
				_ = s.fs.Remove(s.layout.numbered(prefix, number))
			}
		}
	}
}

// setAside folds what precedes the damage, and starts a new journal.
func (s *Store) setAside(ctx context.Context) error {
	j := s.journal
	sound := j.active
	if sound == j.damaged {
		sound = j.other
	}
	for _, g := range [...]*segment{sound, j.damaged} {
		if _, err := s.fold(ctx, g.records, 0); err != nil {
			return err
		}
		if err := s.strike(g.records); err != nil {
			return err
		}
	}
	entries, err := s.fs.ReadDir(s.layout.root)
	if err != nil {
		return err
	}
	// The damaged file goes second: while it is there, a replay stops where this one did.
	paths := []string{sound.path, j.damaged.path}
	for _, body := range s.workFiles(entries, bodyPrefix) {
		paths = append(paths, s.layout.numbered(bodyPrefix, body))
	}
	j.closeFiles()
	if err := j.dismissWitness(); err != nil {
		return err
	}
	prefix := fmt.Sprintf("%s%08x-", damagedPrefix, rand.Uint32())
	for _, path := range paths {
		_, name, _ := strings.Cut(filepath.Base(path), workMark)
		if err := vfs.IgnoreMissing(s.fs.Rename(path, s.layout.work(prefix+name))); err != nil {
			return err
		}
		if err := s.fs.SyncDir(s.layout.root); err != nil {
			return err
		}
	}
	for _, g := range [...]*segment{sound, j.damaged} {
		s.discharge(g.records, g.generation)
	}
	return j.exclusively(func(*segment) error {
		j.locked(j.reset)
		j.openWitness()
		return nil
	})
}
