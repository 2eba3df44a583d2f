package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/backup/dump"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// finders are the names by which a place's accounts can be found.
type finders struct {
	indexes []storage.Index
	uniques []string
}

// amongAccounts opens the one place that has the accounts: they are nobody's.
func (t *tool) amongAccounts(store string, open opener, use func(*saves.Store, finders) error) error {
	places, err := t.places(store)
	if err != nil {
		return err
	}
	switch places = slices.DeleteFunc(places, func(p saves.Place) bool { return p.User != "" }); {
	case len(places) == 0:
		return errs.New(errs.NotFound, "there are only people's own saves, and so no accounts")
	case len(places) > 1:
		return errs.New(errs.InvalidInput, "there are saves with several prefixes; choose one, as with %s", places[0])
	}
	return t.inPlace(places[0], open, func(s *saves.Store) error {
		t.warnOf(s)
		var f finders
		if f.indexes, err = s.Indexes(t.ctx); err != nil {
			return err
		}
		err := s.Reading(t.ctx, func(from storage.Reader) (err error) {
			f.uniques, err = unique.Names(t.ctx, from)
			return err
		})
		if err != nil {
			return err
		}
		return use(s, f)
	})
}

// index takes a name, or NAME:TYPE for one whose type has changed. Otherwise the newest counts.
func (f finders) index(name string) (storage.IndexID, error) {
	for _, index := range slices.Backward(f.indexes) {
		if name == index.Name || name == index.Name+":"+string(index.Type) {
			return index.IndexID, nil
		}
	}
	return storage.IndexID{}, errs.New(errs.NotFound, `there is no index %q; "savepoint indexes" lists them`, name)
}

type indexesCommand struct{ storeArg }

func (c *indexesCommand) Run(t *tool) error {
	type listed struct {
		Name  string `json:"name"`
		Type  string `json:"type"`
		Ready bool   `json:"ready"`
	}
	return t.amongAccounts(c.Store, saves.Place.Read, func(_ *saves.Store, f finders) error {
		all := []listed{}
		for _, index := range f.indexes {
			all = append(all, listed{index.Name, string(index.Type), index.Whole})
		}
		for _, name := range f.uniques {
			all = append(all, listed{name, "unique", true})
		}
		if t.JSON {
			return t.out.JSON(all)
		}
		rows := [][]string{{"NAME", "TYPE", "STATE"}}
		for _, one := range all {
			rows = append(rows, []string{one.Name, one.Type, map[bool]string{true: "ready", false: "being built"}[one.Ready]})
		}
		t.out.Table(rows)
		return nil
	})
}

// found is an account that a query has found.
type found struct {
	Rank    int             `json:"rank,omitempty"`
	Account string          `json:"account"`
	Value   json.RawMessage `json:"value"`
}

// showEntries prints entries, with their ranks from first unless that is 0.
func (t *tool) showEntries(kind storage.IndexType, entries []storage.IndexEntry, first int) error {
	all, rows := []found{}, [][]string{{"RANK", "RECORD", "VALUE"}}
	for i, entry := range entries {
		one := found{Account: entry.Account, Value: dump.Value(kind, entry.Value)}
		if first > 0 {
			one.Rank = first + i
		}
		all = append(all, one)
		rows = append(rows, []string{fmt.Sprint(one.Rank), saves.Ref{Kind: saves.Account, Name: entry.Account}.String(), kind.Format(entry.Value)})
	}
	if t.JSON {
		return t.out.JSON(all)
	}
	for i := range rows {
		if first == 0 {
			rows[i] = rows[i][1:]
		}
	}
	t.out.Table(rows)
	return nil
}

// firstEntries returns the first n entries of a query.
func (t *tool) firstEntries(s *saves.Store, query storage.Query, n uint32) (entries []storage.IndexEntry, err error) {
	query.Limit = int(min(n, 10_000))
	for entry, err := range vault.Entries(t.ctx, s.Find, query) {
		if entries = append(entries, entry); err != nil || len(entries) == int(n) {
			return entries, err
		}
	}
	return entries, nil
}

