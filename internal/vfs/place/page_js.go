package place

import (
	"context"
	"syscall/js"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/browser"
)

func ofApp(app string) (storage.Store, error) { return browser.New(app), nil }

func inFolder(string) (storage.Store, error) {
	return nil, errs.New(errs.InvalidInput, "a browser has no folders; set Config.App in place of Config.Dir")
}

// Documents returns the player's Documents folder, or "" if there is none.
func Documents() string { return "" }

// Page returns the moments of the web page that the game runs in, or nil.
func Page() platform.Source {
	if document := js.Global().Get("document"); document.Truthy() {
		return page{document}
	}
	return nil
}

// page reports Background when it is hidden. That is the last event that a page
// can count on: it also comes before a tab is closed, and a phone may send no other.
type page struct{ document js.Value }

func (p page) Watch(listener platform.Listener) (stop func()) {
	changed := js.FuncOf(func(js.Value, []js.Value) any {
		moment := platform.Foreground
		if p.document.Get("hidden").Bool() {
			moment = platform.Background
		}
		// A callback must not block. The goroutine still starts before the event is over.
		go listener.Moment(context.Background(), moment) //nolint:errcheck // The runtime reports each failed save.
		return nil
	})
	p.document.Call("addEventListener", "visibilitychange", changed)
	return func() {
		p.document.Call("removeEventListener", "visibilitychange", changed)
		changed.Release()
	}
}
