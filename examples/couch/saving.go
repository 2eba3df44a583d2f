package main

import (
	"context"
	"errors"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

var (
	partyPart = savepoint.NewPart[party]("party")
	levelPart = savepoint.NewPart[level]("level", savepoint.PerLevel(), savepoint.Default(level{Chests: []int{10, 20, 30}}))
	heroPart  = savepoint.NewPart[hero]("hero")
)

// config is all that ties the game's objects to its saves.
func (g *game) config() savepoint.Config {
	return savepoint.Config{
		Game:        savepoint.Schema{partyPart, levelPart},
		Profile:     savepoint.Schema{heroPart},
		ProfileKeys: savepoint.ByName,
		Hooks: savepoint.Hooks{
			BeforeGameSave: func(s *savepoint.State, _ event.Cause) error {
				partyPart.Set(s, g.party)
				levelPart.Set(s, g.level)
				return nil
			},
			AfterGameLoad: func(s *savepoint.State, name string) error {
				g.party, g.level, g.levelName = partyPart.Get(s), levelPart.Get(s), name
				return nil
			},
			BeforeProfileSave: func(p *savepoint.Player, s *savepoint.State, _ event.Cause) error {
				heroPart.Set(s, *g.heroAt(p))
				return nil
			},
			AfterProfileLoad: func(p *savepoint.Player, s *savepoint.State) error {
				*g.heroAt(p) = heroPart.Get(s)
				return nil
			},
		},
	}
}

func (g *game) heroAt(p *savepoint.Player) *hero {
	place, _ := p.Place()
	return &g.heroes[place]
}

// loadingScreen seats the first player, and goes on with their newest save.
func (g *game) loadingScreen(ctx context.Context) error {
	// Wait would hang here: only Flush or Poll runs the hook that ends a load.
	finish := func(op *savepoint.Op) error { return errors.Join(g.rt.Flush(ctx), op.Err()) }

	g.players[0] = g.rt.Join(savepoint.LocalUser(0))
	if err := finish(g.players[0].Loaded()); err != nil {
		return err
	}
	err := finish(g.rt.Game().Continue())
	if errors.Is(err, savepoint.ErrNotFound) {
		g.say(help)
		err = finish(g.rt.Game().New("village"))
	}
	if err == nil {
		g.look()
	}
	return err
}

func (g *game) show(e event.Event) {
	switch e := e.(type) {
	case event.SlotSaveEnded:
		if e.Err == nil && e.Cause == event.Timer {
			g.say("(autosaved)")
		}
	case event.Notice:
		g.say("! %s", e.Text)
	}
}
