package savepoint

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"reflect"
	"slices"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/backup/dump"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/schema"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Index sorts all accounts by a value from their profiles, such as a score. The
// value is written in the same commit as the profile, so an index shows exactly what
// has been saved.
//
// Its queries give [ErrBusy] until it has been built for the first time.
type Index[K cmp.Ordered] struct {
	id storage.IndexID
	of func(*State) (K, bool)
}

// IndexKind is an [*Index] of any type, as Config.Indexes lists them.
type IndexKind interface {
	Name() string
	identity() (id storage.IndexID, usable bool)
	appendValue(storage.IndexValues, *State) (storage.IndexValues, error)
}

// Entry is an account's value in an [Index].
type Entry[K cmp.Ordered] struct {
	Account string
	Value   K
}

// NewIndex defines an index, by a name of 1 to 64 of A-Z, a-z, 0-9, "_" and "-".
// List it in Config.Indexes.
//
// of gives a profile's value, or false for none; NaN counts as none too, and so
// does a string over 1,024 bytes, with a diagnostic. It runs at each save, on the
// runtime's goroutines, so it must be quick and depend on nothing but the state,
// which it can only read. To change what it does, change the name.
func NewIndex[K cmp.Ordered](name string, of func(*State) (K, bool)) *Index[K] {
	return &Index[K]{storage.IndexID{Name: name, Type: storage.IndexType(reflect.TypeFor[K]().Kind().String())}, of}
}

// Name returns the index's name.
func (x *Index[K]) Name() string { return x.id.Name }

func (x *Index[K]) identity() (id storage.IndexID, usable bool) {
	if x == nil || x.of == nil {
		return id, false
	}
	return x.id, true
}

// appendValue appends a profile's value. After an error, it has appended that there is none.
func (x *Index[K]) appendValue(values storage.IndexValues, s *State) (storage.IndexValues, error) {
	var value K
	var has bool
	err := errs.Guard(errs.InvalidInput, "its function", func() error {
		value, has = x.of(s)
		return nil
	})
	encoded, isNumber := encodeIndexed(value)
	if has && len(encoded) > storage.MaxIndexValue {
		has, err = false, fmt.Errorf("its function gave %d bytes, and the most is %d", len(encoded), storage.MaxIndexValue)
	}
	return values.With(x.id, encoded, has && isNumber), err
}

// encodeIndexed gives false for NaN.
func encodeIndexed[K cmp.Ordered](value K) (storage.IndexValue, bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return storage.IntValue(v.Int()), true
	case v.CanUint():
		return storage.UintValue(v.Uint()), true
	case v.CanFloat():
		return storage.FloatValue(v.Float()), !math.IsNaN(v.Float())
	default:
		return storage.IndexValue(v.String()), true
	}
}

func decodeIndexed[K cmp.Ordered](stored storage.IndexEntry, into *Entry[K]) {
	into.Account = stored.Account
	switch v := reflect.ValueOf(&into.Value).Elem(); {
	case v.CanInt():
		v.SetInt(stored.Value.Int())
	case v.CanUint():
		v.SetUint(stored.Value.Uint())
	case v.CanFloat():
		v.SetFloat(stored.Value.Float())
	default:
		v.SetString(string(stored.Value))
	}
}

func entriesOf[K cmp.Ordered](stored []storage.IndexEntry, err error) ([]Entry[K], error) {
	if err != nil {
		return nil, err
	}
	entries := make([]Entry[K], len(stored))
	for i := range stored {
		decodeIndexed(stored[i], &entries[i])
	}
	return entries, nil
}

var errNaN = errs.New(errs.InvalidInput, "NaN has no place in an index; give a number, or an infinity")

// Top returns the n entries with the highest values, highest first. Equal values
// go by account key, here and in every order.
func (x *Index[K]) Top(ctx context.Context, rt *Runtime, n int) ([]Entry[K], error) {
	return entriesOf[K](rt.system.Find(ctx, storage.Query{Index: x.id, Limit: n}))
}

// TopAfter returns the n entries that follow last in the order of Top: the next page.
func (x *Index[K]) TopAfter(ctx context.Context, rt *Runtime, last Entry[K], n int) ([]Entry[K], error) {
	value, isNumber := encodeIndexed(last.Value)
	if !isNumber {
		return nil, errNaN
	}
	after := &storage.IndexEntry{Account: last.Account, Value: value}
	return entriesOf[K](rt.system.Find(ctx, storage.Query{Index: x.id, After: after, Limit: n}))
}

// Rank returns an account's place in the order of Top, from 1, or [ErrNotFound]
// if it has no value.
func (x *Index[K]) Rank(ctx context.Context, rt *Runtime, account string) (int, error) {
	rank, _, err := rt.system.Rank(ctx, x.id, account)
	return rank, err
}

// Around returns an account's entry with up to n on either side of it, in the
// order of Top, and the rank of the first of them. It is [ErrNotFound] as Rank is.
func (x *Index[K]) Around(ctx context.Context, rt *Runtime, account string, n int) (entries []Entry[K], first int, err error) {
	rank, own, err := rt.system.Rank(ctx, x.id, account)
	if err != nil {
		return nil, 0, err
	}
	stored, above, err := vault.Around(ctx, rt.system.Find, x.id, own, n)
	entries, err = entriesOf[K](stored, err)
	return entries, max(rank-above, 1), err
}

