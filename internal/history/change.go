package history

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Order is an edit or a restore that is yet to be made. Whoever has the record
// makes it, in one commit with the version before it and its entries in the log.
type Order struct {
	*messages.Change
	// Version is what a restore puts back, and nil for an edit.
	Version *record.Record
}

// Replacement returns what an edit does.
func (o Order) Replacement() state.Replacement {
	details := o.GetDetails()
	return state.Replacement{Path: details.GetPath(), From: details.GetFrom(), To: details.GetTo()}
}

// Reason returns why the version before the change is kept.
func (o Order) Reason() rules.Reason {
	if o.GetAction() == messages.Action_ACTION_RESTORE {
		return rules.BeforeRestore
	}
	return rules.BeforeEdit
}

// KeptVersion returns the ID of the version that was kept before a change.
func KeptVersion(change *messages.Change) string {
	return string(Order{Change: change}.Reason()) + "-" + change.GetId()
}

// Keep returns the write that keeps the version before the change.
func (o Order) Keep(pieces ...[]byte) storage.Write {
	return Put(storage.Key{Space: storage.History, Name: o.GetRecord(), Item: KeptVersion(o.Change)}, pieces...)
}

// PruneAfter makes room for the version that an order has kept.
func (s *Shelf) PruneAfter(o Order) {
	s.report(KeyOf(o.Change), s.prune(KeyOf(o.Change), o.Reason(), o.Keep().Key))
}

// Seen returns the save that a header is of. It may be nil, for a record that has none.
func Seen(header *messages.Header) *messages.SeenSave {
	return &messages.SeenSave{Revision: header.GetRevision(), SavedAt: header.GetSavedAt()}
}

// CheckSeen refuses a change if the record has moved on from the save that the person saw.
func CheckSeen(change *messages.Change, stored *messages.Header, unsaved bool) error {
	if seen := change.GetDetails().GetSeen(); seen != nil && (unsaved || !proto.Equal(seen, Seen(stored))) {
		return state.ErrChanged
	}
	return nil
}

// CheckStored is CheckSeen for a record that nobody has loaded. It returns the
// record's header, or nil if there is none that can be read.
func (s *Shelf) CheckStored(ctx context.Context, change *messages.Change) (*messages.Header, error) {
	head, err := s.Vault.Head(ctx, KeyOf(change), false)
	if errors.Is(err, errs.NotFound) || errors.Is(err, errs.Damaged) {
		head.Header = nil
	} else if err != nil {
		return nil, err
	}
	return head.Header, CheckSeen(change, head.Header, false)
}

// LogErasure returns the writes that log the erasure of a record which has been
// claimed, unless that has changed since the person saw it. For nil it returns none.
func (s *Shelf) LogErasure(change *messages.Change) ([]storage.Write, error) {
	if change == nil {
		return nil, nil
	}
	if _, err := s.CheckStored(s.Vault.Context(), change); err != nil {
		return nil, err
	}
	return s.Log(change)
}

// CheckChangeable refuses a record that no person may edit or restore.
func CheckChangeable(key storage.Key, header *messages.Header) error {
	if key == names.Ledger || header.GetSlot().GetRunSave() > 0 {
		return errs.New(errs.InvalidInput, "a single-slot run keeps no history, so neither it nor its ledger can be changed from outside")
	}
	return nil
}

