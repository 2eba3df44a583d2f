//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const asServer = "SAVEPOINT_TEST_AS_SERVER"

// TestMain lets the tests run this program as processes of its own.
func TestMain(m *testing.M) {
	if os.Getenv(asServer) == "" {
		os.Exit(m.Run())
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends with the test, however that ends
		os.Exit(1)
	}()
	main()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("waited a minute for %s", what)
		}
	}
}

// process is a running server.
type process struct {
	*exec.Cmd
	address, admin, log string
}

// startServer returns once the server takes players. It starts one again that
// gave up, as one does that cannot reach its database.
func startServer(t *testing.T, args ...string) (p *process) {
	t.Helper()
	await(t, "a server to start", func() bool {
		p = &process{log: filepath.Join(t.TempDir(), "log")}
		p.Cmd = exec.CommandContext(t.Context(), os.Args[0], append(args, "-port=0", "-admin-port=0")...)
		log, err := os.Create(p.log)
		must(t, err)
		defer log.Close()
		p.Env, p.Stderr = append(os.Environ(), asServer+"=1"), log
		_, err = p.StdinPipe()
		must(t, err)
		output, err := p.StdoutPipe()
		must(t, err)
		must(t, p.Start())
		if _, err = fmt.Fscanf(output, "players on %s and metrics on %s", &p.address, &p.admin); err != nil {
			t.Logf("a server did not start (%v): %s", p.Wait(), p.lastWords())
		}
		return err == nil
	})
	t.Cleanup(func() {
		_ = p.Wait()
		if log, _ := os.ReadFile(p.log); strings.Contains(string(log), "DATA RACE") || strings.Contains(string(log), "panic") {
			t.Errorf("a server's log:\n%s", log)
		}
	})
	return p
}

func (p *process) lastWords() []byte {
	log, _ := os.ReadFile(p.log)
	return log[max(0, len(log)-2000):]
}

// stopCleanly sends SIGTERM, and wants the server to say that all is saved.
func (p *process) stopCleanly(t *testing.T) {
	t.Helper()
	must(t, p.Process.Signal(syscall.SIGTERM))
	if err := p.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v\n%s", err, p.lastWords())
	}
}

// get returns an admin page, and its status or 0.
func (p *process) get(path string) (page string, status int) {
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get("http://" + p.admin + path)
	if err != nil {
		return "", 0
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body), response.StatusCode
}

// scrape returns the server's metrics, or none if it does not answer.
func (p *process) scrape() map[string]float64 {
	figures := map[string]float64{}
	page, _ := p.get("/metrics")
	for line := range strings.Lines(page) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name, ours := strings.CutPrefix(name, "savepoint_"); ours {
			figures[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return figures
}
