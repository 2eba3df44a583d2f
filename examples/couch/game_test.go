package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/savepoint-runtime/savepoint/savepointtest"
)

// couch is a machine on which the game is started again and again.
type couch struct {
	*testing.T
	*savepointtest.Machine
	game   *game
	screen strings.Builder
}

func onCouch(t *testing.T, test func(*couch)) {
	synctest.Test(t, func(t *testing.T) {
		c := &couch{T: t}
		c.game = newGame(&c.screen)
		c.Machine = savepointtest.Open(t, c.game.config())
		test(c)
	})
}

// session starts the game with fresh objects, types the commands, and checks the
// last line on the screen. The command "idle" lets two minutes pass.
func (c *couch) session(commands, lastLine string) {
	c.Helper()
	*c.game = *newGame(&c.screen)
	keyboard := make(chan string)
	go func() {
		defer close(keyboard)
		for command := range strings.SplitSeq(commands, ",") {
			if command == "idle" {
				time.Sleep(2 * time.Minute)
			} else if command != "" {
				keyboard <- command
			}
		}
	}()
	if err := c.game.play(c.Context(), c.Runtime, keyboard); err != nil {
		c.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(c.screen.String()), "\n")
	if diff := cmp.Diff(lastLine, lines[len(lines)-1]); diff != "" {
		c.Fatalf("%s\nThe screen:\n%s", diff, &c.screen)
	}
}

func TestQuittingKeepsTheGameAndEveryHero(t *testing.T) {
	onCouch(t, func(c *couch) {
		const reached = `"cave": 2 chests, 40 gold | "Player 1" opened 1 | "Bea" opened 2`
		c.session("open 1,join 2,name 2 Bea,open 2,go cave,open 2", reached)
		c.Restart()
		c.session("join 2", reached)
		c.Restart()
		c.session("join 2,go village", `"village": 1 chests, 40 gold | "Player 1" opened 1 | "Bea" opened 2`)
	})
}

func TestALoadRewindsTheGameAndNotTheHeroes(t *testing.T) {
	onCouch(t, func(c *couch) {
		c.session("open 1,save Day 1,open 1,go cave,load Day 1", `"village": 2 chests, 10 gold | "Player 1" opened 2`)
	})
}

func TestAPowerCutLosesOnlyWhatCameAfterTheAutosave(t *testing.T) {
	onCouch(t, func(c *couch) {
		c.session("open 1,idle,open 1", `"village": 1 chests, 30 gold | "Player 1" opened 2`)
		c.Crash()
		c.session("", `"village": 2 chests, 10 gold | "Player 1" opened 1`)
	})
}

func TestAHeroWhoLeavesIsThereAtTheNextJoin(t *testing.T) {
	onCouch(t, func(c *couch) {
		c.session("join 3,open 3,leave 3,open 3", "player 3 has not joined")
		c.Crash()
		c.session("join 3", `"village": 3 chests, 0 gold | "Player 1" opened 0 | "Player 2" opened 1`)
	})
}
