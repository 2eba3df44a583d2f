package savepoint_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
)

func ExampleRuntime_Report() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Game: savepoint.Schema{gold}})
	defer cleanUp()
	check(rt.Game().New("village").Wait(ctx))

	check(rt.Report(ctx, platform.Background)) // returns once the game is safe
	slots, err := rt.Game().Slots(ctx)
	check(err)
	fmt.Println(slots[0].Name, slots[0].Cause)
	// Output: @autosave-1 lifecycle
}

func ExampleHooks() {
	ctx := context.Background()

	type Knight struct{ X, Health int }
	var knight Knight // the game's own object
	saved := savepoint.NewPart[Knight]("knight", savepoint.Default(Knight{Health: 10}))
	config := savepoint.Config{Game: savepoint.Schema{saved}, Hooks: savepoint.Hooks{
		BeforeGameSave: func(s *savepoint.State, _ event.Cause) error {
			saved.Set(s, knight)
			return nil
		},
		AfterGameLoad: func(s *savepoint.State, _ string) error {
			knight = saved.Get(s)
			return nil
		},
	}}

	rt, cleanUp := openScratch(config)
	defer cleanUp()
	rt.Game().New("keep")
	check(rt.Flush(ctx))
	knight.X = 7
	rt.Game().Save("before the fight")
	rt.Poll()
	knight.Health = 0

	load := rt.Game().Load("before the fight")
	check(rt.Flush(ctx)) // load.Wait would wait for a Poll that never comes
	check(load.Err())

	fmt.Printf("%+v\n", knight)
	// Output: {X:7 Health:10}
}

func ExampleGame_Travel() {
	ctx := context.Background()

	opened := savepoint.NewTable[bool]("opened chests", savepoint.PerLevel())
	config := savepoint.Config{Game: savepoint.Schema{gold, opened}}

	rt, cleanUp := openScratch(config)
	defer cleanUp()
	game := rt.Game()

	check(game.New("cave").Wait(ctx))
	for _, level := range []string{"cave", "forest", "cave"} {
		check(game.Travel(level).Wait(ctx))
		check(game.Update(func(s *savepoint.State) error {
			if !opened.Has(s, "chest 1") {
				opened.Set(s, "chest 1", true)
				*gold.Edit(s) += 10
			}
			return nil
		}))
	}
	fmt.Println(goldIn(game), "gold") // the cave's chest stayed open
	// Output: 20 gold
}

func ExampleGame_BlockSaves() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Game: savepoint.Schema{gold}})
	defer cleanUp()
	game := rt.Game()
	check(game.New("arena").Wait(ctx))

	release := game.BlockSaves("boss fight")
	err := game.Save("Day 1").Wait(ctx)
	fmt.Println("blocked:", errors.Is(err, savepoint.ErrBlocked))
	release()
	check(game.Checkpoint().Wait(ctx))
	// Output: blocked: true
}

func ExampleGame_Export() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Game: savepoint.Schema{gold}})
	defer cleanUp()
	game := rt.Game()
	game.New("village")
	check(game.Save("Day 12").Wait(ctx))

	check(game.Export("Day 12", "For Bea").Wait(ctx)) // SaveExports/For Bea.savepoint

	files, err := game.Exports(ctx)
	check(err)
	check(game.Import("From Ann", files[0].Name).Wait(ctx))
	check(game.Rename("From Ann", "Ann's village").Wait(ctx))

	slots, err := game.Slots(ctx)
	check(err)
	fmt.Println(files[0].Name, "became", slots[0].Name, "|", slots[0].Kind)
	// Output: For Bea became Ann's village | imported
}

func ExampleGame_EndRun() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Game: savepoint.Schema{gold}, Profile: savepoint.Schema{gold}})
	defer cleanUp()
	game, p := rt.Game(), rt.Join(savepoint.LocalUser(0))
	check(p.Loaded().Wait(ctx))

	check(game.StartRun("ironman", "floor 1").Wait(ctx))
	spare, err := game.ExportBytes(ctx, "ironman")
	check(err)
	check(game.Update(giveGold(40)))

	check(game.EndRun(func(run *savepoint.State) error {
		profile, err := run.With(p)
		if err == nil {
			*gold.Edit(profile) += gold.Get(run) / 2
		}
		return err
	}).Wait(ctx))

	err = game.ImportBytes("second chance", spare).Wait(ctx)
	fmt.Println("ended:", errors.Is(err, savepoint.ErrRunEnded), "kept:", goldIn(p))
	// Output: ended: true kept: 20
}

func ExampleRuntime_Conflicts() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Game: savepoint.Schema{gold}})
	defer cleanUp()
	askPlayer := func(sides []savepoint.Side) savepoint.Side { return sides[0] } // the game's own dialog

	conflicts, err := rt.Conflicts(ctx)
	check(err)
	for _, conflict := range conflicts {
		side := askPlayer(conflict.Sides) // show Machine, SavedAt, PlayTime, Level and Thumbnail
		check(rt.Resolve(side.ID).Wait(ctx))
	}
	fmt.Println(len(conflicts), "conflicts")
	// Output: 0 conflicts
}
