package chaos

import (
	"slices"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

const places = 16

// people is who is at the machine, and what they hold.
type people struct {
	at    [places]string
	seats []*seat // of this process, in joining order
	// savingPlace is that of the user who has the slots.
	savingPlace int
	// moves counts the changes of that user, and profileChanges the commands that
	// may have changed the first player's profile.
	moves, profileChanges int
	unstored              int // counts the records that are never stored
}

// seat is a player's or a world's handle.
type seat struct {
	sim.Member
	// fixed is the record that it must have, where no search decides that.
	fixed *record
	// holds is the record that it showed after the last command, or nil.
	holds *record
	// leaving says that it has been asked to leave. With hooks it is not Done until later.
	leaving bool
}

func (p *people) emptySeats() { p.seats, p.savingPlace = nil, 0 }

func (s *seat) isLocal() bool {
	return (s.Guest || s.Place >= 0) && !s.leaving && s.Player.Err() == nil
}

// seat returns the handle that a name stands for now, or nil.
func (p *people) seat(name string) *seat {
	for _, s := range slices.Backward(p.seats) {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// storageAt returns whose storage serves a place.
func (j *judge) storageAt(place int) string {
	if j.session.Setup().OneFolder {
		return ""
	}
	return j.at[place]
}

func (j *judge) savingUser() string { return j.storageAt(j.savingPlace) }

func (j *judge) record(person, name string) *record {
	at := id{person, name}
	if j.records[at] == nil {
		j.records[at] = newRecord(at)
	}
	return j.records[at]
}

func (j *judge) account(key string) *record { return j.record("", "account "+key) }

const (
	unstoredPrefix = "unstored record "
	localPrefix    = "profile "
)

func (r *record) isStored() bool { return !strings.HasPrefix(r.name, unstoredPrefix) }

// followPeople keeps up with joins, leaves, sign-ins and sign-outs.
func (j *judge) followPeople(c *sim.Step) {
	defer j.followSavingUser(j.savingUser(), j.savingPlace)
	if changesProfiles(c.Command) {
		j.profileChanges++
	}
	if c.Has("name") {
		j.admit(c)
	}
	if s := j.seat(c.Arg("player")); s != nil && c.Verb() == "leave" && !refused(c) {
		j.followLeave(s)
	}
	for place := range places {
		if !strings.HasPrefix(c.Verb(), "sign") {
			break
		}
		if person := j.session.Person(place); person != j.at[place] {
			j.signOut(j.storageAt(place))
			j.at[place] = ""
			j.findSavingPlace() // the place is empty for a moment
			j.at[place] = person
		}
	}
}

// findSavingPlace leaves the slots where they are while a guest is first, unless that place is empty.
func (j *judge) findSavingPlace() {
	first := slices.IndexFunc(j.seats, func(s *seat) bool { return s.isLocal() && !s.Guest })
	if first < 0 || j.session.Setup().Users.PrimarySaves {
		return
	}
	if !slices.ContainsFunc(j.seats[:first], (*seat).isLocal) || j.at[j.savingPlace] == "" {
		j.savingPlace = j.seats[first].Place
	}
}

// followSavingUser finds who has the slots now, given who had them before, and where.
func (j *judge) followSavingUser(saving string, savingPlace int) {
	j.findSavingPlace()
	if !j.session.Setup().OneFolder && (saving != j.savingUser() || savingPlace != j.savingPlace) {
		j.game.moved = true
		j.moves++
		j.copies = j.copies || j.session.Setup().Users.Follow
	}
}

func (j *judge) signOut(person string) {
	for _, r := range j.records {
		if person != "" && r.person == person {
			r.drop()
		}
	}
}

func (j *judge) admit(c *sim.Step) {
	m := j.session.Member(c.Arg("name"))
	if old := j.seat(c.Arg("name")); m == nil || old != nil && old.Player == m.Player && old.World == m.World || old == nil && !j.session.Present(m) {
		return
	}
	s := &seat{Member: *m}
	switch {
	case c.Has("ephemeral") || m.Guest && !j.session.Setup().Profiles.KeepGuests:
		j.unstored++
		s.fixed = j.record("", unstoredPrefix+strconv.Itoa(j.unstored))
	case m.World != nil:
		s.fixed = j.record("", "world "+m.Name)
	case c.Verb() == "join account":
		s.fixed = j.account(c.Arg("account"))
	}
	j.seats = append(j.seats, s)
}

// storageOf returns whose storage a local player's profile is in.
func (j *judge) storageOf(s *seat) string {
	if s.Guest {
		return j.savingUser()
	}
	return j.storageAt(s.Place)
}

// certain returns the record that a seat must have, or nil if only a search can tell.
func (j *judge) certain(s *seat) *record {
	switch setup := j.session.Setup(); {
	case s.fixed != nil:
		return s.fixed
	case s.Guest || setup.ProfileKeys == savepoint.ByName || setup.ProfileKeys == savepoint.ByProvider && setup.OneFolder:
		return nil
	case setup.ProfileKeys == savepoint.ByProvider:
		return j.record(j.storageOf(s), localPrefix+j.storageOf(s))
	case setup.OneFolder:
		return j.record("", localPrefix+"player"+strconv.Itoa(s.Place))
	}
	// A person has one, wherever they sit.
	return j.record(j.storageOf(s), localPrefix+"player")
}

// recordOf returns the record of a holder that is usable.
func (j *judge) recordOf(name string) *record {
	if name == sim.SettingsName {
		return j.record(j.savingUser(), name)
	}
	s := j.seat(name)
	if r := j.certain(s); r != nil {
		return r
	}
	return j.record(j.storageOf(s), localPrefix+s.Player.Key())
}

// suspects returns the records that a holder's request may reach.
func (j *judge) suspects(name string) func() []*record {
	s := j.seat(name)
	var known *record
	switch {
	case name == sim.SettingsName:
		known = j.recordOf(name)
	case s == nil:
		return func() []*record { return nil }
	case s.holds != nil:
		known = s.holds
	default:
		known = j.certain(s)
	}
	if known != nil {
		return func() []*record { return []*record{known} }
	}
	person := j.storageOf(s)
	return func() (all []*record) {
		for _, r := range j.records {
			if r.person == person && strings.HasPrefix(r.name, localPrefix) {
				all = append(all, r)
			}
		}
		return all
	}
}
