// Package local keeps track of the people at this machine: who is signed in at
// which place, who plays, and with which profile.
package local

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// Op is an operation.
type Op = supervisors.Op

// GuestPlace is the place of a player without a platform user.
const GuestPlace = -1

// Roster is the local players and users. It lives outside the coordinator and
// the user actors, which call its steps.
type Roster struct {
	Env *seats.Env
	// Base gives its values to the stores that open later.
	Base context.Context
	// Root is the storage of accounts and worlds, and with one folder of everything.
	Root *seats.Home
	// PerUser is nil with one folder.
	PerUser      storage.PerUser
	PrimaryPlace int
	// Provider, unless nil, gives a joining player's account key.
	Provider func(place int, person string) string

	Coordinator *supervisors.Actor[Errand]
	StartUser   func(*User) *supervisors.Actor[struct{}]
	// SavingMoved follows each change of the saving user. Either home may be nil.
	SavingMoved func(from, to *seats.Home)
	// SessionEnded is the moment that a sign-out is with one folder.
	SessionEnded func() *Op

	// changing orders joins, leaves, sign-ins and sign-outs, with what they set off.
	changing sync.Mutex

	mu          sync.Mutex
	players     []*Player // in joining order
	users       map[int]*User
	closing     map[string]*seats.Home // each person's last home
	savingPlace int
	saving      *seats.Home
	// lastFirst is who last left as the first player, while lastFirstIn had the slots.
	lastFirst   *Player
	lastFirstIn *seats.Home
	seatWaits   map[*seats.Home]chan struct{}
}

// Errand goes with a request to the coordinator. It is fixed when the request
// is made, so nothing asked before a sign-out reaches the next person.
type Errand struct {
	Home   *seats.Home
	Parent *supervisors.Node
	Player *Player
	Person string
	// Guest is the profile key of a guest.
	Guest  string
	Search *Search
	// Named takes the answer to ListProfiles.
	Named *[]rules.Named
}

// Start readies a roster whose exported fields are set.
func (r *Roster) Start() {
	r.users, r.closing, r.savingPlace = map[int]*User{}, map[string]*seats.Home{}, r.PrimaryPlace
	r.seatWaits = map[*seats.Home]chan struct{}{}
	if r.PerUser == nil {
		r.saving = r.Root
	}
}

// CheckPlace refuses a number that is no user index.
func CheckPlace(place int) error {
	if place < 0 || place > rules.MaxPlace {
		return errs.New(errs.InvalidInput, "%d is no place; give the platform's user index, 0 to %d", place, rules.MaxPlace)
	}
	return nil
}

// Join adds a player at a checked place, or a guest, and starts the search for
// its profile. chosen, unless empty, is the named profile to join into.
func (r *Roster) Join(p *Player, chosen string) {
	r.changing.Lock()
	defer r.changing.Unlock()
	r.mu.Lock()
	var err error
	switch {
	case p.Place != GuestPlace && r.playerAt(p.Place) != nil:
		err = errs.New(errs.InUse, "a player has joined at place %d already; Leave first", p.Place)
	case len(r.players) > rules.MaxPlace:
		err = errs.New(errs.Overloaded, "there are %d local players already", len(r.players))
	default:
		p.roster, p.position = r, r.freePosition()
		r.players = append(r.players, p)
	}
	r.mu.Unlock()
	if err != nil {
		p.End(err)
		return
	}
	r.reviewSaving(p)
	if chosen != "" {
		p.assign("use profile", &messages.UseProfile{Key: chosen})
	} else {
		p.find()
	}
}

// freePosition returns the next position among the players that no guest has.
func (r *Roster) freePosition() int {
	position := len(r.players)
	for slices.ContainsFunc(r.players, func(p *Player) bool { return p.Place == GuestPlace && p.position == position }) {
		position++
	}
	return position
}

func (r *Roster) playerAt(place int) *Player {
	if i := slices.IndexFunc(r.players, func(p *Player) bool { return p.Place == place }); i >= 0 {
		return r.players[i]
	}
	return nil
}

// Leave takes a player out, and releases its profile.
func (r *Roster) Leave(p *Player, discard bool) *Op {
	r.changing.Lock()
	defer r.changing.Unlock()
	op := p.Leave(discard)
	r.reviewSaving(nil)
	return op
}

// Players returns the players, in joining order.
func (r *Roster) Players() []*Player {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.players)
}

