package lineage

import (
	"bytes"
	"testing"
)

const desk, deck Machine = 1, 2

func child(parent *Ancestry, machine Machine, number uint64, rivals ...*Ancestry) *Ancestry {
	a := &Ancestry{Own: Save{machine, number}}
	a.Descend(parent, rivals, false)
	return a
}

func TestRivalsStayRivalsAndAncestriesSmallOverAnyNumberOfSessions(t *testing.T) {
	first := child(nil, desk, 100)
	theirs, left := child(first, deck, 150), child(first, desk, 200)
	ours := first
	for session := range uint64(10_000) {
		ours = child(ours, desk, 300+100*session, left) // the deck's save is yet to arrive
	}
	if !ours.Follows(first) || ours.Follows(theirs) || theirs.Follows(ours) || ours.Follows(left) {
		t.Errorf("it has lost track: %+v", ours)
	}
	if size := len(ours.Encode()); size > 300 {
		t.Errorf("it takes %d bytes", size)
	}
}

func TestASaveThatWasMissingWhenItsMachineWentOnIsNoAncestor(t *testing.T) {
	first := child(nil, desk, 100)
	missing := child(first, desk, 101)
	if child(first, desk, 500).Follows(missing) {
		t.Error("it counts as older")
	}
}

func FuzzParse(f *testing.F) {
	first := child(nil, desk, 100)
	chosen := child(child(first, desk, 101).Overruling(child(first, deck, 7)), desk, 102)
	chosen.Stem, chosen.Computer, chosen.Placed = "save_slot_one", "desk", true
	chosen.TieTo(Tie{"profile_player0", Save{deck, 9}})
	if parsed, err := Parse(chosen.Encode()); err != nil || !bytes.Equal(parsed.Encode(), chosen.Encode()) || !parsed.HasOverruled(Save{deck, 7}) {
		f.Fatalf("it came back as %+v, %v", parsed, err)
	}
	f.Add(chosen.Encode()[frameSize:])
	f.Fuzz(func(t *testing.T, fields []byte) {
		parsed, err := Parse(framed(append(make([]byte, frameSize), fields...)))
		if err != nil {
			return
		}
		if again, err := Parse(child(parsed, desk, 5).Encode()); err != nil || again.Own != (Save{desk, 5}) {
			t.Errorf("its child came back as %+v, %v", again, err)
		}
	})
}
