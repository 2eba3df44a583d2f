package saves

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/savepoint-runtime/savepoint/internal/backup"
	"github.com/savepoint-runtime/savepoint/internal/backup/bare"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// Store is a place that is open.
type Store struct {
	Place Place
	*bare.Store

	mu          sync.Mutex
	journal     []error
	hasConflict bool
	// becomeSelf, unless nil, ends acting as the folder's owner.
	becomeSelf func() error
}

// Read opens the place without writing or locking anything.
func (p Place) Read(ctx context.Context) (*Store, error) { return p.open(ctx, true) }

// Change opens the place for writing. A folder that a game has open is ErrInUse.
func (p Place) Change(ctx context.Context) (*Store, error) {
	becomeSelf, err := actAsOwner(p.Dir)
	if err != nil {
		return nil, errs.New(errs.StorageFailed, "acting as the owner of %q: %w; run the command as that user", p.Dir, err)
	}
	s, err := p.open(ctx, false)
	if err == nil {
		s.becomeSelf = becomeSelf
	} else {
		err = errors.Join(err, becomeSelf())
	}
	if errors.Is(err, errs.InUse) {
		return nil, errs.New(errs.InUse, "a game or another command has the saves in %q open; close it, then try again", p.Dir)
	}
	return s, err
}

// Close closes the store.
func (s *Store) Close() error {
	err := s.Store.Close()
	if s.becomeSelf != nil {
		err = errors.Join(err, s.becomeSelf())
	}
	return err
}

// asSelf runs read, which must not write, with the rights that the tool was started with.
func (s *Store) asSelf(read func() error) (err error) {
	if s.becomeSelf == nil {
		return read()
	}
	if err = s.becomeSelf(); err == nil {
		err = read()
	}
	_, failed := actAsOwner(s.Place.Dir)
	return errors.Join(err, failed)
}

func (p Place) open(ctx context.Context, readOnly bool) (s *Store, err error) {
	s = &Store{Place: p}
	store := p.Store()
	if readOnly && p.isClosedFolder() {
		store = closedFolder{folder.New(p.Dir)}
	}
	s.Store, err = bare.Open(ctx, store, storage.Options{Namespace: p.Prefix, ReadOnly: readOnly, Notify: s.notice})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) notice(notice storage.Notice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if notice.Kind == storage.JournalDamaged {
		s.journal = append(s.journal, notice.Err)
	}
	s.hasConflict = s.hasConflict || notice.Kind == storage.Conflicted
}

// leftOut returns the reasons why a copy of the store lacks saves that were made.
func (s *Store) leftOut() []error {
	reasons := s.JournalDamage()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hasConflict {
		reasons = append(reasons, errors.New(`the folder has a conflict, and only the side in use is taken; see "savepoint conflicts"`))
	}
	return reasons
}

// JournalDamage returns what the store has found wrong with its journal so far.
func (s *Store) JournalDamage() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.journal)
}

// Warnings returns the reasons why the store may lack saves that were made.
func (s *Store) Warnings(ctx context.Context) []error {
	warnings := s.JournalDamage()
	if unfinished, _ := s.Exists(ctx, backup.Mark); unfinished {
		warnings = append(warnings, backup.ErrUnfinished)
	}
	return warnings
}

// Record is a record's address. It may be gone, with only its history or mail left.
type Record struct {
	Place Place
	Ref   Ref
	Key   storage.Key
}

// String returns what chooses the record on a command line.
func (r Record) String() string { return fmt.Sprintf("%s %s", r.Place, r.Ref) }

