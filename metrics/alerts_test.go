package metrics_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/metrics"
)

func TestTheAlertsNameOnlyMetricsAndCausesThatExist(t *testing.T) {
	rt, err := savepoint.Open(t.Context(), savepoint.Config{Dir: t.TempDir()})
	must(t, err)
	defer rt.Close(t.Context())
	schedule, err := backup.Start(rt, backup.Folder(t.TempDir()), backup.Options{})
	must(t, err)
	defer schedule.Stop()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(metrics.NewCollector(rt), schedule.Collector())
	families, err := registry.Gather()
	must(t, err)
	exists := map[string]bool{}
	for _, family := range families {
		exists[family.GetName()] = true
		exists[family.GetName()+"_bucket"] = family.GetMetric()[0].Histogram != nil
	}

	rules, err := os.ReadFile("alerts.yml")
	must(t, err)
	named := regexp.MustCompile(`(savepoint_\w+)(?:\{cause=~?"([^"]*)"\})?`).FindAllStringSubmatch(string(rules), -1)
	if len(named) == 0 {
		t.Fatal("the rules name no metric")
	}
	for _, match := range named {
		if !exists[match[1]] {
			t.Errorf("there is no metric %s", match[1])
		}
		for cause := range strings.FieldsFuncSeq(match[2], func(r rune) bool { return r == '|' }) {
			if _, counted := rt.Stats().Failures[cause]; !counted {
				t.Errorf("no failure has the cause %s", cause)
			}
		}
	}
}

func TestTheAlertsFireInPrometheus(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("SAVEPOINT_REQUIRE_PROMTOOL") != "1" {
		t.Skip("this test needs promtool on PATH")
	}
	for _, args := range [][]string{{"check", "rules", "alerts.yml"}, {"test", "rules", "testdata/alerts_test.yml"}} {
		if out, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}
