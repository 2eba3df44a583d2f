package saves

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history/unique"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Remedy is what a repair does about a finding.
type Remedy string

// The remedies. Each keeps the damaged bytes.
const (
	NoRemedy     Remedy = ""
	FromCopy     Remedy = "rebuild it from the good copy"
	FromHistory  Remedy = "rebuild it from history"
	KeepLoser    Remedy = "put the copy that lost into history"
	Withdraw     Remedy = "set it aside, as nothing is left to rebuild it from"
	RenewJournal Remedy = "apply the saves before the damage, and set the journal aside"
)

// Finding is what is wrong with a record, or with a store as a whole.
type Finding struct {
	Place
	// Record is zero for the store as a whole.
	Record   Ref      `json:"record,omitzero"`
	Problems []string `json:"problems"`
	// Loads says what a game would get.
	Loads  string `json:"loads"`
	Remedy Remedy `json:"repair,omitempty"`
	// From is the version in history that the remedy takes.
	From *Version `json:"from,omitempty"`
	// CommittedWith names the records that changed together with this one since
	// the copy or version that the remedy takes.
	CommittedWith []string `json:"committedWith,omitempty"`

	key     storage.Key
	damaged []storage.Copy
	good    []byte // the best copy that passes every check
	// standsIn says that a copy which may be newer than the good one is damaged.
	standsIn bool
}

// Gone returns the records that keys lack, though they hold a sound version of
// them. Savepoint removes history first, so something else has removed them.
func (s *Store) Gone(ctx context.Context, keys []storage.Key) (gone []Entry, err error) {
	seen := make(map[storage.Key]bool, len(keys))
	for _, key := range keys {
		seen[key] = true
	}
	for _, version := range keys {
		key := storage.Key{Space: homeOf(version.Name), Name: version.Name}
		if version.Space != storage.History || seen[key] || unique.IsKey(version) {
			continue
		}
		seen[key] = true
		// An autosave slot that was deleted leaves its versions to the others.
		if shared, err := s.Queue.Shelf.IsShared(ctx, key); err != nil {
			return nil, err
		} else if shared {
			continue
		}
		newest, parsed, err := s.newestSound(ctx, key)
		if err == nil && newest.ID != Current {
			gone = append(gone, s.entryOf(ctx, key, record.Head{Header: parsed.Header, Size: newest.Size}, nil))
		} else if err != nil && !vault.Unreadable(err) {
			return nil, err
		}
	}
	nameOwnSlots(gone)
	return gone, nil
}

// Verify checks the journal, and every copy of the records at keys.
func (s *Store) Verify(ctx context.Context, keys []storage.Key, progress backup.Progress) (findings []Finding, err error) {
	var mu sync.Mutex
	step := progress("verifying", len(keys))
	err = bare.SideBySide(ctx, len(keys), func(i int) error {
		defer step()
		if f := s.examineSteadily(ctx, keys[i]); len(f.Problems) > 0 {
			f.damaged, f.good = nil, nil // a repair reads them again, under its lock
			mu.Lock()
			defer mu.Unlock()
			findings = append(findings, f)
		}
		return nil
	})
	for _, damage := range s.JournalDamage() {
		f := Finding{Place: s.Place, Problems: []string{damage.Error()}, Loads: "the saves before the damage", Remedy: RenewJournal}
		if errors.Is(damage, errs.OlderCopy) {
			f.Loads, f.Remedy = "nothing", NoRemedy
		}
		findings = append(findings, f)
	}
	if sides, _ := s.Sides(ctx); len(sides) > 0 { // a record that cannot be looked at has its own finding
		problem := `it holds progress from two sides; "savepoint conflicts" shows them, and "savepoint resolve" keeps one`
		findings = append(findings, Finding{Place: s.Place, Problems: []string{problem}, Loads: "the side in use"})
	}
	if slices.Contains(keys, backup.Mark) {
		findings = append(findings, Finding{Place: s.Place, Problems: []string{backup.ErrUnfinished.Error()}, Loads: "nothing"})
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.key.Space, b.key.Space), strings.Compare(a.key.String(), b.key.String()))
	})
	return findings, err
}

// examineSteadily tells damage from a save in progress, which does not stay the same.
func (s *Store) examineSteadily(ctx context.Context, key storage.Key) Finding {
	const mostLooks, sameLooks, pause = 50, 3, 10 * time.Millisecond
	f := s.examine(ctx, key)
	for looks, same := 1, 1; len(f.Problems) > 0 && same < sameLooks && looks < mostLooks; looks++ {
		time.Sleep(pause)
		last := f
		f = s.examine(ctx, key)
		if same++; !bytes.Equal(f.good, last.good) || !slices.EqualFunc(f.damaged, last.damaged, func(a, b storage.Copy) bool { return bytes.Equal(a.Data, b.Data) }) {
			same = 1
		}
	}
	return f
}

