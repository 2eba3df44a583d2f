package main

import (
	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
)

var (
	meadowPart = savepoint.NewPart[meadow]("meadow", savepoint.Unexported(),
		savepoint.Variant[*firefly]("firefly"), savepoint.Variant[*lantern]("lantern"),
		savepoint.Variant[*bat]("bat"), savepoint.Variant[*tree]("tree"))
	recordPart = savepoint.NewPart[record]("record", savepoint.Unexported())
)

// config is all that ties the game's objects to its saves.
func (g *game) config() savepoint.Config {
	return savepoint.Config{
		App:         "Fireflies",
		Game:        savepoint.Schema{meadowPart},
		Profile:     savepoint.Schema{recordPart},
		ProfileKeys: savepoint.ByName,
		Lifecycle:   savepoint.LifecycleConfig{Source: platform.Signals{}, LevelsWithoutAutosave: []string{"title"}},
		Hooks: savepoint.Hooks{
			BeforeGameSave: func(s *savepoint.State, _ event.Cause) error {
				meadowPart.Set(s, g.meadow)
				return nil
			},
			AfterGameLoad: func(s *savepoint.State, _ string) error {
				g.enter(meadowPart.Get(s))
				return nil
			},
			BeforeProfileSave: func(p *savepoint.Player, s *savepoint.State, _ event.Cause) error {
				if r := g.recordOf(p); r != nil {
					recordPart.Set(s, *r)
				}
				return nil
			},
			AfterProfileLoad: func(p *savepoint.Player, s *savepoint.State) error {
				if r := g.recordOf(p); r != nil {
					*r = recordPart.Get(s)
				}
				return nil
			},
		},
	}
}

// recordOf returns nil for a player who has neither of the two places, such as a
// guest. The hooks run for everybody who joins, and must not give them another's record.
func (g *game) recordOf(p *savepoint.Player) *record {
	place, ok := p.Place()
	if !ok || place >= len(g.records) {
		return nil
	}
	return &g.records[place]
}
