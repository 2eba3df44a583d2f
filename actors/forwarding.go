package actors

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// An account that is moved leaves the mark that an erased one does, so that Adopt
// does not bring it back. While the mark's label names a record, letters go on there.
//
// A letter is always stored in the mailbox that it was sent to, since an Update
// cannot wait to look for a mark. Its sender moves it on afterwards, and in case
// that one dies first, so does the recipient's next join. Each move also rewrites
// the mark, on the version that it read, so no two moves take the same letter.

// accountNamed returns the key of the record that a mailbox belongs to.
func accountNamed(name string) storage.Key { return storage.Key{Space: storage.Accounts, Name: name} }

// forwarding is an account's mark. Accounts go by the names of their records.
type forwarding struct {
	from, to string // to is empty unless letters go on
	version  storage.Version
}

func (s *store) forwardingOf(from string) (forwarding, error) {
	stored, err := s.vault.Read(s.ctx(), names.ErasedMark(accountNamed(from)))
	var head record.Head
	if err == nil {
		head, _, err = record.ParseHead(stored.Data)
	}
	if vault.Unusable(err) {
		return forwarding{from: from, version: storage.AnyVersion}, nil
	}
	return forwarding{from, head.Header.GetLabel(), stored.Version}, err
}

// pointTo returns the write that has letters go on to an account, or with "" stay.
func (f forwarding) pointTo(to string) storage.Write {
	return history.Mark(accountNamed(f.from), to, f.version)
}

// writeAfresh commits what plan gives, and plans again if a record has changed since it was read.
func (s *store) writeAfresh(plan func() ([]storage.Write, error), along ...commit.Companion) error {
	const mostTries = 20
	for try := 1; ; try++ {
		writes, err := plan()
		if err != nil || len(writes) == 0 {
			return err
		}
		switch err := s.queue.Do(&commit.Job{Writes: writes, Along: along}); {
		case err == nil:
			s.lettersLanded(writes)
			return nil
		case !errors.Is(err, errs.Conflict):
			return err
		case try == mostTries:
			return errs.New(errs.Busy, "other servers keep changing it; try again")
		}
	}
}

// moveLetters returns the writes that move letters to another mailbox, as many
// as there is room for. One that cannot be read stays where it is.
func (s *store) moveLetters(from, to string, room int) (writes []storage.Write, err error) {
	keys, err := s.vault.List(s.ctx(), storage.Mail, from)
	for _, key := range keys[:min(len(keys), max(room, 0))] {
		stored, err := s.vault.Read(s.ctx(), key)
		if vault.Unusable(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		writes = append(writes, history.Put(storage.Key{Space: storage.Mail, Name: to, Item: key.Item}, stored.Data))
		writes = append(writes, storage.Write{Key: key, Base: stored.Version, Delete: true})
	}
	return writes, err
}

// forwardMail moves on the letters of an account that has been moved.
func (s *store) forwardMail(from string) error {
	return s.writeAfresh(func() ([]storage.Write, error) {
		f, err := s.forwardingOf(from)
		if err != nil || f.to == "" {
			return nil, err
		}
		// A build that had no mail may have given the key an account, and left the mark.
		if taken, err := s.vault.Exists(s.ctx(), accountNamed(from)); err != nil || taken {
			return nil, err
		}
		waiting, err := s.vault.List(s.ctx(), storage.Mail, f.to)
		if err != nil {
			return nil, err
		}
		writes, err := s.moveLetters(from, f.to, mailboxSize-len(waiting))
		if len(writes) == 0 {
			return nil, err
		}
		return append(writes, f.pointTo(f.to)), err
	})
}

// forwardSoon is forwardMail in the background. After a failure, the letters
// wait for their recipient's next join.
func (s *store) forwardSoon(from string) {
	if s.post != nil {
		s.counting.Do(s.requests.Begin("forward mail", ""), func() error { return s.forwardMail(from) })
	}
}

// stillForwarding returns the marks, of those among some accounts', that lead to an account.
func (s *store) stillForwarding(among []string, to string) (marks []forwarding, err error) {
	for _, from := range among {
		f, err := s.forwardingOf(from)
		if err != nil {
			return nil, err
		}
		if f.to == to {
			marks = append(marks, f)
		}
	}
	return marks, nil
}

// redirect returns the writes that have all letters for an account go to its new
// record, and the names that they come by.
func (s *store) redirect(earlier []string, from, to string) (writes []storage.Write, movedFrom []string, err error) {
	marks, err := s.stillForwarding(earlier, from)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range append(marks, forwarding{from: from, version: storage.AnyVersion}) {
		if f.from != to {
			writes, movedFrom = append(writes, f.pointTo(to)), append(movedFrom, f.from)
		}
	}
	own, err := s.forwardingOf(to)
	if own.to != "" {
		writes = append(writes, own.pointTo(""))
	}
	return writes, movedFrom, err
}

// followMoves precedes the mail of a join. It fetches the letters to the account's
// earlier keys. A new account under a key that was moved is stored at once,
// together with the end of the forwarding.
func (r *liveRecord) followMoves() error {
	s := r.store
	for _, from := range r.Header().GetMovedFrom() {
		s.awaitLetters(from)
		if err := s.forwardMail(from); err != nil {
			s.Report.Fail("forwarding mail to "+r.name(), err)
		}
	}
	if r.Header() != nil {
		return nil
	}
	f, err := s.forwardingOf(r.Key.Name)
	if err != nil || f.to == "" {
		return err
	}
	if err := s.forwardMail(f.from); err != nil {
		return err
	}
	f.version = storage.AnyVersion
	r.Queue.Publish(commit.Change{Entry: &r.Entry, Writes: []storage.Write{f.pointTo("")}, Amend: func(*messages.Header) {}})
	return r.commitNow(event.Request)
}

// endForwarding precedes an account's erasure. Afterwards no mark leads from it
// or names it, and the letters that were on their way to it are gone.
func (r *liveRecord) endForwarding(lettersSent uint64) error {
	if !r.address.GetAccount() {
		return nil
	}
	s := r.store
	head, err := s.vault.Head(s.ctx(), r.Key, false)
	if err != nil && !vault.Unusable(err) {
		return err
	}
	for _, from := range head.Header.GetMovedFrom() {
		if err := s.storeLetters(from); err != nil {
			return err
		}
	}
	return s.writeAfresh(func() (writes []storage.Write, err error) {
		marks, err := s.stillForwarding(head.Header.GetMovedFrom(), r.Key.Name)
		if err != nil {
			return nil, err
		}
		for _, f := range marks {
			letters, err := s.vault.List(s.ctx(), storage.Mail, f.from)
			if err != nil {
				return nil, err
			}
			letters = slices.DeleteFunc(letters, func(key storage.Key) bool { return s.post.sentAfter(key, lettersSent) })
			writes = append(append(writes, history.Remove(letters...)...), f.pointTo(""))
		}
		own, err := s.forwardingOf(r.Key.Name)
		if own.to != "" {
			writes = append(writes, own.pointTo(""))
		}
		return writes, err
	})
}
