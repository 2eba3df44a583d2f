package chaos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// owner is the key of the profile that a game or a slot belongs to.
type owner string

const (
	// somebody stands for an owner that the model cannot tell, or for none.
	somebody owner = ""
	// everybody owns all slots unless profiles have named or provider keys.
	everybody owner = "*"
)

func (o owner) mayBe(other owner) bool { return o == other || o == somebody || other == somebody }

// changesProfiles reports whether a command can change who the first player is,
// or which profile they have.
func changesProfiles(c sim.Command) bool {
	switch c.Verb() {
	case "join place", "join guest", "leave", "switch to", "sign in", "sign out", "reset", "reload":
		return true
	}
	return false
}

// firstProfile returns the profile whose slots a call that is made now refers to.
func (j *judge) firstProfile() owner {
	if j.session.Setup().ProfileKeys == savepoint.ByUser {
		return everybody
	}
	first := slices.IndexFunc(j.seats, (*seat).isLocal)
	if first < 0 || slices.ContainsFunc(j.open, func(w *watched) bool { return changesProfiles(w.Command) }) {
		return somebody
	}
	s := j.seats[first]
	if j.seat(s.Name) != s || !j.usable(s.Name) {
		return somebody
	}
	// When the first player drops out, their game goes on, and so do their slots' names.
	if s.behind && j.gameOwner() != owner(s.Player.Key()) {
		return somebody
	}
	return owner(s.Player.Key())
}

// ownerOnceLoaded returns a function that gives the owner of a game which is
// asked for now, and arrives later.
func (j *judge) ownerOnceLoaded() func() owner {
	asked, changes := j.firstProfile(), j.profileChanges
	return func() owner {
		if asked != everybody && changes != j.profileChanges {
			return somebody
		}
		return asked
	}
}

// gameOwner returns the profile that a save of the game is stored for.
func (j *judge) gameOwner() owner {
	g := &j.game
	switch {
	case j.session.Setup().ProfileKeys == savepoint.ByUser:
		return everybody
	case g.moved:
		return somebody
	}
	return g.trail[g.now].owner
}

// lookAtOwner checks that the game was saved, and play ended, if the first
// player's profile is no longer the game's owner.
func (j *judge) lookAtOwner() {
	g, first, owner := &j.game, j.firstProfile(), j.gameOwner()
	switch {
	case g.loads > 0 || owner == somebody:
		g.savedAtChange = nil
	case first == owner:
		g.savedAtChange = nil
		if g.blocks == 0 && !g.untouched() {
			g.savedAtChange = j.owedGame()
		}
	case first != somebody && j.calm():
		if g.savedAtChange != nil {
			g.savedAtChange()
			g.savedAtChange = nil
		}
		if j.session.Runtime().Game().InPlay() {
			j.object(fmt.Errorf("the game of %s is still in play, and %s is the first player", owner, first))
		}
	}
}

// slotOf returns the place in a layout of an owner's slot, or -1 if the model
// does not follow it.
func (s *shelf) slotOf(o owner, name string) int {
	name = strings.ToLower(name)
	if o == somebody || s.unfollowed[name] || strings.HasPrefix(name, "@") {
		return -1
	}
	return s.place(slotName{o, name})
}

// slotToWrite is slotOf for a request that changes the slot. If that may be any
// profile's, the model gives up on every slot of the name.
func (s *shelf) slotToWrite(o owner, name string) int {
	if o == somebody {
		s.unfollowed[strings.ToLower(name)] = true
	}
	return s.slotOf(o, name)
}
