package sim

import (
	"context"
	"fmt"

	"github.com/savepoint-runtime/savepoint"
)

// onGame makes a command of a call of the game that takes one argument.
func onGame(argument string, call func(*savepoint.Game, string) *savepoint.Op) func(*Session, *Step) *savepoint.Op {
	return func(s *Session, c *Step) *savepoint.Op { return call(s.game(), c.Arg(argument)) }
}

// ontoGame is onGame for a call that ends with the after-load hook.
func ontoGame(argument string, call func(*savepoint.Game, string) *savepoint.Op) func(*Session, *Step) *savepoint.Op {
	return func(s *Session, c *Step) *savepoint.Op { return s.replacing(s.game(), call(s.game(), c.Arg(argument))) }
}

func (s *Session) game() *savepoint.Game { return s.rig.Runtime.Game() }

func (s *Session) slotHistory(c *Step) func(context.Context) ([]savepoint.Version, error) {
	game := s.game()
	return func(ctx context.Context) ([]savepoint.Version, error) { return game.History(ctx, c.Arg("slot")) }
}

var gameForms = []Form{
	{Usage: "new game <level>", Help: "Begins a playthrough", run: ontoGame("level", (*savepoint.Game).New)},
	{Usage: "continue", Help: "Loads the newest save",
		run: func(s *Session, _ *Step) *savepoint.Op { return s.replacing(s.game(), s.game().Continue()) }},
	{Usage: "save slot <slot> [titled <title>]", Help: "Saves the game",
		run: func(s *Session, c *Step) *savepoint.Op {
			if c.Has("title") {
				return s.game().Save(c.Arg("slot"), savepoint.WithTitle(c.Arg("title")))
			}
			return s.game().Save(c.Arg("slot"))
		}},
	{Usage: "load slot <slot>", Help: "Loads it", run: ontoGame("slot", (*savepoint.Game).Load)},
	{Usage: "delete slot <slot>", Help: "Deletes a slot", run: onGame("slot", (*savepoint.Game).Delete)},
	{Usage: "rename slot <slot> to <new-name>", Help: "Renames one",
		run: func(s *Session, c *Step) *savepoint.Op { return s.game().Rename(c.Arg("slot"), c.Arg("new-name")) }},
	{Usage: "restore slot <slot> version <version>", Help: "Puts a version from history back into its slot",
		run: func(s *Session, c *Step) *savepoint.Op {
			return s.withVersion(c, s.slotHistory(c), func(id string) *savepoint.Op { return s.game().Restore(c.Arg("slot"), id) })
		}},
	{Usage: "pin slot <slot> version <version>", Help: "Keeps a version of a slot for good",
		run: func(s *Session, c *Step) *savepoint.Op {
			return s.withVersion(c, s.slotHistory(c), func(id string) *savepoint.Op { return s.game().Pin(c.Arg("slot"), id, true) })
		}},
	{Usage: "checkpoint", Help: "Saves a checkpoint",
		run: func(s *Session, _ *Step) *savepoint.Op { return s.game().Checkpoint() }},
	{Usage: "travel <level>", Help: "Moves to a level with play going on", run: ontoGame("level", (*savepoint.Game).Travel)},
	{Usage: "open level <level>", Help: "Any other change of level", run: ontoGame("level", (*savepoint.Game).OpenLevel)},
	{Usage: "turn play <switch>", Help: "Says whether the game is in play: `on` or `off`",
		run: plain(func(s *Session, c *Step) { s.game().SetInPlay(c.Arg("switch") == "on") })},
	{Usage: "turn autosave <switch>", Help: "Starts or stops the game's automatic saves",
		run: plain(func(s *Session, c *Step) { s.game().SetAutosave(c.Arg("switch") == "on") })},
	{Usage: "block saves", Help: "Holds a save block",
		run: plain(func(s *Session, _ *Step) { s.blocks = append(s.blocks, s.game().BlockSaves("scenario")) })},
	{Usage: "unblock saves", Help: "Releases every block",
		run: plain(func(s *Session, _ *Step) {
			for _, release := range s.blocks {
				release()
			}
			s.blocks = nil
		})},
	{Usage: "start run <slot> <level>", Help: "Begins a game that is bound to one slot",
		run: func(s *Session, c *Step) *savepoint.Op {
			return s.replacing(s.game(), s.game().StartRun(c.Arg("slot"), c.Arg("level")))
		}},
	{Usage: "end run [giving <player> <amount> <item>]", Help: "Ends the run, with a reward",
		run: func(s *Session, c *Step) *savepoint.Op {
			if !c.Has("player") {
				return s.game().EndRun(nil)
			}
			p, err := s.player(c.Arg("player"))
			if err == nil && s.Hooked() {
				_, err = s.playable(c.Arg("player"))
			}
			if err != nil {
				return ended(err)
			}
			o := s.objects
			return s.game().EndRun(func(state *savepoint.State) error {
				defer o.noteRun(c)
				return c.reward(p, state)
			})
		}},
	{Usage: "export slot <slot> as <file>", Help: "Keeps a slot's bytes under a name, outside the machine",
		run: instant(func(s *Session, c *Step) error {
			game := s.game()
			data, err := Ask(s, func(ctx context.Context) ([]byte, error) { return game.ExportBytes(ctx, c.Arg("slot")) })
			if err == nil {
				s.exports[c.Arg("file")] = data
			}
			return err
		})},
	{Usage: "export slot <slot> to file <file>", Help: "Writes it to the folder of exports",
		run: func(s *Session, c *Step) *savepoint.Op { return s.game().Export(c.Arg("slot"), c.Arg("file")) }},
	{Usage: "import file <file> as slot <slot>", Help: "Imports a file from there",
		run: func(s *Session, c *Step) *savepoint.Op { return s.game().Import(c.Arg("slot"), c.Arg("file")) }},
	{Usage: "import <file> as slot <slot>", Help: "Imports bytes that were kept",
		run: func(s *Session, c *Step) *savepoint.Op {
			data, found := s.exports[c.Arg("file")]
			if !found {
				return ended(fmt.Errorf("%w: nothing was exported as %q", savepoint.ErrNotFound, c.Arg("file")))
			}
			return s.game().ImportBytes(c.Arg("slot"), data)
		}},
}
