package pages

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// subject is the record that a page is about. It need not exist.
type subject struct {
	key storage.Key
	// Name is what the game calls it.
	Name string
}

func account(key string) subject { return subject{names.Account(key), key} }
func world(name string) subject  { return subject{names.World(name), name} }

// subjectAt names a stored record. header may be nil. An account or world whose
// header does not name it goes by the end of its stored name, which is right if that is plain.
func subjectAt(key storage.Key, header *messages.Header) subject {
	name := header.GetName()
	if stem, isSlot := names.SlotStem(key); isSlot && name == "" {
		name = stem
	} else if name == "" || key.Space == storage.Accounts && names.Account(name) != key || key.Space == storage.Worlds && names.World(name) != key {
		name = key.Name[strings.LastIndex(key.Name, "_")+1:]
	}
	return subject{key, name}
}

// Kind returns what the record is, in a word.
func (s subject) Kind() string {
	_, isSlot := names.SlotStem(s.key)
	_, isProfile := names.ProfileKeyOf(s.key)
	switch {
	case s.key.Space == storage.Accounts:
		return "account"
	case s.key.Space == storage.Worlds:
		return "world"
	case isSlot:
		return "slot"
	case isProfile:
		return "profile"
	}
	return "record"
}

func (s subject) isLocal() bool { return s.key.Space == storage.Local }

func (s subject) section() string {
	if s.isLocal() {
		return "slots"
	}
	return s.Kind() + "s"
}

// Link returns the address of one of the record's pages.
func (s subject) Link(page string, pairs ...string) string {
	if s.isLocal() {
		return link(page, append(pairs, "local", s.key.Name)...)
	}
	return link(page, append(pairs, s.Kind(), s.Name)...)
}

// heading is the top of each page about a record.
type heading struct {
	subject
	// Head is of the stored record. It has no Header if that is gone, or Err says why.
	record.Head
	Err error
	// Online says where it is open, or is empty.
	Online string
	Facts  []fact
	Tabs   []tab
	// Actions are what the visitor can do to the record as a whole.
	Actions []tab
}

// fact is a unique value or an index's value of an account.
type fact struct{ Name, Value, Href string }

func (v *visit) namesRecord() bool {
	return v.query.Has("account") || v.query.Has("world") || v.query.Has("local")
}

// about finds the record that the address names, and gives the page its heading.
func (v *visit) about() (*heading, error) {
	h := &heading{}
	var err error
	switch {
	case v.query.Has("account"):
		h.subject, err = account(v.query.Get("account")), names.Check("account key", v.query.Get("account"), names.MaxAccountKey)
	case v.query.Has("world"):
		h.subject, err = world(v.query.Get("world")), names.Check("world name", v.query.Get("world"), names.MaxWorldName)
	default:
		h.key = storage.Key{Space: storage.Local, Name: v.query.Get("local")}
		if !names.IsLocal(h.key) {
			err = errs.New(errs.NotFound, "the address names no account, world or slot")
		}
	}
	if err != nil {
		return nil, err
	}
	if h.Head, h.Err = v.Shelf.Vault.Head(v.ctx, h.key, false); errors.Is(h.Err, errs.NotFound) {
		h.Err = nil
	} else if h.Err != nil && !vault.Unreadable(h.Err) {
		return nil, h.Err
	}
	if h.isLocal() {
		h.subject = subjectAt(h.key, h.Header)
	}
	if h.Online, err = v.whereOpen(h.key); err != nil {
		return nil, err
	}
	h.Facts = v.factsOf(h)
	v.addTabs(h)
	v.frame.Record = h
	return h, nil
}

// whereOpen returns words such as "on this server", or "" if no server has the record.
func (v *visit) whereOpen(key storage.Key) (string, error) {
	owner, err := v.Shelf.Vault.Owner(v.ctx, key)
	switch {
	case err != nil && !errors.Is(err, errs.NotFound):
		return "", err
	case err == nil && !owner.Brief && !owner.Here && owner.Server == "":
		return "on another server", nil
	case err == nil && !owner.Brief && !owner.Here:
		return "on " + owner.Server, nil
	case v.game != nil && v.game.IsOpen(key):
		return "on this server", nil
	}
	return "", nil
}

// factsOf leaves out what it cannot read, since the record's own pages matter more.
func (v *visit) factsOf(h *heading) (facts []fact) {
	if h.key.Space != storage.Accounts {
		return nil
	}
	values, _ := unique.Of(v.ctx, v.Shelf.Vault, h.key)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		facts = append(facts, fact{Name: name, Value: values[name]})
	}
	indexes, _ := v.Shelf.Vault.Indexes(v.ctx)
	for _, index := range indexes {
		if value, _ := storage.IndexValues(h.Header.GetIndexed()).Of(index.IndexID); value != nil {
			facts = append(facts, fact{index.Name, index.Type.Format(storage.IndexValue(value)), boardLink(index.IndexID, "around", h.Name)})
		}
	}
	return facts
}

func (v *visit) addTabs(h *heading) {
	current := map[string]string{"compare": "history", "restore": "history", "edit": "record", "letter": "mail"}[v.frame.Section]
	add := func(to *[]tab, name, page string, offered bool) {
		if offered {
			*to = append(*to, tab{name, h.Link(page), page == v.frame.Section || page == current})
		}
	}
	isAccount := h.key.Space == storage.Accounts
	add(&h.Tabs, "Values", "record", true)
	add(&h.Tabs, "History", "history", true)
	add(&h.Tabs, "Mail", "mail", isAccount)
	add(&h.Tabs, "Backups", "backups", v.Backups != nil)
	add(&h.Tabs, "Log", "log", true)
	if v.frame.CanChange() {
		add(&h.Actions, "Send a letter", "letter", isAccount && v.game != nil && len(v.game.LetterKinds()) > 0)
		add(&h.Actions, "Export", "export", h.Header != nil)
		add(&h.Actions, "Erase", "erase", !h.isLocal())
	}
}

// smallRecord is the size up to which a stored record is decoded, and so shown as the game sees it.
const smallRecord = 256 << 10

// present is a record's values as they are now, as far as this server knows.
type present struct {
	state.Excerpt
	// Live says that they are this server's own, saved or not.
	Live bool
	// Unloadable is why the game cannot load them, or nil.
	Unloadable error
}

// presentOf gives at least the page of rows that starts where a path leads.
func (v *visit) presentOf(h *heading, path state.Path) (p present, err error) {
	if v.game != nil {
		if root := v.game.State(v.ctx, h.key); root != nil {
			// State that cannot be saved is what Health reports. Here the last save stands in.
			if excerpt, err := root.Excerpt(path, membersPerPage+1, v.game.Types(h.key).Limit); err == nil {
				return present{Excerpt: excerpt, Live: true}, nil
			}
		}
	}
	stored, err := v.read(h.key)
	if err != nil {
		return present{}, err
	}
	p.Body = stored.Body
	// Paths have to be those of the migrated state, since that is what an edit finds.
	if v.game != nil && (h.Size <= smallRecord || stored.Header.GetDataVersion() < v.game.Types(h.key).Version) {
		if p.Body, p.Unloadable = history.Resave(stored, v.game.Types(h.key)); p.Unloadable != nil {
			p.Body = stored.Body
		}
	}
	return p, nil
}
