// Package admin serves web pages on which a game's support staff look into its
// saves, and put them right. docs/admin.md is the manual.
//
// The pages are rendered on the server, run no script, and fetch nothing from
// anywhere else. They know nobody's password: the game says who each visitor is.
package admin

import (
	"net/http"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/report/pages"
)

// Role says what a visitor may do. The zero Role may do nothing.
type Role uint8

// The roles.
const (
	// Viewer sees every page and every player's values.
	Viewer Role = iota + 1
	// Editor can also change a value, restore, send a letter, export and erase.
	Editor
)

// Visitor is who has sent a request.
type Visitor struct {
	// Name goes into the admin log with each change. It has 1 to 200 characters.
	Name string
	Role Role
}

// Option is an option of [New].
type Option func(*options)

type options struct{ backups backup.Place }

// WithBackups shows the backups in a place, and lets an editor restore a record from one.
func WithBackups(place backup.Place) Option { return func(o *options) { o.backups = place } }

// New returns the pages of a runtime. Serve them under any path that ends in a
// slash, with or without [http.StripPrefix].
//
// visitor is called for each request, and says who has sent it. A visitor with no
// name or no role is refused.
func New(rt *savepoint.Runtime, visitor func(*http.Request) Visitor, opts ...Option) (http.Handler, error) {
	switch {
	case rt == nil:
		return nil, errs.New(errs.InvalidInput, "the runtime is nil; give what savepoint.Open returned")
	case visitor == nil:
		return nil, errs.New(errs.InvalidInput, "the admin pages need a function that names each visitor and their role")
	}
	var o options
	for _, apply := range opts {
		apply(&o)
	}
	site := pages.OnRuntime(rt)
	site.Backups = o.backups
	site.Visitor = func(r *http.Request) pages.Visitor {
		if v := visitor(r); v.Role == Viewer || v.Role == Editor {
			return pages.Visitor{Name: v.Name, Editor: v.Role == Editor}
		}
		return pages.Visitor{}
	}
	return site, nil
}
