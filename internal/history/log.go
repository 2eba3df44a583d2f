package history

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// The admin log is records of the History space, each of them a header alone.
//
// A change has two. One is among the versions of the record that it changed, and
// has the values, so they go wherever that history goes: an erase removes them, and
// so does the recovery of a backup. The other has no values, and is filed under its
// day, where it stays. A third kind marks the days that have entries, so that
// reading the log never lists the whole space. A fourth, beside the values, says
// which change a form has made, so that it makes no other.
const (
	logItem  = "log_"
	formItem = "form_"
	logDays  = "adminlog"
	logDay   = logDays + "-"
)

// The most characters that the log takes of a person's name, and of their reason.
const (
	MaxWho = 200
	MaxWhy = 1000
)

// isOfLog reports whether a record of the History space is one of the admin log's.
func isOfLog(key storage.Key) bool {
	return strings.HasPrefix(key.Item, logItem) || strings.HasPrefix(key.Item, formItem) || strings.HasPrefix(key.Name, logDays)
}

// NewChange returns a change to a record that is made now. name is what the game calls the record.
func NewChange(action messages.Action, key storage.Key, name, who, why string, now time.Time) (*messages.Change, error) {
	why = strings.TrimSpace(why)
	if err := errors.Join(names.Check("name of who makes the change", who, MaxWho), names.Check("reason", why, MaxWhy)); err != nil {
		return nil, err
	}
	const randomLength = 8
	return &messages.Change{
		Id: fmt.Sprintf("%016x%s", uint64(now.UnixNano()), strings.ToLower(rand.Text()[:randomLength])),
		At: now.UnixNano(), Who: who, Why: why, Action: action,
		Space: uint32(key.Space), Record: key.Name, Name: name, Details: &messages.ChangeDetails{},
	}, nil
}

// KeyOf returns the record that a change is to.
func KeyOf(change *messages.Change) storage.Key {
	return storage.Key{Space: storage.Space(change.GetSpace()), Name: change.GetRecord()}
}

// dayOf returns the date, in UTC, that an id starts with.
func dayOf(id string) string {
	nanos, _ := strconv.ParseUint(id[:min(len(id), 16)], 16, 64)
	return time.Unix(0, int64(nanos)).UTC().Format("20060102")
}

func detailsKey(name, id string) storage.Key {
	return storage.Key{Space: storage.History, Name: name, Item: logItem + id}
}

func putChange(key storage.Key, change *messages.Change) (storage.Write, error) {
	pieces, err := record.Build(&messages.Header{SavedAt: change.GetAt(), Change: change}, nil, record.Body{}, 0)
	return Put(key, pieces...), err
}

// Log returns the writes that log a change, for the commit that makes it.
func (s *Shelf) Log(change *messages.Change) ([]storage.Write, error) {
	// The day's mark goes ahead by itself, since two changes may share a commit,
	// and no commit may write one record twice.
	day := dayOf(change.GetId())
	mark, _ := putChange(storage.Key{Space: storage.History, Name: logDays, Item: day}, nil)
	marked, err := s.Vault.Exists(s.Vault.Context(), mark.Key)
	if err == nil && !marked {
		err = s.Write(mark)
	}
	if err != nil {
		return nil, fmt.Errorf("writing to the admin log: %w", err)
	}
	bare := proto.CloneOf(change)
	bare.Details = nil
	entry, err := putChange(storage.Key{Space: storage.History, Name: logDay + day, Item: change.GetId()}, bare)
	if err != nil || change.GetAction() == messages.Action_ACTION_ERASE {
		return []storage.Write{entry}, err
	}
	whole := proto.CloneOf(change)
	whole.Details.Letters = nil
	details, err := putChange(detailsKey(change.GetRecord(), change.GetId()), whole)
	form := change.GetDetails().GetForm()
	if err != nil || form == "" {
		return []storage.Write{entry, details}, err
	}
	used, err := putChange(formKey(change.GetRecord(), form), &messages.Change{Id: change.GetId()})
	return []storage.Write{entry, details, used}, err
}

func formKey(name, form string) storage.Key {
	sum := sha256.Sum256([]byte(form))
	return storage.Key{Space: storage.History, Name: name, Item: formItem + hex.EncodeToString(sum[:16])}
}

