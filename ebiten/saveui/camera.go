package saveui

import (
	"bytes"
	"image"
	"image/jpeg"

	"github.com/hajimehoshi/ebiten/v2"
)

const thumbnailWidth = 192

// camera shrinks the screen on the graphics card, so that little is read back.
type camera struct{ film *ebiten.Image }

func (c *camera) take(screen *ebiten.Image) image.Image {
	size := screen.Bounds().Size()
	bounds := image.Rect(0, 0, thumbnailWidth, max(1, thumbnailWidth*size.Y/size.X))
	if c.film == nil || c.film.Bounds() != bounds {
		c.film = ebiten.NewImage(bounds.Dx(), bounds.Dy())
	}
	c.film.Clear()
	drawInto(c.film, screen, bounds)
	picture := image.NewRGBA(bounds)
	c.film.ReadPixels(picture.Pix)
	return picture
}

func encode(picture image.Image) []byte {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, picture, &jpeg.Options{Quality: 85}) // a buffer takes every write
	return file.Bytes()
}

// drawInto draws a picture as large as fits in the middle of box.
func drawInto(dst, picture *ebiten.Image, box image.Rectangle) {
	w, h := float64(picture.Bounds().Dx()), float64(picture.Bounds().Dy())
	scale := min(float64(box.Dx())/w, float64(box.Dy())/h)
	op := &ebiten.DrawImageOptions{Filter: ebiten.FilterLinear}
	op.GeoM.Scale(scale, scale)
	op.GeoM.Translate(float64(box.Min.X)+(float64(box.Dx())-w*scale)/2, float64(box.Min.Y)+(float64(box.Dy())-h*scale)/2)
	dst.DrawImage(picture, op)
}
