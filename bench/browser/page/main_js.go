// Page saves a world again and again in a browser, and prints how long each save
// held the page up, how long it took, and whether a collection fell into it. Its arguments are a contender and the number of saves.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime/metrics"
	"strconv"
	"syscall/js"
	"time"

	"github.com/savepoint-runtime/savepoint"
)

type entity struct {
	ID     int
	Kind   string
	X, Y   float64
	Health int
	Items  []string
}

// entities take about 70 bytes each in a slot, before compression.
const entities = 15_000

// world is one part, which is the hardest shape to save in short turns.
var world = savepoint.NewPart[[]entity]("world")

func newWorld() []entity {
	words := []string{"goblin", "archer", "barrel", "potion", "shield", "lantern", "rope"}
	all := make([]entity, entities)
	for i := range all {
		all[i] = entity{ID: i, Kind: words[i%7], Items: []string{words[rand.N(7)], words[rand.N(7)]}}
	}
	return all
}

// play changes every entity, so that no save can leave anything out.
func play(all []entity) {
	for i := range all {
		all[i].X, all[i].Y, all[i].Health = rand.Float64()*1000, rand.Float64()*1000, rand.N(100)
	}
}

// contender saves a world. change is the game's own work, and is not timed.
type contender struct {
	change func([]entity) error
	save   func() error
	load   func() ([]entity, error)
}

func withSavepoint(ctx context.Context) (contender, error) {
	rt, err := savepoint.Open(ctx, savepoint.Config{App: "Bench", Game: savepoint.Schema{world}})
	if err != nil {
		return contender{}, err
	}
	game := rt.Game()
	return contender{
		change: func(all []entity) error {
			return game.Update(func(s *savepoint.State) error {
				world.Set(s, all)
				return nil
			})
		},
		save: func() error { return game.Save("Day 1").Wait(ctx) },
		load: func() (all []entity, err error) {
			err = errors.Join(game.Load("Day 1").Wait(ctx), game.View(func(s *savepoint.State) error {
				all = world.Get(s)
				return nil
			}))
			return all, err
		},
	}, game.New("cave").Wait(ctx)
}

func withLocalStorage() contender {
	storage := js.Global().Get("localStorage")
	var current []entity
	return contender{
		change: func(all []entity) error {
			current = all
			return nil
		},
		save: func() error {
			text, err := json.Marshal(current)
			storage.Call("setItem", "Day 1", string(text))
			return err
		},
		load: func() (all []entity, err error) {
			err = json.Unmarshal([]byte(storage.Call("getItem", "Day 1").String()), &all)
			return all, err
		},
	}
}

// watch asks for a turn of the page again and again, as a frame would, and notes the longest wait.
const watch = `
	const watch = {longest: 0}, {port1, port2} = new MessageChannel();
	let last = performance.now();
	port1.onmessage = () => {
		const now = performance.now();
		watch.longest = Math.max(watch.longest, now - last);
		last = now;
		watch.stop ? port1.close() : port2.postMessage(null);
	};
	port2.postMessage(null);
	return watch`

// rest leaves the page alone for a few frames.
func rest() { time.Sleep(50 * time.Millisecond) }

// collections counts those of Go's garbage collector, each of which stops the page until it is over.
func collections() uint64 {
	sample := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func run(name string, saves int) (err error) {
	c, all := withLocalStorage(), newWorld()
	if name == "savepoint" {
		if c, err = withSavepoint(context.Background()); err != nil {
			return err
		}
	}
	startWatch := js.Global().Get("Function").New(watch)
	for range saves {
		play(all)
		if err := c.change(all); err != nil {
			return err
		}
		rest()
		before := collections()
		watching, began := startWatch.Invoke(), js.Global().Get("performance").Call("now").Float()
		if err := c.save(); err != nil {
			return err
		}
		took := js.Global().Get("performance").Call("now").Float() - began
		watching.Set("stop", true)
		collected := collections() > before
		rest()
		fmt.Println("save", watching.Get("longest").Float(), took, collected)
	}
	if loaded, err := c.load(); err != nil || !reflect.DeepEqual(loaded, all) {
		return errors.Join(errors.New("the last save did not come back"), err)
	}
	return nil
}

func main() {
	saves, err := strconv.Atoi(os.Args[2])
	if err == nil {
		err = run(os.Args[1], saves)
	}
	if err != nil {
		log.Fatal(err)
	}
}
