package commit

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A shared store can go back in time, and then holds whole commits up to some
// instant. A record that has changed only on its own since then can be written
// again. Any other would bring back half of a trade, and so has to go back too.
//
// Nobody owns the settings or the ledger of runs, so another server may have
// written those since, which is no loss. Of the settings the later save counts then.
// The ledger changes only by amends, so those that are owed go on top of the other's.
//
// Nothing here relies on being told in time. A write names the version that it
// builds on, and the removal of a letter names the letter's, so the store refuses
// a commit that rests on something lost.

// Doubt says why an entry has to be compared with what is stored.
type Doubt uint8

// The doubts, from the least.
const (
	NoDoubt Doubt = iota
	// MaybeLost has the entry written again where that is safe.
	MaybeLost
	// Restored has it go back to what is stored in any case.
	Restored
)

// standing is how an entry stands to what a shared store has. Queue.mu guards it.
type standing struct {
	// A stint begins at a load, and at each commit with a group or a letter. anchor
	// is the version that it began at, and its later versions have stint in their header.
	stint  uint64
	anchor storage.Version
	// seen is Queue.landings as of when the record was last seen to be stored.
	seen uint64
	// wrote says that this server has saved the record.
	wrote bool
	// setback, unless nil, reverts the entry and its group at their next job.
	setback *setback
}

// setback is what an entry goes back to: without a Root, the last that it saved.
type setback struct{ Stored }

// Held is state that was in memory. Root may be nil.
type Held struct {
	Root   *state.Root
	Header *messages.Header // of the save that it followed
}

// Doubt has the entry's next job compare it with what is stored. Until then it
// counts as unsaved. A read that is about to begin takes that back with NoDoubt.
func (e *Entry) Doubt(doubt Doubt) {
	e.Queue.mu.Lock()
	defer e.Queue.mu.Unlock()
	if !e.Owned && doubt == MaybeLost && !e.wrote && e.flight == nil && e.Schema.Kind != event.Ledger {
		return // no save of this server's is at stake
	}
	if doubt == NoDoubt || doubt > e.owed.doubt {
		e.owed.doubt = doubt
	}
}

// canGoBack reports whether the entry's record is in a store that may lose commits.
func (e *Entry) canGoBack() bool { return e.Key != storage.Key{} && e.Queue.vault.IsShared() }

func (e *Entry) beginStint() {
	if e.canGoBack() {
		e.stint, e.anchor = rand.Uint64()|1, e.version
	}
}

func (e *Entry) takeSetback() {
	to := e.setback
	if to == nil {
		return
	}
	// Some doubt stays, since the store may have gone back again meanwhile.
	e.setback, e.owed.doubt = nil, MaybeLost
	if to.Root != nil {
		e.stored, e.version, e.stale, e.pieces = to.Root, to.Version, to.Stale, nil
		e.header.Store(to.Header)
		e.noteUnplaced(to.Stored)
		e.beginStint()
	}
}

// isSolo reports whether the job's save of an entry could be made again by
// itself. The settings are committed with slots, but are never half of a trade.
func (j *Job) isSolo(e *Entry) bool {
	return e.Schema.Kind == event.Settings || len(j.pins) == 1 && len(j.pins[0].owed.writes) == 0 && len(j.Writes) == 0
}

// noteStored follows a job that has succeeded. It needs q.mu.
func (q *Queue) noteStored(j *Job, p *pin) {
	if p.write || p.check {
		q.landings++
		p.entry.seen = q.landings
	}
	p.entry.wrote = p.entry.wrote || p.write
	if p.write && !j.isSolo(p.entry) {
		p.entry.beginStint()
	}
}

// mustCheck is also true for a save that was asked for and has nothing to write.
// It would otherwise vouch for a version that a failover has just taken.
func (j *Job) mustCheck(p *pin) bool {
	if !p.entry.canGoBack() || p.version == storage.AnyVersion {
		return false
	}
	vouches := p.entry == j.Entry && (j.Cause == event.Request || j.Cause == event.Leave)
	return p.owed.doubt != NoDoubt || vouches && !p.write && p.entry.seen <= j.landings
}

