// Package unique keeps values that have one owner, such as display names.
//
// They are ordinary records in the History space, so they need nothing of a store
// but its check of versions, and every copy of a store has them. They are no part
// of a profile, so restoring one brings back no value.
//
// An account has a list of its values, among its history. A value has a deed,
// named by a hash, that says whose list to look in. An account owns a value if
// both agree, and every commit that adds a value to a list also writes its deed.
// So of two claims one is refused, and a deed whose list is gone binds nobody.
//
// Two reads are not of one instant, and may even see half of a commit. So a commit
// also writes each list that it rests on, changed or not, for the store to check.
package unique

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

const (
	// MaxValue is the most characters in a value.
	MaxValue = 256

	deedPrefix = "unique_"
	// register is the name of the records that say which names are in use.
	register = "uniques"
)

// Reader is a storage.Reader, or a vault.
type Reader interface {
	Read(context.Context, storage.Key) (storage.Record, error)
}

// IsKey reports whether a record is one of this package's.
func IsKey(key storage.Key) bool {
	return key.Space == storage.History && (key.Item == names.UniquesItem || key.Name == register || strings.HasPrefix(key.Name, deedPrefix))
}

// Check refuses a bad name or value.
func Check(name, value string) error {
	return cmp.Or(names.CheckIndex("Unique", name), names.Check("unique value", value, MaxValue))
}

// fold returns the form that a value shares with those that differ from it only
// in case or normalisation, of which full-width letters and ligatures are a kind.
// ToLower is for Cherokee, whose two cases names.Fold only swaps.
func fold(value string) string {
	return strings.ToLower(names.Fold(norm.NFKD.String(names.Fold(value))))
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:20])
}

// deedKey spreads the deeds over 256 names, since a folder store gives each name a folder.
func deedKey(name, value string) storage.Key {
	digits := hash(name + "\x00" + fold(value))
	return storage.Key{Space: storage.History, Name: deedPrefix + digits[:2], Item: digits[2:]}
}

func listKey(recordName string) storage.Key {
	return storage.Key{Space: storage.History, Name: recordName, Item: names.UniquesItem}
}

// note is one of the package's records, which are all header.
type note struct {
	key     storage.Key
	version storage.Version // AnyVersion if it is damaged
	*messages.Header
}

// read gives a note with no header if there is none, and with ErrDamaged too.
func read(ctx context.Context, from Reader, key storage.Key) (note, error) {
	stored, err := from.Read(ctx, key)
	var parsed *record.Record
	if err == nil {
		parsed, err = record.Parse(stored.Data, 0)
	}
	switch {
	case errors.Is(err, errs.NotFound):
		return note{key: key}, nil
	case err != nil:
		return note{key: key, version: storage.AnyVersion}, fmt.Errorf("reading %v: %w", key, err)
	}
	return note{key, stored.Version, parsed.Header}, nil
}

// readOrReplace is read for a note that is as good as absent if it is damaged.
func readOrReplace(ctx context.Context, from Reader, key storage.Key) (note, error) {
	n, err := read(ctx, from, key)
	if errors.Is(err, errs.Damaged) {
		err = nil
	}
	return n, err
}

// become returns the write that gives the note a header, or with nil removes it.
func (n note) become(header *messages.Header) storage.Write {
	write := storage.Write{Key: n.key, Base: n.version, Delete: header == nil}
	if header != nil {
		write.Data, _ = record.Build(header, nil, record.Body{}, 0) // its texts have been checked
	}
	return write
}

// listOf has the time so that a folder can tell it from a list that was erased under the same key.
func listOf(account string, values map[string]string, now time.Time) *messages.Header {
	return &messages.Header{Name: account, Uniques: values, SavedAt: now.UnixNano()}
}

func (n note) lists(name string, deed storage.Key) bool {
	value, has := n.GetUniques()[name]
	return has && deedKey(name, value) == deed
}

