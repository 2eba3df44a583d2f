package pages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// mostListed bounds a list. A store cannot page through a space, and listing a
// million accounts takes seconds, so beyond this people search.
const mostListed = 100

// some returns the headers of the first records that the store lists, and whether it has more.
func (v *visit) some(space storage.Space, name string) (heads []vault.Listed, more bool, err error) {
	var keys []storage.Key
	err = v.Shelf.Vault.Each(v.ctx, space, name, func(key storage.Key) bool {
		if more = len(keys) == mostListed; !more {
			keys = append(keys, key)
		}
		return !more
	})
	if err == nil {
		heads, err = v.Shelf.Vault.Heads(v.ctx, keys)
	}
	return heads, more, err
}

// listed is a record in a list.
type listed struct {
	Subject subject
	vault.Listed
}

type listPage struct {
	Noun string
	// Open are those that this server has.
	Open    []subject
	Records []listed
	More    bool
}

func (v *visit) accounts() error { return v.list("Accounts", "account", storage.Accounts, account) }
func (v *visit) worlds() error   { return v.list("Worlds", "world", storage.Worlds, world) }
func (v *visit) slots() error    { return v.list("Slots and local profiles", "slot", storage.Local, nil) }

// list shows some records of a space. called, unless nil, gives the record of a name.
func (v *visit) list(title, noun string, space storage.Space, called func(string) subject) error {
	heads, more, err := v.some(space, "")
	if err != nil {
		return err
	}
	page := listPage{Noun: noun, More: more}
	for _, head := range heads {
		if head.Key != names.Ledger {
			page.Records = append(page.Records, listed{subjectAt(head.Key, head.Header), head})
		}
	}
	slices.SortFunc(page.Records, func(a, b listed) int {
		return cmp.Or(rules.NewestFirst(a.Header, b.Header), cmp.Compare(b.Header.GetSavedAt(), a.Header.GetSavedAt()), strings.Compare(a.Subject.Name, b.Subject.Name))
	})
	if v.game != nil && called != nil {
		for _, name := range slices.Sorted(slices.Values(v.game.Open(space, mostListed))) {
			page.Open = append(page.Open, called(name))
		}
	}
	return v.show("list", title, page)
}
