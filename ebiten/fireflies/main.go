// Command fireflies is a split-screen game for two, on the desktop and in the
// browser. Gather fireflies, keep them from the bats, and light every lantern.
// It keeps its own objects, and saving.go is all that it takes to save them.
//
//	go run -C ebiten ./fireflies
//	go run -C ebiten ./serve
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/savepoint-runtime/savepoint/ebiten/saveui"
)

func main() {
	narrate := flag.Bool("narrate", false, "print what is on the screen, whenever it changes")
	flag.Parse()

	style := saveui.DefaultStyle()
	style.Accent = gold
	g := &game{meadow: newMeadow(1), art: newArt(style), narrate: *narrate}
	options := saveui.Options{Style: style}
	if *narrate {
		options.Narrate = func(words string) { fmt.Println("menu:", words) }
	}
	ebiten.SetWindowTitle("Fireflies")
	ebiten.SetWindowSize(screenWidth, screenHeight)
	ebiten.SetWindowResizingMode(ebiten.WindowResizingModeEnabled)
	if err := saveui.Run(g, g.config(), options); err != nil {
		log.Fatal(err)
	}
}
