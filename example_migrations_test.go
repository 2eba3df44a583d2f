package savepoint_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/savepoint-runtime/savepoint"
)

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
