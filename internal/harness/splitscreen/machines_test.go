package splitscreen

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

func TestTwoMachinesSyncForkAndResolve(t *testing.T) {
	for _, options := range []sim.Options{{}, {OneFolder: true}} {
		term := start(t, options, "Ann")
		term.keys("space s y m")
		term.shows("deck", "10 gold", "chests: 1")
		term.keys("space space")
		term.wait(3 * time.Second)
		term.keys("s m")
		term.shows("desk", "10 gold")
		term.keys("space s y")
		term.shows("Keep which?", "deck, played 3s", "in use")
		term.keys("esc")
		term.shows("20 gold")
		term.keys("y")
		for _, choice := range term.prompt.choices {
			if choice.Help().Desc == "deck, played 3s" {
				term.keys(choice.Help().Key)
				break
			}
		}
		term.shows("30 gold", "chests: 3")
		term.keys("y m")
		term.hides("Keep which?")
		term.shows("deck", "30 gold")
	}
}
