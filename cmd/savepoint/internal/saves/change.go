package saves

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

func kindName(kind messages.RecordKind) string { return event.Kind(kind).String() }

// claim keeps servers from a record until the store is closed. A folder's lock does that already.
func (s *Store) claim(key storage.Key) error {
	if !s.IsShared() {
		return nil
	}
	if _, err := s.Claim(s.Context(), key, false); !errors.Is(err, errs.NotFound) && !vault.Unreadable(err) {
		return err
	}
	return nil
}

// replacement returns the write that replaces a record that has been claimed.
func (s *Store) replacement(key storage.Key, pieces ...[]byte) storage.Write {
	write := history.Put(key, pieces...)
	write.Owned = s.IsShared()
	return write
}

func (s *Store) putRecord(key storage.Key, parsed *record.Record, along ...storage.Write) error {
	pieces, err := Pieces(parsed)
	if err != nil {
		return err
	}
	return s.Queue.Write(append(along, s.replacement(key, pieces...))...)
}

// withLedgers calls use with all that may hold the ledger of this place's runs.
func (s *Store) withLedgers(ctx context.Context, use func(...bare.Ledgers) error) error {
	stores := []*Store{s}
	if above, found, err := s.Place.machine(ctx); err != nil {
		return err
	} else if found {
		machine, err := above.Read(ctx)
		if err != nil {
			return err
		}
		defer machine.Close()
		stores = append(stores, machine)
	}
	var all []bare.Ledgers
	for _, store := range stores {
		keys, err := store.List(ctx, storage.Local, "")
		if err != nil {
			return err
		}
		all = append(all, bare.Ledgers{Read: store.Read, Keys: keys})
	}
	return use(all...)
}

// CheckRun refuses a copy of a run that has ended or gone on.
func (s *Store) CheckRun(ctx context.Context, slot *messages.SlotHeader, recovered bool) error {
	if slot.GetRunSave() == 0 {
		return nil
	}
	return s.withLedgers(ctx, func(ledgers ...bare.Ledgers) error {
		run, err := bare.FindRun(ctx, slot, ledgers...)
		return cmp.Or(err, rules.CheckRun(run, slot, recovered))
	})
}

// renew gives a record the header with which it can follow over. A slot keeps
// its place in the order of saves.
func (s *Store) renew(ctx context.Context, parsed *record.Record, over *messages.Header, name string) error {
	slot := parsed.Header.GetSlot()
	parsed.Header = rules.Renewed(parsed.Header, over, name, slot.GetCounter(), time.Now())
	return s.CheckRun(ctx, slot, false)
}

// makeNewest has a slot be the one that Continue loads.
func (s *Store) makeNewest(ctx context.Context, slot *messages.SlotHeader) error {
	if slot == nil {
		return nil
	}
	slots, err := s.Entries(ctx, noProgress, Slot)
	if slot.Counter = 1; len(slots) > 0 {
		slot.Counter += slots[0].slot.GetSlot().GetCounter()
	}
	return err
}

// Pieces returns a record as it is stored and exported.
func Pieces(parsed *record.Record) ([][]byte, error) {
	body, err := parsed.Body.Plain()
	if err != nil {
		return nil, err
	}
	return record.Build(parsed.Header, parsed.Thumbnail, body, bare.Limit)
}

// Import stores an exported slot under a name that is free. profile, unless
// empty, is the key or name of the profile whose save it becomes.
func (s *Store) Import(ctx context.Context, parsed *record.Record, slot, profile string) error {
	if err := s.renew(ctx, parsed, nil, slot); err != nil {
		return err
	}
	details := parsed.Header.GetSlot()
	owner, err := s.ownerForImport(ctx, profile, details.GetProfileKey())
	if err != nil {
		return err
	}
	details.Kind, details.ProfileKey = messages.SlotKind_SLOT_KIND_IMPORTED, owner
	key, err := s.recordForImport(ctx, slot, details)
	if err != nil {
		return err
	}
	if err := s.makeNewest(ctx, details); err != nil {
		return err
	}
	pieces, err := Pieces(parsed)
	if err != nil {
		return err
	}
	if err := rules.CheckSharedHeader(len(pieces[0])); err != nil {
		return err
	}
	err = s.Queue.Write(storage.Write{Key: key, Base: storage.Absent, Data: pieces})
	if errors.Is(err, errs.Conflict) {
		return errs.New(errs.SlotExists, "%q is taken, and an import never overwrites; give another name", slot)
	}
	return err
}

