package actors

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Rekey moves an account to a key that has none. It holds the actors of both
// keys meanwhile, so that calls about either take effect in the order asked.
func (s *System) Rekey(fromKey, toKey string) *Op {
	if err := cmp.Or(s.admit(), CheckAccount(fromKey), CheckAccount(toKey)); err != nil {
		return supervisors.Ended(err)
	}
	if names.Account(fromKey) == names.Account(toKey) {
		return supervisors.Ended(errs.New(errs.InvalidInput, "account %q cannot be moved to its own key", fromKey))
	}
	op, arrival := s.requests.Begin("move", fromKey), s.requests.Begin("move an account to", toKey)
	s.machine.holdSlotsFor(op)
	loan, held := &live.Handle{Shared: &s.Shared}, &Op{}
	moved := op.Step(func(err error) error {
		loan.End(errLeft, true)
		if arrival.Finish(nil); err != nil {
			err = fmt.Errorf("moving account %q to %q: %w", fromKey, toKey, err)
		}
		return err
	})
	held.Then(func(err error) {
		switch {
		case err != nil:
			moved.Finish(err)
		case s.machine.accountsHaveSlots():
			// Accounts have slots, which only their writer may change.
			move := &messages.SlotRequest_Move{Move: &messages.MoveAccount{From: fromKey, To: toKey}}
			s.machine.slots.writer.Ask(&messages.SlotJob{Request: &messages.SlotRequest{Action: move}}, moved)
		default:
			s.machine.io.Do(moved, func() error { return s.machine.rekey(fromKey, toKey, nil) })
		}
	})
	both := []*messages.Address{AccountAt(fromKey), AccountAt(toKey)}
	s.machine.user.Call(from(loan, &messages.HoldRecords{Addresses: both}, held))
	for _, at := range both {
		s.machine.parentOf(at).Settle() // so that a view on the caller's next line finds the record, and waits
	}
	return op
}

// rekey moves an account in one commit, with the writes that more gives, unless
// that is nil, and the entries along.
func (s *store) rekey(fromKey, toKey string, more func() ([]storage.Write, error), along ...commit.Companion) error {
	from, to := names.Account(fromKey), names.Account(toKey)
	// In one order on every server, so that no two wait for each other.
	for _, name := range slices.Sorted(slices.Values([]string{from.Name, to.Name})) {
		release, err := s.borrowKey(accountNamed(name))
		if err != nil {
			return err
		}
		defer release()
	}
	if taken, err := s.vault.Exists(s.ctx(), to); err != nil {
		return err
	} else if taken {
		return errs.New(errs.InUse, "that key has an account already; erase it first")
	}
	// An account under that key would keep its owner's old progress from ever being adopted.
	if old, err := s.adopt(&s.kinds.Profile, AccountAt(toKey)); err != nil {
		return err
	} else if old != nil {
		return errs.New(errs.InUse, "that key has an account already, which Config.Adopt brings in when it joins")
	}
	// Letters to the new key's last owner are theirs.
	if err := cmp.Or(s.storeLetters(from.Name), s.storeLetters(to.Name), s.forwardMail(to.Name)); err != nil {
		return err
	}
	err := s.writeAfresh(func() (others []storage.Write, err error) {
		if more != nil {
			if others, err = more(); err != nil {
				return nil, err
			}
		}
		writes, err := s.moveAccount(fromKey, toKey, len(others) > 0)
		return append(writes, others...), err
	}, along...)
	if err == nil {
		s.forwardSoon(from.Name) // a letter may have landed since they were listed
	}
	return err
}

// borrowKey keeps other servers from a record, if there are any.
func (s *store) borrowKey(key storage.Key) (release func(), err error) {
	if !s.vault.IsShared() {
		return func() {}, nil
	}
	if _, err := s.vault.Borrow(s.ctx(), key); err != nil && !errors.Is(err, errs.NotFound) && !vault.Unreadable(err) {
		return nil, err
	}
	return func() { _ = s.vault.Release(key) }, nil // the store goes on trying
}