// Held is a value and its owner.
type Held struct {
	Account string
	Value   string // as it was claimed
}

// follow returns a value's deed, and the list that the deed names, if there is a deed.
func follow(ctx context.Context, from Reader, name, value string) (deed, list note, err error) {
	for last := storage.Absent; ; last = deed.version {
		// A list that disagrees may have changed since the deed was read, and then so has the deed.
		if deed, err = read(ctx, from, deedKey(name, value)); err != nil || deed.Header == nil {
			return deed, note{}, err
		} else if deed.version == last {
			return deed, list, nil
		}
		if list, err = read(ctx, from, listKey(deed.GetLabel())); err != nil || list.lists(name, deed.key) {
			return deed, list, err
		}
	}
}

// Owner returns who has a value, or ErrNotFound.
func Owner(ctx context.Context, from Reader, name, value string) (Held, error) {
	if err := Check(name, value); err != nil {
		return Held{}, err
	}
	deed, list, err := follow(ctx, from, name, value)
	if err == nil && !list.lists(name, deed.key) {
		err = errs.New(errs.NotFound, "no account has that value of %q", name)
	}
	if err != nil {
		return Held{}, err
	}
	return Held{list.GetName(), list.GetUniques()[name]}, nil
}

// Of returns the values that an account owns, by name. Its list may have others, after a
// backup has been copied over a folder. One whose deed is damaged counts, for its claim to mend.
func Of(ctx context.Context, from Reader, account storage.Key) (map[string]string, error) {
	var owned map[string]string
	for last := storage.Absent; ; {
		// A deed that disagrees may have changed since the list was read, and then so has the list.
		list, err := read(ctx, from, listKey(account.Name))
		if err != nil || list.Header == nil {
			return nil, err
		} else if list.version == last {
			return owned, nil
		}
		owned, last = map[string]string{}, list.version
		for name, value := range list.GetUniques() {
			deed, err := readOrReplace(ctx, from, deedKey(name, value))
			if err != nil {
				return nil, err
			}
			if deed.GetLabel() == account.Name || deed.version == storage.AnyVersion {
				owned[name] = value
			}
		}
		if len(owned) == len(list.GetUniques()) {
			return owned, nil
		}
	}
}

// Listed returns what an account's list has, whatever the deeds say.
func Listed(ctx context.Context, from Reader, account storage.Key) (map[string]string, error) {
	list, err := read(ctx, from, listKey(account.Name))
	return list.GetUniques(), err
}

// LostDeeds returns the writes that give an account back the values which it lists and
// nobody owns, as after files of two times have been mixed. No commit may be under way.
func LostDeeds(ctx context.Context, from Reader, account storage.Key) (writes []storage.Write, err error) {
	listed, err := Listed(ctx, from, account)
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		deed, list, err := follow(ctx, from, name, listed[name])
		if err != nil {
			return nil, err
		} else if !list.lists(name, deed.key) {
			writes = append(writes, deed.become(&messages.Header{Label: account.Name}))
		}
	}
	return writes, err
}

// Names returns, sorted, the names under which values have ever been claimed.
func Names(ctx context.Context, from storage.Reader) (all []string, err error) {
	for key, err := range from.List(ctx, storage.History, register) {
		if err != nil {
			return nil, err
		}
		entry, err := readOrReplace(ctx, from, key)
		if err != nil {
			return nil, err
		}
		if entry.Header != nil {
			all = append(all, entry.GetLabel())
		}
	}
	slices.Sort(all)
	return all, nil
}

