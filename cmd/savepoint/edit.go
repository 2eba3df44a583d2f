package main

import (
	"os/user"
	"time"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

type whoFlag struct {
	As string `placeholder:"NAME" help:"Your name in the admin log; by default the one that you are logged in under."`
}

func (f whoFlag) who() (string, error) {
	if f.As != "" {
		return f.As, names.Check("name after --as", f.As, history.MaxWho)
	}
	self, err := user.Current()
	if err != nil || self.Username == "" {
		return "", errs.New(errs.InvalidInput, "the system does not tell who you are; give --as NAME")
	}
	return self.Username, nil
}

type editCommand struct {
	recordArgs
	Path  string `arg:"" help:"Where the value is, such as hero.Gold, hero.Items[2] or 'chests[\"room 7\"].Locked'."`
	Value string `arg:"" help:"A number, text, time or boolean, of the kind that is there. Put -- before a negative number."`
	Why   string `required:"" placeholder:"REASON" help:"The reason, for the admin log."`
	whoFlag
}

func (c *editCommand) Run(t *tool) error {
	path, err := state.ParsePath(c.Path)
	if err != nil {
		return err
	}
	who, err := c.who()
	if err != nil {
		return err
	}
	return t.onRecord(c.recordArgs, saves.Place.Change, func(s *saves.Store, r saves.Record) error {
		if r.Key.Space == storage.History || r.Key.Space == storage.Mail {
			return errs.New(errs.InvalidInput, "only a slot, profile, world or the settings can be edited")
		}
		parsed, err := s.Load(t.ctx, r.Key, saves.Current)
		if err != nil {
			return err
		}
		if err := history.CheckChangeable(r.Key, parsed.Header); err != nil {
			return err
		}
		edit, err := state.PlanReplacement(nil, parsed.Body, path, c.Value)
		if err != nil {
			return err
		} else if edit.ChangesNothing() {
			return t.report(outcome{Place: r.Place, Record: r.Ref}, "%s of %s is %s already.", path, r.Ref, edit.To.JSON())
		}
		if err := t.confirm("Change %s of %s from %s to %s? This is unchecked: only the game can tell whether that loads.", path, r.Ref, edit.From.JSON(), edit.To.JSON()); err != nil {
			return err
		}
		change, err := history.NewChange(messages.Action_ACTION_EDIT, r.Key, r.Ref.Name, who, c.Why, time.Now())
		if err != nil {
			return err
		}
		whole := edit.OfWholeItem(parsed.Body)
		change.Unchecked, change.Details = true, &messages.ChangeDetails{Path: whole.Path, From: whole.From, To: whole.To}
		if err := s.Make(t.ctx, history.Order{Change: change}); err != nil {
			return err
		}
		before := history.KeptVersion(change)
		return t.report(outcome{Place: r.Place, Record: r.Ref, Version: before}, "Changed %s of %s to %s, unchecked. The version before is %s.", path, r.Ref, edit.To.JSON(), before)
	})
}
