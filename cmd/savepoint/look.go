package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state/document"
)

type lsCommand struct {
	storeArg
	Kind []saves.Kind `short:"k" enum:"slot,profile,account,world,settings,ledger,letter,version" default:"slot,profile,account,world,settings,ledger" help:"The kinds to list, of ${enum}. By default all but the last two."`
}

func (c *lsCommand) Run(t *tool) error {
	places, err := t.places(c.Store)
	if err != nil {
		return err
	}
	entries := []saves.Entry{}
	for _, place := range places {
		if err := t.inPlace(place, saves.Place.Read, func(s *saves.Store) error {
			t.warnOf(s)
			here, err := s.Entries(t.ctx, t.out.Progress, c.Kind...)
			entries = append(entries, here...)
			return err
		}); err != nil {
			return err
		}
	}
	if t.JSON {
		return t.out.JSON(entries)
	}
	users := slices.ContainsFunc(places, func(p saves.Place) bool { return p.User != "" })
	prefixes := slices.ContainsFunc(places, func(p saves.Place) bool { return p.Prefix != places[0].Prefix })
	var rows [][]string
	add := func(user, prefix, name string, rest []string) {
		var row []string
		if users {
			row = append(row, user)
		}
		if prefixes {
			row = append(row, prefix)
		}
		rows = append(rows, append(append(row, name), rest...))
	}
	add("USER", "PREFIX", "RECORD", summaryTitles)
	for _, entry := range entries {
		add(cmp.Or(entry.User, saves.Nobody), entry.Prefix, entry.Record.String(), summaryCells(entry.Summary, entry.RunEnded))
	}
	t.out.Table(rows)
	return nil
}

var summaryTitles = []string{"SAVED", "REVISION", "DATA", "BYTES", "DETAILS"}

func summaryCells(s saves.Summary, runEnded bool) []string {
	if s.Error != "" {
		return []string{"-", "-", "-", "-", s.Error}
	}
	var details []string
	if s.Label != "" {
		details = append(details, strconv.Quote(s.Label))
	}
	if s.SlotKind != "" {
		details = append(details, s.SlotKind)
	}
	if runEnded {
		details = append(details, "ended run")
	} else if s.IsRun {
		details = append(details, "run")
	}
	if s.Level != "" {
		details = append(details, "in "+s.Level)
	}
	if s.Location != "" {
		details = append(details, "at "+s.Location)
	}
	if s.PlayTime > 0 {
		details = append(details, fmt.Sprint("played ", time.Duration(s.PlayTime)*time.Second))
	}
	return []string{saves.ShowTime(s.SavedAt), fmt.Sprint(s.Revision), fmt.Sprint("v", s.DataVersion), fmt.Sprint(s.Size), cmp.Or(strings.Join(details, ", "), "-")}
}

type historyCommand struct{ recordArgs }

func (c *historyCommand) Run(t *tool) error {
	return t.onRecord(c.recordArgs, saves.Place.Read, func(s *saves.Store, r saves.Record) error {
		versions, err := s.Versions(t.ctx, r.Key)
		if err != nil {
			return err
		} else if t.JSON {
			return t.out.JSON(append([]saves.Version{}, versions...))
		}
		rows := [][]string{append([]string{"VERSION", "PINNED"}, summaryTitles...)}
		for _, version := range versions {
			pinned := "-"
			if version.Pinned {
				pinned = "yes"
			}
			rows = append(rows, append([]string{version.ID, pinned}, summaryCells(version.Summary, false)...))
		}
		t.out.Table(rows)
		return nil
	})
}

type maxSizeFlag struct {
	MaxSize int64 `default:"256" placeholder:"MIB" help:"The most that an exported file may hold, unpacked, in MiB (${default})."`
}

func (f maxSizeFlag) load(path string) (*record.Record, error) {
	if f.MaxSize < 1 || f.MaxSize > 2048 {
		return nil, errs.New(errs.InvalidInput, "--max-size is %d; give 1 to 2048", f.MaxSize)
	}
	return saves.LoadFile(path, f.MaxSize<<20)
}

type showCommand struct {
	Store   string `arg:"" help:"A folder of saves or a postgres:// URL; or, alone, an exported file."`
	Record  string `arg:"" optional:"" help:"As \"ls\" shows it."`
	Version string `arg:"" optional:"" default:"current" help:"As \"history\" shows it."`
	maxSizeFlag
}

func (c *showCommand) Run(t *tool) error {
	show := func(parsed *record.Record, err error) error {
		shown, err := documentOf(parsed, err)
		if err != nil {
			return err
		}
		return t.out.JSON(shown)
	}
	if c.Record == "" && saves.MayHoldPassword(c.Store) {
		return errs.New(errs.InvalidInput, `give a record after the URL; "savepoint ls" lists them`)
	} else if c.Record == "" {
		return show(c.load(c.Store))
	}
	return t.onRecord(recordArgs{c.Store, c.Record}, saves.Place.Read, func(s *saves.Store, r saves.Record) error {
		return show(s.Load(t.ctx, r.Key, c.Version))
	})
}

func documentOf(parsed *record.Record, err error) (*document.Document, error) {
	if err != nil {
		return nil, err
	}
	return document.Of(parsed)
}

type diffCommand struct {
	recordArgs
	From string `arg:"" help:"A version, as \"history\" shows it."`
	To   string `arg:"" optional:"" default:"current" help:"Another; by default the current one."`
}

func (c *diffCommand) Run(t *tool) error {
	return t.onRecord(c.recordArgs, saves.Place.Read, func(s *saves.Store, r saves.Record) error {
		from, fromErr := documentOf(s.Load(t.ctx, r.Key, c.From))
		to, toErr := documentOf(s.Load(t.ctx, r.Key, c.To))
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		changes, err := document.Diff(from, to)
		if err != nil {
			return err
		} else if t.JSON {
			return t.out.JSON(changes)
		}
		for _, change := range changes {
			switch {
			case change.From == nil:
				t.out.Line("+ %s: %s", change.Path, change.To)
			case change.To == nil:
				t.out.Line("- %s: %s", change.Path, change.From)
			default:
				t.out.Line("~ %s: %s -> %s", change.Path, change.From, change.To)
			}
		}
		return nil
	})
}
