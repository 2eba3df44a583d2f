package metrics_test

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
	"github.com/savepoint-runtime/savepoint/metrics"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantScrape compares figures by name and label value; a histogram's is its count.
func wantScrape(t *testing.T, registry *prometheus.Registry, want map[string]float64) {
	t.Helper()
	families, err := registry.Gather()
	must(t, err)
	got := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "savepoint_")
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
			}
			got[name] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	for name, value := range want {
		if found, ok := got[name]; !ok || found != value {
			t.Errorf("%s is %v (present: %t), want %v", name, found, ok, value)
		}
	}
}

func TestScrapeFollowsSavesAndFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gold := savepoint.NewPart[int]("gold")
		machine := rig.New(savepoint.Config{Profile: savepoint.Schema{gold}})
		must(t, machine.Open(t.Context()))
		defer machine.Kill()
		registry := prometheus.NewPedanticRegistry()
		must(t, registry.Register(metrics.NewCollector(machine.Runtime)))

		p := machine.Runtime.Join(savepoint.Account("ann"))
		must(t, p.Loaded().Wait(t.Context()))
		earn := func(s *savepoint.State) error { *gold.Edit(s)++; return nil }
		must(t, p.Update(earn))
		must(t, p.Save().Wait(t.Context()))
		must(t, p.Update(earn))
		time.Sleep(time.Millisecond)
		wantScrape(t, registry, map[string]float64{
			"commits_total": 1, "records_written_total": 1, "commit_duration_seconds": 1,
			"bytes_written_total": float64(machine.Runtime.Stats().Bytes), "oldest_unsaved_seconds": 0.001,
			"profiles": 1, "worlds": 0, "queue_depth": 0, "healthy": 1, "save_failures_total low_storage": 0,
			"handovers_total": 0, "actor_restarts_total": 0,
		})

		machine.Disk.SetHook(func(crashfs.Call) error { return crashfs.ErrFull })
		if p.Save().Wait(t.Context()) == nil {
			t.Fatal("saved on a full disk")
		}
		wantScrape(t, registry, map[string]float64{"commits_total": 1, "healthy": 0, "save_failures_total low_storage": 1})
	})
}

func TestRootPackageLinksNothingThatOnlyServersAndToolsNeed(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil && runtime.GOOS == "windows" {
		t.Skip("under Wine there is no go command")
	}
	linked, err := exec.Command("go", "list", "-deps", "github.com/savepoint-runtime/savepoint").Output()
	must(t, err)
	for _, unwanted := range []string{"savepoint/metrics", "jackc/pgx", "minio-go", "html/template", "bubbletea"} {
		if strings.Contains(string(linked), unwanted) {
			t.Errorf("the root package links %s", unwanted)
		}
	}
}
