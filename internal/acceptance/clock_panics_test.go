package acceptance

import (
	"bytes"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/platform"
)

// treacherousClock panics at the nth call that an actor makes. Unlike a probe,
// it strikes in the middle of whatever the handler is doing.
type treacherousClock struct {
	nth   int32
	calls atomic.Int32
}

func (c *treacherousClock) call() {
	if bytes.Contains(debug.Stack(), []byte("protoactor-go/actor")) && c.calls.Add(1) == c.nth {
		panic("the clock broke")
	}
}

func (c *treacherousClock) Now() time.Time {
	c.call()
	return time.Now()
}

func (c *treacherousClock) AfterFunc(d time.Duration, f func()) platform.Timer {
	c.call()
	return time.AfterFunc(d, f)
}

func TestAClockThatPanicsOnceInsideAnyActorCostsNothing(t *testing.T) {
	for nth, reached := int32(1), true; reached; nth++ {
		clock := &treacherousClock{nth: nth}
		config := savepoint.Config{Clock: clock, Lifecycle: savepoint.LifecycleConfig{SaveOnFocusLoss: true}}
		run(t, config, func(f *fixture) {
			p, g := f.localUser(0), f.beginWith(0)
			for amount, moment := range []platform.Moment{platform.FocusLost, platform.Background, platform.FocusLost} {
				f.give(p, amount+1)
				f.give(g, amount+1)
				f.ok(f.Runtime.Report(f.Context(), moment))
				f.pass(time.Second)
			}
			f.give(p, 7)
			f.give(g, 8)
			f.Config.Clock = nil
			f.restart()
			f.has(f.localUser(0), 7)
			f.continuesWith(8)
		})
		reached = clock.calls.Load() >= nth
		if !reached && nth == 1 {
			t.Fatal("no actor asked the clock")
		}
	}
}
