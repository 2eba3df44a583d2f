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

	var jobs []backup.Job
	var opened []*Store
	defer func() {
		for _, s := range opened {
			lost, err = append(lost, s.JournalDamage()...), errors.Join(err, s.Close())
		}
	}()
	open := func(place Place) (*Store, error) {
		s, err := place.Read(ctx)
		if err == nil {
			opened = append(opened, s)
		}
		return s, err
	}
	for _, place := range places {
		at := slices.IndexFunc(jobs, func(job backup.Job) bool { return job.Namespace == place.Prefix })
		if at < 0 {
			// Also for one person: it holds the mark, and a ledger that counts for them.
			machine, err := open(Place{Location: from, Prefix: place.Prefix})
			if err != nil {
				return result, nil, err
			}
			at, jobs = len(jobs), append(jobs, backup.Job{Namespace: place.Prefix, Legs: []backup.Leg{{From: machine.Vault, To: to.Store()}}})
		}
		if place.User != "" {
			person, err := open(place)
			if err != nil {
				return result, nil, err
			}
			jobs[at].Legs = append(jobs[at].Legs, backup.PersonLeg(person.Vault, place.Dir, to.Dir))
		}
	}
	result, err = backup.Copy(ctx, progress, jobs...)
	return result, nil, err
}