// ownerForImport returns the key of the profile whose save an import becomes. A named
// profile of another machine has none here, and nobody would find its slot.
func (s *Store) ownerForImport(ctx context.Context, asked, exporter string) (string, error) {
	profiles, err := s.Entries(ctx, noProgress, Profile)
	if err != nil {
		return "", err
	}
	profiles = slices.DeleteFunc(profiles, func(e Entry) bool { return !names.IsNamedKey(e.Record.Name) })
	owner := cmp.Or(asked, exporter)
	meant := slices.DeleteFunc(slices.Clone(profiles), func(e Entry) bool {
		return e.Record.Name != owner && (asked == "" || e.Label != asked)
	})
	switch {
	case len(meant) > 0:
	case asked != "" || !names.IsNamedKey(exporter):
		return owner, nil
	case len(profiles) == 0:
		return "", nil
	default:
		meant = profiles
	}
	if len(meant) > 1 {
		return "", errs.New(errs.InvalidInput, `it could become the save of %d profiles here; choose with --profile, and a key that "savepoint ls" shows`, len(meant))
	}
	return meant[0].Record.Name, nil
}

// recordForImport returns the record that a game would look in for an imported slot. Only
// the form of its profile's key tells whether that game's profiles have their own slots.
func (s *Store) recordForImport(ctx context.Context, slot string, details *messages.SlotHeader) (storage.Key, error) {
	plain, owner := names.Slot(slot), details.GetProfileKey()
	if _, isAccount := names.SlotAccount(owner); !isAccount && !names.IsNamedKey(owner) {
		return plain, nil
	}
	details.Own = true
	head, err := s.Head(ctx, plain, false)
	switch there := head.Header.GetSlot().GetProfileKey(); {
	case errors.Is(err, errs.NotFound), err == nil && there != owner && there != "":
		return names.OwnSlot(slot, owner), nil
	case vault.Unreadable(err):
		return plain, nil
	}
	return plain, err // which is taken
}

// CheckImport refuses what could be imported into no store.
func CheckImport(parsed *record.Record, slot string) error {
	if kind := parsed.Header.GetKind(); kind != messages.RecordKind_RECORD_KIND_SLOT {
		return errs.New(errs.InvalidInput, "it is a %s, and only slots can be imported", kindName(kind))
	}
	return rules.CheckOwnSlot(slot)
}

// Restoring is what a restore will do besides putting its version back.
type Restoring struct {
	SavedAt time.Time `json:"-"`
	// CommittedWith is as in event.Restored.
	CommittedWith []string `json:"committedWith,omitempty"`
	// LettersBack counts the backup's waiting letters that come again, and
	// LettersUnreadable those that cannot.
	LettersBack       int `json:"lettersBack,omitempty"`
	LettersUnreadable int `json:"lettersUnreadable,omitempty"`
	// WasErased says that the account is gone because it was erased, which only a plain copy can undo.
	WasErased bool `json:"wasErased,omitempty"`
}

// Restore puts back a version from this store or a backup of it, and what the
// record held into history.
func (s *Store) Restore(ctx context.Context, r Record, from *Store, id string, confirm func(Restoring) error) error {
	if id == Current && from == s || r.Key.Item != "" || r.Key == names.Ledger {
		return errs.New(errs.InvalidInput, `only an earlier version of a slot, profile, world or the settings can be restored; "savepoint history" lists them`)
	}
	if err := s.claim(r.Key); err != nil {
		return err
	}
	if err := s.checkNotErased(ctx, r); err != nil {
		return err
	}
	var parsed *record.Record
	err := s.asSelf(func() (err error) { // a backup need not be the owner's to read
		parsed, err = from.Load(ctx, r.Key, id)
		return err
	})
	if err == nil && from != s {
		err = s.Queue.Shelf.CheckRestorable(ctx, r.Key, parsed.Header)
	}
	if err != nil {
		return err
	}
	letters, unreadable, err := s.lettersIn(ctx, from, r.Key)
	if err != nil {
		return err
	}
	last := s.Queue.Shelf.LastRevision(r.Key)
	mail, err := s.Queue.Shelf.RestoreMail(ctx, r.Key, parsed.Header, last, letters)
	if err != nil {
		return err
	}
	plan := Restoring{CommittedWith: s.Queue.Shelf.PartnersSince(r.Key, parsed.Header), LettersUnreadable: unreadable}
	if exists, err := s.Exists(ctx, r.Key); err == nil && !exists && r.Key.Space == storage.Accounts && r.Place.backup == nil {
		plan.WasErased, _ = s.Exists(ctx, names.ErasedMark(r.Key)) // it is only for a warning
	}
	for _, write := range mail {
		if !write.Delete {
			plan.LettersBack++
		}
	}
	if err := s.makeNext(ctx, r.Key, parsed); err != nil {
		return err
	}
	parsed.Header.Revision = max(parsed.Header.GetRevision(), last+1)
	if err := s.makeNewest(ctx, parsed.Header.GetSlot()); err != nil {
		return err
	}
	plan.SavedAt = summarise(record.Head{Header: parsed.Header}, nil).SavedAt
	if err := confirm(plan); err != nil {
		return err
	}
	if err := s.Queue.Shelf.Keep(r.Key, rules.BeforeRestore); err != nil {
		return err
	}
	return s.putRecord(r.Key, parsed, mail...)
}

