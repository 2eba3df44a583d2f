package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// These are the calls that find accounts: by an index, or by a unique value.

// firstLookPatience is how long a query waits to hear whether a new index needs a build.
const firstLookPatience = 5 * time.Second

// query runs a query of an index. A store with no accounts needs no build, so the
// first queries after Open wait for the mender's first look before they give up.
func (s *System) query(ctx context.Context, id storage.IndexID, run func() error) error {
	if err := s.Err(); err != nil {
		return err
	}
	if !slices.Contains(s.kinds.Profile.Indexes, id) {
		return errs.New(errs.InvalidInput, "the index %q is not in Config.Indexes; list it there", id.Name)
	}
	looked := &s.machine.mender.looked
	isEarly := looked.IsOpen()
	err := run()
	if isEarly && errors.Is(err, errs.Busy) {
		waited := make(chan struct{})
		defer s.Clock.AfterFunc(firstLookPatience, func() { close(waited) }).Stop()
		select {
		case <-looked.Done():
			err = run()
		case <-waited:
		case <-ctx.Done():
		}
	}
	return err
}

// Find returns a page of an index.
func (s *System) Find(ctx context.Context, query storage.Query) (entries []storage.IndexEntry, err error) {
	if query.Limit < 0 {
		return nil, errs.New(errs.InvalidInput, "%d entries of the index %q were asked for; give 0 or more", query.Limit, query.Index.Name)
	}
	err = s.query(ctx, query.Index, func() (err error) {
		entries, err = s.machine.vault.Find(ctx, query)
		return err
	})
	return entries, err
}

// Rank returns an account's entry in an index, and its place.
func (s *System) Rank(ctx context.Context, id storage.IndexID, account string) (rank int, entry storage.IndexEntry, err error) {
	if err := CheckAccount(account); err != nil {
		return 0, entry, err
	}
	err = s.query(ctx, id, func() (err error) {
		rank, entry, err = s.machine.vault.Rank(ctx, id, names.Account(account))
		return err
	})
	if errors.Is(err, errs.NotFound) {
		err = errs.New(errs.NotFound, "account %q has no value in the index %q", account, id.Name)
	}
	return rank, entry, err
}

// Claim gives an account a unique value.
func (s *System) Claim(name, account, value string) *Op {
	if err := cmp.Or(s.admit(), CheckAccount(account), unique.Check(name, value)); err != nil {
		return supervisors.Ended(err)
	}
	op, claim := s.requests.Begin("claim a value for", account), &messages.ClaimValue{Address: AccountAt(account), Name: name, Value: value}
	s.machine.parentOf(claim.GetAddress()).Call(envelope{Message: claim, Op: op})
	return op
}

// claimValue does the work of a ClaimValue. It needs neither the profile nor its claim.
func (r *liveRecord) claimValue(m *messages.ClaimValue) error {
	s := r.store
	err := s.writeAfresh(func() ([]storage.Write, error) {
		return unique.Claim(s.ctx(), s.vault, m.GetName(), r.Name, m.GetValue(), s.Clock.Now())
	})
	return r.explain(fmt.Sprintf("claiming a value of %q for", m.GetName()), err)
}

// OwnerOf returns the account that has a unique value.
func (s *System) OwnerOf(ctx context.Context, name, value string) (string, error) {
	if err := s.Err(); err != nil {
		return "", err
	}
	held, err := unique.Owner(ctx, s.machine.vault, name, value)
	return held.Account, err
}

// ValueOf returns an account's unique value.
func (s *System) ValueOf(ctx context.Context, name, account string) (string, error) {
	if err := cmp.Or(s.Err(), names.CheckIndex("Unique", name), CheckAccount(account)); err != nil {
		return "", err
	}
	values, err := unique.Of(ctx, s.machine.vault, names.Account(account))
	if err == nil && values[name] == "" {
		err = errs.New(errs.NotFound, "account %q has no value of %q", account, name)
	}
	return values[name], err
}
