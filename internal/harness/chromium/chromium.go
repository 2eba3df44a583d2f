//go:build !wasm

// Package chromium starts a headless Chromium for a test, to be driven with rod.
package chromium

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/cdp"
)

// Browser is a running Chromium.
type Browser struct {
	*rod.Browser
	process *os.Process
	exited  chan struct{}
}

// Start runs the Chromium that is on PATH until the test ends, with an empty
// profile. Without one the test is skipped, or fails if
// SAVEPOINT_REQUIRE_CHROMIUM is 1. flags are added to its command line.
func Start(t testing.TB, flags ...string) *Browser {
	t.Helper()
	return StartIn(t, NewProfile(t), flags...)
}

// NewProfile returns an empty folder for StartIn.
func NewProfile(t testing.TB) string {
	t.Helper()
	// t.TempDir would fail the test if one of Chromium's helpers, which outlive
	// it by a moment, wrote a last file while the folder was being removed.
	dir, err := os.MkdirTemp("", "chromium")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// StartIn is Start with a profile that an earlier browser may have used.
func StartIn(t testing.TB, profile string, flags ...string) *Browser {
	t.Helper()
	path := require(t)
	cmd := exec.Command(path, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-dev-shm-usage", "--no-startup-window", "--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root otherwise
	}
	cmd.Args = append(cmd.Args, flags...)
	var complaints bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &complaints, 5*time.Second

	link, err := startOnPipes(cmd)
	if err != nil {
		t.Fatalf("starting %s: %v", path, err)
	}
	b := &Browser{Browser: rod.New().NoDefaultDevice().Client(cdp.New().Start(link)), process: cmd.Process, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(b.exited)
	}()
	t.Cleanup(func() {
		b.Kill()
		link.close()
	})
	if err := b.Connect(); err != nil {
		b.Kill()
		t.Fatalf("connecting to %s: %v\n%s", path, err, &complaints)
	}
	return b
}

// Kill ends the browser with no warning, as a crash would, and waits for that.
func (b *Browser) Kill() {
	_ = b.process.Kill()
	<-b.exited
}

func require(t testing.TB) (path string) {
	t.Helper()
	path, err := find()
	if err != nil && os.Getenv("SAVEPOINT_REQUIRE_CHROMIUM") != "1" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return path
}

func find() (string, error) {
	if runtime.GOOS == "windows" {
		return "", errors.New("the tests drive Chromium through inherited pipes, which Go does not offer on Windows")
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("this test needs chromium on PATH")
}

// pipes carry the DevTools protocol, with a zero byte after each message. Unlike
// a port they are open to no other process, and Chromium ends when they close,
// so a test that is killed leaves no browser behind.
type pipes struct {
	commands, answers *os.File
	reader            *bufio.Reader
}

func startOnPipes(cmd *exec.Cmd) (*pipes, error) {
	itsInput, commands, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer itsInput.Close()
	answers, itsOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, commands.Close())
	}
	defer itsOutput.Close()
	p := &pipes{commands, answers, bufio.NewReader(answers)}
	cmd.ExtraFiles = []*os.File{itsInput, itsOutput}
	if err := cmd.Start(); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pipes) Send(message []byte) error {
	_, err := p.commands.Write(append(message, 0))
	return err
}

func (p *pipes) Read() ([]byte, error) {
	message, err := p.reader.ReadBytes(0)
	if err != nil {
		return nil, io.EOF
	}
	return message[:len(message)-1], nil
}

func (p *pipes) close() {
	_ = p.commands.Close()
	_ = p.answers.Close()
}