type topCommand struct {
	storeArg
	Index  string `arg:"" help:"As \"indexes\" shows it."`
	Limit  uint32 `short:"n" default:"10" help:"How many to show, or with --around, how many on either side."`
	Around string `placeholder:"ACCOUNT" help:"Show this account and its neighbours."`
}

func (c *topCommand) Run(t *tool) error {
	return t.amongAccounts(c.Store, saves.Place.Read, func(s *saves.Store, f finders) error {
		index, err := f.index(c.Index)
		if err != nil {
			return err
		}
		entries, first, err := c.fetch(t, s, index)
		if err != nil {
			return err
		}
		return t.showEntries(index.Type, entries, first)
	})
}

func (c *topCommand) fetch(t *tool, s *saves.Store, index storage.IndexID) (entries []storage.IndexEntry, first int, err error) {
	if c.Around == "" {
		entries, err = t.firstEntries(s, storage.Query{Index: index}, c.Limit)
		return entries, 1, err
	}
	account := c.Around
	if ref := saves.ParseRef(account); ref.Kind == saves.Account {
		account = ref.Name
	}
	rank, own, err := s.Rank(t.ctx, index, names.Account(account))
	if err != nil {
		return nil, 0, err
	}
	entries, above, err := vault.Around(t.ctx, s.Find, index, own, int(c.Limit))
	return entries, max(rank-above, 1), err
}

type findCommand struct {
	storeArg
	Name  string  `arg:"" help:"An index or a kind of unique value, as \"indexes\" shows it."`
	Value string  `arg:"" help:"The value to find. Put -- before a negative one."`
	To    *string `arg:"" optional:"" help:"In an index, find every value up to this one."`
	Limit uint32  `short:"n" default:"100" help:"The most accounts to show."`
}

func (c *findCommand) Run(t *tool) error {
	return t.amongAccounts(c.Store, saves.Place.Read, func(s *saves.Store, f finders) error {
		index, err := f.index(c.Name)
		// Where an index has the same name, NAME:unique means the unique values.
		isMeant := func(name string) bool { return c.Name == name+":unique" || c.Name == name && err != nil }
		if i := slices.IndexFunc(f.uniques, isMeant); i >= 0 {
			return c.findUnique(t, s, f.uniques[i])
		} else if err != nil {
			return err
		}
		from, err := index.Type.Parse(c.Value)
		to, toErr := index.Type.Parse(*cmp.Or(c.To, &c.Value))
		if err = cmp.Or(err, toErr); err != nil {
			return err
		}
		entries, err := t.firstEntries(s, storage.Query{Index: index, Order: storage.LowestFirst, From: &from, To: &to}, c.Limit)
		if err == nil && len(entries) == 0 {
			err = errs.New(errs.NotFound, "no account has such a value of %q", c.Name)
		}
		if err != nil {
			return err
		}
		return t.showEntries(index.Type, entries, 0)
	})
}

func (c *findCommand) findUnique(t *tool, s *saves.Store, name string) error {
	if c.To != nil {
		return errs.New(errs.InvalidInput, "the values of %q are unique and have no order; give one, in quotes if it has spaces", name)
	}
	held, err := unique.Owner(t.ctx, s, name, c.Value)
	if err != nil {
		return err
	}
	return t.showEntries("string", []storage.IndexEntry{{Account: held.Account, Value: storage.IndexValue(held.Value)}}, 0)
}

type dropIndexCommand struct {
	storeArg
	Index string `arg:"" help:"As \"indexes\" shows it; NAME:TYPE where two have one name."`
}

func (c *dropIndexCommand) Run(t *tool) error {
	return t.amongAccounts(c.Store, saves.Place.Change, func(s *saves.Store, f finders) error {
		index, err := f.index(c.Index)
		if err == nil {
			err = t.confirm("Drop the index %q, of type %s? A game that still has it builds it again.", index.Name, index.Type)
		}
		if err == nil {
			err = s.Indexing(t.ctx, func(indexer storage.Indexer) error { return indexer.Drop(t.ctx, index) })
		}
		if err != nil {
			return err
		}
		return t.report(map[string]string{"dropped": index.Name}, "Dropped the index %q.", index.Name)
	})
}
