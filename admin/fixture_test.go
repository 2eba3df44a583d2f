package admin_test

import (
	"context"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

type item struct {
	Name string
	Wear int
}

type hero struct {
	Title  string
	Gold   int
	Level  int8
	Speed  float32
	Banned bool
	Joined time.Time
	Bag    []item
}

type gift struct {
	Gold int
	Note string
}

var (
	heroPart = savepoint.NewPart[hero]("hero")
	quests   = savepoint.NewTable[int]("quests")
	cells    = savepoint.NewTable[item]("cells")
	doors    = savepoint.NewPart[int]("doors", savepoint.PerLevel())
	giftMail = savepoint.NewMail("gift", func(s *savepoint.State, g gift) error {
		heroPart.Edit(s).Gold += g.Gold
		return nil
	})
	byGold      = savepoint.NewIndex("gold", func(s *savepoint.State) (int, bool) { return heroPart.Get(s).Gold, true })
	displayName = savepoint.NewUnique("name")
)

func gameConfig() savepoint.Config {
	return savepoint.Config{
		Profile: savepoint.Schema{heroPart, quests}, World: savepoint.Schema{cells}, Game: savepoint.Schema{doors},
		Mail: []savepoint.MailKind{giftMail}, Indexes: []savepoint.IndexKind{byGold},
		Profiles: savepoint.ProfileConfig{Autosave: time.Hour}, Logger: zap.NewNop(),
	}
}

// server is a runtime and its pages, under the prefix /support/.
type server struct {
	t *testing.T
	*savepoint.Runtime
	address string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, config savepoint.Config, options ...admin.Option) *server {
	t.Helper()
	if config.Storage == nil && config.Dir == "" {
		config.Dir = t.TempDir()
	}
	rt, err := savepoint.Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = rt.Close(context.Background()) })
	handler, err := admin.New(rt, func(r *http.Request) admin.Visitor {
		cookie, err := r.Cookie("role")
		if err != nil {
			return admin.Visitor{}
		}
		return map[string]admin.Visitor{
			"editor": {Name: "Edith", Role: admin.Editor}, "viewer": {Name: "Victor", Role: admin.Viewer},
			"roleless": {Name: "Rob"}, "nameless": {Role: admin.Editor},
		}[cookie.Value]
	}, options...)
	must(t, err)
	mux := http.NewServeMux()
	mux.Handle("/support/", handler)
	mux.Handle("/stripped/", http.StripPrefix("/stripped/", handler))
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return &server{t, rt, site.URL + "/support/"}
}

// fleetOfTwo returns the servers east and west. adjust changes west's Config.
func fleetOfTwo(t *testing.T, adjust func(*savepoint.Config)) (east, west *server) {
	database := pgtest.Database(t)
	eastConfig, westConfig := gameConfig(), gameConfig()
	eastConfig.Storage = postgres.New(database, postgres.WithServerName("east"))
	westConfig.Storage = postgres.New(database, postgres.WithServerName("west"))
	adjust(&westConfig)
	return start(t, eastConfig), start(t, westConfig)
}

func (s *server) wait(op *savepoint.Op) {
	s.t.Helper()
	must(s.t, op.Wait(s.t.Context()))
}

// join brings a player online, with an amount of gold that has been saved.
func (s *server) join(key string, gold int) *savepoint.Player {
	s.t.Helper()
	p := s.Join(savepoint.Account(key))
	s.wait(p.Loaded())
	s.set(p, func(h *hero) { h.Gold = gold })
	s.wait(p.Save())
	return p
}

func (s *server) set(p *savepoint.Player, change func(*hero)) {
	s.t.Helper()
	must(s.t, p.Update(func(state *savepoint.State) error {
		change(heroPart.Edit(state))
		return nil
	}))
}

func (s *server) hero(key string) (h hero) {
	s.t.Helper()
	must(s.t, s.ViewAccount(s.t.Context(), key, func(state *savepoint.State) error {
		h = heroPart.Get(state)
		return nil
	}))
	return h
}

func (s *server) wantGold(want int) {
	s.t.Helper()
	if got := s.hero("ann").Gold; got != want {
		s.t.Fatalf("Ann has %d gold, want %d", got, want)
	}
}

