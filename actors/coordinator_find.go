package actors

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/history"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/record"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/vault"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// profileFinder does the coordinator's work on a storage, for the user at one
// place. It runs on a pool, and knows only what the coordinator gave it.
type profileFinder struct {
	*store
	place    int
	person   string
	provider func(place int, person string) string
	players  []player
}

// inUse reports whether a player has a profile of this storage.
func (f profileFinder) inUse(key string) bool {
	profile := &messages.Profile{Storage: f.id, Address: localProfile(key)}
	return slices.ContainsFunc(f.players, func(p player) bool { return sameProfile(p.profile, profile) })
}

// own returns the profile that is a joining player's, or nil if they have not
// chosen a named one that is free. A reset goes past a damaged choice.
func (f profileFinder) own(reset bool) (*messages.Address, error) {
	keys := f.Settings.Profiles.Keys
	if keys == rules.ByProvider {
		if key, err := f.askProvider(); err != nil || key != "" {
			return AccountAt(key), err
		}
	}
	if keys != rules.ByName {
		user, err := f.userKey()
		return localProfile(user), err
	}
	choice, err := f.readChoice(reset)
	if err != nil || choice.key == "" {
		return nil, err
	}
	if err := f.checkFree(choice.key); errors.Is(err, errs.InUse) || errors.Is(err, errs.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Another machine's choice becomes this one's, which later choices there then leave
	// alone. A full disk must not keep the player out, and the next join tries again.
	_ = f.storeChoice(choice, choice.key)
	return localProfile(choice.key), nil
}

// provide makes a named profile for a player who has none, or reuses one.
func (f profileFinder) provide() (*messages.Address, error) {
	choice, err := f.readChoice(true)
	if err != nil {
		return nil, err
	}
	existing, err := f.list()
	if err != nil {
		return nil, err
	}
	profiles := f.Settings.Profiles
	if full := profiles.CheckRoom(existing); full != nil {
		key := profiles.Reusable(existing)
		if key == "" {
			return nil, full
		}
		return localProfile(key), f.storeChoice(choice, key)
	}
	key := names.NewNamedKey()
	write, err := f.newNamed(key, profiles.NameForNew(existing))
	if err != nil {
		return nil, err
	}
	return localProfile(key), f.storeChoice(choice, key, write)
}

// use readies a switch from old, which may be nil. After any failure the player
// has the profile that they had.
func (f profileFinder) use(m *messages.UseProfile, old *liveRecord, gameSaved *Op) (*messages.Address, error) {
	if err := f.checkFree(m.GetKey()); err != nil {
		return nil, err
	}
	choice, err := f.readChoice(true)
	if err != nil {
		return nil, err
	}
	if gameSaved != nil {
		// A switch without saving must work on a full disk too. The save stays owed.
		if err := gameSaved.Result(); err != nil && !m.GetDiscard() {
			return nil, err
		}
	}
	if old != nil && !m.GetDiscard() {
		if err := old.askToSave(event.Leave).Result(); err != nil {
			return nil, err
		}
	}
	return localProfile(m.GetKey()), f.storeChoice(choice, m.GetKey())
}

// askProvider returns "" where the platform user's profile stands in.
func (f profileFinder) askProvider() (key string, err error) {
	const fallback = "; the platform user's profile is used"
	if f.provider == nil {
		return "", nil // diagnosed at Open
	}
	err = errs.Guard(errs.InvalidInput, "Profiles.Provider", func() error {
		key = f.provider(f.place, f.person)
		return nil
	})
	if err != nil {
		return "", err
	}
	if key == "" {
		f.Report.Diagnose(event.ProviderKeyEmpty, "", "Profiles.Provider gave an empty key"+fallback)
	} else if err := names.Check("provider's key", key, names.MaxAccountKey); err != nil {
		f.Report.Diagnose(event.ProviderKeyInvalid, "", "%v"+fallback, err)
		return "", nil
	}
	return key, nil
}

// userKey returns the key of the platform user's own record. In a person's own
// storage that is the one they have, at whichever place it was made: sitting
// down elsewhere must not cost them their progress.
func (f profileFinder) userKey() (string, error) {
	own := names.UserKey(f.place)
	if f.id == machineID {
		return own, nil
	}
	keys, err := f.vault.List(f.ctx(), storage.Local, "")
	var found []string
	for _, key := range keys {
		if user, ok := names.UserKeyOf(key); ok {
			found = append(found, user)
		}
	}
	if len(found) == 0 || slices.Contains(found, own) {
		return own, err
	}
	return slices.Min(found), err
}

func (f profileFinder) checkExists(key string) error {
	exists, err := f.vault.Exists(f.ctx(), names.Local(key))
	if err == nil && !exists {
		err = errs.New(errs.NotFound, "there is no named profile %q; take a key from Profiles", key)
	}
	return err
}

func (f profileFinder) checkFree(key string) error {
	if f.inUse(key) {
		return errs.New(errs.InUse, "a player has profile %q; they must leave or switch first", key)
	}
	return f.checkExists(key)
}

// list returns the storage's named profiles, in the order they were made.
func (f profileFinder) list() ([]rules.Named, error) {
	heads, err := f.vault.HeadsIn(f.ctx(), storage.Local, "", func(key storage.Key) bool {
		_, named := names.NamedKeyOf(key)
		return named
	})
	slices.SortFunc(heads, func(a, b vault.Listed) int {
		return cmp.Or(cmp.Compare(a.Header.GetCreatedAt(), b.Header.GetCreatedAt()),
			cmp.Compare(a.Header.GetLabel(), b.Header.GetLabel()), cmp.Compare(a.Key.Name, b.Key.Name))
	})
	named := make([]rules.Named, len(heads))
	for i, head := range heads {
		key, _ := names.NamedKeyOf(head.Key)
		named[i] = rules.Named{Key: key, Name: cmp.Or(head.Header.GetLabel(), key), InUse: f.inUse(key), Err: head.Err}
		if head.Err == nil {
			named[i].SavedAt, named[i].Err = time.Unix(0, head.Header.GetSavedAt()), f.kinds.Profile.Check(head.Header)
		}
	}
	return named, err
}

// newNamed returns the write that makes a profile. Revision 0 says that it has never been played.
func (f profileFinder) newNamed(key, name string) (write storage.Write, err error) {
	header := rules.NextHeader(nil, key, "", f.Clock.Now())
	header.Label, header.Revision = name, 0
	f.kinds.Profile.Stamp(header, nil)
	write.Key = names.Local(key)
	write.Data, err = record.Build(header, nil, record.Body{}, f.kinds.Profile.Limit)
	return write, err
}

func (f profileFinder) create(key, name string) error {
	existing, err := f.list()
	if err = cmp.Or(err, f.Settings.Profiles.CheckRoom(existing)); err != nil {
		return err
	}
	write, err := f.newNamed(key, name)
	if err != nil {
		return err
	}
	return f.queue.Write(write)
}

// visit has the actor of a named profile serve one request.
func (f profileFinder) visit(at *messages.Address, request proto.Message) error {
	if err := f.checkExists(at.GetName()); err != nil {
		return err
	}
	return f.parentOf(at).Ask(request, &Op{}).Result()
}

// choice is a platform user's record, which names their chosen profile. Parts
// in it, from a time when it was their profile, stay as they are.
type choice struct {
	user    string
	stored  record.Record
	damaged bool
	// key is the profile that is chosen, and isOwn says that it was on this machine.
	key   string
	isOwn bool
}

func (f profileFinder) readChoice(overwriteDamaged bool) (*choice, error) {
	user, err := f.userKey()
	if err != nil {
		return nil, err
	}
	c, at := &choice{user: user}, names.Local(user)
	stored, parsed, err := f.vault.Parse(f.ctx(), at, f.kinds.Profile.Limit)
	switch {
	case err == nil:
		c.stored = *parsed
		c.key, c.isOwn = rules.ChosenOn(f.vault.Machine(), parsed.Header)
		f.reportCopies(f.about(event.Profile, user), at, stored, parsed.Header)
	case errors.Is(err, errs.Damaged) && overwriteDamaged:
		c.damaged = true
	case !errors.Is(err, errs.NotFound):
		return nil, fmt.Errorf("reading which profile %q chose: %w", user, err)
	}
	return c, nil
}

// storeChoice commits the choice of key, together with other writes.
func (f profileFinder) storeChoice(c *choice, key string, with ...storage.Write) error {
	if key == c.key && c.isOwn {
		return nil
	}
	at, was := names.Local(c.user), c.stored.Header
	if c.damaged {
		if err := f.queue.Shelf.Keep(at, rules.BeforeReset); err != nil {
			return err
		}
	}
	header := rules.NextHeader(was, c.user, "", f.Clock.Now())
	rules.Choose(f.vault.Machine(), key, header, was)
	if f.kinds.Profile.Stamp(header, nil); was != nil {
		header.DataVersion, header.ReadableBy = was.GetDataVersion(), was.ReadableBy
	}
	pieces, err := record.Build(header, nil, c.stored.Body, f.kinds.Profile.Limit)
	if err == nil {
		err = f.queue.Write(append(with, history.Put(at, pieces...))...)
	}
	return errs.While(err, "storing which profile %q chose", c.user)
}
