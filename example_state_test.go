package savepoint_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

func ExamplePlayer_Update() {
	type Hero struct {
		Gold, Lives int
		Sprite      []byte `savepoint:"-"`
	}
	type Item struct{ Count int }
	hero := savepoint.NewPart[Hero]("hero", savepoint.Default(Hero{Gold: 30, Lives: 3}))
	bag := savepoint.NewTable[Item]("bag")
	config := savepoint.Config{Profile: savepoint.Schema{hero, bag}}

	rt, cleanUp := openScratch(config)
	defer cleanUp()
	p := rt.Join(savepoint.Account("ann"))
	if err := p.Loaded().Wait(context.Background()); err != nil {
		log.Panic(err)
	}

	buyPotion := func(s *savepoint.State) error {
		bag.Edit(s, "potion").Count++
		if hero.Edit(s).Gold -= 20; hero.Peek(s).Gold < 0 {
			return errors.New("not enough gold") // the potion is undone too
		}
		return nil
	}
	fmt.Println(p.Update(buyPotion))
	fmt.Println(p.Update(buyPotion))

	fmt.Println(p.View(func(s *savepoint.State) error {
		for id, item := range bag.All(s) {
			fmt.Println(id, item.Count)
		}
		return nil
	}))
	// Output:
	// <nil>
	// not enough gold
	// potion 1
	// <nil>
}

func ExampleGame_Save() {
	ctx := context.Background()
	chapter := savepoint.NewPart[int]("chapter")
	rt, cleanUp := openScratch(savepoint.Config{Game: savepoint.Schema{chapter}})
	defer cleanUp()

	game := rt.Game()
	err := game.Continue().Wait(ctx)
	if errors.Is(err, savepoint.ErrNotFound) {
		err = game.New("village").Wait(ctx)
	}
	if err != nil {
		log.Panic(err)
	}
	game.SetLocation("By the well")
	if err := game.Save("Day 1", savepoint.WithTitle("The arrival")).Wait(ctx); err != nil {
		log.Panic(err)
	}
	slots, err := game.Slots(ctx)
	if err != nil {
		log.Panic(err)
	}
	for _, slot := range slots {
		fmt.Println(slot.Name, "|", slot.Title, "|", slot.Location, "|", slot.Kind)
	}
	// Output: Day 1 | The arrival | By the well | manual
}

func ExampleRuntime_Events() {
	rt, cleanUp := openScratch(savepoint.Config{Game: savepoint.Schema{gold}})
	events, stop := rt.Events()
	defer stop()
	rt.Game().New("village")
	cleanUp() // saves the game, and ends the events

	for e := range events {
		switch e := e.(type) {
		case event.SlotSaveStarted:
			fmt.Println("show the saving indicator")
		case event.SlotSaveEnded:
			fmt.Println("hide it:", e.Slot, e.Err)
		case event.Notice:
			fmt.Println("tell the player:", e.Text)
		}
	}
	// Output:
	// show the saving indicator
	// hide it: @autosave-1 <nil>
}

type Gear interface{ Weight() int }

type Sword struct{ wear int }

func (*Sword) Weight() int { return 3 }

func ExampleVariant() {
	type Knight struct {
		Bag  []Gear
		Held Gear
	}
	knight := savepoint.NewPart[Knight]("knight", savepoint.Variant[*Sword]("sword"), savepoint.Unexported())

	dir, remove := scratchDir()
	defer remove()
	config := savepoint.Config{Profile: savepoint.Schema{knight}}
	asAnn(dir, config, func(s *savepoint.State) {
		sword := &Sword{wear: 1}
		knight.Set(s, Knight{Bag: []Gear{sword}, Held: sword})
	})
	asAnn(dir, config, func(s *savepoint.State) {
		k := knight.Edit(s)
		k.Held.(*Sword).wear++
		fmt.Printf("%+v\n", k.Bag[0])
	})
	// Output: &{wear:2}
}
