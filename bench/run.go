package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/report"
	"github.com/savepoint-runtime/savepoint/bench/internal/suite"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

type runCommand struct {
	Workloads  patterns      `short:"w" help:"Workloads to run, such as 4k,play*. All by default; --plan lists them."`
	Skip       patterns      `help:"Workloads to leave out."`
	Contenders patterns      `short:"c" help:"Contenders to run, such as savepoint,pebble*,log. All by default."`
	Duration   time.Duration `short:"d" default:"10s" help:"Length of each timed load."`
	Rounds     int           `short:"r" default:"3" help:"Rounds of each contender."`
	Screen     float64       `default:"2" help:"Drop peers this many times behind the best one in a short screening; 0 for no screening."`
	Cut        float64       `default:"1.25" help:"Drop peers this many times behind the best one after a full round; 0 keeps all."`
	Plan       bool          `help:"List the workloads and the time that they take, and run nothing."`

	Players  int           `group:"Sizing" help:"Players, or rows of a world."`
	InFlight int           `group:"Sizing" help:"Saves under way at once."`
	Size     byteSize      `group:"Sizing" help:"Size of a random profile, such as 16KiB."`
	Rate     float64       `group:"Sizing" help:"Offer this many saves a second, with latency counted from when each was due."`
	Lease    time.Duration `group:"Sizing" help:"PostgreSQL lease of the server that dies."`
	Payloads string        `group:"Sizing" placeholder:"DIR" help:"Folder of real save files, which adds the workloads files and file-NAME."`

	Dir      string `group:"Folders" help:"Empty or new folder on the disk to measure. By default, a temporary one in the current folder."`
	Out      string `group:"Folders" default:"results" help:"Folder for results.json, results.md and results.png."`
	Profiles string `group:"Folders" placeholder:"DIR" help:"Folder for CPU and heap profiles of each timed span."`
}

type byteSize int

func (b *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size == 0 || size > 128<<20 {
		return fmt.Errorf("%q is not a size from 1 byte to 128MiB", text)
	}
	*b = byteSize(size)
	return nil
}

// patterns are names, with * for any text.
type patterns []string

func (p patterns) match(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), name) // check reports a malformed one
		return matched
	})
}

func (p patterns) allow(name string) bool { return len(p) == 0 || p.match(name) }

func (p patterns) check(what string, names []string) error {
	for _, pattern := range p {
		if !slices.ContainsFunc(names, patterns{pattern}.match) {
			return fmt.Errorf("%q matches no %s; choose from %s", pattern, what, strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "))
		}
	}
	return nil
}

// Validate is called by kong.
func (r *runCommand) Validate() error {
	factor := func(f float64) bool { return f == 0 || f >= 1 }
	switch {
	case r.Duration < time.Millisecond || r.Rounds < 1:
		return errors.New("--duration must be at least 1ms, and --rounds at least 1")
	case r.Players < 0 || r.InFlight < 0:
		return errors.New("--players and --in-flight cannot be negative")
	case !factor(r.Rate) || math.IsInf(r.Rate, 0) || !factor(r.Screen) || !factor(r.Cut):
		return errors.New("--rate, --screen and --cut must be 0, or a number from 1")
	case r.Lease != 0 && (r.Lease < time.Second || r.Lease > time.Hour):
		return errors.New("--lease must be from 1s to 1h")
	}
	return nil
}

func (r *runCommand) rows(wanted func(string) bool) (rows []workload.Row, err error) {
	all, err := workload.Standard(r.Payloads)
	if err != nil {
		return nil, err
	}
	sizing := workload.Sizing{Players: r.Players, InFlight: r.InFlight, Size: int(r.Size), Rate: r.Rate, Duration: r.Duration, Lease: r.Lease}
	var names, contenders []string
	for _, row := range all {
		names, contenders = append(names, row.Name), append(contenders, suite.Contenders(row)...)
		if r.Workloads.allow(row.Name) && !r.Skip.match(row.Name) && slices.ContainsFunc(suite.Contenders(row), wanted) {
			rows = append(rows, row.Sized(sizing))
		}
	}
	err = errors.Join(r.Workloads.check("workload", names), r.Skip.check("workload", names), r.Contenders.check("contender", contenders))
	if err == nil && len(rows) == 0 {
		err = errors.New("none of those contenders runs any of those workloads")
	}
	return rows, err
}

func (r *runCommand) Run(ctx context.Context, c console) (err error) {
	hasSQLite := contender.HasSQLite()
	if !hasSQLite {
		fmt.Fprintln(c.progress, "SQLite is left out: it needs a build with cgo.")
	}
	s := suite.Suite{
		Rounds: r.Rounds, Screen: r.Screen, Cut: r.Cut, Payloads: r.Payloads, Profiles: r.Profiles, Progress: c.progress,
		Wanted: func(name string) bool {
			return r.Contenders.allow(name) && (hasSQLite || !strings.HasPrefix(name, contender.SQLite))
		},
		Keep: func(results *report.Results) error { return results.WriteJSON(r.Out) },
	}
	if s.Rows, err = r.rows(s.Wanted); err != nil {
		return err
	}
	var total time.Duration
	for _, row := range s.Rows {
		total += s.Estimate(row)
		fmt.Fprintf(c.progress, "%7v  %-14s %q\n", s.Estimate(row), row.Name, row.Title())
	}
	fmt.Fprintf(c.progress, "%7v  in all, roughly\n\n", total)
	if r.Plan {
		return nil
	}

	var remove func() error
	if s.Dir, remove, err = dataFolder(r.Dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, remove()) }()
	for _, dir := range []string{r.Out, r.Profiles} {
		if err := os.MkdirAll(cmp.Or(dir, "."), 0o755); err != nil {
			return err
		}
	}
	results, err := s.Run(ctx)
	fmt.Fprint(c.out, "\n", results.Markdown())
	return errors.Join(err, results.Write(r.Out))
}

// dataFolder returns an empty folder, and how to remove it if it is of our making.
func dataFolder(dir string) (folder string, remove func() error, err error) {
	if dir == "" {
		dir, err = os.MkdirTemp(".", "bench-data-")
		return dir, func() error { return os.Remove(dir) }, err
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return dir, func() error { return os.Remove(dir) }, os.Mkdir(dir, 0o755)
	}
	if len(entries) > 0 {
		err = fmt.Errorf("--dir %q is not empty; name a new or empty folder", dir)
	}
	return dir, func() error { return nil }, err
}