// Find returns the one record that ref means among places.
func Find(ctx context.Context, places []Place, ref Ref) (Record, error) {
	var found []Record
	for _, place := range places {
		s, err := place.Read(ctx)
		if err != nil {
			return Record{}, err
		}
		here, err := s.find(ctx, ref)
		if len(here) == 0 && err == nil {
			here, err = s.findNamedProfiles(ctx, ref)
		}
		if len(here) == 0 && err == nil {
			here, err = s.findOwnSlots(ctx, ref)
		}
		if err = errors.Join(err, s.Close()); err != nil {
			return Record{}, err
		}
		found = append(found, here...)
	}
	switch len(found) {
	case 0:
		return Record{}, errs.New(errs.NotFound, `there is no %s called %q; "savepoint ls" lists them`, ref.kindOrRecord(), ref.Name)
	case 1:
		return found[0], nil
	}
	return Record{}, errs.New(errs.InvalidInput, "%q could be several records; choose with %s", ref.Name, choices(found))
}

// CheckMeans refuses a name that leads to one record in a backup, and to another in the
// store, as that of a slot does which another profile has made since.
func CheckMeans(ctx context.Context, store Place, ref Ref, inBackup Record) error {
	here, err := Find(ctx, []Place{store}, ref)
	if errors.Is(err, errs.NotFound) {
		return nil
	} else if err != nil || here.Key == inBackup.Key {
		return err
	}
	return errs.New(errs.InvalidInput, "%q is another record in the backup than in the store; to restore the backup's, give %s", ref.Name, Ref{Stored, inBackup.Key.Name})
}

func (r Ref) kindOrRecord() Kind {
	if r.Kind == "" {
		return Stored
	}
	return r.Kind
}

func (s *Store) find(ctx context.Context, ref Ref) (found []Record, err error) {
	for _, key := range ref.keys() {
		head, err := s.Head(ctx, key, false)
		if errors.Is(err, errs.InvalidInput) {
			continue // no record can have such a key
		}
		if errors.Is(err, errs.NotFound) {
			if left, err := s.hasRemains(key); err != nil {
				return nil, err
			} else if !left {
				continue
			}
		}
		named := refOf(key, head.Header)
		if named.Kind == Stored && ref.Kind != Stored {
			named = Ref{ruleOf(key).kind, ref.Name}
		}
		found = append(found, Record{s.Place, named, key})
	}
	return found, nil
}

// findNamedProfiles goes by the name that a player knows, in place of the key.
func (s *Store) findNamedProfiles(ctx context.Context, ref Ref) (found []Record, err error) {
	if ref.Name == "" || ref.Kind != "" && ref.Kind != Profile {
		return nil, nil
	}
	profiles, err := s.Entries(ctx, noProgress, Profile)
	for _, profile := range profiles {
		if profile.Label == ref.Name {
			found = append(found, Record{s.Place, profile.Record, names.Local(profile.Name)})
		}
	}
	return found, err
}

// findOwnSlots finds the slots that profiles have under a name. It tries each profile
// and not each header, since such a slot may be damaged, or have only its history left.
func (s *Store) findOwnSlots(ctx context.Context, ref Ref) (found []Record, err error) {
	if ref.Name == "" || ref.Kind != "" && ref.Kind != Slot {
		return nil, nil
	}
	entries, err := s.Entries(ctx, noProgress, Slot, Profile)
	if err != nil {
		return nil, err
	}
	var owners []string
	for _, entry := range entries {
		if entry.Kind == Slot {
			owners = append(owners, entry.slot.GetSlot().GetProfileKey())
		} else {
			owners = append(owners, entry.Record.Name)
		}
	}
	slices.Sort(owners)
	for _, owner := range slices.Compact(owners) {
		id, _ := names.SlotStem(names.OwnSlot(ref.Name, owner))
		theirs, err := s.find(ctx, Ref{Slot, id})
		if err != nil {
			return nil, err
		}
		found = append(found, theirs...)
	}
	if len(found) == 1 {
		found[0].Ref = Ref{Slot, ref.Name}
	}
	return found, nil
}

func (s *Store) hasRemains(key storage.Key) (bool, error) {
	if key.Item != "" {
		return false, nil
	}
	writes, err := s.Queue.Shelf.Erase(key)
	return slices.ContainsFunc(writes, func(w storage.Write) bool { return w.Key != key && w.Base != storage.Absent }), err
}
