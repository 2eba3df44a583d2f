package pause

import (
	"runtime/debug"
	"sync"
	"syscall/js"
	"time"
)

// Needed says whether this platform pauses at all.
const Needed = true

const (
	slice = time.Millisecond
	// stepsPerPoint spares most Steps a look at the clock, which is a call of JavaScript.
	stepsPerPoint = 64
)

// With one thread, these need no lock.
var (
	steps   int
	resumed time.Time       // when the page last gave the thread back
	paused  []chan struct{} // each is woken by a message of its own, in a task of its own
	ended   bool            // the page will have no further task
)

// Allow lets this goroutine pause, until Restore is given the result. It must
// hold nothing meanwhile that the game's goroutine may wait for.
//
// It borrows the one flag that Go keeps for each goroutine. That flag has no
// other effect here, since WebAssembly has no memory faults to recover from.
func Allow() (was bool) { return debug.SetPanicOnFault(true) }

// Restore undoes an Allow.
func Restore(was bool) { debug.SetPanicOnFault(was) }

// Step marks a tiny piece of work, such as one element of a slice.
func Step() {
	if steps++; steps%stepsPerPoint == 0 {
		Point()
	}
}

// Point marks a larger piece of work.
func Point() {
	allowed := Allow()
	Restore(allowed)
	if !allowed || time.Since(resumed) < slice {
		return
	}
	if !PageIsHidden() {
		wake := make(chan struct{})
		paused = append(paused, wake)
		port().Call("postMessage", nil)
		<-wake
	}
	resumed = time.Now()
}

// End wakes the paused goroutines, and lets none pause again. It is for a page
// that is being unloaded, where no message would come to wake them.
func End() {
	for _, wake := range paused {
		close(wake)
	}
	paused, ended = nil, true
}

// PageIsHidden reports whether the page draws no frames, and may be ended at any moment.
func PageIsHidden() bool {
	document := js.Global().Get("document")
	return ended || document.Truthy() && document.Get("hidden").Truthy()
}

// port takes messages that wake one paused goroutine each. A timer would do, but
// browsers hold nested timers back for 4 ms each.
var port = sync.OnceValue(func() js.Value {
	channel := js.Global().Get("MessageChannel").New()
	channel.Get("port1").Set("onmessage", js.FuncOf(func(js.Value, []js.Value) any {
		if !ended {
			close(paused[0])
			paused = paused[1:]
		}
		return nil
	}))
	return channel.Get("port2")
})
