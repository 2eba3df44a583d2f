package folder

import (
	"cmp"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// state is a record as one commit left it.
type state struct {
	stamp
	deleted bool
	pieces  [][]byte
	size    int64
}

func (s *state) version() storage.Version {
	if s.deleted {
		return storage.Absent
	}
	return s.id
}

func (c *diskCopy) state() state {
	return state{stamp: c.stamp, pieces: [][]byte{c.data}, size: c.length}
}

// verdict is what a record's files and journal entries come to.
type verdict struct {
	state
	unreadable error // in place of a state
	unfolded   bool  // the files do not hold the state for certain
	kept       side  // the copy that the next write must leave alone
	keptID     storage.Version
	seen       [2]storage.Version // what each file was last known to hold
	// litter says that no copy is kept, and that the files must go.
	litter      bool
	rivals      []state // losers of forks
	strangers   []side  // copies of a newer format that the journal overrules
	recovered   bool
	lostEntries bool // entries build on a copy that is gone
	highest     uint64
	// ruined is a later version in the sealed log that is damaged, and not yet folded.
	ruined *entry
	inLog  bool // the state is the one that the sealed log has
}

// judgeFiles decides for a record that has no journal entries.
func judgeFiles(key storage.Key, v *survey) verdict {
	a, b := &v.copies[sideA], &v.copies[sideB]
	d := verdict{state: state{deleted: true}, kept: v.best, highest: max(a.sequence, b.sequence), seen: [2]storage.Version{a.id, b.id}}
	if v.best != noSide {
		d.state, d.keptID, d.recovered = v.copies[v.best].state(), v.copies[v.best].id, v.recovered()
	}
	if v.forked() {
		d.rivals = []state{v.copies[v.best.other()].state()}
	}
	d.litter = v.best == noSide && (a.exists || b.exists)
	switch {
	case a.newer() || b.newer():
		d.unreadable = errs.New(errs.NewerVersion, "%q has a newer file format; open it with the build that saved it", key)
	case d.litter:
		d.unreadable = errs.New(errs.Damaged, "no copy of %q can be read: %w; restore it from history or a backup", key, cmp.Or(a.flaw, b.flaw))
	}
	return d
}

// judge decides for a record with any entries. Where there are some, the survey
// must have read both copies.
func judge(key storage.Key, chain []entry, v *survey) verdict {
	if len(chain) > 0 && chain[0].ruined {
		d := judge(key, chain[1:], v)
		d.lose(&chain[0])
		return d
	}
	files := judgeFiles(key, v)
	if len(chain) == 0 || len(chain) == 1 && chain[0].inLog && v.hasMovedOn(&chain[0]) {
		return files
	}
	// An entry that was carried forward may stand after newer ones.
	if len(chain) > 1 {
		chain = slices.Clone(chain)
		slices.SortStableFunc(chain, func(a, b entry) int { return cmp.Compare(a.sequence, b.sequence) })
	}
	last := &chain[len(chain)-1]
	files.highest = max(files.highest, last.sequence)

	reached, anchor, ok := follow(chain, v)
	stranger := v.best != noSide && isStranger(chain, v)
	lost := !ok || reached.id != last.id
	if !ok || stranger && files.sequence > reached.sequence {
		if ok && (!reached.deleted || reached.size > 0) {
			files.rivals = append(files.rivals, reached)
		}
		files.recovered, files.lostEntries = files.recovered || lost, lost
		return files
	}

	d := verdict{state: reached, unfolded: true, kept: anchor, recovered: lost, lostEntries: lost, seen: files.seen, inLog: last.inLog}
	if stranger {
		d.rivals = slices.Concat(files.rivals, []state{files.state})
	}
	if !slices.ContainsFunc(chain, func(e entry) bool { return e.base == storage.AnyVersion || e.deleted }) {
		d.strangers = slices.DeleteFunc(slices.Clone(sides[:]), func(at side) bool { return !v.copies[at].newer() })
	}
	if anchor == noSide && !voidsFiles(chain) {
		d.kept = fallback(chain, v)
	}
	d.litter = d.kept == noSide
	if !d.litter {
		d.keptID = v.copies[d.kept].id
		d.sequence = max(d.sequence, v.copies[d.kept].sequence+1)
	}
	d.highest = max(files.highest, d.sequence)
	return d
}

// follow returns the last state that the entries lead to, and the copy, if any,
// without which they would not.
func follow(chain []entry, v *survey) (_ state, anchor side, ok bool) {
	var reached progress
	anchor = noSide
	for i := range chain {
		e := &chain[i]
		if e.superseded {
			continue
		}
		if len(e.spans) == 0 {
			reached, anchor, ok = progress{state: state{stamp: e.stamp, deleted: e.deleted, pieces: e.literals, size: e.literalSize}}, noSide, true
			continue
		}
		if ok && reached.version() == e.base {
			reached.apply(e)
		} else if at := v.holding(e.base); at != noSide {
			if base := (progress{state: v.copies[at].state()}); base.apply(e) {
				reached, anchor, ok = base, at, true
			}
		} else if at := v.holding(e.id); at != noSide && reached.id != e.id {
			reached, anchor, ok = progress{state: v.copies[at].state()}, at, true
		}
	}
	return reached.result(), anchor, ok
}

// holding returns a valid copy at a version. Of two it prefers the older, since
// a fold that was cut off may have left the newer unsynced.
func (v *survey) holding(id storage.Version) side {
	for _, at := range [...]side{v.best.other(), v.best.other().other()} {
		if v.copies[at].valid() && v.copies[at].id == id {
			return at
		}
	}
	return noSide
}

func voidsFiles(chain []entry) bool {
	return slices.ContainsFunc(chain, func(e entry) bool { return e.deleted || e.voidsFiles })
}

// isStranger says that the best copy is no part of the entries' history.
func isStranger(chain []entry, v *survey) bool {
	best := &v.copies[v.best]
	if slices.ContainsFunc(chain, func(e entry) bool { return best.id == e.id || best.id == e.base || best.id == e.kept }) {
		return false
	}
	// An ancestor comes first once the copy that the entries name is ruined or removed.
	return best.sequence >= chain[0].sequence || !voidsFiles(chain) && !v.copies[v.best.other()].damaged()
}

// fallback chooses the copy to keep where the entries need none. One that a fold
// of these very entries wrote may not be durable, and is written again.
func fallback(chain []entry, v *survey) side {
	if v.best == noSide || !slices.ContainsFunc(chain, func(e entry) bool { return e.id == v.copies[v.best].id }) {
		return v.best
	}
	if other := v.best.other(); v.copies[other].valid() {
		return other
	}
	return noSide
}

// record returns what a reader gets.
func (d *verdict) record(key storage.Key, q query) (storage.Record, error) {
	if d.unreadable != nil {
		return storage.Record{}, d.unreadable
	}
	if d.deleted {
		return storage.Record{}, &notFoundError{key}
	}
	if err := checkLimit(key, d.size, q); err != nil {
		return storage.Record{}, err
	}
	return storage.Record{
		Version: d.id, Data: join(d.pieces, wanted(d.size, q.bytes)), Size: d.size,
		Recovered: d.recovered, Forked: len(d.rivals)+len(d.strangers) > 0,
	}, nil
}

// notFoundError makes its text on demand, since every new player gets one.
type notFoundError struct{ key storage.Key }

func (e *notFoundError) Error() string {
	return errs.New(errs.NotFound, "there is no record %q", e.key).Error()
}

func (e *notFoundError) Unwrap() error { return errs.NotFound }

// join returns the first size bytes of the pieces.
func join(pieces [][]byte, size int64) []byte {
	if len(pieces) > 0 && int64(len(pieces[0])) >= size {
		return pieces[0][:size:size]
	}
	data := make([]byte, 0, size)
	for _, piece := range pieces {
		data = append(data, piece[:min(len(piece), cap(data)-len(data))]...)
	}
	return data
}