// Range yields the entries with values from one to another, both included, lowest
// first. It fetches them in pages as the loop goes on, so an account whose value
// changes meanwhile may come twice, or not at all.
func (x *Index[K]) Range(ctx context.Context, rt *Runtime, from, to K) iter.Seq2[Entry[K], error] {
	// No account has the empty key, so all that have the value follow this entry.
	return x.RangeAfter(ctx, rt, Entry[K]{Value: from}, to)
}

// RangeAfter is Range from the entry that follows last: the next page.
func (x *Index[K]) RangeAfter(ctx context.Context, rt *Runtime, last Entry[K], to K) iter.Seq2[Entry[K], error] {
	const pageSize = 128
	return func(yield func(Entry[K], error) bool) {
		low, lowIsNumber := encodeIndexed(last.Value)
		high, highIsNumber := encodeIndexed(to)
		if !lowIsNumber || !highIsNumber {
			yield(Entry[K]{}, errNaN)
			return
		}
		query := storage.Query{Index: x.id, Order: storage.LowestFirst, To: &high, Limit: pageSize}
		query.After = &storage.IndexEntry{Account: last.Account, Value: low}
		var entry Entry[K]
		for stored, err := range vault.Entries(ctx, rt.system.Find, query) {
			if entry = (Entry[K]{}); err == nil {
				decodeIndexed(stored, &entry)
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

// addIndexes checks Config.Indexes, and gives them to the kind of the profiles.
func (c *Config) addIndexes(profile *actors.Kind) error {
	for _, index := range c.Indexes {
		var id storage.IndexID
		var usable bool
		if index != nil {
			id, usable = index.identity()
		}
		if !usable {
			return errs.New(errs.InvalidInput, "Config.Indexes holds nil, or an index with no function")
		} else if err := names.CheckIndex("Index", id.Name); err != nil {
			return err
		} else if slices.ContainsFunc(profile.Indexes, func(other storage.IndexID) bool { return other.Name == id.Name }) {
			return errs.New(errs.InvalidInput, "Config.Indexes has two indexes named %q; rename one", id.Name)
		}
		profile.Indexes = append(profile.Indexes, id)
	}
	if len(c.Indexes) > 0 {
		profile.IndexValues = indexList(slices.Clone(c.Indexes)).valuesOf
	}
	return nil
}

type indexList []IndexKind

// valuesOf is schema.Schema.IndexValues.
func (indexes indexList) valuesOf(profile *schema.Schema, root *state.Root) []byte {
	values := storage.NewIndexValues(profile.Version)
	if root == nil {
		for _, index := range indexes {
			id, _ := index.identity()
			values = values.With(id, "", false)
		}
		return values
	}
	s := newState()
	s.scope.BeginBare(root, false)
	defer s.draft().End()
	for _, index := range indexes {
		var err error
		if values, err = index.appendValue(values, s); err != nil {
			profile.Diagnose(event.IndexFailed, index.Name(), "an account is left out of the index %q, and saved as usual: %v", index.Name(), err)
		}
	}
	return values
}

// Unique is a kind of value that only one account can have, on all servers, such
// as a display name. Values that differ only in case or Unicode normalisation are
// the same.
//
// An account has at most one value of each Unique. The value is not part of the
// profile, so a restore or a reset leaves it alone. Rekey moves it, and Erase frees it.
type Unique struct{ name string }

// NewUnique defines a kind of unique value. Its name follows the rule of
// [NewIndex]. It works on every store, and need not be listed in the Config.
func NewUnique(name string) *Unique { return &Unique{name} }

// Claim gives an account a value of 1 to 256 characters, and frees its former one.
// If another account has the value, it is [ErrInUse], and nothing changes. The
// account may be online anywhere, or have no profile yet. A claim is safe to repeat.
func (u *Unique) Claim(rt *Runtime, account, value string) *Op {
	return asOp(rt.system.Claim(u.name, account, value))
}

// Owner returns the account that has a value, or [ErrNotFound].
func (u *Unique) Owner(ctx context.Context, rt *Runtime, value string) (account string, err error) {
	return rt.system.OwnerOf(ctx, u.name, value)
}

// Of returns an account's value as it was claimed, or [ErrNotFound].
func (u *Unique) Of(ctx context.Context, rt *Runtime, account string) (value string, err error) {
	return rt.system.ValueOf(ctx, u.name, account)
}

// DumpAccount writes all that is stored for an account, as JSON Lines: its profile,
// history, waiting mail, slots, unique values and index entries. It needs no types, so a
// version that no longer loads is there too. With nothing stored it is [ErrNotFound].
func (rt *Runtime) DumpAccount(ctx context.Context, key string, to io.Writer) error {
	if err := cmp.Or(rt.system.Err(), actors.CheckAccount(key)); err != nil {
		return err
	}
	lines := json.NewEncoder(to)
	lines.SetEscapeHTML(false)
	err := dump.Held(ctx, rt.system.Vault(), names.Account(key), func(line *dump.Line) error { return lines.Encode(line) })
	if err != nil {
		return fmt.Errorf("dumping account %q: %w", key, err)
	}
	return nil
}
