package main

import (
	"image"
	"image/color"
	"math"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/text/v2"

	"github.com/savepoint-runtime/savepoint/ebiten/saveui"
)

var (
	gold   = color.RGBA{255, 208, 106, 255}
	lime   = color.RGBA{214, 255, 130, 255}
	ink    = color.RGBA{10, 16, 28, 255}
	shadow = color.RGBA{0, 4, 8, 90}
	grass  = color.RGBA{22, 54, 60, 255}
	coats  = [2]color.RGBA{{255, 134, 122, 255}, {122, 196, 255, 255}}
)

// art draws everything from two sprites: a disc, and a soft light.
type art struct {
	style       *saveui.Style
	disc, light *ebiten.Image
}

const spriteRadius = 64

func newArt(style *saveui.Style) *art {
	sprite := func(alpha func(r float64) float64) *ebiten.Image {
		picture := image.NewAlpha(image.Rect(0, 0, 2*spriteRadius, 2*spriteRadius))
		for i := range picture.Pix {
			r := vec{float64(i%picture.Stride) + 0.5, float64(i/picture.Stride) + 0.5}.distance(vec{spriteRadius, spriteRadius})
			picture.Pix[i] = uint8(255 * min(1, alpha(max(0, 1-r/spriteRadius))))
		}
		return ebiten.NewImageFromImage(picture)
	}
	return &art{style, sprite(func(in float64) float64 { return in * 32 }), sprite(func(in float64) float64 { return in * in })}
}

// pen draws in the meadow's coordinates, on one player's half of the screen.
type pen struct {
	*art
	dst    *ebiten.Image
	offset vec
	time   float64
}

func (p pen) stamp(sprite *ebiten.Image, at, radii vec, op *ebiten.DrawImageOptions) {
	at = at.plus(p.offset)
	if !image.Pt(int(at.x), int(at.y)).In(p.dst.Bounds().Inset(-int(max(radii.x, radii.y)) - 1)) {
		return
	}
	op.Filter = ebiten.FilterLinear
	op.GeoM.Scale(radii.x/spriteRadius, radii.y/spriteRadius)
	op.GeoM.Translate(at.x-radii.x, at.y-radii.y)
	p.dst.DrawImage(sprite, op)
}

func (p pen) oval(at vec, dx, dy, rx, ry float64, c color.Color) {
	op := &ebiten.DrawImageOptions{}
	op.ColorScale.ScaleWithColor(c)
	p.stamp(p.disc, at.plus(vec{dx, dy}), vec{rx, ry}, op)
}

// glow adds light: a colour with no alpha hides nothing of what is under it.
func (p pen) glow(at vec, radius float64, c color.RGBA, strength float64) {
	op, k := &ebiten.DrawImageOptions{}, float32(strength/255)
	op.ColorScale.Scale(k*float32(c.R), k*float32(c.G), k*float32(c.B), 0)
	p.stamp(p.light, at, vec{radius, radius}, op)
}

func (a *art) drawHalf(screen *ebiten.Image, m *meadow, place int) {
	half := image.Rect(place*(screenWidth/2+2), 0, screenWidth/2-2+place*(screenWidth/2+2), screenHeight)
	me := m.walkers[place]
	middle := vec{float64(half.Min.X + half.Dx()/2), screenHeight / 2}
	p := pen{a, screen.SubImage(half).(*ebiten.Image), middle.minus(me.at), float64(m.ticks)}
	p.dst.Fill(grass)
	p.drawGround(me.at)
	for _, t := range m.things {
		t.draw(p)
	}
	for i, w := range m.walkers {
		w.draw(p, coats[i])
	}
	if goal, found := m.goal(me); found && goal.distance(me.at) > 200 {
		for i := range 3 {
			step := float64(i)
			p.oval(me.at.plus(goal.minus(me.at).atMost(46+11*step)), 0, 0, 4-step, 4-step, gold)
		}
	}
}

// drawGround scatters tufts and flowers by a hash of their place, inside a hedge.
func (p pen) drawGround(around vec) {
	const cell = 64
	for row := -5; row <= 5; row++ {
		for column := -5; column <= 5; column++ {
			x, y := int(around.x/cell)+column, int(around.y/cell)+row
			hash := uint32(x*73856093^y*19349663) * 2654435761 >> 8
			at := vec{float64(x*cell + int(hash%cell)), float64(y*cell + int(hash>>6%cell))}
			for blade := -1.0; blade <= 1; blade++ {
				p.oval(at, 4*blade, 2*blade*blade, 1.5, 6-2*blade*blade, color.RGBA{36, 82, 78, 255})
			}
			if hash>>12%5 == 0 {
				p.oval(at, 0, -7, 3, 3, color.RGBA{170, 150, 220, 255})
			}
		}
	}
	for i := range 110 {
		p.oval(polar(2*math.Pi*float64(i)/110, meadowRadius+44), 0, 0, 34, 34, color.RGBA{12, 34, 42, 255})
	}
}

