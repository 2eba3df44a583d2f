package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/savepoint-runtime/savepoint"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// firstServer is the README's server.
func firstServer(ctx context.Context) {
	// 1. Open a folder.
	rt, err := savepoint.Open(ctx, savepoint.Config{Dir: "saves", Profile: savepoint.Schema{wallet}})
	check(err)

	// 2. Join each player once you have authenticated them, by a key of your choice.
	ann, bob := rt.Join(savepoint.Account("steam:42")), rt.Join(savepoint.Account("steam:77"))
	check(errors.Join(ann.Loaded().Wait(ctx), bob.Loaded().Wait(ctx)))

	// 3. Update one player, or Transact on several. No crash keeps half of this trade.
	trade := rt.Transact(func(tx *savepoint.Tx) error {
		wallet.Edit(tx.Of(ann)).Gold -= 5
		wallet.Edit(tx.Of(bob)).Gold += 5
		fmt.Println("bob's gold:", wallet.Get(tx.Of(bob)).Gold)
		return nil
	}, ann, bob)
	check(trade.Wait(ctx))

	// 4. Leave at a disconnect, and Close at SIGTERM. Both save.
	ann.Leave()
	check(rt.Close(ctx))
}

func Example_server() {
	firstServer(context.Background())
	firstServer(context.Background())
	// Output:
	// bob's gold: 5
	// bob's gold: 10
}
