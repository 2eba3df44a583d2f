//go:build !wasm

package admin_test

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/harness/chromium"
)

// These would run a script, fetch an image or leave an attribute, if any page took them as markup.
const (
	hostileKey  = `<img src=x onerror=alert(1)>"'&account=bob/../#?%00` + "\n\u202egnp.exe"
	hostileName = `</bdi></a><script>alert(2)</script>`
	hostileText = `</textarea>"><svg onload=alert(3)>{{.}}`
)

// agent is a person at a browser.
type agent struct {
	t *testing.T
	*rod.Page
	home string

	mu         sync.Mutex
	complaints []string
}

// needsBrowser comes first in a test, so that a short run does not even start its servers.
func needsBrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
}

func visit(s *server, role string) *agent {
	t := s.t
	browser := chromium.Start(t)
	a := &agent{t: t, home: s.address}
	a.Page = browser.MustPage().Timeout(8 * time.Minute).WithPanic(func(cause any) { t.Fatal(cause) })
	complain := func(text string) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.complaints = append(a.complaints, text)
	}
	go a.EachEvent(func(e *proto.LogEntryAdded) {
		if e.Entry.Source == proto.LogLogEntrySourceSecurity {
			complain(e.Entry.Text)
		}
	}, func(e *proto.NetworkRequestWillBeSent) {
		if !strings.HasPrefix(e.Request.URL, a.home) {
			complain("it fetched " + e.Request.URL)
		}
	}, func(e *proto.PageJavascriptDialogOpening) { complain("a script ran: " + e.Message) })()
	t.Cleanup(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.complaints != nil {
			t.Errorf("the browser reports: %q", a.complaints)
		}
	})
	a.become(role)
	return a
}

func (a *agent) become(role string) {
	a.MustSetCookies(&proto.NetworkCookieParam{Name: "role", Value: role, URL: a.home})
	a.open("")
}

// arrive does what leads to another page, and checks that.
func (a *agent) arrive(by func()) *agent {
	a.t.Helper()
	loaded := a.WaitNavigation(proto.PageLifecycleEventNameLoad)
	by()
	loaded()
	if faults := a.MustEval(`() => {
		const faults = [...document.querySelectorAll("script, main img, main [onload], [style]")].map(e => e.outerHTML)
		for (const field of document.querySelectorAll("input:not([type=hidden]), select, textarea"))
			if (!field.labels.length && !field.ariaLabel) faults.push("no label: " + field.outerHTML)
		if (document.querySelectorAll("h1").length != 1) faults.push("not one heading")
		if (!document.styleSheets[0]?.cssRules.length) faults.push("no style")
		if (document.documentElement.scrollWidth > innerWidth) faults.push("wider than the window")
		return faults.join("\n")
	}`).Str(); faults != "" {
		a.t.Errorf("%s: %s", a.MustInfo().URL, faults)
	}
	return a
}

func (a *agent) open(address string) *agent {
	a.t.Helper()
	return a.arrive(func() { a.MustNavigate(a.home + address) })
}

// click uses the first link or button that is called so, by its label or its text.
func (a *agent) click(name string) *agent {
	a.t.Helper()
	target, err := a.Sleeper(rod.NotFoundSleeper).ElementByJS(rod.Eval(
		`name => [...document.querySelectorAll("main a, main button"), ...document.querySelectorAll("header a")].find(e => (e.ariaLabel ?? e.innerText) == name) ?? null`, name))
	if err != nil {
		a.t.Fatalf("nothing is called %q: %v\n%s", name, err, a.text())
	}
	return a.arrive(func() { must(a.t, target.Click(proto.InputMouseButtonLeft, 1)) })
}

func (a *agent) fill(field, text string) *agent {
	a.MustElement("[name=" + field + "]").MustSelectAllText().MustInput(text)
	return a
}

// enter fills a field and sends its form from the keyboard.
func (a *agent) enter(field, text string) *agent {
	a.t.Helper()
	return a.fill(field, text).arrive(func() { must(a.t, a.Keyboard.Type(input.Enter)) })
}

func (a *agent) text() string {
	return strings.Join(strings.Fields(a.MustElement("main").MustText()), " ")
}

func (a *agent) sees(texts ...string) *agent {
	a.t.Helper()
	shown := a.text()
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			a.t.Fatalf("%s lacks %q:\n%s", a.MustInfo().URL, text, shown)
		}
	}
	return a
}

