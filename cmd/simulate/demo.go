package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

//go:embed demo.scenario
var demo string

type demoCommand struct {
	Dir string `help:"Keep the saves in this folder, which must be new or empty." placeholder:"DIR"`
	playFlags
}

func (d *demoCommand) Run(out io.Writer) error {
	scenario, err := sim.Parse("demo", strings.NewReader(demo))
	if err != nil {
		return err
	}
	dir := d.Dir
	if dir == "" {
		if dir, err = os.MkdirTemp("", "savepoint-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	// The demonstration counts on new players, and must not touch anybody's saves.
	if entries, err := os.ReadDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if len(entries) > 0 {
		return fmt.Errorf("%s is not empty; give --dir a new or empty folder", dir)
	}
	return d.play(out, dir, scenario, 1)
}
