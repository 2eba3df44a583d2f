package folder

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/storage"
)

// passKind says how much a pass does.
type passKind uint8

const (
	noPass passKind = iota
	// foldSealed folds some of the sealed log, and leaves the journal alone.
	foldSealed
	// foldRipe folds the records that are not worth leaving in the journal, and retires nothing.
	foldRipe
	// turnOver retires the older generation and begins a new one.
	turnOver
	// foldAll also retires the generation that was active.
	foldAll
	// foldAndWipe also shrinks the journal's files, and clears them of old entries.
	foldAndWipe
)

// pass moves records from the journal to their files. One runs at a time.
func (s *Store) pass(ctx context.Context, kind passKind) error {
	select {
	case s.upkeep.passing <- struct{}{}:
		defer func() { <-s.upkeep.passing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	j := s.journal
	switch {
	case j.damage != nil:
		return s.setAside(ctx)
	case kind == foldSealed:
		return s.foldLog(ctx)
	case kind == foldRipe:
		return s.foldRipe(ctx)
	}
	carried, err := s.retire(ctx, kind != foldAndWipe)
	if err != nil {
		return err
	}
	if err := j.exclusively((*segment).void); err != nil {
		return err
	}
	if kind != turnOver {
		j.dropBuffers()
	}
	var idle bool
	j.locked(func() { idle = j.active.bytes == 0 && len(j.active.bodies) == 0 })
	if kind == foldAndWipe {
		if err = j.other.ensureStarted(); err == nil {
			err = j.other.wipe()
		}
	} else if idle {
		return nil
	}
	if err == nil {
		err = j.rotate()
	}
	if err != nil || kind == turnOver {
		return cmp.Or(err, carried)
	}
	if carried, err = s.retire(ctx, false); err == nil && kind == foldAndWipe {
		err = j.other.wipe()
	}
	return cmp.Or(err, carried)
}

// canWait says that a held record's entries are small beside the record, so that
// to fold it now would cost far more than its changes did. A sync carries only what has
// been folded, so a guarded record must be much larger to be worth the wait.
func (s *Store) canWait(r *record) bool {
	least := s.limits.patched
	if s.traces.guards(r.key) {
		least = s.limits.body
	}
	return r.unfolded && !r.mustFold && !r.hasPartners && len(r.rivals) == 0 && r.size >= int64(least) && r.logged < r.size
}

func (s *Store) isRipe(r *record) bool {
	r.hold()
	defer r.release()
	return !s.canWait(r)
}

func (s *Store) allAreRipe() bool {
	for _, records := range s.journal.listed() {
		for _, r := range records {
			if !s.isRipe(r) {
				return false
			}
		}
	}
	return true
}

func (s *Store) foldRipe(ctx context.Context) (err error) {
	s.journal.dropBuffers()
	for _, records := range s.journal.listed() {
		ripe := slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return !s.isRipe(r) })
		_, failed := s.fold(ctx, ripe, 0)
		err = cmp.Or(err, failed)
	}
	return err
}

// retire empties the older generation, if there is one. Records that cannot be
// folded are carried into the active one, and the reason is returned. If lazy,
// records that the active one holds in full are left to it.
func (s *Store) retire(ctx context.Context, lazy bool) (carried, err error) {
	j := s.journal
	g := j.retiring()
	if g == nil {
		return nil, nil
	}
	var covering uint64
	if lazy {
		covering = j.active.generation
	}
	left, carried := s.fold(ctx, g.records, covering)
	if carried != nil && (len(left) == 0 || s.carry(left) != nil) {
		return nil, carried
	}
	if err := s.strike(g.records); err != nil {
		return nil, err
	}
	generation := g.generation
	if err := g.start(generation + 2); err != nil {
		return nil, err
	}
	s.discharge(g.records, generation)
	err = j.removeBodies(g.bodies)
	j.locked(func() { g.generation, g.bytes, g.records, g.bodies = generation+2, 0, nil, nil })
	return carried, err
}

// discharge lets records whose last entry has retired be written directly again.
func (s *Store) discharge(records []*record, generation uint64) {
	for _, r := range records {
		r.hold()
		if r.generation == generation {
			r.generation, r.covered = 0, 0
			s.live.remove(r)
		}
		r.release()
	}
}

// folding is one record on its way to its file.
type folding struct {
	record *record
	entry  entry // what is being written
	// former is the last other version that its file may still hold, if the fold fails.
	former  storage.Version
	target  side
	deletes uint32
	logged  int64
	begun   bool
	err     error
}

// A fold works on chunks of records in two lanes, so that one writes while the
// other waits for its sync.
const (
	foldChunk = 2048
	foldLanes = 2
)

// fold writes the latest state of records to their files. After an error, left
// has what failed, or is empty if not all of that can be carried forward.
func (s *Store) fold(ctx context.Context, records []*record, covering uint64) (left []folding, err error) {
	var local, others []*record
	for _, r := range records {
		if r.key.Space == storage.Local {
			local = append(local, r)
		} else {
			others = append(others, r)
		}
	}
	left = append(s.foldLocal(ctx, local), s.foldDue(ctx, others, covering)...)
	for _, f := range left {
		if err = f.err; !f.begun {
			return nil, err
		}
	}
	return left, err
}

// foldLocal takes turns, since a save folds its local records itself, and two
// folds of one record must not overlap.
func (s *Store) foldLocal(ctx context.Context, records []*record) []folding {
	if len(records) == 0 {
		return nil
	}
	s.locals.folding <- struct{}{}
	defer func() { <-s.locals.folding }()
	return s.foldDue(ctx, records, 0)
}

