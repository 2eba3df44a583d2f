package seats

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

const (
	mailboxSize = 1000
	// mostCarried bounds the letters that wait for one record's commit.
	mostCarried = 1 << 16
	postWorkers = 32
)

// Post sends letters. A letter is a record in the Mail space; its Item is
// random, after the hash of its idempotency key and "-" if it has one.
type Post struct {
	home *Home
	// outbox carries the letters that go with no other change.
	outbox *Handle
	pool   *supervisors.Pool
	sent   atomic.Uint64

	mu    sync.Mutex
	boxes map[string]*mailbox
}

// mailbox is what is known of one that is busy or nearly full.
type mailbox struct {
	listing    chan struct{} // held across I/O, where a mutex would stop virtual time
	users      int
	recounting bool
	listedAt   uint64          // Post.sent as the last listing began
	flying     map[string]bool // admitted, and not yet answered
	items      map[string]bool // listed or admitted
}

func newPost(h *Home) *Post {
	p := &Post{home: h, pool: supervisors.NewPool(postWorkers), boxes: map[string]*mailbox{}}
	if len(h.Env.Profile.Mail) > 0 && h.Person == "" {
		p.outbox = h.own(Address{Kind: &h.Env.Outbox})
	}
	return p
}

// Envelope is a letter to send.
type Envelope struct {
	Kind     *Letters
	Contents *state.Root
	To, Key  string
}

func (p *Post) seal(e Envelope) (write storage.Write, err error) {
	if err := names.Check("account key", e.To, names.MaxAccountKey); err != nil {
		return write, err
	}
	if outbox, _ := p.outbox.Seat(); outbox == nil || outbox.Carrying() >= mostCarried {
		return write, ErrOverloaded
	}
	var encoder state.Encoder
	body, err := encoder.Encode(e.Contents, e.Kind.Limit)
	if err != nil {
		return write, err
	}
	header := rules.NextHeader(nil, e.To, "", p.home.Env.Clock.Now())
	header.Label, header.Revision = e.Kind.Name, p.sent.Add(1)
	e.Kind.Stamp(header, nil)
	write.Key = storage.Key{Space: storage.Mail, Name: names.Account(e.To).Name, Item: strings.ToLower(rand.Text())}
	if e.Key != "" {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q%s", e.Kind.Name, e.Key))
		write.Key.Item = hex.EncodeToString(sum[:16]) + "-" + write.Key.Item
	}
	write.Data, err = record.Build(header, nil, body, e.Kind.Limit)
	return write, err
}

// Send sends a letter on its own.
func (p *Post) Send(e Envelope) *Op {
	write, err := p.seal(e)
	if err != nil {
		return supervisors.Ended(err)
	}
	op := p.home.Env.Requests.Begin("send mail to", e.To)
	admitted, asked := &Op{}, p.sent.Load()
	var fresh bool
	admitted.Then(func(err error) {
		outbox, _ := p.outbox.Seat()
		if err != nil || outbox == nil {
			op.Finish(cmp.Or(err, p.home.Vault.Err()))
			return
		}
		if fresh && p.home.Queue.Publish(commit.Change{Entry: &outbox.Entry, Writes: []storage.Write{write}}) != nil {
			op.Finish(outbox.Absence())
			return
		}
		p.follow(write.Key, outbox.Save(event.Request)).Then(op.Finish)
	})
	p.pool.Do(admitted, func() (err error) {
		fresh, err = p.admit(write.Key, e.To, asked)
		return err
	})
	return op
}

// admit makes room for a letter, unless one with its idempotency key is stored.
func (p *Post) admit(key storage.Key, to string, asked uint64) (fresh bool, err error) {
	take := func(box *mailbox) error {
		if err := box.checkRoom(to); err != nil {
			return err
		}
		box.admit(key.Item)
		return nil
	}
	twin := key
	err = p.withCount(key.Name, asked, func(box *mailbox) error {
		if twin.Item = box.twinOf(key.Item); twin.Item != "" {
			return nil
		}
		return take(box)
	})
	if err != nil || twin.Item == "" {
		return true, err
	}
	// A killed process may have left the twin unsynced. A read makes it durable; a list does not.
	if stored, err := p.home.Vault.Read(p.home.Vault.Context(), twin); err == nil && !stored.Unsynced {
		return false, nil
	}
	return true, p.withCount(key.Name, 0, take)
}

