package chaos

import (
	"slices"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

var settled = viewing{settled: true, synced: true}

func TestTheModelAllowsOnlyWhatACrashMayLeave(t *testing.T) {
	for gold, allowed := range map[int]bool{0: false, 1: true, 2: false, 11: true} {
		r := newRecord(id{name: "kim"})
		if err := r.change(sim.Gold, 1).secure(); err != nil {
			t.Fatal(err)
		}
		r.change(sim.Gold, 10)
		r.reboot()
		if err := r.see(sim.Values{Gold: gold}, settled); (err == nil) != allowed {
			t.Errorf("with 1 gold saved and 11 unsaved, %d gave %v", gold, err)
		}
	}
}

func TestTheModelObjectsToHalfATrade(t *testing.T) {
	for _, paid := range []int{0, 5} {
		for _, got := range []int{0, 5} {
			kim, lou := newRecord(id{name: "kim"}), newRecord(id{name: "lou"})
			tie(kim.change(sim.Gold, -5), lou.change(sim.Gold, 5))
			kim.reboot()
			lou.reboot()
			err := kim.see(sim.Values{Gold: -paid}, settled)
			if err == nil {
				err = lou.see(sim.Values{Gold: got}, settled)
			}
			if (err == nil) != (paid == got) {
				t.Errorf("%d paid and %d got gave %v", paid, got, err)
			}
		}
	}
}

func TestTheModelWantsADurableLetterExactlyOnce(t *testing.T) {
	for hats := range 3 {
		r := newRecord(id{name: "kim"})
		r.letters = []*letter{{item: sim.Hats, amount: 1, sent: true}}
		if err := r.see(sim.Values{Hats: hats}, settled); (err == nil) != (hats == 1) {
			t.Errorf("%d hats gave %v", hats, err)
		}
	}
}

func TestAStaleReadIsLinearizableOnlyWhileTheUpdateRuns(t *testing.T) {
	for readAt, allowed := range map[int64]bool{2: true, 6: false} {
		history := []porcupine.Operation{{Input: earned(0, 5), Call: 1, Return: 5}, {Input: earned(0, 0), Call: readAt, Return: readAt + 1}}
		if porcupine.CheckOperations(linear, history) != allowed {
			t.Errorf("a read at %d is judged wrongly", readAt)
		}
	}
}

func TestTheModelBoundsAHistoryButNotItsPinsOrForks(t *testing.T) {
	many := func(n int, v savepoint.Version) []savepoint.Version { return slices.Repeat([]savepoint.Version{v}, n) }
	full := slices.Concat(many(16, savepoint.Version{Reason: "timed"}), many(20, savepoint.Version{Reason: "reset"}))
	for extra, allowed := range map[savepoint.Version]bool{
		{Reason: "timed"}: false, {Reason: "left"}: false, {Reason: "fork"}: true, {Reason: "timed", Pinned: true}: true,
	} {
		if err := checkLength("kim", append(full, extra)); (err == nil) != allowed {
			t.Errorf("one more version, %+v, gave %v", extra, err)
		}
	}
}

// Here the game is at fault, with an Update that goes past its objects.
func TestTheModelObjectsToAHookThatUndoesAChange(t *testing.T) {
	err := replay(t, "check promises\nset storage folder\nset hooks on\nnew game meadow\nasync play game 7 gold\nsave slot north")
	if err == nil || !strings.Contains(err.Error(), "a hook undid a change") {
		t.Errorf("the replay gave %v", err)
	}
}
