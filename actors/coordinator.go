package actors

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/live"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/messages"
)

// GuestPlace is the place of a player without a platform user.
const GuestPlace = -1

// coordinator is the actor that owns the places, the local players, and who has
// which profile. It publishes a roster of them after each message.
type coordinator struct {
	*host
	maker     *storeMaker
	machine   *store
	lifecycle *ref
	game      *ref
	provider  func(place int, person string) string
	published *atomic.Pointer[roster]

	roster
	// first is the first player's profile. One who has left stands in until there
	// is another, so that the game they leave behind is still saved as theirs.
	first *messages.Owner
	told  *messages.PlayersChanged

	// guestPositions are those that guests have been given, in that order.
	guestPositions []int

	assignments []assignment // in the order asked
	serial      uint64       // numbers storages and assignments
}

// person is whoever is signed in at a place.
type person struct {
	id    string
	store *store
}

// player is a local player.
type player struct {
	handle   *live.Handle
	place    int32
	position int // a guest's among the players, which gives them their key
	epoch    uint32
	person   string // for whom their profile was found
	// wasBehind says that another player was first when this one got their profile.
	wasBehind bool
	profile   *messages.Profile // that they have, or nil
	owner     *messages.Owner   // their latest assignment, and what it has found
}

func newCoordinator(s *System, stores *storeMaker, plan Plan) *coordinator {
	co := &coordinator{
		host: s.host, maker: stores, machine: s.machine, lifecycle: &s.lifecycle, game: &s.Game.actor, provider: plan.Provider, published: s.roster,
		roster: roster{keepsApart: stores.perUser != nil, people: map[int32]person{}, savingPlace: int32(plan.PrimaryPlace)},
		serial: machineID, told: &messages.PlayersChanged{},
	}
	if !co.keepsApart {
		co.saving, co.told.Storage = s.machine, machineID
	}
	co.publish()
	return co
}

// Unshare is called before each message, so that a crash can put the state back.
func (co *coordinator) Unshare() {
	co.people, co.signedOut = maps.Clone(co.people), slices.Clone(co.signedOut)
	co.players, co.assignments = slices.Clone(co.players), slices.Clone(co.assignments)
}

func (co *coordinator) Receive(c *actorContext) {
	c.Do(co.publish) // first, so that whoever hears of a change finds it in the roster
	co.players = slices.DeleteFunc(co.players, func(p player) bool { return p.handle.Ended() != nil })
	switch m := c.Message.(type) {
	case *messages.SignIn:
		co.signIn(c, m)
	case *messages.SignOut:
		co.signOutAsked(c, m.GetPlace())
	case *messages.StorageClosed:
		co.signedOut = slices.DeleteFunc(co.signedOut, func(s *store) bool { return s.id == m.GetStorage() })
	case *messages.JoinPlayer:
		co.join(c, m)
	case *messages.PlayerLeft: // they are off the list already
	case *messages.Stopping:
		co.stop(c, c.Err())
		return
	default:
		co.receiveAboutProfiles(c)
	}
	co.reviewSaving(c)
	co.serve(c)
	co.tellGame(c)
}

// findPlayer returns a player that matches, or nil.
func (co *coordinator) findPlayer(match func(player) bool) *player {
	if i := slices.IndexFunc(co.players, match); i >= 0 {
		return &co.players[i]
	}
	return nil
}

func (co *coordinator) playerAt(place int32) *player {
	return co.findPlayer(func(p player) bool { return p.place == place })
}

func (co *coordinator) playerOf(handle *live.Handle) *player {
	return co.findPlayer(func(p player) bool { return p.handle == handle })
}

func (co *coordinator) join(c *actorContext, m *messages.JoinPlayer) {
	switch {
	case m.GetPlace() != GuestPlace && co.playerAt(m.GetPlace()) != nil:
		c.Finish(c.Op, errs.New(errs.InUse, "a player has joined at place %d already; Leave first", m.GetPlace()))
		return
	case len(co.players) > rules.MaxPlace:
		c.Finish(c.Op, errs.New(errs.Overloaded, "there are %d local players already", len(co.players)))
		return
	}
	joined := player{handle: c.Beside.sender, place: m.GetPlace(), wasBehind: len(co.players) > 0}
	if joined.place == GuestPlace {
		joined.position = co.seatGuest()
	}
	co.players = append(co.players, joined)
	c.When(c.Beside.sender.Done(), &messages.PlayerLeft{})
	co.reviewSaving(c)
	request := from(c.Beside.sender, &messages.LoadRecord{}, c.Op)
	if m.GetProfile() != "" {
		request.Message = &messages.UseProfile{Key: m.GetProfile()}
	}
	co.assign(c, request)
}