// SendIn sends a letter with the changes of a running Update. That cannot wait
// for the storage, so it goes by what was last known of the mailbox.
func (p *Post) SendIn(scope *live.Scope, e Envelope) error {
	write, err := p.seal(e)
	if err != nil {
		return err
	}
	name := write.Key.Name
	p.mu.Lock()
	if box := p.boxes[name]; box != nil {
		err = box.checkRoom(e.To)
	}
	p.mu.Unlock()
	if err != nil {
		p.recount(name)
		return err
	}
	outbox, _ := p.outbox.Seat()
	if outbox == nil {
		return live.ErrClosed
	}
	// The sender carries it where it can, so that the sender's saves cover it.
	carrier := &outbox.Entry
	if sender := scope.Holder(); sender != nil && sender.Queue == outbox.Queue {
		carrier = &sender.Entry
	}
	if carrier.Carrying() >= mostCarried {
		return ErrOverloaded
	}
	return scope.Attach(live.Rider{Entry: carrier, Writes: []storage.Write{write}, Published: func(carrier *commit.Entry) {
		p.mu.Lock()
		p.box(name).admit(write.Key.Item)
		p.mu.Unlock()
		p.follow(write.Key, carrier.Owner.(*Seat).Save(event.Request)).Then(func(error) { p.recount(name) })
	}})
}

// follow counts a letter as flying until save ends.
func (p *Post) follow(key storage.Key, save *Op) *Op {
	save.Then(func(err error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		box := p.box(key.Name)
		if delete(box.flying, key.Item); err != nil {
			delete(box.items, key.Item)
		}
		p.tidy(key.Name)
	})
	return save
}

// landed wakes the recipients of letters that are now durable.
func (p *Post) landed(writes []storage.Write) {
	for i := range writes {
		if name := writes[i].Key.Name; writes[i].Delete {
			p.recountKnown(name)
		} else if s := p.home.Find(storage.Key{Space: storage.Accounts, Name: name}); s != nil {
			s.expectMail()
		}
	}
}

func (p *Post) recountKnown(name string) {
	p.mu.Lock()
	known := p.boxes[name] != nil
	p.mu.Unlock()
	if known {
		p.recount(name)
	}
}

// recount lists a mailbox in the background. If that fails, the old count stands.
func (p *Post) recount(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if box := p.box(name); !box.recounting {
		box.recounting = true
		p.pool.Do(p.home.Env.Requests.Begin("count mail", ""), func() error {
			return p.withCount(name, math.MaxUint64, func(*mailbox) error { return nil })
		})
	}
}

// withCount lists a mailbox and calls use, with p.mu held. Letters that wait
// share a listing: one that began after the asked'th letter was sealed will do.
func (p *Post) withCount(name string, asked uint64, use func(*mailbox) error) error {
	p.mu.Lock()
	box := p.box(name)
	box.users++
	p.mu.Unlock()
	box.listing <- struct{}{}
	defer func() { <-box.listing }()

	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.tidy(name)
	var err error
	if box.listedAt < asked {
		err = p.list(name, box)
	}
	if box.users--; err != nil {
		return err
	}
	return use(box)
}

// list needs p.mu, and gives it up meanwhile.
func (p *Post) list(name string, box *mailbox) error {
	box.recounting = false
	began, items := p.sent.Load(), maps.Clone(box.flying) // these may land too late for the list
	p.mu.Unlock()
	keys, err := p.home.Vault.List(p.home.Vault.Context(), storage.Mail, name)
	p.mu.Lock()
	if err != nil {
		return err
	}
	for _, key := range keys {
		items[key.Item] = true
	}
	maps.Copy(items, box.flying)
	box.items, box.listedAt = items, began
	return nil
}

// box and tidy need p.mu.
func (p *Post) box(name string) *mailbox {
	if p.boxes[name] == nil {
		p.boxes[name] = &mailbox{listing: make(chan struct{}, 1), flying: map[string]bool{}, items: map[string]bool{}}
	}
	return p.boxes[name]
}

func (p *Post) tidy(name string) {
	if box := p.boxes[name]; box.users == 0 && !box.recounting && len(box.flying) == 0 && len(box.items) < mailboxSize/2 {
		delete(p.boxes, name)
	}
}

func (b *mailbox) admit(item string) { b.flying[item], b.items[item] = true, true }

// twinOf returns a stored letter with item's idempotency key, or "". One that is
// still flying may yet be lost; the recipient drops whichever is second.
func (b *mailbox) twinOf(item string) string {
	receipt, _, keyed := strings.Cut(item, "-")
	if !keyed {
		return ""
	}
	for other := range b.items {
		if strings.HasPrefix(other, receipt) && !b.flying[other] {
			return other
		}
	}
	return ""
}

func (b *mailbox) checkRoom(account string) error {
	if len(b.items) < mailboxSize {
		return nil
	}
	return errs.New(errs.Overloaded, "the mailbox of %q holds %d letters; it takes more after the player's next join", account, mailboxSize)
}