// supportCase is a day's work on the hostile account, which is online on a server
// and has 100 gold. gold returns what the game has of it.
func supportCase(t *testing.T, desk, playing *server, player *savepoint.Player, where string, gold func() int) {
	wantGold := func(want int) {
		t.Helper()
		eventually(t, fmt.Sprint("the player has ", want, " gold"), func() bool { return gold() == want })
		must(t, player.Err())
	}
	a := visit(desk, "viewer")
	playing.wait(displayName.Claim(playing.Runtime, hostileKey, hostileName))
	shownKey := strings.NewReplacer("\n", `\n`, "\u202e", `\u202e`).Replace(hostileKey)
	a.enter("q", hostileName).click(shownKey).sees(shownKey, hostileName, "Online "+where, "Gold 100")
	if offered := a.MustElements(".change, .heading .button"); len(offered) > 0 {
		t.Errorf("a viewer is offered %d changes", len(offered))
	}
	a.open("erase?account=" + url.QueryEscape(hostileKey)).sees("only an editor")

	a.become("editor")
	a.enter("q", hostileName).click(shownKey)
	a.click("Change hero.Level").enter("value", "300").sees("could not load")
	a.click("Cancel").click("Change hero.Gold").enter("value", "250").sees("hero.Gold from 100 → to 250")
	wantGold(100)
	a.enter("why", hostileText).sees("Done, and saved.", hostileText, "Gold 250")
	wantGold(250)
	a.click("Change hero.Title").enter("value", hostileText).enter("why", "a new title").click("Change hero.Title")
	if typed := a.MustElement("#value").MustProperty("value").Str(); typed != hostileText || playing.hero(hostileKey).Title != hostileText {
		t.Errorf("the title has become %q", typed)
	}

	a.click("Send a letter").fill("value", "{\n\"Gold\": 7}").click("Review").sees("Send this letter?").enter("why", "for the trouble").sees("sent a letter")
	wantGold(257)
	playing.wait(player.Save())

	a.click("History").sees("Before an edit by Edith", "hero.Gold from 100 → to 250", "UTC")
	a.click("Restore").sees("hero.Gold from 257 → to 250").enter("why", "a mistake").sees("Edith restored account")
	wantGold(250)

	downloads := t.TempDir()
	downloaded := a.Browser().WaitDownload(downloads)
	a.click("Export").fill("why", "asked for their data").MustElement("[name=confirm]").MustClick()
	if file, err := os.ReadFile(filepath.Join(downloads, downloaded().GUID)); err != nil || !strings.Contains(string(file), `"Gold":250`) {
		t.Errorf("the export is %.200q, %v", file, err)
	}

	a.click("Erase").sees("in use " + where)
	must(t, player.Err())
	playing.wait(player.Leave())
	a.click("Erase").sees("cannot be undone").enter("why", "asked to be forgotten").sees("Edith erased account", "Its values have been erased")
	if err := desk.ViewAccount(t.Context(), hostileKey, func(*savepoint.State) error { return nil }); !errors.Is(err, savepoint.ErrNotFound) {
		t.Errorf("after the erase the account gives %v", err)
	}
}

func TestASupportCaseOnAFolder(t *testing.T) {
	needsBrowser(t)
	s := start(t, gameConfig())
	supportCase(t, s, s, s.join(hostileKey, 100), "on this server", func() int { return s.hero(hostileKey).Gold })
}

func TestASupportCaseWithThePlayerOnAnotherServer(t *testing.T) {
	needsBrowser(t)
	var object purse
	east, west := fleetOfTwo(t, object.hook)
	supportCase(t, east, west, object.play(west, hostileKey, 100), "on west", func() int { return object.add(0) })
}

func TestEveryPageFitsAPhoneWhateverItShows(t *testing.T) {
	needsBrowser(t)
	place := backup.Folder(t.TempDir())
	s := start(t, gameConfig(), admin.WithBackups(place))
	a := visit(s, "editor")
	key := hostileKey + strings.Repeat("W", 900)
	record := "account=" + url.QueryEscape(key)
	p := s.join(key, 5)
	must(t, p.Update(func(state *savepoint.State) error {
		quests.Set(state, key+"\xff", 1)
		heroPart.Edit(state).Bag = []item{{Name: strings.Repeat(hostileText, 200)}}
		return nil
	}))
	s.wait(displayName.Claim(s.Runtime, key, hostileName+strings.Repeat("W", 200)))
	s.wait(p.Leave())
	s.crowd(1)
	s.fillWorld(key, 200)
	s.edit(record, "hero.Title", strings.Repeat("W", 3000))
	s.wait(giftMail.Send(s.Runtime, key, gift{Note: key}))
	schedule, err := backup.Start(s.Runtime, place, backup.Options{})
	must(t, err)
	_, err = schedule.Now(t.Context())
	must(t, err)

	a.MustSetViewport(360, 700, 1, false)
	for _, address := range []string{"", "accounts", "worlds", "slots", "board", "mail", "backups", "log", "find?q=5", "record?path=cells&world=" + url.QueryEscape(key)} {
		a.open(address)
	}
	for _, name := range []string{"mail", "backups", "log", "letter", "export", "erase", "record"} {
		a.open(name + "?" + record)
	}
	a.click("Open hero.Title").click("Change").click("History").click("Compare").click("Restore the earlier")
}