// seatGuest returns a joining guest's position. A guest who has left is likely to be
// the one who comes back, as when a controller drops out, so their position goes first.
func (co *coordinator) seatGuest() int {
	isFree := func(position int) bool {
		return co.findPlayer(func(p player) bool { return p.place == GuestPlace && p.position == position }) == nil
	}
	if vacated := slices.IndexFunc(co.guestPositions, isFree); vacated >= 0 {
		return co.guestPositions[vacated]
	}
	position := len(co.players)
	for !isFree(position) {
		position++
	}
	co.guestPositions = append(slices.Clip(co.guestPositions), position)
	return position
}

func (co *coordinator) placeOf(id string) (place int32, signedIn bool) {
	for place, who := range co.people {
		if who.id == id {
			return place, true
		}
	}
	return 0, false
}

// signIn puts a person at a place, in place of whoever was there. The request
// ends when their storage is ready, and the player at that place is loaded.
func (co *coordinator) signIn(c *actorContext, m *messages.SignIn) {
	place, id, op := m.GetPlace(), m.GetPerson(), c.Op
	if err := co.Err(); err != nil {
		c.Finish(op, err)
		return
	}
	at, signedIn := co.placeOf(id)
	if co.keepsApart && signedIn && co.people[at].store.vault.Err() != nil {
		co.signOut(c, at) // a sign-out has shut their storage, and its message has not been handled
		signedIn = false
	}
	if co.keepsApart && m.GetByPlatform() && (!signedIn || at != place) {
		if co.signOut(c, place); signedIn {
			co.signOut(c, at)
		}
		signedIn = false
	}
	announce := func() { co.Report.Send(event.SignedIn{Place: int(place), Person: id}) }
	switch err := cmp.Or(CheckPlace(int(place)), names.Check("person", id, names.MaxAccountKey)); {
	case err != nil || co.keepsApart && signedIn && at == place:
		c.Finish(op, err)
	case !co.keepsApart:
		co.people[place] = person{id, co.machine}
		c.Do(announce)
		var loads []*Op
		// The provider's account is the last person's, which this one must not play on.
		if p := co.playerAt(place); p != nil && p.profile != nil && p.person != id && co.Settings.Profiles.Keys == rules.ByProvider {
			co.detach(c, p, false)
			p.wasBehind = p != &co.players[0]
			loads = append(loads, co.findAgain(c, p))
		}
		c.Do(func() { op.Follow(loads...) })
	case signedIn:
		c.Finish(op, errs.New(errs.InUse, "%q is signed in at place %d; sign them out there first", id, at))
	default:
		co.signOut(c, place)
		c.Do(announce)
		steps := []*Op{co.startUser(c, place, id)}
		co.reviewSaving(c)
		if p := co.playerAt(place); p != nil {
			steps = append(steps, co.findAgain(c, p))
		}
		c.Do(func() { op.Follow(steps...) })
	}
}

// startUser returns an operation that ends when the person's storage is ready.
func (co *coordinator) startUser(c *actorContext, place int32, id string) *Op {
	var after *Op // their storage opens only once it has closed from last time
	for _, earlier := range co.signedOut {
		if earlier.person == id {
			after = &earlier.closed
		}
	}
	co.serial++
	s, prepared := co.maker.forPerson(co.serial, place, id, after), &Op{}
	co.people[place] = person{id, s}
	c.Spawn(&s.user)
	c.Do(func() { s.prepare(prepared) })
	return prepared
}

func (co *coordinator) signOutAsked(c *actorContext, place int32) {
	op := c.Op
	switch {
	case co.Err() != nil:
		c.Finish(op, co.Err())
	case co.keepsApart:
		closings := co.signOut(c, place)
		c.Do(func() { op.Follow(closings...) })
	default: // with one folder saving goes on, and this is the end of a session
		c.Do(co.signOutNews(place))
		delete(co.people, place)
		c.Ask(co.lifecycle, &messages.MomentCame{Moment: messages.Moment_MOMENT_SESSION_END}, op)
	}
}

