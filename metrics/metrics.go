// Package metrics gives a runtime's figures to Prometheus.
//
//	prometheus.MustRegister(metrics.NewCollector(rt))
//
// For several runtimes in one registry, give each a label with
// [prometheus.WrapRegistererWith].
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/savepoint-runtime/savepoint"
)

// NewCollector returns a collector that reads [savepoint.Runtime.Stats] and
// [savepoint.Runtime.Health] at each scrape.
func NewCollector(rt *savepoint.Runtime) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { scrape(out).collect(rt) })
}

type scrape chan<- prometheus.Metric

func (out scrape) collect(rt *savepoint.Runtime) {
	s := rt.Stats()
	out.counter("commits_total", "Commits that became durable.", s.Commits)
	out.counter("records_written_total", "Records that those commits wrote or deleted.", s.Records)
	out.counter("bytes_written_total", "Bytes of those records.", s.Bytes)
	out.counter("actor_restarts_total", "Actors that panicked and were replaced.", s.ActorRestarts)
	out.counter("handovers_total", "Profiles given to another server that asked.", s.Handovers)
	out.counter("records_lost_total", "Records that another server took while the lease had lapsed.", s.Lost)
	out.counter("records_reverted_total", "Records that went back to what is stored because their group lost a member.", s.Reverted)

	failures := describe("save_failures_total", "Saves that failed.", "cause")
	for cause, count := range s.Failures {
		out <- prometheus.MustNewConstMetric(failures, prometheus.CounterValue, float64(count), cause)
	}

	buckets := make(map[float64]uint64, len(s.Latency))
	for _, bucket := range s.Latency {
		buckets[bucket.UpTo.Seconds()] = bucket.Commits
	}
	latency := describe("commit_duration_seconds", "Time from a commit being queued to being durable.")
	out <- prometheus.MustNewConstHistogram(latency, s.Commits, s.LatencyTotal.Seconds(), buckets)

	out.gauge("profiles", "Profiles in memory.", float64(s.Profiles))
	out.gauge("worlds", "Worlds in memory.", float64(s.Worlds))
	out.gauge("queue_depth", "Commits that wait or are under way.", float64(s.QueueDepth))
	out.gauge("oldest_unsaved_seconds", "Age of the oldest change that is not durable yet.", s.OldestUnsaved.Seconds())
	healthy := 0.0
	if rt.Health() == nil {
		healthy = 1
	}
	out.gauge("healthy", "1 while saving works, and 0 otherwise.", healthy)
}

func (out scrape) counter(name, help string, value uint64) {
	out <- prometheus.MustNewConstMetric(describe(name, help), prometheus.CounterValue, float64(value))
}

func (out scrape) gauge(name, help string, value float64) {
	out <- prometheus.MustNewConstMetric(describe(name, help), prometheus.GaugeValue, value)
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("savepoint_"+name, help, labels, nil)
}
