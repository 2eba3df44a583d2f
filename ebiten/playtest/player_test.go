//go:build linux

package playtest

import (
	"bufio"
	"bytes"
	"flag"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const patience = 100 * time.Second

// player presses keys in one window, and reads what the game narrates.
type player struct {
	*testing.T
	key        func(name string, down bool)
	screenshot func() image.Image

	mu sync.Mutex
	// said holds the latest line of the menus and of the game, and any other output.
	said    map[string]string
	changed chan struct{}
}

func newPlayer(t *testing.T) *player {
	return &player{T: t, said: map[string]string{}, changed: make(chan struct{}, 1)}
}

func (p *player) hear(line string) {
	who, words, _ := strings.Cut(line, ":")
	p.mu.Lock()
	p.said[who] = words
	p.mu.Unlock()
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func (p *player) sees(words string) {
	p.Helper()
	for timeout := time.After(patience); ; {
		p.mu.Lock()
		var shown string
		for who, line := range p.said {
			shown += who + ":" + line + "\n"
		}
		p.mu.Unlock()
		if strings.Contains(shown, words) {
			return
		}
		select {
		case <-p.changed:
		case <-timeout:
			p.Fatalf("no %q in:\n%s", words, shown)
		}
	}
}

// hold keeps a key down until its effect shows, since a slow frame would miss a
// tap. It could miss a release too, so no key is held twice in a row.
func (p *player) hold(key, until string) {
	p.Helper()
	p.key(key, true)
	p.sees(until)
	p.key(key, false)
}

func (p *player) lightsALantern() {
	p.Helper()
	p.sees("[Play]")
	p.hold("Return", "Night 1: 0 of 4 lit")
	p.hold("d", "Night 1: 1 of 4 lit")
}

func (p *player) continuesWithTheLantern() {
	p.Helper()
	p.sees("[Play]")
	p.hold("Return", "Night 1: 1 of 4 lit[Player 1  ·  3 delivered")
}

func (p *player) saves(until string) {
	p.Helper()
	p.hold("Escape", "[Save game]")
	p.shoot("pause")
	p.hold("Return", "[New save]")
	p.hold("space", "[Done]")
	p.shoot("name")
	p.hold("Return", until)
}

// shoot keeps a screenshot, if the tests run with -artifacts.
func (p *player) shoot(name string) {
	p.Helper()
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
	time.Sleep(2 * time.Second) // nothing is checked; it lets the picture come to rest
	var file bytes.Buffer
	must(p.T, png.Encode(&file, p.screenshot()))
	must(p.T, os.WriteFile(filepath.Join(p.ArtifactDir(), name+".png"), file.Bytes(), 0o600))
}

// seesInRed checks that a problem is really drawn, and not only narrated.
func (p *player) seesInRed(words string) {
	p.Helper()
	p.sees(words)
	for start := time.Now(); time.Since(start) < patience; {
		picture := p.screenshot()
		size, red := picture.Bounds().Size(), 0
		// This strip is clear of the notices, and of the walker in the red coat.
		for x := size.X * 2 / 5; x < size.X*3/5; x++ {
			for y := size.Y / 6; y < size.Y*5/6; y++ {
				if r, g, b, _ := picture.At(x, y).RGBA(); r > 0xb000 && g < r*2/3 && b > r/3 {
					red++
				}
			}
		}
		if red > 50 {
			return
		}
	}
	p.Fatalf("%q is not drawn", words)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T, pkg string) (program string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), "program")
	if output, err := exec.Command("go", "build", "-o", program, pkg).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, output)
	}
	return program
}

// start runs a program until the test ends, and returns what it prints.
func start(t *testing.T, cmd *exec.Cmd) *bufio.Scanner {
	t.Helper()
	output, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = os.Stderr
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		force := time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() })
		defer force.Stop()
		_ = cmd.Wait()
	})
	return bufio.NewScanner(output)
}

func firstLine(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	lines := start(t, cmd)
	if !lines.Scan() {
		t.Fatalf("%s printed nothing", cmd.Path)
	}
	return lines.Text()
}
