package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// verdict is the result of verify and of repair.
type verdict struct {
	Records  int             `json:"records"`
	Repaired []saves.Finding `json:"repaired,omitempty"`
	Findings []saves.Finding `json:"findings"`
	// Gone are no damage, since somebody may have meant to remove their files.
	Gone []saves.Entry `json:"gone,omitempty"`
	// SetAside are the files of damaged journals that were dealt with earlier.
	SetAside []string `json:"setAside,omitempty"`
}

func (t *tool) verify(places []saves.Place) (verdict, error) {
	v := verdict{Findings: []saves.Finding{}}
	for _, place := range places {
		if err := t.inPlace(place, saves.Place.Read, func(s *saves.Store) error {
			keys, err := s.AllKeys(t.ctx)
			if err != nil {
				return err
			}
			findings, verifyErr := s.Verify(t.ctx, keys, t.out.Progress)
			gone, goneErr := s.Gone(t.ctx, keys)
			v.Records, v.Findings, v.Gone = v.Records+len(keys), append(v.Findings, findings...), append(v.Gone, gone...)
			return cmp.Or(verifyErr, goneErr)
		}); err != nil {
			return v, err
		}
		v.SetAside = append(v.SetAside, place.SetAside()...)
	}
	return v, nil
}

func (t *tool) describe(findings []saves.Finding, places []saves.Place) {
	for _, f := range findings {
		t.out.Line("%s", subjectOf(f, places))
		for _, problem := range f.Problems {
			t.out.Line("  %s", problem)
		}
		t.out.Line("  would load: %s", f.Loads)
		t.out.Line("  repair:     %s", remedyOf(f))
		if f.CommittedWith != nil {
			t.out.Line("  stay ahead: %s", quoted(f.CommittedWith))
		}
	}
}

func subjectOf(f saves.Finding, places []saves.Place) string {
	subject := cmp.Or(f.Record.String(), f.Location.String())
	if len(places) > 1 {
		subject = fmt.Sprintf("%s (%s)", subject, f.Place)
	}
	return subject
}

func remedyOf(f saves.Finding) string {
	if f.From != nil {
		return fmt.Sprintf("%s, going back to version %s, saved %s", f.Remedy, f.From.ID, saves.ShowTime(f.From.SavedAt))
	}
	return cmp.Or(string(f.Remedy), "cannot help, and leaves it as it is")
}

// conclude prints a verdict, and returns ErrDamaged unless all is well.
func (t *tool) conclude(v verdict, places []saves.Place) error {
	if !t.JSON {
		t.describe(v.Findings, places)
		for _, gone := range v.Gone {
			subject := subjectOf(saves.Finding{Place: gone.Place, Record: gone.Record}, places)
			t.out.Line(`%s is gone, but "savepoint history" has a version to restore, saved %s.`, subject, saves.ShowTime(gone.SavedAt))
		}
		for _, path := range v.SetAside {
			t.out.Line("%s is of a damaged journal that was set aside, and can be removed.", path)
		}
	}
	if err := t.report(v, "Checked %s: %s.", count(v.Records, "record"), count(len(v.Findings), "problem")); err != nil || len(v.Findings) == 0 {
		return err
	}
	if mendable := repairable(v.Findings); len(mendable) > 0 {
		return errs.New(errs.Damaged, `"savepoint repair" can mend %d of %s`, len(mendable), count(len(v.Findings), "problem"))
	}
	return errs.New(errs.Damaged, "%s that no repair can mend", count(len(v.Findings), "problem"))
}

func repairable(findings []saves.Finding) []saves.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f saves.Finding) bool { return f.Remedy == saves.NoRemedy })
}

type verifyCommand struct{ storeArg }

func (c *verifyCommand) Run(t *tool) error {
	places, err := t.places(c.Store)
	if err != nil {
		return err
	}
	v, err := t.verify(places)
	if err != nil {
		return err
	}
	return t.conclude(v, places)
}

type repairCommand struct{ storeArg }

func (c *repairCommand) Run(t *tool) error {
	places, err := t.places(c.Store)
	if err != nil {
		return err
	}
	v, err := t.verify(places)
	if err != nil {
		return err
	}
	plan := repairable(v.Findings)
	if len(plan) == 0 {
		return t.conclude(v, places)
	}
	if !t.JSON && !t.Yes {
		t.describe(plan, places)
	}
	if err := t.confirm("Repair %s? The damaged bytes are kept.", count(len(plan), "problem")); err != nil {
		return err
	}
	repaired, failure := t.repair(plan, places)
	if v, err = t.verify(places); err != nil {
		return err
	}
	v.Repaired = repaired
	return cmp.Or(failure, t.conclude(v, places))
}

// repair goes on after a failure, and returns the first.
func (t *tool) repair(plan []saves.Finding, places []saves.Place) (repaired []saves.Finding, failure error) {
	for _, place := range places {
		here := slices.DeleteFunc(slices.Clone(plan), func(f saves.Finding) bool { return f.Place != place })
		if len(here) == 0 {
			continue
		}
		err := t.inPlace(place, saves.Place.Change, func(s *saves.Store) error {
			step := t.out.Progress("repairing", len(here))
			for _, f := range here {
				if err := t.ctx.Err(); err != nil {
					return err
				}
				if err := s.Repair(t.ctx, f); err != nil {
					failure = cmp.Or(failure, fmt.Errorf("repairing %s: %w", subjectOf(f, places), err))
				} else {
					repaired = append(repaired, f)
				}
				step()
			}
			return nil
		})
		failure = cmp.Or(failure, err)
	}
	for _, f := range repaired {
		if !t.JSON {
			t.out.Line("Done for %s: %s.", subjectOf(f, places), remedyOf(f))
		}
	}
	return repaired, failure
}
