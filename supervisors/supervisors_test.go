package supervisors_test

import (
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

var errStopped = errors.New("stopped")

func newTree(t *testing.T, probe func(string, proto.Message)) *supervisors.Tree {
	tree := supervisors.NewTree(supervisors.Options{Logger: zap.NewNop(), Crashed: func(string, error) {}, Probe: probe})
	t.Cleanup(func() { tree.Close(errStopped) })
	return tree
}

func post(a *supervisors.Actor[int], n int) *supervisors.Op {
	op := &supervisors.Op{}
	a.Post(&messages.SaveRecord{}, op, n)
	return op
}

func TestRequestsKeepTheirOrderThroughCrashesOfActorAndParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var probed atomic.Int32
		parent := newTree(t, func(string, proto.Message) {
			if probed.Add(1)%4 == 0 {
				panic("injected")
			}
		}).Root.Child("parent")
		var handled, want []int
		a := supervisors.Start(parent, "child", func(r supervisors.Request[int]) *supervisors.Op {
			handled = append(handled, r.Cargo)
			r.Op.Finish(nil)
			return nil
		})
		var last *supervisors.Op
		for n := range 200 {
			last, want = post(a, n), append(want, n)
			if n%10 == 0 {
				parent.Child("sibling") // gives the parent a message to crash on
				time.Sleep(time.Millisecond)
			}
		}
		if err := last.Result(); err != nil || !slices.Equal(handled, want) {
			t.Fatal(err, handled)
		}
	})
}

func TestStoppingAParentEndsWhatItsChildrenHadNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := newTree(t, nil).Root.Child("parent")
		a := supervisors.Start(parent, "child", func(r supervisors.Request[int]) *supervisors.Op { return r.Op })
		begun, waiting := post(a, 1), post(a, 2)
		synctest.Wait()
		if a.Backlog() != 1 {
			t.Fatalf("%d requests wait behind the one that is awaited", a.Backlog())
		}
		parent.Stop(errStopped)
		late := post(a, 3)
		if !begun.IsOpen() || !errors.Is(waiting.Err(), errStopped) || !errors.Is(late.Err(), errStopped) {
			t.Fatal(begun.Err(), waiting.Err(), late.Err())
		}
	})
}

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

func TestBackoffDoublesUpToItsCap(t *testing.T) {
	b := supervisors.Backoff{First: time.Second, Longest: 5 * time.Second}
	for failures, want := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 4: 5 * time.Second, 1000: 5 * time.Second} {
		if got := b.After(failures); got != want {
			t.Errorf("after %d failures: %v, want %v", failures, got, want)
		}
	}
}
