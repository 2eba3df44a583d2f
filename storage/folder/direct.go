package folder

import (
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// writeDirect writes commits of one record each straight to their files. With
// a copy to fall back on, the other is overwritten in place. A first copy is
// written under another name, so that a crash leaves no record, not a torn one.
func (s *Store) writeDirect(plans []*plan) {
	if len(plans) == 0 {
		return
	}
	f := s.beginFlush(len(plans))
	defer f.close()
	temps := make([]string, len(plans))
	f.each(len(plans), func(i int) {
		p, c := plans[i], &plans[i].changes[0]
		target := c.keptSide.other()
		c.record.hold()
		c.record.unsure[target] = true
		seen := c.record.seen[target]
		c.record.release()
		pieces := enclose(&c.state, c.kept)
		if c.keptSide == noSide {
			temps[i] = s.layout.numbered(tempPrefix, rand.Uint64())
			p.err = f.create(temps[i], pieces)
		} else if file, err := f.open(s.layout.paths(c.key)[target], c.durable[target]); err != nil {
			p.err = err
		} else if err := s.spareStranger(c.key, target, file, seen); err != nil {
			p.err = errors.Join(err, file.Close())
		} else {
			p.err, c.touched = f.fill(file, pieces), true
		}
	})
	err := f.sync()
	if err == nil && slices.ContainsFunc(temps, func(temp string) bool { return temp != "" }) {
		for i, p := range plans {
			if c := &p.changes[0]; temps[i] != "" && p.err == nil {
				path := s.layout.paths(c.key)[sideA]
				f.renamed(path)
				p.err, c.touched = f.inFolder(path, func() error { return s.fs.Rename(temps[i], path) }), true
			}
		}
		err = f.sync()
	}
	for i, p := range plans {
		if p.err = cmp.Or(p.err, err); p.err != nil && temps[i] != "" {
			_ = s.fs.Remove(temps[i])
		}
		s.finishDirect(&p.changes[0], p.err == nil)
	}
}

// spareStranger keeps what somebody else has put into a file since it was last seen,
// before that is overwritten. Local records have been looked at more closely already.
func (s *Store) spareStranger(key storage.Key, at side, file vfs.File, seen ...storage.Version) error {
	if !hasStrays(key.Space) {
		return nil
	}
	var start [envelopeSize]byte
	if err := file.ReadAt(0, start[:]); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	if found, flaw := parseEnvelope(start[:]); flaw != nil || slices.Contains(seen, found.id) {
		return nil //nolint:nilerr // a damaged copy is what a write replaces
	}
	c, err := s.readFile(s.layout.paths(key)[at], whole)
	if err != nil || !c.valid() {
		return err
	}
	if err = s.shelve(key, new(c.state())); err == nil {
		s.notify(storage.Notice{Kind: storage.Overwritten, Key: key})
	}
	return err
}

func (s *Store) finishDirect(c *change, landed bool) {
	r, target := c.record, c.keptSide.other()
	r.hold()
	defer r.release()
	if c.touched {
		r.seen[target] = c.id
	}
	switch {
	case landed:
		r.advance(&c.state)
		r.pieces, r.kept, r.keptID = nil, target, c.id
		r.unsure, r.durable[target] = [2]bool{}, true
		if c.keptSide != noSide {
			r.durable[c.keptSide] = true
		}
	case c.touched:
		// The file may read back whole and yet not be durable. Removing it needs no room.
		path := s.layout.paths(r.key)[target]
		r.durable[target], r.undo = false, func() error { return s.removeDurably(path) }
		if r.settle() != nil {
			s.doubt(c.id, r.key)
		}
	default:
		r.unsure = [2]bool{}
	}
}

// deleteOnFullDisk tries again a commit with deletes that found no room: in the
// journal's reserve, and failing that by removing files.
func (s *Store) deleteOnFullDisk(p *plan) {
	retry := func() bool {
		p.err = s.appendChanges([]*plan{p}, true)
		return p.err == nil
	}
	if retry() {
		return
	}
	if err := s.journal.exclusively((*segment).void); err != nil {
		return
	}
	if c := &p.changes[0]; len(p.changes) == 1 && (c.outsideJournal || c.onlyInLog) {
		p.err = s.deleteFiles(c)
		return
	}
	// With no name for a journal, an erasure does better one record at a time: the few names
	// that it could free here would not do to fold the journal and wipe it.
	var hasNoFile bool
	s.journal.locked(func() { hasNoFile = s.journal.active.identity.Load() == nil })
	if hasNoFile && slices.ContainsFunc(p.changes, func(c change) bool { return c.deleted && hasStrays(c.key.Space) }) {
		return
	}
	// The commit was about to replace its records' older copies anyway.
	for i := range p.changes {
		r := p.changes[i].record
		r.hold()
		if (!r.unfolded || r.inLog && !r.mustFold) && r.kept != noSide && r.unreadable == nil && len(r.rivals) == 0 {
			r.durable[r.kept.other()] = false
			_ = s.removeDurably(s.layout.paths(r.key)[r.kept.other()])
		}
		r.release()
	}
	retry()
}

// deleteFiles removes the kept copy last, or after it the sealed log's, so that no crash brings back an older one.
func (s *Store) deleteFiles(c *change) error {
	r, paths := c.record, s.layout.paths(c.key)
	r.hold()
	defer r.release()
	r.loaded = r.unfolded // what the log has is known until it is struck
	first := r.kept.other()
	r.undo = func() error {
		err := s.removeDurably(paths[first], paths[first.other()])
		if err == nil && r.generation == logGeneration {
			err = s.deleteFromLog(r)
		}
		r.loaded = r.unfolded
		return err
	}
	err := r.settle()
	r.writing = err != nil
	return err
}
