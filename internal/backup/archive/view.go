package archive

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Opened is a backup, with the erasures that have come after it.
type Opened struct {
	*Backup
	// ErasuresUntil is the time after which erasures are unknown.
	ErasuresUntil time.Time
	// Skipped says why the erasures of newer backups could not be read.
	Skipped error

	// later are the traces that the backup lacks, and own those that it has. A trace
	// is committed with its erasure, so no two servers' clocks need to agree.
	own, later erasureList
	erased     erased
	// newest is the backup whose list of erasures counts.
	newest *Backup
}

// Open readies one of the catalog's backups for reading.
func (c *Catalog) Open(ctx context.Context, b *Backup) (*Opened, error) {
	if b.manifest == nil {
		return nil, b.Err
	}
	known, err := c.newestErasures(ctx)
	if err != nil {
		return nil, err
	}
	o := &Opened{Backup: b, ErasuresUntil: b.Began(), Skipped: known.skipped, later: erasureList{}, erased: erased{}, newest: cmp.Or(known.from, b)}
	if known.from != nil && known.from.Time.After(b.Time) {
		o.ErasuresUntil = known.from.Began()
	}
	if o.own, err = b.readErasures(ctx); errors.Is(err, errs.Damaged) {
		// The traces are records too, so the index can stand in for the list.
		var traces index
		traces, err = c.readIndex(ctx, b.manifest, b.manifest.Storages[0], names.Erasures)
		for key := range traces {
			o.own[key.Item] = true
		}
	}
	for item := range known.list {
		o.addErasure(item)
	}
	return o, err
}

func (o *Opened) addErasure(item string) {
	if _, ok := names.ParseErasure(item); ok && !o.own[item] && !o.later[item] {
		o.later[item] = true
		o.erased.add(item)
	}
}

// CheckNotErased gives ErrNotFound for a record of an account that has been erased since
// the backup. It also asks the store, which may know of erasures that no backup does.
// No read may run beside it.
func (o *Opened) CheckNotErased(ctx context.Context, store *vault.Vault, key storage.Key) error {
	traces, err := store.List(ctx, storage.History, names.Erasures)
	if err != nil {
		return err
	}
	for _, trace := range traces {
		o.addErasure(trace.Item)
	}
	if len(o.erased.under(key.Name)) == 0 {
		return nil
	}
	found, err := o.series.readIndex(ctx, o.manifest, o.manifest.Storages[0], key.Name)
	if err != nil {
		return err
	}
	return o.refuseErased(ctx, found, key.Name)
}

func (o *Opened) refuseErased(ctx context.Context, x index, name string) error {
	erasure, err := o.erasureOf(ctx, x, name)
	if erasure != nil {
		return errs.New(errs.NotFound, "the account was erased at %s, and no backup gives it back", erasure.Time().Format(time.RFC3339))
	}
	return err
}

// People returns the names of the people's folders that the backup holds.
func (b *Backup) People() (people []string) {
	for _, s := range b.manifest.Storages[1:] {
		people = append(people, s.Person)
	}
	return people
}

// Store returns a person's storage, or with "" that of nobody, as a store that
// can only be read. It has nothing of accounts that were erased since.
func (o *Opened) Store(person string) storage.Store {
	v := &view{Opened: o}
	if i := slices.IndexFunc(o.manifest.Storages, func(s storageIndex) bool { return s.Person == person }); i >= 0 {
		v.of = o.manifest.Storages[i]
	}
	return v
}

// view is one storage of a backup.
type view struct {
	*Opened
	of storageIndex

	mu sync.Mutex
	// whole is the index once a listing has needed all of it. Until then, last is its part for lastName.
	whole, last index
	lastName    string
}

var errReadOnly = errs.New(errs.InvalidInput, `a backup cannot be changed; "savepoint recover" makes a store of it`)

func (v *view) Open(_ context.Context, options storage.Options) error {
	if !options.ReadOnly {
		return errReadOnly
	}
	return nil
}

func (v *view) Commit(_ context.Context, commits []storage.Commit) []error {
	return slices.Repeat([]error{errReadOnly}, len(commits))
}

func (v *view) Settle(context.Context, storage.Commit) (bool, error) { return false, nil }

func (v *view) Close(context.Context) error { return nil }

// Snapshot implements storage.Snapshotter.
func (v *view) Snapshot(_ context.Context, read func(storage.Reader) error) error { return read(v) }

// entries returns an index that has the records with a name, or with "" all.
func (v *view) entries(ctx context.Context, name string) (index, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.whole != nil {
		return v.whole, nil
	} else if name != "" && name == v.lastName {
		return v.last, nil
	}
	found, err := v.series.readIndex(ctx, v.manifest, v.of, name)
	if err == nil && name == "" {
		v.whole = found
	} else if err == nil {
		v.last, v.lastName = found, name
	}
	return found, err
}

func (v *view) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	found, err := v.entries(ctx, key.Name)
	if err == nil {
		err = v.refuseErased(ctx, found, key.Name)
	}
	if err != nil {
		return storage.Record{}, err
	}
	e := found[key]
	if e == nil {
		return storage.Record{}, errs.New(errs.NotFound, "the backup of %s has no record %v", v.Time.Format(time.RFC3339), key)
	}
	data, err := v.series.get(ctx, e.extent)
	if err == nil {
		err = v.refuseErasedOwner(ctx, data)
	}
	if err != nil {
		return storage.Record{}, err
	}
	return storage.Record{Version: 1, Data: data, Size: e.Size}, nil
}

// refuseErasedOwner refuses a slot, or a version of one, whose account has been erased since.
func (v *view) refuseErasedOwner(ctx context.Context, data []byte) error {
	head, _, _ := record.ParseHead(data) // one that cannot be read is nobody's
	account, ok := history.AccountOf(head.Header)
	if !ok || len(v.erased.under(account.Name)) == 0 {
		return nil
	}
	found, err := v.entries(ctx, account.Name)
	if err != nil {
		return err
	}
	return v.refuseErased(ctx, found, account.Name)
}

func (v *view) Peek(ctx context.Context, key storage.Key, n int) (storage.Record, error) {
	stored, err := v.Read(ctx, key)
	stored.Data = stored.Data[:min(max(n, 0), len(stored.Data))]
	return stored, err
}

func (v *view) List(ctx context.Context, space storage.Space, name string) iter.Seq2[storage.Key, error] {
	return func(yield func(storage.Key, error) bool) {
		found, err := v.entries(ctx, name)
		if err != nil {
			yield(storage.Key{}, err)
			return
		}
		for key := range found {
			if key.Space != space || name != "" && key.Name != name {
				continue
			}
			if erasure, err := v.erasureOf(ctx, found, key.Name); err != nil {
				yield(storage.Key{}, err)
				return
			} else if erasure == nil && !yield(key, nil) {
				return
			}
		}
	}
}
