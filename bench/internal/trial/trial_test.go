package trial

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/content"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

func TestLatencyAtAFixedRateCountsTheWaitBehindAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stall := 500 * time.Millisecond
		latencies, err := drive(workload.Row{Players: 1, InFlight: 1, Rate: 100, Duration: time.Second}, func(int) error {
			time.Sleep(stall)
			stall = 0
			return nil
		})
		if err != nil || len(latencies) != 100 {
			t.Fatalf("%d calls, %v", len(latencies), err)
		}
		if got := latencies[10]; got != 400*time.Millisecond {
			t.Errorf("the call due at 100 ms took %v", got)
		}
	})
}

func TestVerifyNoticesALostSave(t *testing.T) {
	for _, name := range []string{contender.Savepoint, contender.Bolt} {
		r := run{
			Trial:    Trial{Row: workload.Row{InFlight: 2}, Contender: name},
			setup:    contender.Setup{Dir: t.TempDir(), Kind: content.Random(100), Players: 3, InFlight: 2},
			versions: make([]int, 3),
		}
		if err := r.store(t.Context()); err != nil {
			t.Fatal(err)
		}
		r.versions[2]++
		if err := r.verify(t.Context()); err == nil || !strings.Contains(err.Error(), "player 2 at version 2") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
