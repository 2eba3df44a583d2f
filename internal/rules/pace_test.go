package rules_test

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/rules"
)

func TestOnlyAHeavyLoadOnAFastStoreIsHasty(t *testing.T) {
	start := time.Unix(1e9, 0)
	for name, c := range map[string]struct {
		jobs        int
		took, later time.Duration
		want        bool
	}{
		"heavy and fast": {256, time.Millisecond, 0, true},
		"a slow store":   {256, 20 * time.Millisecond, 0, false},
		"few saves":      {4, time.Millisecond, 0, false},
		"load has gone":  {256, time.Millisecond, time.Second, false},
	} {
		var pace rules.Pace
		pace.Committed(c.jobs, 1<<20, start, start.Add(c.took))
		if got := pace.Hasty(start.Add(c.took + c.later)); got != c.want {
			t.Errorf("%s: hasty is %v", name, got)
		}
	}
}
