package vault

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/storage"
)

// read is call for what a shut vault must not reveal.
func (v *Vault) read(ctx context.Context, use func() error) error {
	err := v.call(ctx, use)
	if v.ctx.Err() != nil {
		return v.Err()
	}
	return err
}

// ask is read for a call that gives an answer.
func ask[T any](ctx context.Context, v *Vault, use func() (T, error)) (answer T, err error) {
	err = v.read(ctx, func() (err error) {
		answer, err = use()
		return err
	})
	return answer, err
}

// Read reads a record.
func (v *Vault) Read(ctx context.Context, key storage.Key) (storage.Record, error) {
	return ask(ctx, v, func() (storage.Record, error) { return v.store.Read(ctx, key) })
}

// Parse reads a record and takes it apart, unless it unpacks to more than limit.
func (v *Vault) Parse(ctx context.Context, key storage.Key, limit int64) (stored storage.Record, parsed *record.Record, err error) {
	if stored, err = v.Read(ctx, key); err == nil {
		parsed, err = record.Parse(stored.Data, limit)
	}
	return stored, parsed, err
}

// Version returns the version of a record, which is Absent if there is none.
func (v *Vault) Version(ctx context.Context, key storage.Key) (storage.Version, error) {
	stored, err := ask(ctx, v, func() (storage.Record, error) { return v.store.Peek(ctx, key, 0) })
	if errors.Is(err, errs.NotFound) {
		return storage.Absent, nil
	}
	return stored.Version, err
}

// Reading lends the store to read, as one call.
func (v *Vault) Reading(ctx context.Context, read func(storage.Reader) error) error {
	return v.read(ctx, func() error { return read(v.store) })
}

// firstPeek holds nearly every header.
const firstPeek = 1024

// Head reads a record's header, and its thumbnail if asked, but not its body.
func (v *Vault) Head(ctx context.Context, key storage.Key, thumbnail bool) (record.Head, error) {
	return ask(ctx, v, func() (record.Head, error) {
		for want := firstPeek; ; {
			stored, err := v.store.Peek(ctx, key, want)
			if err != nil {
				return record.Head{}, err
			}
			head, need, err := record.ParseHead(stored.Data)
			if need == 0 && thumbnail && head.Thumbnail == nil {
				need = head.ThumbnailEnd
			}
			if err == nil && (int64(need) > stored.Size || need == 0 && head.Size != stored.Size) {
				err = errs.New(errs.Damaged, "%v does not have the length that its header gives", key)
			}
			if err != nil || need <= want {
				return head, err
			}
			want = need
		}
	})
}

// Exists reports whether there is a record at key, readable or not.
func (v *Vault) Exists(ctx context.Context, key storage.Key) (bool, error) {
	_, err := v.Head(ctx, key, false)
	switch {
	case errors.Is(err, errs.NotFound):
		return false, nil
	case err == nil || Unreadable(err):
		return true, nil
	}
	return false, err
}

// Unreadable reports whether err says that a record was read and is no use,
// as opposed to the storage failing.
func Unreadable(err error) bool {
	return errors.Is(err, errs.Damaged) || errors.Is(err, errs.NewerVersion) ||
		errors.Is(err, errs.MigrationFailed) || errors.Is(err, errs.InvalidInput)
}

// Unusable reports whether err says that a record is not there or is Unreadable.
func Unusable(err error) bool { return errors.Is(err, errs.NotFound) || Unreadable(err) }

// Each calls visit with the keys of a space, or of a name in it, until it
// returns false. Close waits for it.
func (v *Vault) Each(ctx context.Context, space storage.Space, name string, visit func(storage.Key) bool) error {
	return v.read(ctx, func() error {
		for key, err := range v.store.List(ctx, space, name) {
			if err != nil || !visit(key) {
				return err
			}
		}
		return nil
	})
}

// List returns the keys of a space, or of a name in it.
func (v *Vault) List(ctx context.Context, space storage.Space, name string) (keys []storage.Key, err error) {
	err = v.Each(ctx, space, name, func(key storage.Key) bool {
		keys = append(keys, key)
		return true
	})
	return keys, err
}

// Listed is a record's header, or why it cannot be read.
type Listed struct {
	Key storage.Key
	record.Head
	Err error
}

const peeksAtOnce = 16

// Heads reads the headers of records, leaving out those that are gone.
func (v *Vault) Heads(ctx context.Context, keys []storage.Key) ([]Listed, error) {
	all := make([]Listed, len(keys))
	var peeks errgroup.Group
	peeks.SetLimit(peeksAtOnce)
	for i, key := range keys {
		peeks.Go(func() error {
			all[i].Key = key
			if all[i].Head, all[i].Err = v.Head(ctx, key, false); all[i].Err != nil {
				all[i].Head = record.Head{}
			}
			return context.Cause(ctx)
		})
	}
	if err := errors.Join(peeks.Wait(), v.Err()); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(listed Listed) bool { return errors.Is(listed.Err, errs.NotFound) }), nil
}

// HeadsIn is Heads for the wanted keys of a space, or of a name in it. Nil wants all.
func (v *Vault) HeadsIn(ctx context.Context, space storage.Space, name string, wanted func(storage.Key) bool) ([]Listed, error) {
	keys, err := v.List(ctx, space, name)
	if err != nil {
		return nil, err
	}
	return v.Heads(ctx, slices.DeleteFunc(keys, func(key storage.Key) bool { return wanted != nil && !wanted(key) }))
}

// Copies returns every copy of a record that the store can give, readable or not.
func (v *Vault) Copies(ctx context.Context, key storage.Key) ([]storage.Copy, error) {
	copies, err := ask(ctx, v, func() ([]storage.Copy, error) {
		if copier, ok := v.store.(storage.Copier); ok {
			return copier.Copies(ctx, key)
		}
		stored, err := v.store.Read(ctx, key)
		if err != nil {
			return nil, err
		}
		return []storage.Copy{{Data: stored.Data}}, nil
	})
	if errors.Is(err, errs.NotFound) || errors.Is(err, errs.Damaged) {
		return copies, nil
	}
	return copies, err
}

// FreeBytes returns the room left, or nil where the storage cannot tell.
func (v *Vault) FreeBytes(ctx context.Context) (*uint64, error) {
	return ask(ctx, v, func() (*uint64, error) {
		if measurer, ok := v.store.(storage.Measurer); ok {
			if free, err := measurer.FreeBytes(ctx); err == nil {
				return &free, nil
			}
		}
		return nil, nil
	})
}

// Snapshot reads the store as of one instant.
func (v *Vault) Snapshot(ctx context.Context, read func(storage.Reader) error) error {
	snapshotter, ok := v.store.(storage.Snapshotter)
	if !ok {
		return errs.New(errs.InvalidInput, "this store cannot be read as of one instant; it is no storage.Snapshotter")
	}
	return v.read(ctx, func() error { return snapshotter.Snapshot(ctx, read) })
}
