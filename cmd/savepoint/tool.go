package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/console"
	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
)

// tool is what every command runs with.
type tool struct {
	ctx context.Context
	out *console.Console
	flags
}

type storeArg struct {
	Store string `arg:"" help:"A folder of saves, or a postgres:// URL."`
}

type recordArgs struct {
	Store  string `arg:"" help:"A folder of saves, or a postgres:// URL."`
	Record string `arg:"" help:"As \"ls\" shows it, such as \"slot:Day 12\" or account:steam:42."`
}

// opener is saves.Place.Read or saves.Place.Change.
type opener func(saves.Place, context.Context) (*saves.Store, error)

func (t *tool) filter() saves.Filter { return saves.Filter{User: t.User, Prefix: t.Prefix} }

func (t *tool) places(store string) ([]saves.Place, error) {
	return saves.FindPlaces(t.ctx, store, t.filter(), t.At.Time)
}

func (t *tool) inPlace(place saves.Place, open opener, use func(*saves.Store) error) error {
	s, err := open(place, t.ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// onRecord finds a record without writing anything, and only then opens its place.
func (t *tool) onRecord(args recordArgs, open opener, use func(*saves.Store, saves.Record) error) error {
	places, err := t.places(args.Store)
	if err != nil {
		return err
	}
	found, err := saves.Find(t.ctx, places, saves.ParseRef(args.Record))
	if err != nil {
		return err
	}
	return t.inPlace(found.Place, open, func(s *saves.Store) error {
		t.warnOf(s)
		if err := use(s, found); err != nil {
			return fmt.Errorf("%s: %w", found.Ref, err)
		}
		return nil
	})
}

func (t *tool) warnOf(s *saves.Store) {
	for _, warning := range s.Warnings(t.ctx) {
		t.out.Warn("warning: %v", warning)
	}
}

func (t *tool) confirm(format string, args ...any) error {
	if t.Yes {
		return nil
	}
	return t.out.Confirm(t.ctx, format, args...)
}

// outcome is the result of a command on one record.
type outcome struct {
	saves.Place
	Record  saves.Ref `json:"record"`
	Version string    `json:"version,omitempty"`
	File    string    `json:"file,omitempty"`
	*saves.Erased
	saves.Restoring
}

// report prints a result: as JSON if that was asked for, and otherwise in one line.
func (t *tool) report(result any, format string, args ...any) error {
	if t.JSON {
		return t.out.JSON(result)
	}
	t.out.Line(format, args...)
	return nil
}

func quoted(names []string) string { return strings.Trim(fmt.Sprintf("%q", names), "[]") }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
