package report

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// LatencyBounds are the upper bounds of the buckets of Counters.Latency.
var LatencyBounds = [...]time.Duration{
	250 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond,
	250 * time.Millisecond, time.Second, 5 * time.Second, 30 * time.Second,
}

// FailureCauses are the causes that Counters.Failures counts. The last stands
// for all others.
var FailureCauses = [...]struct {
	Label    string
	Sentinel error
}{
	{"low_storage", errs.LowStorage},
	{"invalid_input", errs.InvalidInput},
	{"taken_over", errs.TakenOver},
	{"signed_out", errs.SignedOut},
	{"storage_failed", errs.StorageFailed},
}

// Counters are a runtime's totals since Open.
type Counters struct {
	Commits, Records, Bytes  atomic.Uint64
	LatencyTotal             atomic.Int64
	Latency                  [len(LatencyBounds) + 1]atomic.Uint64
	Failures                 [len(FailureCauses)]atomic.Uint64
	ActorRestarts, Handovers atomic.Uint64

	lastFailure atomic.Pointer[error]
}

// CountCommit counts a commit that became durable.
func (c *Counters) CountCommit(records, bytes int, took time.Duration) {
	c.Commits.Add(1)
	c.Records.Add(uint64(records))
	c.Bytes.Add(uint64(bytes))
	c.LatencyTotal.Add(int64(took))
	bucket, _ := slices.BinarySearch(LatencyBounds[:], took)
	c.Latency[bucket].Add(1)
	if c.lastFailure.Load() != nil {
		c.lastFailure.Store(nil)
	}
}

func (c *Counters) countFailure(err error) (first bool) {
	cause := 0
	for cause < len(FailureCauses)-1 && !errors.Is(err, FailureCauses[cause].Sentinel) {
		cause++
	}
	c.Failures[cause].Add(1)
	if errors.Is(err, errs.TakenOver) || errors.Is(err, errs.SignedOut) {
		return false // not retried, and no sign of bad health
	}
	return c.lastFailure.Swap(&err) == nil
}

// LastFailure returns the error of the latest save, if nothing has been saved since.
func (c *Counters) LastFailure() error {
	if err := c.lastFailure.Load(); err != nil {
		return *err
	}
	return nil
}
