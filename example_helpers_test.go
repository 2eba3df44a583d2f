package savepoint_test

import (
	"context"
	"log"
	"os"

	"github.com/savepoint-runtime/savepoint"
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
