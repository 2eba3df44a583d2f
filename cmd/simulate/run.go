package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/savepoint-runtime/savepoint/internal/harness/chaos"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

type storageFlag struct {
	Folder bool `help:"Keep everybody's saves in one folder, in place of the simulated console."`
}

type playFlags struct {
	storageFlag
	JSON  bool `help:"Print one JSON object for each scenario."`
	Quiet bool `help:"Print no timeline." short:"q"`
}

type runCommand struct {
	Files  []string `arg:"" name:"file" help:"The scenarios."`
	Dir    string   `help:"Play on real files in this folder, in place of a simulated disk." placeholder:"DIR" xor:"disk"`
	Repeat uint     `help:"Play each up to N times, until it fails." placeholder:"N" xor:"disk"`
	playFlags
}

// Run checks every file before it plays any.
func (r *runCommand) Run(out io.Writer) error {
	scenarios, faults := make([]*sim.Scenario, len(r.Files)), make([]error, len(r.Files))
	for i, path := range r.Files {
		if scenarios[i], faults[i] = readScenario(path); faults[i] == nil {
			faults[i] = scenarios[i].CheckFor(sim.Options{Dir: r.Dir})
		}
	}
	if err := errors.Join(faults...); err != nil {
		for i, fault := range faults {
			if r.JSON && fault != nil {
				err = errors.Join(err, json.NewEncoder(out).Encode(outcomeOf(r.Files[i], fault)))
			}
		}
		return refusal{err}
	}
	for i, scenario := range scenarios {
		faults[i] = r.play(out, r.Dir, scenario, r.Repeat)
	}
	return errors.Join(faults...)
}

func readScenario(path string) (*sim.Scenario, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return sim.Parse(path, file)
}

// outcome is what became of a scenario.
type outcome struct {
	Scenario string `json:"scenario"`
	Passed   bool   `json:"passed"`
	// Line is that of the first fault.
	Line     int         `json:"line,omitempty"`
	Error    string      `json:"error,omitempty"`
	Timeline []sim.Entry `json:"timeline,omitempty"`
}

func outcomeOf(scenario string, err error) outcome {
	o := outcome{Scenario: scenario, Passed: err == nil}
	if err != nil {
		o.Error = err.Error()
	}
	if fault, found := errors.AsType[*sim.LineError](err); found {
		o.Line = fault.Line
	}
	return o
}

func (f playFlags) play(out io.Writer, dir string, scenario *sim.Scenario, times uint) error {
	options := sim.Options{Dir: dir, OneFolder: f.Folder, NewJudge: chaos.NewJudge}
	timeline, err := scenario.Play(options)
	for ; times > 1 && err == nil; times-- {
		timeline, err = scenario.Play(options)
	}
	o := outcomeOf(scenario.Name, err)
	if !f.Quiet {
		o.Timeline = timeline
	}
	if f.JSON {
		return errors.Join(err, json.NewEncoder(out).Encode(o))
	}
	return errors.Join(err, o.print(out))
}
