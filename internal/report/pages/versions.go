package pages

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/state"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// version is a version from history, or a backup's copy.
type version struct {
	ID string
	// Source says which it is, in words.
	Source string
	*record.Record
	// backup is the one that it is from, or nil.
	backup storage.Reader
}

// SavedAt returns when the version was saved.
func (ver *version) SavedAt() time.Time { return time.Unix(0, ver.Header.GetSavedAt()) }

// inBackup starts the ID of a backup's copy.
const inBackup = "backup:"

func (v *visit) version(h *heading, id string) (*version, error) {
	if backupID, isCopy := strings.CutPrefix(id, inBackup); isCopy {
		return v.backupsCopy(backupID, h.key)
	}
	versions, err := v.Shelf.List(v.ctx, h.key)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(versions, func(kept history.Version) bool { return kept.ID == id })
	if at < 0 {
		return nil, errs.New(errs.NotFound, "its history has no such version; it may have made room for a newer one")
	}
	parsed, err := v.read(versions[at].Key)
	return &version{ID: id, Source: "version " + id, Record: parsed}, cmp.Or(versions[at].Err, err)
}

// readAhead starts to read a large record, so that a comparison reads its two sides at once.
func (v *visit) readAhead(h *heading) (wait func()) {
	var reading sync.WaitGroup
	if h.Size > smallRecord {
		reading.Go(func() { _, _ = v.lastSave(h) }) // the read that follows meets any failure again
	}
	return reading.Wait
}

// differences are those between two versions, as far as a page shows them.
type differences struct {
	Rows []difference
	More bool
	Err  error
}

// difference lacks From if the value was added, and To if it was removed.
type difference struct {
	Path     string
	From, To *shown
}

func compareBranches(at state.Path, from, to state.Branch, limit int) *differences {
	found, more, err := state.Compare(at, from, to, limit)
	d := &differences{More: more, Err: err}
	side := func(b *state.Branch) *shown {
		if b == nil {
			return nil
		}
		return new(summarise(*b))
	}
	for _, one := range found {
		d.Rows = append(d.Rows, difference{short(one.Path.String()), side(one.From), side(one.To)})
	}
	return d
}

func compareBodies(from, to record.Body, limit int) *differences {
	a, errA := state.Browse(from)
	b, errB := state.Browse(to)
	if err := cmp.Or(errA, errB); err != nil {
		return &differences{Err: err}
	}
	return compareBranches(nil, a, b, limit)
}

const (
	differencesPerPage    = 200
	differencesPerVersion = 5
	// timelineBytes bounds what a timeline reads for its differences.
	timelineBytes = 4 << 20
)

var reasons = map[rules.Reason]string{
	rules.KeptByTime:      "Kept in the course of play",
	rules.BeforeMigration: "Before a migration",
	rules.BeforeReset:     "Before a reset",
	rules.BeforeRestore:   "Before a restore",
	rules.BeforeEdit:      "Before an edit",
	rules.Replaced:        "Replaced by another playthrough",
	rules.LeftBehind:      "Left for an older save",
	rules.Reverted:        "Held when the record went back",
	rules.LostFork:        "Lost a fork",
}

// moment is a version on the timeline.
type moment struct {
	history.Version
	Why string
	// Change is the one that it was kept before, if a person made it.
	Change *entry
	// Next is what changed from it to the version above. It is nil if either is large.
	Next *differences
	// NextID is that version's, or empty for the current one.
	NextID string
}

func (v *visit) timeline() error {
	h, err := v.about()
	if err != nil {
		return err
	}
	versions, err := v.Shelf.List(v.ctx, h.key)
	if err != nil {
		return err
	}
	logged, err := v.Shelf.LogOf(v.ctx, h.key, "", entriesPerPage)
	if err != nil {
		return err
	}
	budget := int64(timelineBytes)
	small := func(listed vault.Listed) *record.Record {
		if listed.Err != nil || listed.Size > min(budget, smallRecord) {
			return nil
		}
		budget -= listed.Size
		parsed, _ := v.read(listed.Key) // the version's own page says why it cannot be read
		return parsed
	}
	moments := make([]moment, len(versions))
	later, laterID := small(vault.Listed{Key: h.key, Head: h.Head, Err: h.Err}), ""
	for i, kept := range versions {
		moments[i] = moment{Version: kept, Why: cmp.Or(reasons[kept.Reason], "Kept for "+string(kept.Reason)), NextID: laterID}
		if at := slices.IndexFunc(logged, func(l history.Logged) bool { return history.KeptVersion(l.Change) == kept.ID }); at >= 0 {
			moments[i].Change = new(entryOf(logged[at]))
		}
		this := small(kept.Listed)
		if this != nil && later != nil {
			moments[i].Next = compareBodies(this.Body, later.Body, differencesPerVersion)
		}
		later, laterID = this, kept.ID
	}
	return v.show("history", "History of "+h.Name, moments)
}

// comparePage has no To if the comparison is with the last save.
type comparePage struct {
	From, To    *version
	Differences *differences
}

func (v *visit) compare() error {
	h, err := v.about()
	if err != nil {
		return err
	}
	var page comparePage
	wait := v.readAhead(h)
	page.From, err = v.version(h, v.query.Get("from"))
	if wait(); err != nil {
		return err
	}
	var later record.Body
	if id := v.query.Get("to"); id == "" {
		later, err = v.storedBody(h)
	} else if page.To, err = v.version(h, id); err == nil {
		later = page.To.Body
	}
	if err != nil {
		return err
	}
	page.Differences = compareBodies(page.From.Body, later, differencesPerPage)
	return v.show("compare", "Differences in "+h.Name, page)
}

// storedBody returns the record's last save, or an empty body if it is gone or damaged.
func (v *visit) storedBody(h *heading) (record.Body, error) {
	stored, err := v.lastSave(h)
	if errors.Is(err, errs.NotFound) || errors.Is(err, errs.Damaged) {
		return record.Body{}, nil
	} else if err != nil {
		return record.Body{}, err
	}
	h.Header = stored.Header // it may have been saved since the heading was read
	return stored.Body, nil
}
