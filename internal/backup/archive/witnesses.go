package archive

import (
	"context"
	"errors"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// A series belongs to one store. A store has no id, and a backup beside a running game
// could not give it one. So it is known by its records: their times of creation go along
// into a copy or a recovery, and no other store has the same.

// witness is a record that the store had at a backup.
type witness struct {
	Person    string        `json:"person,omitempty"`
	Space     storage.Space `json:"space"`
	Name      string        `json:"name"`
	CreatedAt int64         `json:"createdAt,string"`
}

func (w witness) key() storage.Key { return storage.Key{Space: w.Space, Name: w.Name} }

const (
	mostWitnesses = 16
	// mostSearched bounds the search for a witness that has been given another name.
	mostSearched = 1000
)

// callWitnesses adds some of a storage's records to the manifest. Those of the base
// come first, so that in time the witnesses are records that last.
func (r *run) callWitnesses(ctx context.Context, source backup.Storage, entries index) error {
	var keys []storage.Key
	for _, w := range r.base.Witnesses {
		if w.Person == source.Name && entries[w.key()] != nil {
			keys = append(keys, w.key())
		}
	}
	room := mostWitnesses - len(r.made.Witnesses)
	for key := range entries {
		if len(keys) >= room {
			break
		} else if key.Item == "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	heads, err := source.Heads(ctx, keys[:min(len(keys), room)])
	for _, head := range heads {
		if at := head.Header.GetCreatedAt(); at != 0 {
			r.made.Witnesses = append(r.made.Witnesses, witness{source.Name, head.Key.Space, head.Key.Name, at})
		}
	}
	return err
}

// CheckSameStore refuses the storages of a store other than that whose backups the
// series holds. Its erasures and its thinning would harm those.
func (c *Catalog) CheckSameStore(ctx context.Context, storages []backup.Storage) error {
	var witnesses []witness
	for _, b := range c.Backups {
		if b.manifest == nil {
			continue
		}
		for _, w := range b.manifest.Witnesses {
			if !slices.Contains(witnesses, w) {
				witnesses = append(witnesses, w)
			}
		}
	}
	if len(witnesses) == 0 {
		return nil
	}
	for _, find := range []func(context.Context, backup.Storage, []witness) (bool, error){hasInPlace, hasErased, hasMoved} {
		for _, source := range storages {
			if found, err := find(ctx, source, witnesses); found || err != nil {
				return err
			}
		}
	}
	return errs.New(errs.InvalidInput, "%s holds the backups of another store under the prefix %q, so none was made; give this store a place of its own, "+
		"or if it is meant to be that store, check its folder or URL, or rebuild it with \"savepoint recover\"", c.Place, c.Prefix)
}

// hasInPlace also counts a record that is damaged, since a store in that state must still be backed up.
func hasInPlace(ctx context.Context, source backup.Storage, witnesses []witness) (bool, error) {
	for _, w := range witnesses {
		if w.Person != source.Name {
			continue
		}
		head, err := source.Head(ctx, w.key(), false)
		if errors.Is(err, errs.Damaged) || err == nil && head.Header.GetCreatedAt() == w.CreatedAt {
			return true, nil
		} else if err != nil && !vault.Unusable(err) {
			return false, err
		}
	}
	return false, nil
}

func hasErased(ctx context.Context, source backup.Storage, witnesses []witness) (bool, error) {
	keys, err := source.List(ctx, storage.History, names.Erasures)
	traces := erased{}
	for _, key := range keys {
		traces.add(key.Item)
	}
	return slices.ContainsFunc(witnesses, func(w witness) bool {
		return slices.ContainsFunc(traces.under(w.Name), func(e names.Erasure) bool { return e.IsOf(w.Name, w.CreatedAt) })
	}), err
}

func hasMoved(ctx context.Context, source backup.Storage, witnesses []witness) (bool, error) {
	for _, space := range []storage.Space{storage.Accounts, storage.Local} {
		var keys []storage.Key
		if err := source.Each(ctx, space, "", func(key storage.Key) bool {
			keys = append(keys, key)
			return len(keys) < mostSearched
		}); err != nil {
			return false, err
		}
		heads, err := source.Heads(ctx, keys)
		if err != nil {
			return false, err
		}
		for _, head := range heads {
			if slices.ContainsFunc(witnesses, func(w witness) bool { return w.CreatedAt == head.Header.GetCreatedAt() }) {
				return true, nil
			}
		}
	}
	return false, nil
}
