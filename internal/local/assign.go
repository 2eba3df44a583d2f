package local

import (
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
)

// The coordinator's steps. They run one at a time per storage, in the order
// asked. Each returns the load that it started, if any, which the next step
// does not wait for.

// Pass sends a request to the player's profile, or finds one if it has none.
func (r *Roster) Pass(errand Errand, request proto.Message) (*Op, error) {
	s, err := errand.seat()
	if err != nil {
		return nil, err
	}
	if s != nil {
		errand.Search.end(s.Name)
		op := &Op{}
		s.Send(request, errand.Player.Handle, op)
		return op, nil
	}
	switch request.(type) {
	case *messages.RestoreRecord:
		return nil, errs.New(errs.NotFound, "the player has no profile, and so no history; Reload or use one first")
	case *messages.ResetRecord:
		return r.find(errand, true)
	}
	return r.find(errand, false)
}

// seat returns the player's seat, or nil, unless the errand is out of date.
func (e Errand) seat() (*seats.Seat, error) {
	e.Player.mu.Lock()
	defer e.Player.mu.Unlock()
	s, _ := e.Player.Seat()
	if err := e.stale(); err != nil {
		return nil, err
	}
	return s, nil
}

func (e Errand) stale() error {
	if e.Player.Place == GuestPlace {
		if now, err := e.Player.roster.errandAt(GuestPlace); err != nil || now.Home != e.Home {
			return cmp.Or(err, errs.New(errs.SignedOut, "the saving user has changed"))
		}
	}
	return cmp.Or(e.Player.Err(), e.Home.Vault.Err())
}

func (r *Roster) find(errand Errand, reset bool) (*Op, error) {
	profiles := r.Env.Settings.Profiles
	if errand.Guest != "" {
		at := r.address(errand, errand.Guest)
		if !profiles.KeepGuests {
			at.Key = storage.Key{}
		}
		return errand.take(at)
	}
	if profiles.Keys == rules.ByProvider {
		if key, err := r.askProvider(errand); err != nil {
			return nil, err
		} else if key != "" {
			at := r.address(errand, key)
			at.Key, at.Account = names.Account(key), true
			return errand.take(at)
		}
	}
	user, err := r.userKey(errand)
	if err != nil {
		return nil, err
	}
	if profiles.Keys != rules.ByName {
		return errand.take(r.address(errand, user))
	}
	key, err := r.search(errand, user, reset)
	if choice := errand.Search.successor(); choice != nil {
		return choice.Loaded, nil
	} else if err != nil {
		return nil, err
	}
	return errand.take(r.address(errand, key))
}

func (r *Roster) address(errand Errand, key string) seats.Address {
	return seats.Address{Key: names.Local(key), Name: key, Kind: &r.Env.Profile, Parent: errand.Parent}
}

// take seats the player, who has no seat.
func (e Errand) take(at seats.Address) (*Op, error) {
	e.Player.mu.Lock()
	defer e.Player.mu.Unlock()
	if err := e.stale(); err != nil {
		return nil, err
	}
	// A provider's account is taken over as by any join, but not from a neighbour.
	holder := e.Home.HolderOf(at.Key)
	neighbour := slices.ContainsFunc(e.Player.roster.Players(), func(p *Player) bool { return p.Handle == holder })
	op := &Op{}
	if err := e.Home.Seat(e.Player.Handle, at, at.Account && !neighbour, op); err != nil {
		return nil, err
	}
	e.Search.end(at.Name)
	return op, nil
}

// askProvider returns "" where the platform user's profile stands in.
func (r *Roster) askProvider(errand Errand) (key string, err error) {
	const fallback = "; the platform user's profile is used"
	if r.Provider == nil {
		return "", nil // diagnosed at Open
	}
	err = errs.Guard(errs.InvalidInput, "Profiles.Provider", func() error {
		key = r.Provider(errand.Player.Place, errand.Person)
		return nil
	})
	if err != nil {
		return "", err
	}
	if key == "" {
		r.Env.Report.Diagnose(event.ProviderKeyEmpty, "", "Profiles.Provider gave an empty key"+fallback)
	} else if err := names.Check("provider's key", key, names.MaxAccountKey); err != nil {
		r.Env.Report.Diagnose(event.ProviderKeyInvalid, "", "%v"+fallback, err)
		return "", nil
	}
	return key, nil
}

