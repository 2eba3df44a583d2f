//go:build !wasm

package chromium

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
)

// Compile runs a go command that takes -o, such as "build" or "test -c", for
// js/wasm, and returns the program. The test is skipped first if there is no Chromium.
func Compile(t testing.TB, pkg string, command ...string) []byte {
	t.Helper()
	require(t)
	file := filepath.Join(t.TempDir(), "main.wasm")
	build := exec.Command("go", append(command, "-o", file, pkg)...)
	build.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("compiling %s for the browser: %v\n%s", pkg, err, output)
	}
	program, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// wasmPage has start, which runs the program, and exited, which then gives its
// status and what it has printed.
const wasmPage = `<!doctype html><script src="wasm_exec.js"></script><script>
var printed = "", exited;
const decoder = new TextDecoder();
fs.writeSync = (fd, bytes) => { printed += decoder.decode(bytes); return bytes.length; };
async function start(args) {
	const go = new Go();
	go.argv = ["main", ...(args ?? [])];
	exited = new Promise(resolve => { go.exit = status => resolve({status, printed}); });
	go.run((await WebAssembly.instantiateStreaming(fetch("main.wasm"), go.importObject)).instance);
}
</script>`

// Serve serves a program from Compile on loopback until the test ends, and returns
// the page's address. Each call makes another site, with storage of its own.
func Serve(t testing.TB, program []byte) (url string) {
	t.Helper()
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// These give the page's clock a step of 5 µs, in place of 100.
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Embedder-Policy", "require-corp")
		switch r.URL.Path {
		case "/wasm_exec.js":
			http.ServeFile(w, r, filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "wasm_exec.js"))
		case "/main.wasm":
			w.Header().Set("Content-Type", "application/wasm")
			_, _ = w.Write(program)
		default:
			_, _ = io.WriteString(w, wasmPage)
		}
	}))
	t.Cleanup(site.Close)
	return site.URL
}

// Launch starts the program of a page from Serve in a new tab.
func (b *Browser) Launch(url string, args ...string) *rod.Page {
	page := b.MustPage(url).Timeout(5 * time.Minute).MustWaitLoad()
	page.MustEval(`args => start(args)`, args)
	return page
}

// Run is Launch, and returns what the program has printed once it exits.
func (b *Browser) Run(url string, args ...string) (printed string, err error) {
	page := b.Launch(url, args...)
	defer page.MustClose()
	result, err := page.Eval(`() => exited`)
	if err != nil {
		return "", err
	}
	if status := result.Value.Get("status").Int(); status != 0 {
		err = fmt.Errorf("the program ended with status %d", status)
	}
	return result.Value.Get("printed").Str(), err
}
