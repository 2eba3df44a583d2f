package sim_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

func timelineOf(t *testing.T, options sim.Options, text string) ([]sim.Entry, error) {
	t.Helper()
	scenario, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return scenario.Play(options)
}

func play(t *testing.T, options sim.Options, text string) error {
	t.Helper()
	_, err := timelineOf(t, options, text)
	return err
}

const camp = `set storage folder
set profile-keys by-name
join ann place 0
new game meadow
play ann 5 gold
save slot Camp
`

func TestEachExpectationCanPassAndFail(t *testing.T) {
	const failedSave, titleScreen = "fail disk\nplay ann 1 gold\ntry save ann\n", "open level title\nreport quit\n"
	covered := map[string]bool{}
	for _, pair := range [][2]string{
		{"expect ann has 5 gold", "expect ann has 5 xp"},
		{"load slot Fort\nexpect error not-found", "load slot Fort\nexpect error damaged"},
		{"close\nflush\nexpect error closed", "load slot Camp\nexpect error closed"},
		{"expect ann is playing", "expect ann is gone"},
		{"expect ann is new", "expect ann is back"},
		{"restart\njoin ann place 0\nexpect ann is back", "restart\njoin ann place 0\nexpect ann is new"},
		{`expect ann uses "Player 1"`, `expect ann uses "Player 2"`},
		{`expect profiles at 0 are "Player 1"`, "expect profiles at 0 are"},
		{"expect slots are Camp", "expect slots are Camp Fort"},
		{"delete slot Camp\nexpect no slots", "expect no slots"},
		{"expect current slot Camp", `expect current slot ""`},
		{"expect level meadow", "expect level medow"},
		{"expect play on", "expect play off"},
		{"expect 0 versions of slot Camp", "expect 1 versions of slot Camp"},
		{"expect 0 versions of ann", "expect 1 versions of ann"},
		{"expect 0 sides", "expect 2 sides"},
		{"expect 0 pending", "stall disk\nasync save slot Camp\nexpect 0 pending"},
		{"expect 1 actors profile", "expect 0 actors profile"},
		{"expect 0 gold carried", "expect 1 gold carried"},
		{"expect event saved for ann", "expect event saved for game"},
		{"flush\nexpect no event saved", "expect no event saved"},
		{failedSave + "expect notice save-failed", "expect notice save-failed"},
		{"expect no notice save-failed", failedSave + "expect no notice save-failed"},
		{titleScreen + "expect diagnostic not-in-play", "expect diagnostic not-in-play"},
		{"expect no diagnostic not-in-play", titleScreen + "expect no diagnostic not-in-play"},
	} {
		if err := play(t, sim.Options{}, camp+pair[0]); err != nil {
			t.Error(err)
		}
		lines := strings.Split(camp+pair[1], "\n")
		if fault, ok := errors.AsType[*sim.LineError](play(t, sim.Options{}, camp+pair[1])); !ok || fault.Line != len(lines) {
			t.Errorf("%q: got %v, want a failure at its last line", pair[1], fault)
		}
		covered[sim.MustParse(lines[len(lines)-1]).Verb()] = true
	}
	expectations := slices.DeleteFunc(sim.Forms(), func(f sim.Form) bool { return !strings.HasPrefix(f.Usage, "expect ") })
	if len(covered) != len(expectations) {
		t.Errorf("%d of %d expectations were seen to fail", len(covered), len(expectations))
	}
}

