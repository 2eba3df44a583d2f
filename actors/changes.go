package actors

import (
	"cmp"
	"context"
	"errors"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// This file makes the changes that people ask for on the admin pages. Each is
// logged by the commit that makes it.

// Make makes an edit or a restore, on whichever server has the record, and waits
// until that is durable.
func (d Desk) Make(ctx context.Context, o history.Order) error {
	return d.Shelf().Deliver(ctx, o, func() error { return d.system.makeHere(ctx, o) })
}

// makeOrder makes an order that another server has put into a mailbox. That needs
// a loan of the record, and so cannot be part of its actor's work.
func (s *System) makeOrder(key storage.Key) {
	if s.Err() != nil {
		return // its sender withdraws it, and finds the record free
	}
	go s.requests.Begin("make another server's change", "").Run(func() error {
		ctx, cancel := context.WithTimeout(s.closing, history.OrderLimit)
		defer cancel()
		err := s.machine.queue.Shelf.Obey(key, s.Clock.Now(), func(o history.Order) error { return s.makeHere(ctx, o) })
		if err != nil && s.Err() == nil {
			s.Report.Fail("making another server's change to "+key.Name, err)
		}
		return nil
	})
}

func (s *System) makeHere(ctx context.Context, o history.Order) error {
	key := history.KeyOf(o.Change)
	at := addressOf(key, o.GetName())
	if err := history.CheckChangeable(key, nil); err != nil {
		return err
	} else if at == nil {
		return s.makeInSlot(ctx, o)
	}
	var lent bool
	err := s.onLoan(ctx, &messages.LendRecord{Address: at, Alone: true}, func(holder *live.Holder, save func(*live.Holder)) error {
		lent = true
		return s.makeLive(ctx, recordOf(holder), o, save)
	})
	switch {
	case err == nil:
		s.machine.queue.Shelf.PruneAfter(o)
	case !lent && o.Version != nil && (vault.Unreadable(err) || errors.Is(err, errs.NotFound)):
		err = s.makeUnloadable(ctx, at, o)
	}
	if err == nil && o.Version != nil {
		about := s.machine.about(event.Kind(at.GetKind()), at.GetName())
		s.Report.Send(event.Restored{Record: about, CommittedWith: s.machine.queue.Shelf.PartnersSince(key, o.Version.Header)})
	}
	return err
}

// makeInSlot borrows the slot writer's turn. Afterwards no slot is known to hold the game.
func (s *System) makeInSlot(ctx context.Context, o history.Order) error {
	if s.machine.slots == nil {
		return errs.New(errs.NotFound, "this runtime keeps its slots with each user")
	}
	_, err := Read(ctx, s.Game, false, nil, func(w *SlotWork) (struct{}, error) {
		defer w.writer.Tell(&messages.SlotsUnsure{})
		return struct{}{}, w.queue.Shelf.MakeStored(w.ctx(), o, &s.Game.plan.Schema)
	})
	return err
}

// makeUnloadable restores a record that is damaged or gone, and so cannot be lent.
// Its actor is held meanwhile, as for a Rekey.
func (s *System) makeUnloadable(ctx context.Context, at *messages.Address, o history.Order) error {
	loan, held := &live.Handle{Shared: &s.Shared}, &Op{}
	defer s.requests.Begin("restore", at.GetName()).Finish(nil)
	defer loan.End(errLeft, true)
	s.machine.parentOf(at).Call(from(loan, &messages.HoldRecord{Address: at}, held))
	if err := held.Wait(ctx); err != nil {
		return err
	}
	return s.machine.queue.Shelf.MakeStored(s.machine.ctx(), o, &s.kinds.of(at.GetKind()).Schema)
}

// makeLive makes an order in a record that is on loan. All that is slow is done
// first, since the rest holds up the record's Updates, and with hooks the game's frame.
func (s *System) makeLive(ctx context.Context, r *liveRecord, o history.Order, save func(*live.Holder)) (err error) {
	m := making{liveRecord: r, order: o, encoder: r.LastSave().Encoder}
	if o.Version != nil {
		if m.restored, err = o.Load(&r.kind.Schema); err != nil {
			return err
		}
	}
	if m.writes, err = m.writesBeside(ctx); err != nil {
		return err
	}
	if root := r.Root(); root != nil {
		_, _ = m.encoder.Encode(root, r.kind.Limit) // the next use encodes only what has changed since
	}
	publish := func() error { return m.publish(save) }
	if r.HasObjects() {
		return s.atPoll(ctx, r.address, func() error { return live.BetweenHooks([]*live.Holder{&r.Holder}, publish) })
	}
	return publish()
}

// making is an order on its way into a record that is loaded.
type making struct {
	*liveRecord
	order    history.Order
	restored *state.Root // nil for an edit
	writes   []storage.Write
	encoder  state.Encoder
}

// writesBeside returns the order's entries in the log, and what it does to the mailbox.
// Both go by what is stored, since no letter is delivered during a loan that is alone. But an
// earlier change or delivery may be waiting for its save still.
func (m *making) writesBeside(ctx context.Context) ([]storage.Write, error) {
	shelf, details := &m.Queue.Shelf, m.order.GetDetails()
	var unsaved error
	if m.Carries(storage.History, m.Key.Name) || m.restored != nil && m.Carries(storage.Mail, m.Key.Name) {
		unsaved = m.commitNow(event.Retry)
	}
	// The version before an order is made of the state, as its next save.
	mail, err := shelf.MailOf(ctx, m.order, m.Header().GetRevision()+1)
	if err != nil {
		return nil, err
	}
	if unsaved != nil && (m.Carries(storage.History, m.Key.Name) || len(mail)+len(details.GetLetters()) > 0) {
		return nil, errs.New(errs.Busy, "an earlier change to it is not saved yet, so nothing was done: %v", unsaved)
	}
	if id, err := shelf.MadeBy(ctx, m.Key, details.GetForm()); err != nil {
		return nil, err
	} else if id != "" {
		return nil, errs.New(errs.Conflict, "that form has made its change already")
	}
	logged, err := shelf.Log(m.order.Change)
	return append(logged, mail...), err
}

func (m *making) publish(save func(*live.Holder)) (err error) {
	m.Enter()
	defer m.Exit()
	change := commit.Change{Entry: &m.Entry, Base: m.Root(), Root: m.restored, Writes: m.writes, Edit: true}
	if change.Base == nil {
		return m.Absence()
	}
	unsaved := m.Unsaved() // before the header is read, or a save could land between the two unseen
	if err := cmp.Or(m.Refusal(), m.CheckEdit(), history.CheckSeen(m.order.Change, m.Header(), unsaved)); err != nil {
		return err
	}
	if m.restored != nil {
		change.Amend = func(header *messages.Header) {
			m.kind.Stamp(header, m.order.Version.Header)
			header.Revision++ // the version before has taken the next
		}
	} else if change.Root, err = m.order.Replacement().InRoot(change.Base, m.kind.Limit); err != nil {
		return err
	}
	switch before, err := m.recordOf(change.Base); {
	case err == nil:
		change.Writes = append(change.Writes, m.order.Keep(before...))
	case m.restored == nil:
		return err
	default:
		change.Keep = rules.BeforeRestore // a restore is the way out of state that cannot be encoded
	}
	if _, err := m.encoder.Encode(change.Root, m.kind.Limit); err != nil {
		return err
	}
	if m.Queue.Publish(change) != nil {
		return errs.New(errs.Busy, "%s was replaced just then, so nothing was done; try again", m.name())
	}
	m.Expose(change.Root)
	m.Changed(m.Shared.Uptime())
	save(&m.Holder)
	return nil
}

// recordOf returns a state as the record that the next save would make of it.
func (m *making) recordOf(root *state.Root) ([][]byte, error) {
	body, err := m.encoder.Encode(root, m.kind.Limit)
	if err != nil {
		return nil, err
	}
	header := rules.NextHeader(m.Header(), m.Name, "", m.Shared.Clock.Now())
	m.kind.Stamp(header, m.Header())
	return record.Build(header, nil, body, m.kind.Limit)
}

// Send stores the letter that a change describes. Its form is its idempotency key.
func (d Desk) Send(ctx context.Context, change *messages.Change) error {
	s, details := d.system, change.GetDetails()
	letter, blank, err := d.letter(details.GetPath())
	if err != nil {
		return err
	}
	filled := state.Replacement{Path: details.GetPath(), To: details.GetTo()}
	if filled.From, err = state.ValueAt(blank, filled.Path); err != nil {
		return err
	}
	contents, err := filled.Try(letter.Layout, blank)
	if err != nil {
		return err
	}
	write, _, err := s.seal(Letter{Kind: letter, Contents: contents, To: change.GetName(), Key: details.GetForm()})
	if err != nil {
		return err
	}
	defer s.requests.Begin("send mail to", change.GetName()).Finish(nil)
	if waiting, err := s.machine.vault.List(ctx, storage.Mail, write.Key.Name); err != nil {
		return err
	} else if len(waiting) >= mailboxSize {
		return errMailboxFull(change.GetName())
	}
	if err := d.Shelf().LogWith(change, write); err != nil {
		return err
	}
	s.machine.lettersLanded([]storage.Write{write})
	return nil
}

// Note logs something that changes no record.
func (d Desk) Note(_ context.Context, change *messages.Change) error {
	return d.Shelf().LogWith(change)
}

// Erase erases the account or world that a change is to.
func (d Desk) Erase(ctx context.Context, change *messages.Change) error {
	return d.system.erase(&messages.EraseRecord{Address: addressOf(history.KeyOf(change), change.GetName()), Change: change}).Wait(ctx)
}
