package chaos

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

func lessIfShort(n int) int {
	if testing.Short() {
		return n / 5
	}
	return n
}

func replay(t *testing.T, text string) error {
	t.Helper()
	scenario, err := sim.Parse("replay", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	_, err = scenario.Play(sim.Options{NewJudge: NewJudge})
	return err
}

func TestRandomScenariosKeepThePromises(t *testing.T) {
	played, runs := 0, lessIfShort(400)
	for _, failure := range Hunt(1, uint64(runs), runtime.GOMAXPROCS(0), 1, func(*Failure) { played++ }) {
		failure.Shrink()
		t.Errorf("%v\n%s", failure.Err, failure.Scenario())
	}
	if played != runs {
		t.Errorf("%d of %d runs were played", played, runs)
	}
}

// Most of them turned on the order of goroutines, so each is played many times.
func TestFaultsThatChaosFoundStayMended(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "*.scenario"))
	if len(paths) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			for try := 0; try < lessIfShort(50) && err == nil; try++ {
				err = replay(t, string(text))
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestASeedAlwaysGivesOneScenario(t *testing.T) {
	for seed := range uint64(50) {
		if lines := Generate(seed); !slices.Equal(lines, Generate(seed)) || slices.Equal(lines, Generate(seed+1)) {
			t.Errorf("the scenario of seed %d varies, or is that of the next seed", seed)
		}
	}
}

func TestEveryCommandIsGenerated(t *testing.T) {
	generated := map[string]bool{}
	for seed := range uint64(1000) {
		for _, line := range Generate(seed) {
			generated[sim.MustParse(line).Verb()] = true
		}
	}
	for _, form := range sim.Forms() {
		fixed, _, _ := strings.Cut(form.Usage, " [")
		verb := strings.Join(slices.DeleteFunc(strings.Fields(fixed), func(word string) bool { return word[0] == '<' }), " ")
		if !generated[verb] && !strings.HasPrefix(verb, "expect") && verb != "restart" {
			t.Errorf("no scenario has %q", form.Usage)
		}
	}
}

// A migration that doubles gold is unknown to the model, so to it the saves are wrong.
func TestAFailureShrinksToAScenarioThatReplaysIt(t *testing.T) {
	const objection = "account kim has {Gold:14"
	lines := []string{
		"check promises", "set storage folder", "try open", "try join lou account lou", "try join kim account kim",
		"async play lou 3 xp", "async play kim 7 gold", "try new game meadow", "try save slot north", "advance 2s", "try close",
		"set version 1", "set migration double-gold", "try open", "try join lou account lou", "try join kim account kim", "try save lou", "try close",
	}
	failure := &Failure{Seed: 9, Lines: lines, Err: play(lines)}
	if failure.Err == nil {
		t.Fatal("the model has no objection")
	}
	failure.Shrink()
	want := []string{
		"check promises", "try join kim account kim", "try play kim 7 gold", "try close",
		"set version 1", "set migration double-gold", "try open", "try join kim account kim",
	}
	if !slices.Equal(failure.Lines, want) {
		t.Errorf("it shrank to\n%s", failure.Scenario())
	}
	if err := replay(t, failure.Scenario()); err == nil || !strings.Contains(err.Error(), "replay:8: "+objection) {
		t.Errorf("the replay gave %v", err)
	}
	if !strings.Contains(failure.Scenario(), "# Chaos seed 9: "+objection) {
		t.Errorf("the scenario does not say what failed:\n%s", failure.Scenario())
	}
}

func TestShrinkingDoesNotStrayToAnotherFailure(t *testing.T) {
	lines := []string{"check promises", "set storage folder", "new game meadow", "save slot north", "load slot south"}
	failure := &Failure{Lines: lines, Err: play(lines)}
	// Without the folder nobody is signed in, and without the game there is none to save.
	if failure.Shrink(); !strings.Contains(failure.Scenario(), "not found") {
		t.Errorf("it shrank to\n%s", failure.Scenario())
	}
}
