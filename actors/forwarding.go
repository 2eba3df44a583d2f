package actors

import (
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/commit"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// An account that is moved leaves the mark that an erased one does, so that Adopt
// does not bring it back. It also leaves a forwarding, by which letters go on.
//
// A letter is always stored in the mailbox that it was sent to, since an Update
// cannot wait to look for that. Its sender moves it on afterwards, and in case
// that one dies first, so does the recipient's next join. Each move also rewrites
// the forwarding, on the version that it read, so no two moves take the same letter.

// accountNamed returns the key of the record that a mailbox belongs to.
func accountNamed(name string) storage.Key { return storage.Key{Space: storage.Accounts, Name: name} }

func (s *store) forwardingOf(from string) (history.Forwarding, error) {
	return s.queue.Shelf.ForwardingOf(s.ctx(), from)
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
		if err != nil || f.To == "" {
			return nil, err
		}
		// A build that had no mail may have given the key an account, and left the forwarding.
		if taken, err := s.vault.Exists(s.ctx(), accountNamed(from)); err != nil || taken {
			return nil, err
		}
		waiting, err := s.vault.List(s.ctx(), storage.Mail, f.To)
		if err != nil {
			return nil, err
		}
		writes, err := s.moveLetters(from, f.To, mailboxSize-len(waiting))
		if len(writes) == 0 {
			return nil, err
		}
		return append(writes, f.PointTo(f.To, s.Clock.Now())), err
	})
}

// forwardSoon is forwardMail in the background. After a failure, the letters
// wait for their recipient's next join.
func (s *store) forwardSoon(from string) {
	if s.post != nil {
		s.counting.Do(s.requests.Begin("forward mail", ""), func() error { return s.forwardMail(from) })
	}
}

// redirect returns the writes that have all letters for an account go to its new
// record, and all the names that it has had. Those that others have taken since stay
// among them, since an erasure has to reach the backups from before the move.
func (s *store) redirect(earlier []string, from, to string) (writes []storage.Write, movedFrom []string, err error) {
	leading, err := s.queue.Shelf.StillForwarding(s.ctx(), earlier, from)
	for _, f := range append(leading, history.Forwarding{From: from, Version: storage.AnyVersion}) {
		if f.From != to {
			writes = append(writes, f.PointTo(to, s.Clock.Now()))
		}
	}
	movedFrom = slices.DeleteFunc(slices.Concat(earlier, []string{from}), func(name string) bool { return name == to })
	return append(writes, history.Mark(accountNamed(from))), movedFrom, err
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
	if err != nil || f.To == "" {
		return err
	}
	if err := s.forwardMail(f.From); err != nil {
		return err
	}
	f.Version = storage.AnyVersion
	return r.saveAside(func(*messages.Header) {}, f.End())
}

// endForwarding precedes an account's erasure. Afterwards no forwarding leads from it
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
		leading, err := s.queue.Shelf.StillForwarding(s.ctx(), head.Header.GetMovedFrom(), r.Key.Name)
		if err != nil {
			return nil, err
		}
		for _, f := range leading {
			letters, err := s.vault.List(s.ctx(), storage.Mail, f.From)
			if err != nil {
				return nil, err
			}
			letters = slices.DeleteFunc(letters, func(key storage.Key) bool { return s.post.sentAfter(key, lettersSent) })
			writes = append(append(writes, history.Remove(letters...)...), f.End())
		}
		own, err := s.queue.Shelf.EndForwardingFrom(s.ctx(), r.Key.Name)
		return append(writes, own...), err
	})
}