// checkStored compares the pins that need it with what is stored, and reports
// whether the job can go on. If not, it is back in line.
func (q *Queue) checkStored(j *Job) bool {
	setbacks := map[*Entry]*setback{}
	for i := range j.pins {
		p := &j.pins[i]
		if !p.check {
			continue
		}
		back, err := q.compare(p, p.entry == j.Entry && j.Cause == event.Request)
		switch {
		case vault.Unreadable(err) || errors.Is(err, errs.NotFound):
			held := Held{p.entry.Root(), p.entry.Header()}
			lost := &Undone{held, errs.New(errs.TakenOver, "the store went back to a version of %q that has to be loaded afresh: %v", p.entry.Name, err)}
			if setbacks[p.entry] = nil; p.entry.Lose(lost) {
				p.entry.Owner.Lost(lost)
			}
		case err != nil:
			p.owed.doubt = max(p.owed.doubt, MaybeLost)
			j.failGroup(p, err)
		case back != nil:
			setbacks[p.entry] = back
		}
	}
	if len(setbacks) == 0 {
		return true
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for e, back := range setbacks {
		e.setback = back
	}
	q.startOver(j)
	q.summon()
	return false
}

// Undone is the reason for which an entry is lost when its store has gone back.
type Undone struct {
	Held
	Err error
}

func (u *Undone) Error() string { return u.Err.Error() }
func (u *Undone) Unwrap() error { return u.Err }

// compare returns what an entry has to go back to. Otherwise it readies the pin
// to write whatever the store has lost. asked says that the game has asked for this save.
func (q *Queue) compare(p *pin, asked bool) (*setback, error) {
	e, ctx, restored := p.entry, q.vault.Context(), p.owed.doubt == Restored
	version, err := q.vault.Version(ctx, e.Key)
	switch {
	case err != nil:
		return nil, err
	case version == p.version && restored && (p.root != p.stored || len(p.owed.writes) > 0):
		return &setback{}, nil
	case version == p.version:
		return nil, nil
	case !e.Owned && !restored:
		if settled, err := q.compareUnowned(p, asked); settled || err != nil {
			return nil, err
		}
	}
	found, err := e.Owner.Recall(q.vault.Read(ctx, e.Key))
	if version == storage.Absent && e.anchor == storage.Absent && errors.Is(err, errs.NotFound) && !restored {
		found, err = Stored{}, nil
	}
	switch {
	case err != nil:
		return nil, err
	case restored || found.Version != e.anchor && found.Header.GetStint() != e.stint:
		return &setback{found}, nil
	}
	p.writeOver(found.Version)
	return nil, nil
}

// writeOver has the pin replace a version other than the one that it built on.
func (p *pin) writeOver(version storage.Version) {
	p.version, p.write, p.owed.rewrite, p.entry.pieces = version, true, true, nil
	p.owed.doubt = MaybeLost // in case this commit fails
}

// compareUnowned settles the cases in which another server may have written the
// record. It leaves the rest to the rule for owned records.
func (q *Queue) compareUnowned(p *pin, asked bool) (settled bool, err error) {
	e := p.entry
	stored, err := q.vault.Read(q.vault.Context(), e.Key)
	switch {
	case errors.Is(err, errs.NotFound) && e.Schema.Kind == event.Settings:
		p.writeOver(storage.Absent)
		return true, nil
	case errors.Is(err, errs.NotFound):
		return false, nil
	case err != nil && !vault.Unreadable(err):
		return false, err
	}
	head, _, _ := record.ParseHead(stored.Data) // one that cannot be read is somebody else's
	older := head.Header != nil && head.Header.GetSavedAt() < e.Header().GetSavedAt()
	switch {
	case head.Header != nil && (stored.Version == e.anchor || head.Header.GetStint() == e.stint):
		return false, nil
	case e.Schema.Kind == event.Ledger: // one that cannot be read is never overwritten
		if settled = head.Header.GetRevision() > e.Header().GetRevision(); settled {
			q.rebase(p, stored.Version, head.Header)
		}
		return settled, nil
	case older || asked:
		p.writeOver(storage.AnyVersion)
		p.keep, p.owed.keep = rules.LostFork, rules.LostFork
		e.Owner.Forked()
	}
	return true, nil
}

// rebase has a record that is all header go on from another server's version.
func (q *Queue) rebase(p *pin, version storage.Version, header *messages.Header) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := p.entry
	p.version, e.version, e.pieces = version, version, nil
	e.header.Store(header)
	e.beginStint()
}

// doubtAfter reports whether a commit was refused because an Owned record, a letter
// that it has applied, or a shared ledger is not what it was. It needs q.mu.
func (j *Job) doubtAfter(refused *storage.RefusedError) (doubted bool) {
	if !errors.Is(refused.Reason, errs.Conflict) {
		return false
	}
	isRefused := func(w storage.Write) bool { return slices.Contains(refused.Keys, w.Key) }
	for i := range j.pins {
		switch p := &j.pins[i]; {
		case !p.entry.Owned && (p.entry.Schema.Kind != event.Ledger || !p.entry.canGoBack() || p.version == storage.AnyVersion):
			// Unless the store has gone back since the job began, this is a fork.
			doubted = doubted || p.entry.owed.doubt != NoDoubt && p.version != storage.AnyVersion && slices.Contains(refused.Keys, p.entry.Key)
		case slices.Contains(refused.Keys, p.entry.Key):
			p.owed.doubt, doubted = max(p.owed.doubt, MaybeLost), true
		case slices.ContainsFunc(p.owed.writes, isRefused):
			p.entry.setback, doubted = &setback{}, true
		}
	}
	return doubted
}

// startOver puts a job that has written nothing back in line. It needs q.mu.
func (q *Queue) startOver(j *Job) {
	q.resumed.Push(j)
	q.release(j, false)
}

// Shelve puts state that has been dropped into the entry's history.
func (e *Entry) Shelve(held Held) error {
	var encoder state.Encoder
	body, err := encoder.Encode(held.Root, e.Schema.Limit)
	if err != nil {
		return err
	}
	header := rules.NextHeader(held.Header, e.Name, "", e.Queue.clock.Now())
	e.Schema.Stamp(header, held.Header)
	pieces, err := record.Build(header, nil, body, e.Schema.Limit)
	if err != nil {
		return err
	}
	return e.Queue.Shelf.KeepUnstored(e.Key, rules.Reverted, slices.Concat(pieces...))
}
