package chaos

import (
	"slices"
	"strings"
	"testing"
)

func TestShrinkingKeepsWhatTheJudgeOfTwoMachinesReliesOn(t *testing.T) {
	for seed := range uint64(50) {
		if !keepsItinerary(generateTwoMachines(seed)) {
			t.Errorf("the scenario of seed %d is refused", seed)
		}
	}
	lines := []string{checkAcrossMachines, "open", "join ann place 0", "try continue", "try play ann 1 gold", "try play game 1 gold", "try save slot east", "close"}
	if !keepsItinerary(lines) {
		t.Fatal("a sound scenario is refused")
	}
	for _, start := range []string{"join", "try continue", "try play ann", "try play game", "try save slot"} {
		at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, start) })
		if keepsItinerary(slices.Delete(slices.Clone(lines), at, at+1)) {
			t.Errorf("it may lose %q", lines[at])
		}
	}
}
