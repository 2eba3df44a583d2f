// Package saves finds, reads and changes stored records without the game that
// wrote them.
package saves

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

// Location is a folder or a database, or one storage of a backup.
type Location struct {
	Dir string // empty for a database
	url string

	backup *archive.Opened
	person string // the storage of the backup
}

var (
	databaseURL = regexp.MustCompile(`^postgres(ql)?://`)
	// What a mistyped URL or a connection string looks like, and a path does not.
	urlLike = regexp.MustCompile(`(?i)^\s*[a-z][a-z0-9+.-]+(:/|//.*@)|://|password\s*=|^[^/\\]*:[^/\\]*@`)
)

// MayHoldPassword reports whether an argument must never be repeated.
func MayHoldPassword(text string) bool { return urlLike.MatchString(text) }

// ParseLocation reads a folder's path or a PostgreSQL URL.
func ParseLocation(text string) (Location, error) {
	switch {
	case databaseURL.MatchString(strings.TrimSpace(text)):
		return Location{url: text}, nil
	case IsBucket(text):
		return Location{}, errs.New(errs.InvalidInput, "a bucket can hold backups, but is no store; check the order of the arguments")
	case MayHoldPassword(text):
		return Location{}, errs.New(errs.InvalidInput, "the store looks like a database's address, but does not start with postgres://; give a URL like postgres://user@host/database")
	case text == "":
		return Location{}, errs.New(errs.InvalidInput, `the store's path is empty; give a folder, or "." for this one`)
	}
	return Location{Dir: text}, nil
}

// String never shows a URL.
func (l Location) String() string {
	if l.backup != nil {
		return "the backup"
	}
	return cmp.Or(l.Dir, "the database")
}

// Store returns the store there, not yet open.
func (l Location) Store() storage.Store {
	if l.backup != nil {
		return l.backup.Store(l.person)
	} else if l.Dir == "" {
		return postgres.New(l.url)
	}
	return folder.New(l.Dir)
}

// CheckFolder refuses a path at which there is no folder.
func CheckFolder(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errs.New(errs.NotFound, "there is no folder %q; check the path", dir)
	case err != nil:
		return errs.New(errs.StorageFailed, "%w", err)
	case !info.IsDir():
		return errs.New(errs.InvalidInput, "%q is a file; give the folder that holds the saves", dir)
	}
	return nil
}

func (l Location) prefixes(ctx context.Context) ([]string, error) {
	if l.Dir == "" {
		return postgres.Namespaces(ctx, l.url)
	}
	if err := CheckFolder(l.Dir); err != nil {
		return nil, err
	}
	return folder.Namespaces(ctx, l.Dir)
}

const personPrefix = "user_"

// Place is the records of one file prefix, and of one person or of nobody.
type Place struct {
	Location `json:"-"`
	// User is the name of a person's folder, without "user_".
	User   string `json:"user,omitempty"`
	Prefix string `json:"prefix"`
}

// String returns the flags that choose the place.
func (p Place) String() string {
	if p.User == "" {
		return "--prefix=" + p.Prefix
	}
	return "--prefix=" + p.Prefix + " --user=" + p.User
}

// machine returns the place above a person's, whose ledger counts for them too.
func (p Place) machine(ctx context.Context) (above Place, found bool, err error) {
	dir, err := filepath.Abs(p.Dir)
	if err != nil || p.Dir == "" || !strings.HasPrefix(filepath.Base(dir), personPrefix) {
		return above, false, err
	}
	people, err := folder.UserDirs(ctx, filepath.Dir(dir))
	return Place{Location: Location{Dir: filepath.Dir(dir)}, Prefix: p.Prefix}, slices.Contains(people, dir), err
}

// Nobody is the User of a Filter that takes what is outside people's folders.
const Nobody = "."

// Filter narrows the places of a location. Empty fields take all.
type Filter struct{ User, Prefix string }

func (f Filter) takesUser(user string) bool {
	return f.User == "" || f.User == cmp.Or(user, Nobody) || names.Safe(f.User) == user || f.User == personPrefix+user
}

// ErrEmpty says that a location is there, and has no saves.
var ErrEmpty = errs.New(errs.NotFound, "it holds no saves; check its name")

// Places returns the places that hold saves, or ErrNotFound. It writes nothing.
func (l Location) Places(ctx context.Context, filter Filter) ([]Place, error) {
	owners, err := l.owners(ctx)
	if err != nil {
		return nil, err
	}
	var all []Place
	for _, place := range owners {
		prefixes, err := place.prefixes(ctx)
		if err != nil {
			return nil, err
		}
		for _, place.Prefix = range prefixes {
			all = append(all, place)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s: %w", l, ErrEmpty)
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(p Place) bool {
		return !filter.takesUser(p.User) || filter.Prefix != "" && filter.Prefix != p.Prefix
	})
	if len(chosen) == 0 {
		return nil, errs.New(errs.NotFound, "%s holds no saves for that user and prefix; it has %s", l, choices(all))
	}
	return chosen, nil
}

// owners returns the location itself and people's folders in it, without prefixes.
func (l Location) owners(ctx context.Context) ([]Place, error) {
	owners := []Place{{Location: l}}
	if l.Dir == "" {
		return owners, nil
	}
	if err := CheckFolder(l.Dir); err != nil {
		return nil, err
	}
	dirs, err := folder.UserDirs(ctx, l.Dir)
	for _, dir := range dirs {
		owners = append(owners, Place{Location: Location{Dir: dir}, User: strings.TrimPrefix(filepath.Base(dir), personPrefix)})
	}
	return owners, err
}

// PlaceForSlots returns the one place that a new slot can be meant for. With
// create it need hold no saves yet, though its folder must exist.
func (l Location) PlaceForSlots(ctx context.Context, filter Filter, create bool) (Place, error) {
	places, err := l.Places(ctx, filter)
	if create && errors.Is(err, errs.NotFound) {
		if places, err = l.owners(ctx); err == nil {
			filter.Prefix, err = names.Namespace(cmp.Or(filter.Prefix, storage.DefaultNamespace), "")
		}
		places = slices.DeleteFunc(places, func(p Place) bool { return !filter.takesUser(p.User) })
		for i := range places {
			places[i].Prefix = filter.Prefix
		}
	}
	if slices.ContainsFunc(places, func(p Place) bool { return p.User != "" }) {
		places = slices.DeleteFunc(places, func(p Place) bool { return p.User == "" })
	}
	switch {
	case err != nil:
		return Place{}, err
	case len(places) == 0:
		return Place{}, errs.New(errs.NotFound, "%s has no folder for the user %q; sign them in to the game once", l, filter.User)
	case len(places) > 1:
		return Place{}, errs.New(errs.InvalidInput, "%s holds several sets of saves; choose with %s", l, choices(places))
	}
	return places[0], nil
}

func choices[T interface{ String() string }](among []T) string {
	const most = 8
	var texts []string
	for _, choice := range among[:min(len(among), most)] {
		texts = append(texts, choice.String())
	}
	if len(among) > most {
		texts = append(texts, `others that "savepoint ls" shows`)
	}
	return strings.Join(texts, ", or ")
}
