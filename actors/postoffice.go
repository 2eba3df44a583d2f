package actors

import (
	"maps"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

const mailboxSize = 1000

// postOffice is the actor that keeps count of the mailboxes, and lets a letter in
// if there is room. Letters that wait for one mailbox share a listing of it.
type postOffice struct {
	store *store
	// boxes are those that are busy or nearly full. The map is too large to clone
	// for each message, so it is changed by an effect.
	boxes map[string]mailbox
}

// mailbox is what is known of one. Its slices are never changed in place.
type mailbox struct {
	items  []string // listed or let in
	flying []string // let in, and not yet answered
	// sends are the SendLetters that had not ended by the last listing. Those in
	// waiting have yet to be let in.
	sends   []*Op
	waiting []envelope
	// counting is the listing under way, if any. covered is how many letters waited
	// when it began, and it answers only those. It may miss the letters in recent,
	// which were unsaved then or let in since. recount asks for another listing.
	counting *Op
	covered  int
	recent   []string
	recount  bool
}

func (o *postOffice) Receive(c *actorContext) {
	addressed, ok := c.Message.(interface{ GetMailbox() string })
	if !ok {
		o.stop(c, c.Err())
		return
	}
	name, op := addressed.GetMailbox(), c.Op
	box, known := o.boxes[name]
	switch m := c.Message.(type) {
	case *messages.SendLetter:
		box.waiting, box.sends = append(box.waiting, c.Envelope), append(box.sends, op)
	case *messages.LetterPosted:
		box.letIn(m.GetItem())
		c.When(op, &messages.LetterSaved{Mailbox: name, Item: m.GetItem(), Uncounted: true})
	case *messages.LetterSaved:
		box.flying, box.recount = without(box.flying, m.GetItem()), box.recount || m.GetUncounted()
		if c.Err() != nil {
			box.items = without(box.items, m.GetItem())
		}
	case *messages.CountMail:
		box.recount = known
	case *messages.MailCounted:
		o.counted(c, &box, m)
	case *messages.AwaitLetters:
		sends := box.sends
		c.Do(func() { op.Follow(sends...) })
	default:
		panic(unexpected(m))
	}
	if box.counting == nil && (len(box.waiting) > 0 || box.recount) {
		o.count(c, name, &box)
	}
	c.Do(func() { o.keep(name, box) })
}

func without(items []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(other string) bool { return other == item })
}

func (b *mailbox) letIn(item string) {
	b.items, b.flying = append(b.items, item), append(b.flying, item)
	if b.counting != nil {
		b.recent = append(b.recent, item)
	}
}

// keep stores a box, or forgets one that is quiet, and publishes whether it is full.
func (o *postOffice) keep(name string, box mailbox) {
	if o.boxes[name] = box; box.counting == nil && len(box.flying) == 0 && len(box.items) < mailboxSize/2 {
		delete(o.boxes, name)
	}
	published := &o.store.post.full
	if isFull := len(box.items) >= mailboxSize; isFull != (*published.Load())[name] {
		full := maps.Clone(*published.Load())
		if full[name] = true; !isFull {
			delete(full, name)
		}
		published.Store(&full)
	}
}

func (o *postOffice) count(c *actorContext, name string, box *mailbox) {
	s, waiting, flying, counted := o.store, box.waiting, box.flying, &messages.MailCounted{Mailbox: name}
	box.counting, box.covered, box.recent, box.recount = s.begin(c, "count mail", ""), len(waiting), slices.Clone(flying), false
	c.Go(s.counting, counted, func(*beside) error {
		keys, err := s.vault.List(s.ctx(), storage.Mail, name)
		for _, key := range keys {
			counted.Items = append(counted.Items, key.Item)
		}
		for _, request := range waiting {
			if send := request.Message.(*messages.SendLetter); !send.GetDuringErase() && s.hasTwin(keys, flying, send.GetItem()) {
				counted.Repeats = append(counted.Repeats, send.GetItem())
			}
		}
		return err
	})
}

// hasTwin reports whether a durable letter among stored has the idempotency key
// of item. One that is still flying may yet be lost, so it does not count; the
// recipient drops whichever of the two is second.
func (s *store) hasTwin(stored []storage.Key, flying []string, item string) bool {
	receipt, _, keyed := strings.Cut(item, "-")
	return keyed && slices.ContainsFunc(stored, func(key storage.Key) bool {
		if !strings.HasPrefix(key.Item, receipt) || slices.Contains(flying, key.Item) {
			return false
		}
		// A killed process may have left it unsynced. A read makes it durable; a list does not.
		twin, err := s.vault.Read(s.ctx(), key)
		return err == nil && !twin.Unsynced
	})
}

// counted answers the letters that the listing was for. If it has failed, the old count stands.
func (o *postOffice) counted(c *actorContext, box *mailbox, m *messages.MailCounted) {
	answered, counting := box.waiting[:box.covered], box.counting
	box.sends = slices.DeleteFunc(slices.Clone(box.sends), func(send *Op) bool { return !send.IsOpen() })
	if c.Err() == nil {
		box.items = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.GetItems(), box.recent))))
	}
	box.waiting, box.counting, box.recent = slices.Clone(box.waiting[box.covered:]), nil, nil
	for _, request := range answered {
		switch send := request.Message.(*messages.SendLetter); {
		case c.Err() != nil || slices.Contains(m.GetRepeats(), send.GetItem()):
			c.Finish(request.Op, c.Err())
		case len(box.items) >= mailboxSize:
			c.Finish(request.Op, errMailboxFull(send.GetAccount()))
		default:
			box.letIn(send.GetItem())
			c.When(request.Op, &messages.LetterSaved{Mailbox: m.GetMailbox(), Item: send.GetItem()})
			c.Do(func() { o.dispatch(send, request.Op) })
		}
	}
	c.Finish(counting, nil)
}

func errMailboxFull(account string) error {
	return errs.New(errs.Overloaded, "the mailbox of %q holds %d letters; it takes more after the player's next join", account, mailboxSize)
}

// dispatch has the outbox carry a letter, and so go on trying if its save fails.
func (o *postOffice) dispatch(send *messages.SendLetter, op *Op) {
	write := storage.Write{Key: storage.Key{Space: storage.Mail, Name: send.GetMailbox(), Item: send.GetItem()}, Data: send.GetData()}
	outbox := readyRecord(&o.store.outbox)
	if outbox == nil || outbox.Queue.Publish(commit.Change{Entry: &outbox.Entry, Writes: []storage.Write{write}}) != nil {
		op.Finish(errs.New(errs.Closed, "the runtime is closing"))
		return
	}
	outbox.askToSave(event.Request).Then(op.Finish)
}

func (o *postOffice) stop(c *actorContext, reason error) {
	for _, box := range o.boxes {
		c.Finish(box.counting, reason)
		for _, request := range box.waiting {
			c.Finish(request.Op, reason)
		}
	}
}
