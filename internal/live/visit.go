package live

import (
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/state"
)

// visit is an Update by somebody who has no handle of the holder. Whom it brings
// in is not known beforehand, so it runs the hooks of each as they come.
type visit struct {
	hooks    bool
	captured map[*Holder]*state.Root
}

// Visit calls change as an Update of a holder, then published with each holder
// that took part, still in its turn. With hooks it must run on the game's
// goroutine, and does for them all what BetweenHooks does.
func Visit(h *Holder, hooks bool, change func(*Scope) error, published func(*Holder)) error {
	v := &visit{hooks: hooks, captured: map[*Holder]*state.Root{}}
	defer func() {
		for holder, before := range v.captured {
			holder.showChange(before)
		}
	}()
	if err := v.capture(h); err != nil {
		return err
	}
	s := new(Scope)
	if err := s.enter(h); err != nil {
		return err
	}
	defer s.close()
	s.transaction().visit = v
	if err := change(s); err != nil {
		return err
	}
	if err := s.publish(); err != nil {
		return err
	}
	for _, other := range s.tx.scopes {
		published(other.holder)
	}
	return nil
}

// IsVisit reports whether the scope belongs to a Visit.
func (s *Scope) IsVisit() bool { return s.tx != nil && s.tx.visit != nil }

// capture precedes the taking of a holder's turn. v may be nil.
func (v *visit) capture(access Access) error {
	if v == nil || !v.hooks {
		return nil
	}
	holder, err := access.Resolve()
	if err != nil {
		return err
	}
	if err := holder.Capture(event.Request); err != nil {
		return err
	}
	v.captured[holder] = holder.Root()
	return nil
}
