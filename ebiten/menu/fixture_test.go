package menu_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/ebiten/menu"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/storage/memstore"
)

var goldPart = savepoint.NewPart[int]("gold")

// game keeps its gold in an object of its own, so nothing works without Poll.
type game struct {
	*testing.T
	*menu.Menus
	player *savepoint.Player
	ready  bool
	gold   int
}

// inPlay runs a test in virtual time, on a new game in a store in memory.
func inPlay(t *testing.T, test func(*game, *memstore.Store)) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		g := launch(t, savepoint.Config{Storage: store}, nil)
		g.play()
		test(g, store)
	})
}

func launch(t *testing.T, config savepoint.Config, translate func(string) string) *game {
	g := &game{T: t}
	config.Game, config.Profile = savepoint.Schema{goldPart}, savepoint.Schema{goldPart}
	config.ProfileKeys, config.Logger, config.LowStorageWarning = savepoint.ByName, zap.NewNop(), -1
	config.Hooks = savepoint.Hooks{
		BeforeGameSave: func(s *savepoint.State, _ event.Cause) error {
			goldPart.Set(s, g.gold)
			return nil
		},
		AfterGameLoad: func(s *savepoint.State, _ string) error {
			g.gold = goldPart.Get(s)
			return nil
		},
	}
	g.Menus = menu.Open(config, translate, func(m *menu.Menus) {
		g.player = m.Join(savepoint.LocalUser(0))
		m.AwaitProfile(g.player, func() { g.ready = true })
	})
	t.Cleanup(func() { _ = g.close() })
	g.settle()
	return g
}

func (g *game) close() error {
	if g.Runtime == nil {
		return nil
	}
	return g.Close(context.Background())
}

func (g *game) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// settle runs more frames than any chain of calls takes. No time passes.
func (g *game) settle() {
	for range 20 {
		synctest.Wait()
		g.Update(menu.Input{})
	}
}

func (g *game) do(in menu.Input) {
	g.Update(in)
	g.settle()
}

func (g *game) play() {
	g.Continue("field")
	g.settle()
}

// idle runs frames with no input for a span of virtual time.
func (g *game) idle(span time.Duration) {
	const frame = 20 * time.Millisecond
	for range span / frame {
		time.Sleep(frame)
		g.Update(menu.Input{})
	}
}

// click is clickAtOnce by a player who reads a question before answering it.
func (g *game) click(card, label string) {
	g.Helper()
	if top := g.Top(); top != nil && len(top.Rows) == 1 && top.Rows[0].Buttons[0].Label == "Cancel" {
		g.idle(time.Second)
	}
	g.clickAtOnce(card, label)
}

// clickAtOnce presses a button, on the first card with a label or else outside the cards.
func (g *game) clickAtOnce(card, label string) {
	g.Helper()
	if g.Top() == nil {
		g.Fatalf("no screen is open for %q", label)
	}
	for r, row := range g.Top().Rows {
		b := slices.IndexFunc(row.Buttons, func(b menu.Button) bool { return b.Label == label })
		if row.Label == card && b >= 0 {
			g.do(menu.Input{Point: &menu.Cursor{Row: r, Button: b}, Accept: true})
			return
		}
	}
	g.Fatalf("no %q on %q in: %s", label, card, g.Menus)
}

func (g *game) enter(name string) {
	for *g.Top().Entry != "" {
		g.Update(menu.Input{Erase: true})
	}
	g.do(menu.Input{Typed: name, Accept: true})
}

func (g *game) open(show func()) {
	g.Hide()
	show()
	g.settle()
}

func (g *game) save(name string, gold int) {
	g.Helper()
	g.gold = gold
	g.open(g.ShowSave)
	g.click("", "New save")
	g.enter(name)
}

func (g *game) loads(name string, gold int) {
	g.Helper()
	g.gold = -1
	g.open(g.ShowLoad)
	g.click(name, "Load")
	g.click("", "Load")
	if g.gold != gold || g.Paused() {
		g.Fatalf("%q gave %d gold, want %d; on screen: %s", name, g.gold, gold, g.Menus)
	}
}

func (g *game) shows(words string) {
	g.Helper()
	if !strings.Contains(g.String(), words) {
		g.Fatalf("no %q in: %s", words, g.Menus)
	}
}

func (g *game) lacks(words string) {
	g.Helper()
	if strings.Contains(g.String(), words) {
		g.Fatalf("%q is in: %s", words, g.Menus)
	}
}
