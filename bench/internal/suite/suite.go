// Package suite decides which trials run, and in what order.
package suite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/machine"
	"github.com/savepoint-runtime/savepoint/bench/internal/report"
	"github.com/savepoint-runtime/savepoint/bench/internal/trial"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
)

// Suite is a run of the benchmark.
type Suite struct {
	Rows []workload.Row
	// Wanted says which contenders take part.
	Wanted func(contender string) bool
	Rounds int
	// A peer is dropped if the best one is more than Screen times as fast in
	// the screening, or Cut times over the full rounds so far. Zero keeps all.
	Screen, Cut float64
	// Dir is where each trial gets a folder. The rest is as for a trial.
	Dir, Payloads, Profiles string
	Progress                io.Writer
	// Keep is called with the results so far, after each trial.
	Keep func(*report.Results) error

	results report.Results
	began   time.Time
	failed  int
}

// Run runs every row. A failed trial is noted, and the others go on.
func (s *Suite) Run(ctx context.Context) (*report.Results, error) {
	s.results, s.began = report.Results{Machines: []string{machine.Describe(s.Dir)}}, time.Now()
	for _, w := range s.Rows {
		row := &report.Row{Workload: w}
		s.results.Rows = append(s.results.Rows, row)
		if err := s.runRow(ctx, row); errors.Is(err, pgtest.ErrAbsent) {
			row.Skipped, row.Entries = err.Error(), nil
			s.say(w, "skipped: %v", err)
		} else if err != nil {
			return &s.results, err
		}
	}
	if s.failed > 0 {
		return &s.results, fmt.Errorf("%d trials failed", s.failed)
	}
	return &s.results, nil
}

// Contenders returns all who can run a row.
func Contenders(w workload.Row) []string {
	all := slices.Concat([]string{contender.Savepoint}, w.Peers, rawTwins(w, w.Peers))
	return slices.DeleteFunc(append(all, w.Reference, w.Usual), func(name string) bool { return name == "" })
}

func rawTwins(w workload.Row, peers []string) (twins []string) {
	for i := 0; w.Compressible() && i < len(peers); i++ {
		twins = append(twins, peers[i]+contender.Raw)
	}
	return twins
}

func (s *Suite) wanted(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" || !s.Wanted(name) })
}

func (s *Suite) peers(w workload.Row) []string {
	return s.wanted(slices.Concat(w.Peers, rawTwins(w, w.Peers))...)
}

func (s *Suite) screens(w workload.Row) bool { return s.Screen > 0 && len(s.peers(w)) > 2 }

func (s *Suite) runRow(ctx context.Context, row *report.Row) (err error) {
	w := row.Workload
	fixed, peers := s.wanted(contender.Savepoint, w.Reference), s.peers(w)
	for _, name := range fixed {
		row.Entry(name)
	}
	if s.screens(w) {
		if peers, err = s.screen(ctx, row); err != nil {
			return err
		}
	}
	figure, _ := w.Headline()
	for round := 1; round <= s.Rounds; round++ {
		order := slices.Concat(fixed, peers)
		if round == 1 {
			order = append(order, s.wanted(w.Usual)...)
		}
		if round%2 == 0 { // so that nobody always follows the same neighbour
			slices.Reverse(order)
		}
		medians := map[string]float64{}
		for _, name := range order {
			entry := row.Entry(name)
			if entry.Failed {
				continue
			}
			figures, err := s.try(ctx, row, trial.Trial{Row: w, Contender: name, Profiles: s.Profiles}, fmt.Sprint("round ", round))
			if figures != nil {
				entry.Rounds = append(entry.Rounds, figures)
			}
			if err := errors.Join(err, s.Keep(&s.results)); err != nil {
				return err
			}
			if median, ok := entry.Median(figure); ok && slices.Contains(peers, name) {
				medians[name] = median
			}
		}
		if round < s.Rounds {
			peers = s.drop(row, medians, s.Cut, fmt.Sprint("after round ", round))
		}
	}
	return nil
}

// screeningOf returns a shorter, smaller form of a row.
func screeningOf(w workload.Row) workload.Row {
	w.Duration /= 4
	w.Players = min(w.Players, max(20_000, w.InFlight))
	return w
}

// screen returns the peers that are worth full rounds. Only those that pass
// with compression are also tried without.
func (s *Suite) screen(ctx context.Context, row *report.Row) ([]string, error) {
	w := row.Workload
	figure, _ := w.Headline()
	scores := map[string]float64{}
	var passed []string
	for stage := range 2 {
		names := w.Peers
		if stage == 1 {
			names = rawTwins(w, slices.DeleteFunc(slices.Clone(w.Peers), func(name string) bool { return s.Wanted(name) && !slices.Contains(passed, name) }))
		}
		for _, name := range s.wanted(names...) {
			figures, err := s.try(ctx, row, trial.Trial{Row: screeningOf(w), Contender: name, Screening: true}, "screening")
			if err != nil {
				return nil, err
			}
			if figures != nil {
				scores[name] = figures[figure]
			}
		}
		passed = s.drop(row, scores, s.Screen, "in the screening")
	}
	return passed, nil
}

// drop removes the peers that are too far behind from scores, and returns the rest.
func (s *Suite) drop(row *report.Row, scores map[string]float64, factor float64, when string) []string {
	figure, _ := row.Workload.Headline()
	names, best := slices.Sorted(maps.Keys(scores)), ""
	for _, name := range names {
		if best == "" || figure.Lead(scores[name], scores[best]) > 1 {
			best = name
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		behind := figure.Lead(scores[best], scores[name])
		if factor == 0 || behind <= factor {
			return false
		}
		note := fmt.Sprintf("dropped %s, where %s was %.1f× as fast", when, best, behind)
		row.Entry(name).Note = note
		s.say(row.Workload, "%s %s", name, note)
		delete(scores, name)
		return true
	})
}

// try runs a trial in a folder of its own. If the contender fails, that is
// noted, and there are neither figures nor an error.
func (s *Suite) try(ctx context.Context, row *report.Row, t trial.Trial, stage string) (trial.Figures, error) {
	dir, err := os.MkdirTemp(s.Dir, "trial")
	if err != nil {
		return nil, err
	}
	t.Dir, t.Payloads = dir, s.Payloads
	figures, failure := t.Spawn(ctx)
	// The sync keeps the cost of the removal out of the next trial.
	if err := errors.Join(os.RemoveAll(dir), contender.SyncDir(s.Dir), ctx.Err()); err != nil {
		return nil, err
	}
	if errors.Is(failure, pgtest.ErrAbsent) {
		return nil, failure
	}
	if failure != nil {
		entry := row.Entry(t.Contender)
		entry.Failed, entry.Note = true, fmt.Sprintf("failed: %.500s", failure)
		s.failed++
		s.say(t.Row, "%s, %s FAILED: %v", stage, t.Contender, failure)
		return nil, nil
	}
	headline, _ := t.Row.Headline()
	outcome := "done"
	if value, ok := figures[headline]; ok {
		outcome = fmt.Sprint(report.Number(value), " ", headline)
	}
	s.say(t.Row, "%s, %s: %s", stage, t.Contender, outcome)
	return figures, nil
}

func (s *Suite) say(w workload.Row, format string, args ...any) {
	fmt.Fprintf(s.Progress, "%6s  %s: %s\n", time.Since(s.began).Round(time.Second), w.Name, fmt.Sprintf(format, args...))
}
