package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Read implements storage.Reader.
func (s *Store) Read(_ context.Context, key storage.Key) (storage.Record, error) {
	return s.readInUse(key, whole)
}

// Peek implements storage.Reader.
func (s *Store) Peek(_ context.Context, key storage.Key, n int) (storage.Record, error) {
	return s.readInUse(key, max(n, 0))
}

func (s *Store) readInUse(key storage.Key, bytes int) (found storage.Record, err error) {
	if err := s.checkRead(key); err != nil {
		return found, err
	}
	if s.follower == nil {
		_, err = s.dropEnded(key)
	}
	if key.Space == storage.Local {
		found, err = s.locals.read(key, bytes)
	} else if err == nil {
		found, err = s.read(key, s.query(bytes))
		s.putOffLog()
	}
	// Nobody is new because their folder has gone.
	if errors.Is(err, errs.NotFound) {
		err = cmp.Or(s.checkFolder(), err)
	}
	if bytes == whole {
		s.indexes.saw(key, found, err)
	}
	return found, failure(err, "reading", key)
}

func (s *Store) query(bytes int) query { return query{bytes: bytes, limit: s.options.MaxRecordSize} }

func (s *Store) checkRead(key storage.Key) error {
	if err := s.usable(); err != nil {
		return err
	}
	return checkKey(key)
}

// read returns what a record's two copies and the journal come to.
func (s *Store) read(key storage.Key, q query) (storage.Record, error) {
	var d verdict
	var err error
	if s.follower != nil {
		d, err = s.follow(key, q)
	} else {
		r := s.records.hold(key)
		d, err = s.readHeld(r, q)
		r.release()
	}
	if err != nil {
		return storage.Record{}, failure(err, "reading", key)
	}
	found, err := d.record(key, q)
	found.Unsynced = s.doubts.has(found.Version)
	return found, err
}

func (s *Store) readHeld(r *record, q query) (verdict, error) {
	if d, found := s.onlyInLog(r); found {
		return d, nil
	}
	d, err := s.look(r, q)
	if err == nil && q.bytes == whole {
		// The commit that would overwrite a rival tries again, and fails if this does.
		_ = s.keepRivals(r)
		s.secureRead(r)
	}
	if d.recovered = d.recovered || r.replayRecovered; r.forked && len(d.rivals) == 0 {
		d.rivals = make([]state, 1)
	}
	return d, err
}

// secureRead syncs the copy that a held record was read from, if a killed process
// may have left it: a save that finds nothing changed will rest on it. Where there
// is no copy, its removal may be as unsynced. A disk that takes no syncs can still
// be read.
func (s *Store) secureRead(r *record) {
	absent := !r.unfolded && r.kept == noSide
	if !s.leftOpen.Load() || !absent && !r.inherits() || r.writing || r.undo != nil {
		return
	}
	p := []plan{{changes: []change{{entry: entry{key: r.key}, keptSide: max(r.kept, sideA), inherited: true}}}}
	if s.secure(p); !absent {
		if r.durable[r.kept] = p[0].err == nil; p[0].err != nil {
			s.doubt(r.id, r.key)
			_, _ = s.look(r, bestCopy) // which copy to keep, now
		}
	}
}

// look returns a held record's present state. Unless the journal has it, that
// comes from the files, which may have been damaged or repaired since last time.
func (s *Store) look(r *record, q query) (verdict, error) {
	if err := s.replay(r); err != nil {
		return verdict{}, err
	}
	if r.unfolded {
		return r.verdict, nil
	}
	q.skip = r.unsure
	v, err := s.survey(r.key, q)
	if err != nil {
		return verdict{}, err
	}
	d := judgeFiles(r.key, &v)
	if older := v.best.other(); s.doubts.has(d.keptID) && v.copies[older].valid() && !v.forked() {
		d.kept, d.keptID = older, v.copies[older].id // the only safe one
	}
	if r.ruined != nil {
		d.lose(r.ruined)
	}
	if q.bytes == whole && !r.writing && r.undo == nil {
		r.adopt(d)
	}
	return d, nil
}

// load makes sure that a held record's verdict is known.
func (s *Store) load(r *record) (err error) {
	if !r.loaded {
		_, err = s.look(r, bestCopy)
	}
	return err
}

func (r *record) adopt(d verdict) {
	if !r.loaded || d.kept != r.kept || d.keptID != r.keptID {
		r.durable = [2]bool{}
	}
	if r.generation != 0 && r.loaded {
		// The journal may hold a rival that the files do not.
		d.rivals, d.highest = append(d.rivals, r.rivals...), max(d.highest, r.highest)
	}
	if !d.unfolded {
		d.pieces = nil
	}
	r.verdict, r.loaded = d, true
}

// surveyFor reads the files that a held record's chain is judged with. It reports
// whether they are untouched: just as the sealed log left them, so that their
// contents do not matter.
func (s *Store) surveyFor(r *record) (v survey, untouched bool, err error) {
	if e := &r.chain[0]; len(r.chain) == 1 && e.inLog {
		if v, err = s.survey(r.key, query{}); err != nil || v.isUntouchedSince(e) {
			return v, true, err
		}
	}
	v, err = s.survey(r.key, bothCopies)
	return v, false, err
}

