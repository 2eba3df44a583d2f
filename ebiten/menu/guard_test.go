package menu_test

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint/ebiten/menu"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

func TestNoRunOfClicksAnswersAQuestion(t *testing.T) {
	for _, verb := range []string{"Overwrite", "Delete", "Load"} {
		t.Run(verb, func(t *testing.T) {
			inPlay(t, func(g *game, _ *memstore.Store) {
				g.save("One", 1)
				if g.open(g.ShowSave); verb == "Load" {
					g.open(g.ShowLoad)
				}
				g.click("One", verb)
				stillAsks := func() {
					g.Helper()
					g.shows(verb + " “One”?")
					g.shows("[Cancel]")
				}

				time.Sleep(2 * time.Second) // a slow frame, with the second click waiting behind it
				g.clickAtOnce("", verb)
				stillAsks()
				for _, gap := range []int{0, 100, 500, 500, 500} {
					g.idle(time.Duration(gap) * time.Millisecond)
					g.clickAtOnce("", verb)
					stillAsks()
				}
				g.do(menu.Input{Point: &menu.Cursor{Button: 1}}) // a nudge must not set up a second Enter
				stillAsks()

				g.idle(time.Second)
				g.clickAtOnce("", verb)
				g.lacks("“One”?")
			})
		})
	}
}

func TestKeysAnswerAQuestionAtOnce(t *testing.T) {
	inPlay(t, func(g *game, _ *memstore.Store) {
		g.save("One", 1)
		g.open(g.ShowLoad)
		g.click("One", "Delete")
		g.do(menu.Input{Right: 1})
		g.do(menu.Input{Accept: true})
		g.shows("There are no saves yet.")
	})
}
