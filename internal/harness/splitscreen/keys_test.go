package splitscreen

import (
	"errors"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

func TestPlayGoesToTheChosenPane(t *testing.T) {
	term := start(t, sim.Options{}, friends...)
	term.keys("space 3 space space")
	term.shows("┏ 3 Cho", "chests: 3")
	for place, want := range []int{10, 0, 20, 0} {
		if got := term.player(place).Gold; got != want {
			t.Errorf("player %d has %d gold, want %d", place+1, got, want)
		}
	}
}

func TestLoadRewindsTheGameAndNotTheProfile(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys("l")
	term.shows("load slot Quick: ", "not found")
	term.keys("space s")
	term.shows("✓ saved", "saved at 00:00")
	term.wait(3 * time.Second)
	term.hides("✓ saved")
	term.keys("space t")
	term.shows("caves · chests: 0")
	term.keys("l")
	term.shows("meadow · chests: 1", "20 gold")
}

func TestPullingThePlugLosesOnlyWhatIsUnsaved(t *testing.T) {
	term := start(t, sim.Options{}, friends...)
	term.keys("4 j 1 space s space enter x")
	term.shows("power off", "x power on")
	term.hides("gold", "coordinator", "Slots")
	term.keys("space s x")
	term.shows("10 gold", "chests: 1", "not joined", "coordinator")
}

func TestTheTimerAndTheBackgroundSave(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys("space")
	term.wait(12 * time.Second)
	term.keys("x x")
	term.shows("10 gold", "chests: 0")
	term.keys("space b x x")
	term.shows("20 gold", "chests: 1")
}

func TestAFullDiskFailsASaveUntilItIsMended(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys("space s f space s")
	term.shows("disk full", "✗ not saved", "not enough storage space", "Your progress could not be saved", "f mend disk")
	term.keys("f")
	term.wait(time.Second)
	term.shows("✓ saved", "by retry")
	term.hides("disk full")
}

func TestPlayGoesOnWhileTheDiskStalls(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys("space d s space")
	term.wait(time.Second)
	term.shows("disk stalled", " saving  00:01", "20 gold")
	term.keys("enter")
	term.shows("the disk is stalled")
	term.keys("d")
	term.shows("✓ saved", "> Quick")
	term.keys("space esc space d s x")
	term.hides("could not be saved") // a dead process has no more to say
}

func TestASignOutStopsTheUsersActorsAndShowsNothingToTheNext(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys("space s")
	term.shows("user 0", "slot writer")
	term.keys("o")
	term.shows("1 (nobody)", "signed out", "Saving is paused", "o sign in")
	term.hides("user 0", "gold")
	term.answer("o", "Ben")
	term.keys("enter")
	term.shows("Profiles of Ben", "None yet")
	term.keys("esc o")
	term.answer("o", "Ann")
	term.shows("10 gold")
}

func TestLeavingSavesAndJoiningLoads(t *testing.T) {
	term := start(t, sim.Options{}, "Ann", "Ben")
	term.keys("2 space j")
	term.shows("not joined", "j join")
	term.keys("3 space") // there is no third pane
	term.shows("┏ 2 Ben", "chests: 1")
	term.keys("j")
	term.shows("10 gold")
}

func TestACrashedActorLosesNothing(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys("space c")
	term.wait(frame)
	term.shows("actor-restarted")
	term.keys("x x")
	term.shows("10 gold")
}

func TestTheSlotPanel(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys("space enter")
	term.answer("n", "Day 1")
	term.keys("esc space enter")
	term.answer("n", "Day 2")
	term.shows("> Day 2", "manual", "meadow")
	term.answer("r", "day 1")
	term.shows("> Day 2", "rename slot")
	if !errors.Is(term.message.err, savepoint.ErrSlotExists) {
		t.Fatalf("renaming over a slot gave %v", term.message.err)
	}
	term.answer("r", "Dusk")
	term.shows("> Dusk")
	term.keys("down enter")
	term.shows("chests: 1", "Actors")
	term.keys("enter up")
	term.shows("> Day 1")
	term.keys("up s enter")
	term.shows("› load slot Dusk", "chests: 1")
	term.keys("enter delete")
	term.shows("Delete slot Dusk?")
	term.keys("n")
	term.shows("> Dusk")
	term.keys("delete y")
	term.shows("> Day 1")
	term.hides("  Dusk")
}

func TestTheSlotPanelScrollsAndMarksDamage(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys("enter")
	for _, name := range "abcdefghijkl" {
		term.answer("n", "slot-"+string(name))
	}
	term.keys("up")
	term.shows("Slots 12/12", "> slot-a")
	term.hides("  slot-l")
	term.wait(3 * time.Second)
	term.answer(":", "damage each copy of slot slot-a")
	term.keys("enter")
	term.shows("damaged", "Slots")
}

func TestTheProfilesPanel(t *testing.T) {
	term := start(t, sim.Options{OneFolder: true}, "Ann", "Ben")
	term.keys("space p")
	term.shows("one folder", "> Player 1", "in use")
	term.keys("down enter")
	if !errors.Is(term.message.err, savepoint.ErrInUse) {
		t.Fatalf("taking Ben's profile gave %v", term.message.err)
	}
	term.keys("2")
	term.shows("Profiles of Ben", "> Player 2")
	term.keys("1")
	term.answer("n", "Wizard")
	term.keys("up")
	term.answer("r", "Witch")
	term.keys("enter")
	term.shows("┃ Witch", "┃ 0 gold")
	term.keys("enter tab down")
	term.shows("> Player 1")
	term.keys("enter")
	term.shows("┃ 10 gold")
	term.keys("p up delete y")
	term.hides("  Witch")
}

func TestProfilesOfOneNameAreToldApart(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys("space p")
	term.answer("n", "Player 1")
	term.keys("down enter")
	term.shows("┃ 0 gold")
	term.keys("p up enter")
	term.shows("┃ 10 gold")
}

func TestThePromptTakesAnyCommand(t *testing.T) {
	term := start(t, sim.Options{}, "Ann")
	term.keys(": q x left s")
	term.shows("Command: qsx")
	term.keys("esc")
	term.shows("playing")
	term.answer(":", "play p1 77 gold")
	term.shows("77 gold")
	term.answer(":", "expect p1 has 78 gold")
	term.shows("got 77")
	term.answer(":", "chekpoint 100%")
	term.shows(`did you mean "checkpoint"?`, "100%")
	if term.quit {
		t.Error("a typed q quit")
	}
}

func TestQuittingSavesToRealFiles(t *testing.T) {
	options := sim.Options{Dir: t.TempDir()}
	for i, keys := range []string{"q", "enter q", ": ctrl+c"} {
		term := start(t, options, "Ann")
		if got := term.player(0).Gold; got != 10*i || term.view.Game.Chests != i {
			t.Fatalf("start %d found %d gold and %d chests", i, got, term.view.Game.Chests)
		}
		term.keys("space x")
		term.shows("needs the simulated disk")
		if term.keys(keys); !term.quit {
			t.Fatalf("%q did not quit", keys)
		}
		if err := term.close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFolderInUseIsRefusedBeforeTheScreenOpens(t *testing.T) {
	options := sim.Options{Dir: t.TempDir(), OneFolder: true}
	start(t, options, "Ann")
	if err := Run(options, []string{"Ben"}); !errors.Is(err, savepoint.ErrInUse) {
		t.Errorf("got %v", err)
	}
}