// userKey returns the key of the platform user's own record. In a person's own
// storage that is the one they have, at whichever place it was made: sitting
// down elsewhere must not cost them their progress.
func (r *Roster) userKey(errand Errand) (string, error) {
	own := names.UserKey(errand.Player.Place)
	if r.PerUser == nil {
		return own, nil
	}
	keys, err := errand.Home.Vault.List(errand.Home.Vault.Context(), storage.Local, "")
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

// search returns the named profile for a player who has not chosen this time.
func (r *Roster) search(errand Errand, user string, reset bool) (string, error) {
	choice, err := r.readChoice(errand.Home, user, reset)
	if err != nil {
		return "", err
	}
	existing, err := r.ListNamed(errand.Home)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(existing, func(n rules.Named) bool { return n.Key == choice.key() && !n.InUse }) {
		return choice.key(), nil
	}
	if err := errand.stale(); err != nil || errand.Search.commit() {
		return "", err
	}
	profiles := r.Env.Settings.Profiles
	if full := profiles.CheckRoom(existing); full != nil {
		key := profiles.Reusable(existing)
		if key == "" {
			return "", full
		}
		return key, choice.store(key)
	}
	key := names.NewNamedKey()
	write, err := r.newNamed(key, profiles.NameForNew(existing))
	if err != nil {
		return "", err
	}
	return key, choice.store(key, write)
}

// commit is the point after which a choice no longer ends the search. It
// reports whether one came first.
func (s *Search) commit() (replaced bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finding = false
	return s.replaced != nil
}

// Use switches a player to a named profile. After any failure the player has
// the profile that they had.
func (r *Roster) Use(errand Errand, key string, discard bool) (*Op, error) {
	p, home := errand.Player, errand.Home
	old, err := errand.seat()
	if err == nil && old != nil && old.Name == key {
		return r.Pass(errand, &messages.LoadRecord{})
	}
	if err == nil {
		err = cmp.Or(r.CheckNamed(key), checkFree(home, key))
	}
	if err != nil {
		return nil, err
	}
	user, err := r.userKey(errand)
	if err != nil {
		return nil, err
	}
	choice, err := r.readChoice(home, user, true)
	if err != nil {
		return nil, err
	}
	if old != nil && !discard {
		if err := r.awaitSeat(home, old.Save(event.Leave)); err != nil {
			return nil, err
		}
	}
	if err := choice.store(key); err != nil {
		return nil, err
	}
	p.mu.Lock()
	if err = errand.stale(); err == nil {
		p.StandUp(discard)
	}
	p.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return errand.take(r.address(errand, key))
}

func checkExists(home *seats.Home, key string) error {
	exists, err := home.Vault.Exists(home.Vault.Context(), names.Local(key))
	if err == nil && !exists {
		err = errs.New(errs.NotFound, "there is no named profile %q; take a key from Profiles", key)
	}
	return err
}

func checkFree(home *seats.Home, key string) error {
	if home.HolderOf(names.Local(key)) != nil {
		return errs.New(errs.InUse, "a player has profile %q; they must leave or switch first", key)
	}
	return checkExists(home, key)
}

// NoteUnserved reports a request for a profile that failed before any load.
func (r *Roster) NoteUnserved(errand Errand, err error) {
	if err == nil || errand.Player == nil || errand.stale() != nil {
		return
	}
	r.Env.Report.Loaded(errand.Home.Record(event.Profile, ""), false, err)
	if s, _ := errand.Player.Seat(); s == nil && (errors.Is(err, errs.Damaged) || errors.Is(err, errs.NewerVersion) || errors.Is(err, errs.StorageFailed)) {
		r.Env.Report.Diagnose(event.RecordUnusable, errand.Home.Person+"/"+names.UserKey(errand.Player.Place),
			"%v; the player has no profile until Reload, Reset or UseProfile", err)
	}
}
