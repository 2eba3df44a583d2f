package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/report"
	"github.com/savepoint-runtime/savepoint/bench/internal/suite"
	"github.com/savepoint-runtime/savepoint/bench/internal/trial"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
)

func TestMain(m *testing.M) {
	trial.Serve()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, data := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600))
	}
	return dir
}

// runBriefly returns the folder of the results, and them.
func runBriefly(t *testing.T, args ...string) (string, report.Results) {
	t.Helper()
	data, out := t.TempDir(), t.TempDir()
	var progress strings.Builder
	args = append([]string{"--dir", data, "--out", out, "--duration=40ms", "--rounds=1", "--players=20", "--in-flight=5", "--lease=2s"}, args...)
	if err := execute(t.Context(), args, console{io.Discard, &progress}); err != nil {
		t.Fatal(err, "\n", progress.String())
	}
	if left, err := os.ReadDir(data); err != nil || len(left) > 0 {
		t.Errorf("left in the data folder: %v, %v", left, err)
	}
	results, err := report.Read(filepath.Join(out, "results.json"))
	must(t, err)
	return out, results
}

func TestEveryContenderRunsEveryWorkload(t *testing.T) {
	payloads := folderOf(t, map[string]string{"hero.json": strings.Repeat(`{"gold":5}`, 300), "SOURCES.md": "notes"})
	rows, err := workload.Standard(payloads)
	must(t, err)
	for _, row := range rows {
		t.Run(row.Name, func(t *testing.T) {
			t.Parallel()
			if row.Postgres {
				pgtest.Database(t)
			}
			_, results := runBriefly(t, "-w", row.Name, "--screen=0", "--payloads", payloads)
			figures := []workload.Figure{}
			for figure := range row.AtMost {
				figures = append(figures, figure)
			}
			if headline, _ := row.Headline(); len(row.Peers) > 0 {
				figures = append(figures, headline)
			}
			for _, name := range suite.Contenders(row) {
				if strings.HasPrefix(name, contender.SQLite) && !contender.HasSQLite() {
					continue
				}
				for _, figure := range figures {
					if _, ok := results.Rows[0].Entry(name).Median(figure); !ok {
						t.Errorf("%s has no %s", name, figure)
					}
				}
			}
		})
	}
}

func TestScreeningKeepsTheBestPeerAndSaysWhomItDropped(t *testing.T) {
	out, results := runBriefly(t, "--workloads=play", "--contenders=savepoint,pebble,pebble-raw,bbolt,files", "--screen=1")
	page, err := os.ReadFile(filepath.Join(out, "results.md"))
	must(t, err)
	kept := 0
	for _, entry := range results.Rows[0].Entries {
		if kept += len(entry.Rounds); len(entry.Rounds) == 0 && !strings.Contains(string(page), entry.Contender+": dropped in the screening") {
			t.Errorf("%s went without a word:\n%s", entry.Contender, page)
		}
	}
	if kept != 2 {
		t.Errorf("%d had a round, want Savepoint and one peer:\n%s", kept, page)
	}
}

func TestResultsMergeIntoOneTableAndChart(t *testing.T) {
	profiles, merged := t.TempDir(), t.TempDir()
	ours, _ := runBriefly(t, "--workloads=4k", "--contenders=savepoint", "--rate=500", "--profiles", profiles)
	theirs, _ := runBriefly(t, "--workloads=4k", "--contenders=pebble", "--rate=500")
	var page strings.Builder
	args := []string{"report", "--out", merged, filepath.Join(ours, "results.json"), filepath.Join(theirs, "results.json")}
	must(t, execute(t.Context(), args, console{&page, io.Discard}))
	if !strings.Contains(page.String(), "| pebble: ") || !strings.Contains(page.String(), "×**") {
		t.Errorf("no ratio in:\n%s", page.String())
	}
	for _, path := range []string{filepath.Join(merged, "results.png"), filepath.Join(profiles, "4k.savepoint.load.cpu.prof"), filepath.Join(profiles, "4k.savepoint.close.heap.prof")} {
		if info, err := os.Stat(path); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", path, err)
		}
	}
}

func TestBadInputIsRefusedAndNoFileIsTouched(t *testing.T) {
	dir := folderOf(t, map[string]string{"notes.md": "mine"})
	for want, args := range map[string][]string{
		"is not empty":           {"--workloads=update", "--dir", dir},
		"holds no save files":    {"--payloads", dir},
		"matches no workload":    {"--workloads=5k"},
		"matches no contender":   {"--contenders=savepoint,redis"},
		"none of those":          {"--workloads=world", "--contenders=pebble"},
		"is not a size":          {"--size=big"},
		"--rounds at least":      {"--rounds=0"},
		"not a file of results":  {"report", filepath.Join(dir, "notes.md")},
		"must be 0, or a number": {"--screen=0.5"},
	} {
		err := execute(t.Context(), append(slices.Clone(args), "--out", t.TempDir()), console{io.Discard, io.Discard})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", args, err, want)
		}
	}
	if data, err := os.ReadFile(filepath.Join(dir, "notes.md")); string(data) != "mine" {
		t.Errorf("the user's file: %q, %v", data, err)
	}
}
