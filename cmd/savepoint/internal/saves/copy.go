package saves

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Copy copies the places that filter takes. It also returns what the source's
// journals have lost.
func Copy(ctx context.Context, from, to Location, filter Filter, progress backup.Progress) (result backup.Result, lost []error, err error) {
	places, err := from.Places(ctx, filter)
	if err != nil {
		return result, nil, err
	}
	if to.Dir != "" {
		err = CheckFolder(filepath.Dir(filepath.Clean(to.Dir)))
	} else if slices.ContainsFunc(places, func(p Place) bool { return p.User != "" }) {
		err = errs.New(errs.InvalidInput, "%s keeps users apart, and a database cannot; copy each user_ folder to a database of its own, and the rest with --user=%s", from, Nobody)
	}
	if err != nil {
		return result, nil, err
	}

	lost, err = withStorages(ctx, from, places, func(sets []storageSet) error {
		jobs := make([]backup.Job, len(sets))
		for i, set := range sets {
			jobs[i].Namespace = set.prefix
			for _, source := range set.storages {
				leg, err := backup.NewLeg(source.Name, source, to.Store())
				if err != nil {
					return err
				}
				jobs[i].Legs = append(jobs[i].Legs, leg)
			}
		}
		result, err = backup.Copy(ctx, progress, jobs...)
		return err
	})
	return result, lost, err
}

// storageSet is the storages of one file prefix, starting with that which is nobody's.
type storageSet struct {
	prefix   string
	storages []backup.Storage
}

// withStorages opens places for reading while use runs. It returns why a copy of them may lack saves.
func withStorages(ctx context.Context, from Location, places []Place, use func([]storageSet) error) (lost []error, err error) {
	var sets []storageSet
	var opened []*Store
	defer func() {
		for _, s := range opened {
			lost, err = append(lost, s.leftOut()...), errors.Join(err, s.Close())
		}
	}()
	open := func(set *storageSet, name string, place Place) error {
		s, err := place.Read(ctx)
		if err == nil {
			opened, set.storages = append(opened, s), append(set.storages, backup.Storage{Name: name, Vault: s.Vault})
		}
		return err
	}
	for _, place := range places {
		at := slices.IndexFunc(sets, func(set storageSet) bool { return set.prefix == place.Prefix })
		if at < 0 {
			// Also for one person: it holds the mark, and a ledger that counts for them.
			at, sets = len(sets), append(sets, storageSet{prefix: place.Prefix})
			if err := open(&sets[at], "", Place{Location: from, Prefix: place.Prefix}); err != nil {
				return nil, err
			}
		}
		if place.User != "" {
			if err := open(&sets[at], personPrefix+place.User, place); err != nil {
				return nil, err
			}
		}
	}
	return nil, use(sets)
}
