package savepoint_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/platform/console"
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

func ExampleRuntime_Join() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Profile: savepoint.Schema{gold}})
	defer cleanUp()

	p := rt.Join(savepoint.LocalUser(0))
	err := p.Loaded().Wait(ctx)
	if errors.Is(err, savepoint.ErrDamaged) {
		err = p.Reset().Wait(ctx) // once the player has agreed to start again
	}
	check(err)
	fmt.Println(p.Key(), "is new:", p.IsNew())
	check(p.Leave().Wait(ctx))
	// Output: player0 is new: true
}

func ExampleNamedProfiles() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Profile: savepoint.Schema{gold}, ProfileKeys: savepoint.ByName})
	defer cleanUp()

	first := rt.Join(savepoint.LocalUser(0)) // has not chosen, so gets "Player 1"
	check(first.Loaded().Wait(ctx))

	key, created := rt.Profiles(1).Create("Bea")
	check(created.Wait(ctx))
	second := rt.Join(savepoint.LocalUser(1).Using(key))
	check(second.Loaded().Wait(ctx))

	err := first.UseProfile(key).Wait(ctx)
	fmt.Println("taken:", errors.Is(err, savepoint.ErrInUse))

	profiles, err := rt.Profiles(0).List(ctx)
	check(err)
	for _, profile := range profiles {
		fmt.Println(profile.Name, profile.InUse)
	}
	// Output:
	// taken: true
	// Player 1 true
	// Bea true
}

func ExampleRuntime_SignOut() {
	ctx := context.Background()
	dir, remove := scratchDir()
	defer remove()

	box := console.New(console.Options{Dir: dir})
	box.SignIn(0, "ada")
	rt, err := savepoint.Open(ctx, savepoint.Config{Platform: box, Storage: box.Storage(), Profile: savepoint.Schema{gold}})
	check(err)
	p := rt.Join(savepoint.LocalUser(0))
	check(p.Loaded().Wait(ctx))
	check(p.Update(giveGold(5)))

	check(box.WarnAndSignOut(ctx, 0)) // saves first
	fmt.Println("signed out:", errors.Is(p.Update(giveGold(1)), savepoint.ErrSignedOut))

	for _, person := range []string{"bob", "ada"} {
		box.SignIn(0, person)
		check(p.Loaded().Wait(ctx))
		fmt.Println(person, "has", goldIn(p))
	}
	check(rt.Close(ctx))
	// Output:
	// signed out: true
	// bob has 0
	// ada has 5
}

func ExampleRuntime_Settings() {
	type Audio struct{ Music, Effects int }
	audio := savepoint.NewPart[Audio]("audio", savepoint.Default(Audio{Music: 80, Effects: 100}))
	config := savepoint.Config{Settings: savepoint.Schema{audio}}

	rt, cleanUp := openScratch(config)
	defer cleanUp()

	check(rt.Settings().Update(func(s *savepoint.State) error {
		audio.Edit(s).Music = 0
		return nil
	}))

	check(rt.Settings().View(func(s *savepoint.State) error {
		fmt.Printf("%+v\n", audio.Get(s))
		return nil
	}))
	// Output: {Music:0 Effects:100}
}

func ExamplePlayer_Restore() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Profile: savepoint.Schema{gold}})
	defer cleanUp()
	p := rt.Join(savepoint.Account("ann"))
	check(p.Loaded().Wait(ctx))
	check(p.Update(giveGold(500)))
	check(p.Save().Wait(ctx))

	check(p.Reset().Wait(ctx)) // by mistake
	versions, err := p.History(ctx)
	check(err)
	check(p.Restore(versions[0].ID).Wait(ctx))
	fmt.Println(goldIn(p), "gold, from before the", versions[0].Reason)
	// Output: 500 gold, from before the reset
}

func ExampleAsk() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Game: savepoint.Schema{gold}})
	defer cleanUp()
	game := rt.Game()
	game.New("village")
	game.Checkpoint()

	listing := savepoint.Ask(ctx, game.Slots) // when the menu opens
	drawMenu := func() {                      // each frame
		slots, err := listing.Result()
		if errors.Is(err, savepoint.ErrPending) {
			return
		}
		for _, slot := range slots {
			fmt.Println(slot.Label(), "in", slot.Level)
		}
	}

	<-listing.Done()
	drawMenu()
	// Output: Checkpoint in village
}

func ExampleGame_ThumbnailWanted() {
	rt, cleanUp := openScratch(savepoint.Config{Game: savepoint.Schema{gold}})
	defer cleanUp()
	game, screenshot := rt.Game(), func() []byte { return []byte("a small PNG") }

	if give := game.ThumbnailWanted(); give != nil { // each frame, after drawing
		give(screenshot())
	}
}