// FirstSearch returns the latest search of the first player, for the slots in
// home, or nil. One who has left stands in until there is another there, so
// that the game they leave behind is still saved as theirs.
func (r *Roster) FirstSearch(home *seats.Home) *Search {
	var first *Player
	r.mu.Lock()
	if len(r.players) > 0 && (home == r.saving || r.players[0].Place == GuestPlace) {
		first = r.players[0]
	} else if home == r.lastFirstIn {
		first = r.lastFirst
	}
	r.mu.Unlock()
	if first == nil {
		return nil
	}
	return first.Search()
}

// Homes returns the storages in use, the root first.
func (r *Roster) Homes() []*seats.Home {
	r.mu.Lock()
	defer r.mu.Unlock()
	homes := []*seats.Home{r.Root}
	for _, u := range r.users {
		if u.Home != nil && u.Home != r.Root {
			homes = append(homes, u.Home)
		}
	}
	return homes
}

// Saving returns the storage of the slots.
func (r *Roster) Saving() (*seats.Home, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.saving == nil {
		return nil, errs.New(errs.SignedOut, "slots are kept with the user at place %d, where nobody is signed in", r.savingPlace)
	}
	return r.saving, nil
}

// reviewSaving finds the saving user, and moves there the guests but skip. It
// needs r.changing.
func (r *Roster) reviewSaving(skip *Player) {
	if r.PerUser == nil || r.Env.Err() != nil {
		return
	}
	r.mu.Lock()
	first := slices.IndexFunc(r.players, func(p *Player) bool { return p.Place != GuestPlace })
	if first >= 0 && !r.Env.Settings.Users.PrimarySaves {
		r.savingPlace = r.players[first].Place
	}
	from, to, place := r.saving, (*seats.Home)(nil), r.savingPlace
	if u := r.users[place]; u != nil {
		to = u.Home
	}
	r.saving = to
	r.mu.Unlock()
	if from == to {
		return
	}
	r.announceSaving(place, to)
	r.SavingMoved(from, to)
	for _, p := range r.Players() {
		if p.Place == GuestPlace && p != skip && r.Env.Settings.Profiles.KeepGuests {
			p.mu.Lock()
			p.StandUp(false)
			p.Clear(errs.New(errs.SignedOut, "a guest's profile is kept with the saving user, who has changed"))
			p.mu.Unlock()
			p.find()
		}
	}
}

// errandAt returns where the profiles of a place are.
func (r *Roster) errandAt(place int) (Errand, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if place == GuestPlace {
		if !r.Env.Settings.Profiles.KeepGuests || r.PerUser == nil {
			return Errand{Home: r.Root, Parent: r.Root.Node}, nil
		}
		place = r.savingPlace
	}
	u := r.users[place]
	if u == nil && r.PerUser == nil {
		u = r.addUser(place, "")
	} else if u == nil {
		return Errand{}, errs.New(errs.SignedOut, "nobody is signed in at place %d; call SignIn", place)
	}
	return Errand{Home: u.Home, Parent: &u.actor.Node, Person: u.Person}, nil
}

// HomeAt returns the storage of a place.
func (r *Roster) HomeAt(place int) (*seats.Home, error) {
	if place == GuestPlace {
		return r.Saving()
	}
	errand, err := r.errandAt(place)
	return errand.Home, err
}

// Ask sends the coordinator a request about the named profiles of a place.
func (r *Roster) Ask(place int, verb, subject string, request proto.Message, answer *[]rules.Named) *Op {
	err := cmp.Or(r.Env.Admit(r.Coordinator.Backlog()), CheckPlace(place))
	var errand Errand
	if err == nil {
		errand, err = r.errandAt(place)
	}
	if err != nil {
		return supervisors.Ended(err)
	}
	errand.Named = answer
	op := r.Env.Requests.Begin(verb, subject)
	r.Coordinator.Post(request, op, errand)
	return op
}

// Hurry releases what waits for a storage's preparation, or for the first
// player's search.
func (r *Roster) Hurry() {
	for _, home := range r.Homes() {
		home.Vault.Hurry()
	}
	for _, p := range r.Players() {
		p.Search().Release()
	}
}

// Close ends the players, shuts every storage, and returns their closings.
func (r *Roster) Close(reason error) (closings []*Op) {
	r.changing.Lock()
	defer r.changing.Unlock()
	for _, p := range r.Players() {
		p.End(reason)
	}
	for _, home := range r.Homes() {
		home.Shut(reason)
		closings = append(closings, home.Closed)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, home := range r.closing {
		gone := &Op{}
		home.Closed.Then(func(error) { gone.Finish(nil) }) // reported at the sign-out
		closings = append(closings, gone)
	}
	return closings
}
