package savepoint_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

func ExampleRuntime_OpenWorld() {
	ctx := context.Background()

	chest := savepoint.NewPart[int]("chest", savepoint.Default(50))
	config := savepoint.Config{Profile: savepoint.Schema{gold}, World: savepoint.Schema{chest}}

	rt, cleanUp := openScratch(config)
	defer cleanUp()

	cave, ann := rt.OpenWorld("cave"), rt.Join(savepoint.Account("ann"))
	check(errors.Join(cave.Loaded().Wait(ctx), ann.Loaded().Wait(ctx)))
	check(ann.Enter(cave).Wait(ctx))

	check(cave.Update(func(s *savepoint.State) error {
		profile, err := s.With(ann)
		if err != nil {
			return err
		}
		*gold.Edit(profile) += chest.Get(s)
		chest.Set(s, 0)
		return nil
	}))

	fmt.Println(goldIn(ann))
	// Output: 50
}

func ExampleRuntime_Transact() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Profile: savepoint.Schema{gold}})
	defer cleanUp()
	ann, bob := rt.Join(savepoint.Account("ann")), rt.Join(savepoint.Account("bob"))
	check(errors.Join(ann.Loaded().Wait(ctx), bob.Loaded().Wait(ctx)))
	check(ann.Update(giveGold(30)))

	trade := rt.Transact(func(tx *savepoint.Tx) error {
		from, to := gold.Edit(tx.Of(ann)), gold.Edit(tx.Of(bob))
		if *from < 20 {
			return errors.New("not enough gold")
		}
		*from, *to = *from-20, *to+20
		return nil
	}, ann, bob)
	check(trade.Wait(ctx))

	fmt.Println(goldIn(ann), goldIn(bob))
	// Output: 10 20
}

func ExampleMail() {
	ctx := context.Background()

	prize := savepoint.NewMail("prize", func(s *savepoint.State, amount int) error {
		*gold.Edit(s) += amount
		return nil
	})
	config := savepoint.Config{Profile: savepoint.Schema{gold}, Mail: []savepoint.MailKind{prize}}

	rt, cleanUp := openScratch(config)
	defer cleanUp()
	for range 2 {
		check(prize.Send(rt, "ann", 100, savepoint.IdempotencyKey("match 7")).Wait(ctx))
	}
	ann := rt.Join(savepoint.Account("ann"))
	check(ann.Loaded().Wait(ctx))
	fmt.Println(goldIn(ann))
	// Output: 100
}

func ExampleRuntime_EditWorld() {
	ctx := context.Background()
	vault := savepoint.NewPart[int]("vault")
	rt, cleanUp := openScratch(savepoint.Config{Profile: savepoint.Schema{gold}, World: savepoint.Schema{vault}})
	defer cleanUp()
	ann := rt.Join(savepoint.Account("ann"))
	check(ann.Loaded().Wait(ctx))

	check(rt.EditAccount(ctx, "ann", func(s *savepoint.State) error {
		*gold.Edit(s) += 30 // a refund
		return nil
	}))

	check(rt.EditWorld(ctx, "guild 7", func(s *savepoint.State) error {
		profile, err := s.With(ann)
		if err != nil {
			return err
		}
		*gold.Edit(profile) -= 20
		*vault.Edit(s) += 20
		return nil
	}))

	fmt.Println(goldIn(ann))
	// Output: 10
}

func ExampleRuntime_Rekey() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Profile: savepoint.Schema{gold}})
	defer cleanUp()
	guest := rt.Join(savepoint.Account("guest:42"))
	check(guest.Loaded().Wait(ctx))
	check(guest.Update(giveGold(5)))

	guest.Leave()
	check(rt.Rekey("guest:42", "steam:ann").Wait(ctx))
	ann := rt.Join(savepoint.Account("steam:ann"))

	check(ann.Loaded().Wait(ctx))
	fmt.Println(goldIn(ann))
	// Output: 5
}

func ExampleRuntime_Backup() {
	ctx := context.Background()
	config := savepoint.Config{Profile: savepoint.Schema{gold}}
	rt, cleanUp := openScratch(config)
	defer cleanUp()
	ann := rt.Join(savepoint.Account("ann"))
	check(ann.Loaded().Wait(ctx))
	check(ann.Update(giveGold(5)))
	check(ann.Save().Wait(ctx))
	emptyDir, remove := scratchDir()
	defer remove()

	check(rt.Backup(ctx, folder.New(emptyDir)))

	asAnn(emptyDir, config, func(s *savepoint.State) { fmt.Println(gold.Get(s)) })
	// Output: 5
}

func ExampleNewIndex() {
	ctx := context.Background()

	richest := savepoint.NewIndex("richest", func(s *savepoint.State) (int, bool) {
		return gold.Get(s), true
	})
	config := savepoint.Config{Profile: savepoint.Schema{gold}, Indexes: []savepoint.IndexKind{richest}}

	rt, cleanUp := openScratch(config)
	defer cleanUp()
	for account, amount := range map[string]int{"ann": 30, "bob": 50} {
		p := rt.Join(savepoint.Account(account))
		check(p.Loaded().Wait(ctx))
		check(p.Update(giveGold(amount)))
		check(p.Leave().Wait(ctx))
	}

	top, err := richest.Top(ctx, rt, 100)
	check(err)
	rank, err := richest.Rank(ctx, rt, "ann")
	check(err)

	fmt.Println(top, rank)
	// Output: [{bob 50} {ann 30}] 2
}

func ExampleNewUnique() {
	ctx := context.Background()
	rt, cleanUp := openScratch(savepoint.Config{Profile: savepoint.Schema{gold}})
	defer cleanUp()

	displayName := savepoint.NewUnique("display-name")
	check(displayName.Claim(rt, "ann", "Zoë").Wait(ctx))
	if err := displayName.Claim(rt, "bob", "ZOË").Wait(ctx); errors.Is(err, savepoint.ErrInUse) {
		fmt.Println("that name is taken")
	}

	// Output: that name is taken
}
