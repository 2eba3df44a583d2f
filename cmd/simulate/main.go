// Command simulate drives a real Savepoint runtime as a split-screen game would.
// docs/simulate.md describes it.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

type commands struct {
	Demo  demoCommand  `cmd:"" default:"withargs" help:"Play a short four-player game on real files (the default)."`
	Run   runCommand   `cmd:"" help:"Play scenario files."`
	Play  playCommand  `cmd:"" help:"Play in the terminal, on a split screen."`
	Chaos chaosCommand `cmd:"" help:"Hunt for faults with random scenarios."`
}

func main() { os.Exit(simulate(os.Args[1:], os.Stdout, os.Stderr)) }

// refusal is a fault in the input, which kept anything from running.
type refusal struct{ error }

// simulate returns the exit status: 1 for a failure, 2 for a wrong command line or scenario.
func simulate(args []string, stdout, stderr io.Writer) (status int) {
	parser := kong.Must(&commands{}, kong.Name("simulate"), kong.Writers(stdout, stderr), kong.BindTo(stdout, (*io.Writer)(nil)),
		kong.Description("Drives a real Savepoint runtime as a split-screen game would."))
	command, err := parser.Parse(args)
	if status = 2; err == nil {
		status, err = 1, command.Run()
	}
	if err == nil {
		return 0
	}
	if errors.As(err, new(refusal)) {
		status = 2
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(stderr, sim.Printable(strings.TrimSuffix(line, "\n")))
	}
	return status
}
