package browser_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall/js"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

type hero struct {
	Gold  int
	Cargo []byte
	Trail []string
}

var saved = savepoint.NewPart[hero]("hero")

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "play") {
		play()
	}
	m.Run()
}

// skippingClock is the system's, but can be put forward.
type skippingClock struct {
	platform.SystemClock
	skipped time.Duration
}

func (c *skippingClock) Now() time.Time { return c.SystemClock.Now().Add(c.skipped) }

func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("has %d %s", got, what)
	}
	return nil
}

// play is a game with objects of its own, which TestInChromium plays by calling
// command. It draws no frames, so nothing calls Poll between two commands.
func play() {
	ctx := context.Background()
	var rt *savepoint.Runtime
	var live hero
	var player *savepoint.Player
	clock := &skippingClock{}
	finish := func(op *savepoint.Op) error { return errors.Join(rt.Flush(ctx), op.Err()) }
	commands := map[string]func(n int) error{
		"open": func(int) (err error) {
			rt, err = savepoint.Open(ctx, savepoint.Config{App: "Test Game", Clock: clock, Game: savepoint.Schema{saved}, Profile: savepoint.Schema{saved}, Hooks: savepoint.Hooks{
				BeforeGameSave: func(s *savepoint.State, _ event.Cause) error {
					saved.Set(s, live)
					return nil
				},
				AfterGameLoad: func(s *savepoint.State, _ string) error {
					live = saved.Get(s)
					return nil
				},
			}})
			if err != nil {
				return err
			}
			events, _ := rt.Events()
			go func() {
				for e := range events {
					if ended, ok := e.(event.SlotSaveEnded); ok && ended.Err == nil {
						js.Global().Set("lastCause", ended.Cause.String())
					}
				}
			}()
			return nil
		},
		"new":        func(int) error { return finish(rt.Game().New("cave")) },
		"continue":   func(int) error { return finish(rt.Game().Continue()) },
		"save":       func(n int) error { return finish(rt.Game().Save(fmt.Sprint("Slot ", n))) },
		"delete":     func(n int) error { return finish(rt.Game().Delete(fmt.Sprint("Slot ", n))) },
		"background": func(int) error { return rt.Report(ctx, platform.Background) },
		"rest":       func(minutes int) error { clock.skipped += time.Duration(minutes) * time.Minute; return nil },
		"join": func(int) error {
			player = rt.Join(savepoint.LocalUser(0))
			return finish(player.Loaded())
		},
		"save profile": func(int) error { return finish(player.Save()) },
		"has won": func(n int) error {
			return player.View(func(s *savepoint.State) error { return expect("wins", saved.Get(s).Gold, n) })
		},
		"has slots": func(n int) error {
			slots, err := rt.Game().Slots(ctx)
			return errors.Join(err, expect("slots", len(slots), n))
		},
		"has versions": func(n int) error {
			slots, err := rt.Game().Slots(ctx)
			if err != nil {
				return err
			}
			versions, err := rt.Game().History(ctx, slots[0].Name)
			return errors.Join(err, expect("versions", len(versions), n))
		},
		"win": func(n int) error {
			return player.Update(func(s *savepoint.State) error {
				saved.Edit(s).Gold += n
				return nil
			})
		},
		"earn": func(n int) error { live.Gold += n; return nil },
		"carry": func(n int) error {
			live.Cargo = make([]byte, n)
			_, err := rand.Read(live.Cargo)
			return err
		},
		"has": func(n int) error { return expect("gold", live.Gold, n) },
	}
	js.Global().Set("command", js.FuncOf(func(_ js.Value, args []js.Value) any {
		go func() { args[2].Invoke(fmt.Sprint(commands[args[0].String()](args[1].Int()))) }()
		return nil
	}))
	select {}
}

func TestAFolderIsRefusedWithTheRemedy(t *testing.T) {
	if _, err := savepoint.Open(t.Context(), savepoint.Config{Dir: "saves"}); !errors.Is(err, savepoint.ErrInvalidInput) || !strings.Contains(err.Error(), "Config.App") {
		t.Errorf("Open gave %v", err)
	}
}

// The store in memory never waits, so each turn that the page gets is a pause in the encoding.
func TestALargeSaveLeavesThePageItsTurns(t *testing.T) {
	ctx := t.Context()
	rt, err := savepoint.Open(ctx, savepoint.Config{Storage: memstore.New(), Game: savepoint.Schema{saved}})
	if err != nil {
		t.Fatal(err)
	}
	game, trail := rt.Game(), make([]string, 400_000)
	for i := range trail {
		trail[i] = fmt.Sprint("step ", i)
	}
	err = errors.Join(game.New("cave").Wait(ctx), game.Update(func(s *savepoint.State) error {
		saved.Edit(s).Trail = trail
		return nil
	}))
	counter := js.Global().Get("Function").New(`
		const counter = {turns: 0}, {port1, port2} = new MessageChannel();
		port1.onmessage = () => { counter.turns++; if (!counter.stop) port2.postMessage(null) };
		port2.postMessage(null);
		return counter`).Invoke()
	err = errors.Join(err, game.Save("Day 1").Wait(ctx))
	counter.Set("stop", true)
	if turns := counter.Get("turns").Int(); turns < 3 {
		t.Errorf("the page had %d turns during the save", turns)
	}
	err = errors.Join(err, game.Load("Day 1").Wait(ctx), game.View(func(s *savepoint.State) error {
		if !slices.Equal(saved.Get(s).Trail, trail) {
			t.Error("the save came back changed")
		}
		return nil
	}))
	if err := errors.Join(err, rt.Close(ctx)); err != nil {
		t.Error(err)
	}
}
