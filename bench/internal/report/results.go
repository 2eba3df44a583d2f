// Package report keeps the results, and renders them as Markdown and as a chart.
package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/trial"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

// Results is what results.json holds.
type Results struct {
	Machines []string
	Rows     []*Row
}

// Row is a workload and its contenders' results.
type Row struct {
	Workload workload.Row
	Entries  []*Entry `json:",omitempty"`
	// Skipped says why it was not run.
	Skipped string `json:",omitempty"`
}

// Entry is one contender's results on a row.
type Entry struct {
	Contender string
	Rounds    []trial.Figures `json:",omitempty"`
	// Note says why it has fewer rounds than the others.
	Note   string `json:",omitempty"`
	Failed bool   `json:",omitempty"`
}

// Entry returns a contender's entry, which it adds if there is none.
func (r *Row) Entry(name string) *Entry {
	if r.find(name) == nil {
		r.Entries = append(r.Entries, &Entry{Contender: name})
	}
	return r.find(name)
}

func (r *Row) find(name string) *Entry {
	for _, e := range r.Entries {
		if e.Contender == name {
			return e
		}
	}
	return nil
}

// values returns a figure of every round, sorted. A failure voids them all.
func (e *Entry) values(figure workload.Figure) (values []float64) {
	if e == nil || e.Failed {
		return nil
	}
	for _, round := range e.Rounds {
		if value, ok := round[figure]; ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// Median returns a figure's median over the rounds, if any has it.
func (e *Entry) Median(figure workload.Figure) (median float64, ok bool) {
	values := e.values(figure)
	if len(values) == 0 {
		return 0, false
	}
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2, true
}

// lead returns how many times better Savepoint is than another entry.
func (r *Row) lead(figure workload.Figure, other *Entry) (float64, bool) {
	ours, measured := r.find(contender.Savepoint).Median(figure)
	theirs, rivalled := other.Median(figure)
	return figure.Lead(ours, theirs), measured && rivalled
}

// bestPeer returns the peer with the best median of a figure, or nil.
func (r *Row) bestPeer(figure workload.Figure) *Entry {
	return r.best(figure, func(name string) bool { return name != r.Workload.Reference && name != r.Workload.Usual })
}

// rival returns whom a target compares Savepoint with, or nil.
func (r *Row) rival(t workload.Target) *Entry {
	if t.Against == workload.BestPeer {
		return r.bestPeer(t.Figure)
	}
	return r.best(t.Figure, func(name string) bool { return t.Against != "" && strings.HasPrefix(name, t.Against) })
}

func (r *Row) best(figure workload.Figure, among func(contender string) bool) (best *Entry) {
	var record float64
	for _, e := range r.Entries {
		value, ok := e.Median(figure)
		if ok && e.Contender != contender.Savepoint && among(e.Contender) && (best == nil || figure.Lead(value, record) > 1) {
			best, record = e, value
		}
	}
	return best
}

// Merge adds other results. Rounds of the same row and contender are pooled,
// or with replace, take the place of those so far.
func (r *Results) Merge(other Results, replace bool) {
	for _, machine := range other.Machines {
		if !slices.Contains(r.Machines, machine) {
			r.Machines = append(r.Machines, machine)
		}
	}
	for _, row := range other.Rows {
		i := slices.IndexFunc(r.Rows, func(have *Row) bool { return reflect.DeepEqual(have.Workload, row.Workload) })
		if i < 0 {
			r.Rows = append(r.Rows, row)
			continue
		}
		if row.Skipped == "" {
			r.Rows[i].Skipped = ""
		}
		for _, e := range row.Entries {
			have := r.Rows[i].Entry(e.Contender)
			if replace {
				*have = *e
			} else if have.Rounds = append(have.Rounds, e.Rounds...); !have.Failed {
				have.Note, have.Failed = e.Note, e.Failed
			}
		}
	}
}

// Read reads a results.json.
func Read(path string) (r Results, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%q is not a file of results: %w", path, err)
	}
	if len(r.Rows) == 0 || slices.ContainsFunc(r.Rows, func(row *Row) bool { return row == nil || slices.Contains(row.Entries, nil) }) {
		return r, fmt.Errorf("%q is not a file of results: it has no rows, or empty ones", path)
	}
	return r, nil
}

// WriteJSON writes results.json into a folder.
func (r *Results) WriteJSON(dir string) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "results.json"), append(data, '\n'), 0o644)
}

// Write writes results.json, results.md and, if there is a ratio to show, results.png.
func (r *Results) Write(dir string) error {
	if err := r.WriteJSON(dir); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "results.md"), []byte(r.Markdown()), 0o644); err != nil {
		return err
	}
	return r.writeChart(filepath.Join(dir, "results.png"))
}
