//go:build linux

package playtest

import (
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

// desktop is an X server of the test's own, with a home for the saves.
type desktop struct {
	*testing.T
	x          *xgb.Conn
	env        []string
	game, data string
}

func newDesktop(t *testing.T) *desktop {
	if testing.Short() {
		t.Skip("starts an X server")
	}
	for _, program := range []string{"Xvfb", "xdotool"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("SAVEPOINT_REQUIRE_XVFB") == "1" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("this test needs %s on PATH", program)
		}
	}
	display := ":" + firstLine(t, exec.Command("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "960x540x24"))
	x, err := xgb.NewConnDisplay(display)
	must(t, err)
	t.Cleanup(x.Close)
	data := t.TempDir()
	return &desktop{t, x, append(os.Environ(), "DISPLAY="+display, "XDG_DATA_HOME="+data), build(t, "../fireflies"), data}
}

func (d *desktop) xdotool(args ...string) string {
	d.Helper()
	cmd := exec.Command("xdotool", args...)
	cmd.Env = d.env
	output, err := cmd.Output()
	must(d.T, err)
	return strings.TrimSpace(string(output))
}

func (d *desktop) atom(name string) xproto.Atom {
	reply, err := xproto.InternAtom(d.x, false, uint16(len(name)), name).Reply()
	must(d.T, err)
	return reply.Atom
}

// launch also returns what the window's close button does. That waits for a clean exit.
func (d *desktop) launch(firstScreen string) (p *player, closeWindow func()) {
	d.Helper()
	cmd := exec.Command(d.game, "-narrate")
	cmd.Env = d.env
	p, lines, ended := newPlayer(d.T), start(d.T, cmd), make(chan struct{})
	go func() {
		defer close(ended)
		for lines.Scan() {
			p.hear(lines.Text())
		}
	}()
	p.sees(firstScreen)
	id := d.xdotool("search", "--sync", "--onlyvisible", "--name", "^Fireflies$")
	d.xdotool("windowmove", id, "0", "0", "mousemove", "5", "5", "windowfocus", "--sync", id)
	number, err := strconv.Atoi(id)
	must(d.T, err)
	window := xproto.Window(number)

	p.key = func(name string, down bool) {
		verb := map[bool]string{true: "down", false: "up"}[down]
		if name == "click" {
			d.xdotool("mouse"+verb, "1")
		} else {
			d.xdotool("key"+verb, name)
		}
	}
	p.screenshot = func() image.Image {
		reply, err := xproto.GetImage(d.x, xproto.ImageFormatZPixmap, xproto.Drawable(window), 0, 0, 960, 540, 1<<32-1).Reply()
		must(d.T, err)
		pix := reply.Data
		for i := 0; i < len(pix); i += 4 {
			pix[i], pix[i+2], pix[i+3] = pix[i+2], pix[i], 255
		}
		return &image.RGBA{Pix: pix, Stride: 4 * 960, Rect: image.Rect(0, 0, 960, 540)}
	}
	return p, func() {
		d.Helper()
		// There is no window manager, so the test sends the message that one would.
		message := xproto.ClientMessageEvent{
			Format: 32, Window: window, Type: d.atom("WM_PROTOCOLS"),
			Data: xproto.ClientMessageDataUnionData32New([]uint32{uint32(d.atom("WM_DELETE_WINDOW")), 0, 0, 0, 0}),
		}
		must(d.T, xproto.SendEventChecked(d.x, false, window, 0, string(message.Bytes())).Check())
		select {
		case <-ended:
			must(d.T, cmd.Wait())
		case <-time.After(patience):
			d.Fatal("the window stays open")
		}
	}
}

func TestOnTheDesktop(t *testing.T) {
	d := newDesktop(t)
	dir, backup := filepath.Join(d.data, "Fireflies"), t.TempDir()

	t.Log("closing the window saves, with a thumbnail")
	p, closeWindow := d.launch("[Play]")
	p.shoot("title")
	p.lightsALantern()
	p.shoot("play")
	closeWindow()
	if slots := slotsIn(t, dir); len(slots) == 0 || slots[0].Cause != event.Lifecycle {
		t.Fatalf("the slots are %+v", slots)
	}

	t.Log("the game continues, and the mouse works the screens")
	p, closeWindow = d.launch("[Play]")
	p.continuesWithTheLantern()
	p.saves("Saved\n")
	closeWindow()
	copySaves(t, dir, backup)
	p, closeWindow = d.launch("[Play]")
	p.continuesWithTheLantern()
	p.hold("Escape", "[Save game]")
	p.hold("Return", "[New save]")
	p.hold("s", "[Overwrite]")
	p.shoot("save")
	p.hold("Return", "Overwrite “Save 1”?")
	p.hold("d", "[Overwrite]")
	p.hold("space", "Saved\n")
	p.hold("Escape", "[Save game]")
	d.point(p, 480, 268, "[Load game]")
	p.hold("click", "Save 1 | Night 1: 1 of 4 lit")
	p.shoot("slots")
	p.hold("d", "[Delete]")
	p.hold("Return", "gone for good")
	p.shoot("question")
	closeWindow()
	slotsIn(t, dir)

	t.Log("a backup over the saves is a conflict")
	copySaves(t, backup, dir)
	p, closeWindow = d.launch("Which progress")
	p.shoot("conflict")
	p.hold("Escape", "[Play]")
	p.hold("w", "[Quit]")
	d.point(p, 480, 325, "[Left: Player 1]")
	p.hold("Return", "This is you")
	p.shoot("profiles")
	closeWindow()
}

func TestTheGamesOwnTests(t *testing.T) {
	cmd := exec.Command("go", "test", "-count=1", "-tags=display", "../fireflies")
	cmd.Env = newDesktop(t).env
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func (d *desktop) point(p *player, x, y int, until string) {
	d.Helper()
	d.xdotool("mousemove", fmt.Sprint(x), fmt.Sprint(y))
	p.sees(until)
}

func copySaves(t *testing.T, from, to string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(from, "*.sav"))
	must(t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(to, filepath.Base(file)), data, 0o600))
	}
}

// slotsIn also checks that each slot has a thumbnail.
func slotsIn(t *testing.T, dir string) []savepoint.SlotInfo {
	t.Helper()
	rt, err := savepoint.Open(t.Context(), savepoint.Config{Dir: dir, ProfileKeys: savepoint.ByName})
	must(t, err)
	slots, err := rt.Game().Slots(t.Context())
	must(t, err)
	must(t, rt.Close(t.Context()))
	for _, slot := range slots {
		if !slot.HasThumbnail {
			t.Errorf("%s has no thumbnail", slot.Label())
		}
	}
	return slots
}
