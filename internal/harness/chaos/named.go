package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// named is what has been promised of named profiles.
type named struct {
	// exists is true for a profile that was made, and false for one that was deleted.
	exists map[id]bool
	doomed map[id]bool // a delete was asked for
	// choices are the profiles that users get at their next join.
	choices map[id]string
	// asked counts the commands that may change a choice.
	asked int
}

func newNamed() named {
	return named{exists: map[id]bool{}, doomed: map[id]bool{}, choices: map[id]string{}}
}

func (n *named) forget() { clear(n.choices) }

func (j *judge) userAt(place int) id {
	if j.session.Setup().OneFolder {
		return id{name: strconv.Itoa(place)}
	}
	return id{person: j.at[place]}
}

func (j *judge) followNamed(c *sim.Step) {
	if j.session.Setup().ProfileKeys != savepoint.ByName || refused(c) {
		return
	}
	n, profile := &j.named, id{j.storageAt(c.Int("place")), c.Key}
	switch c.Verb() {
	case "create profile":
		j.onSuccess(c, func() {
			if !n.doomed[profile] {
				n.exists[profile] = true
			}
		})
	case "delete profile":
		n.doomed[profile] = true
		if n.exists[profile] {
			delete(n.exists, profile)
		}
		j.onSuccess(c, func() { n.exists[profile] = false })
	case "join place", "switch to", "reset", "reload":
		if s := j.seat(c.Arg("name") + c.Arg("player") + c.Arg("holder")); s != nil && s.Place >= 0 {
			j.followChoice(c, s)
		}
	}
}

func (j *judge) followChoice(c *sim.Step, s *seat) {
	n, user, storage := &j.named, j.userAt(s.Place), j.storageAt(s.Place)
	want := c.Key
	if before := n.choices[user]; c.Verb() == "join place" && !c.Has("profile") && len(j.open) == 1 && n.exists[id{storage, before}] &&
		!slices.ContainsFunc(j.seats, func(other *seat) bool { return other != s && other.isLocal() && other.Player.Key() == before }) {
		want = before
	}
	delete(n.choices, user)
	n.asked++
	asked := n.asked
	j.onSuccess(c, func() {
		// Loaded also ends with nil where a switch failed and left the old profile.
		key := s.Player.Key()
		if asked != n.asked || key == "" || user != j.userAt(s.Place) || c.Verb() == "reset" || c.Verb() == "reload" || c.Mode == sim.Async {
			return
		}
		if want != "" && key != want {
			j.object(fmt.Errorf("%s has profile %s, but had chosen %s", s.Name, key, want))
		}
		// A switch to the profile in use stores nothing.
		if s.holds == nil && c.Verb() == "join place" || s.holds != nil && s.holds.name != localPrefix+key {
			n.choices[user] = key
		}
	})
}

// lookAtNamed checks the list of profiles at a place where somebody has just joined.
func (j *judge) lookAtNamed(c *sim.Step) {
	if c.Verb() != "join place" || j.session.Setup().ProfileKeys != savepoint.ByName {
		return
	}
	listed, err := j.session.Profiles(c.Int("place"))
	if err != nil {
		return
	}
	n, storage := &j.named, j.storageAt(c.Int("place"))
	for at := range j.records {
		if key, found := strings.CutPrefix(at.name, localPrefix+"profile_"); found && !n.doomed[id{at.person, "profile_" + key}] {
			n.exists[id{at.person, "profile_" + key}] = true
		}
	}
	for profile, exists := range n.exists {
		if profile.person == storage && exists != slices.ContainsFunc(listed, func(p savepoint.ProfileInfo) bool { return p.Key == profile.name }) {
			j.object(fmt.Errorf("the list of profiles is wrong about %v, which was %s", profile, map[bool]string{true: "made", false: "deleted"}[exists]))
		}
	}
}
