package live

import (
	"cmp"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// Scope is one holder's state as a callback sees it.
type Scope struct {
	draft state.Draft

	// The new root lives in draft, so all below is cleared at the end, lest it
	// keep older states alive.
	holder   *Holder
	access   Access
	base     *state.Root
	writable bool
	began    Uptime
	tx       *Tx // nil while there is one holder and nothing else to commit
}

// Draft returns the state to read and edit.
func (s *Scope) Draft() *state.Draft { return &s.draft }

// Level returns the level that the state is at.
func (s *Scope) Level() string { return s.base.Level() }

// open resolves access. With the holder's turn, it tells whether that still
// leads to the holder.
func (s *Scope) open(access Access, held *Holder) (moved bool, err error) {
	h, err := access.Resolve()
	if err != nil || held != nil && h != held {
		return err == nil, err
	}
	if s.writable = held != nil; s.writable {
		if err := h.Keeper.Refusal(); err != nil {
			return false, err
		}
	}
	base := h.Root()
	if base == nil {
		_, err = access.Resolve() // a View holds no turn, so its handle may just have ended
		return false, cmp.Or(err, h.Keeper.Absence())
	}
	h.Expose(base)
	s.holder, s.access, s.base = h, access, base
	s.draft.Begin(base, s.writable)
	if s.writable {
		s.began = h.Shared.Uptime()
		h.watch(s.began)
	}
	return false, nil
}

// enter waits for the turn of access's holder, and opens the scope.
func (s *Scope) enter(access Access) error {
	for {
		h, err := access.Resolve()
		if err != nil {
			return err
		}
		h.Enter()
		moved, err := s.open(access, h)
		if !moved && err == nil {
			return nil
		}
		if h.Exit(); err != nil {
			return err
		}
	}
}

func (s *Scope) close() {
	s.draft.End()
	h, tx := s.holder, s.tx
	s.holder, s.access, s.base, s.tx = nil, nil, nil, nil
	if tx != nil && tx.scopes[0] == s {
		tx.close()
	}
	if s.writable {
		h.Exit()
	}
}

// View makes a new scope one whole state while read runs. It waits for nobody.
func (s *Scope) View(access Access, read func() error) error {
	if _, err := s.open(access, nil); err != nil {
		return err
	}
	defer s.close()
	return read()
}

// Update calls change, which edits through a new scope, and publishes its edits
// unless it fails or panics.
func (s *Scope) Update(access Access, change func() error) error {
	if err := s.enter(access); err != nil {
		return err
	}
	defer s.close()
	if err := change(); err != nil {
		return err
	}
	return s.publish()
}

// Bare returns open state that belongs to no holder.
func Bare(root *state.Root, writable bool) *Scope {
	s := &Scope{}
	s.BeginBare(root, writable)
	return s
}

// BeginBare makes a new scope what Bare returns.
func (s *Scope) BeginBare(root *state.Root, writable bool) {
	s.base = root
	s.draft.Begin(root, writable)
}

// Detached calls use with Bare state, and returns the state as use left it.
func Detached(root *state.Root, writable bool, use func(*Scope) error) (*state.Root, error) {
	s := Bare(root, writable)
	defer func() {
		s.draft.End()
		s.base = nil
	}()
	err := cmp.Or(use(s), s.draft.Check())
	return s.draft.End(), err
}

func (s *Scope) publish() error {
	if s.tx != nil {
		return s.tx.publish()
	}
	if err := s.draft.Check(); err != nil {
		return err
	}
	root := s.draft.End()
	if root == s.base {
		return nil
	}
	if !s.holder.Publish(s.base, root) {
		return s.holder.replaced()
	}
	s.changed(root)
	return nil
}

func (s *Scope) changed(root *state.Root) {
	s.holder.Expose(root)
	s.holder.Keeper.Changed(s.began)
}

func (h *Holder) replaced() error {
	if h.Root() == nil {
		return h.Keeper.Absence()
	}
	return errs.New(errs.Busy, "the state was replaced while this Update ran, so it changed nothing; run it again")
}

// With brings another holder into the running callback. admit says whether it
// belongs there. alone keeps all other Updates from bringing holders in meanwhile.
// The game's Update needs that, since its players may be in a world too.
func (s *Scope) With(access Access, alone bool, admit func() error) (*Scope, error) {
	tx := s.transaction()
	if i := slices.IndexFunc(tx.scopes, func(s *Scope) bool { return s.access == access }); i >= 0 {
		return tx.scopes[i], nil
	}
	if tx.fixed {
		return nil, errs.New(errs.InvalidInput, "a Transact takes no more holders once it runs; name the player among them")
	}
	if err := admit(); err != nil {
		return nil, err
	}
	other := &Scope{tx: tx}
	var err error
	if s.writable {
		tx.gather(s.holder.Shared, alone)
		if err = tx.visit.capture(access); err == nil {
			err = other.enter(access)
		}
	} else {
		_, err = other.open(access, nil)
	}
	if err != nil {
		return nil, err
	}
	if err = admit(); err == nil && tx.visit != nil {
		err = s.holder.CheckTie(&other.holder.Entry)
	}
	if err != nil {
		other.close()
		return nil, err
	}
	tx.scopes = append(tx.scopes, other)
	return other, nil
}

func (s *Scope) transaction() *Tx {
	if s.tx == nil {
		s.tx = &Tx{scopes: []*Scope{s}}
	}
	return s.tx
}
