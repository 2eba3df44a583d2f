package supervisors_test

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

type (
	ref      = supervisors.Ref[int]
	envelope = supervisors.Envelope[int]
)

var errStopped = errors.New("stopped")

// adder sums what rides beside its messages, and tells each total to the test.
type adder struct {
	sum    int
	totals *[]int
	// also, unless nil, is the rest of its handler.
	also func(*supervisors.Context[int])
}

func (a *adder) Receive(c *supervisors.Context[int]) {
	if _, stops := c.Message.(*messages.Stopping); stops {
		return
	}
	a.sum += c.Beside
	c.Do(func() { *a.totals = append(*a.totals, a.sum) })
	if a.also != nil {
		a.also(c)
	}
	c.Finish(c.Op, nil)
}

func start(t *testing.T, probes supervisors.Probes, actors ...*ref) {
	options := supervisors.Options{Logger: zap.NewNop(), Clock: platform.SystemClock{}, Crashed: func(string, error) {}, Probes: probes}
	tree := supervisors.Start(options, actors...)
	t.Cleanup(func() { tree.Close(errStopped) })
}

func add(to *ref, n int) *supervisors.Op {
	op := &supervisors.Op{}
	to.Send(envelope{Message: &messages.SaveRecord{}, Op: op, Beside: n})
	return op
}

func panicEvery(nth int32) func(string, proto.Message) {
	var passed atomic.Int32
	return func(string, proto.Message) {
		if passed.Add(1)%nth == 0 {
			panic("injected")
		}
	}
}

func TestAPanicInsideAHandlerChangesNothingAndTheMessageComesAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var totals, want []int
		child := supervisors.Define(&ref{}, "child", &adder{totals: &totals})
		parent := supervisors.Define(&ref{}, "parent", &adder{totals: new([]int)}, child)
		start(t, supervisors.Probes{Message: panicEvery(4), Inside: panicEvery(5)}, parent)
		var last *supervisors.Op
		for n := range 200 {
			last, want = add(child, 1), append(want, n+1)
			add(parent, 1) // its crashes must cost the child nothing either
		}
		if err := last.Result(); err != nil || !slices.Equal(totals, want) {
			t.Fatal(err, totals)
		}
	})
}

func TestAMessageThatAlwaysPanicsFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var totals []int
		a := supervisors.Define(&ref{}, "adder", &adder{totals: &totals, also: func(c *supervisors.Context[int]) {
			if c.Beside == 13 {
				panic("unlucky")
			}
		}})
		start(t, supervisors.Probes{}, a)
		unlucky, next := add(a, 13), add(a, 1)
		if !errors.Is(unlucky.Result(), errs.Crashed) || next.Result() != nil || !slices.Equal(totals, []int{1}) {
			t.Fatal(unlucky.Err(), next.Err(), totals)
		}
	})
}

func TestStoppingAParentEndsTheRequestsOfItsChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var parent ref
		var waiting *supervisors.Op
		child := &ref{}
		supervisors.Define(child, "child", &adder{totals: new([]int), also: func(c *supervisors.Context[int]) {
			c.Do(func() { waiting = add(child, 2) })
			c.Stop(&parent, errStopped)
		}})
		start(t, supervisors.Probes{}, supervisors.Define(&parent, "parent", &adder{totals: new([]int)}, child))
		if begun := add(child, 1); begun.Result() != nil || !errors.Is(waiting.Result(), errStopped) || !errors.Is(add(child, 3).Result(), errStopped) {
			t.Fatal(begun.Err(), waiting.Err())
		}
	})
}

func TestATimerReplacesTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fired []time.Duration
		began := time.Now()
		a := supervisors.Define(&ref{}, "adder", &adder{totals: new([]int), also: func(c *supervisors.Context[int]) {
			if c.Beside > 0 {
				c.SetTimer(time.Duration(c.Beside)*time.Second, &messages.SaveDue{})
			} else {
				c.Do(func() { fired = append(fired, time.Since(began)) })
			}
		}})
		start(t, supervisors.Probes{}, a)
		add(a, 1)
		add(a, 2)
		time.Sleep(time.Minute)
		synctest.Wait()
		if !slices.Equal(fired, []time.Duration{2 * time.Second}) {
			t.Fatal(fired)
		}
	})
}

func TestACallReturnsOnlyOnceItHasBeenHandled(t *testing.T) {
	a := supervisors.Define(&ref{}, "adder", &adder{totals: new([]int)})
	start(t, supervisors.Probes{Inside: panicEvery(101)}, a)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 500 {
				op := &supervisors.Op{}
				if a.Call(envelope{Message: &messages.SaveRecord{}, Op: op, Beside: 1}); op.Err() != nil {
					t.Error(op.Err())
				}
			}
		})
	}
	callers.Wait()
}
