package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/harness/chaos"
)

type chaosCommand struct {
	Seed     uint64 `default:"1" help:"The first run's seed; each later run takes the next."`
	Runs     uint64 `default:"300" help:"How many runs."`
	Jobs     uint8  `help:"How many runs at once (default: one for each CPU)."`
	Failures uint16 `default:"1" help:"How many runs may fail before it stops."`
	Out      string `default:"." type:"existingdir" placeholder:"DIR" help:"Where to write the scenario of a failure."`
	Show     bool   `help:"Print the first seed's scenario, and run nothing."`
}

// Tests change these.
var (
	progressEvery = 2 * time.Second
	hunt          = chaos.Hunt
)

func (c *chaosCommand) Run(out io.Writer) error {
	if c.Show {
		_, err := fmt.Fprintln(out, strings.Join(chaos.Generate(c.Seed), "\n"))
		return err
	}
	if c.Runs == 0 || c.Failures == 0 {
		return refusal{errors.New("--runs and --failures must be at least 1")}
	}
	// Each run leaves a few megabytes of garbage and keeps almost nothing.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	began := time.Now()
	passed, shown := 0, began
	failures := hunt(c.Seed, c.Runs, cmp.Or(int(c.Jobs), runtime.GOMAXPROCS(0)), int(c.Failures), func(failure *chaos.Failure) {
		if failure != nil {
			fmt.Fprintf(out, "seed %d failed after %d runs passed\n", failure.Seed, passed)
		} else if passed++; time.Since(shown) >= progressEvery {
			shown = time.Now()
			fmt.Fprintf(out, "%d of %d runs passed, %.0f a second\n", passed, c.Runs, float64(passed)/time.Since(began).Seconds())
		}
	})
	if len(failures) == 0 {
		_, err := fmt.Fprintf(out, "ok: %d runs passed, seeds %d to %d, in %.1f s\n", passed, c.Seed, c.Seed+c.Runs-1, time.Since(began).Seconds())
		return err
	}
	var all []error
	for _, failure := range failures {
		fmt.Fprintf(out, "shrinking the %d lines of seed %d\n", len(failure.Lines), failure.Seed)
		all = append(all, c.write(failure))
	}
	return errors.Join(all...)
}

// write shrinks a failure into a file, and returns the error that tells of it.
func (c *chaosCommand) write(failure *chaos.Failure) error {
	failure.Shrink()
	path := filepath.Join(c.Out, fmt.Sprintf("chaos-%d.scenario", failure.Seed))
	if err := os.WriteFile(path, []byte(failure.Scenario()), 0o644); err != nil {
		return errors.Join(failure.Err, err)
	}
	return fmt.Errorf("%w\nreplay its %d lines with: simulate run --repeat 200 %s", failure.Err, len(failure.Lines), path)
}
