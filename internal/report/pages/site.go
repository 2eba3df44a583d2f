// Package pages is the admin pages, which package admin serves from a runtime and
// the savepoint command from a store alone.
//
// All pages lie side by side and link to each other by relative addresses, so they
// work under any prefix. No page lists a whole space, or decodes a whole large record.
package pages

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/messages"
)

// Site is the pages of one store. No exported field changes once it serves.
type Site struct {
	// Shelf is only read. All writes go through Changer.
	Shelf   *history.Shelf
	Changer Changer
	// Prefix is the namespace of the store's records.
	Prefix string
	// Backups may be nil.
	Backups backup.Place
	Visitor func(*http.Request) Visitor
	// ReadOnly, unless nil, returns why nobody can change anything now, or "".
	ReadOnly func() string

	// game is nil without the game's code.
	game  *game
	large largeRecords
	// formsInHand has a channel for the token of each form that is being answered.
	formsInHand sync.Map
}

// game is the runtime that the pages are served from.
type game struct {
	actors.Desk
	runtime *savepoint.Runtime
	samples *sampler
}

// Changer makes changes, and logs them. Each call returns once that is durable.
type Changer interface {
	Make(context.Context, history.Order) error
	Erase(context.Context, *messages.Change) error
	// Note logs something that changes no record.
	Note(context.Context, *messages.Change) error
}

// Visitor is who has sent a request. One with no name is refused.
type Visitor struct {
	Name   string
	Editor bool
}

// OnRuntime returns a site that lacks only its Visitor. It samples the runtime's
// figures until that closes.
func OnRuntime(rt *savepoint.Runtime) *Site {
	desk := actors.DeskOf(rt)
	samples := &sampler{runtime: rt}
	go samples.run(desk.Shelf().Vault.Context())
	return &Site{Shelf: desk.Shelf(), Changer: desk, Prefix: desk.Prefix(), game: &game{desk, rt, samples}}
}

func (s *Site) now() time.Time {
	if s.game != nil {
		return s.game.Now()
	}
	return time.Now()
}

// visit is one request.
type visit struct {
	*Site
	w     http.ResponseWriter
	r     *http.Request
	ctx   context.Context
	query url.Values
	frame frame
	// form is the token of a form that is to act once, and after the page that it leads to.
	form, after string
}

// route is a page. One that changes something is for editors only, and takes a POST.
type route struct {
	serve   func(*visit) error
	changes bool
}

var routes = map[string]route{
	"":         {serve: (*visit).overview},
	"find":     {serve: (*visit).find},
	"accounts": {serve: (*visit).accounts},
	"worlds":   {serve: (*visit).worlds},
	"slots":    {serve: (*visit).slots},
	"board":    {serve: (*visit).board},
	"record":   {serve: (*visit).values},
	"history":  {serve: (*visit).timeline},
	"compare":  {serve: (*visit).compare},
	"mail":     {serve: (*visit).mail},
	"backups":  {serve: (*visit).backups},
	"log":      {serve: (*visit).log},
	"edit":     {once((*visit).edit, "record"), true},
	"restore":  {once((*visit).restore, "record"), true},
	"letter":   {once((*visit).letter, "mail"), true},
	"export":   {(*visit).export, true},
	"erase":    {(*visit).erase, true},
}

const policy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// maxForm has room for the largest value that can be typed, as indented JSON and escaped.
const maxForm = 4 << 20

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin") // with none at all, a browser would hide a POST's origin
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	name := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]
	if serveAsset(w, r, name) {
		return
	}
	v := &visit{Site: s, w: w, r: r, ctx: r.Context(), query: r.URL.Query(), frame: frame{Section: name, Now: s.now()}}
	if err := v.serve(name); err != nil {
		v.fail(err)
	}
}

func (v *visit) serve(name string) error {
	visitor := v.Visitor(v.r)
	if names.Check("", visitor.Name, history.MaxWho) != nil {
		return refusal{http.StatusForbidden, "These pages are for the game's staff. Sign in, or ask for access."}
	}
	v.frame.Visitor, v.frame.Unchecked = visitor, v.game == nil
	if v.ReadOnly != nil {
		v.frame.ReadOnly = v.ReadOnly()
	}
	page, found := routes[name]
	reads := v.r.Method == http.MethodGet || v.r.Method == http.MethodHead
	switch {
	case !found:
		return errs.New(errs.NotFound, "there is no such page")
	case !reads && (!page.changes || v.r.Method != http.MethodPost):
		v.w.Header().Set("Allow", map[bool]string{false: "GET, HEAD", true: "GET, HEAD, POST"}[page.changes])
		return refusal{http.StatusMethodNotAllowed, "This page does not take that kind of request."}
	case page.changes && !visitor.Editor:
		return refusal{http.StatusForbidden, "You are a viewer, and only an editor can do this."}
	case page.changes && v.frame.ReadOnly != "":
		return refusal{http.StatusConflict, v.frame.ReadOnly}
	case !reads && !isSameOrigin(v.r):
		return refusal{http.StatusForbidden, "That form was not sent from these pages, so nothing was done."}
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxForm)
	if err := v.r.ParseForm(); err != nil {
		return errs.New(errs.InvalidInput, "the form or the address cannot be read: %w", err)
	}
	return page.serve(v)
}

// isSameOrigin is stricter than http.CrossOriginProtection, which lets a request
// pass if it does not say where it comes from.
func isSameOrigin(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin"
	}
	// Browsers leave that header out over plain HTTP, except to loopback.
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host != "" && origin.Host == r.Host
}

// link returns the relative address of a page. pairs are names and values, and
// those with no value are left out.
func link(page string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return "./" + page
	}
	return "./" + page + "?" + query.Encode()
}

// redirect does without http.Redirect, which would resolve the address against a
// path that may have lost its prefix.
func (v *visit) redirect(address string) error {
	v.w.Header().Set("Location", address)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}