// eventually waits for something that no call of the runtime's waits for.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// purse is a game that keeps one player's gold in an object of its own.
type purse struct {
	mu   sync.Mutex
	gold int
}

func (o *purse) add(amount int) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gold += amount
	return o.gold
}

func (o *purse) hook(config *savepoint.Config) {
	config.Hooks.BeforeProfileSave = func(_ *savepoint.Player, s *savepoint.State, _ event.Cause) error {
		heroPart.Edit(s).Gold = o.add(0)
		return nil
	}
	config.Hooks.AfterProfileLoad = func(_ *savepoint.Player, s *savepoint.State) error {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.gold = heroPart.Get(s).Gold
		return nil
	}
}

// play polls as a game loop does, and brings a player online whose object has some gold, saved.
func (o *purse) play(s *server, key string, gold int) *savepoint.Player {
	var loop sync.WaitGroup
	s.t.Cleanup(loop.Wait)
	loop.Go(func() {
		for ; s.t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
			s.Poll()
		}
	})
	p := s.Join(savepoint.Account(key))
	s.wait(p.Loaded())
	o.add(gold)
	s.wait(p.Save())
	return p
}

// page is an answer, as a client without a browser sees it.
type page struct {
	s *server
	*http.Response
	body string
}

func (s *server) request(method, address string, form url.Values, headers ...string) page {
	s.t.Helper()
	base, _ := url.Parse(s.address)
	target, err := base.Parse(address)
	must(s.t, err)
	r, err := http.NewRequestWithContext(s.t.Context(), method, target.String(), strings.NewReader(form.Encode()))
	must(s.t, err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Cookie", "role=editor")
	r.Header.Set("Sec-Fetch-Site", "same-origin")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(s.t, err)
	return page{s, response, string(body)}
}

func (s *server) get(address string, headers ...string) page {
	s.t.Helper()
	return s.request(http.MethodGet, address, nil, headers...)
}

var (
	hiddenField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)">`)
	tag         = regexp.MustCompile(`<[^>]*>`)
)

func (p page) form(pairs ...string) url.Values {
	form := url.Values{}
	for _, match := range hiddenField.FindAllStringSubmatch(p.body, -1) {
		form.Set(match[1], html.UnescapeString(match[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func (p page) submit(pairs ...string) page {
	p.s.t.Helper()
	return p.s.request(http.MethodPost, p.Request.URL.String(), p.form(pairs...))
}

func (p page) confirm(pairs ...string) page {
	p.s.t.Helper()
	return p.submit(append([]string{"confirm", "yes", "why", "ticket 7"}, pairs...)...)
}

// follow goes to the first link with a text.
func (p page) follow(text string) page {
	p.s.t.Helper()
	match := regexp.MustCompile(`href="([^"]*)"[^>]*>(?:<bdi>)?` + regexp.QuoteMeta(text) + `<`).FindStringSubmatch(p.body)
	if match == nil {
		p.s.t.Fatalf("%s has no link %q:\n%s", p.Request.URL, text, p.text())
	}
	return p.s.get(html.UnescapeString(match[1]))
}

func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(p.body, " "))), " ")
}

func (p page) want(status int, texts ...string) page {
	p.s.t.Helper()
	if p.StatusCode != status {
		p.s.t.Fatalf("%s gave %d, want %d:\n%s", p.Request.URL, p.StatusCode, status, p.text())
	}
	for _, text := range texts {
		if !strings.Contains(p.text(), text) {
			p.s.t.Fatalf("%s lacks %q:\n%s", p.Request.URL, text, p.text())
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.s.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.text(), text) {
			p.s.t.Fatalf("%s has %q:\n%s", p.Request.URL, text, p.text())
		}
	}
	return p
}

// review types a value, and returns the question that follows.
func (s *server) review(record, path, value string) page {
	s.t.Helper()
	return s.get("edit?"+record+"&path="+url.QueryEscape(path)).want(http.StatusOK).submit("value", value)
}

// edit changes a value.
func (s *server) edit(record, path, value string) page {
	s.t.Helper()
	return s.review(record, path, value).want(http.StatusOK, "Make this change?").confirm().want(http.StatusOK, "Done, and saved.")
}
