// First gives a player five gold at each run, and keeps it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/savepoint-runtime/savepoint"
)

// 1. Declare what is saved.
type purse struct{ Gold int }

var wallet = savepoint.NewPart[purse]("wallet")

func main() {
	// 2. Open the saves. App puts them in the usual place for each platform.
	ctx := context.Background()
	rt, err := savepoint.Open(ctx, savepoint.Config{App: "First", Profile: savepoint.Schema{wallet}})
	if err != nil {
		log.Fatal(err)
	}

	// 3. Join the first player. The second is LocalUser(1).
	p := rt.Join(savepoint.LocalUser(0))
	if err := p.Loaded().Wait(ctx); err != nil {
		log.Fatal(err)
	}

	// 4. Play. Changes are saved in the background, every ten seconds.
	err = p.Update(func(s *savepoint.State) error {
		wallet.Edit(s).Gold += 5
		fmt.Println("gold:", wallet.Get(s).Gold)
		return nil
	})

	// 5. Close saves the rest.
	if err := errors.Join(err, rt.Close(ctx)); err != nil {
		log.Fatal(err)
	}
}
