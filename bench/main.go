// Command bench measures Savepoint beside what a Go server would otherwise save
// its players with. docs/performance.md describes the method.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/savepoint-runtime/savepoint/bench/internal/report"
	"github.com/savepoint-runtime/savepoint/bench/internal/trial"
)

type commands struct {
	Run    runCommand    `cmd:"" default:"withargs" help:"Run the benchmark."`
	Report reportCommand `cmd:"" help:"Merge results, and render their tables and chart again."`
}

// console is where a command prints its tables, and its progress.
type console struct{ out, progress io.Writer }

func main() {
	trial.Serve()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := execute(ctx, os.Args[1:], console{os.Stdout, os.Stderr})
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func execute(ctx context.Context, args []string, c console) error {
	parsed, err := kong.Must(new(commands), kong.Name("bench"), kong.BindTo(ctx, (*context.Context)(nil))).Parse(args)
	if err != nil {
		return err
	}
	return parsed.Run(c)
}

type reportCommand struct {
	Files   []string `arg:"" help:"Files of results, oldest first."`
	Replace bool     `help:"Let a later file replace a contender's rounds on a workload, and not add to them."`
	Out     string   `default:"results" help:"Folder for results.json, results.md and results.png."`
}

func (r *reportCommand) Run(c console) error {
	var merged report.Results
	for _, path := range r.Files {
		results, err := report.Read(path)
		if err != nil {
			return err
		}
		merged.Merge(results, r.Replace)
	}
	if err := os.MkdirAll(r.Out, 0o755); err != nil {
		return err
	}
	fmt.Fprint(c.out, merged.Markdown())
	return merged.Write(r.Out)
}
