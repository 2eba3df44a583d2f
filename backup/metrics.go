package backup

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	ageMetric      = prometheus.NewDesc("savepoint_backup_age_seconds", "Age of the newest whole backup; +Inf while none is known.", nil, nil)
	failuresMetric = prometheus.NewDesc("savepoint_backup_failures_total", "This server's tries at a backup that failed.", nil, nil)
)

// Collector gives the schedule's [Status] to Prometheus, as
// savepoint_backup_age_seconds and savepoint_backup_failures_total.
func (s *Schedule) Collector() prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		status, age := s.Status(), math.Inf(1)
		if status.Newest.ID != "" {
			age = max(s.running.Clock.Now().Sub(status.Newest.Time).Seconds(), 0)
		}
		out <- prometheus.MustNewConstMetric(ageMetric, prometheus.GaugeValue, age)
		out <- prometheus.MustNewConstMetric(failuresMetric, prometheus.CounterValue, float64(status.Failures))
	})
}