func errSignedOut(place int32) error {
	return errs.New(errs.SignedOut, "the user at place %d has signed out; call SignIn", place)
}

// signOut empties a place, and returns the closing of the storage of whoever was there.
func (co *coordinator) signOut(c *actorContext, place int32) (closings []*Op) {
	s, reason := co.people[place].store, errSignedOut(place)
	if s == nil {
		return nil
	}
	c.Do(func() {
		s.close(reason)
		s.closed.Then(func(err error) {
			if err != nil {
				s.Report.Fail("closing the storage of a user who signed out", err)
			}
		})
	})
	news := co.signOutNews(place)
	if p := co.playerAt(place); p != nil {
		co.clear(c, p, reason)
	}
	delete(co.people, place)
	co.signedOut = append(co.signedOut, s)
	c.Do(news)
	c.Tell(&s.user, &messages.SignOutUser{})
	c.When(&s.closed, &messages.StorageClosed{Storage: s.id})
	co.reviewSaving(c)
	return []*Op{&s.closed}
}

// signOutNews returns the effect that tells of a sign-out, as things stand before it.
func (co *coordinator) signOutNews(place int32) func() {
	who := co.people[place]
	out := event.SignedOut{Place: int(place), Person: who.id, WasSavingUser: co.keepsApart && who.store == co.saving}
	if p := co.playerAt(place); p != nil {
		out.Profile = p.profile.GetAddress().GetName()
	}
	return func() { co.Report.Send(out) }
}

// clear leaves a player with no profile, and nothing of the last one to be seen.
func (co *coordinator) clear(c *actorContext, p *player, reason error) {
	p.epoch++
	p.profile, p.owner, p.wasBehind = nil, nil, p != &co.players[0]
	handle, epoch := p.handle, p.epoch
	c.Do(func() { handle.Clear(epoch, reason) })
}

var errSavingUserChanged = errs.New(errs.SignedOut, "a guest's profile is kept with the saving user, who has changed")

// reviewSaving finds the saving user, and moves the guests' profiles there.
func (co *coordinator) reviewSaving(c *actorContext) {
	if !co.keepsApart || co.Err() != nil {
		return
	}
	// A guest's game stays where it is saved, or a friend who joins it would end its saving.
	stays := len(co.players) > 0 && co.players[0].place == GuestPlace && co.people[co.savingPlace].store != nil
	if first := co.findPlayer(func(p player) bool { return p.place != GuestPlace }); first != nil && !stays && !co.Settings.Users.PrimarySaves {
		co.savingPlace = first.place
	}
	who, place := co.people[co.savingPlace], int(co.savingPlace)
	if who.store == co.saving {
		return
	}
	if co.saving, co.first = who.store, nil; who.store != nil {
		c.Do(func() { co.Report.Send(event.SavingUserChanged{Place: place, Person: who.id}) })
	}
	for i := range co.players {
		if p := &co.players[i]; p.place == GuestPlace && co.Settings.Profiles.KeepGuests {
			co.detach(c, p, false)
			co.clear(c, p, errSavingUserChanged)
			co.findAgain(c, p)
		}
	}
	co.tellGame(c)
}

// tellGame tells the game where slots are kept and who plays first, if that has changed.
func (co *coordinator) tellGame(c *actorContext) {
	if len(co.players) > 0 {
		co.first = co.players[0].owner
	}
	now := &messages.PlayersChanged{First: co.first, MovedUp: len(co.players) > 0 && co.players[0].wasBehind}
	if co.saving != nil {
		now.Storage = co.saving.id
	}
	if now.GetStorage() != co.told.GetStorage() || now.GetFirst() != co.told.GetFirst() {
		co.told = now
		c.Tell(co.game, now)
	}
}

func (co *coordinator) stop(c *actorContext, reason error) {
	for _, p := range co.players {
		c.Do(func() { p.handle.End(reason, true) })
	}
	for _, a := range co.assignments {
		c.Finish(a.Op, reason)
	}
}
