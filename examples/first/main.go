// First gives a player five gold at each run, and keeps it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/savepoint-runtime/savepoint"
)

type purse struct{ Gold int }

var wallet = savepoint.NewPart[purse]("wallet")

func main() {
	ctx := context.Background()
	rt, err := savepoint.Open(ctx, savepoint.Config{App: "First", Profile: savepoint.Schema{wallet}})
	if err != nil {
		log.Fatal(err)
	}
	p := rt.Join(savepoint.Account("steam:42"))
	if err := p.Loaded().Wait(ctx); err != nil {
		log.Fatal(err)
	}
	err = p.Update(func(s *savepoint.State) error {
		wallet.Edit(s).Gold += 5
		fmt.Println("gold:", wallet.Get(s).Gold)
		return nil
	})
	// Changes save themselves every ten seconds, and at Close.
	if err := errors.Join(err, rt.Close(ctx)); err != nil {
		log.Fatal(err)
	}
}