func (s *Store) examine(ctx context.Context, key storage.Key) Finding {
	f := Finding{Place: s.Place, key: key, Record: refOf(key, nil)}
	stored, loadErr := s.Read(ctx, key)
	copies, err := s.Copies(ctx, key)
	switch {
	case errors.Is(loadErr, errs.NotFound):
		return f
	case err != nil || loadErr != nil && !vault.Unreadable(loadErr):
		f.Problems, f.Loads = []string{cmp.Or(err, loadErr).Error()}, "nothing"
		return f
	}
	var loaded *record.Record
	if loadErr == nil {
		loaded, loadErr = parse(stored.Data, ruleOf(key).holds, bare.Limit)
	}
	if loadErr == nil {
		f.good, f.Record = stored.Data, refOf(key, loaded.Header)
	}
	f.standsIn = ruleOf(key).kind == Slot && (stored.Recovered || loadErr != nil)
	mendable := f.sortCopies(copies)
	switch {
	case len(f.Problems) > 0:
	case loadErr != nil:
		f.Problems = []string{loadErr.Error()}
	case stored.Recovered:
		f.Problems = []string{"its newest save is lost: the journal holds changes to a copy that is damaged or gone"}
	}
	if stored.Forked {
		f.Problems = append(f.Problems, `two copies have forked, as after cloud sync from two machines; the one that lost is the version "previous"`)
	}
	if len(f.Problems) > 0 && mendable {
		s.prescribe(ctx, &f, stored.Forked)
	}
	if loadErr == nil {
		// A run that has ended is meant not to load.
		if loadErr = s.checkLoads(ctx, key, loaded, stored.Recovered); loadErr != nil && !errors.Is(loadErr, errs.RunEnded) {
			f.Problems = append(f.Problems, loadErr.Error())
		}
	}
	if len(f.Problems) > 0 {
		f.Loads = describeLoad(loaded, stored.Recovered, loadErr)
	}
	return f
}

func (s *Store) checkLoads(ctx context.Context, key storage.Key, loaded *record.Record, recovered bool) error {
	if ruleOf(key).kind != Slot {
		return nil
	}
	return s.CheckRun(ctx, loaded.Header.GetSlot(), recovered)
}

// sortCopies tells the damaged from the good. Nothing is mended beside a copy
// that a newer build may be able to read.
func (f *Finding) sortCopies(copies []storage.Copy) (mendable bool) {
	mendable = true
	for _, found := range copies {
		if found.Err == nil && (f.good == nil || !bytes.Equal(found.Data, f.good)) {
			if parsed, err := parse(found.Data, ruleOf(f.key).holds, bare.Limit); err != nil {
				found.Err = fmt.Errorf("%q cannot be read: %w", found.Place, err)
			} else if f.good == nil {
				f.good, f.Record = found.Data, refOf(f.key, parsed.Header)
			}
		}
		if found.Err != nil {
			f.Problems, f.damaged = append(f.Problems, found.Err.Error()), append(f.damaged, found)
			mendable = mendable && errors.Is(found.Err, errs.Damaged)
		}
	}
	return mendable
}

func (s *Store) prescribe(ctx context.Context, f *Finding, forked bool) {
	switch {
	case f.good != nil && forked && len(f.damaged) == 0:
		f.Remedy = KeepLoser
	case f.good != nil:
		f.Remedy = FromCopy
		if head, _, _ := record.ParseHead(f.good); f.key.Item == "" {
			f.CommittedWith = s.Queue.Shelf.PartnersSince(f.key, head.Header)
		}
	case f.key.Item != "":
		f.Remedy = Withdraw
	default:
		if version, parsed, err := s.newestSound(ctx, f.key); err == nil {
			f.Remedy, f.From, f.Record = FromHistory, &version, refOf(f.key, parsed.Header)
			f.CommittedWith = s.Queue.Shelf.PartnersSince(f.key, parsed.Header)
		}
	}
}

func describeLoad(loaded *record.Record, recovered bool, err error) string {
	if err != nil {
		return "nothing"
	}
	summary := summarise(record.Head{Header: loaded.Header}, nil)
	text := fmt.Sprintf("revision %d, saved %s", summary.Revision, ShowTime(summary.SavedAt))
	if recovered {
		text += "; a newer save may be lost"
	}
	return text
}

// ShowTime returns a time for people, in their zone.
func ShowTime(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}
