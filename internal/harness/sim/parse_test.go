package sim_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

func parse(text string) (*sim.Scenario, error) { return sim.Parse("test", strings.NewReader(text)) }

func TestFaultsNameTheirLineAndSuggestAFix(t *testing.T) {
	const prelude = "join ann place 0\n\nsave slot Camp\n"
	for line, want := range map[string]string{
		"jion ben place 1":               `did you mean "join"?`,
		"expct ann has 1 gold":           `did you mean "expect"?`,
		"expect ann hsa 1 gold":          "did you mean: expect <holder> has <amount> <item>",
		"expect ann has 1 glod":          `did you mean "gold"?`,
		"expect ann has 1 gold please":   "did you mean: expect <holder> has <amount> <item>",
		"expect ann has 1O gold":         "no whole number",
		"expect anne has 0 gold":         `did you mean "ann"?`,
		"expect no event svaed":          `did you mean "saved"?`,
		"expect no event saved for an":   `did you mean "ann"?`,
		"expect no notice save-fialed":   `did you mean "save-failed"?`,
		"expect no diagnostic no-file":   `did you mean "no-files"?`,
		"expect error not-fund":          `did you mean "not-found"?`,
		"expect 0 actors profle":         `did you mean "profile"?`,
		"expect 0 versions of slot Cmap": `did you mean "camp"?`,
		"try expect ann has 1 gold":      "could never fail",
		"async expect no slots":          "could never fail",
		"try":                            "needs a command",
		"set storgae folder":             `did you mean "storage"?`,
		"set storage fodler":             `did you mean "folder"?`,
		"advance 5":                      "write it as 500ms",
		"join ben place 16":              "from 0 to 15",
		"join game place 1":              "is taken",
		"open world ann":                 "is a player already",
		"leave game":                     "is no player",
		"save game":                      `with "slot" in it`,
		`save slot "Day 1`:               "not closed",
		"save slot “Day 1”":              "curly",
		"save slot \xff":                 "not UTF-8",
		"exec rm -r /":                   "is no command",
		strings.Repeat("x", 70_000):      "longer than 64 KiB",
	} {
		if _, err := parse(prelude + line); err == nil || !strings.HasPrefix(err.Error(), "test:4: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want test:4 and %s", line, err, want)
		}
	}
}

func TestEveryFaultyLineIsListed(t *testing.T) {
	_, err := parse("jion ann place 0\nflush\nflsuh\n")
	if err == nil || !regexp.MustCompile(`^test:1: .*\ntest:3: .*$`).MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}

func TestScenariosThatCouldCheckNothingAreRefused(t *testing.T) {
	for _, text := range []string{"", "# a comment\n\n", "expect error busy", "async flush\nexpect error pending", "expect no slots\nexpect error busy"} {
		if _, err := parse(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "# Camp\n\nset storage folder\n\tjoin ann place 0  # first\nplay ann 5 gold\nload slot \"Day #1\"\nexpect error not-found\nadvance 10s\n" +
		"expect event saved for ann\nexpect ann has 5 gold"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for name, variant := range map[string]string{
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": utf16, "capitals": strings.ToUpper(text),
		"no-break spaces": strings.ReplaceAll(text, " 5 ", "\u00a05\u00a0"), "Go's names": strings.Replace(text, "not-found", "ErrNotFound", 1),
	} {
		if err := play(t, sim.Options{}, variant); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestArgumentsOutliveWordsOfTheSameName(t *testing.T) {
	c := sim.MustParse("fail disk after 7 calls 3 times late")
	if c.Int("calls") != 7 || c.Int("times") != 3 || !c.Has("late") {
		t.Errorf("got %d calls and %d times", c.Int("calls"), c.Int("times"))
	}
}

func TestTheManualListsTheWholeLanguage(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/simulate.md")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, f := range sim.Forms() {
		want = append(want, "| `"+f.Usage+"` | "+f.Help+" |")
	}
	for _, setting := range sim.Settings() {
		want = append(want, "`"+setting+"`")
	}
	for _, text := range want {
		if !strings.Contains(string(manual), text) {
			t.Errorf("docs/simulate.md lacks %s", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob("../../../scenarios/*.scenario")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Add("\ufeffTRY \"save\" slot \"a\\x00\" # b\r\n\"\"")
	located := regexp.MustCompile(`^test(:[1-9][0-9]*: .| has no command)`)
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := sim.ParseLine("load slot " + sim.Quote(text)); err != nil || c.Arg("slot") != text {
			t.Fatalf("quoted, it came back as %q, %v", c.Arg("slot"), err)
		}
		scenario, err := parse(text)
		if err != nil {
			if !located.MatchString(err.Error()) {
				t.Fatalf("the fault has no line: %v", err)
			}
			return
		}
		// What a timeline shows of a command is that command.
		for _, c := range scenario.Commands {
			again, err := sim.ParseLine(c.Text)
			if err != nil || !slices.Equal([]string{again.Text, again.Verb()}, []string{c.Text, c.Verb()}) || again.Mode != c.Mode {
				t.Fatalf("%q came back as %q, %v", c.Text, again.Text, err)
			}
		}
	})
}
