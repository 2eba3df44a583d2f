package seats

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Letters is one kind of mail.
type Letters struct {
	Name string
	schema.Schema
	// Apply applies a letter, which is read only, to its recipient.
	Apply func(letter, recipient *live.Scope) error
}

// Receipts is the part of a profile that remembers applied letters' idempotency
// keys, each until a time in Unix nanoseconds.
var Receipts = state.NewTable[int64]("savepoint.receipts", nil, state.Options{})

const (
	receiptsKept = 7 * 24 * time.Hour
	// roundBytes bounds the letters that are in memory at once.
	roundBytes = 16 << 20
)

type letter struct {
	key  storage.Key
	kind *Letters
	root *state.Root
}

func (s *Seat) takesMail() bool { return s.account && len(s.kind.Mail) > 0 }

// withReceipts returns root with the receipts of another state added. Its own
// stay, since that state may be older, or stand in for one that is damaged.
func (s *Seat) withReceipts(root, from *state.Root) *state.Root {
	if len(s.kind.Mail) == 0 {
		return root
	}
	var kept, other state.Draft
	kept.Begin(root, true)
	other.Begin(from, false)
	for receipt, until := range Receipts.All(&other) {
		if own, _ := Receipts.Get(&kept, receipt); own < until {
			Receipts.Set(&kept, receipt, until)
		}
	}
	return kept.End()
}

func (s *Seat) expectMail() {
	if s.takesMail() && !s.mailDue.Swap(true) {
		s.begin("deliver mail to", deliverMail).Then(func(err error) {
			if err != nil {
				s.mailDue.Store(false)
			}
		})
	}
}

// Deliver is the actor's step that applies waiting letters to a player who is here.
func (s *Seat) Deliver(op *Op) (awaited *Op) {
	s.mailDue.Store(false)
	if s.Root() == nil || s.currentHandle() == nil {
		op.Finish(nil)
		return nil
	}
	s.home.IO.Do(op, func() error {
		s.collectMail()
		return nil
	})
	return op
}

// collectMail applies the letters in the mailbox. Each is deleted by the
// commit that stores its effect. After a failure they are tried again.
func (s *Seat) collectMail() {
	letters, more, err := s.readMail()
	if err == nil && len(letters) > 0 {
		err = s.withObjects(func() error { return s.applyAll(letters) })
		s.Queue.Save(&s.Entry, commit.Mark{}, event.Request, s.home.Env.Requests.Begin("save", s.Name))
	}
	switch {
	case s.Root() == nil || s.Realm.Err() != nil:
	case err != nil:
		s.home.Env.Report.Fail("delivering mail to "+s.name(), err)
		s.mailFailed.Store(true)
		s.retryLater()
	case more:
		s.expectMail()
	}
}

// withObjects runs change between the hooks, if the game's objects hold the state.
func (s *Seat) withObjects(change func() error) error {
	if handle := s.currentHandle(); s.hooked.Load() == nil && (handle == nil || handle.bound.Load() != s || handle.Hooks.AfterLoad == nil) {
		return change()
	}
	op := &Op{}
	s.home.Env.Hooks.Add(op, func() {
		op.Run(func() error {
			if err := s.CaptureNow(event.Request); err != nil {
				return err
			}
			// Objects that are on their way out are not refreshed, nor copied in again.
			s.hooked.Store(nil)
			defer s.RefreshNow()
			return change()
		})
	})
	return op.Result()
}

func (s *Seat) readMail() (letters []letter, more bool, err error) {
	// Until earlier deletes are durable, applied letters would be listed again.
	if s.mailApplied {
		if err := s.Queue.Do(&commit.Job{Entry: &s.Entry, Cause: event.Retry}); err != nil {
			return nil, false, err
		}
		s.mailApplied = false
	}
	v := s.home.Vault
	keys, err := v.List(v.Context(), storage.Mail, s.Key.Name)
	if err != nil || len(keys) == 0 {
		return nil, false, err
	}
	heads, err := v.Heads(v.Context(), keys)
	if err != nil {
		return nil, false, err
	}
	slices.SortFunc(heads, func(a, b vault.Listed) int {
		return cmp.Or(cmp.Compare(a.Header.GetSavedAt(), b.Header.GetSavedAt()), cmp.Compare(a.Header.GetRevision(), b.Header.GetRevision()))
	})
	var size int64
	for _, head := range heads {
		if size >= roundBytes {
			return letters, true, nil
		}
		if s.undeliverable[head.Key.Item] {
			continue
		}
		switch read, err := s.readLetter(head); {
		case err == nil:
			letters, size = append(letters, read), size+head.Size
		case vault.Unreadable(err):
			s.setAside(head.Key, head.Header.GetLabel(), err)
		case !errors.Is(err, errs.NotFound):
			return nil, false, err
		}
	}
	return letters, false, nil
}

func (s *Seat) readLetter(head vault.Listed) (letter, error) {
	kind := s.kind.Mail[head.Header.GetLabel()]
	if head.Err != nil || kind == nil {
		return letter{}, cmp.Or(head.Err, errs.New(errs.InvalidInput, "Config.Mail does not list it"))
	}
	stored, err := s.home.Vault.Read(s.home.Vault.Context(), head.Key)
	if err != nil {
		return letter{}, err
	}
	root, _, err := kind.Load(stored.Data)
	return letter{head.Key, kind, root}, err
}

// setAside leaves a letter in the mailbox until the player's next join.
func (s *Seat) setAside(key storage.Key, kind string, err error) {
	if s.undeliverable == nil {
		s.undeliverable = map[string]bool{}
	}
	s.undeliverable[key.Item] = true
	s.home.Env.Report.Diagnose(event.MailUndeliverable, kind, "a letter of kind %q stays in the mailbox of %s: %v", kind, s.name(), err)
}

func (s *Seat) applyAll(letters []letter) error {
	now := s.Realm.Clock.Now().UnixNano()
	for i, l := range letters {
		var refusal error
		err := live.Update(&s.Holder, live.Plain, func(scope *live.Scope) error {
			if i == 0 {
				dropExpired(scope.Draft(), now)
			}
			if refusal = l.apply(scope, now); refusal != nil {
				return refusal
			}
			return scope.Attach(live.Rider{Entry: &s.Entry, Writes: history.Remove(l.key)})
		})
		if s.mailApplied = s.mailApplied || err == nil; refusal != nil {
			s.setAside(l.key, l.kind.Name, refusal)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func dropExpired(draft *state.Draft, now int64) {
	for receipt, until := range Receipts.All(draft) {
		if until <= now {
			Receipts.Delete(draft, receipt)
		}
	}
}

func (l letter) apply(recipient *live.Scope, now int64) error {
	if receipt, _, keyed := strings.Cut(l.key.Item, "-"); keyed {
		if until, _ := Receipts.Get(recipient.Draft(), receipt); until > now {
			return nil
		}
		Receipts.Set(recipient.Draft(), receipt, now+int64(receiptsKept))
	}
	return errs.Guard(errs.InvalidInput, "its handler", func() error {
		_, err := live.Detached(l.root, false, func(contents *live.Scope) error { return l.kind.Apply(contents, recipient) })
		return err
	})
}
