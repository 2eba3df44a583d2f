package report

import (
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/bench/internal/trial"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

func entry(name string, figure workload.Figure, values ...float64) *Entry {
	e := &Entry{Contender: name}
	for _, value := range values {
		e.Rounds = append(e.Rounds, trial.Figures{figure: value})
	}
	return e
}

func resultsOf(measure workload.Measure, entries ...*Entry) Results {
	row := workload.Row{Measure: measure, Files: []string{"a|b<i>"}, Peers: []string{"fast", "slow"}, Reference: "log", Must: 1.5}
	return Results{Rows: []*Row{{Workload: row, Entries: entries}}}
}

func expect(t *testing.T, r Results, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if page := r.Markdown(); !strings.Contains(page, want) {
			t.Errorf("no %q in:\n%s", want, page)
		}
	}
}

func TestRatioIsOfMediansAgainstTheBestPeer(t *testing.T) {
	const rate, span, p50 = workload.Rate, workload.Span, workload.P50
	expect(t, resultsOf(workload.Saves, entry("savepoint", rate, 900, 400, 100), entry("slow", rate, 50), entry("fast", rate, 100, 300), entry("log", rate, 800)),
		"fast: 200/s | **2.00×** | 1.5×: met", "50% of the speed of log", "400 (100–900)", `a\|b\<i\>`)
	expect(t, resultsOf(workload.Shutdown, entry("savepoint", span, 200), entry("slow", span, 900), entry("fast", span, 100)),
		"fast: 100 ms | **0.50×** | 1.5×: **missed**")
	expect(t, resultsOf(workload.Lone, entry("savepoint", p50, 2), entry("fast", p50, 8), entry("log", p50, 1)),
		"at most 1.5× the log: **missed**", "**2.00×** the latency of log")
}

func TestMergePoolsOrReplacesRoundsAndKeepsAFailure(t *testing.T) {
	round := func(rate float64) Results { return resultsOf(workload.Saves, entry("savepoint", workload.Rate, rate)) }
	all := round(100)
	all.Merge(round(300), false)
	expect(t, all, "200 (100–300)")
	all.Merge(resultsOf(workload.Saves, &Entry{Contender: "savepoint", Failed: true, Note: "failed: lost a save"}), false)
	all.Merge(round(500), false)
	expect(t, all, "savepoint: failed: lost a save")
	all.Merge(round(700), true)
	expect(t, all, "| savepoint | 1 | 700 |")
}

func TestFurtherTargetsAreMetOrMissed(t *testing.T) {
	const memory, span = workload.PeakMemory, workload.SpanRestart
	both := func(name string, mib, ms float64) *Entry {
		return &Entry{Contender: name, Rounds: []trial.Figures{{memory: mib, span: ms, workload.Span: ms}}}
	}
	r := resultsOf(workload.Shutdown, both("savepoint", 300, 100), both("fast", 900, 90), both("slow", 150, 400), both("json", 10, 10))
	r.Rows[0].Workload.Usual = "json"
	r.Rows[0].Workload.Targets = []workload.Target{
		{Figure: span, Against: workload.BestPeer, Lead: 0.8}, {Figure: span, Against: "slow", Lead: 5},
		{Figure: memory, Against: workload.BestPeer, Most: 1.5}, {Figure: memory, Most: 300}, {Figure: memory, Against: "absent", Most: 3},
	}
	expect(t, r, "fast: 90 | **0.90×** | 0.8× as fast: met", "slow: 400 | **4.00×** | 5× as fast: **missed**",
		"slow: 150 | **2.00×** | at most 1.5×: **missed**", "at most 300: met", "| at most 3× |", "0.1× the speed of json")
}
