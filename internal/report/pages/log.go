package pages

import (
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/messages"
)

const entriesPerPage = 50

// entry is one of the admin log.
type entry struct {
	*messages.Change
	Err     error
	Subject subject
	Verb    string
	// Values are nil for an action that has none, and once the record has been erased.
	Values *differences
	Erased bool
	// Before leads to the version before the change.
	Before string
}

var verbs = map[messages.Action]string{
	messages.Action_ACTION_EDIT:    "changed a value of",
	messages.Action_ACTION_RESTORE: "restored",
	messages.Action_ACTION_LETTER:  "sent a letter to",
	messages.Action_ACTION_EXPORT:  "exported",
	messages.Action_ACTION_ERASE:   "erased",
}

func entryOf(logged history.Logged) entry {
	change, details := logged.Change, logged.Change.GetDetails()
	action := change.GetAction()
	e := entry{Change: change, Err: logged.Err, Subject: subject{history.KeyOf(change), change.GetName()}, Verb: verbs[action]}
	from, to := state.Branch{Value: details.GetFrom()}, state.Branch{Value: details.GetTo()}
	switch {
	case details == nil:
		e.Erased = action != messages.Action_ACTION_ERASE && action != messages.Action_ACTION_EXPORT
		return e
	case codec.Check(to.Value) != nil:
	case action == messages.Action_ACTION_LETTER:
		e.Values = added(details.GetPath(), to)
	case codec.Check(from.Value) == nil:
		e.Values = compareBranches(details.GetPath(), from, to, differencesPerVersion)
	}
	if action == messages.Action_ACTION_EDIT || action == messages.Action_ACTION_RESTORE {
		e.Before = e.Subject.Link("record", "version", history.KeptVersion(change))
	}
	return e
}

func added(path state.Path, value state.Branch) *differences {
	return &differences{Rows: []difference{{Path: short(path.String()), To: new(summarise(value))}}}
}

type logPage struct {
	Entries     []entry
	First, Next string
}

func (v *visit) log() (err error) {
	title, before := "Admin log", v.query.Get("before")
	address := func(before string) string { return link("log", "before", before) }
	var logged []history.Logged
	if v.namesRecord() {
		var h *heading
		if h, err = v.about(); err != nil {
			return err
		}
		title, address = title+" of "+h.Name, func(before string) string { return h.Link("log", "before", before) }
		logged, err = v.Shelf.LogOf(v.ctx, h.key, before, entriesPerPage+1)
	} else {
		logged, err = v.Shelf.WholeLog(v.ctx, before, entriesPerPage+1)
	}
	if err != nil {
		return err
	}
	var page logPage
	if len(logged) > entriesPerPage {
		logged = logged[:entriesPerPage]
		page.Next = address(logged[entriesPerPage-1].ID)
	}
	if before != "" {
		page.First = address("")
	}
	page.Entries = entriesOf(logged)
	return v.show("log", title, page)
}

func entriesOf(logged []history.Logged) []entry {
	entries := make([]entry, len(logged))
	for i := range logged {
		entries[i] = entryOf(logged[i])
	}
	return entries
}

// recent returns the newest of a record's entries that matches, or nil.
func (v *visit) recent(h *heading, matches func(history.Logged) bool) *entry {
	const among = 10
	logged, _ := v.Shelf.LogOf(v.ctx, h.key, "", among) // the log's own page reports a failure
	if at := slices.IndexFunc(logged, matches); at >= 0 {
		return new(entryOf(logged[at]))
	}
	return nil
}

// justDone goes by the log, so that no address can make a page tell of a change that was not made.
func (v *visit) justDone(h *heading) *entry {
	id := v.query.Get("done")
	if id == "" {
		return nil
	}
	return v.recent(h, func(l history.Logged) bool { return l.ID == id })
}
