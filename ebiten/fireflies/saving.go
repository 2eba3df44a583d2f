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
				place, _ := p.Place()
				recordPart.Set(s, g.records[place])
				return nil
			},
			AfterProfileLoad: func(p *savepoint.Player, s *savepoint.State) error {
				place, _ := p.Place()
				g.records[place] = recordPart.Get(s)
				return nil
			},
		},
	}
}
