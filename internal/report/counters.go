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
	Records, Bytes           atomic.Uint64
	LatencyTotal             atomic.Int64
	Latency                  [len(LatencyBounds) + 1]atomic.Uint64
	Failures                 [len(FailureCauses)]atomic.Uint64
	ActorRestarts, Handovers atomic.Uint64
	// Lost counts the records that other servers took without asking, and
	// Reverted those that went back to what is stored because of it.
	Lost, Reverted atomic.Uint64

	failing atomic.Bool // nothing has been saved since a failure
}

// CountCommit counts a commit that became durable.
func (c *Counters) CountCommit(records, bytes int, took time.Duration) {
	c.Records.Add(uint64(records))
	c.Bytes.Add(uint64(bytes))
	c.LatencyTotal.Add(int64(took))
	bucket, _ := slices.BinarySearch(LatencyBounds[:], took)
	c.Latency[bucket].Add(1)
	if c.failing.Load() {
		c.failing.Store(false)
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
	return !c.failing.Swap(true)
}
