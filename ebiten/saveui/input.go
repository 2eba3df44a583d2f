package saveui

import (
	"image"
	"slices"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"github.com/savepoint-runtime/savepoint/ebiten/menu"
)

// devices turns the keyboard, the mouse and all gamepads into one menu.Input.
type devices struct {
	mouse image.Point
	wheel float64
	// lean is the way that a left stick points, and has for leanTicks.
	lean      image.Point
	leanTicks int
}

func (d *devices) read(screen *menu.Screen, v *view) menu.Input {
	in := menu.Input{
		Down:   step(ebiten.KeyArrowDown, ebiten.StandardGamepadButtonLeftBottom) - step(ebiten.KeyArrowUp, ebiten.StandardGamepadButtonLeftTop),
		Right:  step(ebiten.KeyArrowRight, ebiten.StandardGamepadButtonLeftRight) - step(ebiten.KeyArrowLeft, ebiten.StandardGamepadButtonLeftLeft),
		Accept: struck(ebiten.KeyEnter, ebiten.KeyNumpadEnter) > 0 || padTicks(ebiten.StandardGamepadButtonRightBottom) == 1,
		Back:   pausePressed() || padTicks(ebiten.StandardGamepadButtonRightRight) == 1 || inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonRight),
		Erase:  step(ebiten.KeyBackspace, ebiten.StandardGamepadButtonRightLeft) > 0,
		Typed:  string(ebiten.AppendInputChars(nil)),
	}
	in.Down += struck(ebiten.KeyTab)
	if screen != nil && screen.Entry == nil {
		in.Down += struck(ebiten.KeyS) - struck(ebiten.KeyW)
		in.Right += struck(ebiten.KeyD) - struck(ebiten.KeyA)
		in.Accept = in.Accept || struck(ebiten.KeySpace) > 0
	}
	d.readSticks(&in)
	d.readMouse(&in, screen, v)
	return in
}

func (d *devices) readSticks(in *menu.Input) {
	const farEnough = 0.6
	var lean image.Point
	for _, pad := range ebiten.AppendGamepadIDs(nil) {
		lean.X += int(ebiten.StandardGamepadAxisValue(pad, ebiten.StandardGamepadAxisLeftStickHorizontal) / farEnough)
		lean.Y += int(ebiten.StandardGamepadAxisValue(pad, ebiten.StandardGamepadAxisLeftStickVertical) / farEnough)
	}
	if lean != d.lean {
		d.lean, d.leanTicks = lean, 0
	}
	d.leanTicks++
	if repeats(d.leanTicks) {
		in.Right += lean.X
		in.Down += lean.Y
	}
}

func (d *devices) readMouse(in *menu.Input, screen *menu.Screen, v *view) {
	_, turned := ebiten.Wheel()
	d.wheel += max(-1, min(turned, 1)) // a browser counts pixels, and a touchpad fractions of a notch
	notches := int(d.wheel)
	d.wheel -= float64(notches)
	in.Down -= notches

	// A mouse that lies still leaves the cursor to the other devices.
	at, clicked := image.Pt(ebiten.CursorPosition()), inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonLeft)
	if at != d.mouse || clicked {
		d.mouse, in.Point = at, v.buttonAt(screen, at)
		in.Accept = in.Accept || clicked && in.Point != nil
	}
}

func pausePressed() bool {
	return struck(ebiten.KeyEscape) > 0 || padTicks(ebiten.StandardGamepadButtonCenterRight) == 1
}

// struck returns 1 in the tick in which one of the keys goes down.
func struck(keys ...ebiten.Key) int {
	if slices.ContainsFunc(keys, inpututil.IsKeyJustPressed) {
		return 1
	}
	return 0
}

// step returns 1 when a key or button goes down, and again and again while it is held.
func step(key ebiten.Key, button ebiten.StandardGamepadButton) int {
	if repeats(max(inpututil.KeyPressDuration(key), padTicks(button))) {
		return 1
	}
	return 0
}

func repeats(ticks int) bool { return ticks == 1 || ticks >= 24 && ticks%5 == 0 }

// padTicks returns the longest that a button has been down on any gamepad.
func padTicks(button ebiten.StandardGamepadButton) (ticks int) {
	for _, pad := range ebiten.AppendGamepadIDs(nil) {
		ticks = max(ticks, inpututil.StandardGamepadButtonPressDuration(pad, button))
	}
	return ticks
}
