package chaos

import (
	"slices"
	"strings"
	"testing"
)

func TestShrinkingKeepsWhatTheJudgeOfTwoMachinesReliesOn(t *testing.T) {
	lines := generateTwoMachines(72)
	if !keepsItinerary(lines) {
		t.Fatal("a generated scenario is refused")
	}
	for _, start := range []string{"join", "try play ann", "try play game", "try save slot"} {
		at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, start) })
		if keepsItinerary(slices.Delete(slices.Clone(lines), at, at+1)) {
			t.Errorf("it may lose %q", lines[at])
		}
	}
}
