package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
)

// OpenAt opens the last backup at or before a time of each series in a place, or
// unless prefix is empty of that one. The zero time takes the last of all.
func OpenAt(ctx context.Context, place Place, prefix string, at time.Time) ([]*Opened, error) {
	catalogs, err := SomeCatalogs(ctx, place, prefix)
	if err != nil {
		return nil, err
	}
	all := make([]*Opened, len(catalogs))
	for i, c := range catalogs {
		b, err := c.At(at)
		if err != nil {
			return nil, err
		}
		if all[i], err = c.Open(ctx, b); err != nil {
			return nil, b.explain(err)
		}
	}
	return all, nil
}

// Catalogs returns those of the series in a place, or unless prefix is empty of that one.
func Catalogs(ctx context.Context, place Place, prefix string) (catalogs []*Catalog, err error) {
	all, err := AllSeries(ctx, place)
	for _, s := range all {
		if prefix != "" && s.Prefix != prefix {
			continue
		}
		c, err := s.Catalog(ctx)
		if err != nil {
			return nil, err
		}
		catalogs = append(catalogs, c)
	}
	return catalogs, err
}

// SomeCatalogs is Catalogs for a place that is meant to have backups.
func SomeCatalogs(ctx context.Context, place Place, prefix string) ([]*Catalog, error) {
	catalogs, err := Catalogs(ctx, place, prefix)
	if err == nil && len(catalogs) == 0 {
		err = errs.New(errs.NotFound, "%s holds no backups; check its name, and the prefix if you gave one", place)
	}
	return catalogs, err
}

// explain gives damage its way out.
func (b *Backup) explain(err error) error {
	if !errors.Is(err, errs.Damaged) {
		return err
	}
	return fmt.Errorf("the backup of %s is not whole, so choose an earlier one, or use \"savepoint recover --salvage\": %w", b.Time.Format(time.RFC3339Nano), err)
}

// RecoverOptions say how a store is rebuilt.
type RecoverOptions struct {
	Progress backup.Progress
	// Salvage goes on past damaged packs, whose records are then damaged in the store.
	Salvage bool
}

// Recovered is what a recovery did.
type Recovered struct {
	backup.Result
	// Erased counts the accounts that were erased again.
	Erased int `json:"erased"`
	// Damage names the objects that a salvage went past.
	Damage error `json:"-"`
}

// Err returns ErrDamaged if a record could not be read.
func (r Recovered) Err() error {
	if len(r.Damaged) == 0 {
		return nil
	}
	return errs.New(errs.Damaged, "the recovery is finished, but %d of its records, such as %s, are damaged; restore them --from an earlier backup, or run \"savepoint repair\" on the new store",
		len(r.Damaged), r.Damaged[0])
}

// Recover rebuilds backups of different prefixes in an empty store, and reads
// them back. newStore returns that store, not yet open, anew for each.
func Recover(ctx context.Context, backups []*Opened, newStore func() storage.Store, options RecoverOptions) (done Recovered, err error) {
	var jobs []backup.Job
	var passed damages
	for _, o := range backups {
		job, to := backup.Job{Namespace: o.Prefix}, newStore()
		for _, of := range o.manifest.Storages {
			from := &source{Opened: o, of: of}
			if options.Salvage {
				from.passed = &passed
			}
			leg, err := backup.NewLeg(of.Person, from, to)
			if err != nil {
				return done, err
			}
			if of.Person == "" {
				leg.Finish = func(to *bare.Store) error {
					err := from.eraseAgain(to)
					done.Erased += len(from.doomed)
					return err
				}
			}
			job.Legs = append(job.Legs, leg)
		}
		jobs = append(jobs, job)
	}
	done.Result, err = backup.Copy(ctx, options.Progress, jobs...)
	done.Damage = joinDamage(passed.found)
	return done, err
}

// source is one storage of a backup, as a backup.Source.
type source struct {
	*Opened
	of     storageIndex
	passed *damages // nil unless damage is to be passed over

	entries index
	// doomed are the names of the accounts that have been erased since.
	doomed map[string]bool
}

func (s *source) Check(ctx context.Context) (err error) {
	if s.entries, err = s.series.readIndex(ctx, s.manifest, s.of, ""); err != nil {
		return s.explain(err)
	}
	if s.doomed, err = s.erasedIn(ctx, s.entries); err != nil {
		return err
	}
	if s.passed != nil {
		return nil
	}
	return s.explain(s.Err)
}

func (s *source) Send(ctx context.Context, progress backup.Progress, put func(storage.Key, []byte) error) error {
	step := progress("recovering", len(s.entries))
	entries := s.entries
	s.entries = nil // so that its memory is free for reading the store back
	if e := entries[backup.IndexList]; e != nil {
		// A failure to read it comes again below.
		if list, err := s.series.get(ctx, e.extent); err == nil {
			if err := put(e.key, list); err != nil {
				return err
			}
		}
	}
	var noting sync.Once
	return s.series.readPacks(ctx, entries, func(e *entry, data []byte, damage error) error {
		defer step()
		if damage != nil {
			noting.Do(func() { s.noteDamage(ctx) })
		}
		switch {
		case damage == nil:
			return put(e.key, bytes.Clone(data)) // a store may keep it, and would keep the whole pack
		case s.passed == nil:
			return s.explain(damage)
		}
		return errors.Join(s.passed.note(damage), put(e.key, backup.Unreadable))
	})
}

// doomSlotOwners adds the erased accounts that had slots and no profile. The index
// has nothing under their names.
func (s *source) doomSlotOwners(to *bare.Store) error {
	if len(s.erased) == 0 {
		return nil
	}
	owners, err := history.SlotsByAccount(to.Context(), to.Vault)
	for account := range owners {
		if len(s.erased.under(account.Name)) == 0 {
			continue
		}
		if hasProfile, err := to.Exists(to.Context(), account); err != nil {
			return err
		} else if !hasProfile {
			s.doomed[account.Name] = true
		}
	}
	return err
}

// eraseAgain erases accounts as Erase does, which alone knows all that is kept for
// one. It also stores the later traces, for the backups of the recovered store, and their marks.
func (s *source) eraseAgain(to *bare.Store) error {
	if err := s.doomSlotOwners(to); err != nil {
		return err
	}
	shelf := &to.Queue.Shelf
	for _, name := range slices.Sorted(maps.Keys(s.doomed)) {
		account := storage.Key{Space: storage.Accounts, Name: name}
		writes, err := shelf.Erase(account)
		if err == nil {
			err = errors.Join(shelf.Write(history.Mark(account)), shelf.Purge(writes))
		}
		if err != nil {
			return fmt.Errorf("erasing an account again: %w", err)
		}
	}
	marks, err := s.laterMarks(to.Context())
	if err != nil {
		return err
	}
	var traces []storage.Write
	for _, mark := range marks {
		traces = append(traces, history.PutEmpty(mark))
	}
	for item := range s.later {
		erasure, _ := names.ParseErasure(item)
		traces = append(traces, history.PutEmpty(erasure.Key()))
	}
	for some := range slices.Chunk(traces, 1000) {
		if err := to.Queue.Write(some...); err != nil {
			return err
		}
	}
	return to.Scrub()
}