// Claim returns the commit that gives an account a value in place of its former
// one, or ErrInUse. Like those that follow, the commit is refused with ErrConflict
// if anything that it rests on has changed, and is then to be worked out again.
func Claim(ctx context.Context, from Reader, name, account, value string, now time.Time) ([]storage.Write, error) {
	own := names.Account(account).Name
	list, err := readOrReplace(ctx, from, listKey(own))
	if err != nil {
		return nil, err
	}
	deed, named, err := follow(ctx, from, name, value)
	switch {
	case errors.Is(err, errs.Damaged) && (deed.GetLabel() == own || deed.Header == nil && list.lists(name, deed.key)):
		// The half that is left says that the value is this account's, so the claim mends the other.
	case err != nil:
		return nil, err
	case named.key != list.key && named.lists(name, deed.key):
		return nil, errs.New(errs.InUse, "another account has that value; choose another")
	}
	values := map[string]string{}
	maps.Copy(values, list.GetUniques())
	values[name] = value
	// In this order, a reader who meets the commit halfway finds the account with a value.
	writes := []storage.Write{
		deed.become(&messages.Header{Label: own}),
		list.become(listOf(account, values, now)),
	}
	if deed.Header != nil && named.key != list.key {
		// The value is free only for as long as that list lacks it.
		writes = append(writes, named.become(named.Header))
	}
	if former, has := list.GetUniques()[name]; has && deedKey(name, former) != deed.key {
		if writes, err = passOn(ctx, from, writes, list, name, nil); err != nil {
			return nil, err
		}
	}
	entry, err := readOrReplace(ctx, from, storage.Key{Space: storage.History, Name: register, Item: hash(name)})
	if entry.Header == nil {
		writes = append(writes, entry.become(&messages.Header{Label: name}))
	}
	return writes, err
}

// passOn appends the write that changes the deed of one of a list's values, unless
// that has become another account's.
func passOn(ctx context.Context, from Reader, writes []storage.Write, list note, name string, to *messages.Header) ([]storage.Write, error) {
	deed, err := readOrReplace(ctx, from, deedKey(name, list.GetUniques()[name]))
	isWritten := slices.ContainsFunc(writes, func(w storage.Write) bool { return w.Key == deed.key })
	if err == nil && !isWritten && (deed.GetLabel() == list.key.Name || deed.version == storage.AnyVersion) {
		writes = append(writes, deed.become(to))
	}
	return writes, err
}

// Free returns the deletes of an account's list and then of its deeds. Should they
// go one by one, a deed that went first would leave a value with two claimants.
func Free(ctx context.Context, from Reader, account storage.Key) (writes []storage.Write, err error) {
	list, err := readOrReplace(ctx, from, listKey(account.Name))
	writes = append(writes, list.become(nil))
	for _, name := range slices.Sorted(maps.Keys(list.GetUniques())) {
		if writes, err = passOn(ctx, from, writes, list, name, nil); err != nil {
			return nil, err
		}
	}
	return writes, err
}

// Move returns the writes that give an account's values to another key, and whether
// it has any. It is ErrInUse if one would take the place of a value of that key's.
func Move(ctx context.Context, from Reader, account storage.Key, toKey string, now time.Time) (writes []storage.Write, hasAny bool, err error) {
	to := names.Account(toKey).Name
	old, err := readOrReplace(ctx, from, listKey(account.Name))
	if err != nil || old.version == storage.AnyVersion {
		return nil, false, err
	} else if old.Header == nil {
		return []storage.Write{old.become(nil)}, false, nil
	}
	list, err := readOrReplace(ctx, from, listKey(to))
	if err != nil {
		return nil, false, err
	}
	values := map[string]string{}
	maps.Copy(values, list.GetUniques())
	maps.Copy(values, old.GetUniques())
	// In this order, a reader who meets the commit halfway finds an owner.
	writes = append(writes, list.become(listOf(toKey, values, now)))
	for _, name := range slices.Sorted(maps.Keys(old.GetUniques())) {
		if _, has := list.GetUniques()[name]; has {
			return nil, false, errs.New(errs.InUse, "that key has a value of %q already; erase it first", name)
		}
		if writes, err = passOn(ctx, from, writes, old, name, &messages.Header{Label: to}); err != nil {
			return nil, false, err
		}
	}
	return append(writes, old.become(nil)), true, nil
}
