package savepoint_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
)

var gold = savepoint.NewPart[int]("gold")

// check stands for a game's own handling of errors.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func scratchDir() (dir string, remove func()) {
	dir, err := os.MkdirTemp("", "savepoint")
	check(err)
	return dir, func() { check(os.RemoveAll(dir)) }
}

// openScratch opens a runtime in a folder that cleanUp removes.
func openScratch(config savepoint.Config) (rt *savepoint.Runtime, cleanUp func()) {
	dir, remove := scratchDir()
	config.Dir = dir
	rt, err := savepoint.Open(context.Background(), config)
	check(err)
	return rt, func() {
		defer remove()
		check(rt.Close(context.Background()))
	}
}

func giveGold(amount int) func(*savepoint.State) error {
	return func(s *savepoint.State) error {
		*gold.Edit(s) += amount
		return nil
	}
}

func goldIn(holder interface {
	View(func(*savepoint.State) error) error
}) (amount int) {
	check(holder.View(func(s *savepoint.State) error {
		amount = gold.Get(s)
		return nil
	}))
	return amount
}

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

// asAnn starts a build of the game, changes or reads Ann's profile, and quits.
func asAnn(dir string, config savepoint.Config, use func(*savepoint.State)) {
	ctx := context.Background()
	config.Dir = dir
	rt, err := savepoint.Open(ctx, config)
	check(err)
	ann := rt.Join(savepoint.Account("ann"))
	check(ann.Loaded().Wait(ctx))
	check(ann.Update(func(s *savepoint.State) error {
		use(s)
		return nil
	}))
	check(rt.Close(ctx))
}

func ExampleMigration() {
	// Version 1 kept a number.
	coinsV1 := savepoint.NewPart[int]("coins")

	// Version 2 split it in two, under the same name.
	type CoinsV2 struct{ Gold, Silver int }
	coinsV2 := savepoint.NewPart[CoinsV2]("coins")
	split := func(old *savepoint.OldRecord) error {
		silver := coinsV1.Get(old.State)
		coinsV2.Set(old.State, CoinsV2{Gold: silver / 100, Silver: silver % 100})
		return nil
	}

	// Version 3 has a table of any currencies, under a new name.
	wallet := savepoint.NewTable[int]("wallet")
	tabulate := func(old *savepoint.OldRecord) error {
		coins := coinsV2.Get(old.State)
		wallet.Set(old.State, "gold", coins.Gold)
		wallet.Set(old.State, "silver", coins.Silver)
		old.Remove("coins")
		return nil
	}

	config := savepoint.Config{
		Profile:    savepoint.Schema{wallet},
		Version:    3,
		Migrations: []savepoint.Migration{{To: 2, Profile: split}, {To: 3, Profile: tabulate}},
	}

	dir, remove := scratchDir()
	defer remove()
	asAnn(dir, savepoint.Config{Profile: savepoint.Schema{coinsV1}, Version: 1}, func(s *savepoint.State) { coinsV1.Set(s, 1234) })
	asAnn(dir, config, func(s *savepoint.State) {
		for currency, amount := range wallet.All(s) {
			fmt.Println(amount, currency)
		}
	})
	// Output:
	// 12 gold
	// 34 silver
}

func ExampleConfig_adopt() {
	type Hero struct {
		Gold    int            `json:"gold"`
		Potions map[string]int `json:"potions"`
	}
	hero := savepoint.NewPart[Hero]("hero", savepoint.Default(Hero{Potions: map[string]int{"red": 3}}))
	config := savepoint.Config{Profile: savepoint.Schema{hero}}
	dir, remove := scratchDir()
	defer remove()
	check(os.WriteFile(filepath.Join(dir, "ann.json"), []byte("\ufeff"+`{"gold": 70, "potions": {"blue": 1}}`), 0o600))

	players, err := os.OpenRoot(dir) // no key can lead out of a Root
	check(err)
	defer players.Close()
	config.Adopt = func(_ context.Context, key string, s *savepoint.State) error {
		data, err := players.ReadFile(key + ".json")
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a new player
		} else if err != nil {
			return err
		}
		var old Hero // not hero.Edit(s), or the file would be merged into the defaults
		if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &old); err != nil {
			return err
		}
		hero.Set(s, old)
		return nil
	}

	saves := filepath.Join(dir, "saves")
	asAnn(saves, config, func(*savepoint.State) {})
	check(players.Remove("ann.json"))
	asAnn(saves, config, func(s *savepoint.State) { fmt.Printf("%+v\n", hero.Get(s)) })
	// Output: {Gold:70 Potions:map[blue:1]}
}

func ExampleGame_Adopt() {
	ctx, coins := context.Background(), savepoint.NewPart[int]("coins")
	dir, remove := scratchDir()
	defer remove()
	rt, err := savepoint.Open(ctx, savepoint.Config{Dir: dir, Game: savepoint.Schema{coins}})
	check(err)
	defer rt.Close(ctx)
	game, file := rt.Game(), struct{ Coins, Seconds int }{70, 90}

	old := savepoint.OldSave{Level: "forest", PlayTime: time.Duration(file.Seconds) * time.Second}
	check(game.Adopt("Slot 1", old, func(s *savepoint.State) error {
		coins.Set(s, file.Coins)
		return nil
	}).Wait(ctx))

	check(game.Continue().Wait(ctx))
	check(game.View(func(s *savepoint.State) error {
		fmt.Println(coins.Get(s), "coins in the", game.Level())
		return nil
	}))
	// Output: 70 coins in the forest
}

func ExampleDropped() {
	type HeroV1 struct{ HP, Mana int }
	type Stats struct{ Luck int }
	type Hero struct {
		Health int `savepoint:"Health,was=HP"`
		Pets   []Stats
	}
	hero := savepoint.NewPart[Hero]("hero", savepoint.Dropped("Mana"), savepoint.Default(Stats{Luck: 7}))

	dir, remove := scratchDir()
	defer remove()
	heroV1 := savepoint.NewPart[HeroV1]("hero")
	asAnn(dir, savepoint.Config{Profile: savepoint.Schema{heroV1}}, func(s *savepoint.State) { heroV1.Set(s, HeroV1{90, 5}) })
	asAnn(dir, savepoint.Config{Profile: savepoint.Schema{hero}}, func(s *savepoint.State) { fmt.Println(hero.Get(s).Health) })
	// Output: 90
}
