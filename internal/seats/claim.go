package seats

import (
	"context"
	"errors"

	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

// joining is a join's wait for another server to let go, which has no bound.
type joining struct {
	ctx    context.Context
	giveUp context.CancelCauseFunc
}

var errGaveUp = errs.New(errs.Closed, "the player left, or the runtime closed, before it had loaded")

// loadForJoin is ensureLoaded, for as long as somebody wants the result.
func (s *Seat) loadForJoin() error {
	if !s.Owned || !s.account {
		return s.ensureLoaded(true)
	}
	ctx, giveUp := context.WithCancelCause(s.home.Vault.Context())
	defer giveUp(nil)
	s.setJoining(&joining{ctx, giveUp})
	defer s.setJoining(nil)
	s.giveUpJoining()
	return s.ensureLoaded(true)
}

func (s *Seat) setJoining(j *joining) {
	s.home.mu.Lock()
	defer s.home.mu.Unlock()
	s.joining = j
}

// giveUpJoining ends the wait if the player has left or the runtime is closing.
func (s *Seat) giveUpJoining() {
	s.home.mu.Lock()
	defer s.home.mu.Unlock()
	if s.joining != nil && (s.handle == nil || s.Realm.Err() != nil) {
		s.joining.giveUp(errGaveUp)
	}
}

// GiveUpJoins keeps a closing runtime from waiting for other servers' players.
func (h *Home) GiveUpJoins() {
	for _, s := range h.All() {
		s.giveUpJoining()
	}
}

// claim takes and reads the record of a shared store.
func (s *Seat) claim(ask bool) (storage.Record, error) {
	// If it was lost, its group goes back before it is read afresh.
	if s.IsLost() {
		if err := s.Queue.Do(&commit.Job{Entry: &s.Entry, Discard: true}); err != nil {
			return storage.Record{}, err
		}
	}
	ctx := s.home.Vault.Context()
	if s.joining != nil { // only the actor's steps set it, and this is one
		ctx = s.joining.ctx
	}
	if errors.Is(context.Cause(ctx), errGaveUp) {
		return storage.Record{}, errGaveUp // with no other server's player ousted for nothing
	}
	s.claims.Add(1)
	s.claimed.Store(true) // also after an error, which may hide a claim
	s.claimLost.Store(false)
	stored, err := s.home.Vault.Claim(ctx, s.Key, ask)
	if errors.Is(err, errs.StorageFailed) && errors.Is(context.Cause(ctx), errGaveUp) {
		err = errGaveUp
	}
	return stored, err
}

func (s *Seat) loseClaim() {
	if lost := errs.New(errs.TakenOver, "another server took %s while this one was out of touch", s.name()); s.Lose(lost) {
		s.Lost(lost)
	}
}
