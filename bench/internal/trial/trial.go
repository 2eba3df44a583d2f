// Package trial runs one contender on one row, in a process of its own.
package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/content"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
)

// Figures is what a trial has measured.
type Figures map[workload.Figure]float64

// Trial is one run.
type Trial struct {
	Row       workload.Row
	Contender string
	// Dir is an empty folder for the data, and Payloads has the row's files.
	Dir, Payloads string
	// Profiles, unless empty, is a folder for CPU and heap profiles.
	Profiles string
	// URL is the database of the trial that has started this one, if any.
	URL string
	// Screening leaves out all that the headline figure does not need.
	Screening bool
}

const (
	childVariable = "SAVEPOINT_BENCH_TRIAL"
	absentStatus  = 3
)

// Spawn runs the trial in a copy of this program, which must call [Serve]. With
// no PostgreSQL for a row that needs it, the error is pgtest.ErrAbsent.
func (t Trial) Spawn(ctx context.Context) (figures Figures, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	order, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, self)
	child.Env, child.Stdin = append(os.Environ(), childVariable+"=1"), bytes.NewReader(order)
	answer, err := child.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if exit.ExitCode() == absentStatus {
			return nil, pgtest.ErrAbsent
		}
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(answer, &figures)
	return figures, err
}

// Serve runs a trial and exits, if Spawn started this process.
func Serve() {
	if os.Getenv(childVariable) == "" {
		return
	}
	r := run{figures: Figures{}}
	err := json.NewDecoder(os.Stdin).Decode(&r.Trial)
	if err == nil {
		err = r.measure(context.Background(), measures[r.Row.Measure])
	}
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(r.figures)
	}
	switch {
	case errors.Is(err, pgtest.ErrAbsent):
		os.Exit(absentStatus)
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// run is a trial under way. A failure ends the process, so nothing is closed after one.
type run struct {
	Trial
	setup contender.Setup
	// versions has each player's latest version.
	versions []int
	figures  Figures
	// reopening is how long verify took to open the store.
	reopening time.Duration
}

var measures = map[workload.Measure]func(*run, context.Context) error{
	workload.Saves:        (*run).saves,
	workload.Lone:         (*run).saves,
	workload.Shutdown:     (*run).shutdown,
	workload.Join:         (*run).join,
	workload.JoinPlay:     (*run).join,
	workload.WorldRow:     (*run).worldRow,
	workload.World:        (*run).world,
	workload.Update:       (*run).update,
	workload.Idle:         (*run).idle,
	workload.ScalePlayers: (*run).scalePlayers,
	workload.ScaleRows:    (*run).scaleRows,
	workload.Backups:      (*run).backups,
	workload.AdminCrowd:   (*run).adminAccounts,
	workload.AdminWorld:   (*run).adminWorld,
	workload.Handover:     (*run).handover,
	workload.DeadServer:   (*run).deadServer,
	workload.Indexes:      (*run).indexes,
	workload.IndexCrash:   (*run).indexCrash,
	workload.GuildBank:    (*run).guildBank,
}

func (r *run) measure(ctx context.Context, how func(*run, context.Context) error) (err error) {
	row := r.Row
	r.versions = make([]int, row.Players)
	r.setup = contender.Setup{
		Dir: r.Dir, Players: row.Players, InFlight: row.InFlight, Size: row.Size,
		Compress: row.Compressible(), KeyPerPart: row.KeyPerPart, World: row.Content == workload.Rows,
	}
	if r.setup.Kind, err = r.kind(); err != nil {
		return err
	}
	if row.Postgres {
		server, startErr := pgtest.Start("shared_buffers = 512MB", "max_wal_size = 4GB")
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, server.Close()) }()
		if r.setup.URL, err = server.NewDatabase(); err != nil {
			return err
		}
	}
	return how(r, ctx)
}

func (r *run) kind() (*content.Kind, error) {
	switch r.Row.Content {
	case workload.Play:
		if r.Row.Measure == workload.JoinPlay {
			return content.PlayOnePart(), nil
		}
		return content.Play(), nil
	case workload.Rows:
		return content.Rows(), nil
	case workload.Typed:
		return content.Typed(), nil
	case workload.Files:
		files := make([][]byte, len(r.Row.Files))
		for i, name := range r.Row.Files {
			var err error
			if files[i], err = os.ReadFile(filepath.Join(r.Payloads, name)); err != nil {
				return nil, err
			}
		}
		return content.Files(files), nil
	}
	return content.Random(r.Row.Size), nil
}
