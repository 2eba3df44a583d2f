// Package history keeps earlier versions of records.
//
// A version is a record in the History space. Its Item is a reason, "-", an
// id, and "-pin" if it is pinned.
package history

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

const pinMark = "-pin"

// Shelf is the history of one storage.
type Shelf struct {
	Vault *vault.Vault
	Rules rules.History
	Limit int64
	// AutosaveSlots is how many slots the autosaves go round.
	AutosaveSlots int
	// OrderPatience, unless zero, stands in for orderPatience, which a test would have to wait out.
	OrderPatience time.Duration
	// Fail, unless nil, hears of history that could not be written or pruned.
	Fail func(what string, err error)
	Writer
}

// Writer is the store's commit queue, which in turn has history kept before a save.
type Writer interface {
	// Write commits writes together and waits for the result.
	Write(...storage.Write) error
}

// Version is an earlier version of a record.
type Version struct {
	ID     string
	Reason rules.Reason
	Pinned bool
	vault.Listed
}

// IsVersion reports whether an item of a record's history is a version of the record.
func IsVersion(key storage.Key) bool {
	return key.Item != PartnersItem && key.Item != names.UniquesItem && !isOfLog(key)
}

// Keep puts what is stored at key into history, if there is anything, and prunes
// the history. A version kept by time is a courtesy, so its failure is only
// reported, and stops no save.
func (s *Shelf) Keep(key storage.Key, reason rules.Reason) error {
	if reason == "" {
		return nil
	}
	copies, err := s.Vault.Copies(s.Vault.Context(), key)
	if err == nil && len(copies) > 0 {
		err = s.keepCopies(key, reason, copies)
	}
	s.report(key, err)
	if reason == rules.KeptByTime {
		return nil
	}
	return err
}

// KeepUnstored puts a version that the store does not have into the history of the record at key.
func (s *Shelf) KeepUnstored(key storage.Key, reason rules.Reason, data []byte) error {
	return s.keepCopies(key, reason, []storage.Copy{{Data: data}})
}

// report tells of a failure, unless it is only that the storage has been shut.
func (s *Shelf) report(key storage.Key, err error) {
	if err != nil && s.Fail != nil && s.Vault.Err() == nil {
		s.Fail("keeping the history of "+key.Name, err)
	}
}

// keepCopies puts the first of a record's copies into history. If that is unreadable,
// or the record is about to be reset, it puts them all there.
func (s *Shelf) keepCopies(key storage.Key, reason rules.Reason, copies []storage.Copy) error {
	var writes []storage.Write
	for i, found := range copies {
		if found.Err != nil && !vault.Unreadable(found.Err) {
			return found.Err
		}
		if i > 0 && reason != rules.BeforeReset && copies[0].Err == nil {
			break
		}
		write, err := s.shelve(key, reason, found)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(writes, func(w storage.Write) bool { return w.Key == write.Key }) {
			writes = append(writes, write)
		}
	}
	err := s.Write(writes...)
	if err == nil {
		s.report(key, s.prune(key, reason, writes[0].Key))
	}
	return err
}

// shelve names a version by its contents, so keeping it twice keeps it once.
// An unreadable copy is wrapped in a record of no kind.
func (s *Shelf) shelve(key storage.Key, reason rules.Reason, found storage.Copy) (write storage.Write, err error) {
	sum := sha256.Sum256(found.Data)
	item := string(reason) + "-" + hex.EncodeToString(sum[:8])
	write = Put(storage.Key{Space: storage.History, Name: key.Name, Item: item}, found.Data)
	if found.Err != nil {
		write.Data, err = record.Build(&messages.Header{}, nil, record.Raw("unreadable", found.Data), s.Limit)
	}
	return write, err
}

// Put returns the write that stores data at key, over whatever is there.
func Put(key storage.Key, data ...[]byte) storage.Write {
	return storage.Write{Key: key, Base: storage.AnyVersion, Data: data}
}

// Remove returns the writes that delete records, whatever they hold.
func Remove(keys ...storage.Key) []storage.Write {
	writes := make([]storage.Write, len(keys))
	for i, key := range keys {
		writes[i] = storage.Write{Key: key, Base: storage.AnyVersion, Delete: true}
	}
	return writes
}

// items returns the keys of all that is in the history of some records.
func (s *Shelf) items(ctx context.Context, records []storage.Key) (all []storage.Key, err error) {
	for _, key := range records {
		keys, err := s.Vault.List(ctx, storage.History, key.Name)
		if err != nil {
			return nil, err
		}
		all = append(all, keys...)
	}
	return all, nil
}

// ownItems returns the part of history that goes wherever the record at key goes.
// That is all of it, unless other autosave slots are left to share it.
func (s *Shelf) ownItems(key storage.Key) ([]storage.Key, error) {
	sharers, othersExist, err := s.sharers(s.Vault.Context(), key)
	if err != nil || othersExist {
		return nil, err
	}
	return s.items(s.Vault.Context(), sharers)
}

