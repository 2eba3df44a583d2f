package history

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// An order for a record that another server has goes into the record's mailbox,
// which that server watches. Unlike a letter it never waits for a later join,
// since a person is waiting for the outcome, and is to be told the truth.
//
// The server takes the order by deleting it, and its sender withdraws it in the
// same way. Both build on its version, so only one of them succeeds. The answer is
// the change's entry in the log, or in its place a refusal, which the sender removes.

const orderItem = "order_"

const (
	// orderPatience is how long a sender waits for a server to take an order. It
	// is longer than a store behind a pooler takes to find mail.
	orderPatience = 5 * time.Second
	orderRounds   = 3
	// OrderLimit is how long a server may take over an order.
	OrderLimit = 20 * time.Second
	// orderLife is the age at which an order's sender must have died. It leaves
	// room for clocks that disagree.
	orderLife = 10 * time.Minute
)

// IsOrder reports whether a record of the Mail space is an order, and no letter.
func IsOrder(key storage.Key) bool { return strings.HasPrefix(key.Item, orderItem) }

var errWithdrawn = errs.New(errs.Busy, "the server that has it did not take the change, so nothing was done; it may be out of touch, or run an older build")

// Deliver has an order made: by here, or if that finds the record in use, by the
// server that has it. It returns nil once the change is durable.
func (s *Shelf) Deliver(ctx context.Context, o Order, here func() error) (err error) {
	for range orderRounds {
		if err = here(); !errors.Is(err, errs.InUse) || !s.Vault.IsShared() || KeyOf(o.Change).Space == storage.Local {
			return err
		}
		if err = s.send(ctx, o); !errors.Is(err, errWithdrawn) {
			return err
		}
	}
	return err
}

func (s *Shelf) send(ctx context.Context, o Order) error {
	carrier := record.Record{Header: &messages.Header{}}
	if o.Version != nil {
		carrier.Header, carrier.Body = proto.CloneOf(o.Version.Header), o.Version.Body
	}
	carrier.Header.Change = o.Change
	pieces, err := record.Build(carrier.Header, nil, carrier.Body, s.Limit)
	if err != nil {
		return err
	}
	key := storage.Key{Space: storage.Mail, Name: o.GetRecord(), Item: orderItem + o.GetId()}
	if err := s.Write(Put(key, pieces...)); err != nil {
		return errUnconfirmed(err)
	}
	hasOwner := func() bool {
		_, err := s.Vault.Owner(ctx, KeyOf(o.Change))
		return !errors.Is(err, errs.NotFound)
	}
	if answered, err := s.awaitAnswer(ctx, o, cmp.Or(s.OrderPatience, orderPatience), hasOwner); answered {
		return err
	}
	switch _, taken, err := s.takeOrder(key); {
	case err != nil:
		return errUnconfirmed(err)
	case taken:
		return errWithdrawn
	}
	if answered, err := s.awaitAnswer(ctx, o, OrderLimit+orderPatience, func() bool { return true }); answered {
		return err
	}
	return errUnconfirmed(errors.New("the server that has it took the change, and has not answered"))
}

func errUnconfirmed(cause error) error {
	return errs.New(errs.NotDurable, "the change may yet be made; the admin log shows it once it has been, so look there before you try again: %w", cause)
}

// awaitAnswer looks for the answer to an order, while there is time and hope.
func (s *Shelf) awaitAnswer(ctx context.Context, o Order, limit time.Duration, hope func() bool) (answered bool, outcome error) {
	const firstPause, longestPause = 5 * time.Millisecond, 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	key := detailsKey(o.GetRecord(), o.GetId())
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		select {
		case <-ctx.Done():
			return false, nil
		case <-time.After(pause):
		}
		head, err := s.Vault.Head(ctx, key, false)
		refusal := head.Header.GetChange().GetDetails().GetRefusal()
		switch {
		case err != nil && hope():
			continue
		case err != nil || refusal == nil:
			return err == nil, nil
		}
		_ = s.Write(Remove(key)...) // one that stays is left out of the log
		if refusal.GetChanged() {
			return true, state.ErrChanged
		}
		return true, errs.New(errs.InvalidInput, "the server that has it refused: %s", refusal.GetReason())
	}
}

// takeOrder removes an order from its mailbox, unless somebody else does so first.
func (s *Shelf) takeOrder(key storage.Key) (data []byte, taken bool, err error) {
	stored, err := s.Vault.Read(s.Vault.Context(), key)
	if vault.Unreadable(err) {
		stored.Version, err = s.Vault.Version(s.Vault.Context(), key)
	}
	if err == nil && stored.Version != storage.Absent {
		err = s.Write(storage.Write{Key: key, Base: stored.Version, Delete: true})
		taken = err == nil
	}
	if errors.Is(err, errs.NotFound) || errors.Is(err, errs.Conflict) {
		err = nil
	}
	return stored.Data, taken, err
}

// Obey takes an order out of a mailbox, has it made, and answers if that fails.
func (s *Shelf) Obey(key storage.Key, now time.Time, carryOut func(Order) error) error {
	data, taken, err := s.takeOrder(key)
	if !taken {
		return err
	}
	carrier, err := record.Parse(data, s.Limit)
	if err != nil {
		return err
	}
	o := Order{Change: carrier.Header.GetChange()}
	if carrier.Header.Change = nil; o.GetAction() == messages.Action_ACTION_RESTORE {
		o.Version = carrier
	}
	switch {
	case o.GetRecord() != key.Name:
		return nil // it came along with the mail of an account that was moved
	case now.Sub(time.Unix(0, o.GetAt())) > orderLife:
		err = errs.New(errs.InvalidInput, "the change is over %v old by its clock; check the clocks of both", orderLife)
	default:
		err = carryOut(o)
	}
	if err == nil || errors.Is(err, errs.NotDurable) {
		return nil
	}
	refusal := &messages.Refusal{Reason: strings.ToValidUTF8(err.Error(), "?"), Changed: errors.Is(err, state.ErrChanged)}
	answer, err := putChange(detailsKey(key.Name, o.GetId()), &messages.Change{Details: &messages.ChangeDetails{Refusal: refusal}})
	if err != nil {
		return err
	}
	answer.Base = storage.Absent // a commit that failed may have landed, and its entry must stay
	return s.Write(answer)
}
