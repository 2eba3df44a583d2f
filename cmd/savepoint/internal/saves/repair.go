package saves

import (
	"context"

	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
)

// Repair applies a finding's remedy, in a store that is open for writing.
func (s *Store) Repair(ctx context.Context, planned Finding) error {
	if planned.Remedy == RenewJournal {
		return nil // opening the store has done it
	}
	if err := s.claim(planned.key); err != nil {
		return err
	}
	// A write replaces one copy, and both may be damaged.
	for round := range 2 {
		f := s.examine(ctx, planned.key)
		if f.Remedy == NoRemedy {
			return nil
		}
		if round == 0 && f.Remedy == FromHistory && planned.Remedy != FromHistory {
			return errs.New(errs.Conflict, "it has changed since it was verified; run repair again")
		}
		if err := s.mend(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) mend(ctx context.Context, f Finding) error {
	for _, damaged := range f.damaged {
		if err := s.Queue.Shelf.SetAside(f.key, damaged); err != nil {
			return err
		}
	}
	switch f.Remedy {
	case Withdraw:
		writes := history.Remove(f.key)
		writes[0].Owned = s.IsShared()
		return s.Queue.Write(writes...)
	case FromHistory:
		parsed, err := s.Load(ctx, f.key, f.From.ID)
		if err == nil {
			err = s.makeNext(ctx, f.key, parsed)
		}
		if err != nil {
			return err
		}
		return s.putRecord(f.key, parsed)
	}
	// The store itself keeps a fork's loser before it overwrites it.
	return s.withLedgers(ctx, func(ledgers ...bare.Ledgers) (err error) {
		if f.standsIn {
			f.good, err = bare.StandIn(ctx, f.good, ledgers...)
		}
		if err != nil {
			return err
		}
		return s.Queue.Write(s.replacement(f.key, f.good))
	})
}
