//go:build !wasm

package browser_test

import (
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"

	"github.com/savepoint-runtime/savepoint/internal/harness/chromium"
)

// tab is a page with the game of game_js_test.go.
type tab struct {
	*testing.T
	*rod.Page
}

func launch(t *testing.T, b *chromium.Browser, url string) tab { return tab{t, b.Launch(url, "play")} }

func (tb tab) gives(command string, n int, want string) {
	tb.Helper()
	if got := tb.MustEval(`(name, n) => new Promise(done => command(name, n, done))`, command, n).Str(); !strings.Contains(got, want) {
		tb.Fatalf("%s %d gave %q, want %q; the game printed:\n%s", command, n, got, want, tb.MustEval(`() => printed`).Str())
	}
}

func (tb tab) do(command string, n int) {
	tb.Helper()
	tb.gives(command, n, "<nil>")
}

// begin starts a new game with 5 gold.
func (tb tab) begin() tab {
	tb.Helper()
	tb.do("open", 0)
	tb.do("new", 0)
	tb.do("earn", 5)
	return tb
}

func (tb tab) continuesWith(gold int) tab {
	tb.Helper()
	tb.do("open", 0)
	tb.do("continue", 0)
	tb.do("has", gold)
	return tb
}

func TestInChromium(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	program, profile := chromium.Compile(t, ".", "test", "-c"), chromium.NewProfile(t)
	b := chromium.StartIn(t, profile)

	t.Run("the tests for js pass", func(t *testing.T) {
		printed, err := b.Run(chromium.Serve(t, program), "-test.v")
		if err != nil || !strings.Contains(printed, "--- PASS: TestKeepsTheStoreContract ") {
			t.Errorf("%v\n%s", err, printed)
		}
	})

	t.Run("the README's example runs", func(t *testing.T) {
		url := chromium.Serve(t, chromium.Compile(t, "../../examples/first", "build"))
		for _, want := range []string{"gold: 5\n", "gold: 10\n"} {
			if printed, err := b.Run(url); err != nil || printed != want {
				t.Errorf("it printed %q, %v; want %q", printed, err, want)
			}
		}
	})

	t.Run("a second tab is refused until the first is closed", func(t *testing.T) {
		url := chromium.Serve(t, program)
		second := launch(t, b, url)
		first := launch(t, b, url).begin()
		second.gives("open", 0, "in use: the game is open in another tab")
		first.do("join", 0)
		first.do("win", 1)
		// A real close would be a race with the browser. What is ours to get right is
		// that the game and its player have been sent, together, by the end of the last event.
		if sent := first.MustEval(`() => {
			const commit = IDBTransaction.prototype.commit, put = IDBObjectStore.prototype.put;
			let heads = [], sent = "";
			IDBObjectStore.prototype.put = function(value, key) { if (this.name == "heads") heads.push(key[1]); return put.call(this, value, key) };
			IDBTransaction.prototype.commit = function() { if (this.mode == "readwrite") sent += heads.splice(0) + ";"; commit.call(this) };
			Object.defineProperty(document, "hidden", {value: true});
			document.dispatchEvent(new Event("visibilitychange"));
			return sent;
		}`).Str(); strings.Count(sent, ";") != 1 || !strings.Contains(sent, "slot_") || !strings.Contains(sent, "profile_") {
			t.Errorf("only %q was sent, and a page that is being closed gets no other turn", sent)
		}
		first.MustWait(`() => globalThis.lastCause == "lifecycle"`).MustClose()
		second.continuesWith(5).MustClose()
	})

	t.Run("an unloaded page saves", func(t *testing.T) { testUnloading(t, b, program) })

	t.Run("a full quota is reported, and deleting and loading still work", func(t *testing.T) {
		url := chromium.Serve(t, program)
		game := launch(t, b, url)
		quota := float64(1 << 20)
		if err := (proto.StorageOverrideQuotaForOrigin{Origin: url, QuotaSize: &quota}).Call(game.Page); err != nil {
			t.Fatal(err)
		}
		game.begin().do("save", 1)
		game.do("save", 2)
		game.do("earn", 1)
		game.do("carry", 2<<20)
		game.gives("save", 2, "not enough storage space")
		game.do("delete", 1)
		game.do("continue", 0)
		game.do("has", 5)
		game.MustClose()
	})

	t.Run("a hidden page saves with no frame, and that survives a kill", func(t *testing.T) {
		url := chromium.Serve(t, program)
		game := launch(t, b, url).begin()
		game.do("carry", 500_000)
		game.do("save", 1)
		game.do("earn", 2)
		game.MustWindowMinimize().MustWait(`() => document.hidden && globalThis.lastCause == "lifecycle"`)
		b.Kill()
		launch(t, chromium.StartIn(t, profile), url).continuesWith(7)
	})
}
