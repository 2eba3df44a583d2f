// Command simulate drives a real Savepoint runtime as a split-screen game would.
// docs/simulate.md describes it.
package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/savepoint-runtime/savepoint/internal/sim"
)

type commands struct {
	Demo  demoCommand  `cmd:"" default:"withargs" help:"Play a short four-player game on real files (the default)."`
	Run   runCommand   `cmd:"" help:"Play scenario files."`
	Chaos chaosCommand `cmd:"" help:"Hunt for faults with random scenarios."`
}

func main() { os.Exit(simulate(os.Args[1:], os.Stdout, os.Stderr)) }

// simulate returns the exit status: 1 for a failure, 2 for a wrong command line.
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
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(stderr, sim.Printable(strings.TrimSuffix(line, "\n")))
	}
	return status
}
