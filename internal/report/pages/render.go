package pages

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
)

//go:embed web
var web embed.FS

var assets = map[string]string{"style.css": "text/css; charset=utf-8", "icon.svg": "image/svg+xml"}

// serveAsset needs no visitor, since the page that refuses one has the same style.
func serveAsset(w http.ResponseWriter, r *http.Request, name string) bool {
	kind, found := assets[name]
	if found {
		w.Header().Set("Content-Type", kind)
		w.Header().Set("Cache-Control", "private, max-age=600")
		data, _ := web.ReadFile("web/" + name) // it is embedded
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	}
	return found
}

// templates has one for each page, with the frame and the pieces that pages share.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("frame.html").Funcs(functions).ParseFS(web, "web/frame.html", "web/pieces.html"))
	files, _ := fs.Glob(web, "web/page_*.html") // the pattern is well formed
	all := map[string]*template.Template{}
	for _, file := range files {
		name := strings.TrimSuffix(strings.TrimPrefix(path.Base(file), "page_"), ".html")
		all[name] = template.Must(template.Must(shared.Clone()).ParseFS(web, file))
	}
	return all
})

// frame is what surrounds every page.
type frame struct {
	Title string
	// Section is the last part of the page's path.
	Section   string
	Now       time.Time
	Visitor   Visitor
	Unchecked bool
	ReadOnly  string
	Search    string
	// Record is set on the pages about one record.
	Record *heading
	// Page is what the page's own template shows.
	Page any
}

// CanChange reports whether to offer changes.
func (f frame) CanChange() bool { return f.Visitor.Editor && f.ReadOnly == "" }

// tab is a link among others, of which one may be the present page.
type tab struct {
	Name, Href string
	Current    bool
}

// Sections returns the main menu.
func (f frame) Sections() (tabs []tab) {
	current := f.Section
	if f.Record != nil {
		current = f.Record.section()
	}
	for _, section := range [][2]string{
		{"Overview", ""}, {"Accounts", "accounts"}, {"Worlds", "worlds"}, {"Slots", "slots"},
		{"Leaderboards", "board"}, {"Mail", "mail"}, {"Backups", "backups"}, {"Log", "log"},
	} {
		tabs = append(tabs, tab{section[0], link(section[1]), section[1] == current})
	}
	return tabs
}

func (v *visit) show(name, title string, page any) error {
	return v.showWith(http.StatusOK, name, title, page)
}

func (v *visit) showWith(status int, name, title string, page any) error {
	v.frame.Title, v.frame.Page = title, page
	var out bytes.Buffer
	if err := templates()[name].Execute(&out, v.frame); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(out.Bytes()) // the visitor has gone
	return nil
}

// refusal is an error of the pages' own, in words for the visitor.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

// troubles are how errors are shown. The first whose cause matches counts.
var troubles = []struct {
	cause  error
	status int
	title  string
}{
	{errs.NotDurable, http.StatusServiceUnavailable, "Not confirmed yet"},
	{errs.Conflict, http.StatusConflict, "Changed meanwhile"},
	{errs.InUse, http.StatusConflict, "In use"},
	{errs.InvalidInput, http.StatusBadRequest, "Not possible"},
	{errs.NotFound, http.StatusNotFound, "Not found"},
	{errs.Busy, http.StatusServiceUnavailable, "Not ready"},
	{errs.Damaged, http.StatusInternalServerError, "Damaged"},
}

func troubleOf(err error) (status int, title string) {
	if refused, is := errors.AsType[refusal](err); is {
		return refused.status, "Not allowed"
	}
	for _, trouble := range troubles {
		if errors.Is(err, trouble.cause) {
			return trouble.status, trouble.title
		}
	}
	return http.StatusInternalServerError, "Something went wrong"
}

func (v *visit) fail(err error) {
	status, title := troubleOf(err)
	if err := v.showWith(status, "error", title, err); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
	}
}
