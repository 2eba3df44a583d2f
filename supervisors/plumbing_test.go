package supervisors_test

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

func TestAnOpEndsOnceAndLeavesItsTable(t *testing.T) {
	var table supervisors.Requests
	first, second, third := table.Begin("a", ""), table.Begin("b", ""), table.Begin("c", "")
	all := &supervisors.Op{}
	all.Follow(first, second)
	second.Finish(errStopped)
	second.Finish(nil)
	if !slices.Equal(table.Open(), []*supervisors.Op{first, third}) || !errors.Is(all.Err(), errs.Pending) {
		t.Fatal(table.Open(), all.Err())
	}
	if first.Finish(nil); !errors.Is(all.Err(), errStopped) {
		t.Fatal(all.Err())
	}
}

func TestAPoolOutlivesJobsThatPanicOrExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := supervisors.NewPool(1)
		defer pool.Close()
		for _, job := range []func(){func() { panic("oops") }, runtime.Goexit} {
			op := &supervisors.Op{}
			pool.Do(op, func() error {
				job()
				return nil
			})
			if err := op.Result(); !errors.Is(err, errs.StorageFailed) {
				t.Fatal(err)
			}
		}
	})
}

func TestAPoolRunsNoMoreThanItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, start := supervisors.NewPool(3), time.Now()
		for range 9 {
			pool.Schedule(func() { time.Sleep(time.Second) })
		}
		if pool.Close(); time.Since(start) != 3*time.Second {
			t.Fatalf("nine jobs of a second took %v", time.Since(start))
		}
	})
}

func TestALineIsFirstInFirstOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var line supervisors.Line[int]
		var model []int
		for n, push := range rapid.SliceOf(rapid.Bool()).Draw(t, "pushes") {
			if push || len(model) == 0 {
				line.Push(n)
				model = append(model, n)
			} else if got := line.Pop(); got != model[0] {
				t.Fatalf("popped %d, want %d", got, model[0])
			} else {
				model = model[1:]
			}
		}
		if got := line.Drain(); !slices.Equal(got, model) {
			t.Fatal(got, model)
		}
	})
}
