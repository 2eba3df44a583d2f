//go:build !wasm

package browser_test

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/harness/chromium"
)

// inFrame starts the game in a frame, which unload then removes. That is a real
// unload, with its events and with no answer after them. But the frame borrows
// the outer page's IndexedDB, so what it has sent does not race with its end.
//
// After stall, no transaction gets anywhere until the frame is gone. With fail,
// those that have been committed by the time of the unload are aborted.
const inFrame = `async () => {
	const frame = document.createElement("iframe");
	await new Promise(loaded => { frame.onload = loaded; frame.src = "/"; document.body.append(frame) });
	const inner = frame.contentWindow;
	Object.defineProperties(inner, {indexedDB: {value: indexedDB}, Uint8Array: {value: Uint8Array}});
	await inner.start(["play"]);
	Object.assign(window, {inner, command: inner.command, puts: 0});

	const {put} = IDBObjectStore.prototype, {commit} = IDBTransaction.prototype;
	let db, doomed, sent = 0;
	IDBObjectStore.prototype.put = function(...args) { puts++; db = this.transaction.db; return put.apply(this, args) };
	IDBTransaction.prototype.commit = function() {
		if (doomed) return doomed.push(this);
		commit.call(this);
		if (this.mode == "readwrite") sent++;
	};
	window.stall = fail => {
		const heads = db.transaction("heads", "readwrite").objectStore("heads");
		const again = () => { if (frame.isConnected) heads.count().onsuccess = again };
		again();
		puts = 0;
		doomed = fail && [];
	};
	window.unload = () => {
		const failing = doomed || [];
		doomed = null;
		sent = 0;
		frame.remove();
		failing.forEach(tx => tx.abort());
		return sent;
	};
}`

// stalls starts a command, and returns once that is waiting for the database.
func (tb tab) stalls(command string, fail bool) {
	tb.MustEval(`(name, fail) => { stall(fail); command(name, 1, () => {}) }`, command, fail)
	tb.MustWait(`() => puts > 0`)
}

func testUnloading(t *testing.T, b *chromium.Browser, program []byte) {
	for name, c := range map[string]struct {
		// before follows the first autosave, and last is run in the same turn as the unload.
		before          func(tab)
		last            string
		slots, versions int
	}{
		"after a pause, with history": {slots: 2, versions: 1, before: func(game tab) { game.do("rest", 10) }},
		"over another playthrough, which is kept": {slots: 3, versions: 1, before: func(game tab) {
			for range 2 {
				game.do("earn", 10)
				game.do("background", 0)
			}
			game.do("new", 0)
			game.do("earn", 5)
		}},
		"behind a save of the profile": {slots: 2, before: func(game tab) {
			game.do("win", 1)
			game.stalls("save profile", false)
			game.do("win", -1)
		}},
		"behind a save that is half sent": {slots: 3, before: func(game tab) {
			game.do("carry", 500_000)
			game.stalls("save", false)
		}},
		"behind a save that then fails": {slots: 3, before: func(game tab) { game.stalls("save", true) }},
		"behind a save that has paused": {slots: 3, before: func(game tab) { game.do("carry", 500_000) },
			last: `command("earn", -1, () => {}); command("save", 1, () => {}); command("earn", 1, () => {})`},
		"when it was hidden before": {slots: 2, versions: 1, before: func(game tab) { game.do("rest", 10) },
			last: `Object.defineProperty(inner.document, "hidden", {value: true});
				inner.document.dispatchEvent(new Event("visibilitychange"));
				inner.addEventListener("visibilitychange", event => event.stopPropagation(), true)`},
	} {
		t.Run(name, func(t *testing.T) {
			game := tab{t, b.MustPage(chromium.Serve(t, program)).Timeout(5 * time.Minute).MustWaitLoad()}
			defer game.MustClose()
			game.MustEval(inFrame)
			game.begin().do("join", 0)
			game.do("win", 1)
			game.do("background", 0)
			c.before(game)
			game.do("earn", 2)
			game.do("win", 2)
			if sent := game.MustEval(`() => {` + c.last + `; return unload() }`).Int(); sent != 1 {
				t.Errorf("the page sent %d transactions as it went, and Chromium aborts those that wait in line", sent)
			}

			game.MustEval(`() => start(["play"])`)
			game.continuesWith(7).do("join", 0)
			game.do("has won", 3)
			game.do("has slots", c.slots)
			game.do("has versions", c.versions)
		})
	}
}
