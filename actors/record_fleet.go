package actors

import (
	"context"
	"errors"

	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// This file holds what a record needs only in a store that servers share.

// claiming says how a record is got from whichever server has it.
type claiming uint8

const (
	taking    claiming = iota // fails if another server has it open
	borrowing                 // is taking, for one round of loans
	asking                    // has that server let go of an account
	joining                   // is asking, unless the account could not be loaded here
)

// whileWanted returns a context for a wait that is given up when a handle is
// done, or the runtime begins to close.
func (s *store) whileWanted(handle *live.Handle) (ctx context.Context, stop func()) {
	ctx, giveUp := context.WithCancelCause(s.ctx())
	unwatch := context.AfterFunc(s.closing, func() { giveUp(errGaveUp) })
	if handle.Done().Then(func(error) { giveUp(errGaveUp) }); s.Err() != nil {
		giveUp(errGaveUp)
	}
	return ctx, func() {
		unwatch()
		giveUp(nil)
	}
}

func (r *liveRecord) claim(ctx context.Context, how claiming) (storage.Record, error) {
	switch v := r.store.vault; {
	case how == borrowing:
		return v.Borrow(ctx, r.Key)
	case how == joining && r.address.GetAccount():
		return r.claimForJoin(ctx)
	default:
		return v.Claim(ctx, r.Key, how == asking && r.address.GetAccount())
	}
}

// claimForJoin looks for an owner first. That is only a read, whereas a claim
// that is turned down would cost each handover a commit.
func (r *liveRecord) claimForJoin(ctx context.Context) (stored storage.Record, err error) {
	v := r.store.vault
	owner, err := v.Owner(ctx, r.Key)
	if errors.Is(err, errs.NotFound) || err == nil && (owner.Here || owner.Brief) {
		if stored, err = v.Claim(ctx, r.Key, false); !errors.Is(err, errs.InUse) {
			return stored, err
		}
		owner, err = v.Owner(ctx, r.Key)
	}
	if err != nil && !errors.Is(err, errs.NotFound) {
		return stored, err
	}
	if err := r.wouldLoad(ctx, owner); err != nil {
		return stored, err
	}
	return v.Claim(ctx, r.Key, true)
}

// wouldLoad returns why an account that another server has could not be loaded
// here. That server's version counts as well as the record's, since it saves as it lets go.
func (r *liveRecord) wouldLoad(ctx context.Context, owner storage.Owner) error {
	if owner.ReadableBy > r.kind.Version {
		return errs.New(errs.NewerVersion, "it is in play on server %q, whose saves need data version %d, and this build's is %d",
			owner.Server, owner.ReadableBy, r.kind.Version)
	}
	stored, err := r.store.vault.Read(ctx, r.Key)
	if err == nil {
		_, err = r.decode(stored)
	}
	if vault.Unreadable(err) {
		return err
	}
	return nil // the claim meets any other failure for itself
}

func (r *liveRecord) loseClaim() { r.loseClaimBy(nil) }

func (r *liveRecord) errClaimLost() error {
	return errs.New(errs.TakenOver, "another server took %s while this one was out of touch", r.name())
}

// loseClaimBy takes the state away. cause is nil if the lease had lapsed, and
// otherwise says how the store went back.
func (r *liveRecord) loseClaimBy(cause error) {
	lost := r.errClaimLost()
	if cause != nil {
		lost = &commit.Undone{
			Held: commit.Held{Root: r.Root(), Header: r.Header()},
			Err:  errs.New(errs.TakenOver, "%s has to be loaded afresh: %w", r.name(), cause),
		}
	}
	if r.Lose(lost) {
		r.Lost(lost)
	}
}

// lookForFailover precedes the last saves. A failover that has not been noticed
// yet may have taken saves that can still be made again.
func (s *store) lookForFailover() {
	if s.vault.Renew() != nil {
		s.doubtAll(commit.MaybeLost)
	}
}

// doubtAll has every record, and the slot that holds the game, compared with what is stored.
func (s *store) doubtAll(doubt commit.Doubt) {
	var stored []*liveRecord
	for _, holder := range s.records.All() {
		if holder.Key != (storage.Key{}) {
			holder.Doubt(doubt)
			stored = append(stored, recordOf(holder))
		}
	}
	for _, r := range stored {
		r.actor.Tell(&messages.StoreRewound{})
	}
	if s.slots != nil {
		check := &messages.CheckSlots{Restored: doubt == commit.Restored}
		s.slots.writer.Ask(&messages.SlotJob{Request: &messages.SlotRequest{Action: &messages.SlotRequest_Check{Check: check}}}, s.requests.Begin("check the slots", ""))
	}
}

// Recall implements commit.Owner. A record that is gone starts from the defaults,
// unless Adopt has a say, which takes a load.
func (r *liveRecord) Recall(stored storage.Record, err error) (commit.Stored, error) {
	switch {
	case err == nil:
		return r.decode(stored)
	case errors.Is(err, errs.NotFound) && r.kind.Adopt == nil:
		return commit.Stored{Root: r.kind.Layout.Defaults(), Stale: true}, nil
	}
	return commit.Stored{}, err
}

// Dropped implements commit.Owner. It puts the state into history, in the background.
func (r *liveRecord) Dropped(held commit.Held) {
	if held.Root == nil || r.Key == (storage.Key{}) {
		return
	}
	s := r.store
	s.io.Do(s.requests.Begin("keep the dropped state of", r.Name), func() error {
		if err := r.Shelve(held); err != nil && s.vault.Err() == nil {
			s.Report.Fail("keeping the dropped state of "+r.name()+" in history", err)
		}
		return nil
	})
}