// foldDue folds the records that need it, and returns the failures.
func (s *Store) foldDue(ctx context.Context, records []*record, covering uint64) []folding {
	var due []*record
	for _, r := range records {
		r.hold()
		if r.chain != nil || len(r.rivals) > 0 || r.ruined != nil || r.unfolded && (r.mustFold || covering == 0 || r.covered != covering) {
			due = append(due, r)
		}
		r.release()
	}
	chunks := slices.Collect(slices.Chunk(due, foldChunk))
	failed := make([][]folding, len(chunks))
	sideBySide(len(chunks), foldLanes, func(i int) {
		failed[i] = slices.DeleteFunc(s.foldTogether(ctx, chunks[i]), func(f folding) bool { return f.err == nil })
	})
	return slices.Concat(failed...)
}

func (s *Store) foldTogether(ctx context.Context, records []*record) []folding {
	f := s.beginFlush(len(records))
	defer f.close()
	foldings := make([]folding, len(records))
	f.each(len(records), func(i int) {
		one := &foldings[i]
		if one.record, one.err = records[i], ctx.Err(); one.err == nil {
			one.record.hold()
			one.err = s.writeFolded(f, one)
			one.record.release()
		}
	})
	if ctx.Err() != nil {
		return []folding{{err: ctx.Err()}}
	}
	err := f.sync()
	var folded []*entry
	for i := range foldings {
		if one := &foldings[i]; one.begun {
			if one.err = cmp.Or(one.err, err); one.err == nil {
				s.finishFold(one)
				if hasStrays(one.entry.key.Space) {
					folded = append(folded, &one.entry)
				}
			}
		}
	}
	if folded != nil {
		s.reportSpares(s.traces.replaceSpares(folded))
	}
	return foldings
}

func (s *Store) writeFolded(f *flush, one *folding) error {
	r := one.record
	if err := s.replay(r); err != nil {
		return err
	}
	if err := s.keepRivals(r); err != nil {
		return err
	}
	if r.ruined != nil {
		return s.foldRuined(r)
	} else if !r.unfolded {
		return nil
	}
	one.entry, one.target, one.deletes, one.begun = r.entryFor(&r.state), r.kept.other(), r.deletes, true
	for _, id := range append(r.maybeLeft, r.seen[one.target]) {
		if id != r.id {
			one.former = id
		}
	}
	one.logged, r.mustFold, r.hasPartners = r.logged, true, false
	paths := s.layout.paths(r.key)
	if r.deleted && r.size > 0 {
		return s.foldMarker(r.key, &r.state)
	} else if r.deleted {
		return errors.Join(f.remove(paths[sideA]), f.remove(paths[sideB]))
	}
	if r.litter {
		if err := f.remove(paths[one.target.other()]); err != nil {
			return err
		}
	}
	file, err := f.open(paths[one.target], r.durable[one.target])
	if err != nil {
		return err
	}
	// Litter is from before a delete, and must not come back in History.
	if !r.litter {
		if err := s.spareStranger(r.key, one.target, file, append(r.maybeLeft, r.seen[one.target])...); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	if err = f.fill(file, enclose(&r.state, r.keptID)); err == nil {
		r.maybeLeft = nil
	} else if !slices.Contains(r.maybeLeft, r.seen[one.target]) {
		r.maybeLeft = append(r.maybeLeft, r.seen[one.target])
	}
	r.seen[one.target] = r.id
	return err
}

func (s *Store) finishFold(one *folding) {
	r := one.record
	r.hold()
	defer r.release()
	if r.deletes != one.deletes {
		return
	}
	r.litter, r.mustFold, r.covered, r.logged = false, false, 0, r.logged-one.logged
	if !one.entry.deleted {
		r.kept, r.keptID, r.durable[one.target] = one.target, one.entry.id, true
	} else if hasItems(r.key.Space) {
		// This fails, as it should, while the folder holds anything.
		_ = s.fs.Remove(s.layout.dir(r.key))
	}
	if r.sequence == one.entry.sequence {
		r.unfolded, r.pieces = false, nil
		s.upkeep.overlay.Add(-r.size)
	}
}

// carry writes records into the active generation, so that one file that cannot
// be written does not keep the journal from turning over.
func (s *Store) carry(left []folding) error {
	for chunk := range slices.Chunk(left, 64) {
		entries := make([]*entry, len(chunk))
		for i := range chunk {
			entries[i] = &chunk[i].entry
			// An earlier fold that failed may have left a version whose own entry is about to
			// retire. If no entry named it, it would pass for a rival after a crash.
			if e := entries[i]; e.base != storage.AnyVersion && hasStrays(e.key.Space) {
				e.base = cmp.Or(chunk[i].former, e.base)
			}
		}
		g, err := s.appendEntries(entries, false)
		if err != nil {
			return err
		}
		var joined []*record
		for i := range chunk {
			r := chunk[i].record
			r.hold()
			if s.enlist(r, g, r.listing.exists) {
				joined = append(joined, r)
			}
			r.release()
		}
		s.journal.published(g, joined)
	}
	return nil
}

func (s *Store) reportUpkeep(err error) {
	if err != nil {
		s.notify(storage.Notice{Kind: storage.UpkeepFailed, Err: failure(err, "moving saves from the journal, where they are safe, to their files in", s.dir)})
	}
}