// replay applies the entries that were found at Open.
func (s *Store) replay(r *record) error {
	if err := s.takeFromLog(r); err != nil || r.chain == nil {
		return err
	}
	if err := s.readFromLog(r); err != nil {
		return err
	}
	v, untouched, err := s.surveyFor(r)
	if err != nil {
		return err
	}
	d := judge(r.key, r.chain, &v)
	d.litter = d.litter && !untouched
	if d.ruined != nil {
		s.notify(storage.Notice{Kind: storage.JournalDamaged, Key: r.key, Err: errs.New(errs.Damaged,
			"the last save of %q is damaged in the sealed log; an earlier version is used, if there is one", r.key)})
	}
	for _, at := range d.strangers {
		data, err := vfs.ReadFile(s.fs, s.layout.paths(r.key)[at])
		if err != nil {
			return err
		}
		d.rivals = append(d.rivals, state{stamp: stamp{id: storage.Version(checksum(data))}, pieces: [][]byte{data}})
	}
	d.strangers = nil
	for _, c := range v.copies {
		// Sequences say nothing of what another machine has written since.
		named := func(e entry) bool { return c.id == e.id || c.id == e.base }
		if d.unfolded && c.valid() && hasAncestry(r.key, c.data) && !slices.ContainsFunc(r.chain, named) {
			d.rivals = append(d.rivals, c.state())
		}
	}
	if d.lostEntries {
		s.notify(storage.Notice{Kind: storage.JournalDamaged, Key: r.key, Err: errs.New(errs.Damaged,
			"the journal holds changes to a copy of %q that is damaged or gone; an earlier version is used", r.key)})
	}
	if d.unfolded {
		s.upkeep.overlay.Add(d.size)
	}
	r.adopt(d)
	r.chain, r.mustFold, r.forked, r.replayRecovered = nil, !untouched, len(d.rivals) > 0, d.lostEntries
	s.live.set(r, r.current() != storage.Absent)
	return nil
}

// keepRivals puts the losers of a held record's forks into History. One with an
// ancestry may yet be chosen, and so stays beside the record.
func (s *Store) keepRivals(r *record) error {
	for ; len(r.rivals) > 0 && !r.writing; r.rivals = r.rivals[1:] {
		keep := s.shelve
		if rival := r.rivals[0]; len(rival.pieces) > 0 && hasAncestry(r.key, rival.pieces[0]) {
			keep = s.putBy
		}
		if err := keep(r.key, &r.rivals[0]); err != nil {
			return err
		}
	}
	if len(r.rivals) == 0 {
		r.rivals = nil
	}
	return nil
}

// shelve puts a version that has lost into History, unless it is there.
func (s *Store) shelve(of storage.Key, loser *state) error {
	key := forkKey(of, loser.id)
	if _, err := s.read(key, bestCopy); err == nil {
		return nil
	}
	write := storage.Write{Key: key, Base: storage.AnyVersion, Data: loser.pieces}
	return s.apply([]storage.Commit{{ID: newCommitID(), Writes: []storage.Write{write}}}, true, nil)[0]
}

func forkKey(of storage.Key, loser storage.Version) storage.Key {
	key := storage.Key{Space: storage.History, Name: of.Name, Item: fmt.Sprintf("%s%016x", storage.ForkItem, uint64(loser))}
	if key == of {
		key.Item += "-again"
	}
	return key
}

func newCommitID() storage.Version { return storage.Version(rand.Uint64N(1<<63) + 1) }

// Copies implements storage.Copier. A version that is only in the journal so far
// counts as a copy.
func (s *Store) Copies(_ context.Context, key storage.Key) ([]storage.Copy, error) {
	if err := s.checkRead(key); err != nil {
		return nil, err
	}
	if key.Space == storage.Local {
		return s.locals.copies(key)
	}
	return s.copies(key, s.query(whole))
}

func (s *Store) copies(key storage.Key, q query) ([]storage.Copy, error) {
	var d verdict
	var err error
	if s.follower != nil {
		d, err = s.follow(key, q)
	} else {
		r := s.records.hold(key)
		defer r.release()
		d, err = s.look(r, q)
		q.skip = r.unsure
	}
	var copies []storage.Copy
	if err == nil && d.unfolded && !d.deleted {
		place := journalPrefix + "*"
		if d.inLog {
			place = logName
		}
		copies = append(copies, storage.Copy{Place: s.layout.work(place), Data: join(d.pieces, d.size)})
	}
	if err == nil && (!d.unfolded || !d.deleted) {
		copies, err = s.appendFileCopies(copies, key, q)
	}
	if err == nil && d.ruined != nil {
		place := s.layout.work(logName)
		copies = append(copies, storage.Copy{Place: place, Data: d.ruined.literals[0], Err: errs.New(errs.Damaged, "its copy in %q cannot be read: %w", place, errBadChecksum)})
	}
	return copies, failure(err, "reading", key)
}

func (s *Store) appendFileCopies(copies []storage.Copy, key storage.Key, q query) ([]storage.Copy, error) {
	q.both = true
	v, err := s.survey(key, q)
	if err != nil {
		return nil, err
	}
	first := max(v.best, sideA)
	if v.copies[first.other()].newer() {
		first = first.other()
	}
	for _, at := range [...]side{first, first.other()} {
		c := &v.copies[at]
		found := storage.Copy{Place: s.layout.paths(key)[at], Data: c.data}
		if c.flaw != nil {
			sentinel := errs.Damaged
			if c.newer() {
				sentinel = errs.NewerVersion
			}
			found.Err = errs.New(sentinel, "%q cannot be read: %w", found.Place, c.flaw)
			if found.Data, err = vfs.ReadFile(s.fs, found.Place); err != nil {
				return nil, err
			}
		}
		if c.exists {
			copies = append(copies, found)
		}
	}
	return copies, nil
}
