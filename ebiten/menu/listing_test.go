package menu_test

import (
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/ebiten/menu"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

// couch is Player 1's game in play, and Bea's profile. Each has a "Save 1": Player
// 1's is "at home" with 1 gold, and Bea's "at sea" with 2.
type couch struct {
	*game
	one, bea string
}

func onCouch(t *testing.T, test func(couch)) {
	inPlay(t, func(g *game, _ *memstore.Store) {
		bea, created := g.Profiles(0).Create("Bea")
		g.await(created)
		c := couch{g, g.player.Key(), bea}
		begin := func(key, location string, gold int) {
			g.await(g.player.UseProfile(key))
			g.await(g.Game().New("field"))
			g.Game().SetLocation(location)
			g.save("Save 1", gold)
		}
		begin(c.bea, "at sea", 2)
		begin(c.one, "at home", 1)
		test(c)
	})
}

func (g *game) await(op *savepoint.Op) {
	g.Helper()
	g.settle()
	g.must(op.Err())
}

// firstLeaves has Bea join, and Player 1 drop out.
func (c couch) firstLeaves() {
	c.Helper()
	c.await(c.Join(savepoint.LocalUser(1).Using(c.bea)).Loaded())
	c.await(c.player.Leave())
}

// holds checks the gold in Player 1's "Save 1", and that Bea's is untouched.
func (c couch) holds(one int) {
	c.Helper()
	for key, want := range map[string]int{c.one: one, c.bea: 2} {
		slots, err := c.Game().SlotsOf(c.Context(), key)
		c.must(err)
		c.gold = -1
		for _, slot := range slots {
			if slot.Name == "Save 1" {
				c.await(c.Game().Load(slot.ID))
			}
		}
		if c.gold != want {
			c.Errorf("the slot of %s has %d gold, want %d", key, c.gold, want)
		}
	}
}

func (c couch) lists(show func(), name, location, notLocation string) {
	c.Helper()
	c.open(show)
	c.shows("Saves of “" + name + "”.")
	c.shows(location)
	c.lacks(notLocation)
}

func TestTheSlotsStayTheOwnersWhileOthersPlayOn(t *testing.T) {
	onCouch(t, func(c couch) {
		c.firstLeaves()
		c.lists(c.ShowLoad, "Player 1", "at home", "at sea")
		c.lists(c.ShowSave, "Player 1", "at home", "at sea")
		c.gold = 3
		c.click("Save 1", "Overwrite")
		c.click("", "Overwrite")
		c.holds(3)
	})
}

func TestAfterARejoinTheSlotsAreTheNewFirstPlayers(t *testing.T) {
	onCouch(t, func(c couch) {
		c.firstLeaves()
		c.await(c.Join(savepoint.LocalUser(0)).Loaded())
		c.await(c.Game().OpenLevel("title"))
		c.lists(c.ShowLoad, "Bea", "at sea", "at home")
		c.await(c.Game().New("field"))
		c.lists(c.ShowSave, "Bea", "at sea", "at home")
		c.click("", "New save")
		c.shows("Save 2")
		c.do(menu.Input{Accept: true})
		c.lists(c.ShowLoad, "Bea", "Save 2", "at home")
		c.holds(1)
	})
}

func TestAfterASwitchTheGameIsSavedForItsOwnerAndAsksFirst(t *testing.T) {
	onCouch(t, func(c couch) {
		c.save("Café", 1)
		c.await(c.player.UseProfile(c.bea))
		c.lists(c.ShowLoad, "Bea", "at sea", "at home")
		c.lists(c.ShowSave, "Player 1", "at home", "at sea")
		c.save("CAFE\u0301", 3) // Bea has no slot of that name
		c.shows("Overwrite “")
		c.save("Save 1", 3)
		c.click("", "Overwrite")
		c.holds(3)
	})
}

func TestAScreenThatIsOutOfDateDoesNotAct(t *testing.T) {
	for _, verb := range []string{"Overwrite", "Delete", "Load"} {
		t.Run(verb, func(t *testing.T) {
			onCouch(t, func(c couch) {
				if c.open(c.ShowSave); verb == "Load" {
					c.open(c.ShowLoad)
				}
				c.click("Save 1", verb)
				c.await(c.player.UseProfile(c.bea))
				c.await(c.Game().New("field"))
				c.click("", verb)
				c.shows("Saves of “Bea”. | The players have changed.")
				c.holds(1)
			})
		})
	}
}

func TestASlotOfNobodysCanBeLoadedButNotOverwritten(t *testing.T) {
	inPlay(t, func(g *game, store *memstore.Store) {
		g.must(g.close())
		copied := store.Clone()
		rt, err := savepoint.Open(g.Context(), savepoint.Config{Storage: copied, Game: savepoint.Schema{goldPart}, ProfileKeys: savepoint.ByName})
		g.must(err)
		g.must(rt.Game().New("field").Wait(g.Context()))
		g.must(rt.Game().Save("Early").Wait(g.Context()))
		copied = copied.Clone()
		g.must(rt.Close(g.Context()))

		g = launch(g.T, savepoint.Config{Storage: copied}, nil)
		g.play()
		g.loads("Early", 0)
		g.open(g.ShowSave)
		g.shows("Early")
		g.lacks("Overwrite")
	})
}

func TestADeletedProfilesSavesStayWithinReach(t *testing.T) {
	onCouch(t, func(c couch) {
		c.open(func() { c.ShowProfiles(c.player, func() {}) })
		c.click("Bea", "Delete")
		c.shows("Its saves are kept")
		c.click("", "Delete")
		c.lists(c.ShowSave, "Player 1", "at home", "at sea")
		c.await(c.Game().Rename("Save 1", "Mine"))

		c.loads("Save 1", 2)
		c.open(c.ShowLoad)
		c.shows("its profile is gone")
		c.click("Save 1", "Delete")
		c.click("", "Delete")
		c.lacks("Save 1")
		c.loads("Mine", 1)
	})
}
