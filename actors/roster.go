package actors

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// roster is the part of its state that the coordinator publishes a copy of.
type roster struct {
	stores     []*store // in use, the machine's first
	signedOut  []*store // that are still closing
	keepsApart bool
	people     map[int32]person // by place
	players    []player         // in the order that they joined
	// saving is the storage of the slots, or nil; savingPlace is whose that is.
	saving      *store
	savingPlace int32
	searching   bool // for some player's profile
}

func (co *coordinator) publish() {
	co.stores, co.searching = []*store{co.machine}, len(co.assignments) > 0
	for _, who := range co.people {
		if who.store != co.machine {
			co.stores = append(co.stores, who.store)
		}
	}
	co.published.Store(new(co.roster))
}

// numbered returns a storage that is in use, or nil.
func (r *roster) numbered(id uint64) *store {
	if i := slices.IndexFunc(r.stores, func(s *store) bool { return s.id == id }); i >= 0 {
		return r.stores[i]
	}
	return nil
}

func (r *roster) allSlots() (all []*slots) {
	for _, s := range r.stores {
		if s.slots != nil {
			all = append(all, s.slots)
		}
	}
	return all
}

// recordOf returns a stored profile that is in memory, or nil.
func (r *roster) recordOf(profile *messages.Profile) *liveRecord {
	if s := r.numbered(profile.GetStorage()); s != nil {
		return s.find(keyOf(profile.GetAddress()))
	}
	return nil
}

// storedPlayers returns the local players' profiles that are loaded, and not just kept in memory.
func (r *roster) storedPlayers() (stored []*liveRecord) {
	for _, p := range r.players {
		if record := readyRecord(p.handle); record != nil && record.Queue != nil {
			stored = append(stored, record)
		}
	}
	return stored
}

func (r *roster) errNoSavingUser() error {
	return errs.New(errs.SignedOut, "slots are kept with the user at place %d, where nobody is signed in", r.savingPlace)
}

// storeAt returns the storage of a place, or for GuestPlace that of the slots.
func (r *roster) storeAt(place int32) (*store, error) {
	switch {
	case !r.keepsApart:
		return r.stores[0], nil
	case place == GuestPlace && r.saving == nil:
		return nil, r.errNoSavingUser()
	case place == GuestPlace:
		return r.saving, nil
	case r.people[place].store == nil:
		return nil, errs.New(errs.SignedOut, "nobody is signed in at place %d; call SignIn", place)
	}
	return r.people[place].store, nil
}

// The rest of this file is the game's calls to the coordinator.

// CheckPlace refuses a number that is no user index.
func CheckPlace(place int) error {
	if place < 0 || place > rules.MaxPlace {
		return errs.New(errs.InvalidInput, "%d is no place; give the platform's user index, 0 to %d", place, rules.MaxPlace)
	}
	return nil
}

// Coordinate sends the coordinator a request, unless fault is set. sender may be nil.
func (s *System) Coordinate(sender *live.Handle, verb, subject string, request proto.Message, fault error) *Op {
	if err := cmp.Or(s.admit(), fault); err != nil {
		return supervisors.Ended(err)
	}
	return s.callCoordinator(from(sender, request, s.requests.Begin(verb, subject)))
}

// callCoordinator also lets the game actor catch up, so that InPlay shows the result.
func (s *System) callCoordinator(request envelope) *Op {
	s.coordinator.Call(request)
	s.Game.actor.Settle()
	return request.Op
}

// JoinLocal adds a local player, and starts the search for their profile.
func (s *System) JoinLocal(handle *live.Handle, subject string, request *messages.JoinPlayer, fault error) {
	if op := s.Coordinate(handle, "find the profile of", subject, request, fault); handle.Loaded() == nil {
		handle.End(op.Err(), true)
	}
}

// LeaveLocal is Leave for a local player, whose place is free when it returns.
func (s *System) LeaveLocal(handle *live.Handle, discard bool) *Op {
	op := s.Leave(handle, discard)
	s.callCoordinator(envelope{Message: &messages.PlayerLeft{}})
	return op
}

// SignIn puts a person at a place.
func (s *System) SignIn(place int, person string, byPlatform bool) *Op {
	if err := cmp.Or(s.Err(), CheckPlace(place)); err != nil {
		return supervisors.Ended(err)
	}
	request := &messages.SignIn{Place: int32(place), Person: person, ByPlatform: byPlatform}
	return s.callCoordinator(envelope{Message: request, Op: s.requests.Begin("sign in", person)})
}

// SignOut empties a place. Its Op ends when the person's storage is closed.
func (s *System) SignOut(place int) *Op {
	if err := cmp.Or(s.Err(), CheckPlace(place)); err != nil {
		return supervisors.Ended(err)
	}
	roster := s.roster.Load()
	who := roster.people[int32(place)]
	if roster.keepsApart && who.store != nil {
		who.store.shut(errSignedOut(int32(place))) // at once, whatever the coordinator is busy with
	}
	return s.callCoordinator(envelope{Message: &messages.SignOut{Place: int32(place)}, Op: s.requests.Begin("sign out", who.id)})
}

// SettingsAt returns the settings in the storage of a place, or for GuestPlace in that of the slots.
func (s *System) SettingsAt(place int) *live.Handle {
	store, err := s.roster.Load().storeAt(int32(place))
	if err != nil {
		refused := &live.Handle{Shared: &s.Shared}
		refused.End(err, true)
		return refused
	}
	return &store.settings
}

// FreeBytes returns the room left in the storage of the slots, or nil if it cannot tell.
func (s *System) FreeBytes(ctx context.Context) (*uint64, error) {
	store, err := s.roster.Load().storeAt(GuestPlace)
	if err != nil {
		return nil, err
	}
	return store.vault.FreeBytes(ctx)
}

// NamedProfiles returns those of a place, after what was asked before. What waits
// for Poll is not waited for: the caller may be the goroutine that polls.
func (s *System) NamedProfiles(ctx context.Context, place int) ([]rules.Named, error) {
	if err := cmp.Or(s.Err(), CheckPlace(place)); err != nil {
		return nil, err
	}
	store, err := s.roster.Load().storeAt(int32(place))
	if err != nil {
		return nil, err
	}
	await := func(pastHooks bool) *Op {
		return s.Coordinate(nil, "list the profiles", "", &messages.AwaitProfiles{Place: int32(place), PastHooks: pastHooks}, nil)
	}
	op := await(false)
	select {
	case <-op.Done():
	case <-ctx.Done():
	case <-s.Polls.Waiting():
		op = await(true)
	}
	if err := op.Wait(ctx); err != nil {
		return nil, err
	}
	return profileFinder{store: store, players: s.roster.Load().players}.list()
}
