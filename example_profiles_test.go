package savepoint_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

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
