package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Mark returns the write that notes that an account is erased or moved, so that Adopt
// does not bring it back.
func Mark(account storage.Key) storage.Write { return PutEmpty(names.ErasedMark(account)) }

// PutEmpty returns the write of a record whose key says all, such as a mark or a trace.
func PutEmpty(key storage.Key) storage.Write {
	empty, _ := record.Build(&messages.Header{}, nil, record.Body{}, 0) // nothing in it can be unfit
	return Put(key, empty...)
}

// Forwarding says where an account has been moved to. Accounts go by the names of
// their records. It is a record apart from the mark, so that it can end by a delete:
// a store may keep an older copy of a record that is only written over.
type Forwarding struct {
	From, To string // To is empty unless letters go on
	Version  storage.Version
}

// ForwardingOf returns the forwarding from a record. One that cannot be read leads nowhere.
func (s *Shelf) ForwardingOf(ctx context.Context, from string) (Forwarding, error) {
	stored, err := s.Vault.Read(ctx, names.Forwarding(from))
	var head record.Head
	if err == nil {
		head, _, err = record.ParseHead(stored.Data)
	}
	if vault.Unusable(err) {
		return Forwarding{From: from, Version: storage.AnyVersion}, nil
	}
	return Forwarding{from, head.Header.GetLabel(), stored.Version}, err
}

// PointTo returns the write that has letters go on to an account. By the time, a folder
// tells it from a forwarding under the same key that has ended.
func (f Forwarding) PointTo(to string, now time.Time) storage.Write {
	data, _ := record.Build(&messages.Header{Label: to, SavedAt: now.UnixNano()}, nil, record.Body{}, 0) // a record's name is always fit to store
	return storage.Write{Key: names.Forwarding(f.From), Base: f.Version, Data: data}
}

// End returns the write that has letters stay.
func (f Forwarding) End() storage.Write {
	return storage.Write{Key: names.Forwarding(f.From), Base: f.Version, Delete: true}
}

// StillForwarding returns the forwardings, of those from some accounts, that lead to an account.
func (s *Shelf) StillForwarding(ctx context.Context, among []string, to string) (found []Forwarding, err error) {
	for _, from := range among {
		f, err := s.ForwardingOf(ctx, from)
		if err != nil {
			return nil, err
		}
		if f.To == to {
			found = append(found, f)
		}
	}
	return found, nil
}

// EndForwardingFrom returns the write, if one is needed, that has a record's letters stay.
func (s *Shelf) EndForwardingFrom(ctx context.Context, from string) ([]storage.Write, error) {
	f, err := s.ForwardingOf(ctx, from)
	if err != nil || f.To == "" {
		return nil, err
	}
	return []storage.Write{f.End()}, nil
}

// endForwardings returns the deletes of the forwardings from and to an account.
func (s *Shelf) endForwardings(ctx context.Context, account storage.Key) ([]storage.Write, error) {
	head, err := s.Vault.Head(ctx, account, false)
	if err != nil && !vault.Unusable(err) {
		return nil, err
	}
	leading, err := s.StillForwarding(ctx, head.Header.GetMovedFrom(), account.Name)
	if err != nil {
		return nil, err
	}
	writes, err := s.EndForwardingFrom(ctx, account.Name)
	for _, f := range leading {
		writes = append(writes, f.End())
	}
	return writes, err
}

// CheckRestorable refuses a backup's version of an account that lives on under another key.
// The forwarding may have ended since, or lead to a later account, so it goes by the time of creation.
func (s *Shelf) CheckRestorable(ctx context.Context, key storage.Key, version *messages.Header) error {
	if key.Space != storage.Accounts {
		return nil
	}
	f, err := s.ForwardingOf(ctx, key.Name)
	if err != nil {
		return err
	}
	// It has one of its former keys if a recovery has undone the move.
	for _, name := range append(slices.Clone(version.GetMovedFrom()), f.To) {
		if name == "" {
			continue
		}
		other := storage.Key{Space: storage.Accounts, Name: name}
		if head, err := s.Vault.Head(ctx, other, false); err == nil && head.Header.GetCreatedAt() == version.GetCreatedAt() {
			return errMovedTo(other, head.Header)
		}
	}
	moved, err := s.Vault.Exists(ctx, names.MovedNote(key.Name, version.GetCreatedAt()))
	if moved {
		return errs.New(errs.InvalidInput, "that version is of an account which has since been moved to another key; make the change there")
	}
	return cmp.Or(err, s.CheckNotMoved(ctx, key))
}

// CheckNotMoved refuses the old key of an account that lives on under another. A restore
// would make two of it, and a letter would be logged where its erasure does not reach.
func (s *Shelf) CheckNotMoved(ctx context.Context, key storage.Key) error {
	if key.Space != storage.Accounts {
		return nil
	}
	f, err := s.ForwardingOf(ctx, key.Name)
	if err != nil || f.To == "" {
		return err
	}
	to := storage.Key{Space: storage.Accounts, Name: f.To}
	head, _ := s.Vault.Head(ctx, to, false) // without it, the record's name will do
	return errMovedTo(to, head.Header)
}

func errMovedTo(to storage.Key, header *messages.Header) error {
	name, ok := names.OwnerName(to, header.GetName())
	if !ok {
		name = to.Name
	}
	return errs.New(errs.InvalidInput, "the account has been moved to the key %q; make the change there", name)
}