// List returns the versions of the record at key, newest first.
func (s *Shelf) List(ctx context.Context, key storage.Key) ([]Version, error) {
	sharers, _, err := s.sharers(ctx, key)
	if err != nil {
		return nil, err
	}
	keys, err := s.items(ctx, sharers)
	if err != nil {
		return nil, err
	}
	heads, err := s.Vault.Heads(ctx, slices.DeleteFunc(keys, func(key storage.Key) bool { return !IsVersion(key) }))
	versions := make([]Version, len(heads))
	for i, listed := range heads {
		id, pinned := strings.CutSuffix(listed.Key.Item, pinMark)
		reason, _, _ := strings.Cut(id, "-")
		if listed.Err == nil && listed.Header.GetKind() == messages.RecordKind_RECORD_KIND_UNSPECIFIED {
			listed.Err = errUnreadable
		}
		versions[i] = Version{ID: id, Reason: rules.Reason(reason), Pinned: pinned, Listed: listed}
	}
	slices.SortFunc(versions, func(a, b Version) int {
		byCounter := 0
		if len(sharers) > 1 { // each autosave slot counts its own revisions
			byCounter = cmp.Compare(b.Header.GetSlot().GetCounter(), a.Header.GetSlot().GetCounter())
		}
		return cmp.Or(
			byCounter,
			// Revisions start again where a record that could not be read was replaced.
			cmp.Compare(b.Header.GetCreatedAt(), a.Header.GetCreatedAt()),
			cmp.Compare(b.Header.GetRevision(), a.Header.GetRevision()),
			cmp.Compare(b.Header.GetSavedAt(), a.Header.GetSavedAt()),
			cmp.Compare(a.ID, b.ID))
	})
	return versions, err
}

var errUnreadable = errs.New(errs.Damaged, "this version holds the bytes of a copy that could not be read")

func (s *Shelf) find(key storage.Key, id string) (Version, []byte, error) {
	versions, err := s.List(s.Vault.Context(), key)
	if err != nil {
		return Version{}, nil, err
	}
	i := slices.IndexFunc(versions, func(v Version) bool { return v.ID == id })
	if i < 0 {
		return Version{}, nil, errs.New(errs.NotFound, "its history has no version %q; take an ID from History", id)
	}
	stored, err := s.Vault.Read(s.Vault.Context(), versions[i].Key)
	return versions[i], stored.Data, err
}

// Read returns a version's bytes.
func (s *Shelf) Read(key storage.Key, id string) ([]byte, error) {
	version, data, err := s.find(key, id)
	return data, cmp.Or(err, version.Err)
}

// Pin protects a version from pruning, or stops doing so.
func (s *Shelf) Pin(key storage.Key, id string, pinned bool) error {
	version, data, err := s.find(key, id)
	if err != nil || version.Pinned == pinned {
		return err
	}
	moved := storage.Key{Space: storage.History, Name: version.Key.Name, Item: id}
	if pinned {
		moved.Item += pinMark
	}
	return s.Write(append(Remove(version.Key), Put(moved, data))...)
}

// Clear returns the writes that delete a record's history and, last, the record.
func (s *Shelf) Clear(key storage.Key) ([]storage.Write, error) {
	keys, err := s.ownItems(key)
	return Remove(append(keys, key)...), err
}

// Purge commits deletes. Together they may need room that a full disk lacks,
// and then they go one by one, in order.
func (s *Shelf) Purge(deletes []storage.Write) error {
	err := s.Write(deletes...)
	if !errors.Is(err, errs.LowStorage) || len(deletes) == 1 {
		return err
	}
	for _, one := range deletes {
		if err := s.Write(one); err != nil {
			return err
		}
	}
	return nil
}

// Erase is Clear with the record's mail too, and an account's slots, unique values and
// forwardings. If a claim comes between, the deletes are refused with ErrConflict.
func (s *Shelf) Erase(key storage.Key) ([]storage.Write, error) {
	ctx := s.Vault.Context()
	letters, err := s.Vault.List(ctx, storage.Mail, key.Name)
	if err != nil {
		return nil, err
	}
	var slots []storage.Key
	var values, forwardings []storage.Write
	if key.Space == storage.Accounts {
		if slots, err = SlotsOf(ctx, s.Vault, key); err != nil {
			return nil, err
		}
		if values, err = unique.Free(ctx, s.Vault, key); err != nil {
			return nil, err
		}
		if forwardings, err = s.endForwardings(ctx, key); err != nil {
			return nil, err
		}
	}
	writes, err := s.Clear(key)
	writes = slices.DeleteFunc(writes, func(w storage.Write) bool { return w.Key.Item == names.UniquesItem }) // Free has that
	last := max(len(writes)-1, 0)
	return slices.Concat(Remove(letters...), Remove(slots...), writes[:last], values, forwardings, writes[last:]), err
}

// Move returns the writes that give one record's history to another. A
// version too damaged to read stays where it is, and so do unique values.
func (s *Shelf) Move(from, to storage.Key) ([]storage.Write, error) {
	keys, err := s.ownItems(from)
	if err != nil {
		return nil, err
	}
	var writes []storage.Write
	for _, key := range keys {
		if key.Item == names.UniquesItem {
			continue
		}
		stored, err := s.Vault.Read(s.Vault.Context(), key)
		if vault.Unusable(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		writes = append(writes, Put(storage.Key{Space: storage.History, Name: to.Name, Item: key.Item}, stored.Data))
		writes = append(writes, Remove(key)...)
	}
	return writes, nil
}
