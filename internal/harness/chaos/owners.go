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

// firstProfile returns the first player's profile.
func (j *judge) firstProfile() owner {
	first := slices.IndexFunc(j.seats, (*seat).isLocal)
	if first < 0 || slices.ContainsFunc(j.open, func(w *watched) bool { return changesProfiles(w.Command) }) {
		return somebody
	}
	s := j.seats[first]
	if j.seat(s.Name) != s || !j.usable(s.Name) {
		return somebody
	}
	return owner(s.Player.Key())
}

// slotsOwner returns the profile whose slots a call that is made now refers to.
func (j *judge) slotsOwner() owner {
	if j.session.Setup().ProfileKeys == savepoint.ByUser {
		return everybody
	}
	g, first := &j.game, j.firstProfile()
	inPlay := j.session.Runtime() != nil && j.session.Runtime().Game().InPlay()
	mayPlayAgain := g.droppedOut && len(j.open) > 1 // by a save that is still in line
	switch {
	case g.playedOn == empty && (!inPlay && !mayPlayAgain || j.gameOwner() == first || j.gameOwner() == somebody && !g.droppedOut):
		return first
	case g.playedOn == g.began && inPlay && first != somebody && g.loads == 0 && len(j.open) <= 1:
		return j.gameOwner()
	}
	return somebody
}

// followLeave notes that the others play on, if it is the first player who leaves.
func (j *judge) followLeave(s *seat) {
	g := &j.game
	wasFirst := (s.Guest || s.Place >= 0) && !s.leaving && !slices.ContainsFunc(j.seats[:slices.Index(j.seats, s)], (*seat).isLocal)
	s.leaving = true
	g.droppedOut = g.droppedOut || wasFirst
	switch {
	case !wasFirst || g.playedOn != empty || !slices.ContainsFunc(j.seats, (*seat).isLocal):
	case g.loads > 0:
		g.playedOn = anything
	case g.now != empty:
		g.playedOn = g.began
	}
}

// ownerOnceLoaded returns a function that gives the owner of a game which is
// asked for now, and arrives later.
func (j *judge) ownerOnceLoaded() func() owner {
	asked, changes := j.slotsOwner(), j.profileChanges
	playedOn := j.game.playedOn != empty
	return func() owner {
		if asked != everybody && (playedOn || changes != j.profileChanges) {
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

// lookAtOwner checks that the game was saved, and play ended, if the slots have
// passed from the game's owner to another profile.
func (j *judge) lookAtOwner() {
	g, inPlay := &j.game, j.session.Runtime().Game().InPlay()
	if !inPlay && len(j.open) == 0 {
		g.playedOn = empty
	}
	first, owner := j.firstProfile(), j.gameOwner()
	switch {
	case g.loads > 0 || owner == somebody || owner == everybody:
		g.savedAtChange = nil
	case j.slotsOwner() == owner && len(j.open) == 0:
		g.savedAtChange = func() {}
		if g.blocks == 0 && !g.untouched() {
			g.savedAtChange = j.owedGame()
		}
	case g.savedAtChange != nil && first != somebody && first != owner && g.playedOn == empty && j.calm():
		g.savedAtChange()
		g.savedAtChange = nil
		if inPlay {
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
