package actors

import (
	"cmp"
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// roundBytes bounds the letters that are in memory at once.
const roundBytes = 16 << 20

type letter struct {
	key     storage.Key
	kind    *Letters
	root    *state.Root
	version storage.Version
}

func (r *liveRecord) takesMail() bool { return r.address.GetAccount() && len(r.kind.Mail) > 0 }

// collectMail applies one round of the letters in the mailbox. Each is deleted by
// the commit that stores its effect.
func (r *liveRecord) collectMail(round *messages.MailDelivered) {
	letters, err := r.readMail(round)
	if err == nil && len(letters) > 0 {
		apply := func() error { return r.applyAll(letters, round) }
		if r.HasObjects() {
			applied := &Op{}
			r.Shared.Polls.Add(applied, func() error { return live.BetweenHooks([]*live.Holder{&r.Holder}, apply) })
			err = applied.Result()
		} else {
			err = apply()
		}
		r.Queue.Save(&r.Entry, nil, event.Request, r.store.requests.Begin("save", r.Name))
	}
	if r.Root() == nil || r.Shared.Err() != nil {
		round.More = false
	} else if round.Failed = err != nil; round.GetFailed() {
		r.Shared.Report.Fail("delivering mail to "+r.name(), err)
	}
}

func (r *liveRecord) readMail(round *messages.MailDelivered) (letters []letter, err error) {
	// Until earlier deletes are durable, applied letters would be listed again.
	if round.GetApplied() {
		if err := r.commitNow(event.Retry); err != nil {
			return nil, err
		}
		round.Applied = false
	}
	heads, err := r.store.vault.HeadsIn(r.store.ctx(), storage.Mail, r.Key.Name, func(key storage.Key) bool {
		if history.IsOrder(key) {
			r.store.obey(key)
			return false
		}
		return r.takesMail()
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(heads, func(a, b vault.Listed) int {
		return cmp.Or(cmp.Compare(a.Header.GetSavedAt(), b.Header.GetSavedAt()), cmp.Compare(a.Header.GetRevision(), b.Header.GetRevision()))
	})
	var size int64
	for _, head := range heads {
		if round.More = size >= roundBytes; round.GetMore() {
			break
		}
		if slices.Contains(round.GetSetAside(), head.Key.Item) {
			continue
		}
		switch read, err := r.readLetter(head); {
		case err == nil:
			letters, size = append(letters, read), size+head.Size
		case vault.Unreadable(err):
			r.setAside(round, head.Key, head.Header.GetLabel(), err)
		case !errors.Is(err, errs.NotFound):
			return nil, err
		}
	}
	return letters, nil
}

func (r *liveRecord) readLetter(head vault.Listed) (letter, error) {
	kind := r.kind.Mail[head.Header.GetLabel()]
	if head.Err != nil || kind == nil {
		return letter{}, cmp.Or(head.Err, errs.New(errs.InvalidInput, "Config.Mail does not list it"))
	}
	stored, err := r.store.vault.Read(r.store.ctx(), head.Key)
	if err != nil {
		return letter{}, err
	}
	root, _, err := kind.Load(stored.Data)
	return letter{head.Key, kind, root, stored.Version}, err
}

// setAside leaves a letter in the mailbox until the player's next join.
func (r *liveRecord) setAside(round *messages.MailDelivered, key storage.Key, kind string, err error) {
	round.SetAside = append(round.SetAside, key.Item)
	r.Shared.Report.Diagnose(event.MailUndeliverable, kind, "a letter of kind %q stays in the mailbox of %s: %v", kind, r.name(), err)
}

func (r *liveRecord) applyAll(letters []letter, round *messages.MailDelivered) error {
	book := receiptBook{now: r.Shared.Clock.Now().UnixNano(), mayReturn: r.store.vault.BringsLettersBack()}
	for i, l := range letters {
		var refusal error
		scope := new(live.Scope)
		err := scope.Update(&r.Holder, func() error {
			if i == 0 {
				book.tidy(scope.Draft())
			}
			if book.enter(scope.Draft(), l.key.Item) {
				if refusal = l.apply(scope); refusal != nil {
					return refusal
				}
			}
			removal := history.Remove(l.key)
			if r.Owned {
				removal[0].Base = l.version // a failover may yet take the letter back, and its sender's payment with it
			}
			return scope.Attach(live.Extra{Entry: &r.Entry, Writes: removal})
		})
		switch {
		case err == nil:
			round.Applied = true
		case refusal != nil || errors.Is(err, errs.InvalidInput):
			r.setAside(round, l.key, l.kind.Name, err)
		default:
			return err
		}
	}
	return nil
}

func (l letter) apply(recipient *live.Scope) error {
	return errs.Guard(errs.InvalidInput, "its handler", func() error {
		_, err := live.Detached(l.root, false, func(contents *live.Scope) error { return l.kind.Apply(contents, recipient) })
		return err
	})
}
