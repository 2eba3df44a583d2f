package savepoint_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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
		Gold  int      `json:"gold"`
		Items []string `json:"items"`
	}
	hero := savepoint.NewPart[Hero]("hero")
	config := savepoint.Config{Profile: savepoint.Schema{hero}}
	dir, remove := scratchDir()
	defer remove()
	check(os.WriteFile(filepath.Join(dir, "ann.json"), []byte(`{"gold": 70, "items": ["hat"]}`), 0o600))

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
		return json.Unmarshal(data, hero.Edit(s))
	}

	saves := filepath.Join(dir, "saves")
	asAnn(saves, config, func(*savepoint.State) {})
	check(players.Remove("ann.json"))
	asAnn(saves, config, func(s *savepoint.State) { fmt.Printf("%+v\n", hero.Get(s)) })
	// Output: {Gold:70 Items:[hat]}
}
