package browser

import (
	"maps"
	"slices"
	"syscall/js"

	"github.com/savepoint-runtime/savepoint/internal/codec/pause"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/storage"
)

var errUnloading = errs.New(errs.StorageFailed, "the page is being closed, and the browser answers it no more")

// unload gets the last saves out of a page that is being closed or reloaded.
//
// Such a page gets no answers, so a save that waited for an earlier commit would
// never go on. Instead its commits end at once, and are gathered. Go runs all
// goroutines until they are idle before a listener returns, so the next listener
// finds the saves complete, and sends them.
//
// They go in one transaction, because Chromium aborts those that are still in line
// when the page is gone. It also repeats the commits that were unanswered, which may
// yet fail. So a save never lands without the history that had to precede it.
type unload struct {
	begun    chan struct{}
	send     func([]change) error
	gathered map[storage.Key]change
	// unsent says that something has been gathered since the last transaction,
	// and overdue that no listener is left to send it.
	unsent, overdue bool
	removals        []func()
}

func watchUnload(send func([]change) error) *unload {
	u := &unload{begun: make(chan struct{}), send: send, gathered: map[storage.Key]change{}}
	window, document := js.Global(), js.Global().Get("document")
	if !document.Truthy() { // a worker is ended without warning
		return u
	}
	u.listen(window, "pagehide", func(event js.Value) {
		// A page lives on in the back/forward cache, and after an event that a script has made up.
		if event.Get("persisted").Truthy() || !event.Get("isTrusted").Truthy() || u.hasBegun() {
			return
		}
		close(u.begun)
		pause.End()
		// Chromium hides the page only after this event, and the runtime saves then.
		// A listener that is added now comes after the runtime's.
		u.listen(document, "visibilitychange", func(js.Value) { u.flush() })
	})
	u.listen(window, "pagehide", func(js.Value) {
		if u.hasBegun() && document.Get("hidden").Truthy() {
			u.flush()
		}
	})
	return u
}

func (u *unload) listen(target js.Value, name string, handle func(event js.Value)) {
	listener := js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
	target.Call("addEventListener", name, listener)
	u.removals = append(u.removals, func() {
		target.Call("removeEventListener", name, listener)
		listener.Release()
	})
}

func (u *unload) hasBegun() bool {
	select {
	case <-u.begun:
		return true
	default:
		return false
	}
}

func (u *unload) gather(changes []change) {
	for _, c := range changes {
		u.gathered[c.Key] = c
	}
	if u.unsent = true; u.overdue {
		u.flush()
	}
}

func (u *unload) flush() {
	if u.overdue = true; u.unsent {
		u.unsent = false
		_ = u.send(slices.Collect(maps.Values(u.gathered))) // nobody is left to hear of a failure
	}
}

// stop comes before the connection is closed, which a game may do in its own last listener.
func (u *unload) stop() {
	for _, remove := range u.removals {
		remove()
	}
	u.flush()
}
