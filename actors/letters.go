package actors

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// mostCarried bounds the letters that wait for one record's commit.
const mostCarried = 1 << 16

// Letters is one kind of mail.
type Letters struct {
	Name string
	schema.Schema
	// Apply applies a letter, which is read only, to its recipient.
	Apply func(letter, recipient *live.Scope) error
}

// Letter is a letter to send.
type Letter struct {
	Kind     *Letters
	Contents *state.Root
	To, Key  string
}

// post is the post office as its senders see it.
//
// A letter is a record in the Mail space. Its item is the hash of its idempotency
// key and "-", if it has one; then this runtime's random stamp; then its number.
type post struct {
	office  ref
	stamp   string
	sent    atomic.Uint64
	erasing atomic.Int64 // Erases under way
	full    atomic.Pointer[map[string]bool]
}

func (s *store) definePostOffice() *ref {
	const stampLength = 14 // 70 bits
	s.post = &post{stamp: strings.ToLower(rand.Text()[:stampLength])}
	s.post.full.Store(&map[string]bool{})
	return supervisors.Define(&s.post.office, "post office", &postOffice{store: s, boxes: map[string]mailbox{}})
}

// sentAfter reports whether a record is a letter of this runtime's whose number
// is above count. p may be nil.
func (p *post) sentAfter(key storage.Key, count uint64) bool {
	if p == nil || key.Space != storage.Mail {
		return false
	}
	_, number, ours := strings.Cut(key.Item, p.stamp)
	nth, _ := strconv.ParseUint(number, 16, 64)
	return ours && nth > count
}

// LettersCalled returns a kind of mail, or nil.
func (s *System) LettersCalled(name string) *Letters { return s.kinds.Profile.Mail[name] }

// seal returns the write that stores a letter, and the outbox.
func (s *System) seal(l Letter) (write storage.Write, outbox *liveRecord, err error) {
	if err := CheckAccount(l.To); err != nil {
		return write, nil, err
	}
	outbox = readyRecord(&s.machine.outbox)
	if err := s.admit(); err != nil {
		return write, nil, err
	} else if outbox == nil || outbox.Carrying() >= mostCarried {
		return write, nil, errOverloaded
	}
	var encoder state.Encoder
	body, err := encoder.Encode(l.Contents, l.Kind.Limit)
	if err != nil {
		return write, nil, err
	}
	post, header := s.machine.post, rules.NextHeader(nil, l.To, "", s.Clock.Now())
	header.Label, header.Revision = l.Kind.Name, post.sent.Add(1)
	l.Kind.Stamp(header, nil)
	write.Key = storage.Key{Space: storage.Mail, Name: names.Account(l.To).Name, Item: fmt.Sprintf("%s%012x", post.stamp, header.GetRevision())}
	if l.Key != "" {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q%s", l.Kind.Name, l.Key))
		write.Key.Item = hex.EncodeToString(sum[:16]) + "-" + write.Key.Item
	}
	write.Data, err = record.Build(header, nil, body, l.Kind.Limit)
	return write, outbox, err
}

// Send sends a letter on its own.
func (s *System) Send(l Letter) *Op {
	write, _, err := s.seal(l)
	if err != nil {
		return supervisors.Ended(err)
	}
	post := s.machine.post
	send := &messages.SendLetter{Mailbox: write.Key.Name, Item: write.Key.Item, Account: l.To, Data: write.Data, DuringErase: post.erasing.Load() > 0}
	return post.office.Ask(send, s.requests.Begin("send mail to", l.To))
}

// SendIn sends a letter with the changes of a running Update. That cannot wait
// for the storage, so it goes by what was last known of the mailbox.
func (s *System) SendIn(scope *live.Scope, l Letter) error {
	write, outbox, err := s.seal(l)
	if err != nil {
		return err
	}
	post, key := s.machine.post, write.Key
	if (*post.full.Load())[key.Name] {
		post.office.Tell(&messages.CountMail{Mailbox: key.Name})
		return errMailboxFull(l.To)
	}
	// The sender carries it where it can, so that the sender's saves cover it.
	carrier := &outbox.Entry
	if sender := scope.Holder(); sender != nil && sender.Queue == outbox.Queue {
		carrier = &sender.Entry
	}
	if carrier.Carrying() >= mostCarried {
		return errOverloaded
	}
	return scope.Attach(live.Extra{Entry: carrier, Writes: []storage.Write{write}, Published: func(carrier *commit.Entry) {
		// The post office gets an Op of its own, since it ends those that it cannot take.
		saved := &Op{}
		carrier.Owner.(*liveRecord).askToSave(event.Request).Then(saved.Finish)
		post.office.Ask(&messages.LetterPosted{Mailbox: key.Name, Item: key.Item}, saved)
	}})
}

// lettersLanded follows a commit. It wakes the recipients of new letters, and has
// the mailboxes that letters have left counted again.
func (s *store) lettersLanded(writes []storage.Write) {
	unattended := map[string]bool{}
	for i := range writes {
		switch key := writes[i].Key; {
		case key.Space != storage.Mail || s.post == nil:
		case writes[i].Delete:
			s.post.office.Tell(&messages.CountMail{Mailbox: key.Name})
		default:
			r := s.find(accountNamed(key.Name))
			if r != nil {
				r.actor.Tell(&messages.MailArrived{})
			}
			if (r == nil || r.Root() == nil) && !unattended[key.Name] {
				unattended[key.Name] = true
				s.forwardSoon(key.Name)
			}
		}
	}
}

// awaitLetters waits for the Sends to a mailbox so far. Their senders hear of any failure.
func (s *store) awaitLetters(mailbox string) {
	if s.post != nil {
		_ = s.post.office.Ask(&messages.AwaitLetters{Mailbox: mailbox}, &Op{}).Result()
	}
}

// storeLetters makes all the letters to a mailbox so far durable, those that wait
// for a retry too, so that none can land after an Erase.
func (s *store) storeLetters(mailbox string) error {
	if s.post == nil {
		return nil
	}
	s.awaitLetters(mailbox)
	for _, holder := range s.records.All() {
		if holder.Queue != nil && holder.Carries(storage.Mail, mailbox) {
			if err := recordOf(holder).commitNow(event.Retry); err != nil && holder.Carries(storage.Mail, mailbox) {
				return errs.New(errs.StorageFailed, "a letter to it is still on its way: %w", err)
			}
		}
	}
	return nil
}
