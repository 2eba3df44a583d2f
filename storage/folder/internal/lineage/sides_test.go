package lineage

import (
	"slices"
	"testing"
)

// The deck chose a side, which wrote three records. Only its profile had reached the desk
// when that played on, and began the slot "north" anew. So no state keeps every tie.
func TestPlayOnHalfACommitStaysWithTheProfileThatItWasSavedWith(t *testing.T) {
	const desk, deck Machine = 1, 2
	var id uint64
	version := func(own Save, parent *Version, ties ...Tie) *Version {
		id++
		v := &Version{ID: id, Ancestry: &Ancestry{Own: own, Ties: ties}, Contents: [32]byte{byte(id)}}
		if parent == nil {
			parent = &Version{}
		}
		v.Descend(parent.Ancestry, nil, false)
		return v
	}
	first, choice, later := Save{deck, 1}, Save{deck, 5}, Save{desk, 9}
	oldProfile := version(first, nil)
	chosenProfile := version(choice, oldProfile, Tie{"east", choice}, Tie{"north", choice})
	profile := version(later, chosenProfile, Tie{"north", later}, Tie{"east", choice})
	north := version(later, nil, Tie{"profile", later})
	outcome := Decide(map[string]*Record{
		"profile": {Versions: []*Version{oldProfile, chosenProfile, profile}},
		"east":    {Kind: Slot, Versions: []*Version{version(choice, nil, Tie{"profile", choice}, Tie{"north", choice})}},
		"north":   {Kind: Slot, Versions: []*Version{version(choice, nil, Tie{"profile", choice}, Tie{"east", choice}), north}},
	}, deck)
	if len(outcome.Sides) != 2 {
		t.Fatalf("there are %d sides", len(outcome.Sides))
	}
	for _, side := range outcome.Sides {
		want := chosenProfile
		if side.state["north"] == north {
			want = profile
		}
		if got := side.state["profile"]; got != want {
			t.Errorf("the slot of %v has the profile of %v, want %v", side.state["north"].Own, got.Own, want.Own)
		}
	}
}

// The deck's choice saved the slot "old" again, before the desk's delete of it had arrived.
// The side with that delete goes back to the desk's profile, which had lost.
func TestASideThatGoesBackToAProfileThatLostHasItsSlot(t *testing.T) {
	var id uint64
	version := func(ancestry *Ancestry, ties ...Tie) *Version {
		id++
		ancestry.Ties = ties
		return &Version{ID: id, Ancestry: ancestry, Contents: [32]byte{byte(id)}}
	}
	lost, choice := Save{desk, 5}, Save{deck, 9}
	first := child(nil, deck, 1)
	lostProfile, lostSlot := version(child(first, desk, 5), Tie{"slot_north", lost}), version(child(first, desk, 5), Tie{"profile", lost})
	chosen := func(ties ...Tie) *Version {
		return version(child(first.Overruling(lostSlot.Ancestry), deck, 9), ties...)
	}
	marker := version(child(first, desk, 6))
	marker.Deleted = true
	outcome := Decide(map[string]*Record{
		"profile":    {Versions: []*Version{lostProfile, chosen(Tie{"slot_north", choice}, Tie{"slot_old", choice})}},
		"slot_north": {Kind: Slot, Versions: []*Version{lostSlot, chosen(Tie{"profile", choice}, Tie{"slot_old", choice})}},
		"slot_old":   {Kind: Slot, Versions: []*Version{marker, version(child(first, deck, 9), Tie{"profile", choice}, Tie{"slot_north", choice})}},
	}, deck)
	at := slices.IndexFunc(outcome.Sides, func(side Side) bool { return side.state["profile"] == lostProfile })
	if at < 0 || outcome.Sides[at].state["slot_north"] != lostSlot {
		t.Errorf("no side has the desk's profile and slot: %+v", outcome.Sides)
	}
}
