package commit

import (
	"fmt"
	"math/rand/v2"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/storage"
)

// skipUnchanged spares the writes of state that was edited into what it was.
// A save that the game asked for is not worth the comparison.
func (j *Job) skipUnchanged() {
	if j.Cause == event.Request {
		return
	}
	for i := range j.pins {
		if p := &j.pins[i]; p.write && !j.mustWrite(p) && state.Same(p.stored, p.root) {
			p.write = false
		}
	}
}

// keepHistory shelves the stored versions that the job's writes call for.
func (q *Queue) keepHistory(j *Job) {
	defer pause.Restore(pause.Allow())
	j.skipUnchanged()
	for i := range j.pins {
		if p := &j.pins[i]; p.write && p.err == nil && j.err == nil {
			if err := q.Shelf.Keep(p.entry.Key, p.keep); err != nil {
				j.failGroup(p, fmt.Errorf("putting %q into history first: %w", p.entry.Name, err))
			} else if p.hasManyPartners() {
				p.listing = q.Shelf.ListPartners(p.entry.Key, p.entry.Header())
			}
		}
	}
}

// hasManyPartners reports whether the stored header has too many earlier
// partners to pass on. Those in the pin's own group are named anyway.
func (p *pin) hasManyPartners() bool {
	earlier := rules.Partners(p.entry.Header().GetPartners())
	return len(earlier) > rules.PartnerBytes && len(earlier.Besides(othersOf(p.members, p.entry))) > rules.PartnerBytes
}

// encode makes the job's commit, and reports whether it writes anything.
func (j *Job) encode() bool {
	defer pause.Restore(pause.Allow())
	j.skipUnchanged()
	for i := range j.pins {
		if p := &j.pins[i]; p.write && p.err == nil && j.err == nil {
			if err := j.encodePin(p); err != nil {
				if p.unsavable = err; p.members != nil {
					err = fmt.Errorf("in its group, %q: %w", p.entry.Name, err)
				}
				j.failGroup(p, err)
			}
		}
	}
	if j.err != nil {
		return false
	}
	writes := append(j.firstWrite[:0], j.Writes...)
	for i := range j.pins {
		p := &j.pins[i]
		if p.err != nil {
			continue
		}
		if e := p.entry; p.write {
			write := storage.Write{Key: e.Key, Base: p.version, Data: p.pieces, Previous: e.pieces, Owned: e.Owned}
			p.size = write.Size()
			writes = append(append(writes, write), p.listing...)
		}
		writes = append(writes, p.owed.writes...)
	}
	j.commit = storage.Commit{ID: storage.Version(1 + rand.Uint64N(uint64(storage.AnyVersion)-1)), Writes: writes}
	j.size = 0
	for i := range writes {
		j.size += writes[i].Size()
	}
	return len(writes) > 0
}

func (j *Job) encodePin(p *pin) error {
	e := p.entry
	e.encoder.Patching, e.encoder.Hasty = true, j.hasty
	body, err := e.encoder.Encode(p.root, e.Schema.Limit)
	if err != nil {
		return err
	}
	stored := e.header.Load()
	p.header = rules.NextHeader(stored, e.Name, p.keep, j.pinned)
	p.header.CommittedWith = othersOf(p.members, e)
	if p.listing != nil {
		p.header.Partners = nil
	}
	p.header.Partners = rules.Partners(p.header.Partners).Besides(p.header.CommittedWith)
	e.Queue.Shelf.Rules.NoteSave(e.Key.Space, p.header, stored, p.keep)
	e.Schema.Stamp(p.header, stored)
	if j.isSolo(e) {
		p.header.Stint = e.stint
	}
	for _, amend := range p.owed.amends {
		amend(p.header)
	}
	if amend := j.amendOf(e); amend != nil {
		amend(p.header)
	}
	p.heavy = e.encoder.HeavyPart()
	if e.Schema.IndexValues != nil && e.Key.Space == storage.Accounts {
		record.SetIndexed(p.header, e.Schema.WorkOutIndexes(p.root), body)
	}
	p.pieces, err = e.builder.Build(p.header, nil, body, e.Schema.Limit)
	return err
}
