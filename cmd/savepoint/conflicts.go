package main

import (
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

func (t *tool) sides(store string) (all []saves.Side, err error) {
	places, err := t.places(store)
	for _, place := range places {
		if err := t.inPlace(place, saves.Place.Read, func(s *saves.Store) error {
			sides, err := s.Sides(t.ctx)
			all = append(all, sides...)
			return err
		}); err != nil {
			return nil, err
		}
	}
	return all, err
}

type conflictsCommand struct{ storeArg }

func (c *conflictsCommand) Run(t *tool) error {
	sides, err := t.sides(c.Store)
	if err != nil || t.JSON || len(sides) == 0 {
		if err == nil {
			err = t.report(append([]saves.Side{}, sides...), "There is no conflict.")
		}
		return err
	}
	rows := [][]string{{"SIDE", "STATE", "MACHINE", "SAVED", "PLAYED", "LEVEL", "RECORDS", "IN"}}
	for _, side := range sides {
		state := "waiting"
		if side.InUse {
			state = "in use"
		}
		if side.Incomplete {
			state += ", incomplete"
		}
		if side.RunEnded {
			state += ", run ended"
		}
		rows = append(rows, []string{side.ID, state, side.Machine, saves.ShowTime(side.SavedAt), side.PlayTime, side.Level, quoted(side.Records), side.String()})
	}
	t.out.Table(rows)
	return nil
}

type resolveCommand struct {
	storeArg
	Side string `arg:"" help:"The side to keep, as \"conflicts\" shows it."`
}

func (c *resolveCommand) Run(t *tool) error {
	sides, err := t.sides(c.Store)
	if err != nil {
		return err
	}
	sides = slices.DeleteFunc(sides, func(side saves.Side) bool { return side.ID != c.Side })
	switch {
	case len(sides) == 0:
		return errs.New(errs.NotFound, `no conflict has the side %q; "savepoint conflicts" lists them`, c.Side)
	case len(sides) > 1:
		return errs.New(errs.InvalidInput, "several sets of saves have the side %q; choose with --prefix or --user", c.Side)
	}
	side := sides[0]
	what := fmt.Sprintf("the side of %q, saved %s", side.Machine, saves.ShowTime(side.SavedAt))
	if err := t.confirm("Keep %s? The others go into history.", what); err != nil {
		return err
	}
	if err := t.inPlace(side.Place, saves.Place.Change, func(s *saves.Store) error { return s.Resolve(side.ID) }); err != nil {
		return err
	}
	return t.report(side, "Kept %s. The others are in history.", what)
}
