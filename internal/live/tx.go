package live

import (
	"cmp"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Tx is one Update of several holders.
type Tx struct {
	scopes    []*Scope
	extras    []Extra
	gathering sync.Locker
	visit     *visit // nil unless it is an edit from outside
	fixed     bool   // it holds several turns, and so may wait for no more
}

// Extra is something to commit with an Update's changes, such as a letter.
type Extra struct {
	// Entry takes Amend, and joins the Update's group.
	Entry *commit.Entry
	Amend commit.Amend
	// Writes go with a changed holder instead, where there is one.
	Writes []storage.Write
	// Published, unless nil, is told which entry took the extra.
	Published func(*commit.Entry)
}

// Attach adds an extra to the running Update.
func (s *Scope) Attach(extra Extra) error {
	if s.holder == nil || !s.writable {
		return errs.New(errs.InvalidInput, "this needs the State of a running Update or Transact")
	}
	tx := s.transaction()
	tx.extras = append(tx.extras, extra)
	return nil
}

// Holder returns the scope's holder; nil if it has none, or has ended.
func (s *Scope) Holder() *Holder { return s.holder }

// Of returns the scope of one of the transaction's holders, or nil.
func (tx *Tx) Of(access Access) *Scope {
	for _, s := range tx.scopes {
		if s.access == access {
			return s
		}
	}
	return nil
}

func (tx *Tx) gather(shared *Shared, alone bool) {
	if tx.gathering != nil {
		return
	}
	if tx.gathering = shared.gathering.RLocker(); alone {
		tx.gathering = &shared.gathering
	}
	tx.gathering.Lock()
}

// close closes all scopes but the first, which calls it.
func (tx *Tx) close() {
	for _, s := range tx.scopes[1:] {
		s.close()
	}
	if tx.gathering != nil {
		tx.gathering.Unlock()
	}
	*tx = Tx{}
}

// Transact calls change as one Update of all the holders, then published with
// each of them, still in its turn. accesses are distinct, and at least one.
func Transact(accesses []Access, change func(*Tx) error, published func(*Holder)) error {
	tx := &Tx{}
	if err := tx.enterAll(accesses); err != nil {
		return err
	}
	defer tx.scopes[0].close()
	tx.fixed = true
	if err := tx.checkStorages(); err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return err
	}
	if err := tx.publish(); err != nil {
		return err
	}
	for _, s := range tx.scopes {
		published(s.holder)
	}
	return nil
}

// enterAll never waits while it holds a turn, so it is in no deadlock. It
// waits for the holder that it last found busy, and tries the rest.
func (tx *Tx) enterAll(accesses []Access) error {
	for first := 0; ; {
		s := &Scope{tx: tx}
		if err := s.enter(accesses[first]); err != nil {
			return err
		}
		tx.scopes = append(make([]*Scope, 0, len(accesses)), s)
		busy, err := tx.tryOthers(accesses, first)
		if busy < 0 && err == nil {
			return nil
		}
		if s.close(); err != nil {
			return err
		}
		first = busy
	}
}

func (tx *Tx) tryOthers(accesses []Access, first int) (busy int, err error) {
	for i, access := range accesses {
		if i == first {
			continue
		}
		h, err := access.Resolve()
		if err != nil || !h.TryEnter() {
			return i, err
		}
		s := &Scope{tx: tx}
		if moved, err := s.open(access, h); moved || err != nil {
			h.Exit()
			return i, err
		}
		tx.scopes = append(tx.scopes, s)
	}
	return -1, nil
}

var errApart = errs.New(errs.InvalidInput, "these are kept in different storages, so one commit cannot hold them; change them in separate Updates")

func (tx *Tx) checkStorages() error {
	var queue *commit.Queue
	for _, s := range tx.scopes {
		if queue = cmp.Or(queue, s.holder.Queue); s.holder.Queue != nil && s.holder.Queue != queue {
			return errApart
		}
	}
	return nil
}

func (tx *Tx) publish() error {
	var stored, unstored []commit.Change
	for _, s := range tx.scopes {
		if err := s.draft.Check(); err != nil {
			return err
		}
		change := commit.Change{Entry: &s.holder.Entry, Base: s.base, Root: s.draft.End()}
		switch {
		case s.holder.Root() != s.base:
			// Also for a holder that was only read: the rest was decided on it.
			return s.holder.replaced()
		case change.Root == change.Base:
		case s.holder.Queue == nil:
			unstored = append(unstored, change)
		default:
			stored = append(stored, change)
		}
	}
	carriers := make([]*commit.Entry, len(tx.extras))
	for i, extra := range tx.extras {
		if carriers[i] = extra.Entry; extra.Writes != nil && len(stored) > 0 && stored[0].Entry.Queue == extra.Entry.Queue {
			carriers[i] = stored[0].Entry
		}
		stored = append(stored, commit.Change{Entry: carriers[i], Amend: extra.Amend, Writes: extra.Writes})
	}
	if err := tx.publishStored(stored); err != nil {
		return err
	}
	for _, change := range unstored {
		change.Entry.Publish(change.Base, change.Root)
	}
	for _, s := range tx.scopes {
		if root := s.draft.End(); root != s.base {
			s.changed(root)
		}
	}
	for i, extra := range tx.extras {
		if extra.Published != nil {
			extra.Published(carriers[i])
		}
	}
	return nil
}

func (tx *Tx) publishStored(changes []commit.Change) error {
	if len(changes) == 0 {
		return nil
	}
	queue := changes[0].Entry.Queue
	if slices.ContainsFunc(changes, func(c commit.Change) bool { return c.Entry.Queue != queue }) {
		return errApart
	}
	stale := queue.Publish(changes...)
	if stale == nil {
		return nil
	}
	for _, s := range tx.scopes {
		if &s.holder.Entry == stale {
			return s.holder.replaced()
		}
	}
	return errs.New(errs.Busy, "%q is not loaded, so this Update changed nothing", stale.Name)
}
