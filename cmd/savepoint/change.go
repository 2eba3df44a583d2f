package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
)

type restoreCommand struct {
	recordArgs
	Version string `arg:"" optional:"" default:"current" help:"As \"history\" shows it. With --from, by default the backup's current one."`
	From    string `placeholder:"BACKUP" help:"Take the version from this copy of the store, or from the backups kept here. The record may be gone from the store."`
}

func (c *restoreCommand) Run(t *tool) error {
	if c.From == "" {
		return t.onRecord(c.recordArgs, saves.Place.Change, func(s *saves.Store, r saves.Record) error { return c.restore(t, s, s, r) })
	}
	places, err := saves.FindPlaces(t.ctx, c.Store, t.filter(), time.Time{}) // --at is the backup's
	if err != nil {
		return err
	}
	return t.onRecord(recordArgs{c.From, c.Record}, saves.Place.Read, func(backup *saves.Store, r saves.Record) error {
		i := slices.IndexFunc(places, func(p saves.Place) bool { return p.User == r.Place.User && p.Prefix == r.Place.Prefix })
		if i < 0 {
			return errs.New(errs.NotFound, `the store has no saves for %s; "savepoint recover" or "copy" brings back a whole backup`, r.Place)
		}
		if err := saves.CheckMeans(t.ctx, places[i], saves.ParseRef(c.Record), r); err != nil {
			return err
		}
		return t.inPlace(places[i], saves.Place.Change, func(s *saves.Store) error { return c.restore(t, s, backup, r) })
	})
}

func (c *restoreCommand) restore(t *tool, s, from *saves.Store, r saves.Record) error {
	result := outcome{Place: s.Place, Record: r.Ref, Version: c.Version}
	if err := s.Restore(t.ctx, r, from, c.Version, func(plan saves.Restoring) error {
		if result.Restoring = plan; plan.CommittedWith != nil {
			t.out.Warn("warning: these changed together with %s since that version, and do not go back: %s", r.Ref, quoted(plan.CommittedWith))
		}
		if plan.WasErased {
			t.out.Warn("warning: an account under this key has been erased, perhaps at its owner's request, and this may bring it back")
		}
		if plan.LettersBack > 0 {
			t.out.Warn("the backup's waiting mail comes again: %s", count(plan.LettersBack, "letter"))
		}
		if plan.LettersUnreadable > 0 {
			t.out.Warn("warning: the backup has %s that cannot be read; any that has been delivered since is lost", count(plan.LettersUnreadable, "letter"))
		}
		return t.confirm("Put version %s of %s back, saved %s? What it holds now goes into its history.", c.Version, r.Ref, saves.ShowTime(plan.SavedAt))
	}); err != nil {
		return err
	}
	version := "version " + c.Version
	if from != s {
		version = "the backup's " + version
	}
	return t.report(result, "Restored %s to %s. Whatever it held is in its history.", r.Ref, version)
}

type eraseCommand struct{ recordArgs }

func (c *eraseCommand) Run(t *tool) error {
	return t.onRecord(c.recordArgs, saves.Place.Change, func(s *saves.Store, r saves.Record) error {
		erased, err := s.Erase(r, nil, func(e saves.Erased) error { return t.confirm("Erase %s for good, %s?", r.Ref, withRemains(e)) })
		if err != nil {
			return err
		}
		var warning string
		if erased.Unmarked {
			warning = " There was no room to note that, so the game's Adopt or a backup could bring it back."
		}
		return t.report(outcome{Place: r.Place, Record: r.Ref, Erased: &erased}, "Erased %s, %s.%s", r.Ref, withRemains(erased), warning)
	})
}

func withRemains(e saves.Erased) string {
	remains := count(e.Versions, "earlier version") + " and " + count(e.Letters, "letter")
	if e.Slots > 0 {
		remains = count(e.Slots, "slot") + ", " + remains
	}
	return "with " + remains
}

type exportCommand struct {
	recordArgs
	File    string `arg:"" help:"The file to write, such as day12.savepoint."`
	Version string `arg:"" optional:"" default:"current" help:"As \"history\" shows it."`
}

func (c *exportCommand) Run(t *tool) error {
	if saves.MayHoldPassword(c.File) {
		return errs.New(errs.InvalidInput, "the file's name looks like a URL; give STORE RECORD FILE, in that order")
	}
	return t.onRecord(c.recordArgs, saves.Place.Read, func(s *saves.Store, r saves.Record) error {
		parsed, err := s.Load(t.ctx, r.Key, c.Version)
		if err != nil {
			return err
		}
		rules.RemoveAccount(parsed.Header)
		pieces, err := saves.Pieces(parsed)
		if err = cmp.Or(err, saves.CheckFolder(filepath.Dir(c.File))); err != nil {
			return err
		}
		exists, err := saves.CheckReplaceable(c.File)
		if err == nil && exists {
			err = t.confirm("Replace the export %q?", c.File)
		}
		if err != nil {
			return err
		}
		if err := vfs.WriteFile(vfs.From(t.ctx), c.File, pieces...); err != nil {
			return err
		}
		return t.report(outcome{Place: r.Place, Record: r.Ref, Version: c.Version, File: c.File}, "Exported %s to %s.", r.Ref, c.File)
	})
}

type importCommand struct {
	storeArg
	File    string `arg:"" help:"An exported slot."`
	Slot    string `arg:"" optional:"" help:"The slot's name; by default the one that it had, or for an automatic save the file's."`
	Profile string `placeholder:"KEY" help:"The key or name of the profile whose save it becomes, where each has its own slots."`
	Create  bool   `help:"Allow a folder or database that holds no saves yet."`
	maxSizeFlag
}

func (c *importCommand) Run(t *tool) error {
	location, err := saves.ParseLocation(c.Store)
	if err != nil {
		return err
	}
	parsed, err := c.load(c.File)
	if err != nil {
		return err
	}
	name := parsed.Header.GetName()
	if rules.CheckOwnSlot(name) != nil {
		name = strings.TrimSuffix(filepath.Base(c.File), filepath.Ext(c.File))
	}
	slot := saves.Ref{Kind: saves.Slot, Name: cmp.Or(c.Slot, name)}
	if typed := saves.ParseRef(c.Slot); typed.Kind == saves.Slot {
		slot = typed
	}
	if err := saves.CheckImport(parsed, slot.Name); err != nil {
		return fmt.Errorf("importing %q: %w", c.File, err)
	}
	place, err := location.PlaceForSlots(t.ctx, t.filter(), c.Create)
	if errors.Is(err, saves.ErrEmpty) {
		return fmt.Errorf("%w, or add --create", err)
	} else if err != nil {
		return err
	}
	return t.inPlace(place, saves.Place.Change, func(s *saves.Store) error {
		t.warnOf(s)
		if err := s.Import(t.ctx, parsed, slot.Name, c.Profile); err != nil {
			return fmt.Errorf("importing %q: %w", c.File, err)
		}
		return t.report(outcome{Place: place, Record: slot, File: c.File}, "Imported %s as %s.", c.File, slot)
	})
}