// MadeBy returns the ID of the change that a form has made to a record, or "".
func (s *Shelf) MadeBy(ctx context.Context, key storage.Key, form string) (id string, err error) {
	head, err := s.Vault.Head(ctx, formKey(key.Name, form), false)
	if errors.Is(err, errs.NotFound) {
		return "", nil
	}
	return head.Header.GetChange().GetId(), err
}

// LogWith commits a change's entry in the log, together with any other writes. It is
// ErrConflict if its form has made a change already, on whichever server.
func (s *Shelf) LogWith(change *messages.Change, writes ...storage.Write) error {
	entry, err := s.Log(change)
	if err != nil {
		return err
	}
	for i := range entry {
		if strings.HasPrefix(entry[i].Key.Item, formItem) {
			entry[i].Base = storage.Absent
		}
	}
	return s.Write(append(writes, entry...)...)
}

// Logged is an entry of the log, or why it cannot be read.
type Logged struct {
	ID string
	// Change has no details if its record has been erased.
	Change *messages.Change
	Err    error
}

// newestFirst lists the items under a name that start with prefix, and go on with
// something that sorts before the id before, unless that is empty.
func (s *Shelf) newestFirst(ctx context.Context, name, prefix, before string) ([]storage.Key, error) {
	keys, err := s.Vault.List(ctx, storage.History, name)
	keys = slices.DeleteFunc(keys, func(key storage.Key) bool {
		id, found := strings.CutPrefix(key.Item, prefix)
		return !found || before != "" && id >= before
	})
	slices.SortFunc(keys, func(a, b storage.Key) int { return strings.Compare(b.Item, a.Item) })
	return keys, err
}

func (s *Shelf) readLogged(ctx context.Context, keys []storage.Key) (entries []Logged, err error) {
	heads, err := s.Vault.Heads(ctx, keys)
	for _, head := range heads {
		if change := head.Header.GetChange(); change.GetDetails().GetRefusal() == nil {
			entries = append(entries, Logged{strings.TrimPrefix(head.Key.Item, logItem), change, head.Err})
		}
	}
	return entries, err
}

// LogOf returns at most count entries about one record, newest first. before,
// unless empty, is the ID of the entry that they follow.
func (s *Shelf) LogOf(ctx context.Context, key storage.Key, before string, count int) ([]Logged, error) {
	keys, err := s.newestFirst(ctx, key.Name, logItem, before)
	if err != nil {
		return nil, err
	}
	return s.readLogged(ctx, keys[:min(len(keys), count)])
}

// WholeLog is LogOf for all records.
func (s *Shelf) WholeLog(ctx context.Context, before string, count int) ([]Logged, error) {
	days, err := s.newestFirst(ctx, logDays, "", "")
	var keys []storage.Key
	for ; err == nil && len(days) > 0 && len(keys) < count; days = days[1:] {
		if day := days[0].Item; before == "" || day <= dayOf(before) {
			var more []storage.Key
			more, err = s.newestFirst(ctx, logDay+day, "", before)
			keys = append(keys, more...)
		}
	}
	if err != nil {
		return nil, err
	}
	entries, err := s.readLogged(ctx, keys[:min(len(keys), count)])
	for _, entry := range entries {
		if entry.Change != nil {
			entry.Change.Details = s.detailsOf(ctx, entry.Change)
		}
	}
	return entries, err
}

// detailsOf returns the values of a change, or nil if they are gone. They move with
// an account that is given another key, and the old key's forwarding says where to.
func (s *Shelf) detailsOf(ctx context.Context, change *messages.Change) *messages.ChangeDetails {
	head, err := s.Vault.Head(ctx, detailsKey(change.GetRecord(), change.GetId()), false)
	if key := KeyOf(change); errors.Is(err, errs.NotFound) && key.Space == storage.Accounts {
		if f, err := s.ForwardingOf(ctx, key.Name); err == nil && f.To != "" {
			head, _ = s.Vault.Head(ctx, detailsKey(f.To, change.GetId()), false)
		}
	}
	return head.Header.GetChange().GetDetails()
}
