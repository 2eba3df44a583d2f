package saveui

import (
	"bytes"
	"image"
	"image/color"
	"math"
	"strings"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/text/v2"
	"github.com/hajimehoshi/ebiten/v2/vector"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/goregular"
)

// Style is how the screens look. Every distance follows from the height of Body.
type Style struct {
	Title, Body, Small text.Face
	// Shade covers the game. A Panel holds a screen, and a Card a slot or profile.
	Shade, Panel, Card, Button color.Color
	Text, Faint                color.Color
	// Accent fills the button under the cursor, whose label is OnAccent.
	Accent, OnAccent color.Color
	Problem          color.Color
}

// DefaultStyle is dark, in the Go fonts, for a screen about 540 pixels high.
func DefaultStyle() *Style {
	regular, bold := font(goregular.TTF), font(gobold.TTF)
	return &Style{
		Title: &text.GoTextFace{Source: bold, Size: 26},
		Body:  &text.GoTextFace{Source: regular, Size: 18},
		Small: &text.GoTextFace{Source: regular, Size: 14},
		Shade: color.RGBA{2, 4, 10, 130}, Panel: color.RGBA{20, 26, 42, 255},
		Card: color.RGBA{30, 38, 60, 255}, Button: color.RGBA{46, 57, 86, 255},
		Text: color.RGBA{236, 240, 248, 255}, Faint: color.RGBA{156, 168, 194, 255},
		Accent: color.RGBA{126, 196, 255, 255}, OnAccent: color.RGBA{16, 20, 32, 255},
		Problem: color.RGBA{255, 146, 132, 255},
	}
}

func font(file []byte) *text.GoTextFaceSource {
	source, err := text.NewGoTextFaceSource(bytes.NewReader(file))
	if err != nil {
		panic(err) // the Go fonts are compiled in
	}
	return source
}

func lineHeight(face text.Face) int {
	metrics := face.Metrics()
	return int(math.Ceil(metrics.HAscent + metrics.HDescent))
}

func widthOf(line string, face text.Face) int { return int(math.Ceil(text.Advance(line, face))) }

func fill(dst *ebiten.Image, box image.Rectangle, c color.Color) {
	vector.DrawFilledRect(dst, float32(box.Min.X), float32(box.Min.Y), float32(box.Dx()), float32(box.Dy()), c, false)
}

// write draws one line in the middle of the height of box, cut short if it does not fit.
func write(dst *ebiten.Image, line string, face text.Face, c color.Color, box image.Rectangle, align text.Align) {
	if widthOf(line, face) > box.Dx() {
		line = line[:fitting(line, face, box.Dx()-widthOf("…", face))] + "…"
	}
	x := box.Min.X
	if align == text.AlignCenter {
		x += (box.Dx() - widthOf(line, face)) / 2
	}
	op := &text.DrawOptions{}
	op.GeoM.Translate(float64(x), float64(box.Min.Y+(box.Dy()-lineHeight(face))/2))
	op.ColorScale.ScaleWithColor(c)
	text.Draw(dst, line, face, op)
}

// fitting returns how many bytes of line fit a width. It is one character at least.
func fitting(line string, face text.Face, width int) (fits int) {
	for end := range line + " " {
		if fits > 0 && widthOf(line[:end], face) > width {
			break
		}
		fits = end
	}
	return fits
}

// wrap breaks a paragraph at spaces, or within a word that is wider than a line.
func wrap(paragraph string, face text.Face, width int) (lines []string) {
	for paragraph != "" {
		end := len(paragraph)
		if widthOf(paragraph, face) > width {
			end = fitting(paragraph, face, width)
			if space := strings.LastIndexByte(paragraph[:end], ' '); space > 0 {
				end = space
			}
		}
		lines = append(lines, paragraph[:end])
		paragraph = strings.TrimLeft(paragraph[end:], " ")
	}
	return lines
}
