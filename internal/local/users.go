package local

import (
	"cmp"

	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/names"
	"github.com/savepoint-runtime/savepoint/internal/seats"
	"github.com/savepoint-runtime/savepoint/messages"
	"github.com/savepoint-runtime/savepoint/supervisors"
)

// User is a place, and where users are kept apart one person's stay at it.
type User struct {
	Place  int
	Person string
	Home   *seats.Home
	actor  *supervisors.Actor[struct{}]
}

// addUser needs r.mu.
func (r *Roster) addUser(place int, person string) *User {
	u := &User{Place: place, Person: person, Home: r.Root}
	u.actor = r.StartUser(u)
	if r.PerUser != nil {
		var after *Op
		if last := r.closing[person]; last != nil {
			after = last.Closed
		}
		u.Home = seats.NewHome(r.Base, r.Env, r.PerUser.ForUser(person), person, after)
		u.Home.Start(&u.actor.Node)
	}
	r.users[place] = u
	return u
}

// SignIn puts a person at a place, signing out whoever was there. Its Op ends
// when their storage is ready, and the player at that place is loaded.
func (r *Roster) SignIn(place int, person string) *Op {
	r.changing.Lock()
	defer r.changing.Unlock()
	return r.signIn(place, person)
}

// Arrive is SignIn on the platform's word, which is a fact: the person has left
// any other place, and even if they are refused, whoever was here has gone.
func (r *Roster) Arrive(place int, person string) *Op {
	r.changing.Lock()
	defer r.changing.Unlock()
	if at := r.placeOf(person); r.PerUser != nil && r.Env.Err() == nil && at != place {
		r.signOut(place)
		r.signOut(at)
	}
	return r.signIn(place, person)
}

// signIn needs r.changing.
func (r *Roster) signIn(place int, person string) *Op {
	if err := cmp.Or(r.Env.Err(), CheckPlace(place), names.Check("person", person, names.MaxAccountKey)); err != nil {
		return supervisors.Ended(err)
	}
	if r.PerUser == nil {
		r.errandAt(place) //nolint:errcheck // With one folder every place has a storage.
		r.mu.Lock()
		r.users[place].Person = person
		r.mu.Unlock()
		r.Env.Report.Send(event.SignedIn{Place: place, Person: person})
		return supervisors.Ended(nil)
	}
	switch at := r.placeOf(person); at {
	case place:
		return supervisors.Ended(nil)
	case GuestPlace:
	default:
		return supervisors.Ended(errs.New(errs.InUse, "%q is signed in at place %d; sign them out there first", person, at))
	}
	r.signOut(place)

	r.mu.Lock()
	u, p := r.addUser(place, person), r.playerAt(place)
	r.mu.Unlock()
	r.Env.Report.Send(event.SignedIn{Place: place, Person: person})
	op, prepared := r.Env.Requests.Begin("sign in", person), &Op{}
	u.actor.Post(&messages.PrepareUser{}, prepared, struct{}{})
	r.reviewSaving(nil)
	steps := []*Op{prepared}
	if p != nil {
		steps = append(steps, p.find())
	}
	op.Follow(steps...)
	return op
}

func (r *Roster) placeOf(person string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	for place, u := range r.users {
		if u.Person == person {
			return place
		}
	}
	return GuestPlace
}

// Prepare is the user actor's step that readies the storage. Its own records
// failing to load does not fail the sign-in.
func (u *User) Prepare(op *Op) {
	u.Home.Loaded().Then(func(loadErr error) {
		if loadErr == nil {
			op.Finish(nil)
		} else {
			op.Finish(u.Home.Vault.Trouble())
		}
	})
}

// Stop is the user actor's step that ends it and its children.
func (u *User) Stop(op *Op) {
	u.actor.Stop(u.Home.Vault.Err())
	u.Home.Closed.Then(op.Finish)
}

// SignOut empties a place. Its Op ends when the person's storage is closed.
func (r *Roster) SignOut(place int) *Op {
	r.changing.Lock()
	defer r.changing.Unlock()
	if err := cmp.Or(r.Env.Err(), CheckPlace(place)); err != nil {
		return supervisors.Ended(err)
	}
	if r.PerUser != nil {
		return r.signOut(place)
	}
	r.mu.Lock()
	out := r.describeSignOut(place)
	if u := r.users[place]; u != nil {
		u.Person = ""
	}
	r.mu.Unlock()
	r.Env.Report.Send(out)
	return r.SessionEnded()
}

// describeSignOut needs r.mu.
func (r *Roster) describeSignOut(place int) event.SignedOut {
	out := event.SignedOut{Place: place}
	if u := r.users[place]; u != nil {
		out.Person, out.WasSavingUser = u.Person, r.PerUser != nil && u.Home == r.saving
	}
	if p := r.playerAt(place); p != nil {
		out.Profile = p.Name()
	}
	return out
}

// signOut needs r.changing.
func (r *Roster) signOut(place int) *Op {
	r.mu.Lock()
	u, p, out := r.users[place], r.playerAt(place), r.describeSignOut(place)
	if u == nil {
		r.mu.Unlock()
		return supervisors.Ended(nil)
	}
	delete(r.users, place)
	r.closing[u.Person] = u.Home
	r.mu.Unlock()

	reason := errs.New(errs.SignedOut, "the user at place %d has signed out; call SignIn", place)
	u.Home.Shut(reason)
	if p != nil {
		p.mu.Lock()
		p.Clear(reason)
		p.forgetSearch()
		p.mu.Unlock()
	}
	u.Home.Closed.Then(func(err error) { r.closed(u, err) })
	r.Env.Report.Send(out)
	r.reviewSaving(nil)
	op := r.Env.Requests.Begin("sign out", u.Person)
	u.actor.Post(&messages.SignOutUser{}, op, struct{}{})
	return op
}

func (r *Roster) closed(u *User, err error) {
	if err != nil {
		r.Env.Report.Fail("closing the storage of a user who signed out", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.seatWaits, u.Home)
	if r.closing[u.Person] == u.Home {
		delete(r.closing, u.Person)
	}
}

func (r *Roster) announceSaving(place int, to *seats.Home) {
	if to != nil {
		r.Env.Report.Send(event.SavingUserChanged{Place: place, Person: to.Person})
	}
}
