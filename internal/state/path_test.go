package state

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/savepoint-runtime/savepoint/internal/codec"
)

func TestAnyPathReadsBackAsItIsWritten(t *testing.T) {
	key := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "parts", "$levels", "007", "-1", "a.b", `"]`, "\xff", "$bytes:/w=="}))
	rapid.Check(t, func(t *rapid.T) {
		var path Path
		for _, step := range rapid.SliceOf(key).Draw(t, "keys") {
			if path = path.Then(codec.MarkKey(step)); codec.UnmarkKey(path[len(path)-1]) != step {
				t.Fatalf("the key %q is marked as %q", step, path[len(path)-1])
			}
		}
		if again, err := ParsePath(path.String()); err != nil || !slices.Equal(again, path) {
			t.Fatalf("%s reads as %q, %v", path, []string(again), err)
		}
	})
}
