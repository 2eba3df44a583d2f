package main

import (
	"fmt"
	"runtime"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/ebiten/menu"
	"github.com/savepoint-runtime/savepoint/ebiten/saveui"
)

const screenWidth, screenHeight = 960, 540

// record is a player's own, and no load rewinds it.
type record struct{ delivered int }

type game struct {
	meadow  meadow
	records [2]record

	menus   *menu.Menus
	players [2]*savepoint.Player
	art     *art
	narrate bool
	said    string
}

var _ saveui.Game = (*game)(nil)

func (g *game) Start(m *menu.Menus) {
	g.menus = m
	for place := range g.players {
		g.players[place] = m.Join(savepoint.LocalUser(place))
	}
	m.AwaitProfile(g.players[0], func() { m.AwaitProfile(g.players[1], g.showTitle) })
}

func (g *game) showTitle() {
	m := g.menus
	buttons := []menu.Button{
		{Label: "Play", Do: func() { m.Continue("meadow") }},
		{Label: "New game", Do: func() { m.Await(m.Game().New("meadow"), m.Hide) }},
		{Label: "Load game", Do: m.ShowLoad},
	}
	for place, p := range g.players {
		label := fmt.Sprintf("%s: %s", [...]string{"Left", "Right"}[place], p.ProfileName())
		buttons = append(buttons, menu.Button{Label: label, Do: func() { m.ShowProfiles(p, g.showTitle) }})
	}
	if runtime.GOOS != "js" {
		buttons = append(buttons, menu.Button{Label: "Quit", Do: m.Quit})
	}
	m.Hide()
	title := m.Show("Fireflies", buttons...)
	title.Text, title.Back = "Lead three fireflies to each lantern. Mind the bats.", nil
}

func (g *game) Pause() {
	m := g.menus
	m.Show("Paused",
		menu.Button{Label: "Save game", Do: m.ShowSave},
		menu.Button{Label: "Load game", Do: m.ShowLoad},
		menu.Button{Label: "Title screen", Do: func() { m.Await(m.Game().OpenLevel("title"), g.showTitle) }},
		menu.Button{Label: "Resume", Do: m.Hide},
	)
}

// enter takes a meadow that was loaded. That of a new game is empty.
func (g *game) enter(loaded meadow) {
	if loaded.night == 0 {
		loaded = newMeadow(1)
	}
	g.meadow = loaded
}

func (g *game) Update() error {
	for place, w := range g.meadow.walkers {
		w.walk(steering(place))
	}
	before := g.meadow.progress()
	g.meadow.update(func(place int) { g.records[place].delivered++ })
	dawn := g.meadow.isOver()
	if dawn {
		g.meadow = newMeadow(g.meadow.night + 1)
	}
	if now := g.meadow.progress(); now != before || g.meadow.ticks == 1 {
		g.menus.Game().SetLocation(now)
	}
	if dawn {
		g.menus.Game().Checkpoint()
	}
	return nil
}

// steering reads a player's keys, and their gamepad if there is one.
func steering(place int) (way vec) {
	keys := [2][4]ebiten.Key{
		{ebiten.KeyW, ebiten.KeyA, ebiten.KeyS, ebiten.KeyD},
		{ebiten.KeyArrowUp, ebiten.KeyArrowLeft, ebiten.KeyArrowDown, ebiten.KeyArrowRight},
	}
	for i, push := range [4]vec{{0, -1}, {-1, 0}, {0, 1}, {1, 0}} {
		if ebiten.IsKeyPressed(keys[place][i]) {
			way = way.plus(push)
		}
	}
	if pads := ebiten.AppendGamepadIDs(nil); place < len(pads) {
		stick := vec{
			ebiten.StandardGamepadAxisValue(pads[place], ebiten.StandardGamepadAxisLeftStickHorizontal),
			ebiten.StandardGamepadAxisValue(pads[place], ebiten.StandardGamepadAxisLeftStickVertical),
		}
		if stick.length() > 0.2 {
			way = way.plus(stick)
		}
	}
	return way.atMost(1)
}

func (g *game) Layout(int, int) (int, int) { return screenWidth, screenHeight }

func (g *game) Draw(screen *ebiten.Image) {
	for place := range g.meadow.walkers {
		g.art.drawHalf(screen, &g.meadow, place)
	}
	if g.menus == nil || !g.menus.Game().InPlay() {
		return
	}
	var scores [2]string
	for place, p := range g.players {
		scores[place] = fmt.Sprintf("%s  ·  %d delivered", menu.Plain(p.ProfileName()), g.records[place].delivered)
	}
	g.art.drawScores(screen, g.meadow.progress(), scores)
	if words := fmt.Sprint(g.meadow.progress(), scores); g.narrate && !g.menus.Paused() && words != g.said {
		g.said = words
		fmt.Println("game:", words)
	}
}
