package savepoint

import (
	"slices"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/seats"
)

// Stats are a runtime's totals since Open, and what it holds now. Package
// metrics gives them to Prometheus.
type Stats struct {
	// Commits have become durable; they wrote or deleted Records, in Bytes.
	Commits, Records, Bytes uint64
	// Latency sorts the commits by the time from being queued to being durable,
	// and LatencyTotal is the sum of those times.
	Latency      []LatencyBucket
	LatencyTotal time.Duration
	// Failures counts failed saves by cause: "storage_failed", "low_storage",
	// "invalid_input", "taken_over" and "signed_out".
	Failures      map[string]uint64
	ActorRestarts uint64
	// Handovers counts the profiles given to another server that asked. Lost
	// counts the records taken while the lease had lapsed, and Reverted the
	// members of their groups that went back to what is stored.
	Handovers, Lost, Reverted uint64

	// Profiles and Worlds are in memory.
	Profiles, Worlds int
	// QueueDepth is the number of commits that wait or are under way.
	QueueDepth int
	// OldestUnsaved is the age of the oldest change to a profile, a world or the
	// settings that is not durable yet, or zero.
	OldestUnsaved time.Duration
}

// LatencyBucket counts the commits that took at most UpTo.
type LatencyBucket struct {
	UpTo    time.Duration
	Commits uint64
}

// Stats returns the figures as of now. It does no I/O, and works after Close.
func (rt *Runtime) Stats() Stats {
	var census seats.Census
	for _, home := range rt.system.Roster.Homes() {
		home.Count(&census)
	}
	c := &rt.system.Env.Report.Counters
	s := Stats{
		Records: c.Records.Load(), Bytes: c.Bytes.Load(), LatencyTotal: time.Duration(c.LatencyTotal.Load()),
		Failures: map[string]uint64{}, ActorRestarts: c.ActorRestarts.Load(),
		Handovers: c.Handovers.Load(), Lost: c.Lost.Load(), Reverted: c.Reverted.Load(),
		Profiles: census.Profiles, Worlds: census.Worlds, QueueDepth: census.QueueDepth, OldestUnsaved: census.OldestUnsaved,
	}
	// Commits is summed from the buckets, so that no bucket can pass it.
	for i := range c.Latency {
		if s.Commits += c.Latency[i].Load(); i < len(report.LatencyBounds) {
			s.Latency = append(s.Latency, LatencyBucket{report.LatencyBounds[i], s.Commits})
		}
	}
	for i, cause := range report.FailureCauses {
		s.Failures[cause.Label] = c.Failures[i].Load()
	}
	return s
}

// Health returns nil while saving works, and otherwise why it does not: the
// lease has lapsed, a save has waited 10 s, the storage has failed a save that
// is still owed, or the runtime is closed. It does no I/O, and mends by itself.
func (rt *Runtime) Health() error {
	if err := rt.system.Env.Err(); err != nil {
		return err
	}
	for _, home := range rt.system.Roster.Homes() {
		if err := home.Health(); err != nil {
			return err
		}
	}
	for _, writer := range rt.system.Game.Writers() {
		failures := writer.Unsaved()
		if i := slices.IndexFunc(failures, seats.IsStorageFault); i >= 0 {
			return failures[i]
		}
	}
	return nil
}
