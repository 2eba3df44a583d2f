// Command serve builds a game for the browser, and serves it on this computer.
//
//	go run -C ebiten ./serve
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const page = `<!doctype html><meta charset="utf-8"><title>Game</title>
<body style="background: #000"><script src="wasm_exec.js"></script><script>
const go = new Go();
if (location.search == "?narrate") go.argv.push("-narrate");
WebAssembly.instantiateStreaming(fetch("game.wasm"), go.importObject).then(built => go.run(built.instance));
</script>`

func main() {
	port := flag.Int("port", 8080, "the port; a browser keeps each port's saves apart")
	game := flag.String("game", "./fireflies", "the package to build")
	flag.Parse()
	log.Fatal(serve(*game, *port))
}

func serve(game string, port int) error {
	program, err := build(game)
	if err != nil {
		return err
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("finding Go's wasm_exec.js: %w", err)
	}
	site := http.NewServeMux()
	site.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	site.HandleFunc("GET /wasm_exec.js", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "wasm_exec.js"))
	})
	site.HandleFunc("GET /game.wasm", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/wasm")
		_, _ = w.Write(program)
	})
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	fmt.Printf("Play at http://%s\n", listener.Addr())
	return http.Serve(listener, site)
}

func build(game string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "serve")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "game.wasm")
	cmd := exec.Command("go", "build", "-o", file, game)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm"), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("building %s for the browser: %w", game, err)
	}
	return os.ReadFile(file)
}
