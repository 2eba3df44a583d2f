// Package saveui runs an Ebitengine game on Savepoint. It calls Poll, saves when
// the window closes, reports the focus, takes thumbnails, and shows the screens
// of package menu for keyboard, mouse and gamepad.
package saveui

import (
	"context"
	"errors"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/ebiten/menu"
)

// Game is an Ebitengine game whose Update is not called while a screen is open.
// Draw always is, even before Start, and the screens go over what it draws.
type Game interface {
	ebiten.Game
	// Start is called once, when the saves are open: join the players, and show a title screen.
	Start(*menu.Menus)
	// Pause is called when a player presses Escape or Start in play.
	Pause()
}

// Options change how the screens look and read. The zero value will do.
type Options struct {
	// Style, unless nil, is used instead of [DefaultStyle].
	Style *Style
	// Translate gets each English text or format, and returns the one to use.
	Translate func(english string) string
	// Narrate gets the screens in words whenever they change, as for a screen reader.
	Narrate func(words string)
	// Engine is given to Ebitengine.
	Engine *ebiten.RunGameOptions
}

// Run stands in for ebiten.RunGame. It opens the saves, runs the game, and closes
// them. It returns nil only if all progress is durable.
func Run(game Game, config savepoint.Config, options Options) error {
	h := &host{Game: game, narrate: options.Narrate, focused: true}
	h.view.Style = options.Style
	if options.Style == nil {
		h.view.Style = DefaultStyle()
	}
	h.menus = menu.Open(config, options.Translate, game.Start)
	ebiten.SetWindowClosingHandled(true)
	ebiten.SetRunnableOnUnfocused(true) // saves wait for Poll, behind another window too
	err := ebiten.RunGameWithOptions(h, options.Engine)
	if h.menus.Runtime != nil {
		err = errors.Join(err, h.menus.Close(context.Background()))
	}
	return err
}

type host struct {
	Game
	menus   *menu.Menus
	view    view
	devices devices
	camera  camera
	narrate func(string)
	said    string
	focused bool
	// closing asks for one more frame before the save at quit, for its thumbnail.
	closing bool
	// held says that the runtime has a picture of the game as it stands.
	held bool
}

func (h *host) Update() error {
	if h.closing && (h.held || ebiten.IsWindowMinimized()) {
		h.closing = false
		h.menus.Quit()
	}
	h.closing = h.closing || ebiten.IsWindowBeingClosed()
	if focused := ebiten.IsFocused(); focused != h.focused {
		h.focused = focused
		h.menus.SetFocused(focused)
	}
	wasPaused := h.menus.Paused()
	h.menus.Update(h.devices.read(h.menus.Top(), &h.view))
	switch {
	case h.menus.Done():
		return ebiten.Termination
	case wasPaused || h.menus.Paused() || h.closing:
		return nil
	}
	h.held = false
	if pausePressed() {
		h.Pause()
		return nil
	}
	return h.Game.Update()
}

func (h *host) Draw(screen *ebiten.Image) {
	h.Game.Draw(screen)
	h.photograph(screen)
	h.view.draw(screen, h.menus)
	if h.narrate == nil {
		return
	}
	if words := h.menus.String(); words != h.said {
		h.said = words
		h.narrate(words)
	}
}

// photograph runs before the screens are drawn, so that no thumbnail shows one.
func (h *host) photograph(screen *ebiten.Image) {
	if h.menus.Runtime == nil || !h.menus.Game().InPlay() {
		h.held = true // there is nothing to take
		return
	}
	game := h.menus.Game()
	if give := game.ThumbnailWanted(); give != nil {
		picture := h.camera.take(screen)
		go func() { give(encode(picture)) }()
	}
	// The game stands still now, and a save by hand or at quit may follow. This one is
	// encoded on the spot, since later it could land on a game that was loaded meanwhile.
	if !h.held && (h.closing || h.menus.Paused()) {
		h.held = true
		game.HoldThumbnail(encode(h.camera.take(screen)))
	}
}