// makeNext turns a version into the record's next. Its ledger stays that
// of the latest version that can be read.
func (s *Store) makeNext(ctx context.Context, key storage.Key, parsed *record.Record) error {
	_, latest, err := s.newestSound(ctx, key)
	if errors.Is(err, errs.Damaged) {
		latest = new(*parsed) // all that is left is in the backup
	} else if err != nil {
		return err
	}
	// A header can outlive its body.
	over := latest.Header
	if head, err := s.Head(ctx, key, false); err == nil && head.Header.GetKind() == over.GetKind() {
		over = head.Header
	}
	name := over.GetName()
	if rule := ruleOf(key); rule.keyOf != nil && rule.keyOf(name) != key && !rules.IsOwnSlot(key, over) {
		name = refOf(key, parsed.Header).Name
	}
	return s.renew(ctx, parsed, over, name)
}

// newestSound returns the first of a record's versions that passes every check.
func (s *Store) newestSound(ctx context.Context, key storage.Key) (Version, *record.Record, error) {
	versions, err := s.Versions(ctx, key)
	if err != nil {
		return Version{}, nil, err
	}
	for _, version := range versions {
		if parsed, err := s.Load(ctx, key, version.ID); !errors.Is(err, errs.Damaged) && !errors.Is(err, errs.NotFound) {
			return version, parsed, err
		}
	}
	return Version{}, nil, errs.New(errs.Damaged, "no copy of it and no version in its history can be read; restore it --from a backup")
}

// Erased counts what an erase removed besides the record.
type Erased struct {
	Versions int `json:"versions"`
	Letters  int `json:"letters"`
	Slots    int `json:"slots,omitempty"`
	// Unmarked says that a full disk had no room for the note that the account was erased.
	Unmarked bool `json:"unmarked,omitempty"`
}

// Erase removes a record, its history and its mail, and what lingers of them in a journal.
// change, unless nil, is logged with that.
func (s *Store) Erase(r Record, change *messages.Change, confirm func(Erased) error) (erased Erased, err error) {
	if err := s.claim(r.Key); err != nil {
		return erased, err
	}
	erasure := func() (writes []storage.Write, err error) {
		if writes, erased = history.Remove(r.Key), (Erased{}); r.Key.Item == "" {
			writes, err = s.Queue.Shelf.Erase(r.Key)
		}
		for i, write := range writes {
			switch {
			case write.Key == r.Key:
				writes[i].Owned = s.IsShared()
			case write.Key.Space == storage.Local:
				erased.Slots++
			case write.Key.Space == storage.Mail:
				erased.Letters++
			case history.IsVersion(write.Key) && (write.Key.Name == r.Key.Name || r.Key.Space == storage.Local): // autosave slots share a history
				erased.Versions++
			}
		}
		return writes, err
	}
	if _, err := erasure(); err != nil {
		return erased, err
	}
	if err := confirm(erased); err != nil {
		return erased, err
	}
	logged, err := s.Queue.Shelf.LogErasure(change)
	if err != nil {
		return erased, err
	}
	// Letters may have arrived while the question waited.
	writes, err := erasure()
	if err != nil {
		return erased, err
	}
	unmarked, err := s.Queue.Shelf.PurgeErased(r.Key, append(writes, logged...), time.Now())
	erased.Unmarked = unmarked != nil
	return erased, err
}

// SetAside returns the files of damaged journals that are kept in a folder.
func (p Place) SetAside() (paths []string) {
	entries, _ := os.ReadDir(p.Dir) // a database has none
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), p.Prefix+"@damaged-") {
			paths = append(paths, filepath.Join(p.Dir, entry.Name()))
		}
	}
	return paths
}
