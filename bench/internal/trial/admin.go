package trial

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/admin"
	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/content"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

var (
	adminGold = savepoint.NewPart[int]("gold")
	adminGame = contender.NewRanked(256)
	adminName = savepoint.NewUnique("name")
	adminGift = savepoint.NewMail("gift", func(*savepoint.State, int) error { return nil })
)

// desk is a runtime and its admin pages.
type desk struct {
	*savepoint.Runtime
	pages http.Handler
}

func (r *run) openDesk(ctx context.Context) (d desk, err error) {
	config := savepoint.Config{
		Storage: r.newStore(), Profile: append(savepoint.Schema{adminGold}, adminGame.Profile...), World: savepoint.Schema{entities},
		Indexes: []savepoint.IndexKind{adminGame.Score, adminGame.Guild}, Mail: []savepoint.MailKind{adminGift},
	}
	if d.Runtime, err = savepoint.Open(ctx, config); err != nil {
		return d, err
	}
	d.pages, err = admin.New(d.Runtime, asEditor)
	return d, err
}

func asEditor(*http.Request) admin.Visitor { return admin.Visitor{Name: "bench", Role: admin.Editor} }

// fetch gets a page, or with a form posts it, and fails unless that gives the status.
func (d desk) fetch(address string, form url.Values, status int) (string, error) {
	request := httptest.NewRequest(http.MethodGet, "/"+address, nil)
	if form != nil {
		request = httptest.NewRequest(http.MethodPost, "/"+address, strings.NewReader(form.Encode()))
		request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Sec-Fetch-Site": {"same-origin"}}
	}
	answer := httptest.NewRecorder()
	if d.pages.ServeHTTP(answer, request); answer.Code != status {
		return "", fmt.Errorf("%s gave %d: %s", address, answer.Code, answer.Body)
	}
	return answer.Body.String(), nil
}

var (
	hiddenField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)">`)
	keptVersion = regexp.MustCompile(`version=(edit-\w+)`)
)

// edit changes a value as a person does, and returns the version before.
func (d desk) edit(record, path, value string) (version string, err error) {
	address := "edit?" + record + "&path=" + url.QueryEscape(path)
	formIn := func(page string, form url.Values) url.Values {
		for _, match := range hiddenField.FindAllStringSubmatch(page, -1) {
			form.Set(match[1], html.UnescapeString(match[2]))
		}
		return form
	}
	page, err := d.fetch(address, nil, http.StatusOK)
	if err == nil {
		page, err = d.fetch(address, formIn(page, url.Values{"value": {value}}), http.StatusOK)
	}
	if err == nil {
		_, err = d.fetch(address, formIn(page, url.Values{"confirm": {"yes"}, "why": {"to measure"}}), http.StatusSeeOther)
	}
	if err == nil {
		page, err = d.fetch("log?"+record, nil, http.StatusOK)
	}
	if match := keptVersion.FindStringSubmatch(page); match != nil {
		return match[1], nil
	}
	return "", fmt.Errorf("the edit left no version: %w", err)
}

// timePages asks for each page, which must show its text. The first time is on
// a site that has read nothing yet, and the second follows at once.
func (r *run) timePages(d desk, pages [][2]string) error {
	for _, page := range pages {
		var err error
		if d.pages, err = admin.New(d.Runtime, asEditor); err != nil {
			return err
		}
		for _, figure := range []workload.Figure{workload.SlowestPage, workload.SlowestAgain} {
			began := time.Now()
			shown, err := d.fetch(page[0], nil, http.StatusOK)
			r.figures[figure] = max(r.figures[figure], ms(time.Since(began)))
			if err != nil {
				return err
			} else if !strings.Contains(shown, page[1]) {
				return fmt.Errorf("%s lacks %q", page[0], page[1])
			}
		}
	}
	return nil
}

func (r *run) adminAccounts(ctx context.Context) error {
	if err := errors.Join(adminGame.Fill(ctx, r.newStore(), r.Row.Players), r.sql(`VACUUM ANALYZE`)); err != nil {
		return err
	}
	d, err := r.openDesk(ctx)
	if err != nil {
		return err
	}
	middle := adminGame.Account(r.Row.Players / 2)
	record, version := "account="+middle, ""
	err = inTurn(
		func() error { return adminName.Claim(d.Runtime, middle, "Ann").Wait(ctx) },
		func() error { return adminGift.Send(d.Runtime, middle, 7).Wait(ctx) },
		func() (err error) { version, err = d.edit(record, "gold", "7"); return err },
		// The pages are timed on a store that has nothing left to write.
		func() error { return closeFully(ctx, d) },
		func() (err error) { d, err = r.openDesk(ctx); return err },
		func() error { _, err := adminGame.Score.Top(ctx, d.Runtime, 1); return err })
	if err != nil {
		return err
	}
	if err := r.timePages(d, [][2]string{
		{"", middle}, {"accounts", "account="}, {"mail", middle}, {"log", middle},
		{"find?q=" + middle, "Found by"}, {"find?q=ann", middle}, {"find?q=guild-1", "Found by"},
		{"board", "account="}, {"board?order=lowest", "account="}, {"board?around=" + middle, "marked"},
		{"record?" + record, "gold"}, {"history?" + record, version}, {"mail?" + record, "gift"}, {"log?" + record, version},
		{"compare?" + record + "&from=" + version, "<del>"}, {"restore?" + record + "&version=" + version, "<del>"},
		{"edit?" + record + "&path=gold", "New value"}, {"letter?" + record, "gift"}, {"export?" + record, "Download"}, {"erase?" + record, "for good"},
	}); err != nil {
		return err
	}
	return closeFully(ctx, d)
}

func (r *run) adminWorld(ctx context.Context) error {
	d, err := r.openDesk(ctx)
	if err != nil {
		return err
	}
	const record = "world=realm"
	world, middle, version := d.OpenWorld("realm"), content.EntityID(r.Row.Players/2), ""
	path := `entities["` + middle + `"].Moves`
	err = inTurn(
		func() error { return world.Loaded().Wait(ctx) },
		func() error {
			return world.Update(func(s *savepoint.State) error {
				for n := range r.Row.Players {
					entities.Set(s, content.EntityID(n), content.NewEntity(n))
				}
				return nil
			})
		},
		func() error { return world.Save().Wait(ctx) },
		func() (err error) { version, err = d.edit(record, path, "7"); return err },
		func() error { return closeFully(ctx, d) },
		func() (err error) { d, err = r.openDesk(ctx); return err })
	if err != nil {
		return err
	}
	pages := [][2]string{
		{"worlds", "realm"}, {"find?q=realm", "Found by"}, {"record?" + record, content.EntityID(0)},
		{"record?" + record + "&path=entities&from=" + middle, middle}, {"record?" + record + "&version=" + version, content.EntityID(0)},
		{"edit?" + record + "&path=" + url.QueryEscape(path), "New value"}, {"history?" + record, version}, {"log?" + record, version},
		{"compare?" + record + "&from=" + version, middle}, {"restore?" + record + "&version=" + version, middle}, {"export?" + record, "Download"},
	}
	return inTurn(
		func() error { return r.timePages(d, pages) },
		func() error { return d.OpenWorld("realm").Loaded().Wait(ctx) },
		func() error { return r.timePages(d, pages) },
		func() error { return closeFully(ctx, d) })
}