func TestAnErrorFailsTheScenarioUnlessItIsExpected(t *testing.T) {
	for text, passes := range map[string]bool{
		"load slot Fort":                              false,
		"try load slot Fort":                          true,
		"async load slot Fort\nwait":                  false,
		"async load slot Fort\nadvance 1s":            true,
		"async load slot Fort\ntry wait":              true,
		"stall disk\nsave slot Camp":                  false,
		"stall disk\nasync save slot Camp":            true,
		"stall disk\nasync save slot Camp\ncut power": true,
		"cut power\nexpect ann has 5 gold":            false,
		"restart\nexpect ann has 0 gold":              false,
	} {
		if err := play(t, sim.Options{}, camp+text); (err == nil) != passes {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestFaultsStrikeWhenTheyAreToldTo(t *testing.T) {
	for _, text := range []string{
		"fail disk after 1000 calls\nsave slot Fort",
		"fail disk 1 times\ntry save slot Fort\nsave slot Fort",
		"fill disk to 900000 free\nplay game 100000 cargo\nsave slot Fort\nplay game 900000 cargo\nsave slot Fort\nexpect error low-storage",
		"cut power after 1000 calls\nsave slot Fort",
		"cut power after 1 calls\ntry save slot Fort\nopen\njoin ann place 0\nexpect slots are Camp",
		"kill\nopen\njoin ann place 0\nexpect ann has 5 gold",
		"crash actor profile 32 times\nsave ann\nexpect error storage-failed",
		"advance 3s\nplay game 1 gold\nsave slot Camp\nadvance 3s\ndamage older copy of slot Camp\nload slot Camp\nexpect game has 1 gold",
		"advance 3s\nplay game 1 gold\nsave slot Camp\nadvance 3s\ndamage newer copy of slot Camp\nload slot Camp\nexpect game has 0 gold",
		"set storage console\nsign in 0 Ann\nlimit storage of Ann to 500000 bytes\nrestart\njoin ann place 0\nplay ann 1000 cargo\nsave ann\n" +
			"play ann 600000 cargo\nsave ann\nexpect error low-storage",
	} {
		if err := play(t, sim.Options{}, camp+text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestEventsKeepTheirOwnTime(t *testing.T) {
	timeline, err := timelineOf(t, sim.Options{}, camp+"play game 1 gold\nadvance 1h")
	i := slices.IndexFunc(timeline, func(e sim.Entry) bool { return e.Event == "slot-save-ended" && e.At > 0 })
	if err != nil || i < 0 || timeline[i].At != time.Minute || timeline[i].Who != sim.GameName {
		t.Errorf("want the game's autosave after a minute: %v, %v", timeline, err)
	}
}

func TestAScenarioStaysInItsFolder(t *testing.T) {
	for _, oneFolder := range []bool{false, true} {
		root := t.TempDir()
		dir, outside := filepath.Join(root, "a", "b", "saves"), filepath.Join(root, "a", "b", "secret")
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(outside+".savepoint", nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		for _, name := range []string{"../..", "../secret", "../../secret", "../../../secret", outside} {
			text.WriteString(strings.ReplaceAll(`sign in 0 NAME
try join ann place 0
play ann 1 gold
new game NAME
save slot NAME
export slot NAME to file NAME
expect error invalid-input
import file NAME as slot Copy
expect error invalid-input
export slot NAME as NAME
join ben account NAME
mail 1 gold to NAME
flush
restart
`, "NAME", sim.Quote(name)))
		}
		if err := play(t, sim.Options{Dir: dir, OneFolder: oneFolder}, text.String()); err != nil {
			t.Fatal(err)
		}
		inside := 0
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasPrefix(path, dir+string(filepath.Separator)) {
				inside++
			} else if !strings.HasPrefix(dir, path) && path != outside+".savepoint" {
				t.Errorf("it made %s", path)
			}
			return err
		})
		if err != nil || inside == 0 {
			t.Errorf("%d files inside, %v", inside, err)
		}
	}
}

func TestARemoteThatHangsSaysSo(t *testing.T) {
	machine := sim.Start(sim.Options{})
	err := machine.With(func(*sim.Session) { <-make(chan struct{}) })
	for _, err := range []error{err, machine.Do("open"), machine.Close()} {
		if !errors.Is(err, sim.ErrHung) {
			t.Errorf("got %v", err)
		}
	}
}
