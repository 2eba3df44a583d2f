package folder

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// The witness is a small file that says how far each journal file has been
// written. Without it, a journal that somebody has cut short or removed looks
// like one that ends there. It is written after each group and never synced, so
// it may lag behind and is never ahead.

const testimonySize = 28

// openWitness does without, if it must: no save depends on it.
func (j *journal) openWitness() { j.witness, _ = j.fs.Open(j.layout.work(witnessName), vfs.Create) }

func (j *journal) closeWitness() {
	if j.witness != nil {
		_ = j.witness.Close()
		j.witness = nil
	}
}

// testify notes where a file's durable groups end.
func (j *journal) testify(g *segment) {
	if j.witness != nil {
		_ = j.witness.WriteAt(int64(g.index)*testimonySize, seal(appendWords(make([]byte, 0, testimonySize), g.generation, g.header.salt, uint64(g.end))))
	}
}

// dismissWitness precedes the removal of a journal, which would otherwise be reported.
func (j *journal) dismissWitness() error {
	j.closeWitness()
	if err := vfs.IgnoreMissing(j.fs.Remove(j.layout.work(witnessName))); err != nil {
		return err
	}
	return j.fs.SyncDir(j.layout.root)
}

func (m *image) readWitness() []byte {
	data, _ := vfs.ReadFile(m.fs, m.layout.work(witnessName))
	return data
}

// lacks reports whether groups that the witness has seen are neither there nor retired.
func (m *image) lacks(witness []byte) bool {
	for i := range m.files {
		testimony, f := witness[min(i*testimonySize, len(witness)):], &m.files[i]
		if !isSealed(testimony, testimonySize) || f.header.generation > le.Uint64(testimony) {
			continue
		}
		if f.header.salt != le.Uint64(testimony[8:]) || f.end < int64(le.Uint64(testimony[16:])) {
			return true
		}
	}
	return false
}

// reportLoss tells of a journal that lacks groups, unless it shows damage of its own.
func (s *Store) reportLoss(m *image) (lost bool) {
	if _, damage := m.damage(); !m.lost || damage != nil {
		return false
	}
	s.notify(storage.Notice{Kind: storage.JournalDamaged, Err: errs.New(errs.StorageFailed,
		"the journal %q has been cut short, blanked or removed since the game last ran; saves that were only there are lost, and the rest are used",
		s.layout.work(journalPrefix+"*"))})
	return true
}

// The sealed log has a witness of its own, which only says that there is a log. It is made
// once the log is durable, and durably removed before the log is, which takes no room.

// witnessLog does without, if it must.
func (s *Store) witnessLog() {
	_ = s.writeWhole(s.layout.work(logWitnessName), [][]byte{[]byte("sealed\n")})
}

func (s *Store) dismissLogWitness() error { return s.removeDurably(s.layout.work(logWitnessName)) }

// reportMissingLog looks for the witness before the log and after it, since a writer may be at work.
func (s *Store) reportMissingLog(entries []vfs.Entry) (missing bool) {
	if !slices.ContainsFunc(entries, func(e vfs.Entry) bool { return e.Name == s.layout.namespace+workMark+logWitnessName }) {
		return false
	}
	if _, err := s.fs.Identify(s.layout.work(logName)); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	if _, err := s.fs.Identify(s.layout.work(logWitnessName)); err != nil {
		return false
	}
	s.notify(storage.Notice{Kind: storage.JournalDamaged, Err: errs.New(errs.StorageFailed,
		"the sealed log %q has been removed, or left out of a copy; saves that were only there are lost unless it is put back, and the rest are used",
		s.layout.work(logName))})
	return true
}
