package main

import (
	"cmp"
	"slices"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/backup/dump"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

type dumpCommand struct {
	storeArg
	Record string       `arg:"" optional:"" help:"Only all that is held for this record, such as account:steam:42, with its history and mail."`
	Kind   []saves.Kind `short:"k" enum:"slot,profile,account,world,settings,ledger,letter,version" default:"slot,profile,account,world,settings,ledger,letter,version" help:"Without RECORD, the kinds to give, of ${enum}. By default all."`
}

// Run goes on past records that cannot be read, and fails for them at the end.
func (c *dumpCommand) Run(t *tool) error {
	unreadable := 0
	writeFor := func(s *saves.Store) func(*dump.Line) error {
		return func(line *dump.Line) error {
			if line.Error != "" {
				unreadable++
			}
			return t.out.JSONLine(struct {
				saves.Place
				*dump.Line
			}{s.Place, line})
		}
	}
	var err error
	if c.Record == "" {
		err = c.dumpAll(t, writeFor)
	} else {
		err = t.onRecord(recordArgs{c.Store, c.Record}, saves.Place.Read, func(s *saves.Store, r saves.Record) error {
			if r.Key.Item != "" {
				return dump.Records(t.ctx, s.Vault, []storage.Key{r.Key}, writeFor(s))
			}
			return dump.Held(t.ctx, s.Vault, r.Key, writeFor(s))
		})
	}
	if err == nil && unreadable > 0 {
		err = errs.New(errs.Damaged, `%s could not be read; see "error" in the output, or run "savepoint verify"`, count(unreadable, "record"))
	}
	return err
}

func (c *dumpCommand) dumpAll(t *tool, writeFor func(*saves.Store) func(*dump.Line) error) error {
	places, err := t.places(c.Store)
	for i := 0; i < len(places) && err == nil; i++ {
		err = t.inPlace(places[i], saves.Place.Read, func(s *saves.Store) error {
			t.warnOf(s)
			keys, err := s.KeysOfKinds(t.ctx, c.Kind...)
			slices.SortFunc(keys, func(a, b storage.Key) int {
				return cmp.Or(cmp.Compare(a.Space, b.Space), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Item, b.Item))
			})
			if err != nil {
				return err
			}
			return dump.Records(t.ctx, s.Vault, keys, writeFor(s))
		})
	}
	return err
}
