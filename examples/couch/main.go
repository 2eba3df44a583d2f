// Command couch is a treasure hunt for up to four players at one keyboard. It
// keeps its own objects, and hooks copy them into saves and out again.
//
//	go run ./examples/couch
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/platform"
)

func main() {
	dir := flag.String("dir", "saves", "the folder for the saves")
	flag.Parse()

	playing, stop := context.WithCancel(context.Background())
	g := newGame(os.Stdout)
	config := g.config()
	config.Dir = *dir
	config.Lifecycle.Source = platform.Signals{Then: func(os.Signal, error) { stop() }}

	rt, err := savepoint.Open(playing, config)
	if err == nil {
		err = errors.Join(g.play(playing, rt, linesOf(os.Stdin)), rt.Close(playing))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// play runs frames until the players quit. Only the loading screen waits for the disk.
func (g *game) play(ctx context.Context, rt *savepoint.Runtime, keyboard <-chan string) error {
	g.rt = rt
	events, unsubscribe := rt.Events()
	defer unsubscribe()
	if err := g.loadingScreen(ctx); err != nil {
		return err
	}

	frames := time.NewTicker(time.Second / 30)
	defer frames.Stop()
	for ; ctx.Err() == nil; <-frames.C {
		rt.Poll()
		for len(events) > 0 {
			g.show(<-events)
		}
		if g.isWaiting() {
			continue
		}
		select {
		case line, open := <-keyboard:
			if !open || line == "quit" {
				return nil
			}
			g.obey(line)
		default:
		}
	}
	return nil
}

func linesOf(input io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(input); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}
