//go:build linux

package playtest

import (
	"bytes"
	"image"
	"image/png"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/savepoint-runtime/savepoint/internal/harness/chromium"
)

var keys = map[string]input.Key{"Return": input.Enter, "Escape": input.Escape, "space": input.Space, "d": input.KeyD}

// openTab has a window to itself, since a tab in the background gets no frames.
func openTab(t *testing.T, b *chromium.Browser, site string, quota *float64) *player {
	t.Helper()
	page, err := b.Page(proto.TargetCreateTarget{NewWindow: true})
	must(t, err)
	page.MustSetViewport(960, 540, 1, false)
	if quota != nil {
		must(t, proto.StorageOverrideQuotaForOrigin{Origin: site, QuotaSize: quota}.Call(page))
	}
	p := newPlayer(t)
	p.key = func(name string, down bool) {
		if down {
			must(t, page.Keyboard.Press(keys[name]))
		} else {
			must(t, page.Keyboard.Release(keys[name]))
		}
	}
	p.screenshot = func() image.Image {
		picture, err := png.Decode(bytes.NewReader(page.MustScreenshot()))
		must(t, err)
		return picture
	}
	go page.EachEvent(func(e *proto.RuntimeConsoleAPICalled) {
		for line := range strings.SplitSeq(e.Args[0].Value.Str(), "\n") {
			p.hear(line)
		}
	})()
	page.MustNavigate(site + "/?narrate")
	return p
}

func TestInTheBrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	profile := chromium.NewProfile(t)
	// With no graphics card, WebGL needs the software renderer.
	browse := func() *chromium.Browser {
		return chromium.StartIn(t, profile, "--use-angle=swiftshader", "--enable-unsafe-swiftshader")
	}
	b := browse()
	site := strings.TrimPrefix(firstLine(t, exec.Command(build(t, "../serve"), "-port", "0", "-game", "../fireflies")), "Play at ")

	t.Log("the game is played and saved")
	first := openTab(t, b, site, nil)
	first.lightsALantern()
	first.saves("Saved\n")
	first.shoot("play")

	t.Log("a second tab is refused")
	second := openTab(t, b, site, nil)
	second.seesInRed("already open in another tab")
	second.shoot("second-tab")

	t.Log("after a kill the game continues, and a full quota is reported")
	b.Kill()
	next := openTab(t, browse(), site, new(1.0))
	next.continuesWithTheLantern()
	next.saves("There is no room to save.")
	next.seesInRed("There is no room to save.")
	next.shoot("full-quota")
}
