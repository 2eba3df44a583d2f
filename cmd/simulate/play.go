package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
	"github.com/savepoint-runtime/savepoint/internal/harness/splitscreen"
)

type playCommand struct {
	People []string `arg:"" name:"name" optional:"" help:"Who plays: one to four names (default: Ann Ben Cho Dev)."`
	Dir    string   `help:"Play on real files in this folder, in place of a simulated disk." placeholder:"DIR"`
	storageFlag
}

func (p *playCommand) Validate() error {
	if len(p.People) > splitscreen.MaxPlayers {
		return fmt.Errorf("%d names are too many; there are %d panes", len(p.People), splitscreen.MaxPlayers)
	}
	return nil
}

func (p *playCommand) Run(out io.Writer) error {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return errors.New(`"simulate play" needs a terminal; "simulate run" plays a scenario without one`)
	}
	if len(p.People) == 0 {
		p.People = []string{"Ann", "Ben", "Cho", "Dev"}
	}
	return splitscreen.Run(sim.Options{Dir: p.Dir, OneFolder: p.Folder}, p.People)
}
