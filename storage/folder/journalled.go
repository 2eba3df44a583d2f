package folder

import (
	"cmp"
	"math/rand/v2"
)

// writeJournalled commits through the journal.
func (s *Store) writeJournalled(plans []*plan) {
	// One commit's large bodies must not fail its neighbours.
	small := plans[:0]
	var large []*plan
	for _, p := range plans {
		if s.hasBody(p) {
			large = append(large, p)
		} else {
			small = append(small, p)
		}
	}
	if len(small) > 0 {
		err := s.appendChanges(small, false)
		for _, p := range small {
			p.err = err
		}
	}
	sideBySide(len(large), syncWorkers, func(i int) { large[i].err = s.appendChanges(large[i:i+1], false) })
}

func (s *Store) hasBody(p *plan) bool {
	for i := range p.changes {
		if p.changes[i].literalSize >= int64(s.limits.body) {
			return true
		}
	}
	return false
}

func (s *Store) appendChanges(plans []*plan, urgent bool) error {
	entries := make([]*entry, 0, len(plans))
	for _, p := range plans {
		for i := range p.changes {
			entries = append(entries, &p.changes[i].entry)
		}
	}
	g, err := s.appendEntries(entries, urgent)
	if err != nil {
		return err
	}
	var joined []*record
	var grown int64
	for _, p := range plans {
		for i := range p.changes {
			c := &p.changes[i]
			r := c.record
			r.hold()
			if grown += c.state.size; r.unfolded {
				grown -= r.size
			}
			if s.enlist(r, g, !c.deleted) {
				joined = append(joined, r)
			}
			s.publish(c, g)
			if len(p.changes) > 1 && s.traces.guards(r.key) {
				r.hasPartners = true
			}
			r.release()
		}
	}
	s.upkeep.overlay.Add(grown)
	s.journal.published(g, joined)
	if s.journal.grew.Load() && s.journal.grew.Swap(false) {
		s.measureRoom()
	}
	s.nudge()
	return nil
}

// publish shows a durable entry in its held record.
func (s *Store) publish(c *change, g *segment) {
	r := c.record
	if r.unreadable != nil {
		r.mustFold = true
	}
	if c.inherited {
		r.durable[c.keptSide] = true
	}
	r.advance(&c.state)
	r.unfolded = true
	r.logged += c.changed
	if len(c.spans) == 0 && c.kept == r.keptID {
		r.covered = g.generation
	}
	if c.deleted {
		r.kept, r.keptID, r.litter, r.durable, r.mustFold = noSide, 0, true, [2]bool{}, true
		r.deletes++
		// This frees the room at once. The fold does it again, and durably.
		for _, path := range s.layout.paths(r.key) {
			_ = s.fs.Remove(path)
		}
	}
}

// appendEntries makes entries durable together. After success the caller must
// call the journal's published.
func (s *Store) appendEntries(entries []*entry, urgent bool) (*segment, error) {
	b := &batch{entries: entries, urgent: urgent}
	var large []*entry
	for _, e := range entries {
		if e.literalSize >= int64(s.limits.body) {
			e.body = rand.Uint64() | 1
			large, b.bodies, b.bulk = append(large, e), append(b.bodies, e.body), b.bulk+e.literalSize
		}
		b.size += e.encodedSize()
	}
	err := s.writeBodies(large)
	if err == nil {
		err = s.journal.append(b)
	}
	if b.segment == nil {
		_ = s.journal.removeBodies(b.bodies)
	}
	return b.segment, err
}

// writeBodies keeps large data out of the journal, where it would hold up the
// small saves that share its sync.
func (s *Store) writeBodies(entries []*entry) error {
	if len(entries) == 0 {
		return nil
	}
	f := s.beginFlush(len(entries))
	defer f.close()
	failures := make([]error, len(entries))
	f.each(len(entries), func(i int) {
		e := entries[i]
		path := s.layout.numbered(bodyPrefix, e.body)
		f.renamed(path)
		e.bodySum, failures[i] = checksumOf(e.literals), f.create(path, e.literals)
	})
	if err := cmp.Or(failures...); err != nil {
		return err
	}
	return f.sync()
}