func (w *walker) draw(p pen, coat color.RGBA) {
	p.glow(w.at, 110, gold, 0.16+0.04*float64(min(len(w.train), 5)))
	p.oval(w.at, 0, 14, 14, 5, shadow)
	at := w.at.plus(vec{0, -math.Abs(math.Sin(p.time/5)) * w.speed.length()})
	p.oval(at, 0, 3, 12, 13, coat)
	p.oval(at, 0, -11, 11, 11, coat)
	face := at.plus(w.speed.times(0.7))
	p.oval(face, 0, -10, 8, 7, color.RGBA{255, 236, 214, 255})
	p.oval(face, -3, -10, 1.5, 2, ink)
	p.oval(face, 3, -10, 1.5, 2, ink)
}

func (f *firefly) draw(p pen) {
	p.glow(f.at, 30, lime, 0.7+0.25*math.Sin(p.time/9+f.home.y))
	p.oval(f.at, 0, 0, 3, 3, color.RGBA{250, 255, 220, 255})
}

func (l *lantern) draw(p pen) {
	iron, glass := color.RGBA{132, 112, 104, 255}, color.RGBA{48, 62, 84, 255}
	if l.isLit() {
		glass = gold
		p.glow(l.at, 190+6*math.Sin(p.time/14), gold, 0.6)
	}
	p.oval(l.at, 0, 32, 14, 5, shadow)
	p.oval(l.at, 0, 16, 3, 17, iron)
	p.oval(l.at, 0, -6, 15, 17, iron)
	p.oval(l.at, 0, -6, 12, 14, glass)
	p.oval(l.at, 0, -21, 13, 5, iron)
	for i := range lanternHolds {
		pip := ink
		if i < l.held {
			pip = lime
		}
		p.oval(l.at, float64(i-1)*11, -36, 3.5, 3.5, pip)
	}
}

func (b *bat) draw(p pen) {
	fur, flap := color.RGBA{128, 92, 176, 255}, 4*math.Sin(p.time/3)
	p.oval(b.at, 0, 26, 14, 4, shadow)
	p.oval(b.at, 0, 0, 8, 9, fur)
	for _, side := range []float64{-1, 1} {
		p.oval(b.at, 12*side, flap/2, 9, 6, fur)
		p.oval(b.at, 21*side, flap, 7, 4, fur)
		p.oval(b.at, 4*side, -9, 2.5, 5, fur)
		p.oval(b.at, 3*side, -2, 1.7, 1.7, gold)
	}
}

func (t *tree) draw(p pen) {
	r := t.size
	p.oval(t.at, r/6, r/2, r*1.1, r*0.7, shadow)
	p.oval(t.at, 0, 0, r, r, color.RGBA{26, 82, 74, 255})
	p.oval(t.at, -r/8, -r/6, r*0.76, r*0.74, color.RGBA{36, 104, 86, 255})
	p.oval(t.at, -r/4, -r/3, r*0.42, r*0.38, color.RGBA{52, 126, 98, 255})
}

func (a *art) drawScores(screen *ebiten.Image, progress string, scores [2]string) {
	write := func(line string, face text.Face, x, y float64, c color.Color) {
		op := &text.DrawOptions{}
		op.PrimaryAlign, op.SecondaryAlign = text.AlignCenter, text.AlignCenter
		op.GeoM.Translate(x, y)
		op.ColorScale.ScaleWithColor(c)
		text.Draw(screen, line, face, op)
	}
	screen.SubImage(image.Rect(0, 0, screenWidth, 40)).(*ebiten.Image).Fill(ink)
	write(progress, a.style.Body, screenWidth/2, 20, gold)
	for place, help := range [2]string{"W A S D to walk", "Arrows to walk  ·  Esc for the menu"} {
		write(scores[place], a.style.Body, float64(190+place*(screenWidth-380)), 20, coats[place])
		write(help, a.style.Small, float64(screenWidth/4+place*screenWidth/2), screenHeight-26, a.style.Faint)
	}
}