// MakeStored makes an order in a record that nobody has loaded. types, unless nil,
// are the game's for that record. On a shared store it is InUse while a server has it.
func (s *Shelf) MakeStored(ctx context.Context, o Order, types *schema.Schema) error {
	key := KeyOf(o.Change)
	stored, unreadable := s.Vault.Borrow(ctx, key)
	if unreadable != nil && !errors.Is(unreadable, errs.NotFound) && !vault.Unreadable(unreadable) {
		return unreadable
	}
	if s.Vault.IsShared() {
		defer func() { _ = s.Vault.Release(key) }() // the store goes on trying
	}
	over, err := s.CheckStored(ctx, o.Change)
	if err = cmp.Or(err, CheckChangeable(key, over), CheckChangeable(key, o.header())); err != nil {
		return err
	}
	var next *record.Record
	switch {
	case o.Version != nil:
		next, err = o.restored(over, types)
	case unreadable != nil:
		err = unreadable
	default:
		next, err = o.edited(stored.Data, s.Limit, types)
	}
	if err != nil {
		return err
	}
	last := s.LastRevision(key)
	next.Header.Revision = max(next.Header.GetRevision(), last+1)
	pieces, err := record.Build(next.Header, next.Thumbnail, next.Body, s.Limit)
	if err != nil {
		return err
	}
	mail, err := s.MailOf(ctx, o, last)
	if err != nil {
		return err
	}
	writes := append([]storage.Write{{Key: key, Base: stored.Version, Data: pieces, Owned: s.Vault.IsShared()}}, mail...)
	if unreadable == nil {
		writes = append(writes, o.Keep(stored.Data))
	} else {
		// Whatever bytes are left of it are kept, as before any restore.
		writes[0].Base, err = storage.AnyVersion, s.Keep(key, o.Reason())
	}
	if err == nil {
		err = s.LogWith(o.Change, writes...)
	}
	if err == nil {
		s.PruneAfter(o)
	}
	return err
}

// MailOf is RestoreMail for an order. An edit changes no mail.
func (s *Shelf) MailOf(ctx context.Context, o Order, replaced uint64) ([]storage.Write, error) {
	if o.Version == nil {
		return nil, nil
	}
	return s.RestoreMail(ctx, KeyOf(o.Change), o.Version.Header, replaced, o.GetDetails().GetLetters())
}

func (o Order) header() *messages.Header {
	if o.Version == nil {
		return nil
	}
	return o.Version.Header
}

// restored returns the version as the save that follows over, which may be nil.
// A slot keeps its place in the order of saves.
func (o Order) restored(over *messages.Header, types *schema.Schema) (*record.Record, error) {
	if _, err := o.Load(types); err != nil {
		return nil, err
	}
	was := proto.CloneOf(o.Version.Header)
	last := cmp.Or(over, was)
	next := *o.Version
	next.Header = rules.Renewed(was, last, cmp.Or(over.GetName(), o.GetName()), last.GetSlot().GetCounter(), time.Unix(0, o.GetAt()))
	return &next, nil
}

// Load returns the state that a restore puts back. Without types it only checks
// that the version is well formed.
func (o Order) Load(types *schema.Schema) (root *state.Root, err error) {
	if types == nil {
		err = state.Verify(o.Version.Body)
	} else if err = types.Check(o.Version.Header); err == nil {
		root, err = types.Decode(o.Version)
	}
	if err != nil {
		return nil, errs.New(errs.InvalidInput, "that version would not load: %w", err)
	}
	return root, nil
}

func (o Order) edited(data []byte, limit int64, types *schema.Schema) (*record.Record, error) {
	next, err := record.Parse(data, limit)
	if err != nil {
		return nil, err
	}
	over := next.Header
	next.Header = rules.Renewed(proto.CloneOf(over), over, over.GetName(), 0, time.Unix(0, o.GetAt()))
	if next.Header.Slot = over.GetSlot(); over.GetSlot() == nil {
		next.Header.SavedAt = o.GetAt() // a slot's time is that of the play in it, which menus show
	}
	if types != nil {
		if next.Body, err = Resave(next, types); err != nil {
			return nil, err
		}
		types.Stamp(next.Header, over)
		if _, err := o.Replacement().Try(types.Layout, next.Body); err != nil {
			return nil, err
		}
	}
	next.Body, err = o.Replacement().InBody(next.Body)
	return next, err
}

// Resave returns a record's body as the game would load it and save it again:
// migrated, and with the parts and fields that are new.
func Resave(parsed *record.Record, types *schema.Schema) (record.Body, error) {
	if err := types.Check(parsed.Header); err != nil {
		return record.Body{}, err
	}
	root, err := types.Decode(parsed)
	if err != nil {
		return record.Body{}, err
	}
	return new(state.Encoder).Encode(root, types.Limit)
}
