package main

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// inFolder moves the test to a new folder with some files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// check runs a command line, and matches what it prints against two patterns.
func check(t *testing.T, args string, wantStatus int, wantOut, wantErr string) (stdout string) {
	t.Helper()
	var out, errs strings.Builder
	status := simulate(strings.Fields(args), &out, &errs)
	if status != wantStatus || !regexp.MustCompile(wantOut).MatchString(out.String()) || !regexp.MustCompile(wantErr).MatchString(errs.String()) {
		t.Errorf("simulate %s: status %d, want %d with %q and %q:\n%s%s", args, status, wantStatus, wantOut, wantErr, &out, &errs)
	}
	return out.String()
}

const earn = "sign in 0 Ann\njoin ann place 0\nplay ann 5 gold\nsave ann\n"

var files = map[string]string{
	"good":  earn + "expect ann has 5 gold\nclose",
	"wrong": earn + "expect ann has 6 gold\nplay ann 7 hats",
	"typo":  earn + "expect ann has 5 glod",
	"cut":   earn + "cut power",
	"odd":   "sign in 0 \"\\x1b[2J\"\njoin ann place 0\nload slot \x1b[2J",
}

func TestTheDemonstration(t *testing.T) {
	inFolder(t, nil)
	check(t, "", 0, `(?s)\nann\n.*\nben\n.*\ncho\n.*\ndev\n.*\nok +demo\n$`, "^$")
	check(t, "--folder --dir saves -q", 0, "^ok +demo\n$", "^$")
	check(t, "--dir saves", 1, "^$", "saves is not empty")
}

func TestTheDemonstrationFailsOnAMismatch(t *testing.T) {
	defer func(whole string) { demo = whole }(demo)
	demo = strings.Replace(demo, "play ben 15 xp", "", 1)
	check(t, "-q", 1, "^FAIL demo\n$", `^demo:\d+: expect ben has 60 xp: got 45\n$`)
}

func TestRunPrintsATimelineForEachPlayer(t *testing.T) {
	inFolder(t, files)
	check(t, "run good", 0, `\nann\n.*line 2 +join ann place 0\n.*loaded profile.*\n.*line 3 +play ann 5 gold\n`, "^$")
}

func TestRunStopsAScenarioAtItsFailureAndGoesOnToTheNext(t *testing.T) {
	inFolder(t, files)
	if out := check(t, "run wrong good", 1, "(?s)FAIL wrong\n.*ok +good\n", "^wrong:5: expect ann has 6 gold: got 5\n$"); strings.Contains(out, "hats") {
		t.Errorf("it played on:\n%s", out)
	}
}

func TestNothingRunsUnlessEveryFileIsSound(t *testing.T) {
	inFolder(t, files)
	check(t, "run --dir saves good typo missing cut", 2, "^$", `^typo:5: .*did you mean "gold".*\n.*missing.*\ncut:5: .*simulated disk`)
	if _, err := os.Stat("saves"); err == nil {
		t.Error("the folder was made")
	}
}

func TestRealFilesLastFromOneRunToTheNext(t *testing.T) {
	inFolder(t, files)
	check(t, "run -q --dir saves good", 0, "ok", "^$")
	check(t, "run -q --dir saves good", 1, "FAIL", "got 10")
	check(t, "run -q --repeat 3 good good", 0, "^ok +good\nok +good\n$", "^$")
}

func TestJSON(t *testing.T) {
	inFolder(t, files)
	var got []outcome
	for line := range strings.Lines(check(t, "run --json good wrong", 1, "", "wrong:5") + check(t, "run --json good typo", 2, "", "typo:5")) {
		var o outcome
		if err := json.Unmarshal([]byte(line), &o); err != nil {
			t.Fatal(err)
		}
		got = append(got, o)
	}
	if len(got) != 3 || !got[0].Passed || got[1].Passed || got[1].Line != 5 || got[2].Scenario != "typo" || got[2].Line != 5 {
		t.Fatalf("got %+v", got)
	}
	if !slices.ContainsFunc(got[0].Timeline, func(e sim.Entry) bool { return e.Who == "ann" && e.Event == "saved" }) {
		t.Errorf("Ann's save is not in %+v", got[0].Timeline)
	}
}

func TestAScenarioCannotCommandTheTerminal(t *testing.T) {
	inFolder(t, files)
	check(t, "run odd", 1, "^[^\x1b]*\ufffd[^\x1b]*$", "^[^\x1b]*\ufffd[^\x1b]*$")
}

func TestWrongCommandLines(t *testing.T) {
	check(t, "run", 2, "^$", "<file>")
	check(t, "rnu x", 2, "^$", "unexpected argument rnu")
	check(t, "run --dir saves --repeat 2 x", 2, "^$", "together")
	check(t, "play a b c d e", 2, "^$", "5 names are too many")
	check(t, "play", 1, "^$", "needs a terminal")
}