// moveAccount returns the commit that moves all that is kept by account, but for its slots.
func (s *store) moveAccount(fromKey, toKey string, hasSlots bool) ([]storage.Write, error) {
	from, to := names.Account(fromKey), names.Account(toKey)
	values, hasValues, err := unique.Move(s.ctx(), s.vault, from, toKey, s.Clock.Now())
	if err != nil {
		return nil, err
	}
	ending, err := s.queue.Shelf.EndForwardingFrom(s.ctx(), to.Name)
	if err != nil {
		return nil, err
	}
	letters, err := s.moveLetters(from.Name, to.Name, math.MaxInt)
	if err != nil {
		return nil, err
	}
	stored, err := s.vault.Read(s.ctx(), from)
	if errors.Is(err, errs.NotFound) {
		// A key can have a name, slots or letters, and no profile. But letters that wait
		// under a key which has been moved before are for the account that it was moved to.
		var earlier history.Forwarding
		switch earlier, err = s.forwardingOf(from.Name); {
		case err != nil:
		case earlier.To == "":
			stored, err = s.firstProfile(fromKey, hasValues || hasSlots || len(letters) > 0)
		case hasValues || hasSlots:
			return slices.Concat(values, ending), nil
		default:
			err = errs.New(errs.NotFound, "that account has been moved already")
		}
	}
	if err != nil {
		return nil, err
	}
	profile, err := s.moveProfile(stored, from, to, toKey)
	return slices.Concat(values, ending, letters, profile), err
}

// firstProfile returns the profile that a key with none would get at its first join, with
// the old data that Adopt finds. With no such data it is made only if needed: a profile's
// header alone names the keys that an account has had, which its letters and its erasure go by.
func (s *store) firstProfile(key string, needed bool) (storage.Record, error) {
	kind := &s.kinds.Profile
	header := rules.NextHeader(nil, key, "", s.Clock.Now())
	kind.Stamp(header, nil)
	root, err := s.adopt(kind, AccountAt(key))
	switch {
	case err != nil:
		return storage.Record{}, err
	case root == nil && !needed:
		return storage.Record{}, errs.New(errs.NotFound, "nothing is stored under that key")
	case root == nil:
		root, header.Revision = kind.Layout.Defaults(), 0 // so that the player is still new
	}
	body, err := new(state.Encoder).Encode(root, kind.Limit)
	if err != nil {
		return storage.Record{}, err
	}
	pieces, err := record.Build(header, nil, body, kind.Limit)
	return storage.Record{Version: storage.Absent, Data: slices.Concat(pieces...)}, err
}

// moveProfile returns the writes that move a profile and its history, and have letters
// follow. It is not encoded afresh, so it keeps its data version, whichever that is.
func (s *store) moveProfile(stored storage.Record, from, to storage.Key, toKey string) ([]storage.Write, error) {
	profile, err := record.Parse(stored.Data, s.kinds.Profile.Limit)
	if err != nil {
		return nil, err
	}
	writes, movedFrom, err := s.redirect(profile.Header.GetMovedFrom(), from.Name, to.Name)
	if err != nil {
		return nil, err
	}
	writes = append(writes, history.PutEmpty(names.MovedNote(from.Name, profile.Header.GetCreatedAt())))
	if slices.Contains(profile.Header.GetMovedFrom(), to.Name) { // it moves back
		writes = append(writes, history.Remove(names.MovedNote(to.Name, profile.Header.GetCreatedAt()))...)
	}
	profile.Header.Name, profile.Header.MovedFrom, profile.Header.Stint = toKey, movedFrom, 0
	// Its entries may have been built anew since the header was written. They are stale unless worked out here.
	profile.Header.Indexed = nil
	if kind := &s.kinds.Profile; kind.IndexValues != nil {
		if root, _, err := kind.Load(stored.Data); err == nil {
			record.SetIndexed(profile.Header, kind.WorkOutIndexes(root), profile.Body)
		}
	}
	pieces, err := record.Build(profile.Header, profile.Thumbnail, profile.Body, s.kinds.Profile.Limit)
	if err != nil {
		return nil, err
	}
	versions, err := s.queue.Shelf.Move(from, to)
	owned := s.vault.IsShared()
	return slices.Concat(writes, versions, []storage.Write{
		{Key: to, Base: storage.Absent, Data: pieces, Owned: owned},
		{Key: from, Base: stored.Version, Delete: true, Owned: owned},
	}), err
}
